"""A diagnosis's explanations, whichever release stored it."""

from collections.abc import Iterator, Sequence
from math import log10

import numpy as np
from msgspec.structs import replace

from parity.compare.causes.catalogue import FORMS
from parity.compare.causes.explanation import Explanation
from parity.compare.causes.measure import FLOOR, INDEPENDENT
from parity.compare.causes.strengths import Readings

_MOST_READINGS = 4


def explanations(stored: Sequence[Explanation]) -> list[Explanation]:
    """Those whose forms this release knows."""
    found: list[Explanation] = []
    for i, one in enumerate(stored):
        found += [one] if one.digits is not None else _restated(replace(one, same_fit=i))
    return [one for one in found if FORMS.keys() >= set(one.forms)]


def _restated(old: Explanation) -> Iterator[Explanation]:
    """Release 0.1.0 stored the strengths without their names, and looseness without its form."""
    named: list[tuple[dict[str, float], int]] = [({}, 0)]
    if fit := old.strengths:
        with np.errstate(all="ignore"):
            readings = Readings.of(fit)
            fitting = np.flatnonzero((readings.misfit(fit) <= 1) & (readings.l1 >= fit.floor))
        named = [(readings[i].values, len(readings[i].fitted)) for i in fitting[:_MOST_READINGS]]
    sign = {None: (), "glmnet": ("convergence/glmnet-default",)}.get(
        old.loose, ("convergence/loose",)
    )
    share = min(max(old.share, FLOOR), 1) if old.loose else FLOOR
    for values, fitted in named:
        if not any(other.keys() < values.keys() for other, _ in named):
            digits = -log10(share) * min(max(old.spare - fitted, 0), INDEPENDENT)
            digits += 3 * (old.loose not in (None, "small"))
            yield replace(old, forms=(*old.forms, *values, *sign), values=values, digits=digits)
