# The call to glmnet. parity/oracle/rpy2_fit.py loads this file once and passes data as values,
# so no text of a user's is ever parsed as R.

suppressPackageStartupMessages(library(glmnet))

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

# glmnet's error shrinks as the square root of thresh. At too small a value rounding can keep it from
# ever stopping, so a fit that runs out of passes is tried again with the next settings.
tight_settings <- function(family) {
  name <- if (is.character(family)) family else family$family
  if (name %in% c("gaussian", "mgaussian")) {
    return(list(list(thresh = 1e-28, maxit = 1e6), list(thresh = 1e-24, maxit = 1e7)))
  }
  list(
    list(thresh = 1e-24, maxit = 2e5), list(thresh = 1e-20, maxit = 1e6),
    list(thresh = 1e-16, maxit = 1e6)
  )
}

# Family objects reweight in an outer loop, which stops when the objective does. With a canonical
# link that is Newton's method, and exact by then. With any other it is still 1e-8 away, so it is
# given a fixed number of rounds instead, and its warning that they ran out means nothing.
# Version 4 fits stratified and start-stop Cox models in the same loop.
tighten_reweighting <- function(family) {
  canonical <- c("gaussian identity", "binomial logit", "poisson log")
  if (is.character(family) || paste(sub("quasi", "", family$family), family$link) %in% canonical) {
    glmnet.control(epsnr = 1e-15, mxitnr = 200)
  } else {
    glmnet.control(epsnr = 0, mxitnr = 30)
  }
}

# Evaluate `code`, and return its value or error message with the warnings that it gave.
observed <- function(code) {
  warnings <- character()
  keep <- function(w) {
    expected <- glmnet.control()$epsnr == 0 && grepl("did not converge|epsnr", conditionMessage(w))
    if (!expected) warnings <<- c(warnings, conditionMessage(w))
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

run <- function(fitter, x, y, args, convergence) {
  glmnet.control(factory = TRUE)
  if (length(convergence)) tighten_reweighting(args$family)
  args <- c(args, convergence)
  if (IS_5) {
    moved <- names(args) %in% CONTROLLED
    args <- c(args[!moved], list(control = args[moved]))
  }
  observed(do.call(fitter, c(list(x = x, y = y), args)))
}

converged <- function(fitter, x, y, args, tight) {
  for (convergence in if (tight) tight_settings(args$family) else list(list())) {
    outcome <- run(fitter, x, y, args, convergence)
    if (!outcome$out_of_passes) break
  }
  outcome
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
  if (is.null(args[["lambda"]]) && isTRUE(fit$lambda[1] > 1e30)) {
    longer <- modifyList(args, list(nlambda = 3, lambda.min.ratio = 0.99, dfmax = NULL, pmax = NULL))
    fit$lambda[1] <- converged(glmnet, x, y, longer, tight)$value$lambda[1]
    outcome$notes <- "the first lambda of a short path is mislabelled, so it was read from a longer one"
  }
  coefs <- by_lambda(fit$beta)
  intercepts <- if (is.matrix(fit$a0)) t(fit$a0) else if (is.null(fit$a0)) 0 * coefs[, 1] else fit$a0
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
  found <- suppressWarnings(predict(fit, newx = x, s = s, type = type, newoffset = offset))
  array(as.numeric(found), if (length(dim(found)) == 3) dim(found) else c(nrow(x), length(s)))
}

# Cross-validation ---------------------------------------------------------------------------------

CHOSEN <- c("lambda.min", "lambda.1se", "gamma.min", "gamma.1se")

# cv.glmnet fits with Efron's ties when asked, but scores with its deviance function's default.
with_efron_deviance <- function(code) {
  original <- efron <- glmnet::coxnet.deviance
  formals(efron)$cox.ties <- "efron"
  utils::assignInNamespace("coxnet.deviance", efron, "glmnet")
  on.exit(utils::assignInNamespace("coxnet.deviance", original, "glmnet"))
  code
}

cv_glmnet <- function(x, y, args, tight) {
  if (tight && identical(args$cox.ties, "efron")) {
    outcome <- with_efron_deviance(converged(cv.glmnet, x, y, args, tight))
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
