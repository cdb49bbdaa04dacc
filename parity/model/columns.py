"""The predictor matrix: validation, column names and weighted moments."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from parity.errors import InputError
from parity.model.arrays import Array, Mask, Matrix, is_sparse, numbers

#: A mean of more than this many standard deviations costs a digit, unless it is taken off first.
FAR = 3.0
_BLOCK = 1 << 17  # entries centred at a time, so that no second copy of x is ever held


@dataclass(frozen=True, eq=False)
class Moments:
    """Weighted column means and standard deviations, (p,) each, with no n−1 correction."""

    mean: Array
    sd: Array
    constant: Mask  # equal on every row of positive weight; sd is exactly 0 there


def as_matrix(x: Any, names: Sequence[str] | None) -> tuple[Matrix, tuple[str, ...]]:
    """x as a float matrix, dense or CSC, and its column names (V1, V2, … as in R, if none)."""
    if is_sparse(x):
        from scipy.sparse import csc_array

        x = csc_array(x, dtype=np.float64)
        if not x.has_canonical_format:
            x = x.copy()
            x.sum_duplicates()
    else:
        x = numbers("x", x)
    if x.ndim != 2 or x.shape[0] < 2 or x.shape[1] < 1:
        raise InputError(f"x must be a matrix of at least 2 rows and 1 column, not shape {x.shape}")
    return x, _default_names(x.shape[1]) if names is None else tuple(names)


@lru_cache(maxsize=4)
def _default_names(p: int) -> tuple[str, ...]:
    return tuple(f"V{j + 1}" for j in range(p))


def moments(x: Matrix, w: Array, names: Sequence[str]) -> Moments:
    """Moments under weights w that sum to 1. Refuses NaN and Inf."""
    with np.errstate(invalid="ignore", over="ignore"):
        mean = w @ x
        variance = _mean_squares(x, w) - mean**2
        far, width = np.flatnonzero(~(mean**2 <= FAR**2 * variance)), max(32, _BLOCK // len(w))
        for some in (far[start : start + width] for start in range(0, len(far), width)):
            part = (x[:, some].toarray() if is_sparse(x) else x[:, some]) - mean[some]
            mean[some] += w @ part  # the rounding error of the first pass
            variance[some] = w @ np.square(part, out=part)
    if not np.isfinite(variance).all():
        j = int(np.argmin(np.isfinite(variance)))
        bad = ~np.isfinite(values := column(x, j))
        what = f"{values[bad][0]} in row {bad.argmax() + 1}" if bad.any() else "values too large"
        raise InputError(f"x column {names[j]!r} has {what}")
    sd = np.sqrt(variance)
    # Rounding in the mean leaves a constant column a tiny sd, so the suspects are compared exactly.
    constant = sd <= 1e-7 * np.abs(mean)
    for j in (constant & (sd > 0)).nonzero()[0].tolist():
        constant[j] = np.ptp(column(x, j)[w > 0]) == 0
    sd[constant] = 0.0
    return Moments(mean, sd, constant)


def column(x: Matrix, j: int) -> Array:
    return x[:, [j]].toarray()[:, 0] if is_sparse(x) else x[:, j]


def shifted(x: Matrix, shift: Array) -> Matrix:
    """A copy of x with `shift` taken off its columns."""
    if not is_sparse(x):
        return x - shift
    kind = type(x)  # a column far from 0 has hardly any zeros, so little is filled in
    return (x - kind(np.ones((x.shape[0], 1))) @ kind(shift[None])).tocsc()


def _mean_squares(x: Matrix, w: Array) -> Array:
    if is_sparse(x):
        return w @ type(x)((x.data**2, x.indices, x.indptr), x.shape)
    if w.min() == w.max():
        return np.einsum("ij,ij->j", x, x) * w[0]
    return np.einsum("i,ij,ij->j", w, x, x)
