"""Products of a few rows with a large matrix.

BLAS first copies the large matrix into a packed form, which for a few rows costs more than the
arithmetic. These read it in place. A tile of 4 × 4 vectors stays in registers throughout.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import uint64
from numba.core.codegen import get_host_cpu_features

from parity.model.arrays import Array
from parity.solver.kernels import inlined, kernel, part
from parity.solver.kernels.lanes import load, prefetch, store, width, zero
from parity.solver.kernels.shuffles import totals

#: With fewer entries in the matrix, NumPy is as quick, and needs no compiling.
SMALL = 20_000
#: Vectors of a dot product that are summed at a time, so that 16 rows stay in the fastest cache.
_DEPTH = 32


def multiply(rows: Array, matrix: Array) -> Array:
    """rows @ matrix, both in double or both in single, by whichever is likely to be faster."""
    count, flags = len(rows), matrix.flags
    if count < 4 or matrix.size < SMALL or not (flags.forc and _has_registers()):
        return rows @ matrix
    rows = np.concatenate([rows, rows[: -count % 4]]) if count % 4 else np.ascontiguousarray(rows)
    if flags.c_contiguous:
        return _product(rows, _read_only(matrix))[:count]
    return _transposed_product(rows, _read_only(matrix.T))[:count]


def gram(rows: Array, weights: Array) -> Array:
    """rows @ diag(weights) @ rows.T, for weights that are not negative."""
    weights = weights.astype(rows.dtype, copy=False)
    if rows.size < SMALL or not _has_registers():
        rooted = rows * np.sqrt(weights)
        return rooted @ rooted.T
    out = np.zeros((len(rows) + 3, len(rows)), rows.dtype)
    add_gram(np.ascontiguousarray(rows), np.array(weights), out)
    mirror(out[: len(rows)])
    return out[: len(rows)]


def _read_only(matrix: Array) -> Array:
    """As some callers' are, so that one compilation serves all."""
    view = matrix.view()
    view.setflags(write=False)
    return view


@cache
def _has_registers() -> bool:
    """Only with AVX-512 does a tile fit in the registers."""
    return "+avx512f" in get_host_cpu_features()


@kernel
def _product(rows: Array, matrix: Array) -> Array:
    out = zeros(len(rows), matrix.shape[1], rows)
    accumulate(rows, matrix, out, 0, matrix.shape[1])
    return out


@kernel
def _transposed_product(rows: Array, matrix: Array) -> Array:
    out = zeros(len(rows), len(matrix), rows)
    accumulate_transposed(rows, matrix, out)
    return out


@kernel
def add_gram(rows: Array, weights: Array, out: Array) -> None:
    """Add `gram` to the upper triangle of `out`, which has 3 spare rows."""
    (w, n), depth = rows.shape, _DEPTH * width(rows)
    weighted = zeros(16, depth, rows)
    for top in range(0, n, depth):
        size = min(depth, n - top)
        for first in range(0, w, 16):
            for i in range(first, min(first + 16, w)):
                for k in range(0, size, width(rows)):
                    product = load(rows[i], top + k, n) * load(weights, top + k, n)
                    store(weighted[i - first], k, size, product)
            for j in range(first, w, 4):
                for i in range(first, min(first + 16, j + 1), 4):
                    _dots(weighted[i - first :], 0, rows, top, size, out[i:], j, i)


@kernel
def mirror(table: Array) -> None:
    """Copy the upper triangle into the lower."""
    for top in range(0, len(table), 16):
        for left in range(0, top + 1, 16):
            for j in range(top, min(top + 16, len(table))):
                for k in range(uint64(left), uint64(min(left + 16, j))):
                    table[j, k] = table[k, j]


@kernel
def zeros(height: int, length: int, like: Array) -> Array:
    """A table that starts on a cache line."""
    room = np.zeros(height * length + width(like), like.dtype)
    start = -np.intp(room.ctypes.data) % 64 // room.itemsize
    return room[start : start + height * length].reshape(height, length)


@part
def accumulate(rows: Array, matrix: Array, out: Array, start: int, n: int) -> None:
    """out += rows @ matrix on columns `start` to n − 1, where there is a multiple of 4 rows."""
    depth, tile = len(matrix), 4 * width(out)
    for left in range(start, n, 2048):
        for top in range(0, depth, 32):
            for j in range(left, min(left + 2048, n), tile):
                for i in range(0, len(rows), 4):
                    if j + tile <= n:  # tells the compiler that no lane is masked
                        _tile(rows, matrix, out, i, j, j + tile, top, min(top + 32, depth))
                    else:
                        _tile(rows, matrix, out, i, j, n, top, min(top + 32, depth))


