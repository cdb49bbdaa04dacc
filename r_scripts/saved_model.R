# Reading a saved model. parity/saved/r_side.py loads this file and passes data as values.

# The arguments of glmnet() that change its objective, with their names in parity.
OPTIONS <- c(
  alpha = "alpha", standardize = "standardize", intercept = "intercept", weights = "weights",
  penalty.factor = "penalty_factor", lower.limits = "lower_limits", upper.limits = "upper_limits",
  exclude = "exclude", standardize.response = "standardize_response", cox.ties = "cox_ties",
  type.multinomial = "type_multinomial"
)
FAMILIES <- c(
  elnet = "gaussian", lognet = "binomial", fishnet = "poisson", multnet = "multinomial",
  mrelnet = "mgaussian", coxnet = "cox"
)
CONSTANTS <- c("c", "rep", "seq", ":", "+", "-", "*", "/", "^", "(", "T", "F")

# Kinds of model -----------------------------------------------------------------------------------

# Each kind gives its glmnet `fit`, and where it has them its lambda `s`, its `response`, its known
# `levels`, and a function that makes the `design` matrix of a data frame.

from_glmnet <- function(model, choice) {
  list(fit = model, s = if (length(model$lambda) == 1) model$lambda)
}

from_cv <- function(model, choice) {
  chosen <- if (is.null(model$relaxed)) model else model$relaxed
  list(
    fit = model$glmnet.fit, s = chosen[[paste0("lambda.", choice)]],
    gamma = chosen[[paste0("gamma.", choice)]], foldid = model$foldid, measure = names(model$name),
    chosen = c(model$lambda.min, model$lambda.1se)
  )
}

from_parsnip <- function(model, choice) {
  found <- list(fit = model$fit, s = rlang::eval_tidy(model$spec$args$penalty), fixed = TRUE)
  if (!is.null(terms <- model$preproc$terms)) {
    found$response <- deparse1(terms[[2]])
    found$levels <- model$preproc$xlevels
    found$types <- types_of(terms)
    found$design <- function(rows) parsnip::prepare_data(model, rows)
  }
  found
}

from_workflow <- function(model, choice) {
  if (length(model$post$actions)) stop("it has a postprocessor, which is not glmnet's to compare")
  engine <- workflows::extract_fit_parsnip(model)
  blueprint <- workflows::extract_mold(model)$blueprint
  found <- from_parsnip(engine)
  outcome <- if (is.null(blueprint$formula)) names(blueprint$ptypes$outcomes)
  found$response <- if (length(outcome)) backquoted(outcome) else deparse1(blueprint$formula[[2]])
  found$levels <- recipe_levels(blueprint$recipe, blueprint$ptypes$predictors)
  found$types <- blueprint$ptypes$predictors
  found$design <- function(rows) {
    parsnip::prepare_data(engine, hardhat::forge(rows, blueprint)$predictors)
  }
  found
}

from_caret <- function(model, choice) {
  found <- list(fit = model$finalModel, s = model$bestTune$lambda, fixed = TRUE)
  if (!is.null(recipe <- model$recipe)) {
    found$response <- backquoted(with(recipe$var_info, variable[role %in% "outcome"]))
    found$levels <- recipe_levels(recipe, recipe$ptype)
    found$types <- recipe$ptype
    found$design <- function(rows) recipes::bake(recipe, rows, recipes::all_predictors())
    return(found)
  }
  scaled <- function(x) if (is.null(model$preProcess)) x else predict(model$preProcess, x)
  if (is.null(model$terms)) {
    found$inputs <- setdiff(colnames(model$trainingData), ".outcome")
    if (!length(found$inputs)) found$inputs <- model$finalModel$xNames
    found$design <- function(rows) scaled(rows[found$inputs])
    return(found)
  }
  found$response <- deparse1(model$terms[[2]])
  found$levels <- model$xlevels
  found$types <- types_of(model$terms)
  found$design <- function(rows) {
    terms <- delete.response(model$terms)
    frame <- model.frame(terms, rows, na.action = na.pass, xlev = model$xlevels)
    x <- model.matrix(terms, frame, contrasts.arg = model$contrasts)
    scaled(x[, colnames(x) != "(Intercept)", drop = FALSE])
  }
  found
}

