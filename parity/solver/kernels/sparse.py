"""Products with sparse columns, for many vectors at once: one in each lane of the last axis.

Tables by row hold one or both halves of the lanes as doubles, (1 or 2, K, n, 8), or all of them as
singles, (1, K, n, 16).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array, Index
from parity.solver.kernels import inlined, kernel
from parity.solver.kernels.lanes import WIDTH, get, largest, magnitude, put, width, zero
from parity.solver.kernels.shuffles import turn

_ONE, _TWO, _THREE, _FOUR = np.arange(1, 5, dtype=np.uint64)  # unsigned indices need no checks
RUN = np.uint64(256)  # terms that are summed before they join the total


class Columns(NamedTuple):
    """Sparse columns x. Standardised, they are z = x · scales − centres."""

    values: Array  # doubles or singles
    rows: NDArray[np.uint32]
    starts: NDArray[np.uint64]
    stops: NDArray[np.uint64]
    scales: Array
    centres: Array

    def take(self, columns: Index) -> "Columns":
        """Some columns, in any order, sharing the entries."""
        spans = self.starts[columns], self.stops[columns]
        return Columns(self.values, self.rows, *spans, self.scales[columns], self.centres[columns])


@inlined
def vector(table: Array, i: int) -> Any:
    """Vector i of a contiguous table."""
    return get(table, np.intp(i) * width(table))


@inlined
def set_vector(table: Array, i: int, value: Any) -> None:
    put(table, np.intp(i) * width(table), value)


@inlined
def dot(x: Columns, j: int, table: Array, weights: Array | None) -> Any:
    """Σᵢ xᵢⱼ weightsᵢ tableᵢ, in runs, since rounding builds up over many terms that are alike."""
    total, start, stop = zero(table), x.starts[j], x.stops[j]
    while start + RUN < stop:
        total, start = total + _run(x, start, start + RUN, table, weights), start + RUN
    return total + _run(x, start, stop, table, weights)


@inlined
def _run(x: Columns, start: int, stop: int, table: Array, weights: Array | None) -> Any:
    one = other = zero(table)  # two sums in turn, so that neither waits for the other
    for entry in range(start, stop):
        i = x.rows[entry]
        row = vector(table, i) if weights is None else vector(table, i) * vector(weights, i)
        one, other = other, one + row * x.values[entry]
    return one + other


@inlined
def add_up(table: Array) -> Any:
    """Σᵢ tableᵢ, in runs."""
    total = zero(table)
    for start in range(0, len(table), 256):
        run = zero(table)
        for i in range(start, min(start + 256, len(table))):
            run = run + vector(table, i)
        total = total + run
    return total


@inlined
def push(x: Columns, j: int, step: Any, table: Array) -> None:
    """tableᵢ += xᵢⱼ step. A column's rows differ, so four are read before any is written."""
    rows, values, at, stop = x.rows, x.values, x.starts[j], x.stops[j]
    while at + _FOUR <= stop:
        a, b, c, d = rows[at], rows[at + _ONE], rows[at + _TWO], rows[at + _THREE]
        first, second = (
            vector(table, a) + step * values[at],
            vector(table, b) + step * values[at + _ONE],
        )
        third = vector(table, c) + step * values[at + _TWO]
        set_vector(table, d, vector(table, d) + step * values[at + _THREE])
        set_vector(table, a, first)
        set_vector(table, b, second)
        set_vector(table, c, third)
        at += _FOUR
    while at < stop:
        set_vector(table, rows[at], vector(table, rows[at]) + step * values[at])
        at += _ONE


def packed(x: Columns, factors: Array | None = None) -> Columns:
    """A copy in singles, with the entries in the order of the columns.

    Given `factors` for the rows, its values are those of diag(factors) x diag(scales).
    """
    ends = np.zeros(len(x.starts) + 1, np.uint64)
    np.cumsum(x.stops - x.starts, out=ends[1:])
    values, rows = np.empty(ends[-1], np.float32), np.empty(ends[-1], np.uint32)
    copy = Columns(values, rows, ends[:-1], ends[1:], x.scales, x.centres)
    _copy(x, factors, copy)
    return copy


@kernel
def _copy(x: Columns, factors: Array | None, out: Columns) -> None:
    for j, start in enumerate(x.starts):
        place, length = out.starts[j], x.stops[j] - start
        for entry in range(length):
            i, value = x.rows[start + entry], x.values[start + entry]
            out.rows[place + entry] = i
            out.values[place + entry] = (
                value if factors is None else value * x.scales[j] * factors[i]
            )


@kernel
def predict(x: Columns, point: Array, offset: Array, out: Array) -> None:
    """out = offset + level + (x · scales) slopes, from (1 + w, K, 16), levels first."""
    for half in range(len(out)):
        for k in range(out.shape[1]):
            table, level = out[half, k], vector(point[0, k], half)
            for i, value in enumerate(offset[k]):
                set_vector(table, i, level + value)
            for j, scale in enumerate(x.scales):
                slope = vector(point[1 + j, k], half)
                if largest(magnitude(slope)) != 0:
                    push(x, j, slope * scale, table)


@kernel
def pull(x: Columns, residuals: Array, out: Array) -> None:
    """The sums of the residuals, and then zᵀ residuals, as (1 + w, K, 16)."""
    for half in range(len(residuals)):
        for k in range(residuals.shape[1]):
            table = residuals[half, k]
            total = add_up(table)
            set_vector(out[0, k], half, total)
            for j, scale in enumerate(x.scales):
                set_vector(
                    out[1 + j, k], half, dot(x, j, table, None) * scale - total * x.centres[j]
                )


@kernel
def weigh(errors: Array, w: Array) -> Array:
    """Multiply the errors by −w, and return Σ w errors² for each lane."""
    squares = np.empty(len(errors) * width(errors), errors.dtype)
    for half in range(len(errors)):
        total = zero(errors)
        for k in range(errors.shape[1]):
            table = errors[half, k]
            for i, weight in enumerate(w):
                error = vector(table, i)
                set_vector(table, i, error * -weight)
                total = total + error * weight * error
        set_vector(squares, half, total)
    return squares


@kernel
def gram(values: Array, columns: Index, starts: Index, w: Array, out: Array) -> None:
    """Set `out`, from zeros, to xᵀ diag(w) x, for a CSR matrix with sorted columns."""
    for i, weight in enumerate(w):
        start = np.uint64(starts[i])
        for entry in range(start, np.uint64(starts[i + 1])):
            row, factor = out[np.uint64(columns[entry])], values[entry] * weight
            for other in range(start, entry + _ONE):
                row[np.uint64(columns[other])] += factor * values[other]
    for top in range(0, len(out), 16):  # in bands, to stay in the cache
        for j in range(min(top + 16, len(out))):
            for i in range(max(top, j), min(top + 16, len(out))):
                out[j, i] = out[i, j]


@kernel
def transpose(source: Array, factor: float, target: Array) -> None:
    """Set `target` to factor · source, with the last two of its four axes swapped.

    One of those has length 8, and the last of both is contiguous. A first axis of 1 is repeated.
    """
    height, length = source.shape[2:]
    for half in range(len(target)):
        for k in range(target.shape[1]):
            table, out = source[half % len(source), k], target[half, k]
            for i in range(0, height - WIDTH + 1, WIDTH):
                for j in range(0, length - WIDTH + 1, WIDTH):
                    turn(table, i, j, factor, out)
            for i in range(0 if length % WIDTH else height - height % WIDTH, height):
                for j in (
                    range(length - length % WIDTH, length) if length % WIDTH else range(length)
                ):
                    out[j, i] = factor * table[i, j]
