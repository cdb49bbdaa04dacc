"""The sweep operator (Goodnight, 1979) on a symmetric table of singles."""

import numpy as np

from parity.model.arrays import Array, Index, Mask
from parity.solver.kernels import kernel, part
from parity.solver.kernels.lanes import load, store, width
from parity.solver.kernels.products import accumulate, mirror, zeros

#: The table's side is a multiple of this.
TILE = 64
#: A smaller pivot would leave too few digits.
LEAST = 1e-4
#: Pivots that are applied to the table together.
_PANEL = 32


@kernel
def fill(table: Array, scales: Array, hessian: Array, ridge: Array) -> None:
    """Write H + diag(ridge) with a unit diagonal, and the scales that give it one."""
    for j in range(len(scales)):
        scales[j] = 1 / np.sqrt(hessian[j, j] + ridge[j] + 1e-100)
    for j in range(len(scales)):
        row, source = table[j], hessian[j]
        for k in range(len(scales)):
            row[k] = source[k] * scales[j] * scales[k]
        row[j] = 1.0


@kernel
def pivot(table: Array, swept: Mask, coordinates: Index) -> float:
    """Sweep these coordinates out, or back in if they are out. Returns the least pivot.

    One that nearly depends on those swept out stays as it is.
    """
    multipliers = np.zeros((len(table), _PANEL), np.float32)
    half = len(coordinates) > 2 * _PANEL  # then mirroring one triangle is the quicker
    rows, held, least = zeros(_PANEL, table.shape[1], table), 0, 1.0
    for place in range(len(coordinates)):
        j = coordinates[place]
        sign, row = -1.0 if swept[j] else 1.0, rows[held]
        _current_row(table, multipliers, rows[:held], j, row)
        size = row[j]
        if sign < 0 or size > LEAST:
            swept[j], least = sign > 0, min(least, abs(size))
            # With these two changes, one outer product also sets the pivot's own row and column.
            row[j] -= sign
            table[j, j] -= 2 * sign
            rate = np.float32(-1 / size)
            for k in range(len(table)):
                multipliers[k, held] = row[k] * rate
            held += 1
        if held == _PANEL or place == len(coordinates) - 1:
            for top in range(0, len(table), TILE):
                some = slice(top, top + TILE)
                accumulate(multipliers[some], rows[:held], table[some], top * half, len(table))
            held = 0
    if half:
        mirror(table)
    return least


@part
def _current_row(table: Array, multipliers: Array, held: Array, j: int, row: Array) -> None:
    """Row j, from the upper triangle and the pivots that are not applied to it yet."""
    size = len(table)
    for k in range(j):
        row[k] = table[k, j]
    for k in range(j, size, width(row)):
        store(row, k, size, load(table[j], k, size))
    for k in range(0, size, 2 * width(row)):
        after = k + width(row)
        first, second = load(row, k, size), load(row, after, size)
        for a in range(len(held)):
            first = first + multipliers[j, a] * load(held[a], k, size)
            second = second + multipliers[j, a] * load(held[a], after, size)
        store(row, k, size, first)
        store(row, after, size, second)
