"""Table files to DataFrames."""

from pathlib import Path

import pandas as pd

from parity.errors import InputError


def read_table(path: Path) -> pd.DataFrame:
    try:
        return pd.read_csv(path, float_precision="round_trip")
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from None
