"""CSV, TSV and their like to a sheet of text."""

import codecs
import csv
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv

from parity.data.layout import SAMPLE_ROWS, Sheet, header_row
from parity.data.limits import require_shape
from parity.errors import InputError

#: Where several fit equally the earlier wins, since cells often hold the later ones.
_SEPARATORS = "\t;|, "
_SAMPLE_BYTES = 1 << 23


class _Split(NamedTuple):
    """The first lines of a file, split at one separator."""

    separator: str
    rows: list[list[str]]
    ends: list[int]  # the number of lines up to the end of each row
    votes: int  # how many rows agree on their number of cells


def read_delimited(content: bytes) -> Sheet:
    _require_utf8(content)
    bom = len(codecs.BOM_UTF8) if content.startswith(codecs.BOM_UTF8) else 0
    lines = content[bom:_SAMPLE_BYTES].splitlines(keepends=True)[:SAMPLE_ROWS]
    text = [line.decode(errors="ignore") for line in lines]  # the sample may end mid-character
    split = max((_split(text, separator) for separator in _SEPARATORS), key=lambda s: s.votes)
    start = header_row(split.rows)
    head = lines[: split.ends[start]]
    body = memoryview(content)[bom + sum(map(len, head)) :]
    width = _width(split.rows[start + 1 :], len(split.rows[start]))
    require_shape("it", content.count(split.separator.encode()) // (width - 1) - 1, width)
    columns = _columns(body, split.separator, width) if body else []
    return Sheet(split.rows[:start], split.rows[start], columns, split.separator != ";")


def _require_utf8(content: bytes) -> None:
    try:
        if not content.isascii():
            content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f'line {line} is not UTF-8 text; save the table as "CSV UTF-8", xlsx or Parquet'
        ) from None


def _split(lines: list[str], separator: str) -> _Split:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows, ends = [], []
    # A wrong separator can make a cell longer than the reader allows, which ends its votes.
    with suppress(csv.Error):
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    return _Split(separator, rows, ends, max(_widths(rows).values(), default=0))


def _widths(rows: list[list[str]]) -> Counter[int]:
    return Counter(len(row) for row in rows if len(row) > 1 and any(row))


def _width(rows: list[list[str]], names: int) -> int:
    """The commonest number of cells in a row, or the header's where that is as common."""
    widths = _widths(rows)
    return max([names, *widths], key=lambda width: widths[width])


def _columns(body: memoryview, separator: str, width: int) -> list[pa.Array]:
    ragged = []

    def on_ragged(row: pa.csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(j) for j in range(width)]
    # Each block costs a little for every column, so a wide table is read in larger blocks.
    block = min(max(1 << 24, width << 12), 1 << 30)
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(body),
            pa.csv.ReadOptions(use_threads=False, block_size=block, column_names=names),
            pa.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        row = ragged[0]
        raise InputError(
            f"row {row.number} below the header has {row.actual_columns} cells, "
            f"where {width} are expected: {row.text[:60]!r}"
        ) from None
    # An open quote in the last column takes in the rest of the file, and leaves no ragged row.
    last = table[-1][-1].as_py() if len(table) else ""
    if "\n" in last and not bytes(body[-SAMPLE_ROWS:]).rstrip().endswith(b'"'):
        raise InputError(f"row {len(table)} below the header opens a quote that is never closed")
    return table.columns
