"""intercept: it is penalised, left out, or not converted back."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from parity.compare.causes.twists import Form, Recast, Suspect, Twist
from parity.compare.solution import Solution
from parity.model.arrays import Array, is_sparse
from parity.model.columns import Moments
from parity.model.penalty import penalty_factors
from parity.model.problem import INTERCEPT, Problem

_FIX = "fit an unpenalised intercept, and after centring report β₀ − Σ mean(xⱼ)βⱼ"

PENALISED = Form("intercept/penalised", "the intercept is penalised", _FIX)
OMITTED = Form("intercept/omitted", "the model is fitted without an intercept", _FIX)
CENTRED = Form("intercept/centred", "the intercept is that of the centred columns", _FIX)
ZERO = Form("intercept/zero", "the intercept is fitted, but reported as 0", _FIX)
OTHER = Form("intercept/other", "the slopes are reproduced, but the intercept is not", _FIX, 2)


def twists(suspect: Suspect) -> Iterator[Twist]:
    problem = suspect.problem
    if not problem.intercept:
        return
    if not suspect.answer.intercepts.any():
        yield Recast(OMITTED, "intercept", lambda given: given.with_options(intercept=False))
    eta = problem.eta(suspect.answer.intercepts, suspect.answer.coefs)
    pull = problem.family.gradient(eta).sum(axis=2) / problem.family.residual_unit
    if np.abs(pull).max() < suspect.tolerance:
        return
    # Least squares on centred columns has the same slopes whatever the intercept's penalty.
    raw_only = problem.family.least_squares or is_sparse(problem.x)
    for centred in (False,) if raw_only else (False, True):
        apply = partial(_with_ones, centred=centred)
        yield Recast(PENALISED, "intercept", apply, partial(_as_column, centred=centred))


def misreported(problem: Problem, answer: Solution, refit: Solution) -> list[tuple[Form, Array]]:
    """The intercepts, (L, K), that each form would report for the refit."""
    return [
        (CENTRED, refit.intercepts + refit.coefs @ problem.moments.mean),
        (ZERO, np.zeros_like(answer.intercepts)),
    ]


def _with_ones(problem: Problem, centred: bool) -> Problem:
    """The intercept as a last column, named INTERCEPT, which can be penalised like any other."""
    x, ones, columns = problem.x, np.ones((problem.n, 1)), problem.moments
    if is_sparse(x):
        from scipy.sparse import hstack

        x = hstack([x, type(x)(ones)], format="csc")
    else:
        x = np.hstack([x - columns.mean if centred else x, ones])
    factors = np.append(penalty_factors(problem.options, problem.family, columns), 1.0)
    penalty = problem.penalty
    return Problem(
        x,
        (*problem.names, INTERCEPT),
        replace(problem.options, intercept=False, penalty_factor=factors, exclude=()),
        problem.family,
        Moments(
            np.append(columns.mean * (not centred), 1.0),
            np.append(columns.sd, 0.0),
            np.append(columns.constant, True),
        ),
        replace(
            penalty, lower=np.append(penalty.lower, -np.inf), upper=np.append(penalty.upper, np.inf)
        ),
    )


def _as_column(problem: Problem, answer: Solution, centred: bool) -> Solution:
    level = answer.intercepts + answer.coefs @ problem.moments.mean * centred
    coefs = np.concatenate([answer.coefs, level[..., None]], axis=2)
    return Solution(answer.lambdas, np.zeros_like(level), coefs)
