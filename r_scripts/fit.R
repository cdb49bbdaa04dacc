# The call to glmnet. parity/oracle/rpy2_fit.py loads this file once and passes data as values,
# so no text of a user's is ever parsed as R.

suppressPackageStartupMessages({
  library(methods)
  library(stats)
  library(glmnet)
})

IS_5 <- packageVersion("glmnet") >= "5.0"

# Version 5 takes these in `control`; earlier ones take them as arguments and ignore `control`.
CONTROLLED <- c("thresh", "maxit", "dfmax", "pmax")

FAMILY_OBJECTS <- list(
  gaussian = gaussian, binomial = binomial, quasibinomial = quasibinomial, poisson = poisson,
  quasipoisson = quasipoisson, Gamma = Gamma,
  negative.binomial = function(theta, link) MASS::negative.binomial(theta, link)
)

versions <- function() {
  c(glmnet = packageDescription("glmnet")$Version, r = as.character(getRversion()))
}

# Arguments ----------------------------------------------------------------------------------------

as_family <- function(name, link, theta) {
  if (is.null(link)) name else do.call(FAMILY_OBJECTS[[name]], c(theta = theta, list(link = link)))
}

# Classes are named by their codes, from 0, so that predicted classes read back as numbers.
as_response <- function(y, family, strata) {
  if (identical(family, "cox")) {
    y <- do.call(survival::Surv, unname(asplit(y, 2)))
    return(if (is.null(strata)) y else stratifySurv(y, strata))
  }
  if (is.matrix(y)) colnames(y) <- seq_len(ncol(y)) - 1
  y
}

sparse_matrix <- function(data, indices, indptr, shape) {
  Matrix::sparseMatrix(i = indices, p = indptr, x = data, dims = shape, index1 = FALSE)
}

# Convergence --------------------------------------------------------------------------------------

# Evaluate `code`, and return its value or error message with the warnings that it gave.
observed <- function(code) {
  warnings <- character()
  keep <- function(w) {
    warnings <<- c(warnings, conditionMessage(w))
    invokeRestart("muffleWarning")
  }
  outcome <- tryCatch(
    list(value = withCallingHandlers(code, warning = keep)),
    error = function(e) list(error = conditionMessage(e))
  )
  # Folds and relaxed refits show their jerr only in a warning.
  out_of_passes <- any(grepl("Convergence for .* not reached", warnings))
  c(outcome, list(warnings = unique(warnings), out_of_passes = out_of_passes))
}

# Evaluate `code` while a function that glmnet calls, with no way to pass it arguments, has other
# defaults.
with_defaults <- function(package, name, defaults, code) {
  home <- asNamespace(package)
  install <- function(value) {
    unlockBinding(name, home)
    assign(name, value, envir = home)
    lockBinding(name, home)
  }
  original <- changed <- home[[name]]
  formals(changed)[names(defaults)] <- defaults
  install(changed)
  on.exit(install(original))
  code
}

# `control` is one of the settings in parity/oracle/convergence.py, or NULL for glmnet's defaults.
run <- function(fitter, x, y, args, control) {
  glmnet.control(factory = TRUE)
  own <- names(control) %in% CONTROLLED
  if (length(control)) do.call(glmnet.control, control[!own])
  args <- c(args, control[own])
  if (IS_5) {
    moved <- names(args) %in% CONTROLLED
    args <- c(args[!moved], list(control = args[moved]))
  }
  fit <- function() observed(do.call(fitter, c(list(x = x, y = y), args)))
  if (is.null(control) || is.character(args$family)) {
    return(fit())
  }
  # A family object takes lambda max from a glm fit of the null model, which can stop 1e-5 short.
  with_defaults("stats", "glm.control", list(epsilon = 1e-15, maxit = 100), fit())
}

# Fits ---------------------------------------------------------------------------------------------

# (L, p), or (L, p, K) where glmnet gives a list of K matrices.
by_lambda <- function(coefs) {
  if (!is.list(coefs)) {
    return(t(as.matrix(coefs)))
  }
  simplify2array(lapply(coefs, by_lambda), except = NULL)
}

fit_glmnet <- function(x, y, args, control) {
  outcome <- run(glmnet, x, y, args, control)
  fit <- outcome$value
  if (is.null(fit)) {
    return(outcome)
  }
  if (is.null(args[["lambda"]]) && length(fit$lambda) <= 2 && is.finite(fit$lambda[1])) {
    three <- list(nlambda = 3, lambda.min.ratio = 0.99, dfmax = NULL, pmax = NULL)
    longer <- modifyList(args, three)
    first <- run(glmnet, x, y, longer, control)$value$lambda[1]
    if (isTRUE(first > 1e35)) first <- NaN # the longer path broke off too
    if (!isTRUE(fit$lambda[1] < 2 * first)) { # the label is 9.9e35 times the scale of y
      fit$lambda[1] <- first
      outcome$notes <-
      "the first lambda of a short path is mislabelled, so it was read from a longer one"
    }
  }
  if (identical(args$family, "mgaussian") && ncol(as.matrix(y)) == 1) { # or coef() would fail
    fit$beta <- list(y = fit$beta)
    fit$a0 <- rbind(y = fit$a0)
  }
  coefs <- by_lambda(fit$beta)
  intercepts <- if (is.null(fit$a0)) 0 * fit$dev.ratio else t(fit$a0)
  # An mgaussian fit with no nonzero coefficient holds a function in `df`.
  df <- if (is.numeric(fit$df)) fit$df else 0 * fit$dev.ratio
  c(outcome[names(outcome) != "value"], list(
    fit = fit, jerr = fit$jerr, lambdas = fit$lambda, intercepts = intercepts, coefs = coefs,
    dev_ratio = fit$dev.ratio, df = df
  ))
}

coef_at <- function(fit, s, gamma) {
  by_lambda(suppressWarnings(predict(fit, s = s, gamma = gamma, type = "coefficients")))
}

predict_at <- function(fit, x, s, type, offset) {
  if (is.list(fit$beta) && !is.null(offset)) offset <- as.matrix(offset)
  found <- suppressWarnings(predict(fit, newx = x, s = s, type = type, newoffset = offset))
  array(as.numeric(found), if (length(dim(found)) == 3) dim(found) else c(nrow(x), length(s)))
}

# Cross-validation ---------------------------------------------------------------------------------

CHOSEN <- c("lambda.min", "lambda.1se", "gamma.min", "gamma.1se")

cv_glmnet <- function(x, y, args, control) {
  if (length(control) && identical(args$cox.ties, "efron")) {
    efron <- list(cox.ties = "efron")
    outcome <- with_defaults(
      "glmnet", "coxnet.deviance", efron, run(cv.glmnet, x, y, args, control)
    )
    outcome$notes <- "cv.glmnet scores Efron fits by Breslow's deviance, so it was given Efron's"
  } else {
    outcome <- run(cv.glmnet, x, y, args, control)
  }
  cv <- outcome$value
  outcome$value <- NULL
  outcome$scores <- c(list(lambdas = cv[["lambda"]]), cv[c("cvm", "cvsd", CHOSEN[1:2])])
  if (!is.null(cv$relaxed)) {
    by_gamma <- function(name) do.call(rbind, lapply(cv$relaxed$statlist, `[[`, name))
    outcome$relaxed <- c(list(cvm = by_gamma("cvm"), cvsd = by_gamma("cvsd")), cv$relaxed[CHOSEN])
  }
  outcome
}
