"""Holding a refit against the candidate's numbers, each of which is an interval.

The evidence for a hypothesis is counted in digits. If its refit is a hundred times nearer to a
number than glmnet's answer is, that number gives two. It is counted in the coefficients, and also
in the KKT residuals, where a loose fit shows its objective more clearly; the larger count stands.
"""

from dataclasses import dataclass, replace

import numpy as np

from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.interface import Hypothesis, Trial
from parity.compare.causes.stationarity import Equations, with_best_constant
from parity.compare.distance import coefficient_units, differences, prediction_differences
from parity.compare.solution import Solution
from parity.model.arrays import Array
from parity.model.problem import Problem

#: The errors of a fit move together, so no more of its numbers than this count as independent.
INDEPENDENT = 3
#: A refit is accurate to about this, free of units, so nothing finer is evidence.
FLOOR = 1e-9
#: Any answer of the right size has about this residual, so coming down to it is no evidence.
_ARBITRARY = 0.3


@dataclass(frozen=True, eq=False)
class Baseline:
    """How the answer stands to glmnet's own optimum."""

    #: The norm of the slopes, of the KKT residuals, and of those that rounding alone would leave.
    size: float
    residual: float
    noise: float
    #: For each nonzero slope: the difference, and its rounding.
    apart: Array
    rounding: Array
    #: The intercept's residual.
    intercept: float

    @classmethod
    def of(cls, fit: CandidateFit) -> "Baseline":
        problem, answer, optimum = fit.problem, fit.answer, fit.optimum
        units, nonzero = coefficient_units(problem), answer.coefs != 0
        level = _intercept_residual(problem, answer, fit.slack, optimum)
        equations = Equations.of(problem, [answer, optimum])
        residual = np.hypot(np.linalg.norm(_residuals(problem, answer, optimum, equations)), level)
        scale = _unit(problem, answer)
        apart = np.abs(answer.coefs - optimum.coefs)
        return cls(
            size(problem, answer),
            min(float(residual) * scale, _ARBITRARY * len(answer) ** 0.5),
            noise(problem, answer, fit.slack, equations.gradient[0]) * scale + FLOOR,
            (np.minimum(apart, np.abs(answer.coefs)) * units)[nonzero],
            (fit.slack.coefs * units)[nonzero] + FLOOR,
            max(level - fit.tolerance, 0),
        )

    @property
    def most(self) -> float:
        """The digits for a refit that is within every interval."""
        return self.by_coefficients(0, INDEPENDENT, 0)

    def scale(self, problem: Problem, answer: Solution) -> float:
        """What makes a hypothesis's residuals comparable with these. One that shrinks the answer
        must not gain by that."""
        shrunk = min(self.size, 1) / min(size(problem, answer), 1)
        return max(shrunk, 1) * _unit(problem, answer)

    def by_residual(self, residual: Array | float, spare: Array | int) -> Array:
        shown = np.log10(max(self.residual, FLOOR) / np.maximum(residual, FLOOR))
        return np.clip(spare, 0, INDEPENDENT) * shown

    def by_coefficients(self, excess: float, spare: int, fitted: int) -> float:
        """The digits for a refit that misses the intervals by `excess`."""
        gains = np.log10(np.maximum(self.apart, self.rounding) / (self.rounding + excess))
        first = min(fitted, max(len(gains) - spare, 0), INDEPENDENT)
        return float(np.sort(gains)[::-1][first : first + np.clip(spare, 0, INDEPENDENT)].sum())


def size(problem: Problem, answer: Solution) -> float:
    return float(np.linalg.norm(answer.coefs * coefficient_units(problem))) + FLOOR


def _unit(problem: Problem, answer: Solution) -> float:
    """Without an intercept, residuals are per root mean square, and so look smaller."""
    used = answer.coefs.any(axis=(0, 1)) & ~problem.moments.constant
    ratios = problem.spread[used] / problem.moments.sd[used]
    return float(np.exp(np.log(ratios).sum() / (len(ratios) + 1)))


def noise(problem: Problem, answer: Solution, slack: Solution, gradient: Array) -> float:
    """About the norm of the KKT residuals that rounding leaves in an exact optimum."""
    known = np.where(np.isfinite(slack.coefs) & (answer.coefs != 0), slack.coefs, 0)
    share = np.where(np.isfinite(slack.lambdas), slack.lambdas / answer.lambdas, 0)[:, None, None]
    if problem.options.alpha < 1:  # the ridge term moves with the coefficient
        share = share + np.fmin(known / np.abs(answer.coefs), 1) * (known > 0)
    loss = known * problem.spread / np.reshape(problem.family.eta_unit, (-1, 1))
    return float(np.linalg.norm(loss + np.nan_to_num(share) * np.abs(gradient)))


def widened(h: Hypothesis, refit: Solution) -> Solution:
    """The slack, with what the rounding of lambda adds to it."""
    slack, lambdas = h.slack, h.answer.lambdas
    if not (np.isfinite(slack.lambdas) & (slack.lambdas > FLOOR * lambdas)).any():
        return slack
    ends = [h.solve(h.problem, lambdas + side * slack.lambdas) for side in (-1, 1)]
    return Solution(
        slack.lambdas,
        slack.intercepts + np.max([np.abs(e.intercepts - refit.intercepts) for e in ends], axis=0),
        slack.coefs + np.max([np.abs(e.coefs - refit.coefs) for e in ends], axis=0),
    )


