"""Judging coefficients that are known only to the digits in which they were written."""

import numpy as np

from parity.candidates.answer import Answer
from parity.compare.distance import coefficient_units, differences
from parity.compare.solution import Solution
from parity.data.estimates import Estimates
from parity.model.arrays import Array
from parity.model.problem import Problem

#: Rounding that could hide a larger difference than this, free of units, confirms nothing.
COARSEST = 0.05
#: Even an unrounded number is known to no more than this.
_FLOOR = 1e-10


def as_solution(lambdas: Array, table: Array) -> Solution:
    return Solution(lambdas, table[..., 0], table[..., 1:])


def as_written(problem: Problem, estimates: Estimates, target: Solution) -> Solution:
    """The values themselves. An intercept that is not given gets the level of `target`."""
    return _toward(problem, estimates, target, np.where(np.isinf(estimates.slack), np.inf, 0))


def nearest(problem: Problem, estimates: Estimates, target: Solution) -> Solution:
    """Of all the coefficients that round to these values, the closest to `target`."""
    return _toward(problem, estimates, target, estimates.slack)


def _toward(problem: Problem, estimates: Estimates, target: Solution, slack: Array) -> Solution:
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
    return as_solution(estimates.lambdas, table)


def excess(problem: Problem, estimates: Estimates, target: Solution) -> float:
    """How far `target` is outside the estimates' intervals, free of units."""
    if len(target) != len(estimates.values):
        return np.inf
    return float(differences(problem, nearest(problem, estimates, target), target).max())


def between(problem: Problem, estimates: Estimates, high: Solution, low: Solution) -> Array:
    """The lambda at which the line through two fits passes best through each fit's intervals."""
    room = estimates.slack.copy()
    room[..., 1:] += _FLOOR / coefficient_units(problem)
    room[..., 0] += np.inf if problem.family.coupled else _FLOOR * problem.family.eta_unit
    room, values = (table.reshape(len(low), -1) for table in (room, estimates.values))
    along, rest = (high.table() - low.table()) / room, (values - low.table()) / room
    with np.errstate(all="ignore"):
        ends = np.sort([(rest - 1) / along, (rest + 1) / along], axis=0)
        first, last = np.where(along != 0, ends, [[[-np.inf]], [[np.inf]]])
        first, last = first.max(axis=1), last.min(axis=1)
        least_squares = (along * rest).sum(axis=1) / np.square(along).sum(axis=1)
        t = np.where(first <= last, (first + last) / 2, least_squares)
    return low.lambdas + np.nan_to_num(t, nan=0.5, posinf=0.5, neginf=0.5) * (
        high.lambdas - low.lambdas
    )


def precision(problem: Problem, estimates: Estimates) -> float:
    """The most that rounding can hide in any one number, free of units."""
    slack = estimates.slack[..., 1:] * (problem.penalty.lower < problem.penalty.upper)
    level = np.nan_to_num(estimates.slack[..., 0], posinf=0) / problem.family.eta_unit
    return float(max((slack * coefficient_units(problem)).max(), level.max() * problem.intercept))


def to_answer(problem: Problem, solution: Solution) -> Answer:
    intercepts, coefs = problem.unstack(solution.intercepts, solution.coefs)
    return Answer({"intercepts": intercepts, "coefs": coefs})