@part
def accumulate_transposed(rows: Array, matrix: Array, out: Array) -> None:
    """out += rows @ matrix.T, where there is a multiple of 4 rows."""
    (w, n), depth = matrix.shape, _DEPTH * width(rows)
    for top in range(0, n, depth):
        for first in range(0, len(rows), 16):
            for j in range(0, w, 4):
                for i in range(first, min(first + 16, len(rows)), 4):
                    _dots(rows[i:], top, matrix, top, min(depth, n - top), out[i:], j, i)


@inlined
def _tile(
    rows: Array, matrix: Array, out: Array, i: int, j: int, stop: int, top: int, bottom: int
) -> None:
    a, b = _load_run(out[i], j, stop), _load_run(out[i + 1], j, stop)
    c, d = _load_run(out[i + 2], j, stop), _load_run(out[i + 3], j, stop)
    r0, r1, r2, r3 = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
    for k in range(uint64(top), uint64(bottom)):
        if r0[k] == 0 and r1[k] == 0 and r2[k] == 0 and r3[k] == 0:
            continue
        run = _load_run(matrix[k], j, stop)
        ahead = j + (16 + i % 8 // 2) * width(out)  # the first two tiles of rows fetch half each
        prefetch(matrix[k], ahead)
        prefetch(matrix[k], ahead + width(out))
        a, b = plus(a, r0[k], run), plus(b, r1[k], run)
        c, d = plus(c, r2[k], run), plus(d, r3[k], run)
    _store_run(out[i], j, stop, a)
    _store_run(out[i + 1], j, stop, b)
    _store_run(out[i + 2], j, stop, c)
    _store_run(out[i + 3], j, stop, d)


@inlined
def _dots(
    rows: Array, start: int, matrix: Array, top: int, size: int, out: Array, j: int, i: int
) -> None:
    """Add the products of 4 rows, from `start` on, and the matrix's rows j to j + 3, from `top` on.

    `i` numbers these 4 rows among those that share out the fetching of what comes next.
    """
    last, step = len(matrix) - 1, width(out)
    left = rows[0, start:], rows[1, start:], rows[2, start:], rows[3, start:]
    right = (
        matrix[j, top:],
        matrix[min(j + 1, last), top:],
        matrix[min(j + 2, last), top:],
        matrix[min(j + 3, last), top:],
    )
    a = b = c = d = (zero(out), zero(out), zero(out), zero(out))
    for k in range(0, size - step + 1, step):
        prefetch(right[0], k + (4 + i % 16 // 4) * matrix.shape[1])
        a, b, c, d = plus_each(
            (a, b, c, d), _load_each(left, k, k + step), _load_each(right, k, k + step)
        )
    if size % step:
        k = size - size % step
        a, b, c, d = plus_each((a, b, c, d), _load_each(left, k, size), _load_each(right, k, size))
    for row, sums in enumerate((a, b, c, d)):
        four = totals(sums[0], sums[1], sums[2], sums[3])
        for q in range(4):
            if j + q <= last:
                out[row, uint64(j + q)] += four[q]


@inlined
def plus(sums: Any, factor: Any, four: Any) -> Any:
    return (
        sums[0] + factor * four[0],
        sums[1] + factor * four[1],
        sums[2] + factor * four[2],
        sums[3] + factor * four[3],
    )


@inlined
def plus_each(sums: Any, left: Any, right: Any) -> Any:
    return (
        plus(sums[0], left[0], right),
        plus(sums[1], left[1], right),
        plus(sums[2], left[2], right),
        plus(sums[3], left[3], right),
    )


@inlined
def _load_each(rows: Any, k: int, stop: int) -> Any:
    return (
        load(rows[0], k, stop),
        load(rows[1], k, stop),
        load(rows[2], k, stop),
        load(rows[3], k, stop),
    )


@inlined
def _load_run(row: Array, j: int, stop: int) -> Any:
    return (
        load(row, j, stop),
        load(row, j + width(row), stop),
        load(row, j + 2 * width(row), stop),
        load(row, j + 3 * width(row), stop),
    )


@inlined
def _store_run(row: Array, j: int, stop: int, run: Any) -> None:
    for q in range(4):
        store(row, j + q * width(row), stop, run[q])
