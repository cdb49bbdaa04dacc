"""The Newton step of the group penalty, by conjugate gradients in single precision.

A group with direction u adds SHIFT · I − KAPPA · uuᵀ to H. The preconditioner is about the inverse
of each group's own block, J = INVERSE · I + RADIAL · uuᵀ, corrected for a factor that the columns
share. Where most groups add little to H, one inverse for them all does better.
"""

from typing import NamedTuple

from parity.model.arrays import Array, Index
from parity.solver.kernels import inlined, part
from parity.solver.kernels.group_products import Hessian, clear, times
from parity.solver.kernels.lanes import (
    LANES,
    flat,
    get,
    larger,
    largest,
    put,
    root,
    spread,
    total,
    zero,
)

#: Tables, (K, w). FREE is 1 on the coordinates that move, and LEFT starts as the right-hand side.
FREE, UNIT, LEFT, STEP, SOLVED, DIRECTION, IMAGE, TABLES = range(8)
#: Rows, (w,).
SHIFT, KAPPA, INVERSE, RADIAL, ROWS = range(5)


class System(NamedTuple):
    hessian: Hessian
    inverse: Hessian  # about that of H plus a typical SHIFT, or empty
    spike: Array  # a, (w,), where a aᵀ is the part of H that dwarfs the rest; or empty
    small: Array  # (K + 2, K), in double precision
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
        if len(system.inverse.matrix):
            _soften(system, tables[LEFT])
            times(system.inverse, tables[SOLVED], face, face, tables[IMAGE], system.room)
            energy = _soften(system, tables[IMAGE])
        elif len(system.spike):
            if count == 0:
                _couple(system)
            energy -= _deflate(system)
        carried = zero(direction) + energy / previous
        for j in range(0, size, LANES):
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
    for j in range(0, step.shape[1], LANES):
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


@part
def _couple(system: System) -> None:
    """Set the first rows of `small` to (I + aᵀ J a)⁻¹, for Woodbury's identity."""
    unit, rows, small = system.tables[UNIT], system.rows, system.small
    for k in range(len(unit)):
        for other in range(k + 1):
            sums = zero(unit)
            for j in range(0, unit.shape[1], LANES):
                entry = get(rows[RADIAL], j) * get(unit[k], j) * get(unit[other], j)
                if other == k:
                    entry = entry + get(rows[INVERSE], j) * get(system.tables[FREE, k], j)
                sums = sums + entry * get(system.spike, j) * get(system.spike, j)
            small[k, other] = small[other, k] = total(sums) + (other == k)
    for k in range(len(unit)):  # Gauss–Jordan elimination, in place
        pivot, small[k, k] = small[k, k], 1.0
        for column in range(len(unit)):
            small[k, column] /= pivot
        for row in range(len(unit)):
            if row != k:
                factor, small[row, k] = small[row, k], 0.0
                for column in range(len(unit)):
                    small[row, column] -= factor * small[k, column]


@part
def _deflate(system: System) -> float:
    """Take J a (I + aᵀ J a)⁻¹ aᵀ SOLVED off SOLVED. Returns what that takes off LEFT · SOLVED."""
    tables, rows, small = system.tables, system.rows, system.small
    solved, unit, along, mix, fall = tables[SOLVED], tables[UNIT], small[-1], small[-2], 0.0
    for k in range(len(unit)):
        sums = zero(unit)
        for j in range(0, unit.shape[1], LANES):
            sums = sums + get(system.spike, j) * get(solved[k], j)
        along[k] = total(sums)
    for k in range(len(unit)):
        mix[k] = 0.0
        for other in range(len(unit)):
            mix[k] += small[k, other] * along[other]
        fall += mix[k] * along[k]
    for j in range(0, unit.shape[1], LANES):
        radial, spike = zero(unit), get(system.spike, j)
        for k in range(len(unit)):
            radial = radial + mix[k] * get(unit[k], j)
        radial, inverse = spike * radial * get(rows[RADIAL], j), spike * get(rows[INVERSE], j)
        for k in range(len(unit)):
            own = mix[k] * inverse * get(tables[FREE, k], j)
            put(solved[k], j, get(solved[k], j) - own - radial * get(unit[k], j))
    return fall


@part
def _soften(system: System, table: Array) -> float:
    """Set SOLVED to a table, shrunk across the stiff groups. Returns LEFT · SOLVED."""
    tables, rows = system.tables, system.rows
    unit, energy = tables[UNIT], zero(table)
    for j in range(0, table.shape[1], LANES):
        radial, kept = zero(table), root(1.0 - get(rows[KAPPA], j) * get(rows[INVERSE], j))
        for k in range(len(table)):
            radial = radial + get(table[k], j) * get(unit[k], j)
        for k in range(len(table)):
            value = kept * get(table[k], j) + (1.0 - kept) * radial * get(unit[k], j)
            put(tables[SOLVED, k], j, value * get(tables[FREE, k], j))
            energy = energy + value * get(tables[LEFT, k], j)
    return total(energy)


@inlined
def _curve(system: System) -> float:
    """Add the penalty's part to IMAGE. Returns DIRECTION · IMAGE."""
    tables, rows = system.tables, system.rows
    direction, image, unit = tables[DIRECTION], tables[IMAGE], tables[UNIT]
    bend = zero(image)
    for j in range(0, image.shape[1], LANES):
        radial, shift = zero(image), get(rows[SHIFT], j)
        for k in range(len(image)):
            radial = radial + get(direction[k], j) * get(unit[k], j)
        radial = radial * get(rows[KAPPA], j)
        for k in range(len(image)):
            value = get(image[k], j) + shift * get(direction[k], j) - radial * get(unit[k], j)
            put(image[k], j, value * get(tables[FREE, k], j))
            bend = bend + value * get(direction[k], j)
    return total(bend)
