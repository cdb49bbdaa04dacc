"""Explaining what differs besides the coefficients, by working it out in other ways."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from math import log10

from msgspec import structs

from parity.candidates.answer import CandidateError
from parity.compare.causes.catalogue import CAUSES, FORMS
from parity.compare.causes.curve import Curve
from parity.compare.causes.explanation import Explanation
from parity.compare.causes.interface import Recomputed
from parity.compare.causes.measure import FLOOR, INDEPENDENT
from parity.compare.comparison import Comparison
from parity.compare.result import storable
from parity.errors import ParityError

_OF_A_CURVE = {"cvm", "cvsd", "lambda_min", "lambda_1se", "length of cvm"}


def of_comparison(
    c: Comparison, differing: Collection[str], curves: bool, loose: bool
) -> list[Recomputed]:
    """`curves` is false where the fits themselves are wrong, and so must be the folds' fits."""
    found: list[Recomputed] = []
    ways = (way for cause in CAUSES for name, way in cause.quantities.items() if name in differing)
    for way in dict.fromkeys(ways):
        with suppress(ParityError, CandidateError):
            found += way(c)
    if curves and _OF_A_CURVE.intersection(differing) and (curve := Curve.of(c, loose)):
        found += of_curve(curve)
    return found


def of_curve(curve: Curve) -> list[Recomputed]:
    return [one for cause in CAUSES for one in cause.curves(curve)]


def explanations(
    found: Iterable[Recomputed], tolerance: float, looseness: float = 0.0
) -> list[Explanation]:
    """The best way to get each quantity, all together; and then with each rival way in turn.

    A quantity that rests on further fits may be as far off as `looseness`.
    """
    ways: dict[str, list[Explanation]] = {}
    for one in found:
        if one.forms and one.before > max(tolerance, 10 * one.after):
            keys = tuple(form.key for form in one.forms)
            own = ways.setdefault(one.quantity, [])
            explanation = Explanation(
                keys,
                storable(one.after),
                INDEPENDENT,
                digits=round(INDEPENDENT * log10(min(one.before, 1) / max(one.after, FLOOR)), 3),
                values={} if one.value is None else {keys[-1]: one.value},
                details=dict.fromkeys(keys, one.detail),
                reproduces=one.after <= max(tolerance, looseness * one.refitted),
                glmnet_call=one.glmnet_call,
            )
            own.append(explanation)
    exact = [own for own in ways.values() if any(one.reproduces for one in own)]
    return list(_together(exact or list(ways.values())))


def _together(ways: Sequence[Sequence[Explanation]]) -> Iterator[Explanation]:
    def score(one: Explanation) -> float:
        return sum(FORMS[key].cost for key in one.forms) - (one.digits or 0)

    best = [min(own, key=score) for own in ways]
    for i, own in enumerate(ways):
        for place, one in enumerate(own):
            if i == 0 or one is not best[i]:
                # Ways that all reproduce the numbers are one result under several names.
                alias = one.remaining <= 10 * max(best[i].remaining, FLOOR)
                one = structs.replace(one, same_fit=0 if alias else 1 + place)
                for other in (*best[:i], *best[i + 1 :]):
                    one = _joined(one, other)
                yield one


def _joined(one: Explanation, other: Explanation) -> Explanation:
    return structs.replace(
        one,
        forms=tuple(dict.fromkeys((*other.forms, *one.forms))),
        digits=(one.digits or 0) + (other.digits or 0),
        values=other.values | one.values,
        details=other.details | one.details,
        glmnet_call=other.glmnet_call or one.glmnet_call,
    )
