"""Whether coefficients solve the right problem about as well as default glmnet does."""

from itertools import combinations

import numpy as np

from parity.compare.comparison import Comparison
from parity.compare.distance import Distance, distance
from parity.compare.solution import Solution, scores
from parity.model.arrays import Array, Mask
from parity.model.problem import Problem
from parity.oracle.convergence import DEFAULT_THRESH, implied_residual

#: Default glmnet stops once no coefficient moves by more than this, free of units.
STEP = DEFAULT_THRESH**0.5
#: Another order of the columns can leave this many times glmnet's own error.
FACTOR = 10
#: Residuals are another penalty's if it leaves at most this share of them, and as many residuals
#: that point any way would leave so little with at most about this chance.
_SHARE, _CHANCE = 0.25, 1e-6


def is_loose(c: Comparison, optimum: Solution, where: Mask) -> Mask:
    """At which of these lambdas the candidate is as near to the `optimum` as glmnet's stopping rule
    leaves a fit: in its KKT residual, its predictions and its coefficients."""
    residual, usual = _by_default(c)
    found = where & (c.our_scores.kkt <= 3 * max(STEP, residual))
    for i in np.flatnonzero(found):
        off = distance(c.problem, c.ours[i : i + 1], optimum[i : i + 1])
        found[i] = off.predictions <= FACTOR * max(STEP, usual.predictions)
        found[i] &= off.coefs <= FACTOR * max(FACTOR * STEP, usual.coefs)
    return found & (not (found.any() and _has_another_penalty(c.problem, c.ours, c.tolerance)))


def _by_default(c: Comparison) -> tuple[float, Distance]:
    """Default glmnet's largest KKT residual and error.

    A fit that a defect has derailed counts as exact, so that it excuses nothing.
    """
    if (default := c.standard.default) and (off := c.standard.distance(default)):
        kkt = scores(c.problem, default.points).kkt
        if (kkt <= implied_residual(DEFAULT_THRESH, default.points.coefs)).all():
            return float(kkt.max()), off
    return 0.0, Distance(0.0, 0.0)


def _has_another_penalty(problem: Problem, points: Solution, tolerance: float) -> bool:
    """Whether the residuals are those of a penalty that is slightly off, however small they are.

    A loose fit leaves residuals that point any way. Another lambda leaves them in proportion to the
    slope of the penalty: at one lambda, or in the same proportion at two that are far apart. Warm
    starts can lag in that direction too, but then some other lambda is fitted better than such a
    proportion would allow.
    """
    outputs = problem.k if problem.family.grouped else 1  # a group's residuals move as one
    pairs = list(zip(points.lambdas.tolist(), *_residuals_and_slopes(problem, points), strict=True))
    alike = [(lam, r, s) for lam, r, s in pairs if r.any() and _unexplained(r, s) <= _SHARE]
    groups = [(r, s) for _, r, s in alike]
    for (high, a, s), (low, b, t) in combinations(alike, 2):
        if 3 * low < high < 30 * low:  # each lambda counts alike
            weight = np.linalg.norm(a) / np.linalg.norm(b)
            groups.append((np.append(a, weight * b), np.append(s, weight * t)))
    sizes = (np.linalg.norm(r) / np.linalg.norm(s) for _, r, s in pairs if len(r) > 2 * outputs)
    largest = min(sizes, default=np.inf) / _SHARE
    return any(
        (share := _unexplained(r, s)) <= _SHARE
        and share ** (len(r) / outputs - 1) < _CHANCE
        and tolerance < abs(r @ s) / (s @ s) < largest
        for r, s in groups
    )


def _unexplained(residuals: Array, slopes: Array) -> float:
    """The share of the residuals that no multiple of the slopes accounts for."""
    left = residuals - slopes * (residuals @ slopes) / (slopes @ slopes)
    return float(np.linalg.norm(left) / np.linalg.norm(residuals))


def _residuals_and_slopes(problem: Problem, points: Solution) -> tuple[list[Array], list[Array]]:
    """At each lambda, for the penalised coefficients that are at neither zero nor a limit."""
    family, penalty = problem.family, problem.penalty
    unit = np.reshape(family.penalty_unit, (-1, 1))
    by_row = family.gradient(problem.eta(points.intercepts, points.coefs))
    gradient, b = problem.centred_transposed_times(by_row) * unit, points.coefs / unit
    norm = np.linalg.norm(b, axis=1, keepdims=True) if family.grouped else np.abs(b)
    slope = penalty.l1 * b / np.where(norm > 0, norm, 1) + penalty.l2 * b
    slope *= points.lambdas[:, None, None]
    free = (slope != 0) & (penalty.lower < points.coefs) & (points.coefs < penalty.upper)
    residuals, slopes = (
        [row[used] for row, used in zip(table / problem.spread, free, strict=True)]
        for table in (gradient + slope, slope)
    )
    return residuals, slopes
