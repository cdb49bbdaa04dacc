"""weights: the rows do not count as glmnet counts them."""

from collections.abc import Iterator

from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.interface import (
    COMMON,
    FIT,
    FITTED,
    Cause,
    Change,
    Form,
    Multiplier,
    Recast,
)

_USE = "weight each row's loss, and every mean and scale, by the weights as they are given"
_NORMALISE = "divide the weighted loss by the sum of the weights"
_LAMBDA = "Your lambda {lam} is glmnet's {times}, because "


def _form(name: str, text: str, fix: str = _USE, cost: float = COMMON) -> Form:
    return Form(f"weights/{name}", text, fix, cost, option="weights")


IGNORED = _form("ignored", "Your fit ignores the weights")
SQUARED = _form("squared", "Your fit squares the weights, as when rows are multiplied by them")
ROOTED = _form("rooted", "Your fit uses the square roots of the weights")
INVERTED = _form("inverted", "Your fit uses the inverses of the weights")
OVER_N = _form("over-n", _LAMBDA + "your weighted loss is divided by {n} rows", _NORMALISE, 1.4)
SUMMED = _form("summed", _LAMBDA + "your weights are not scaled to sum to 1", _NORMALISE, 1.6)
NUMBER = _form("number", _LAMBDA + "of how your weights are scaled", _NORMALISE, FITTED + 0.2)


def changes(fit: CandidateFit) -> Iterator[Change]:
    given = fit.problem.options.weights
    if given is None:
        return
    yield _weighted(IGNORED, None, "")
    yield _weighted(SQUARED, given**2, "weights^2")
    yield _weighted(ROOTED, given**0.5, "sqrt(weights)")
    yield _weighted(
        INVERTED, (given > 0) / (given + (given == 0)), "ifelse(weights > 0, 1 / weights, 0)"
    )


def _weighted(form: Form, weights: object, code: str) -> Recast:
    return Recast(
        form,
        "weights",
        lambda p: p.with_options(weights=weights),
        r={"weights": code},
        omits=not code,
    )


CAUSE = Cause(
    (IGNORED, SQUARED, ROOTED, INVERTED, OVER_N, SUMMED, NUMBER),
    changes=changes,
    multipliers=(
        Multiplier(OVER_N, "m", lambda k: k.weight and k.n / k.weight),
        Multiplier(SUMMED, "m", lambda k: k.weight and 1 / k.weight),
        Multiplier(NUMBER, "m", lambda k: k.weight and FIT),
    ),
)
