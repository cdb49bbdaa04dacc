"""mixing: the penalty is shared between the L1 and L2 terms by another alpha."""

from collections.abc import Callable

from parity.compare.causes.explanation import Constants
from parity.compare.causes.interface import COMMON, FIT, FITTED, Cause, Form, Multiplier

_FIX = "weight the lasso term by alpha, and the ridge term by 1 − alpha"


def _alpha(name: str, why: str, value: Callable[[Constants], float], cost: float) -> Multiplier:
    text = f"Your fit is glmnet's at alpha {{value}}, and not at {{alpha}}{why}"
    return Multiplier(Form(f"mixing/{name}", text, _FIX, cost), "alpha", value)


MULTIPLIERS = (
    _alpha("flipped", ": alpha and 1 − alpha are swapped", lambda k: 1 - k.alpha, COMMON + 0.2),
    _alpha("lasso", ": it is a lasso", lambda k: 1.0, COMMON),
    _alpha("ridge", ": it is ridge regression", lambda k: 0.0, COMMON),
    _alpha("half", "", lambda k: 0.5, COMMON + 0.3),
    _alpha("number", "", lambda k: FIT, FITTED + 0.3),
)

CAUSE = Cause([multiplier.form for multiplier in MULTIPLIERS], multipliers=MULTIPLIERS)
