"""Table files to DataFrames."""

import io
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from parity.data.cells import typed_columns
from parity.data.delimited import read_delimited
from parity.data.layout import Sheet, named_columns
from parity.data.limits import MAX_BYTES, require_bytes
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
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _open(path: Path) -> BinaryIO:
    """The readers go over a file more than once, so a pipe's content is held in memory."""
    if not path.is_fifo():
        return path.open("rb")
    with path.open("rb") as pipe:
        return io.BytesIO(pipe.read(MAX_BYTES + 1))


def _frame(sheet: Sheet) -> pd.DataFrame:
    columns, ignored = named_columns(sheet)
    frame = pd.DataFrame(typed_columns(columns, sheet.decimal_point))
    frame.attrs = {"ignored": ignored, "place": sheet.place}
    return frame


def _read_parquet(stream: BinaryIO) -> pd.DataFrame:
    if not find_spec("pyarrow"):
        raise InputError("it is a Parquet file, which needs pyarrow: run `pip install pyarrow`")
    from parity.data.parquet import read_parquet

    return read_parquet(stream)
