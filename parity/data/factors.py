"""One column of a table, as checked numbers or as the levels of a factor."""

from __future__ import annotations

import re
import unicodedata
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from parity.data.limits import require_shape
from parity.errors import InputError
from parity.model.arrays import Array

if TYPE_CHECKING:
    import pandas as pd

#: Text with more distinct values than this is a factor only if the user says so.
MAX_GUESSED_LEVELS = 100

#: 1,234 or 1.234, which is a fraction in some countries and over a thousand in others.
GROUPED = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"

_PLAIN_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
_PUNCTUATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"  # in the order of Unicode's collation
_LOGICAL = ("FALSE", "TRUE")
# A number in any usual dress: 1e3, (12), $1,200.50, 7 %, and dates and times written in digits.
_NUMBER_LIKE = re.compile(r"[-+−(<>$€£¥'\s]*[.,]?\d[-\d.,'’/:\sT]*([eE][-+]?\d+)?[-)%$€£Z\s]*")
_IF_FACTOR = "if it is a factor, say so with --factor (in Python, make it categorical)"


def label(value: Any) -> str:
    """A level as R prints it."""
    if isinstance(value, (bool, np.bool_)):
        return _LOGICAL[int(value)]
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def spelling(text: str) -> str:
    """What is left of a name without its letter case, its kind of spaces and its encoding."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("\0", " ").casefold().split())


def require_complete(column: pd.Series) -> None:
    missing = column.isna().to_numpy()
    if missing.any():
        others = f" and {missing.sum() - 1} more" if missing.sum() > 1 else ""
        raise InputError(
            f"column {column.name!r} has a missing value in row {missing.argmax() + 1}{others}"
        )


def numeric(frame: pd.DataFrame) -> Array:
    """The columns as finite floats, (n, columns)."""
    for name, dtype in frame.dtypes.items():
        if dtype.kind not in "biuf":
            require_complete(frame[name])
            raise InputError(f"column {name!r} must hold numbers, but {_stray(frame[name])}")
    values = frame.to_numpy(dtype=np.float64, na_value=np.nan)
    if not np.isfinite(values).all():
        i, j = np.argwhere(~np.isfinite(values))[0]
        require_complete(frame.iloc[:, j])
        raise InputError(f"column {frame.columns[j]!r} has {values[i, j]} in row {i + 1}")
    return values


def levels_of(
    column: pd.Series, given: Sequence[Any] | None, declared: bool, single: bool = False
) -> tuple[str, ...]:
    """A factor's levels: as given, in a categorical's order, or sorted as R's factor() sorts.

    `single` accepts a factor with one level.
    """
    require_complete(column)
    if given is None and column.dtype == "category":
        given = column.cat.categories.tolist()
    elif given is None:
        given = _observed_levels(column, declared)
    levels = tuple(label(value) for value in given)
    if len(set(levels)) < len(levels):
        raise InputError(f"the levels of {column.name!r} repeat: {', '.join(levels[:10])}")
    if len(levels) < 2 - single:
        raise InputError(f"column {column.name!r} is a factor with a single level; drop it")
    return levels


def level_codes(
    column: pd.Series, levels: Sequence[str], stand_in: int | None = None, warn: bool = False
) -> NDArray[np.int64]:
    """Each row's position in `levels`. Any other value counts as level `stand_in`, if given."""
    require_complete(column)
    seen, values = column.factorize()
    position = {level: code for code, level in enumerate(levels)}
    codes = np.array([position.get(label(v), -1) for v in values.tolist()], dtype=np.int64)[seen]
    if (codes < 0).any():
        row = int(np.argmax(codes < 0))
        fault = (
            f"column {column.name!r} has {label(column.iloc[row])!r} in row {row + 1}, "
            f"which is not one of its levels ({', '.join(levels[:10])})"
        )
        if stand_in is None:
            raise InputError(fault)
        if warn:
            warnings.warn(f"{fault}, so it counts as {levels[stand_in]!r}", stacklevel=2)
        codes[codes < 0] = stand_in
    return codes


def _observed_levels(column: pd.Series, declared: bool) -> Sequence[Any]:
    if not np.isscalar(first := column.iloc[0]) and hasattr(first, "__len__"):
        raise InputError(f"column {column.name!r} holds lists or records, not single values")
    values = column.drop_duplicates().tolist()
    if all(isinstance(value, bool) for value in values):
        return _LOGICAL
    if not declared and (doubt := _doubt(column, values)):
        raise InputError(f"column {column.name!r} {doubt}. Fix or drop it; {_IF_FACTOR}")
    if len(values) > MAX_GUESSED_LEVELS:  # before sorting what may be millions
        require_shape(f"the dummy coding of {column.name!r}", len(column), len(values) - 1)
    if column.dtype.kind in "iuf":
        return sorted(values)
    return sorted({label(value) for value in values}, key=_dictionary_order)


def _dictionary_order(text: str) -> tuple[Any, ...]:
    """R's order in an English locale: punctuation, digits, letters; then accents; then a < A."""
    plain = unicodedata.normalize("NFD", text)
    bare = [c for c in plain.casefold() if not unicodedata.combining(c)]
    letters = [(c.isalnum(), _PUNCTUATION.find(c), c) for c in bare]
    return letters, plain.casefold(), plain.swapcase()


def _doubt(column: pd.Series, values: list[Any]) -> str | None:
    """Why dummies are probably not what the user wants from this column."""
    if column.dtype.kind != "O":
        return f"holds {column.dtype} values, which are neither real numbers nor labels"
    text = column.astype(str)
    if text.head(1000).str[:100].map(_NUMBER_LIKE.fullmatch).notna().mean() >= 0.5:
        return f"looks numeric, but {_stray(column)}"
    odd = ~text.str.upper().isin(_LOGICAL).to_numpy()
    if 0 < odd.mean() <= 0.5:
        return f"looks logical, but has {text.iloc[odd.argmax()]!r} in row {odd.argmax() + 1}"
    if (blank := (text.str.strip() == "").to_numpy()).any():
        return f"has an empty label in row {blank.argmax() + 1}"
    if len(values) > min(MAX_GUESSED_LEVELS, max(len(column) / 2, 3)):
        return f"looks like an identifier: {len(values):,} different values in {len(column):,} rows"
    spellings: dict[str, Any] = {}
    for value in values:
        if (other := spellings.setdefault(spelling(str(value)), value)) != value:
            return f"has both {other!r} and {value!r}, which would be different levels"
    return None


def _stray(column: pd.Series) -> str:
    """The entry that most plainly keeps the column from being numbers."""
    text = column.astype(str)
    tests = (
        ~text.str.fullmatch(_PLAIN_NUMBER),
        text.str.contains(",", regex=False),
        text.str.fullmatch(GROUPED),
    )
    row = next((int(test.to_numpy().argmax()) for test in tests if test.any()), None)
    if row is None:
        return "holds them as text"
    value = text.iloc[row][:60]
    found = f"has {value!r} in row {row + 1}"
    if re.fullmatch(GROUPED, value):
        found += f", where {value[-4]!r} could mark decimals or thousands"
    return f"{found} (write plain numbers, such as -1234.5)"
