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
from parity.solver.kernels.lanes import aligned, load, prefetch, store, total, width, zero


def multiply(rows: Array, matrix: Array) -> Array:
    """rows @ matrix, both in double or both in single, by whichever is likely to be faster."""
    count = len(rows)
    if not (4 <= count <= 128 and matrix.size >= 20_000 and matrix.flags.forc and _has_registers()):
        return rows @ matrix
    if count % 4:
        rows = np.concatenate([rows, rows[: -count % 4]])
    out = aligned(0.0, (len(rows), matrix.shape[1]), matrix.dtype)
    by_row = matrix.flags.c_contiguous
    stored = matrix.view() if by_row else matrix.T
    stored.flags.writeable = False  # as some callers' are, so that one compilation serves all
    (add_product if by_row else add_transposed_product)(np.ascontiguousarray(rows), stored, out)
    return out[:count]


@cache
def _has_registers() -> bool:
    """Only with AVX-512 does a tile fit in the registers."""
    return "+avx512f" in get_host_cpu_features()


@kernel
def add_product(rows: Array, matrix: Array, out: Array) -> None:
    """out += rows @ matrix, where there is a multiple of 4 rows."""
    accumulate(rows, matrix, out, 0, matrix.shape[1])


@part
def accumulate(rows: Array, matrix: Array, out: Array, start: int, n: int) -> None:
    """`add_product` for kernels, on columns `start` to n − 1."""
    depth, tile = len(matrix), 4 * width(out)
    for left in range(start, n, 4096):
        for top in range(0, depth, 16):
            for j in range(left, min(left + 4096, n), tile):
                for i in range(0, len(rows), 4):
                    if j + tile <= n:  # tells the compiler that no lane is masked
                        _tile(rows, matrix, out, i, j, j + tile, top, min(top + 16, depth))
                    else:
                        _tile(rows, matrix, out, i, j, n, top, min(top + 16, depth))


@kernel
def add_transposed_product(rows: Array, matrix: Array, out: Array) -> None:
    """out += rows @ matrix.T, where there is a multiple of 4 rows."""
    accumulate_transposed(rows, matrix, out)


@part
def accumulate_transposed(rows: Array, matrix: Array, out: Array) -> None:
    """`add_transposed_product`, for kernels."""
    n, depth = matrix.shape
    for top in range(0, depth, 1024):
        for j in range(0, n, 4):
            for i in range(0, len(rows), 4):
                _dots(rows, matrix, out, i, j, top, min(top + 1024, depth))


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
        a, b = _plus(a, r0[k], run), _plus(b, r1[k], run)
        c, d = _plus(c, r2[k], run), _plus(d, r3[k], run)
    _store_run(out[i], j, stop, a)
    _store_run(out[i + 1], j, stop, b)
    _store_run(out[i + 2], j, stop, c)
    _store_run(out[i + 3], j, stop, d)


@part
def _dots(rows: Array, matrix: Array, out: Array, i: int, j: int, top: int, stop: int) -> None:
    last = len(matrix) - 1
    a = b = c = d = (zero(out), zero(out), zero(out), zero(out))
    m0, m1, m2, m3 = (
        matrix[j],
        matrix[min(j + 1, last)],
        matrix[min(j + 2, last)],
        matrix[min(j + 3, last)],
    )
    r0, r1, r2, r3 = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
    for k in range(top, stop, width(out)):
        ahead = k + (4 + i % 8 // 2) * matrix.shape[1]
        prefetch(m0, ahead)
        prefetch(m1, ahead)
        four = load(m0, k, stop), load(m1, k, stop), load(m2, k, stop), load(m3, k, stop)
        a, b = _plus(a, load(r0, k, stop), four), _plus(b, load(r1, k, stop), four)
        c, d = _plus(c, load(r2, k, stop), four), _plus(d, load(r3, k, stop), four)
    for q in range(4):
        if j + q <= last:
            out[i, j + q] += total(a[q])
            out[i + 1, j + q] += total(b[q])
            out[i + 2, j + q] += total(c[q])
            out[i + 3, j + q] += total(d[q])


@inlined
def _plus(sums: Any, factor: Any, four: Any) -> Any:
    return (
        sums[0] + factor * four[0],
        sums[1] + factor * four[1],
        sums[2] + factor * four[2],
        sums[3] + factor * four[3],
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
