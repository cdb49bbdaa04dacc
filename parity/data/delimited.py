"""CSV, TSV and their like to a sheet of text."""

import codecs
import csv
import io
from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import BinaryIO, NamedTuple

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
    #: How many rows agree on their number of cells; then, how few quotes are left inside cells.
    fit: tuple[int, int]


def read_delimited(stream: BinaryIO) -> Sheet:
    lines = _first_lines(stream)
    bare = [line.removeprefix("\ufeff") for line in lines]
    split = max((_split(bare, separator) for separator in _SEPARATORS), key=lambda s: s.fit)
    require_shape("it", 1, max(map(len, split.rows), default=0))
    start = header_row(split.rows)
    width = _width(split.rows[start + 1 :], len(split.rows[start]))
    body = len("".join(lines[: split.ends[start]]).encode())

    stream.seek(body)
    chunks = iter(lambda: stream.read(1 << 20), b"")
    separators = sum(chunk.count(split.separator.encode()) for chunk in chunks)
    require_shape("it", separators // (width - 1), width)
    stream.seek(body)
    columns = _columns(stream, split.separator, width) if separators else []
    place: dict[str, str | int] = {"sep": split.separator, "skiprows": start}
    return Sheet(split.rows[:start], split.rows[start], columns, split.separator != ";", place)


def _first_lines(stream: BinaryIO) -> list[str]:
    sample = stream.read(_SAMPLE_BYTES)
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(sample)
    except UnicodeDecodeError as error:
        line = sample.count(b"\n", 0, error.start) + 1
        raise InputError(
            f'line {line} is not UTF-8 text; save the table as "CSV UTF-8", xlsx or Parquet'
        ) from None
    return list(islice(io.StringIO(text, newline=""), SAMPLE_ROWS))


def _split(lines: list[str], separator: str) -> _Split:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows, ends = [], []
    # A wrong separator can make a cell longer than the reader allows, which ends its rows.
    with suppress(csv.Error):
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    quotes = sum("".join(row).count('"') for row in rows)
    return _Split(separator, rows, ends, (max(_widths(rows).values(), default=0), -quotes))


def _widths(rows: list[list[str]]) -> Counter[int]:
    return Counter(len(row) for row in rows if len(row) > 1 and any(row))


def _width(rows: list[list[str]], names: int) -> int:
    """The commonest number of cells in a row, or the header's where that is as common."""
    widths = _widths(rows)
    return max([names, *widths], key=lambda width: widths[width])


def _columns(body: BinaryIO, separator: str, width: int) -> list[pa.Array]:
    ragged = []

    def on_ragged(row: pa.csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(j) for j in range(width)]
    # Each block costs a little for every column, so a wide table is read in larger blocks.
    block = min(max(1 << 22, width << 12), 1 << 30)
    try:
        table = pa.csv.read_csv(
            body,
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
    if len(table) and _ends_inside_quotes(body, table[-1][-1].as_py()):
        raise InputError(f"row {len(table)} below the header opens a quote that is never closed")
    return table.columns


def _ends_inside_quotes(stream: BinaryIO, last_cell: str) -> bool:
    """An open quote in the last column takes in the rest of the file, and leaves no ragged row."""
    stream.seek(max(stream.seek(0, io.SEEK_END) - 1024, 0))
    return bool({"\n", "\r"} & set(last_cell)) and not stream.read().rstrip().endswith(b'"')
