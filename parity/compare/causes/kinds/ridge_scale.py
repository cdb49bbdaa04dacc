"""ridge-scale: the L2 term alone is multiplied by a constant."""

from collections.abc import Callable
from math import sqrt

from parity.compare.causes.explanation import Constants
from parity.compare.causes.interface import COMMON, FIT, FITTED, RARE, Cause, Form, Multiplier

_DIVIDE = "divide the ridge term by {value}, and leave the lasso term as it is"
_BY_S_Y = (
    "divide the ridge term by the scale of y ({value} here), and leave the lasso term as it is. "
    "That scale is the weighted root mean square of y less any offset: about its mean with an "
    "intercept, and about zero without one"
)


def _times(
    name: str,
    why: str,
    value: Callable[[Constants], float | None],
    cost: float = RARE,
    fix: str = _DIVIDE,
) -> Multiplier:
    text = f"Your ridge term is {{value}} times glmnet's{why}"
    return Multiplier(Form(f"ridge-scale/{name}", text, fix, cost), "r", value)


MULTIPLIERS = (
    _times(
        "s_y", ", because glmnet divides its own by the scale of y", lambda k: k.s_y, 1.3, _BY_S_Y
    ),
    _times(
        "sd",
        ", because you divide it by the standard deviation of y, and without an intercept glmnet "
        "divides it by the root mean square",
        lambda k: k.s_y and k.sd_y and k.s_y / k.sd_y,
        COMMON,
        "without an intercept, divide the ridge term by the weighted root mean square of y about "
        "zero, and not by its standard deviation",
    ),
    _times(
        "given",
        ", because you take the scale of y from the data as given, and then fit to other data",
        lambda k: k.given_s_y,
        0.3,
    ),
    _times("2", ", as when it lacks its factor of one half", lambda k: 2.0, 1.7),
    _times("1/2", "", lambda k: 0.5, 1.7),
    _times("0", ": it is left out", lambda k: 0.0, fix="add the ridge term"),
    _times("1/s_y", ", as if divided by the scale of y twice", lambda k: k.s_y and 1 / k.s_y),
    _times(
        "2s_y",
        ": it is neither halved nor divided by the scale of y",
        lambda k: k.s_y and 2 * k.s_y,
    ),
    _times("s_y/2", ", which is half the scale of y", lambda k: k.s_y and k.s_y / 2),
    _times(
        "n-1", ", because your scale of y has divisor n−1", lambda k: k.s_y and sqrt(1 - 1 / k.n)
    ),
    _times("number", "", lambda k: FIT, FITTED + 0.1),
)

CAUSE = Cause([multiplier.form for multiplier in MULTIPLIERS], multipliers=MULTIPLIERS)
