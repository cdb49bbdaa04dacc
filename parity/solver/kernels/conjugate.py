"""The Newton step of the group penalty, by conjugate gradients in single precision.

A group with direction u adds SHIFT · I − KAPPA · uuᵀ to H. The preconditioner, about the inverse of
its own block, is INVERSE · I + RADIAL · uuᵀ.
"""

from typing import NamedTuple

from parity.model.arrays import Array, Index
from parity.solver.kernels import inlined, part
from parity.solver.kernels.group_products import RUN, Hessian, clear, get, put, times
from parity.solver.kernels.lanes import flat, larger, largest, spread, total, zero

#: Tables, (K, w). FREE is 1 on the coordinates that move, and LEFT starts as the right-hand side.
FREE, UNIT, LEFT, STEP, SOLVED, DIRECTION, IMAGE, TABLES = range(8)
#: Rows, (w,).
SHIFT, KAPPA, INVERSE, RADIAL, ROWS = range(5)


class System(NamedTuple):
    hessian: Hessian
    tables: Array
    rows: Array
    room: Array  # space for `times`
    picks: Index  # (2, w): space for a list of groups, and all of them
    scales: Array  # (K,): what a residual in each output is multiplied by


@part
def solve(system: System, face: Array, accuracy: float, limit: int) -> int:
    """Find STEP, until the preconditioned residual is within `accuracy`. Returns the steps taken.

    `face` lists the groups that have a free coordinate.
    """
    tables, size = system.tables, system.tables[STEP].size
    direction, solved = flat(tables[DIRECTION], size), flat(tables[SOLVED], size)
    clear(flat(tables[STEP], size))
    clear(direction)
    length, previous = 0.0, 1.0
    for count in range(limit):
        energy, worst = _advance(system, length)
        if not (energy > 0 and (worst > accuracy or count == 0)):
            return count
        carried = zero(direction) + energy / previous
        for j in range(0, size, RUN):
            put(direction, j, get(solved, j) + carried * get(direction, j))
        times(system.hessian, tables[DIRECTION], face, face, tables[IMAGE], system.room)
        bend = _curve(system)
        if not bend > 1e-7 * energy:  # which single precision cannot tell from 0
            return count + 1
        length, previous = energy / bend, energy
    return limit


@inlined
def _advance(system: System, length: float) -> tuple[float, float]:
    """Move along DIRECTION and precondition LEFT. Returns LEFT · SOLVED and SOLVED's peak."""
    tables, rows = system.tables, system.rows
    step, left, unit = tables[STEP], tables[LEFT], tables[UNIT]
    energy = peak = nought = zero(step)
    for j in range(0, step.shape[1], RUN):
        radial = nought
        for k in range(len(step)):
            put(step[k], j, get(step[k], j) + length * get(tables[DIRECTION, k], j))
            value = get(left[k], j) - length * get(tables[IMAGE, k], j)
            put(left[k], j, value)
            radial = radial + value * get(unit[k], j)
        radial, inverse = radial * get(rows[RADIAL], j), get(rows[INVERSE], j)
        for k in range(len(step)):
            value = inverse * get(left[k], j) + radial * get(unit[k], j)
            put(tables[SOLVED, k], j, value)
            energy = energy + value * get(left[k], j)
            peak = larger(larger(value, nought - value) * spread(system.scales[k]), peak)
    return total(energy), largest(peak)


@inlined
def _curve(system: System) -> float:
    """Add the penalty's part to IMAGE. Returns DIRECTION · IMAGE."""
    tables, rows = system.tables, system.rows
    direction, image, unit = tables[DIRECTION], tables[IMAGE], tables[UNIT]
    bend = zero(image)
    for j in range(0, image.shape[1], RUN):
        radial, shift = zero(image), get(rows[SHIFT], j)
        for k in range(len(image)):
            radial = radial + get(direction[k], j) * get(unit[k], j)
        radial = radial * get(rows[KAPPA], j)
        for k in range(len(image)):
            value = get(image[k], j) + shift * get(direction[k], j) - radial * get(unit[k], j)
            put(image[k], j, value * get(tables[FREE, k], j))
            bend = bend + value * get(direction[k], j)
    return total(bend)
