"""lambda-scale: lambda is in effect multiplied by a constant."""

from collections.abc import Callable

from parity.compare.causes.explanation import Constants
from parity.compare.causes.interface import COMMON, FIT, FITTED, RARE, Cause, Form, Multiplier

_DIVIDE = "divide lambda by {value} before you fit"


def _times(
    name: str,
    why: str,
    value: Callable[[Constants], float | None],
    cost: float = COMMON,
    fix: str = _DIVIDE,
) -> Multiplier:
    text = f"Your lambda {{lam}} is glmnet's {{times}}, {why}"
    return Multiplier(Form(f"lambda-scale/{name}", text, fix, cost), "m", value)


_BY_N = "multiply lambda by the number of rows ({n}) before you fit"
_SUMMED = "because your loss is summed over {n} rows"
MULTIPLIERS = (
    _times("2", "twice as much, as when the loss is a quarter of the mean deviance", lambda k: 2.0),
    _times("1/2", "half as much, as when the loss is the whole mean deviance", lambda k: 0.5),
    _times("0", "because no penalty is applied", lambda k: 0.0, RARE, "apply the penalty"),
    _times("n", "because it is multiplied by the {n} rows", lambda k: k.n),
    _times("1/n", _SUMMED, lambda k: 1 / k.n, fix=_BY_N),
    _times("2n", "because it is multiplied by twice the {n} rows", lambda k: 2 * k.n, RARE),
    _times(
        "1/2n", "because your loss is the deviance summed over {n} rows", lambda k: 0.5 / k.n, 2
    ),
    _times("2/n", _SUMMED + " and your penalty is not halved", lambda k: 2 / k.n, RARE),
    _times(
        "w", "because it is multiplied by the sum of the weights", lambda k: k.weight or k.n, 1.7
    ),
    _times(
        "1/w",
        "because your loss is a weighted sum, where glmnet's is a mean",
        lambda k: 1 / (k.weight or k.n),
        1.55,
        "multiply lambda by the sum of the weights, or by the number of rows, before you fit",
    ),
    _times("s_y", "because it is multiplied by the scale of y, {value}", lambda k: k.s_y, RARE),
    _times("1/s_y", "because it is divided by the scale of y", lambda k: k.s_y and 1 / k.s_y, RARE),
    _times("n/(n-1)", "because it is multiplied by n/(n−1)", lambda k: k.n / (k.n - 1), RARE),
    _times("(n-1)/n", "because your loss is divided by n−1", lambda k: (k.n - 1) / k.n, RARE),
    _times(
        "inverse",
        "because it is a C or cost, which multiplies a loss that is summed over {n} rows",
        lambda k: k.only_lambda and (k.only_lambda != 1 or None) and 1 / (k.n * k.only_lambda**2),
        RARE + 1,
        "for glmnet's lambda, give C = 1 / (lambda × {n})",
    ),
    _times("number", "which is {value} times as much", lambda k: FIT, FITTED),
)

CAUSE = Cause([multiplier.form for multiplier in MULTIPLIERS], multipliers=MULTIPLIERS)
