"""Relaxed fits: each active set of a path, refitted without a penalty."""

import warnings
from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from parity.errors import InputError, SolverError
from parity.model.arrays import Array, Mask
from parity.model.path import CoefPath
from parity.model.problem import Problem

Solve = Callable[[Problem], CoefPath]
#: Intercepts, coefficients, deviance ratio and df at one lambda.
Point = tuple[Any, Array, float, int]


def relax(problem: Problem, solve: Solve) -> CoefPath:
    """The penalised path, with the refits as its `relaxed`."""
    problem = replace(problem, options=replace(problem.options, relax=False))
    path = solve(problem)
    return replace(path, relaxed=_refitted(problem, solve, path, None))


def _refitted(problem: Problem, solve: Solve, path: CoefPath, spare: Point | None) -> CoefPath:
    """A set with no refit takes `spare`, which is by default the last refit of the path."""
    points = _points(problem, solve, path)
    spare = spare or next(filter(None, reversed(points)), None)
    if spare is None:
        raise InputError(
            "relax needs a lambda whose nonzero columns have an unpenalised fit, "
            f"and number at most n − 3 = {problem.n - 3}; try larger lambdas or a larger alpha"
        )
    intercepts, coefs, dev_ratio, df = map(
        np.array, zip(*(p or spare for p in points), strict=True)
    )
    return replace(
        path,
        intercepts=intercepts,
        coefs=coefs,
        dev_ratio=dev_ratio,
        df=df,
        first_knot=None,
        refit=partial(_refitted_at, problem, solve, path, spare),
    )


def _refitted_at(
    problem: Problem, solve: Solve, path: CoefPath, spare: Point, lambdas: Array
) -> CoefPath:
    assert path.refit
    return _refitted(problem, solve, path.refit(lambdas), spare)


def _points(problem: Problem, solve: Solve, path: CoefPath) -> list[Point | None]:
    """The refit at each lambda; None for a set of more than n − 3 columns, or with no optimum."""
    actives = np.count_nonzero(problem.stack(path.intercepts, path.coefs)[1], axis=1) > 0
    by_set: dict[bytes, Point | None] = {}
    unbounded: list[Mask] = []
    for i, active in enumerate(actives):
        if (key := active.tobytes()) in by_set:
            continue
        if not active.any():
            by_set[key] = path.intercepts[i], path.coefs[i], path.dev_ratio[i], 0
        elif active.sum() > problem.n - 3 or any((active >= known).all() for known in unbounded):
            by_set[key] = None
        else:
            try:
                by_set[key] = _unpenalised(problem, solve, active)
            except (InputError, SolverError) as error:
                by_set[key] = None
                unbounded.append(active)
                if len(unbounded) == 1:
                    where = f"the {active.sum()} columns active at lambda {path.lambdas[i]:.6g}"
                    message = f"{where} have no relaxed fit, so the last one stands in: {error}"
                    warnings.warn(message, stacklevel=6)
    return [by_set[active.tobytes()] for active in actives]


def _unpenalised(problem: Problem, solve: Solve, active: Mask) -> Point:
    columns = np.flatnonzero(active)
    unset: dict[str, Any] = dict.fromkeys(
        ("penalty_factor", "lower_limits", "upper_limits", "dfmax", "pmax")
    )
    # Limits stay in force through the penalty, which is what the solver follows.
    fit = solve(
        replace(
            problem,
            x=problem.x[:, columns],
            names=tuple(problem.names[j] for j in columns),
            options=replace(problem.options, lambdas=np.zeros(1), exclude=(), **unset),
            moments=_restricted(problem.moments, columns),
            penalty=_restricted(problem.penalty, columns),
        )
    )
    coefs = np.zeros((problem.p, *fit.coefs.shape[2:]))
    coefs[columns] = fit.coefs[0]
    return fit.intercepts[0], coefs, fit.dev_ratio[0], fit.df[0]


def _restricted(arrays: Any, columns: Any) -> Any:
    """A dataclass of per-column arrays, cut to these columns."""
    return type(arrays)(*(getattr(arrays, field.name)[columns] for field in fields(arrays)))
