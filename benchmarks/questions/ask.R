# Answers the questions that name an R package, each at its defaults, and prints as a user would.
#     Rscript ask.R FOLDER

suppressPackageStartupMessages(library(survival))
`%>%` <- magrittr::`%>%`

liblinear <- function(type) {
  function(q) LiblineaR::LiblineaR(q$x, q$y, type = type, cost = 1 / q$lambda)$W
}

tidymodels <- function(normalise) {
  function(q) {
    model <- if (q$family == "gaussian") parsnip::linear_reg else parsnip::logistic_reg
    steps <- recipes::recipe(y ~ ., data = cbind(q$predictors, y = q$y))
    if (normalise) steps <- recipes::step_normalize(steps, recipes::all_numeric_predictors())
    steps <- recipes::step_dummy(steps, recipes::all_nominal_predictors())
    spec <- parsnip::set_engine(model(penalty = !!q$lambda, mixture = !!q$alpha), "glmnet")
    fit <- parsnip::fit(workflows::workflow(steps, spec), cbind(q$predictors, y = q$y))
    generics::tidy(fit)
  }
}

ASK <- list(
  "glmnet" = function(q) coef(glmnet::glmnet(q$x, q$y, q$family, alpha = q$alpha, lambda = q$lambda)),
  "glmnet s=" = function(q) coef(glmnet::glmnet(q$x, q$y, q$family, alpha = q$alpha), s = q$lambda),
  "cv.glmnet" = function(q) coef(glmnet::cv.glmnet(q$x, q$y, family = q$family, alpha = q$alpha)),
  "LiblineaR L2" = liblinear(0),
  "LiblineaR L1" = liblinear(6),
  "lars" = function(q) coef(lars::lars(q$x, q$y), s = q$lambda, mode = "lambda"),
  "penalized" = function(q) {
    strengths <- q$lambda * c(q$alpha, 1 - q$alpha)
    fit <- penalized::penalized(q$y, q$x, lambda1 = strengths[1], lambda2 = strengths[2], trace = FALSE)
    penalized::coefficients(fit, "all")
  },
  "lrm" = function(q) coef(rms::lrm(y ~ ., cbind(q$predictors, y = q$y), penalty = q$lambda)),
  "ols" = function(q) coef(rms::ols(y ~ ., cbind(q$predictors, y = q$y), penalty = q$lambda)),
  "lm.ridge" = function(q) coef(MASS::lm.ridge(y ~ ., cbind(q$predictors, y = q$y), lambda = q$lambda)),
  "multinom" = function(q) {
    coef(nnet::multinom(y ~ ., cbind(q$predictors, y = q$y), decay = q$lambda, trace = FALSE))
  },
  "caret" = function(q) {
    fit <- caret::train(q$x, q$y, "glmnet", preProcess = c("center", "scale"),
      tuneGrid = data.frame(alpha = q$alpha, lambda = q$lambda), trControl = caret::trainControl("none"))
    coef(fit$finalModel, s = q$lambda)
  },
  "tidymodels" = tidymodels(FALSE),
  "tidymodels normalised" = tidymodels(TRUE)
)

for (folder in list.dirs(commandArgs(TRUE)[1], recursive = FALSE)) {
  q <- jsonlite::read_json(file.path(folder, "question.json"))
  if (!q$recipe %in% names(ASK)) next
  table <- read.csv(file.path(folder, "data.csv"), stringsAsFactors = TRUE)
  response <- table[unlist(q$response)]
  q$predictors <- table[setdiff(names(table), names(response))]
  q$x <- model.matrix(~., q$predictors)[, -1]
  q$y <- switch(q$family, cox = Surv(response[[1]], response[[2]]), gaussian = ,
    poisson = response[[1]], factor(response[[1]]))
  set.seed(1)
  tryCatch(
    writeLines(capture.output(print(suppressWarnings(ASK[[q$recipe]](q)))), file.path(folder, "coef.txt")),
    error = function(e) message(basename(folder), " ", q$recipe, ": ", conditionMessage(e))
  )
}
