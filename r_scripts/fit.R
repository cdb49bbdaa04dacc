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

# glmnet's error shrinks as the square root of thresh. At too small a value rounding can keep it
# from ever stopping, so a fit that runs out of passes is tried again with the next settings.
tight_attempts <- function(x, y, args) {
  attempts <- function(thresh, maxit) Map(list, thresh = thresh, maxit = maxit)
  name <- if (is.character(args$family)) args$family else args$family$family
  if (name %in% c("gaussian", "mgaussian")) {
    # The family object measures thresh in the units of y², where the others make it relative.
    unit <- if (is.character(args$family)) 1 else mean((y - args$intercept * mean(y))^2)
    thresh <- c(1e-28, 1e-24) * if (unit > 0) min(unit, 1) else 1
    return(attempts(thresh, c(round(min(2e7, max(1e6, 4e9 / prod(dim(x))))), 1e7)))
  }
  # At lambda 0, version 5's Cox fit is exact by 1e-16, and below that it never stops.
  if (name == "cox" && IS_5 && (args$relax || any(args[["lambda"]] == 0))) {
    return(attempts(c(1e-16, 1e-14), c(2e5, 1e6)))
  }
  attempts(c(1e-24, 1e-20, 1e-16), c(5e5, 1e6, 1e6))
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

run <- function(fitter, x, y, args, convergence) {
  glmnet.control(factory = TRUE)
  # Probabilities below pmin count as 0, which near separation moves coefficients by 1e-5.
  if (length(convergence)) glmnet.control(pmin = 1e-15)
  # Family objects, and version 4's harder Cox models, reweight in a loop outside `thresh`. It ends
  # when the objective stops changing, or else after a given number of `rounds`.
  if (!is.null(args$rounds)) {
    glmnet.control(epsnr = 0, mxitnr = args$rounds)
    args$rounds <- NULL
  } else if (length(convergence)) {
    glmnet.control(epsnr = 1e-15, mxitnr = 200)
  }
  args <- c(args, convergence)
  if (IS_5) {
    moved <- names(args) %in% CONTROLLED
    args <- c(args[!moved], list(control = args[moved]))
  }
  fit <- function() observed(do.call(fitter, c(list(x = x, y = y), args)))
  if (!length(convergence) || is.character(args$family)) {
    return(fit())
  }
  # A family object takes lambda max from a glm fit of the null model, which can stop 1e-5 short.
  with_defaults("stats", "glm.control", list(epsilon = 1e-15, maxit = 100), fit())
}

# The first attempt that converges. If none does, the tightest, whose finished lambdas are the best.
converged <- function(fitter, x, y, args, tight) {
  tightest <- NULL
  for (convergence in if (tight) tight_attempts(x, y, args) else list(list())) {
    outcome <- c(run(fitter, x, y, args, convergence), loosened = !is.null(tightest))
    if (!outcome$out_of_passes) {
      return(outcome)
    }
    if (is.null(tightest)) tightest <- outcome
  }
  tightest
}

# Fits ---------------------------------------------------------------------------------------------

# (L, p), or (L, p, K) where glmnet gives a list of K matrices.
by_lambda <- function(coefs) {
  if (!is.list(coefs)) {
    return(t(as.matrix(coefs)))
  }
  simplify2array(lapply(coefs, by_lambda), except = NULL)
}

fit_glmnet <- function(x, y, args, tight) {
  outcome <- converged(glmnet, x, y, args, tight)
  fit <- outcome$value
  if (is.null(fit)) {
    return(outcome)
  }
  if (is.null(args[["lambda"]]) && length(fit$lambda) <= 2 && is.finite(fit$lambda[1])) {
    three <- list(nlambda = 3, lambda.min.ratio = 0.99, dfmax = NULL, pmax = NULL)
    longer <- modifyList(args, three)
    first <- converged(glmnet, x, y, longer, tight)$value$lambda[1]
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

cv_glmnet <- function(x, y, args, tight) {
  if (tight && identical(args$cox.ties, "efron")) {
    efron <- list(cox.ties = "efron")
    outcome <- with_defaults(
      "glmnet", "coxnet.deviance", efron, converged(cv.glmnet, x, y, args, tight)
    )
    outcome$notes <- "cv.glmnet scores Efron fits by Breslow's deviance, so it was given Efron's"
  } else {
    outcome <- converged(cv.glmnet, x, y, args, tight)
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