KINDS <- list(
  workflow = list(
    read = from_workflow, name = "tidymodels workflow", from = "tidymodels",
    needs = c("workflows", "parsnip", "recipes")
  ),
  model_fit = list(
    read = from_parsnip, name = "parsnip fit", from = "tidymodels", needs = "parsnip"
  ),
  train = list(read = from_caret, name = "caret model", from = "caret", needs = "caret"),
  cv.glmnet = list(read = from_cv, name = "cv.glmnet"),
  glmnet = list(read = from_glmnet, name = "glmnet")
)

backquoted <- function(names) {
  listed <- paste0("`", names, "`", collapse = ", ")
  if (length(names) > 1) paste0("cbind(", listed, ")") else listed
}

types_of <- function(terms) {
  examples <- list(ordered = ordered(character()), numeric = numeric())
  lapply(attr(terms, "dataClasses"), function(class) examples[[class]])
}

recipe_levels <- function(recipe, types) {
  found <- Filter(length, lapply(types, levels))
  for (name in names(Filter(is.character, types))) found[[name]] <- recipe$orig_lvls[[name]]$values
  found
}

# Settings -----------------------------------------------------------------------------------------

# A call holds its arguments as they were written. NULL stands for one that is lost, as a variable
# of the user's session is.
argument <- function(written) {
  value <- tryCatch(
    if (inherits(written, "quosure")) {
      rlang::eval_tidy(written)
    } else if (all(all.names(written) %in% CONSTANTS)) {
      eval(written, baseenv())
    },
    error = function(e) NULL
  )
  if (is.atomic(value) && length(value)) unname(value)
}

family_of <- function(fit) {
  if (is.null(object <- fit[["family"]]) || is.character(object)) {
    return(FAMILIES[[intersect(class(fit), names(FAMILIES))[1]]])
  }
  if (startsWith(object$family, "Negative Binomial")) {
    return(sprintf("negative.binomial(theta=%.17g)", 1 / (object$variance(1) - 1)))
  }
  sprintf("%s(link=%s)", object$family, object$link)
}

settings_of <- function(fit) {
  written <- Filter(Negate(is.null), as.list(fit$call)[-1])
  # cv.glmnet passes on a name as it was shortened.
  arguments <- names(formals(glmnet))
  names(written) <- arguments[pmatch(names(written), arguments)]
  given <- intersect(names(written), names(OPTIONS))
  values <- setNames(lapply(written[given], argument), OPTIONS[given])
  if (isTRUE(fit$grouped)) values$type_multinomial <- "grouped"
  list(
    options = Filter(length, values), lost = as.character(names(Filter(is.null, values))),
    own_path = is.null(written[["lambda"]]), nlambda = argument(written[["nlambda"]])
  )
}

# (L, K, 1 + p), from what coef() returns.
coefficient_array <- function(found, is_cox) {
  each <- lapply(if (is.list(found)) found else list(found), function(m) {
    t(rbind(if (is_cox) 0, as.matrix(m)))
  })
  aperm(array(unlist(each), c(dim(each[[1]]), length(each))), c(1, 3, 2))
}

# Requests -----------------------------------------------------------------------------------------

state <- new.env()

guarded <- function(request, ...) {
  tryCatch(request(...), error = function(e) list(error = conditionMessage(e)))
}

