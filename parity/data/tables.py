"""Table files to DataFrames."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from parity.data.cells import typed_columns
from parity.data.coding import with_text_names
from parity.data.delimited import read_delimited
from parity.data.layout import Sheet, named_columns
from parity.data.limits import MAX_BYTES, require_bytes, require_shape
from parity.data.workbook import read_workbook
from parity.errors import InputError


def read_table(path: Path) -> pd.DataFrame:
    """Delimited text, Parquet or xlsx, whatever the file is called.

    Columns hold numbers, logicals or text, and missing values stay missing. `attrs["ignored"]`
    lists what the file has besides the table.
    """
    try:
        content = _content(path)
        if content.startswith(b"PAR1"):
            return _read_parquet(content)
        is_workbook = content.startswith(b"PK\x03\x04")
        sheet = read_workbook(content) if is_workbook else read_delimited(content)
        del content
        return _frame(sheet)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (InputError, pa.ArrowException) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _content(path: Path) -> bytes:
    require_bytes(size := path.stat().st_size)
    with path.open("rb") as stream:
        content = stream.read(size if path.is_file() else MAX_BYTES + 1)  # a pipe has no size
    require_bytes(len(content))
    return content


def _frame(sheet: Sheet) -> pd.DataFrame:
    columns, ignored = named_columns(sheet)
    frame: pd.DataFrame = pa.table(typed_columns(columns, sheet.decimal_point)).to_pandas()
    frame.attrs["ignored"] = ignored
    return frame


def _read_parquet(content: bytes) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(content))
    about = file.metadata
    require_shape("it", about.num_rows, about.num_columns)
    require_bytes(sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)))
    table = file.read()
    for j, column in enumerate(table.schema):
        if pa.types.is_decimal(column.type):  # through text, which alone rounds correctly
            table = table.set_column(j, column.name, table[j].cast("string").cast("float64"))
    frame = with_text_names(table.to_pandas())
    frame.attrs["ignored"] = ["row names"] if frame.shape[1] < table.num_columns else []
    return frame.reset_index(drop=True)
