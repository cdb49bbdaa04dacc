"""Holding a refit against the candidate."""

from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from parity.compare.causes import convergence, intercept
from parity.compare.causes.explanation import Explanation, Strengths
from parity.compare.causes.stationarity import Equations
from parity.compare.causes.twists import Form, Suspect
from parity.compare.distance import coefficient_units, differences, prediction_differences
from parity.compare.solution import Solution
from parity.model.certificate import OPTIMAL
from parity.model.problem import Problem

#: A refit must remove all but this share of the difference, so that it cannot pass by luck.
_LEFT = 0.1


@dataclass(frozen=True, eq=False)
class Account:
    """What the candidate may have done, with its answer in the columns of `problem`."""

    forms: tuple[Form, ...]
    problem: Problem
    #: With any misreporting undone, and as it was given.
    answer: Solution
    reported: Solution
    spare: int
    strengths: Strengths | None = None
    detail: str = ""


def confirm(suspect: Suspect, account: Account, fit: Solution, loose: bool) -> Explanation | None:
    """The account, if `fit` reproduces the answer: exactly or, if `loose`, but for convergence."""
    problem, answer = account.problem, account.answer
    close = min(suspect.tolerance, _LEFT * suspect.distance)
    slopes, level = _gaps(problem, answer, fit)
    level = max(level - suspect.hints.level_rounding, 0)
    if slopes > close and (flat := _gap_if_not_unique(problem, answer, fit, close)) is not None:
        slopes = flat
    if not slopes <= (np.inf if loose else close):
        return None
    forms, level = _with_intercept(account, fit, slopes, level, close)
    keys, remaining = tuple(form.key for form in forms), max(slopes, level)
    found = Explanation(keys, remaining, account.spare, account.strengths, detail=account.detail)
    if remaining <= close:
        return found
    if not loose or not (residuals := _residuals(suspect, account, fit, level)):
        return None
    sign = convergence.looseness(problem, answer, fit, residuals)
    share = remaining / suspect.distance
    return sign and structs.replace(found, loose=sign, kkt=residuals.kkt, share=share)


def within_limits(problem: Problem, answer: Solution, tolerance: float) -> bool:
    beyond = answer.coefs - np.clip(answer.coefs, problem.penalty.lower, problem.penalty.upper)
    return not beyond.any() or bool(np.abs(beyond * coefficient_units(problem)).max() <= tolerance)


def _gaps(problem: Problem, answer: Solution, fit: Solution) -> tuple[float, float]:
    """The largest difference in the slopes, and that in η at the mean of x."""
    table = differences(problem, answer, fit).reshape(len(fit), problem.k, -1)
    return float(table[..., 1:].max()), float(table[..., 0].max())


def _gap_if_not_unique(
    problem: Problem, answer: Solution, fit: Solution, close: float
) -> float | None:
    """The difference in predictions, where the slopes are another optimum of the same problem."""
    level = fit.intercepts + (fit.coefs - answer.coefs) @ problem.centre
    gap = float(prediction_differences(problem, replace(answer, intercepts=level), fit).max())
    if not gap <= close:
        return None
    residuals = Equations.of(problem, [answer]).residuals(problem.penalty.l1, problem.penalty.l2)
    return gap if np.abs(residuals).max() <= OPTIMAL else None


def _with_intercept(
    account: Account, fit: Solution, slopes: float, level: float, close: float
) -> tuple[tuple[Form, ...], float]:
    """The forms, with one for the intercept if it is wrong too, and the difference left in it."""
    forms, problem, answer = account.forms, account.problem, account.answer
    if any(form.moves_intercept for form in forms):
        return forms, 0.0
    if account.reported is not answer and level > close:  # it may go with the reported slopes
        level = min(level, _gaps(problem, account.reported, fit)[1])
    if level <= max(close, 3 * slopes):
        return forms, level
    for form, intercepts in intercept.misreported(problem, answer, fit):
        left = float(np.max(np.abs(answer.intercepts - intercepts) / problem.family.eta_unit))
        if left <= max(close, 3 * slopes):
            return (*forms, form), left
    if slopes <= min(close, 1e-3 * level):
        return (*forms, intercept.OTHER), 0.0
    return forms, level


def _residuals(
    suspect: Suspect, account: Account, fit: Solution, level: float
) -> convergence.Residuals | None:
    """None outside the limits. They are taken less the fit's own, in case it was interpolated."""
    problem, answer = account.problem, account.answer
    penalty, both = problem.penalty, Equations.of(problem, [answer, fit])
    if not within_limits(problem, answer, suspect.tolerance):
        return None
    ours, theirs = both.residuals(penalty.l1, penalty.l2)
    free = both.free[0] & both.free[1] & (both.sign[0] * both.sign[1] > 0)
    residuals = (ours - theirs) * free
    # Elsewhere a coordinate is off by the shorter of its residual and its distance.
    missed = np.maximum(both.held[0] - answer.lambdas[:, None, None] * penalty.l1, 0) * both.weight
    apart = np.abs(answer.coefs - fit.coefs) * coefficient_units(problem)
    kkt = max(np.abs(residuals).max(), np.minimum(np.abs(ours) + missed, apart).max(), level)
    unmet = float(np.abs(ours).max())
    return convergence.Residuals(
        residuals, free, missed, unmet, float(kkt), suspect.hints.slope_rounding
    )
