"""Products of the group penalty's Hessian with one table, (K, w), in single precision.

Every row is padded to whole lanes. The matrix is read four rows at a time, for up to four outputs.
"""

from typing import Any, NamedTuple

from numba import uint64

from parity.model.arrays import Array
from parity.solver.kernels import inlined, part
from parity.solver.kernels.lanes import LANES, flat, get, put, spread, zero
from parity.solver.kernels.products import plus
from parity.solver.kernels.shuffles import totals


class Hessian(NamedTuple):
    """H, from a `matrix` (w, w) that serves each output, or from Z (w, n) if it is `factored`.

    A `softmax` ignores a shift of all outputs, so its H is given for the first K − 1 of them. Its
    matrix then has (K − 1) w rows, or block (k, l) is Z diag(weights[k, l]) Zᵀ.
    """

    matrix: Array
    factored: bool
    softmax: bool
    weights: Array  # (K − 1, K − 1, n), or empty
    damping: float  # added to the diagonal


@part
def times(
    hessian: Hessian, table: Array, sources: Array, targets: Array, image: Array, room: Array
) -> None:
    """image = H · table, where the table is zero outside the groups `sources`.

    The image may be wrong outside the `targets`. `room` is (3, K, at least n and w).
    """
    matrix, w, last = hessian.matrix, table.shape[1], len(table) - 1
    outputs, given = len(table) - hessian.softmax, room[2] if hessian.softmax else table
    for k in range(last * hessian.softmax):
        for j in range(0, w, LANES):
            put(given[k], j, get(table[k], j) - get(table[last], j))
    clear(flat(image, image.size))
    if hessian.factored:
        clear(flat(room, outputs * matrix.shape[1]))
        _combine(given[:outputs], sources, matrix, room[0])
        _mix(hessian.weights, flat(room[0], room[0].size), flat(room[1], room[1].size))
        _project(room[int(hessian.softmax)], targets, matrix, image[:outputs])
    elif hessian.softmax:
        for k in range(outputs):
            _combine(given[k : k + 1], sources, matrix[k * w :], image)
    else:
        _combine(given, sources, matrix, image)
    for k in range(last * hessian.softmax):
        for j in range(0, w, LANES):
            put(image[last], j, get(image[last], j) - get(image[k], j))
    for k in range(len(table) * (hessian.damping > 0)):
        for j in range(0, w, LANES):
            put(image[k], j, get(image[k], j) + hessian.damping * get(table[k], j))


@inlined
def clear(row: Array) -> None:
    for j in range(0, len(row), LANES):
        put(row, j, zero(row))


@inlined
def _mix(blocks: Array, table: Array, out: Array) -> None:
    """out[:, i] = blocks[:, :, i] @ table[:, i], with both tables as one row."""
    n = blocks.shape[2]
    for k in range(len(blocks)):
        for i in range(0, n, LANES):
            sums = zero(out)
            for other in range(len(blocks)):
                sums = sums + get(blocks[k, other], i) * get(table, other * n + i)
            put(out, k * n + i, sums)


@inlined
def _share(left: int) -> int:
    """How many of the outputs that are left to take at once."""
    return 3 if left in (5, 6, 9) else min(left, 4)


@inlined
def _four(picks: Array, i: int) -> Any:
    """Picks i to i + 3, with the last one repeated if need be."""
    last = len(picks) - 1
    return (
        uint64(picks[uint64(i)]),
        uint64(picks[uint64(min(i + 1, last))]),
        uint64(picks[uint64(min(i + 2, last))]),
        uint64(picks[uint64(min(i + 3, last))]),
    )


@part
def _combine(table: Array, picks: Array, matrix: Array, out: Array) -> None:
    """out += table[:, picks] @ matrix[picks], with `out` taken as rows like the matrix's."""
    n, sums = matrix.shape[1], flat(out, out.size)
    for i in range(0, len(picks), 4):
        four, left, k = _four(picks, i), len(picks) - i, 0
        rows = matrix[four[0]], matrix[four[1]], matrix[four[2]], matrix[four[3]]
        while k < len(table):
            count = _share(len(table) - k)
            a = _factors(table[k], four, left)
            b = _factors(table[k + min(1, count - 1)], four, left)
            c = _factors(table[k + min(2, count - 1)], four, left)
            d = _factors(table[k + count - 1], four, left)
            for j in range(0, n, LANES):
                run, at = _runs(rows, j), k * n + j
                _add(sums, at, a, run)
                if count > 1:
                    _add(sums, at + n, b, run)
                if count > 2:
                    _add(sums, at + 2 * n, c, run)
                if count > 3:
                    _add(sums, at + 3 * n, d, run)
            k += count


@inlined
def _factors(row: Array, four: Any, left: int) -> Any:
    if left >= 4:
        return (
            spread(row[four[0]]),
            spread(row[four[1]]),
            spread(row[four[2]]),
            spread(row[four[3]]),
        )
    second = spread(row[four[1]]) if left > 1 else zero(row)
    return spread(row[four[0]]), second, spread(row[four[2]]) if left > 2 else zero(row), zero(row)


@inlined
def _runs(rows: Any, j: int) -> Any:
    return get(rows[0], j), get(rows[1], j), get(rows[2], j), get(rows[3], j)


@inlined
def _add(out: Array, j: int, by: Any, run: Any) -> None:
    put(out, j, get(out, j) + by[0] * run[0] + by[1] * run[1] + by[2] * run[2] + by[3] * run[3])


@part
def _project(table: Array, picks: Array, matrix: Array, out: Array) -> None:
    """out[:, picks] = table @ matrix[picks]ᵀ, with the table taken as rows like the matrix's.

    It starts from the end, which `_combine` left in the cache.
    """
    n, values = matrix.shape[1], flat(table, table.size)
    for i in range((len(picks) - 1) // 4 * 4, -1, -4):
        four, k = _four(picks, i), 0
        rows = matrix[four[0]], matrix[four[1]], matrix[four[2]], matrix[four[3]]
        while k < len(out):
            count = _share(len(out) - k)
            a = b = c = d = zero(out), zero(out), zero(out), zero(out)
            for j in range(0, n, LANES):
                run, at = _runs(rows, j), k * n + j
                a = plus(a, get(values, at), run)
                if count > 1:
                    b = plus(b, get(values, at + n), run)
                if count > 2:
                    c = plus(c, get(values, at + 2 * n), run)
                if count > 3:
                    d = plus(d, get(values, at + 3 * n), run)
            _scatter(out[k], four, a)
            if count > 1:
                _scatter(out[k + 1], four, b)
            if count > 2:
                _scatter(out[k + 2], four, c)
            if count > 3:
                _scatter(out[k + 3], four, d)
            k += count


@inlined
def _scatter(row: Array, four: Any, sums: Any) -> None:
    row[four[0]], row[four[1]], row[four[2]], row[four[3]] = totals(
        sums[0], sums[1], sums[2], sums[3]
    )
