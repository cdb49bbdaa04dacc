"""A finding as an R script that needs only glmnet."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from parity.candidates.hosts import NO_QUERIES
from parity.model.arrays import is_sparse
from parity.model.problem import Problem
from parity.model.queries import Queries
from parity.oracle.convergence import attempts
from parity.oracle.reformulations import Call, restated
from parity.workflows.hunt.suite_file import literal

_FIT = """\
for (i in seq_len(nrow(settings))) {
  do.call(glmnet.control, settings[i, c("epsnr", "mxitnr", "pmin")])
  control <- c(settings[i, c("thresh", "maxit")], arguments[names(arguments) == "dfmax"])
  if (packageVersion("glmnet") >= "5.0") control <- list(control = control)
  others <- arguments[names(arguments) != "dfmax"]
  fit <- do.call(glmnet, c(list(x = quote(x), y = quote(y)), others, control))
  if (fit$jerr == 0) break
}

print(data.frame(lambda = fit$lambda, dev.ratio = fit$dev.ratio), digits = 12)
tables <- if (is.list(fit$beta)) coef(fit) else list(coef(fit))
for (table in tables) print(as.matrix(table), digits = 12)
"""


def r_script(problem: Problem, version: str, queries: Queries = NO_QUERIES) -> str:
    """It makes the call that the oracle made, restatements included."""
    defaults = problem.options.resolved(problem.n, problem.p)
    call = restated(Call(problem.x, problem.y, defaults, version))
    names = ["family", "alpha", "standardize", *problem.options.changed()]
    names += ["cox_ties"] * (problem.options.family == "cox" and not call.is_old_cox)
    given = {name: call.options[name] for name in names if name != "strata"}
    lines = [f"# What glmnet {version} gives on a problem found by parity hunt."]
    lines += [f"# For glmnet's sake: {note}." for note in call.notes]
    if call.absorbed:
        lines.append(f"# Subtract {literal(call.absorbed)} from the intercepts that are printed.")
    lines += ["library(glmnet)", "", *_data(call), "arguments <- list("]
    lines += [",\n".join(f"  {_argument(problem, *item)}" for item in given.items()), ")", ""]
    return "\n".join([*lines, *_settings(problem, version), _FIT, *_asked(problem, queries)])


def _asked(problem: Problem, queries: Queries) -> Iterator[str]:
    if problem.options.relax:
        yield "print(coef(fit, gamma = 0), digits = 12)"
    if queries.s is not None:
        yield f"print(coef(fit, s = {_value(queries.s)}), digits = 12)"
    for kind in queries.predict:
        yield f'print(predict(fit, x, type = "{kind}", newoffset = arguments$offset), digits = 12)'
    if queries.cv:
        yield f"folds <- list(foldid = {_value(queries.cv.foldid)})"
        yield "cv <- do.call(cv.glmnet, c(list(x = x, y = y), others, control, folds))"
        yield 'print(cv[c("lambda", "cvm", "cvsd", "lambda.min", "lambda.1se")], digits = 12)'


def _settings(problem: Problem, version: str) -> list[str]:
    controls = [asdict(attempt.control) for attempt in attempts(problem, version)]
    columns = (f"  {name} = {_value([c[name] for c in controls])}" for name in controls[0])
    return [
        "# glmnet's defaults stop short of the optimum, and too small a thresh may never be met.",
        "settings <- data.frame(",
        ",\n".join(columns),
        ")",
    ]


def _data(call: Call) -> list[str]:
    sparse = is_sparse(call.x)
    lines = [f"x <- {_value(call.x.toarray() if sparse else call.x)}"]
    lines += [f"colnames(x) <- paste0('x', 1:{call.x.shape[1]})", f"y <- {_value(call.y)}"]
    lines += ['x <- as(x, "CsparseMatrix")'] * sparse
    if call.options["family"] == "cox":
        columns = ", ".join(f"y[, {j + 1}]" for j in range(call.y.shape[1]))
        lines.append(f"y <- survival::Surv({columns})")
    if (strata := call.options["strata"]) is not None:
        lines.append(f"y <- stratifySurv(y, {_value(strata)})")
    return lines


def _argument(problem: Problem, name: str, value: Any) -> str:
    if name == "family" and problem.family.is_object:  # parsed and respelt, so no user's text
        return f"family = {'MASS::' * value.startswith('negative')}{value}"
    if name == "exclude":
        value = np.add(value, 1)
    return f"{name.replace('lambdas', 'lambda').replace('_', '.')} = {_value(value)}"


def _value(value: Any) -> str:
    if isinstance(value, (bool, str)):
        return f'"{value}"' if isinstance(value, str) else str(value).upper()
    if np.ndim(value) == 2:
        rows = ",\n".join(f"  {_value(row)}" for row in value)
        return f"rbind(\n{rows}\n)"
    if np.ndim(value) == 1:
        return f"c({', '.join(map(_value, value))})"
    return literal(value).replace("inf", "Inf")
