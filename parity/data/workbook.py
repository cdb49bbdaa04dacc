"""An xlsx workbook to a sheet of text."""

import re
import zlib
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from parity.data.cells import as_column
from parity.data.layout import SAMPLE_ROWS, Sheet, header_row
from parity.data.limits import require_bytes, require_shape
from parity.errors import InputError

_USED_RANGE = re.compile(rb'dimension ref="[A-Z0-9]+:([A-Z]+)(\d+)"')


def read_workbook(stream: BinaryIO) -> Sheet:
    """The first visible sheet that has room for a table."""
    try:
        _require_small(stream)
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        sheet = next((sheet for sheet in sheets if min(sheet.height, sheet.width) > 1), None)
    except (BadZipFile, CalamineError, zlib.error) as error:
        raise InputError(f"it is not a whole xlsx workbook ({error})") from None
    if sheet is None:
        raise InputError("no sheet has a table of two or more columns")
    rows = sheet.to_python()
    top = [list(map(_text, row)) for row in rows[:SAMPLE_ROWS]]
    start = header_row(top)
    body = zip(*rows[start + 1 :], strict=True)
    columns = [as_column([*map(_text, column)]) for column in body]
    others = [f"sheet {name!r}" for name in names if name != sheet.name]
    first_row, _ = sheet.start or (0, 0)
    place: dict[str, str | int] = {"sheet_name": sheet.name, "skiprows": first_row + start}
    return Sheet(top[:start], top[start], columns, decimal_point=True, place=place, ignored=others)


def _require_small(stream: BinaryIO) -> None:
    """The reader holds a sheet's whole used range, so one far-off cell could exhaust memory."""
    with ZipFile(stream) as archive:
        require_bytes(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = _USED_RANGE.search(member.read(4096))
            if corner:
                columns = sum((c - ord("@")) * 26**i for i, c in enumerate(corner[1][::-1]))
                require_shape("a sheet's used range", int(corner[2]), columns)


def _text(cell: Any) -> str:
    """A float's text reads back as the same float."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
