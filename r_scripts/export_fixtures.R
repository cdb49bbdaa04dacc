# Writes the tables in fixtures/data. Their sources and licences are in index.toml there.
#
#   Rscript r_scripts/export_fixtures.R fixtures/data
#
# Needs the R packages fivethirtyeight, MASS, modeldata and survival.

folder <- commandArgs(trailingOnly = TRUE)[1]
stopifnot(dir.exists(folder))

export <- function(name, table) {
  write.csv(table, file.path(folder, paste0(name, ".csv")), row.names = FALSE, quote = FALSE)
}

# Real data ----------------------------------------------------------------------------------------

candy <- as.data.frame(fivethirtyeight::candy_rankings)
candy$competitorname <- NULL
candy$sugarpercent <- 100 * candy$sugarpercent
candy$pricepercent <- 100 * candy$pricepercent
export("candy", candy)

export("mtcars", datasets::mtcars)
export("warpbreaks", datasets::warpbreaks)
export("longley", datasets::longley)

export("birthwt", subset(MASS::birthwt, select = -bwt))
export("esoph", datasets::esoph)
export("quine", MASS::quine)
export("insurance", transform(MASS::Insurance, log_holders = round(log(Holders), 6), Holders = NULL))
export("trees", datasets::trees)
export("iris", datasets::iris)
export("cars", MASS::Cars93[c("Type", "Price", "MPG.city", "Horsepower", "Length", "Origin")])
by_satisfaction <- unstack(MASS::housing, Freq ~ Sat)
export("housing", data.frame(subset(MASS::housing, Sat == "Low", Infl:Cont), by_satisfaction))
export("savings", datasets::LifeCycleSavings)
export("veteran", survival::veteran)
export("heart", transform(survival::heart, age = round(age, 4), year = round(year, 4), id = NULL))

# Real data of real size ---------------------------------------------------------------------------

export("ames", transform(modeldata::ames, log10_price = round(log10(Sale_Price), 6), Sale_Price = NULL))
export("meats", modeldata::meats)
export("permeability", modeldata::permeability_qsar)
export("concrete", modeldata::concrete)
export("lending-club", modeldata::lending_club)
export("cells", data.frame(modeldata::cells["class"], signif(modeldata::cells[-(1:2)], 6)))
export("hepatic-injury", modeldata::hepatic_injury_qsar)
export("hpc", transform(modeldata::hpc_data, hour = round(hour, 4)))
export("rotterdam", subset(survival::rotterdam, select = -c(pid, rtime, recur)))
flchain <- subset(survival::flchain, futime > 0 & !is.na(creatinine), select = -chapter)
export("flchain", transform(flchain, exit_age = round(age + futime / 365.25, 4), futime = NULL))

# Synthetic data -----------------------------------------------------------------------------------
# Each table has its own seed, so that adding one changes no other.

# Standard normal columns x1, x2, ..., with correlation rho between every pair.
predictors <- function(seed, n, p, rho = 0) {
  set.seed(seed)
  x <- sqrt(1 - rho) * matrix(rnorm(n * p), n) + sqrt(rho) * rnorm(n)
  colnames(x) <- paste0("x", seq_len(p))
  round(x, 3)
}

# A response that depends on the leading columns, with a mean far from 0 and a spread far from 1.
response <- function(x, slopes, noise = 2) {
  round(10 + drop(x[, seq_along(slopes)] %*% slopes) + noise * rnorm(nrow(x)), 3)
}

x <- predictors(1, 20, 30, rho = 0.2)
export("wide", data.frame(x, y = response(x, c(4, -3, 2, -1))))

x <- predictors(2, 50, 8, rho = 0.95)
export("correlated", data.frame(x, y = response(x, c(6, -4, 3, -2, 1))))

x <- predictors(3, 40, 5, rho = 0.3)
units <- 10^c(-4, -2, 0, 2, 4)
export("scales", data.frame(t(t(x + 3) * units), y = response(x, c(3, -2.5, 2, -1.5, 1))))

