"""A Hessian in single precision, with a set S of its coordinates swept out (Goodnight, 1979).

With N the other coordinates and M = H_SS⁻¹, the table holds −M, M H_SN and the Schur complement
H_NN − H_NS M H_SN. H is first scaled to a unit diagonal.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array, Index
from parity.solver.kernels import kernel, part
from parity.solver.kernels.lanes import load, store, width
from parity.solver.kernels.products import accumulate, mirror, zeros

#: A coordinate is left at zero, solved for in each lane, or swept out.
ZERO, OPEN, SWEPT = range(3)
#: The table's side is a multiple of this.
TILE = 64
#: Pivots that are applied to the table together.
_PANEL = 32
#: A smaller pivot would leave too few digits.
_LEAST = 1e-4


class Tableau(NamedTuple):
    table: Array
    scales: Array  # (m,), which give H a unit diagonal
    roles: NDArray[np.int8]  # (m,)
    terms: Array  # (4, m): l1, l2, lower and upper


@kernel
def fill(tableau: Tableau, hessian: Array, ridge: Array) -> None:
    """Start from H + diag(ridge), with nothing swept out."""
    scales = tableau.scales
    for j in range(len(scales)):
        scales[j] = 1 / np.sqrt(hessian[j, j] + ridge[j] + 1e-100)
    for j in range(len(scales)):
        row, source = tableau.table[j], hessian[j]
        for k in range(len(scales)):
            row[k] = source[k] * scales[j] * scales[k]
        row[j] = 1.0


@kernel
def pivot(tableau: Tableau, coordinates: Index) -> float:
    """Sweep these coordinates out, or back in if they are out. Returns the least pivot.

    One that nearly depends on those swept out is left open.
    """
    table, roles, least = tableau.table, tableau.roles, 1.0
    multipliers = np.zeros((len(table), _PANEL), np.float32)
    half = len(coordinates) > 2 * _PANEL  # then mirroring one triangle is the quicker
    rows, held = zeros(_PANEL, table.shape[1], table), 0
    for place in range(len(coordinates)):
        j = coordinates[place]
        sign, row = -1.0 if roles[j] == SWEPT else 1.0, rows[held]
        _current_row(table, multipliers, rows[:held], j, row)
        size, roles[j] = row[j], OPEN
        if sign < 0 or size > _LEAST:
            if sign > 0:
                roles[j], least = SWEPT, min(least, size)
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
