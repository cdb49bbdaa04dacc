# Fits the models that tests/workflows/test_diff.py compares, and saves what R predicts with them.
arguments <- commandArgs(TRUE)
data <- function(name, ...) read.csv(file.path(arguments[1], paste0(name, ".csv")), ...)
setwd(arguments[2])
suppressMessages({
  library(glmnet)
  library(parsnip)
  library(recipes)
  library(workflows)
})
set.seed(1)
keep <- function(model, name, predicted = NULL) {
  saveRDS(model, paste0(name, ".rds"), compress = FALSE)
  if (length(predicted)) writeLines(sprintf("%.17g", unlist(predicted)), paste0(name, ".txt"))
}

ames <- data("ames")[1:2500, ]
steps <- recipe(log10_price ~ ., ames) |>
  step_dummy(all_nominal_predictors()) |>
  step_zv(all_predictors()) |>
  step_normalize(all_numeric_predictors())
model <- workflow(steps, linear_reg(penalty = 0.002, mixture = 1, engine = "glmnet")) |> fit(ames)
keep(model, "ames", predict(model, ames))

iris <- data("iris", stringsAsFactors = TRUE)
iris$Species <- relevel(iris$Species, "virginica")
spec <- multinom_reg(penalty = 0.1, mixture = 0.5, engine = "glmnet")
model <- workflow(Species ~ ., spec) |> fit(iris)
keep(model, "iris", predict(model, iris, type = "prob"))

cars <- data("mtcars")
model <- linear_reg(penalty = 0.01, mixture = 0, engine = "glmnet") |> fit(mpg ~ ., cars)
keep(model, "clamped", predict(model, cars))

quine <- data("quine")
model <- caret::train(
  log1p(Days) ~ ., quine,
  method = "glmnet", preProcess = c("center", "scale"),
  trControl = caret::trainControl("none"), tuneGrid = data.frame(alpha = 0.3, lambda = 0.05)
)
keep(model, "caret", predict(model, quine))

loans <- data("lending-club", stringsAsFactors = TRUE)
loans$emp_length <- ordered(loans$emp_length)
loans$verification_status <- relevel(loans$verification_status, "Verified")
x <- model.matrix(
  Class ~ int_rate * term + emp_length + log(annual_inc + 1) + verification_status, loans
)[, -1]
model <- cv.glmnet(x, loans$Class, family = "binomial")
keep(model, "loans", model$lambda.min)

patients <- data("rotterdam")
x <- model.matrix(~ . - dtime - death, patients)[, -1]
y <- survival::Surv(patients$dtime, patients$death)
folds <- rep_len(1:10, nrow(x))
cox <- function(x) suppressWarnings(cv.glmnet(x, y, family = "cox", foldid = folds, keep = TRUE))
model <- cox(x)
keep(model, "cox", c(model$lambda.1se, cox(scale(x, scale = FALSE))$lambda.1se))
writeLines(capture.output(print(coef(model), digits = 10)), "cox-coef.txt")

x <- as.matrix(cars[-1])
mixing <- 0.4
weighting <- c(0.2, rep(1, 9))
keep(model <- glmnet(x, cars$mpg, alpha = mixing), "path")
writeLines(capture.output(print(coef(glmnet(x, cars$mpg, lambda = 0.5)))), "printed.txt")
keep(glmnet(x, cars$mpg, lambda = c(4, 0.1)), "coarse")
keep(glmnet(x, cars$mpg, lambda = 0.5, penalty.factor = weighting), "lost")
keep(glmnet(x, cars$mpg, lambda = 0.5, control = list(thresh = 1e-2)), "unconverged")
keep(model <- cv.glmnet(x, cars$mpg, inter = FALSE, nfolds = 3), "shortened", model$lambda.1se)
keep(lm(mpg ~ wt, cars), "lm")
