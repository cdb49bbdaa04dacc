"""Correcting sixteen solutions by sweeps, with remedies where they turn out slow."""

from typing import Any

from parity.model.arrays import Array
from parity.solver.kernels import LOWER, inlined, kernel, part
from parity.solver.kernels.hastening import Past, carry_on, mix, shuffle
from parity.solver.kernels.lanes import WIDTH, larger, largest, magnitude, smaller, zero
from parity.solver.kernels.optimality import Point, pulls_beside, singles
from parity.solver.kernels.shuffles import halves, joined
from parity.solver.kernels.sparse import RUN, add_up, set_vector, vector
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
    couple,
    fit_level,
    sweep,
    sweep_classes,
    sweep_groups,
)

#: How the sweeps are made. Each is tried once the one before has failed to deliver.
PLAIN, MIXED, CARRIED, SHUFFLED, CAUTIOUS = range(5)
#: Remedies magnify rounding, so with one the steps are not shrunk to less than this share.
_FINEST = 1e-4


@kernel
def describe(
    model: Model, point: Point, weights: Array | None, has_level: bool, least: Array
) -> None:
    """Set WEIGHTED and LIGHTNESS, put the curvature in RATE, and its least lane in `least`.

    `weights` are (K, n, 16). None stands for those that the columns were standardised under.
    """
    x, nothing = model.x, zero(model.falls)
    for k, level in enumerate(model.by_output):
        mass = nothing + 1.0 if weights is None else add_up(weights[k]) + 1e-30
        lightness = 1.0 / mass if has_level else nothing
        set_vector(level, LIGHTNESS, lightness)
        for c in range(model.bounds[k], model.bounds[k + 1]):
            first, curvature = nothing + x.centres[c], nothing + 1.0
            if weights is not None:
                first = second = nothing
                for start in range(x.starts[c], x.stops[c], RUN):
                    run = nothing
                    for entry in range(start, min(start + RUN, x.stops[c])):
                        weighted = vector(weights[k], x.rows[entry]) * x.values[entry]
                        run, second = run + weighted, second + weighted * x.values[entry]
                    first = first + run
                curvature = larger(second - first * first * lightness, second * 1e-5)
            least[point.columns[model.places[c]], k] = min(1e-300 - largest(0.0 - curvature), 1.0)
            set_vector(model.by_coordinate[c], WEIGHTED, first)
            set_vector(model.by_coordinate[c], RATE, curvature + 1e-30)


@kernel
def correct(
    model: Model,
    point: Point,
    weights: Array | None,
    shares: Array | None,
    room: Array | None,
    past: Past,
    way: int,
    at_first: float,
    reduction: float,
    limit: int,
) -> tuple[int, float, float]:
    """Move the point until steps are `reduction` times the first, or for `limit` sweeps.

    Classes have `shares`, and groups have `room`. It starts in the given `way`, over-relaxed by the
    factor `at_first`. Returns the number of sweeps, and the last step and the longest move, each
    over the first step.
    """
    _prepare(model, point, room)
    for k, level in enumerate(model.by_output):
        if shares is None:
            fit_level(model, point, k, zero(level))
        else:
            set_vector(level, SHIFT, zero(level))
    relaxation = zero(model.falls) + at_first
    count, first, worst, promised, mark = 0, 0.0, 0.0, 0.0, 0.0
    foreseen = share = zero(model.falls)
    while True:
        steps = _sweep(model, point, weights, shares, room, relaxation)
        last, worst, count = worst, largest(steps), count + 1
        first, mark = max(first, worst), mark if count > 1 else worst
        goal = first * max(reduction, (way > PLAIN) * _FINEST)
        ahead = worst * worst / last if way == PLAIN and worst < last else worst
        if count == limit or not ahead > goal:
            break
        # In a lane that is done, a remedy would only chase rounding where the loss is flat.
        live = larger(smaller(steps * (3 / goal) - 1.0, 1.0), 0.0)
        was = way
        if way == PLAIN and count > 1 and worst > 0.5 * last:
            way, mark = CARRIED, worst
        elif promised > 10:  # the steps should have shrunk by e to that power
            way += worst > mark * (0.1 if way < SHUFFLED else 1)
            promised, mark = 0.0, worst
        if way == MIXED:
            foreseen, promised = mix(model, past, foreseen, count, live), promised + 0.4
        elif MIXED < way < CAUTIOUS:
            fresh = count == 1 or was < CARRIED
            share = carry_on(model, past, live * (1.0 - share) / (1.0 + share), fresh)
            share = share * (0.72 if way == CARRIED else 0.5)
            relaxation = 1.0 + (1.0 - share) * (0.32 if way == CARRIED else 0.0)
            promised -= largest(0.0 - share)
        if way >= SHUFFLED:
            shuffle(model, count)
    return count, worst / (first + 1e-30), _apply(model, point) / (first + 1e-30)


