"""Reading a response: labels, counts, and the checks that families share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from parity.errors import InputError
from parity.model.arrays import Array, finite, require_rows
from parity.model.options import Options


def is_table(y: Any) -> bool:
    """Whether y has several columns."""
    try:
        shape = np.shape(y)
    except ValueError:
        raise InputError("the rows of y differ in length") from None
    return len(shape) > 1 and shape[1:] != (1,)


def table(y: Any, n: int) -> Array:
    """y as (n, K) finite numbers."""
    values = finite("y", y)
    require_rows("y", values, n)
    if values.ndim > 2 or not values.size:
        raise InputError(f"y must be a vector or a matrix, not shape {values.shape}")
    return values.reshape(n, -1)


def column_names(y: Any, fallback: list[Any]) -> tuple[Any, ...]:
    """The names of y's columns, where it is a DataFrame."""
    return tuple(getattr(y, "columns", fallback))


def labels(y: Any, n: int) -> tuple[NDArray[np.intp], tuple[Any, ...]]:
    """Codes (n,) and classes, in a pandas Categorical's own order and otherwise sorted."""
    if hasattr(y, "columns"):
        y = y[y.columns[0]]
    values = np.asarray(y)
    require_rows("y", values, n)
    if hasattr(y, "isna"):
        missing = np.asarray(y.isna())
    elif values.dtype.kind == "f":
        missing = ~np.isfinite(values) | np.ma.getmask(y)
    elif values.dtype.kind in "OU":
        missing = np.array([v is None or v != v for v in np.asarray(y, dtype=object).flat])
    else:
        missing = np.ma.getmask(y)
    if missing.any():
        raise InputError(f"y has no class in row {missing.argmax() + 1}")
    if hasattr(categorical := getattr(y, "cat", y), "categories"):
        return np.asarray(categorical.codes, dtype=np.intp), tuple(categorical.categories.tolist())
    try:
        classes, codes = np.unique(values.reshape(n), return_inverse=True)
    except TypeError:
        raise InputError("y mixes text and numbers, so its classes have no order") from None
    return codes, tuple(classes.tolist())


def require_two_rows_each(codes: NDArray[np.intp], classes: tuple[Any, ...]) -> None:
    sizes = np.bincount(codes, minlength=len(classes))
    if sizes.min() < 2:
        rows = "only one row" if sizes.min() else "no rows"
        raise InputError(
            f"class {classes[sizes.argmin()]!r} of y has {rows}; each class needs at least 2"
        )


def shares(counts: Array) -> tuple[Array, Array]:
    """Counts (n, K) as each row's proportions, (K, n), and its total, (n,)."""
    require_all(counts >= 0, counts, "counts in y must not be negative")
    totals = counts.sum(axis=1)
    return np.ascontiguousarray(counts.T / np.where(totals > 0, totals, 1)), totals


def require_every_class(prevalence: Array, classes: tuple[Any, ...]) -> None:
    if not prevalence.all():
        raise InputError(
            f"class {classes[prevalence.argmin()]!r} of y never occurs in a row of positive weight"
        )


def require_all(holds: NDArray[np.bool_], values: Array, rule: str) -> None:
    if not holds.all():
        where = tuple(np.argwhere(~holds)[0])
        raise InputError(f"{rule}, but row {where[0] + 1} has {values[where]:g}")


def require_variation(y: Array, w: Array, options: Options) -> None:
    """Refuse a response, (n,) or (K, n), that the intercept alone fits exactly."""
    counted = y[..., w > 0]
    if options.intercept and options.offset is None and (counted == counted[..., :1]).all():
        raise InputError("the response y is constant, so there is nothing to fit")


def class_deviances(observed: Array, fitted: Array, floor: float = 1e-5) -> Array:
    """Each row's deviance, (L, n), for shares (K, n) and probabilities (L, K, n), which glmnet
    keeps `floor` away from 0 and 1."""
    logs = np.log(np.clip(fitted, floor, 1 - floor))
    return 2 * (x_log_x(observed) - observed * logs).sum(axis=1)


def x_log_x(x: Array) -> Array:
    return x * np.log(np.where(x > 0, x, 1))