# Returns the packages that the model needs and that are not installed, and what would bring them.
open_model <- function(file) {
  state$model <- suppressWarnings(readRDS(file))
  kind <- intersect(names(KINDS), class(state$model))
  if (!length(kind)) {
    stop(
      "it holds an object of class ", class(state$model)[1], ". Save a glmnet or cv.glmnet fit, ",
      "a fitted parsnip model or workflow, or a caret model"
    )
  }
  state$kind <- KINDS[[kind[1]]]
  loads <- function(name) suppressMessages(requireNamespace(name, quietly = TRUE))
  list(missing = as.character(Filter(Negate(loads), state$kind$needs)), from = state$kind$from)
}

# `choice` is "min" or "1se", and `s` is the user's lambda or NULL.
describe_model <- function(choice, s) {
  # A recipe's step_mutate() and the like look for the functions that the user had attached.
  if ("recipes" %in% state$kind$needs) suppressMessages(library(recipes))
  state$parts <- parts <- state$kind$read(state$model, choice)
  if (!inherits(fit <- parts$fit, "glmnet")) stop("it was not fitted with glmnet")
  if (is.null(s) || isTRUE(parts$fixed)) s <- parts[["s"]]
  if (length(s) != 1) stop("it holds a whole path, so give its lambda with --lambda")
  family <- family_of(fit)
  at <- function(...) coefficient_array(suppressWarnings(coef(fit, ...)), family == "cox")
  state$terms <- rownames(if (is.list(fit$beta)) fit$beta[[1]] else fit$beta)
  gamma <- if (is.null(parts$gamma)) 1 else parts$gamma
  packages <- c("glmnet", state$kind$needs)
  c(settings_of(fit), list(
    kind = state$kind$name, family = family, terms = state$terms, s = s, gamma = gamma,
    coefs = if (gamma < 1) at(s = s, gamma = gamma) else at(s = s),
    knots = at(), lambdas = fit$lambda, dev_ratios = fit$dev.ratio, rows = fit$nobs,
    classes = as.character(if (is.null(fit$classnames)) names(fit$beta) else fit$classnames),
    has_offset = isTRUE(fit$offset), response = parts$response, prepares = !is.null(parts$design),
    inputs = parts$inputs, foldid = parts$foldid, measure = parts$measure, chosen = parts$chosen,
    versions = c(
      list(R = as.character(getRversion())),
      sapply(packages, function(name) packageDescription(name)$Version, simplify = FALSE)
    )
  ))
}

# A column as the model was given it. `labels` are those that `values` count through, if any. parity
# reads cells without the spaces around them, which the model's levels may have.
as_column <- function(name, values, labels, logical) {
  values[is.nan(values)] <- NA
  if (length(labels)) values <- labels[values + 1]
  if (logical) values <- as.logical(values)
  type <- state$parts$types[[name]]
  if (is.null(known <- state$parts$levels[[name]])) {
    if (is.numeric(type) && logical) values <- as.numeric(values)
    return(if (is.character(type)) as.character(values) else values)
  }
  text <- if (is.numeric(values)) sprintf("%.15g", values) else as.character(values)
  text[is.na(values)] <- NA
  spelt <- if (logical) as.character(as.logical(known)) else trimws(known)
  if (is.numeric(values)) spelt <- sprintf("%.15g", suppressWarnings(as.numeric(known)))
  other <- !text %in% known & !is.na(text) & text %in% spelt
  text[other] <- known[match(text[other], spelt)]
  levels <- union(known, na.omit(text))
  if (is.character(type)) text else factor(text, levels, ordered = is.ordered(type))
}

# read.csv() makes names syntactic, so each column is there under both.
design_of <- function(names, values, labels, logical) {
  both <- c(names, make.names(names))
  kept <- which(!duplicated(both))
  source <- (kept - 1) %% length(names) + 1
  columns <- Map(as_column, both[kept], values[source], labels[source], logical[source] == 1)
  x <- suppressWarnings(state$parts$design(list2DF(columns)))
  if (nrow(x) != length(values[[1]])) stop("it drops rows, as it may those with a missing value")
  x <- as.matrix(x[, state$terms, drop = FALSE])
  list(design = array(as.numeric(x), dim(x)))
}
