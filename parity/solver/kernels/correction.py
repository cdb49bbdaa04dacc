"""Correcting sixteen solutions by sweeps, which momentum hastens once they turn out slow.

If a sweep takes the share μ off the slowest error, the best momentum is (1 − √μ) / (1 + √μ), and
the share becomes about √μ. Each lane estimates μ as the change in its step over that in its start.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array
from parity.solver.kernels import LOWER, inlined, kernel, part
from parity.solver.kernels.lanes import WIDTH, halves, joined, larger, largest, root, smaller, zero
from parity.solver.kernels.optimality import Point, pulls_beside, singles
from parity.solver.kernels.sparse import get, magnitude, put
from parity.solver.kernels.sweeps import (
    DOWN,
    LIGHTNESS,
    LOW,
    MOVE,
    RATE,
    SHIFT,
    UP,
    WEIGHTED,
    ZERO,
    Model,
    centre_rows,
    fit_level,
    sweep,
    sweep_classes,
    sweep_groups,
)

#: How the sweeps are made. Each is tried once the one before has failed to deliver.
PLAIN, HASTENED, SHUFFLED, CAUTIOUS = range(4)


class Past(NamedTuple):
    """Room for what momentum remembers."""

    #: (m + K, 3, 16), for the slopes and levels: the last move, the last start, and its change.
    moves: Array
    falls: NDArray[np.float32]


@kernel
def describe(
    model: Model, point: Point, weights: Array | None, has_level: bool, least: Array
) -> None:
    """Set WEIGHTED and LIGHTNESS, put the curvature in RATE, and its least lane in `least`.

    `weights` are (K, n, 16). None stands for those that the columns were standardised under.
    """
    x, nothing = model.x, zero(model.falls)
    for k, level in enumerate(model.by_output):
        mass = nothing + (1.0 if weights is None else 1e-30)
        if weights is not None:
            for i in range(weights.shape[1]):
                mass = mass + get(weights[k], i)
        lightness = 1.0 / mass if has_level else nothing
        put(level, LIGHTNESS, lightness)
        for c in range(model.bounds[k], model.bounds[k + 1]):
            first, curvature = nothing + x.centres[c], nothing + 1.0
            if weights is not None:
                first = second = nothing
                for entry in range(x.starts[c], x.stops[c]):
                    weighted = get(weights[k], x.rows[entry]) * x.values[entry]
                    first, second = first + weighted, second + weighted * x.values[entry]
                curvature = larger(second - first * first * lightness, second * 1e-5)
            least[point.columns[model.places[c]], k] = min(1e-300 - largest(0.0 - curvature), 1.0)
            put(model.by_coordinate[c], WEIGHTED, first)
            put(model.by_coordinate[c], RATE, curvature + 1e-30)


@kernel
def correct(
    model: Model,
    point: Point,
    weights: Array | None,
    shares: Array | None,
    room: Array | None,
    past: Past,
    at_first: float,
    reduction: float,
    limit: int,
) -> int:
    """Move the point until steps are `reduction` times the first, or for `limit` sweeps.

    Classes have `shares`, and groups have `room`. Steps are over-relaxed by the factor `at_first`
    until momentum starts. Returns the number of sweeps.
    """
    _prepare(model, point, room)
    for k, level in enumerate(model.by_output):
        if shares is None:
            fit_level(model, point, k, zero(level))
        else:
            put(level, SHIFT, zero(level))
    relaxation, way = zero(model.falls) + at_first, PLAIN
    count, first, worst, promised, mark = 0, 0.0, 0.0, 0.0, 0.0
    while True:
        last, count = worst, count + 1
        worst = _sweep(model, point, weights, shares, room, relaxation)
        first = max(first, worst)
        ahead = worst * worst / last if worst < last else worst
        if count == limit or not ahead > first * reduction:
            break
        if way == PLAIN and count > 1 and worst > 0.5 * last:
            way, mark = HASTENED, worst
            _hasten(model, past, zero(model.falls), True)
        elif PLAIN < way < CAUTIOUS:
            share = _share(model, past) * (0.72 if way == HASTENED else 0.5)
            promised -= largest(0.0 - share)
            if promised > 10:
                if worst > mark * (0.1 if way == HASTENED else 1):
                    if worst < 1e-4 * first:  # single precision can do no more
                        break
                    way += 1
                promised, mark = 0.0, worst
            relaxation = 1.0 + (1.0 - share) * (0.32 if way == HASTENED else 0.0)
            _hasten(model, past, (1.0 - share) / (1.0 + share), False)
        if way >= SHUFFLED:
            _shuffle(model, count)
    _apply(model, point)
    return count


@inlined
def _sweep(
    model: Model,
    point: Point,
    weights: Array | None,
    shares: Array | None,
    room: Array | None,
    relaxation: Any,
) -> float:
    if room is not None:
        worst = sweep_groups(model, point, weights, relaxation, room)
        if shares is not None:
            centre_rows(model, point, weights, shares)
        return float(worst)
    if shares is not None:
        return float(sweep_classes(model, point, weights, shares, relaxation))
    return float(sweep(model, point, 0, weights, relaxation))


@part
def _prepare(model: Model, point: Point, room: Array | None) -> None:
    table, count = model.by_coordinate, model.bounds[1]
    for k in range(len(model.by_output)):
        for c in range(model.bounds[k], model.bounds[k + 1]):
            own, place = table[c], model.places[c]
            b, j = point.values[1 + place, k], point.columns[place]
            put(own, MOVE, zero(own))
            put(own, ZERO, 0.0 - singles(b))
            for slot in range(LOW, len(own)):
                limit = point.terms[LOWER + slot - LOW, k, j]
                put(own, slot, joined(limit - get(b, 0), limit - get(b, 1)))
            if room is None:
                first, second = pulls_beside(point, k, place, 0), pulls_beside(point, k, place, 1)
                uncentring = singles(point.pulls[0, k]) * model.x.centres[c]
                put(own, UP, joined(first[0], second[0]) + uncentring)
                put(own, DOWN, joined(first[1], second[1]) + uncentring)
                put(own, RATE, 1.0 / (get(own, RATE) + singles(point.lambdas) * model.ridge[c]))
            else:  # a group takes one step, of one length
                rate, common = 1.0 / get(own, RATE), table[c - k * count]
                put(common, RATE, smaller(rate, get(common, RATE)) if k else rate)


@part
def _share(model: Model, past: Past) -> Any:
    """√μ."""
    steps = starts = zero(model.falls) + 1e-36
    for c, own in enumerate(model.by_coordinate):
        change = get(past.moves[c], 2)
        turn = get(own, MOVE) - get(past.moves[c], 0) - change
        steps, starts = steps + turn * turn, starts + change * change
    return smaller(root(root(steps / starts)), 1.0)


@part
def _hasten(model: Model, past: Past, momentum: Any, fresh: bool) -> None:
    """Carry on in the direction of the last sweep."""
    for c, own in enumerate(model.by_coordinate):
        kept = past.moves[c]
        start = _carried(own, kept, MOVE, momentum, fresh)
        put(kept, 2, start if fresh else start - get(kept, 1))
        put(kept, 1, start)
    for k, level in enumerate(model.by_output):
        _carried(level, past.moves[len(model.places) + k], SHIFT, momentum, fresh)
    for i in range(model.falls.shape[0] * model.falls.shape[1]):
        _carried(model.falls, past.falls, i, momentum, fresh)


@inlined
def _carried(table: Array, past: Array, i: int, momentum: Any, fresh: bool) -> Any:
    value = get(table, i)
    ahead = value if fresh else value + momentum * (value - get(past, i))
    put(past, i, value)
    put(table, i, ahead)
    return ahead


@part
def _shuffle(model: Model, seed: int) -> None:
    """Columns that are all correlated are solved far sooner in a new order each time."""
    order, state = model.order, seed
    for k in range(len(model.by_output)):
        for c in range(model.bounds[k], model.bounds[k + 1]):
            state = (state * 6364136223846793005 + 1442695040888963407) & (1 << 62) - 1
            other = c - ((state >> 31) * (c + 1 - model.bounds[k]) >> 31)
            order[c], order[other] = order[other], order[c]


@part
def _apply(model: Model, point: Point) -> None:
    """Add the moves. One that reaches zero or a limit in singles does so exactly."""
    for k, level in enumerate(model.by_output):
        for half, shift in enumerate(halves(get(level, SHIFT))):
            put(point.values[0, k], half, get(point.values[0, k], half) + shift)
        for c in range(model.bounds[k], model.bounds[k + 1]):
            own, place = model.by_coordinate[c], model.places[c]
            b, move = point.values[1 + place, k], get(own, MOVE)
            moves, reach = halves(move), halves(magnitude(move - get(own, ZERO)))
            for half in range(2):
                most = reach[half] * 1e100
                put(b, half, larger(smaller(get(b, half) + moves[half], most), 0.0 - most))
            for slot in range(LOW, len(own)):
                for lane in range(2 * WIDTH):
                    if own[MOVE, lane] == own[slot, lane]:
                        b[lane] = point.terms[LOWER + slot - LOW, k, point.columns[place]]
