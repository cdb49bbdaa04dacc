"""The parts of a semismooth Newton step that are in double precision, eight groups at a time."""

from typing import Any, NamedTuple

from parity.model.arrays import Array, Index
from parity.solver.kernels import L1, L2, LOWER, UPPER, inlined, part
from parity.solver.kernels.conjugate import FREE, INVERSE, KAPPA, LEFT, RADIAL, SHIFT, UNIT
from parity.solver.kernels.group_penalty import prox
from parity.solver.kernels.lanes import (
    WIDTH,
    above,
    get,
    larger,
    largest,
    magnitude,
    put,
    root,
    smaller,
    spread,
    total,
)

#: Tables, (K, w), after the three that `conjugate` is given.
POINT, PULL, TARGET, TRIAL, MOVE, TABLES = range(LEFT + 1, LEFT + 7)
#: A group's curvature over H's diagonal: less than 1, since other groups give way to it.
_YIELD = 0.4
#: More curvature across a group than this many times H's would swamp H in single precision.
_STIFFEST = 1e3
#: A group that would enter by less than this stays at zero.
_DUST = 2e-14


class Model(NamedTuple):
    """The problem, with w padded to whole lanes, and space to work in."""

    terms: Array  # (4, K, w)
    diagonal: Array  # (w,): H's, averaged over the outputs
    limited: Index  # the groups that have limits
    centring: Array  # (w,): 1 / K for a group whose mean is 0 at the optimum, and otherwise 0
    scales: Array  # (K,): what a violation in each output is multiplied by
    tables: Array
    rows: Array  # for `conjugate`
    group: Array  # (K,)


@part
def aim(model: Model, lam: float, damping: float) -> None:
    """Set TARGET by a proximal gradient step, and FREE where it is within the limits."""
    tables, terms, group = model.tables, model.terms, model.group
    point, pull, target = tables[POINT], tables[PULL], tables[TARGET]
    for j in range(0, point.shape[1], WIDTH):
        rate, squares = 1.0 / (get(model.diagonal, j) * (_YIELD + damping)), spread(1e-300)
        for k in range(len(point)):
            value = get(point[k], j) + rate * get(pull[k], j)
            squares = squares + value * value
            put(target[k], j, value)
        norm = root(squares)
        excess = larger(norm - rate * lam * get(terms[L1, 0], j), 0.0)
        kept = (
            excess
            * above(excess, _DUST * larger(rate, 1.0))
            / (norm + norm * rate * lam * get(terms[L2, 0], j))
        )
        for k in range(len(point)):
            put(target[k], j, kept * get(target[k], j))
            put(tables[FREE, k], j, spread(1.0))
    for j in model.limited:
        step = 1 / (model.diagonal[j] * (_YIELD + damping))
        for k in range(len(group)):
            group[k] = point[k, j] + step * pull[k, j]
        prox(terms, j, step * lam, group)
        for k in range(len(group)):
            target[k, j] = group[k]
            tables[FREE, k, j] = terms[LOWER, k, j] < group[k] < terms[UPPER, k, j]