@inlined
def _sweep(
    model: Model,
    point: Point,
    weights: Array | None,
    shares: Array | None,
    room: Array | None,
    relaxation: Any,
) -> Any:
    if room is not None:
        worst = sweep_groups(model, point, weights, relaxation, room)
        if shares is not None:
            couple(model, point, weights, shares)
        return worst
    if shares is not None:
        return sweep_classes(model, point, weights, shares, relaxation)
    return sweep(model, point, 0, weights, relaxation)


@part
def _prepare(model: Model, point: Point, room: Array | None) -> None:
    table, count = model.by_coordinate, model.bounds[1]
    for k in range(len(model.by_output)):
        for c in range(model.bounds[k], model.bounds[k + 1]):
            own, place = table[c], model.places[c]
            b, j = point.values[1 + place, k], point.columns[place]
            set_vector(own, MOVE, zero(own))
            set_vector(own, ZERO, 0.0 - singles(b))
            for slot in range(LOW, len(own)):
                limit = point.terms[LOWER + slot - LOW, k, j]
                set_vector(own, slot, joined(limit - vector(b, 0), limit - vector(b, 1)))
            if room is None:
                first, second = pulls_beside(point, k, place, 0), pulls_beside(point, k, place, 1)
                uncentring = singles(point.pulls[0, k]) * model.x.centres[c]
                set_vector(own, UP, joined(first[0], second[0]) + uncentring)
                set_vector(own, DOWN, joined(first[1], second[1]) + uncentring)
                set_vector(
                    own,
                    RATE,
                    1.0 / (vector(own, RATE) + vector(point.fractions, 0) * model.ridge[c]),
                )
            else:  # a group takes one step, of one length
                rate, common = 1.0 / vector(own, RATE), table[c - k * count]
                set_vector(common, RATE, smaller(rate, vector(common, RATE)) if k else rate)


@part
def _apply(model: Model, point: Point) -> float:
    """Add the moves, and return the longest. One that reaches zero or a limit does so exactly."""
    longest = zero(model.falls)
    for k, level in enumerate(model.by_output):
        for half, shift in enumerate(halves(vector(level, SHIFT))):
            set_vector(point.values[0, k], half, vector(point.values[0, k], half) + shift)
        for c in range(model.bounds[k], model.bounds[k + 1]):
            own, place = model.by_coordinate[c], model.places[c]
            b, move = point.values[1 + place, k], vector(own, MOVE)
            longest = larger(longest, magnitude(move))
            moves, reach = halves(move), halves(magnitude(move - vector(own, ZERO)))
            for half in range(2):
                most = reach[half] * 1e100
                set_vector(
                    b, half, larger(smaller(vector(b, half) + moves[half], most), 0.0 - most)
                )
            for slot in range(LOW, len(own)):
                for lane in range(2 * WIDTH):
                    if own[MOVE, lane] == own[slot, lane]:
                        b[lane] = point.terms[LOWER + slot - LOW, k, point.columns[place]]
    return float(largest(longest))