x <- predictors(4, 60, 2)
x <- cbind(x, rare = as.integer(1:60 == 17), uncommon = as.integer(1:60 %% 10 == 0), even = 1:60 %% 2)
export("rare-dummy", data.frame(x, y = response(x, c(2, -1, 9, -4, 3))))

x <- predictors(5, 30, 4, rho = 0.3)
y <- response(x, c(3, -2, 1))
export("constant", data.frame(x[, 1:2], seven = 7, x[, 3:4], zero = 0, y))
export("duplicate", data.frame(x, copy = x[, 1], y))

x <- predictors(6, 48, 5, rho = 0.4)
group <- rep(c("a", "b", "c", "a"), 12)
y <- response(x, c(4, -3, 2, -1)) + c(a = 0, b = 3, c = -2)[group]
export("mixed", data.frame(
  t(t(x) * c(1, 2, 0.5, 5, 1) + c(0, 1, -1, 4, 0.5)), group, y,
  uneven = round(runif(48, 0.2, 4), 2), counts = rpois(48, 1.5), known = round(rnorm(48, 1, 2), 2)
))

# Synthetic data for the other families ------------------------------------------------------------

# Each draws a response from three linear predictors, the columns of eta.
best_of <- function(eta) letters[max.col(eta - log(rexp(length(eta))), "first")]
draws <- list(
  labels = function(eta) data.frame(y = rbinom(nrow(eta), 1, plogis(eta[, 1]))),
  counts = function(eta) data.frame(y = rpois(nrow(eta), exp(1 + eta[, 1] / 2))),
  amounts = function(eta) data.frame(y = round(rgamma(nrow(eta), 4, exp(-eta[, 1] / 2)), 3)),
  classes = function(eta) data.frame(y = best_of(eta)),
  responses = function(eta) data.frame(y = round(t(t(eta + rnorm(eta)) * c(1, 5, 0.3) + 2), 3)),
  survival = function(eta) {
    time <- ceiling(6 * rexp(nrow(eta), exp(eta[, 1] / 2)))
    data.frame(time, status = rbinom(nrow(eta), 1, 0.75))
  }
)
slopes <- cbind(c(1.2, -0.9, 0.6, -0.5), c(-0.8, 0, 0.9, 0.6), c(0, 0.7, -0.6, 0))

for (i in seq_along(draws)) {
  kind <- names(draws)[i]
  x <- predictors(10 + i, 72, 4, rho = 0.3)
  x[, 4] <- x[, 4] * (runif(72) < 0.3) # mostly zeros, for the sparse suite
  table <- data.frame(
    t(t(x) * c(1, 2, 0.5, 5) + c(0, 1, -1, 0)), group = rep(c("a", "b", "c", "a"), 18),
    draws[[i]](x %*% slopes), uneven = round(runif(72, 0.2, 4), 2), counts = rpois(72, 2)
  )
  outputs <- if (kind %in% c("classes", "responses")) 3 else 1
  table <- data.frame(table, known = round(drop(matrix(rnorm(72 * outputs, 0.2, 0.4), 72)), 2))
  if (kind == "survival") {
    table$entry <- floor(table$time * runif(72) * 0.8)
    table$site <- sample(c("north", "south", "west"), 72, replace = TRUE, prob = 3:1)
  }
  export(paste0("mixed-", kind), table)

  x <- predictors(20 + i, 24, 26, rho = 0.2)
  if (kind != "amounts") export(paste0("wide-", kind), data.frame(x, draws[[i]](x[, 1:4] %*% slopes)))
}

# Columns that bring out glmnet's defects, with a response for each family.
x <- predictors(30, 60, 4)
eta <- x %*% slopes
export("awkward", data.frame(
  x, far = 1e8 + round(rnorm(60), 3), tiny = 1e-9 * round(x[, 1] + rnorm(60), 3),
  hundreds = 100 + round(x[, 1] + rnorm(60), 3), flat = c(0, rep(0.7, 59)),
  all_but_first = c(0, round(runif(59, 0.2, 4), 2)), three = 3, spike = c(37, rep(0, 59)),
  y = response(x, c(3, -2, 1)), label = draws$labels(eta)$y, count = draws$counts(eta)$y,
  with(draws$survival(eta), data.frame(time = time + 255, status))
))