@part
def linearise(model: Model, lam: float, damping: float) -> tuple[float, float, float]:
    """State the Newton system at TARGET. Coordinates that are not free MOVE straight to it.

    Returns a bound on the violation, the longest of those moves, and what rounding could explain.
    """
    tables, terms, rows = model.tables, model.terms, model.rows
    point, target, unit, frees = tables[POINT], tables[TARGET], tables[UNIT], tables[FREE]
    worst = forced = bulk = spoilt = spread(0.0)
    for j in range(0, point.shape[1], WIDTH):
        squares = radial = along = farthest = spread(0.0)
        for k in range(len(point)):
            squares = squares + get(target[k], j) * get(target[k], j)
        kink, ridge = lam * get(terms[L1, 0], j), lam * get(terms[L2, 0], j)
        inverse, smooth = 1.0 / root(squares + 1e-300), _smooth(squares, kink)
        for k in range(len(point)):
            free, gap = get(frees[k], j) * smooth, get(target[k], j) - get(point[k], j)
            u = free * inverse * get(target[k], j)
            put(frees[k], j, free)
            put(unit[k], j, u)
            put(tables[MOVE, k], j, gap - free * gap)
            radial, along = radial + u * gap, along + u * u
            farthest = larger(magnitude(gap) * model.scales[k], farthest)
            forced = larger(magnitude(gap - free * gap) * model.scales[k], forced)
            bulk = larger(magnitude(get(point[k], j)) * model.scales[k], bulk)
            spoilt = spoilt + 0.0 * gap  # which keeps a NaN, unlike `larger`
        own = get(model.diagonal, j)
        level = own * (_YIELD + damping) + ridge
        kappa = smaller(kink * inverse, _STIFFEST * level)
        worst = larger(farthest * larger(level, 1.0), worst)
        for k in range(len(point)):
            value = (level + kappa) * (get(target[k], j) - get(point[k], j))
            put(tables[LEFT, k], j, get(frees[k], j) * value - kappa * radial * get(unit[k], j))
        put(rows[SHIFT], j, own * damping + ridge + kappa)
        put(rows[KAPPA], j, kappa)
        put(rows[INVERSE], j, 1.0 / (level + kappa))
        put(rows[RADIAL], j, kappa / ((level + kappa) * (level + kappa * (1.0 - along))))
    return largest(worst) + total(spoilt), largest(forced), 1e-15 * (2 + largest(bulk))


@part
def step(model: Model) -> None:
    """Set TRIAL to POINT + MOVE where it is free, and elsewhere to TARGET."""
    tables = model.tables
    for k in range(tables.shape[1]):
        for j in range(0, tables.shape[2], WIDTH):
            free, moved = (
                get(tables[FREE, k], j),
                get(tables[POINT, k], j) + get(tables[MOVE, k], j),
            )
            put(tables[TRIAL, k], j, free * moved + (1.0 - free) * get(tables[TARGET, k], j))


@part
def confine(model: Model, lam: float) -> tuple[float, float]:
    """Stop TRIAL at the limits, and at zero if it has turned against TARGET. Set MOVE to reach it.

    Returns the objective's change but for H's part, and the length of the move.
    """
    tables, terms = model.tables, model.terms
    point, trial = tables[POINT], tables[TRIAL]
    change = length = spread(0.0)
    for j in range(0, point.shape[1], WIDTH):
        along = mean = before = after = growth = spread(0.0)
        for k in range(len(point)):
            along = along + get(trial[k], j) * get(tables[TARGET, k], j)
            mean = mean + get(trial[k], j) * get(model.centring, j)
        l1 = get(terms[L1, 0], j)
        for k in range(len(point)):
            old, new = get(point[k], j), _smooth(along, lam * l1) * (get(trial[k], j) - mean)
            new = smaller(larger(new, get(terms[LOWER, k], j)), get(terms[UPPER, k], j))
            put(trial[k], j, new)
            put(tables[MOVE, k], j, new - old)
            gain = get(tables[PULL, k], j) * (new - old)
            change = change - gain - 1e-15 * magnitude(gain)  # so that rounding refuses no step
            before, after = before + old * old, after + new * new
            growth = growth + (new - old) * (new + old)
            length = larger(magnitude(new - old) * model.scales[k], length)
        rise = growth / (root(before) + root(after) + 1e-300)  # of the norm
        change = change + lam * (l1 * rise + 0.5 * get(terms[L2, 0], j) * growth)
    return total(change), largest(length)


@part
def accept(model: Model) -> None:
    """Go to TRIAL, where the pull is less by what MOVE now holds."""
    tables = model.tables
    pull, fall = tables[PULL], tables[MOVE]
    for j in range(0, pull.shape[1], WIDTH):
        mean = spread(0.0)
        for k in range(len(pull)):
            mean = mean + (get(pull[k], j) - get(fall[k], j)) * get(model.centring, j)
        for k in range(len(pull)):
            put(pull[k], j, get(pull[k], j) - get(fall[k], j) - mean)
            put(tables[POINT, k], j, get(tables[TRIAL, k], j))


@inlined
def _smooth(size: Any, kink: Any) -> Any:
    """1 where a group has some size or no kink, and otherwise 0."""
    return larger(above(size, 0.0), 1.0 - above(kink, 0.0))
