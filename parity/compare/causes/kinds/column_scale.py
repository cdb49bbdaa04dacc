"""column-scale: the penalty weighs the columns by something other than glmnet's sⱼ."""

from collections.abc import Iterator
from math import sqrt

import numpy as np

from parity.compare.causes import by_column
from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.interface import (
    COMMON,
    FIT,
    FITTED,
    FREE,
    RARE,
    Cause,
    Change,
    Form,
    Hypothesis,
    Multiplier,
    Recast,
    Reweigh,
)
from parity.model.columns import moments
from parity.model.problem import Problem

_FIX = (
    "fit on columns divided by their weighted standard deviations (divisor n, about the mean even "
    "without an intercept), and divide each slope by its column's"
)
_GLMNET = "where glmnet uses their standard deviations"


def _form(name: str, text: str, cost: float = RARE, fix: str = _FIX) -> Form:
    return Form(f"column-scale/{name}", text, fix, cost)


NONE = _form(
    "none",
    "Your fit penalises the columns in their own units, and glmnet standardises them first",
    1.2,
)
ALWAYS = _form(
    "always",
    "Your fit standardises the columns, although standardize is off",
    COMMON,
    "with standardize off, penalise the columns as they are",
)
N_MINUS_1 = _form(
    "n-1",
    "Your standard deviations divide by one less than the {n} rows, so they are {value} times "
    "glmnet's",
    1.4,
    "take the columns' standard deviations with divisor n",
)
UNIT_NORM = _form(
    "unit-norm",
    "Your columns are scaled to unit length, so your scales are √{n} = {value} times glmnet's",
    2,
)
TWO_SD = _form(
    "two-sd", "Your columns are divided by {value} standard deviations, and glmnet's by one"
)
NUMBER = _form("number", "Your columns' scales are {value} times glmnet's", FITTED + 0.4)
UNWEIGHTED = _form("unweighted", "Your columns' standard deviations leave out the weights", COMMON)
UNCENTRED = _form(
    "uncentred", f"Your columns are scaled by their root mean squares about zero, {_GLMNET}", 2
)
VARIANCE = _form("variance", f"Your columns are scaled by their variances, {_GLMNET}")
RANGE = _form("range", f"Your columns are scaled by their ranges, {_GLMNET}", 2)
LARGEST = _form("largest", f"Your columns are scaled by their largest absolute values, {_GLMNET}")
DUMMIES = _form(
    "dummies",
    "Your fit standardises the numbers and not the 0/1 columns, and glmnet treats both alike",
    2,
)
OTHER = _form("other", f"Each of your columns has a scale of its own, {_GLMNET}", FREE)
LIMITS = _form(
    "limits",
    "Your limits bound the standardised coefficients, and glmnet's those in the data's units",
    COMMON,
    "multiply each limit by its column's scale before you fit on scaled columns",
)


def changes(fit: CandidateFit) -> Iterator[Change]:
    options = fit.problem.options
    if options.standardize:
        yield Reweigh(NONE, scale=lambda problem: np.ones(problem.p))
        yield Reweigh(UNCENTRED, scale=lambda p: np.hypot(p.moments.sd, p.moments.mean))
        yield Reweigh(VARIANCE, scale=lambda problem: problem.moments.sd**2)
    else:
        yield Reweigh(ALWAYS, scale=lambda problem: problem.moments.sd)
    yield Reweigh(RANGE, scale=lambda problem: np.ptp(by_column.extremes(problem), axis=0))
    yield Reweigh(LARGEST, scale=lambda problem: np.abs(by_column.extremes(problem)).max(axis=0))
    for scale in by_column.partial_scales(fit):
        yield Reweigh(DUMMIES, scale=lambda p, s=scale: np.append(s, np.ones(p.p - len(s))))  # type: ignore[misc]
    if not options.standardize:
        return
    if np.ptp(fit.problem.family.w) > 0:
        yield Reweigh(UNWEIGHTED, scale=lambda p: moments(p.x, np.full(p.n, 1 / p.n), p.names).sd)
    if options.lower_limits is not None or options.upper_limits is not None:
        yield Recast(LIMITS, "limits", _standardised_limits)


def extensions(fit: CandidateFit, h: Hypothesis) -> Iterator[Hypothesis]:
    yield from by_column.with_own_strengths(fit, h, OTHER, power=2)


def _standardised_limits(problem: Problem) -> Problem:
    penalty, sd = problem.penalty, np.where(problem.moments.constant, 1, problem.moments.sd)
    return problem.with_options(lower_limits=penalty.lower / sd, upper_limits=penalty.upper / sd)


CAUSE = Cause(
    (
        *(NONE, ALWAYS, N_MINUS_1, UNIT_NORM, TWO_SD, NUMBER, UNWEIGHTED, UNCENTRED),
        *(VARIANCE, RANGE, LARGEST, DUMMIES, OTHER, LIMITS),
    ),
    changes=changes,
    multipliers=(
        Multiplier(N_MINUS_1, "c", lambda k: sqrt(k.n / (k.n - 1))),
        Multiplier(UNIT_NORM, "c", lambda k: sqrt(k.n)),
        Multiplier(TWO_SD, "c", lambda k: 2.0),
        Multiplier(NUMBER, "c", lambda k: FIT),
    ),
    extensions=extensions,
)
