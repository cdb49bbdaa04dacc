"""How far a written number may be from the value that it was rounded from."""

from collections.abc import Sequence
from decimal import Decimal

_SMALLEST, _LARGEST = -300, 300
#: So many numbers, or digits, show the format in which numbers were written.
_MANY_NUMBERS, _MANY_DIGITS = 10, 13
#: A lambda with fewer significant digits than this is more likely chosen than rounded.
PRINTED_DIGITS = 3


def half_units(texts: Sequence[str]) -> list[float]:
    """Half a unit in the last place of each number. "." is exactly 0.

    Writers drop trailing zeros, so 2.5 may stand for 2.5000. That is assumed of a zero, and where
    the other numbers leave no doubt of the decimals or the significant digits that all share.
    """
    numbers = [None if text == "." else Decimal(text) for text in texts]
    places = [(n.adjusted(), _last_place(n)) for n in numbers if n]
    if not places:  # zeros alone are exact, unless they are written to some decimals
        lasts = (0 if n is None else _last_place(n) for n in numbers)
        return [0.5 * 10.0**last if last < -1 else 0.0 for last in lasts]
    finest = min(_last_place(n) for n in numbers if n is not None)
    # Whole numbers are left out, since a tibble shows all their digits and three of any other's.
    telling = [(first, last) for first, last in places if last < 0] or places
    digits = max(first - last for first, last in telling)
    dropped = sum(max(last - max(finest, first - digits), 0) for first, last in places)
    shared = digits >= _MANY_DIGITS or _MANY_NUMBERS <= len(places) >= 3 * dropped

    def half(number: Decimal) -> float:
        place = _last_place(number)
        if not number or shared:
            place = min(place, max(finest, number.adjusted() - digits) if number else finest)
        return 0.5 * 10.0 ** min(max(place, _SMALLEST), _LARGEST)

    return [0.0 if number is None else half(number) for number in numbers]


def significant_digits(value: float) -> int:
    return len(f"{value:.14e}".partition("e")[0].replace(".", "").strip("-").rstrip("0"))


def half_unit(value: float) -> float:
    """For a number whose text is no longer at hand. Zero is exact."""
    if not value:
        return 0.0
    return 0.5 * 10.0 ** (Decimal(f"{value:.14e}").adjusted() + 1 - significant_digits(value))


def _last_place(number: Decimal) -> int:
    return int(number.as_tuple().exponent)
