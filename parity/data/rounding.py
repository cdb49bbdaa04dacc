"""How far a written number may be from the value that it was rounded from."""

from collections.abc import Sequence
from decimal import Decimal

_SMALLEST, _LARGEST = -300, 300


def half_units(texts: Sequence[str]) -> list[float]:
    """Half a unit in the last place, for numbers that were written together. "." is exactly 0.

    Writers drop trailing zeros, so 2.5 beside 1.2345 stands for 2.5000. A number is taken to have
    as many decimals, or else as many significant digits, as the others show.
    """
    numbers = [None if text == "." else Decimal(text) for text in texts]
    places = [(n.adjusted(), int(n.as_tuple().exponent)) for n in numbers if n]
    finest = min((int(n.as_tuple().exponent) for n in numbers if n is not None), default=0)
    # Whole numbers are left out, since a tibble shows all their digits and three of any other's.
    telling = [(first, last) for first, last in places if last < 0] or places
    digits = max((first - last for first, last in telling), default=0)

    def half(number: Decimal) -> float:
        shared = max(finest, number.adjusted() - digits) if number else finest
        place = min(shared, int(number.as_tuple().exponent))
        return 0.5 * 10.0 ** min(max(place, _SMALLEST), _LARGEST)

    return [0.0 if number is None else half(number) for number in numbers]
