"""Judging coefficients that are known only to the digits in which they were written."""

import numpy as np

from parity.candidates.answer import Answer
from parity.compare.distance import coefficient_units
from parity.compare.solution import Solution
from parity.data.estimates import Estimates
from parity.model.problem import Problem

#: Rounding that could hide a larger difference than this, free of units, confirms nothing.
COARSEST = 0.05


def as_written(problem: Problem, estimates: Estimates, target: Solution) -> Solution:
    """The values themselves. An intercept that is not given gets the level of `target`."""
    return _toward(problem, estimates, target, np.where(np.isinf(estimates.slack), np.inf, 0))


def nearest(problem: Problem, estimates: Estimates, target: Solution) -> Solution:
    """Of all the coefficients that round to these values, the closest to `target`."""
    return _toward(problem, estimates, target, estimates.slack)


def _toward(
    problem: Problem, estimates: Estimates, target: Solution, slack: np.ndarray
) -> Solution:
    """`target` may lack the last lambdas, where the values stay as they are."""
    table, shared = estimates.values.copy(), slice(len(target))
    low, high = table[shared] - slack[shared], table[shared] + slack[shared]
    coefs = table[shared, :, 1:] = np.clip(target.coefs, low[..., 1:], high[..., 1:])
    level = target.intercepts + (target.coefs - coefs) @ problem.moments.mean
    if problem.k > 1 and problem.family.classes:  # the classes' intercepts may all be shifted
        shift = ((low[..., 0] - level).max(axis=1) + (high[..., 0] - level).min(axis=1))[:, None]
        level += np.where(np.isfinite(shift), shift / 2, 0)
    if problem.intercept:
        table[shared, :, 0] = np.clip(level, low[..., 0], high[..., 0])
    return Solution(estimates.lambdas, table[..., 0], table[..., 1:])


def precision(problem: Problem, estimates: Estimates) -> tuple[float, float]:
    """The most that rounding can hide in a slope, and in η at the mean of x, free of units."""
    slack = estimates.slack[..., 1:] * (problem.penalty.lower < problem.penalty.upper)
    level = estimates.slack[..., 0] + slack @ np.abs(problem.centre) * problem.intercept
    slopes = slack * coefficient_units(problem)
    return float(slopes.max()), float(np.max(level / problem.family.eta_unit))


def to_answer(problem: Problem, solution: Solution) -> Answer:
    intercepts, coefs = problem.unstack(solution.intercepts, solution.coefs)
    return Answer({"intercepts": intercepts, "coefs": coefs})
