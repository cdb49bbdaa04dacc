"""A Parquet file to a DataFrame. Only this needs pyarrow, which is optional."""

from typing import BinaryIO

import pandas as pd
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from parity.data.coding import with_text_names
from parity.data.limits import require_bytes, require_shape
from parity.errors import InputError


def read_parquet(stream: BinaryIO) -> pd.DataFrame:
    try:
        return _read(stream)
    except pa.ArrowException as error:
        raise InputError(str(error)) from None


def _read(stream: BinaryIO) -> pd.DataFrame:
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
