"""Columns of text to numbers, logicals or labels."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from parity.data.factors import GROUPED

_MISSING = ["", "NA", "#N/A", "<NA>"]
#: These are missing among numbers and logicals. Among labels they are levels, as in R.
_NO_VALUE = [*_MISSING, "N/A", "n/a", "NaN", "nan", "NULL", "null", "None"]
_VALUE = re.compile(r"\s*([-+]?[.,]?\d[-+\d.,e]*|true|false)\s*", re.IGNORECASE)


def is_value(cell: str) -> bool:
    """Whether a cell is more likely a value than a column's name."""
    return _VALUE.fullmatch(cell) is not None


def composed(text: str) -> str:
    """Accents joined to their letters, as a keyboard types them and macOS does not store them."""
    return unicodedata.normalize("NFC", text)


def typed_columns(columns: Mapping[str, pa.Array], decimal_point: bool) -> dict[str, pa.Array]:
    """Each column as floats, correctly rounded, or else as logicals, or else as text.

    A table has one decimal mark. Numbers that are written with the other, or that could be read
    either way, stay text, which is refused with its row if the column is ever used.
    """
    points = _numbers(columns)
    others = {name: _nulled(cells) for name, cells in columns.items() if name not in points}
    points |= _numbers(others)
    texts = {**columns, **others}
    others = {name: cells for name, cells in others.items() if name not in points}
    commas = _numbers({name: _comma_to_point(cells) for name, cells in others.items()})
    comma_shown = any(_shows_decimals(texts[name], ",") for name in commas)
    if (decimal_point and not comma_shown) or any(_shows_decimals(texts[n], ".") for n in points):
        numbers = points
    else:
        numbers = {name: v for name, v in points.items() if not _has(texts[name], ".")}
        numbers |= commas if comma_shown else {}
    return {name: numbers[name] if name in numbers else _labels(columns[name]) for name in texts}


def _nulled(cells: pa.Array, words: list[str] = _NO_VALUE) -> pa.Array:
    missing = pc.is_in(cells, pa.array(words))
    return pc.if_else(missing, None, cells) if pc.any(missing).as_py() else cells


def _numbers(columns: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    """Those of the columns that are numbers throughout."""
    found = {}
    for name, cells in columns.items():
        with suppress(pa.ArrowInvalid):
            cells[:20].cast(pa.float64())  # failing is slow, so most text is made to fail early
            found[name] = cells.cast(pa.float64())
    return found


def _comma_to_point(cells: pa.Array) -> pa.Array:
    """Decimal commas as points. A point that was there already is made unreadable."""
    return pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")


def _has(cells: pa.Array, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, mark)).as_py())


def _shows_decimals(cells: pa.Array, mark: str) -> bool:
    """Whether some number has the mark where it cannot be grouping thousands."""
    marked = cells.filter(pc.match_substring(cells, mark))
    return not pc.all(pc.match_substring_regex(marked, f"^{GROUPED}$"), min_count=0).as_py()


def _labels(cells: pa.Array) -> pa.Array:
    cells = _nulled(cells, _MISSING)
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        cells = pa.array([cell and composed(cell) for cell in cells.to_pylist()], pa.string())
    # A quote that follows padding is not one to the CSV parser.
    cells = pc.replace_substring_regex(cells, '^"(.*)"$', r"\1")
    upper = pc.ascii_upper(cells)
    true, false = (pc.is_in(upper, pa.array([word, word[0]])) for word in ("TRUE", "FALSE"))
    if pc.all(pc.or_(pc.or_(true, false), absent := _nulled(cells).is_null())).as_py():
        return pc.if_else(absent, None, true)
    return cells
