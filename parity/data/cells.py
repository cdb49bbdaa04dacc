"""Columns of text to numbers, logicals or labels."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NewType

import numpy as np

from parity.data.factors import GROUPED
from parity.errors import InputError
from parity.model.arrays import Array

#: A column's cells, each followed by END. One string takes a tenth of the memory of a list of them.
Column = NewType("Column", str)
END = "\0"

_MISSING = {"", "NA", "#N/A", "<NA>"}
#: These are missing among numbers and logicals. Among labels they are levels, as in R.
_NO_VALUE = {*_MISSING, "N/A", "n/a", "NaN", "nan", "NULL", "null", "None"}
_LOGICALS = {"TRUE": True, "T": True, "FALSE": False, "F": False}
_VALUE = re.compile(r"\s*([-+]?[.,]?\d[-+\d.,e]*|true|false)\s*", re.IGNORECASE)


def is_value(cell: str) -> bool:
    """Whether a cell is more likely a value than a column's name."""
    return _VALUE.fullmatch(cell) is not None


def composed(text: str) -> str:
    """Accents joined to their letters, as a keyboard types them and macOS does not store them."""
    return unicodedata.normalize("NFC", text)


def as_column(cells: Sequence[str]) -> Column:
    """Without the spaces around each cell."""
    column = END.join(cells)
    if column.count(END) >= max(len(cells), 1):
        raise InputError('it has a zero byte, so it is not text; save the table as "CSV UTF-8"')
    if column.split(maxsplit=1) != [column]:
        column = END.join(map(str.strip, cells))
    return Column(column + END * bool(cells))


def cells_of(column: str) -> list[str]:
    return column.split(END)[:-1]


def typed_columns(columns: Mapping[str, Column], decimal_point: bool) -> dict[str, Any]:
    """Each column as floats, correctly rounded, or else as logicals, or else as text.

    A table has one decimal mark. Numbers that are written with the other, or that could be read
    either way, stay text, which is refused with its row if the column is ever used.
    """
    points = _numbers(columns)
    others = {name: text for name, text in columns.items() if name not in points}
    commas = _numbers({n: text.replace(",", ".") for n, text in others.items() if "." not in text})
    comma_shown = any(_shows_decimals(columns[name], ",") for name in commas)
    if (decimal_point and not comma_shown) or any(_shows_decimals(columns[n], ".") for n in points):
        numbers = points
    else:
        numbers = {name: values for name, values in points.items() if "." not in columns[name]}
        numbers |= commas if comma_shown else {}
    return {name: numbers[name] if name in numbers else _labels(columns[name]) for name in columns}


def _numbers(columns: Mapping[str, str]) -> dict[str, Array]:
    """Those of the columns that are numbers throughout."""
    found = {}
    for name, text in columns.items():
        if text.isascii() and "_" not in text:  # Python alone reads 1_000, or Arabic digits
            with suppress(ValueError):
                found[name] = _floats(cells_of(text))
    return found


def _floats(cells: list[str]) -> Array:
    try:
        return np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        values = (np.nan if cell in _NO_VALUE else float(cell) for cell in cells)
        return np.fromiter(values, float, len(cells))


def _shows_decimals(column: Column, mark: str) -> bool:
    """Whether some number has the mark where it cannot be grouping thousands."""
    cells = cells_of(column) if mark in column else []
    return any(mark in cell and not re.fullmatch(GROUPED, cell) for cell in cells)


def _labels(column: Column) -> Any:
    cells = cells_of(composed(column))
    distinct = set(cells)
    values: dict[str, Any] = {cell: _LOGICALS.get(cell.upper()) for cell in distinct - _NO_VALUE}
    if None in values.values():
        values = {cell: cell for cell in distinct - _MISSING}
    elif values.keys() == distinct:
        return np.array([values[cell] for cell in cells])
    return np.array(list(map(values.get, cells)), dtype=object)
