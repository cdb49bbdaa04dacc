"""Where the table lies in a sheet of text: its header, row names and empty margins."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from statistics import median_high

from parity.data.cells import END, Column, as_column, cells_of, composed, is_value
from parity.data.coding import require_distinct
from parity.errors import InputError

#: How many rows are searched for the header.
SAMPLE_ROWS = 200
_TOTALS = ("total", "totals", "grand total", "sum")


@dataclass(frozen=True)
class Sheet:
    """A file's cells as text, split at the header."""

    above: Sequence[Sequence[str]]
    header: Sequence[str]
    columns: Sequence[Column]
    #: Whether the kind of file implies that 1.234 is a fraction. One with semicolons does not.
    decimal_point: bool
    #: Where the header is, as arguments of pandas' read_csv or read_excel.
    place: Mapping[str, str | int]
    ignored: Sequence[str] = ()


def header_row(rows: Sequence[Sequence[str]]) -> int:
    """The first row that is as full as most; or, if that holds values, the row of names above it.

    The first cell is not counted, since it is empty over row names and alone in a title.
    """
    filled = {i: sum(map(bool, map(str.strip, row[1:]))) for i, row in enumerate(rows)}
    filled = {i: count for i, count in filled.items() if count}
    if not filled:
        empty = not any(cell.strip() for row in rows for cell in row)
        raise InputError("it is empty" if empty else "it has no table of two or more columns")
    usual = median_high(filled.values())
    full = next(i for i, count in filled.items() if count >= usual)
    before = [i for i in filled if i < full]
    return before[-1] if before and any(map(is_value, rows[full])) else full


def named_columns(sheet: Sheet) -> tuple[dict[str, Column], list[str]]:
    """The table's columns without its empty rows, and what else the sheet has."""
    names = [composed(name.strip()) for name in sheet.header]
    columns = _without_empty_rows(list(sheet.columns))
    if not columns or not columns[0]:
        raise InputError("it has no rows below the header")
    while len(columns) > len(names) and _is_empty(columns[-1]):  # rows that end in a separator
        columns.pop()
    if len(columns) == len(names) + 1:  # R's write.table gives row names no cell in the header
        names.insert(0, "")
    if len(columns) > len(names) or any(names[len(columns) :]):
        raise InputError(f"the header has {len(names)} cells, but the rows have {len(columns)}")

    kept = [j for j, column in enumerate(columns) if names[j] or not _is_empty(column)]
    _require_no_totals(cells_of(columns[kept[0]]))
    ignored = list(sheet.ignored)
    if any(cell.strip() for row in sheet.above for cell in row):
        ignored.append("the text above the header")
    if not names[kept[0]]:
        _require_row_names(cells_of(columns[kept.pop(0)]))
        ignored.append("row names")
    for j in kept:
        if not names[j]:
            raise InputError(f"column {j + 1} has values but no name in the header")
    require_distinct([names[j] for j in kept])
    return {names[j]: columns[j] for j in kept}, ignored


def _is_empty(column: Column) -> bool:
    return not column.strip(END)


def _without_empty_rows(columns: list[Column]) -> list[Column]:
    used: list[bool] = []
    for column in columns:
        cells = cells_of(column)
        used = [*map(any, zip(used, cells, strict=True))] if used else [*map(bool, cells)]
        if all(used):
            return columns
    return [as_column([*compress(cells_of(column), used)]) for column in columns]


def _require_no_totals(first: list[str]) -> None:
    """A row of sums would pass for data, once the column that labels it is dropped."""
    last = first[-1]
    if last.casefold().rstrip(":") in _TOTALS and first.count(last) == 1:
        raise InputError(f"its last row is labelled {last!r}; delete the row of totals")


def _require_row_names(cells: list[str]) -> None:
    """Otherwise the header has lost a name, and the others may be over the wrong columns."""
    fractions = sum(bool(re.fullmatch(r"[-+]?\d*[.,]\d+", cell)) for cell in cells)
    if len(set(cells)) < len(cells) or 2 * fractions > len(cells):
        raise InputError(
            "the header has one name too few, and the first column does not look like row names; "
            "give every column a name"
        )
