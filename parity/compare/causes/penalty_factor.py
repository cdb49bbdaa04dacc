"""penalty-factor: the factors are not applied as glmnet applies them."""

from collections.abc import Iterator

import numpy as np

from parity.compare.causes.twists import Form, Recast, Reweigh, Suspect, Twist
from parity.model.arrays import Array
from parity.model.penalty import penalty_factors
from parity.model.problem import Problem

_FIX = (
    "rescale the factors to sum to the number of columns, counting an excluded column as 1, "
    "and multiply both the L1 and the L2 term by them"
)


def _form(name: str, text: str, cost: float = 1.0) -> Form:
    return Form(f"penalty-factor/{name}", text, _FIX, cost)


IGNORED = _form("ignored", "the penalty factors are ignored")
SQUARED = _form("squared", "the penalty factors are squared")
RAW = _form("raw", "the penalty factors are not rescaled to sum to the number of columns", 0.9)
FITTED = _form("fitted", "the penalty factors are rescaled over the fitted columns only", 1.1)
NUMBER = _form("number", "the penalty factors are {} times those that glmnet uses")
OTHER = _form("other", "each column has a penalty factor of its own, which is not glmnet's", 3.2)


def twists(suspect: Suspect) -> Iterator[Twist]:
    if (given := suspect.problem.options.penalty_factor) is not None:
        if suspect.used[given == np.inf].any():
            yield Recast(IGNORED, "factors", lambda p: p.with_options(penalty_factor=None))
        yield Reweigh(IGNORED, factors=lambda problem: np.ones(problem.p))
        yield Reweigh(SQUARED, factors=_squared)


def _squared(problem: Problem) -> Array:
    squares = penalty_factors(problem.options, problem.family, problem.moments) ** 2
    return squares / squares.mean()


def multipliers(problem: Problem) -> tuple[float | None, float | None]:
    """What λ is in effect multiplied by under RAW and under FITTED."""
    given, fitted = problem.options.penalty_factor, problem.penalty.lower < problem.penalty.upper
    if given is None:
        return None, None
    used = penalty_factors(problem.options, problem.family, problem.moments)[fitted]
    return float(np.maximum(given[fitted], 0).sum() / used.sum()), float(1 / used.mean())
