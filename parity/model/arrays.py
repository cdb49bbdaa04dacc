"""Turning what users pass into checked float arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from parity.errors import InputError

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Index = NDArray[np.intp]
Rows = Index | slice
EVERY_ROW = slice(None)
Matrix = Any  # an (n, p) Array, or a SciPy CSC array


def is_sparse(x: Any) -> bool:
    return hasattr(x, "tocsc")  # without importing SciPy, which dense problems never need


def numbers(name: str, value: Any) -> Array:
    """`value` as float64, without a copy where it already is."""
    try:
        if np.ma.is_masked(value):
            raise ValueError("it has masked entries")
        array = np.asarray(value)
        if array.dtype.kind in "cmM":
            raise ValueError(f"it has type {array.dtype}")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers: {error}") from None


def finite(name: str, value: Any) -> Array:
    """`value` as float64, refusing NaN and Inf. A copy, so the caller may go on changing it."""
    array = numbers(name, value).copy()
    if not np.isfinite(array).all():
        rows = np.atleast_1d(array)
        where = tuple(np.argwhere(~np.isfinite(rows))[0])
        raise InputError(f"{name} has {rows[where]} in row {where[0] + 1}; it must be finite")
    return array


def require_rows(name: str, array: NDArray[Any], n: int) -> None:
    if array.ndim == 0 or len(array) != n:
        raise InputError(f"{name} has {len(np.atleast_1d(array))} rows, but x has {n}")


def per_row(name: str, value: Any, n: int) -> Array:
    """One finite number per row, as (n,). A single column is accepted too."""
    array = finite(name, value)
    require_rows(name, array, n)
    if array.size != n:
        raise InputError(f"{name} must have one value per row, but has shape {array.shape}")
    return array.reshape(n)


def leading(good: Mask) -> int:
    """How many are true before the first that is not."""
    return len(good) if good.all() else int(good.argmin())
