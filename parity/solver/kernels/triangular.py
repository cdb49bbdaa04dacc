"""An upper Cholesky factor R in the first m rows and columns of an array, and its upkeep."""

import numpy as np

from parity.model.arrays import Array
from parity.solver.kernels import inlined, part
from parity.solver.kernels.lanes import WIDTH, larger, largest, load, spread, store, total


@part
def forward(factor: Array, y: Array, m: int) -> None:
    """Solve Rᵀ x = y in place, four rows at a time."""
    for a in range(0, m - 3, 4):
        r0, r1, r2, r3 = factor[a], factor[a + 1], factor[a + 2], factor[a + 3]
        # Reciprocals keep the slow divisions out of the chain of dependent steps.
        x0 = y[a] * (1 / r0[a])
        x1 = (y[a + 1] - x0 * r0[a + 1]) * (1 / r1[a + 1])
        x2 = (y[a + 2] - x0 * r0[a + 2] - x1 * r1[a + 2]) * (1 / r2[a + 2])
        x3 = (y[a + 3] - x0 * r0[a + 3] - x1 * r1[a + 3] - x2 * r2[a + 3]) * (1 / r3[a + 3])
        y[a], y[a + 1], y[a + 2], y[a + 3] = x0, x1, x2, x3
        _subtract_four(y, r0, r1, r2, r3, x0, x1, x2, x3, a + 4, m)
    for a in range(m - m % 4, m):
        y[a] /= factor[a, a]
        for k in range(a + 1, m):
            y[k] -= y[a] * factor[a, k]


@part
def backward(factor: Array, y: Array, m: int) -> None:
    """Solve R x = y in place, four rows at a time."""
    for a in range(m - 1, m - m % 4 - 1, -1):
        for k in range(a + 1, m):
            y[a] -= y[k] * factor[a, k]
        y[a] /= factor[a, a]
    for a in range(m - m % 4 - 4, -1, -4):
        r0, r1, r2, r3 = factor[a], factor[a + 1], factor[a + 2], factor[a + 3]
        s0 = s1 = s2 = s3 = spread(0.0)
        for k in range(a + 4, m, WIDTH):
            x = load(y, k, m)
            s0, s1 = s0 + x * load(r0, k, m), s1 + x * load(r1, k, m)
            s2, s3 = s2 + x * load(r2, k, m), s3 + x * load(r3, k, m)
        x3 = (y[a + 3] - total(s3)) * (1 / r3[a + 3])
        x2 = (y[a + 2] - total(s2) - x3 * r2[a + 3]) * (1 / r2[a + 2])
        x1 = (y[a + 1] - total(s1) - x3 * r1[a + 3] - x2 * r1[a + 2]) * (1 / r1[a + 1])
        x0 = (y[a] - total(s0) - x3 * r0[a + 3] - x2 * r0[a + 2] - x1 * r0[a + 1]) * (1 / r0[a])
        y[a], y[a + 1], y[a + 2], y[a + 3] = x0, x1, x2, x3


@part
def eliminate(factor: Array, a: int, m: int) -> None:
    """Take the finished rows of R off row a, which holds a row of the matrix."""
    for k in range(0, a - 3, 4):
        r0, r1, r2, r3 = factor[k], factor[k + 1], factor[k + 2], factor[k + 3]
        _subtract_four(factor[a], r0, r1, r2, r3, r0[a], r1[a], r2[a], r3[a], a, m)
    for k in range(a - a % 4, a):
        add(factor[a], -factor[k, a], factor[k], a, m)


@part
def finish(row: Array, a: int, m: int) -> None:
    """Make an eliminated row a, whose pivot is positive, into a row of R."""
    scale = spread(1 / np.sqrt(row[a]))
    for k in range(a, m, WIDTH):
        store(row, k, m, scale * load(row, k, m))


@part
def delete(factor: Array, gone: int, m: int) -> None:
    """Remove a column from R, and make it triangular again by Givens rotations."""
    for a in range(gone + 1):
        for k in range(gone, m - 1, WIDTH):
            store(factor[a], k, m - 1, load(factor[a], k + 1, m))
    for a in range(gone, m - 1):
        top, bottom = factor[a], factor[a + 1]
        radius = np.sqrt(top[a] ** 2 + bottom[a + 1] ** 2)
        cos, sin = spread(top[a] / radius), spread(bottom[a + 1] / radius)
        for k in range(a, m - 1, WIDTH):
            upper, lower = load(top, k, m - 1), load(bottom, k + 1, m)
            store(top, k, m - 1, cos * upper + sin * lower)
            store(bottom, k, m - 1, cos * lower - sin * upper)


@part
def add_product(out: Array, sign: float, weights: Array, matrix: Array) -> None:
    """out += sign · weights @ matrix, skipping the zeros among the weights."""
    a = b = c = held = 0
    for d in range(len(weights)):
        if weights[d] == 0:
            continue
        if held < 3:
            a, b, c, held = d, a, b, held + 1
            continue
        wa, wb = -sign * weights[a], -sign * weights[b]
        wc, wd, held = -sign * weights[c], -sign * weights[d], 0
        _subtract_four(out, matrix[a], matrix[b], matrix[c], matrix[d], wa, wb, wc, wd, 0, len(out))
    for _ in range(held):
        add(out, sign * weights[a], matrix[a], 0, len(out))
        a, b = b, c


@part
def add(out: Array, weight: float, row: Array, start: int, stop: int) -> None:
    for k in range(start, stop, WIDTH):
        store(out, k, stop, load(out, k, stop) + spread(weight) * load(row, k, stop))


@part
def copy(out: Array, row: Array, start: int, stop: int) -> None:
    for k in range(start, stop, WIDTH):
        store(out, k, stop, load(row, k, stop))


@part
def dot(left: Array, right: Array, stop: int) -> float:
    sums = spread(0.0)
    for k in range(0, stop, WIDTH):
        sums = sums + load(left, k, stop) * load(right, k, stop)
    return total(sums)


@part
def peak(values: Array, stop: int) -> float:
    """The largest absolute value."""
    peaks = zero = spread(0.0)
    for k in range(0, stop, WIDTH):
        value = load(values, k, stop)
        peaks = larger(larger(value, zero - value), peaks)
    return largest(peaks)


@inlined
def _subtract_four(
    out: Array, r0: Array, r1: Array, r2: Array, r3: Array,
    x0: float, x1: float, x2: float, x3: float, start: int, stop: int,
) -> None:  # fmt: skip
    for k in range(start, stop, WIDTH):
        first = spread(x0) * load(r0, k, stop) + spread(x1) * load(r1, k, stop)
        second = spread(x2) * load(r2, k, stop) + spread(x3) * load(r3, k, stop)
        store(out, k, stop, load(out, k, stop) - (first + second))
