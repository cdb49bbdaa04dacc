"""Telling a solver that stopped early from an answer that is merely near.

Write e for the difference from the optimum and r for the residual of the stationarity equations.
Noise added to the optimum has neither of the signs below. An optimum of a slightly different
problem has an e in weak directions too, but its r is as large where the problem is easy as where
it is hard, and keeps its direction from one lambda to the next.
"""

from dataclasses import dataclass

import numpy as np

from parity.compare.causes.explanation import Looseness
from parity.compare.causes.stationarity import Equations
from parity.compare.distance import coefficient_units
from parity.compare.solution import Solution
from parity.model.arrays import Array, Mask
from parity.model.problem import Problem

SIGNS: dict[Looseness, str] = {
    "glmnet": "R reproduces them to the last digit given",
    "sweep": "just one coordinate is exactly optimal, as after a sweep of coordinate descent",
    "stuck": "the nonzero coefficients are optimal, but some that should enter stay at zero",
    "warned": "the candidate itself warns about convergence",
    "single-precision": "every value is a single-precision number",
    "weak-directions": "the error lies in the directions that the data barely determine",
    "package": "that package's solver is as loose as this at its defaults",
    "small": "the KKT residual is small",
}

#: The KKT residual that glmnet itself leaves at its default convergence. A fit that is no looser
#: than this reproduces a refit without any further sign of an unfinished solver.
USUAL_LOOSENESS = 1e-3
#: The largest KKT residual that is put down to an unfinished solver.
LARGEST_KKT = 0.05
#: No sign counts beside a larger one.
_ARBITRARY = 0.5
_SCRAMBLES, _POINTS = 48, 8


@dataclass(frozen=True, eq=False)
class Residuals:
    """r, (L, K, p), which counts where `free`."""

    values: Array
    free: Mask
    #: By how much each zero coefficient's gradient exceeds its L1 term, and the largest residual
    #: of a nonzero one.
    missed: Array
    unmet: float
    #: The largest residual of any kind, and how much of one rounding can account for.
    kkt: float
    rounding: float

    @classmethod
    def of(
        cls, problem: Problem, answer: Solution, fit: Solution, values: Array, rounding: float
    ) -> "Residuals":
        penalty, both = problem.penalty, Equations.of(problem, [answer, fit])
        free = both.free[0] & both.free[1] & (both.sign[0] * both.sign[1] > 0)
        unmet = float(np.abs(both.residuals(penalty.l1, penalty.l2)[0]).max())
        largest = float(np.abs(values).max())
        return cls(values * free, free, both.missed(penalty.l1)[0], unmet, largest, rounding)


def looseness(problem: Problem, answer: Solution, fit: Solution, r: Residuals) -> Looseness | None:
    values, free = r.values.reshape(len(answer), -1), r.free.reshape(len(answer), -1)
    sizes, error = np.abs(values), answer.coefs - fit.coefs
    moved = np.abs(error * coefficient_units(problem)).reshape(sizes.shape) > 1e-10
    if r.kkt < 1e-5 and _single_precision(answer.coefs):
        return "single-precision"
    if not r.kkt <= _ARBITRARY:
        return None
    if sizes.max() > 0.01 * r.kkt and _ends_a_sweep(sizes, free & moved, r.rounding):
        return "sweep"
    if _stuck(answer, r):
        return "stuck"
    if not r.kkt <= LARGEST_KKT or (r.unmet < 1e-12 and r.missed.max() > 1e-3):
        return None
    if _weak(problem, fit, error, 0.5) and (
        r.kkt < 1e-6
        or not _persistent(values, free)
        or _weak(problem, fit, r.values / coefficient_units(problem), 0.3)
    ):
        return "weak-directions"
    return "small"


def _single_precision(coefs: Array) -> bool:
    """Whole numbers and the like fit in single precision by nature, so they do not count."""
    return bool((coefs.astype(np.float32) == coefs).all() and (coefs * 1024 % 1).any())


def _ends_a_sweep(sizes: Array, free: Mask, rounding: float) -> bool:
    """Whether, wherever the residual is large, a few of the coordinates have none at all."""
    largest, count = sizes.max(axis=1), free.sum(axis=1)
    none = np.clip(rounding, 1e-6 * largest, 1e-3 * largest)
    exact = (free & (sizes < none[:, None])).sum(axis=1)
    telling = (largest > 0.01 * largest.max()) & (count > 1)
    swept = telling & (exact > 0) & (exact <= 1 + count // 6)
    return bool(swept.any() and 2 * swept.sum() >= telling.sum())


def _stuck(answer: Solution, r: Residuals) -> bool:
    """Whether the fit is optimal but for columns left at zero here, and not at every lambda."""
    points, _, columns = np.nonzero(r.missed > 100 * r.unmet + 1e-9)
    used = answer.coefs != 0
    fitted = used.any(axis=(1, 2))[points].any() and used.any(axis=(0, 1))[columns].all()
    return bool(fitted and r.free.sum() > 2 * len(answer))


def _persistent(residuals: Array, free: Mask) -> bool:
    """Whether the residual is there from the easiest lambda on, and points one way throughout."""
    used = free.any(axis=1)
    residuals, both = residuals[used], (free[used][1:] & free[used][:-1])
    sizes = np.abs(residuals).max(axis=1)
    if len(sizes) < 2:
        return True
    if sizes[0] < 0.03 * sizes.max():
        return False
    a, b = residuals[1:] * both, residuals[:-1] * both
    cosines = (a * b).sum(axis=1) / np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))
    return bool(np.median(np.nan_to_num(cosines)) > 0.8)


def _weak(problem: Problem, fit: Solution, moves: Array, most: float) -> bool:
    """Whether the loss curves far less along the largest moves than with their signs scrambled.

    For noise the signs make no difference, whatever the scale of each coordinate. The ratio must be
    below `most`, and few scrambles may do as well, which by chance they would half the time.
    """
    sizes = np.linalg.norm((moves * coefficient_units(problem)).reshape(len(moves), -1), axis=1)
    points = [i for i in np.argsort(-sizes)[:_POINTS].tolist() if sizes[i] > 0.03 * sizes.max()]
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (_SCRAMBLES + 1, *moves.shape[1:]))
    signs[0] = 1
    ratios, ranks = [], []
    for i in points:
        eta = problem.eta(fit.intercepts[i : i + 1], fit.coefs[i : i + 1])
        change = problem.centred_times(signs * moves[i])
        own, *others = (change * problem.family.hessian_times(eta, change)).sum(axis=(1, 2))
        ratios.append(own / np.mean(others))
        ranks.append(np.mean(np.less_equal(others, own)))
        if sum(ratios) >= most * len(points):
            return False
    return bool(points and np.mean(ranks) <= min(0.04 * len(points), 0.12))
