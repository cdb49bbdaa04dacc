"""Table files to DataFrames."""

import io
from pathlib import Path
from typing import BinaryIO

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
    lists what the file has besides the table. `attrs["place"]` is `Sheet.place`; Parquet has none.
    """
    try:
        with _open(path) as stream:
            magic = stream.read(4)
            require_bytes(stream.seek(0, io.SEEK_END))
            stream.seek(0)
            if magic == b"PAR1":
                return _read_parquet(stream)
            return _frame((read_workbook if magic == b"PK\x03\x04" else read_delimited)(stream))
    except MemoryError:
        raise InputError(f"cannot read {path}: there is not enough memory") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (InputError, pa.ArrowException) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _open(path: Path) -> BinaryIO:
    """The readers go over a file more than once, so a pipe's content is held in memory."""
    if not path.is_fifo():
        return path.open("rb")
    with path.open("rb") as pipe:
        return io.BytesIO(pipe.read(MAX_BYTES + 1))


def _frame(sheet: Sheet) -> pd.DataFrame:
    columns, ignored = named_columns(sheet)
    decimal_point, place = sheet.decimal_point, sheet.place
    del sheet  # each stage frees the last one's copy of the table
    table = pa.table(typed_columns(columns, decimal_point))
    del columns
    frame: pd.DataFrame = table.to_pandas(use_threads=False)
    frame.attrs = {"ignored": ignored, "place": place}
    return frame


def _read_parquet(stream: BinaryIO) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(stream, pre_buffer=False)
    about = file.metadata
    require_shape("it", about.num_rows, about.num_columns)
    require_bytes(sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)))
    table = file.read(use_threads=False)
    for j, column in enumerate(table.schema):
        if pa.types.is_decimal(column.type):  # through text, which alone rounds correctly
            table = table.set_column(j, column.name, table[j].cast("string").cast("float64"))
    frame = with_text_names(table.to_pandas(use_threads=False))
    frame.attrs["ignored"] = ["row names"] if frame.shape[1] < table.num_columns else []
    return frame.reset_index(drop=True)
