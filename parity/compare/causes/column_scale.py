"""column-scale: the penalty weighs the columns by something other than glmnet's sⱼ."""

from collections.abc import Iterator

import numpy as np

from parity.compare.causes.twists import Form, Recast, Reweigh, Suspect, Twist
from parity.model.arrays import Array, Mask, is_sparse
from parity.model.columns import moments
from parity.model.problem import Problem

_FIX = (
    "with standardize, divide each column by its weighted standard deviation (divisor n, about "
    "the mean even without an intercept) and convert the coefficients back; otherwise, do not scale"
)


def _form(name: str, text: str, cost: float = 1.0) -> Form:
    return Form(f"column-scale/{name}", text, _FIX, cost)


NONE = _form("none", "the columns are not standardised")
ALWAYS = _form("always", "the columns are standardised although standardize is off")
N_MINUS_1 = _form("n-1", "the columns' standard deviations have divisor n−1, not n", 0.9)
UNIT_NORM = _form("unit-norm", "the columns are scaled to unit norm, √n times their sd")
TWO_SD = _form("two-sd", "the columns are scaled by two standard deviations", 1.6)
NUMBER = _form("number", "the columns' scales are {} times glmnet's", 2.9)
UNWEIGHTED = _form("unweighted", "the columns' standard deviations leave out the weights")
UNCENTRED = _form("uncentred", "the columns are scaled by their root mean square about zero")
VARIANCE = _form("variance", "the columns are scaled by their variance")
RANGE = _form("range", "the columns are scaled by their range")
LARGEST = _form("largest", "the columns are scaled by their largest absolute value", 1.1)
DUMMIES = _form("dummies", "the 0/1 columns are left unscaled")
OTHER = _form("other", "each column has a scale of its own, which is not glmnet's", 3)
LIMITS = Form(
    "column-scale/limits",
    "the limits bound the standardised coefficients",
    "multiply each limit by its column's scale before fitting on scaled columns",
)


def twists(suspect: Suspect) -> Iterator[Twist]:
    options = suspect.problem.options
    if not options.standardize:
        yield Reweigh(ALWAYS, scale=lambda problem: problem.moments.sd)
        return
    yield Reweigh(NONE, scale=lambda problem: np.ones(problem.p))
    yield Reweigh(UNCENTRED, scale=lambda p: np.hypot(p.moments.sd, p.moments.mean))
    yield Reweigh(VARIANCE, scale=lambda problem: problem.moments.sd**2)
    yield Reweigh(RANGE, scale=lambda problem: np.ptp(_extremes(problem), axis=0))
    yield Reweigh(LARGEST, scale=lambda problem: np.abs(_extremes(problem)).max(axis=0))
    yield Reweigh(DUMMIES, scale=lambda p: np.where(is_binary(p), 1, p.moments.sd))
    if np.ptp(suspect.problem.family.w) > 0:
        yield Reweigh(UNWEIGHTED, scale=lambda p: moments(p.x, np.full(p.n, 1 / p.n), p.names).sd)
    if options.lower_limits is not None or options.upper_limits is not None:
        yield Recast(LIMITS, "limits", _standardised_limits)


def is_binary(problem: Problem) -> Mask:
    """(p,): the columns whose variance is m(1 − m) for their mean m, as that of 0s and 1s is."""
    mean, sd = problem.moments.mean, problem.moments.sd
    return (np.abs(mean * (1 - mean) - sd**2) < 1e-12) & (sd > 1e-5)


def _extremes(problem: Problem) -> Array:
    ends = (problem.x.min(axis=0), problem.x.max(axis=0))
    return np.array([end.toarray().ravel() if is_sparse(end) else end for end in ends])


def _standardised_limits(problem: Problem) -> Problem:
    penalty, sd = problem.penalty, np.where(problem.moments.constant, 1, problem.moments.sd)
    limits = {"lower_limits": penalty.lower / sd, "upper_limits": penalty.upper / sd}
    return problem.with_options(**limits)
