"""penalty-factor: the factors are not applied as glmnet applies them."""

from collections.abc import Iterator

import numpy as np

from parity.compare.causes import by_column
from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.interface import (
    COMMON,
    FIT,
    FITTED,
    FREE,
    Cause,
    Change,
    Form,
    Hypothesis,
    Multiplier,
    Recast,
    Reweigh,
)
from parity.model.arrays import Array
from parity.model.penalty import penalty_factors
from parity.model.problem import Problem

_APPLY = "multiply both the lasso and the ridge term of each column by its factor"
_RESCALE = "rescale the factors to sum to the number of columns, counting an excluded column as 1"
_EXCLUDE = (
    "leave out a column whose factor is infinite, and count it as 1 when you rescale the rest"
)
_LAMBDA = "Your lambda {lam} is glmnet's {times}, because your penalty factors are "


def _form(name: str, text: str, fix: str, cost: float = COMMON) -> Form:
    return Form(f"penalty-factor/{name}", text, fix, cost, option="penalty_factor")


IGNORED = _form("ignored", "Your fit ignores the penalty factors", _APPLY)
SQUARED = _form("squared", "Your fit squares the penalty factors", _APPLY)
RAW = _form("raw", _LAMBDA + "not rescaled to sum to the number of columns", _RESCALE, 1.4)
OVER_FITTED = _form("fitted", _LAMBDA + "rescaled over the fitted columns only", _RESCALE, 1.7)
NUMBER = _form("number", _LAMBDA + "{value} times those that glmnet uses", _RESCALE, FITTED + 0.2)
OTHER = Form(
    "penalty-factor/other",
    "Each of your columns has a penalty factor of its own",
    _APPLY,
    FREE + 0.3,
)
KEPT = _form(
    "infinite-kept",
    "Your fit keeps a column whose penalty factor is infinite, and glmnet leaves it out",
    _EXCLUDE,
)
SWAMPED = _form(
    "infinite-sum",
    "An infinite penalty factor rescales your other factors to 0, so that nothing is penalised",
    _EXCLUDE,
)


def changes(fit: CandidateFit) -> Iterator[Change]:
    if (given := fit.problem.options.penalty_factor) is None:
        return
    infinite = given == np.inf
    if fit.used[infinite].any():
        if np.ptp(given[~infinite]) > 0:
            yield Recast(
                IGNORED, "factors", lambda p: p.with_options(penalty_factor=None), omits=True
            )
        for stand_in in dict.fromkeys((1.0, 0.0, given[~infinite].max())):
            finite = np.where(infinite, stand_in, given)
            yield Recast(KEPT, "factors", lambda p, v=finite: p.with_options(penalty_factor=v))  # type: ignore[misc]
    yield Reweigh(IGNORED, factors=lambda problem: np.ones(problem.p))
    yield Reweigh(SQUARED, factors=_squared)


def extensions(fit: CandidateFit, h: Hypothesis) -> Iterator[Hypothesis]:
    yield from by_column.with_own_strengths(fit, h, OTHER, power=1)


def _squared(problem: Problem) -> Array:
    squares = penalty_factors(problem.options, problem.family, problem.moments) ** 2
    return squares / squares.mean()


CAUSE = Cause(
    (IGNORED, SQUARED, RAW, OVER_FITTED, NUMBER, OTHER, KEPT, SWAMPED),
    changes=changes,
    multipliers=(
        Multiplier(RAW, "m", lambda k: k.raw_factors),
        Multiplier(OVER_FITTED, "m", lambda k: k.fitted_factors),
        Multiplier(SWAMPED, "m", lambda k: 0.0 if k.infinite_factor else None),
        Multiplier(NUMBER, "m", lambda k: k.raw_factors and FIT),
    ),
    extensions=extensions,
)
