# The call to glmnet. parity/oracle/rpy2_fit.py loads this file once and passes data as values,
# so no text of a user's is ever parsed as R.

suppressPackageStartupMessages(library(glmnet))

# glmnet's error shrinks as the square root of thresh. At 1e-28 rounding can keep it from ever
# stopping, so that attempt has a budget of work, and a fit that spends it is tried again at 1e-24.
tight_attempts <- function(x) {
  passes <- round(min(2e7, max(1e6, 4e9 / prod(dim(x)))))
  list(list(thresh = 1e-28, maxit = passes), list(thresh = 1e-24, maxit = 1e7))
}

# Version 5 takes these in `control`; earlier ones take them as arguments and ignore `control`.
CONTROLLED <- c("thresh", "maxit", "dfmax", "pmax")

versions <- function() {
  c(glmnet = packageDescription("glmnet")$Version, r = as.character(getRversion()))
}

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
  c(outcome, list(warnings = unique(warnings)))
}

run <- function(fitter, x, y, args, convergence) {
  glmnet.control(factory = TRUE)
  if (length(convergence) && !is.character(args$family)) {
    glmnet.control(epsnr = 1e-15, mxitnr = 200) # family objects iterate outside `thresh`
  }
  args <- c(args, convergence)
  if (packageVersion("glmnet") >= "5.0") {
    moved <- names(args) %in% CONTROLLED
    args <- c(args[!moved], list(control = args[moved]))
  }
  observed(do.call(fitter, c(list(x = quote(x), y = quote(y)), args)))
}

out_of_passes <- function(fit) !is.null(fit) && fit$jerr < 0 && fit$jerr > -10000

fit_glmnet <- function(x, y, args, tight) {
  if (args$family == "gaussian()") args$family <- gaussian()
  for (convergence in if (tight) tight_attempts(x) else list(list())) {
    outcome <- run(glmnet, x, y, args, convergence)
    if (!out_of_passes(outcome$value)) break
  }
  fit <- outcome$value
  if (is.null(fit)) {
    return(outcome)
  }
  notes <- character()
  if (is.null(args[["lambda"]]) && isTRUE(fit$lambda[1] > 1e30)) {
    longer <- modifyList(args, list(nlambda = 3, lambda.min.ratio = 0.99, dfmax = NULL, pmax = NULL))
    fit$lambda[1] <- run(glmnet, x, y, longer, convergence)$value$lambda[1]
    notes <- "glmnet mislabels the first lambda of a short path, so it was read from a longer one"
  }
  list(
    fit = fit, notes = notes, warnings = outcome$warnings, jerr = fit$jerr, lambdas = fit$lambda,
    intercepts = fit$a0, coefs = t(as.matrix(fit$beta)), dev_ratio = fit$dev.ratio, df = fit$df
  )
}

coef_at <- function(fit, s) t(as.matrix(suppressWarnings(coef(fit, s = s))))

predict_at <- function(fit, x, s, type, offset) {
  as.matrix(suppressWarnings(predict(fit, newx = x, s = s, type = type, newoffset = offset)))
}

sparse_matrix <- function(data, indices, indptr, shape) {
  Matrix::sparseMatrix(i = indices, p = indptr, x = data, dims = shape, index1 = FALSE)
}