def measure(fit: CandidateFit, base: Baseline, h: Hypothesis, refit: Solution) -> Trial:
    problem, slack, answer = h.problem, h.slack, completed(h, refit)
    units, gaps = coefficient_units(problem), np.abs(answer.coefs - refit.coefs)
    beyond = np.maximum(gaps - slack.coefs, 0)
    slopes, level = float((beyond * units).max()), _level(problem, answer, slack, refit)
    equations = Equations.of(problem, [answer, refit])
    residuals = _residuals(problem, answer, refit, equations)
    intercept = _intercept_residual(problem, answer, slack, refit)
    rounding = noise(problem, answer, slack, equations.gradient[0])
    residual = float(np.hypot(np.linalg.norm(residuals), intercept))
    # Another optimum of the same problem is as good as the refit.
    if slopes > fit.tolerance and residual <= FLOOR and _may_be_flat(problem, answer):
        intercepts = refit.intercepts - (answer.coefs - refit.coefs) @ problem.centre
        moved = replace(answer, intercepts=intercepts)
        slopes = min(slopes, float(prediction_differences(problem, moved, refit).max()))
    inside, spare = max(slopes, level) <= FLOOR, _spare(base, h, intercept)
    # Within its intervals, an answer counts as if it had the residual that rounding gives glmnet's.
    scaled = max(residual, rounding / 3) * base.scale(problem, answer)
    excess = max(slopes, level) * base.size / size(problem, answer)
    digits = max(
        float(base.by_residual(min(scaled, base.noise / 3) if inside else scaled, spare)),
        base.by_coefficients(excess, spare, h.fitted),
    )
    largest = float(np.abs(residuals).max())
    kkt = 0.0 if inside else max(largest - min(rounding, largest / 2), intercept)
    digits = float(np.nan_to_num(digits, nan=-99)) if h.forms else 0.0
    return Trial(
        h,
        refit,
        slopes,
        level,
        residuals,
        kkt,
        digits,
        spare,
        exact=max(slopes, level) <= fit.tolerance,
    )


def completed(h: Hypothesis, refit: Solution) -> Solution:
    """The answer, with the best value for a penalised intercept that it does not give."""
    if not np.isinf(h.slack.coefs).any():
        return h.answer
    penalty, fitted, lambdas = h.problem.penalty, refit.coefs[..., -1], h.answer.lambdas[:, None]
    l1, l2 = lambdas * penalty.l1[-1] * np.sign(fitted), lambdas * penalty.l2[-1]
    found = with_best_constant(h.problem, h.answer, l1, l2)
    found.coefs[..., -1] *= fitted != 0
    return found


def _spare(base: Baseline, h: Hypothesis, intercept: float) -> int:
    """The intercept follows from the slopes, so it is a test only where it is in question."""
    count = int(np.count_nonzero(h.answer.coefs[np.isfinite(h.slack.coefs)]))
    given = h.problem.intercept and np.isfinite(h.slack.intercepts).all()
    return count + bool(given and intercept < 0.1 * base.intercept) * len(h.answer) - h.fitted


def _intercept_residual(
    problem: Problem, answer: Solution, slack: Solution, refit: Solution
) -> float:
    """The slope of the loss in the intercept, beyond rounding and less the refit's own."""
    family = problem.family
    if not problem.intercept:
        return float(np.max(np.abs(answer.intercepts) / family.eta_unit))
    ours, theirs = (
        family.gradient(problem.eta(side.intercepts, side.coefs)).sum(axis=2)
        for side in (answer, refit)
    )
    beyond = np.abs(ours - theirs) / family.residual_unit - _room(problem, answer, slack)
    return float(np.fmax(beyond, 0).max()) if np.isfinite(ours).all() else np.inf


def _may_be_flat(problem: Problem, answer: Solution) -> bool:
    """Whether a move in the coefficients can leave both the loss and the ridge term alone."""
    used = answer.coefs.any(axis=(0, 1)) | (answer.lambdas.min() == 0)
    return bool(np.any(answer.lambdas.min() * problem.penalty.l2[used] == 0))


def _level(problem: Problem, answer: Solution, slack: Solution, refit: Solution) -> float:
    """The difference in η at the mean of x that rounding cannot account for."""
    if not problem.intercept:
        return float(np.max(np.abs(answer.intercepts) / problem.family.eta_unit))
    gaps = differences(problem, answer, refit).reshape(len(refit), problem.k, -1)[..., 0]
    return float(np.maximum(gaps - _room(problem, answer, slack), 0).max())


def _room(problem: Problem, answer: Solution, slack: Solution) -> Array:
    """(L, 1): how far rounding can move η at the mean of x."""
    slopes = np.where(answer.coefs != 0, slack.coefs, 0) @ np.abs(problem.moments.mean)
    return ((slack.intercepts + slopes) / problem.family.eta_unit).max(axis=1, keepdims=True)


def _residuals(problem: Problem, answer: Solution, refit: Solution, both: Equations) -> Array:
    """Less the refit's own, in case it is interpolated. Where either side is at zero or a limit, a
    coefficient is off by the shorter of its residual and its distance."""
    penalty = problem.penalty
    ours, theirs = both.residuals(penalty.l1, penalty.l2)
    free = both.free[0] & both.free[1] & (both.sign[0] * both.sign[1] > 0)
    units = coefficient_units(problem)
    beyond = np.abs(answer.coefs - np.clip(answer.coefs, penalty.lower, penalty.upper)) * units
    apart = np.abs(answer.coefs - refit.coefs) * units
    rest = np.minimum(np.abs(ours) + both.missed(penalty.l1)[0] + beyond, apart)
    return np.where(free, ours - theirs, rest)
