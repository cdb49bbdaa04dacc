"""One sweep of coordinate descent on a weighted least-squares model with sparse columns.

The unknowns are *moves* from sixteen solutions, one in each lane, in single precision. The pulls
that they start from are doubles, and the penalty is taken off those before they are rounded, so
errors are in proportion to the moves. Where the model has a level, that is kept at its optimum,
which centres the columns implicitly.
"""

from typing import Any, NamedTuple

import numpy as np

from parity.model.arrays import Array, Index
from parity.solver.kernels import inlined, part
from parity.solver.kernels.lanes import larger, magnitude, smaller, zero
from parity.solver.kernels.optimality import Point, shrink, singles
from parity.solver.kernels.shuffles import halves, joined
from parity.solver.kernels.sparse import Columns, add_up, dot, push, set_vector, vector

#: What is kept for each coordinate: its move, Σ h x, 1 / curvature, the pulls at the start if it is
#: to end above zero and if below, and the moves to zero and, if there are any, to its limits.
MOVE, WEIGHTED, RATE, UP, DOWN, ZERO, LOW, HIGH = range(8)
#: What is kept for each output: the level's move, and 1 / Σ h, or 0 if there is no level.
SHIFT, LIGHTNESS = range(2)


class Model(NamedTuple):
    """m coordinates, by output: those of output k are from bounds[k] to bounds[k + 1]."""

    x: Columns  # one for each coordinate
    places: Index  # (m,), in the point
    bounds: Index
    order: Index  # (m,), in which they are swept
    ridge: Array  # (m,): l2 times the first lambda
    by_coordinate: Array  # (m, 6 or 8, 16)
    by_output: Array  # (K, 2, 16)
    #: (K, n, 16): how far the slopes' moves have lowered η. Classes add one table: Σₖ pₖ times the
    #: fall of class k, with its level. Grouped classes add K: the falls at the last coupling.
    falls: Array


@part
def sweep(model: Model, point: Point, k: int, weights: Array | None, relaxation: Any) -> Any:
    """Take an over-relaxed step in each coordinate of one output. Returns each lane's longest."""
    x, falls, lambdas = model.x, model.falls[k], vector(point.fractions, 0)
    shift, worst = vector(model.by_output[k], SHIFT), zero(falls)
    for turn in range(np.uintp(model.bounds[k]), np.uintp(model.bounds[k + 1])):
        c = np.uintp(model.order[turn])
        own = model.by_coordinate[c]
        move, weighted, rate = (
            vector(own, MOVE),
            vector(own, WEIGHTED),
            vector(own, RATE) * relaxation,
        )
        pull = dot(x, c, falls, None) if weights is None else dot(x, c, falls, weights[k])
        pull = pull - (lambdas * model.ridge[c] * move + shift * weighted)
        up, down = move + rate * vector(own, UP), move + rate * vector(own, DOWN)
        moved = larger(smaller(vector(own, ZERO), down + rate * pull), up + rate * pull)
        if len(own) > LOW:
            moved = smaller(larger(moved, vector(own, LOW)), vector(own, HIGH))
        shift = shift + take(model, k, c, moved)
        worst = larger(worst, magnitude(move - moved))
    set_vector(model.by_output[k], SHIFT, shift)
    return worst


@part
def sweep_classes(
    model: Model, point: Point, weights: Array, shares: Array, relaxation: Any
) -> Any:
    """Sweep each class in turn, where a row's Hessian is w (diag p − p pᵀ) for the `shares` p.

    To class k, a fall of t in Σ p η over the others is a rise of t / (1 − pₖ) in its own η.
    """
    worst, total = zero(shares), model.falls[-1]
    for k, p in enumerate(shares):
        falls, shift, pull = model.falls[k], vector(model.by_output[k], SHIFT), zero(total)
        for i in range(len(falls)):
            others = vector(total, i) - vector(p, i) * (vector(falls, i) - shift)
            fall = vector(falls, i) - others / larger(1.0 - vector(p, i), 1e-5)
            set_vector(total, i, others)
            set_vector(falls, i, fall)
            pull = pull + fall * vector(weights[k], i)
        fit_level(model, point, k, pull)
        worst = larger(worst, sweep(model, point, k, weights, relaxation))
        shift = vector(model.by_output[k], SHIFT)
        for i in range(len(falls)):
            fall = vector(falls, i) + vector(total, i) / larger(1.0 - vector(p, i), 1e-5)
            set_vector(falls, i, fall)
            set_vector(total, i, vector(total, i) + vector(p, i) * (fall - shift))
    return worst


@part
def sweep_groups(
    model: Model, point: Point, weights: Array | None, relaxation: Any, room: Array
) -> Any:
    """Step in each column's outputs together. The norm is not linear, so that is done in doubles.

    Every output has the same columns. `room` is (3, K + 1, 8).
    """
    x, table, count, outputs = model.x, model.by_coordinate, model.bounds[1], len(model.by_output)
    worst, group = zero(table), room[:2]
    # Only least squares has no weights. Classes without limits are best with a mean slope of 0.
    centred = weights is not None and table.shape[1] == LOW
    for c in model.order[:count]:
        place = model.places[c]
        b, rates = point.values[1 + place], halves(vector(table[c], RATE) * relaxation)
        for k in range(outputs):
            own, falls = table[k * count + c], model.falls[k]
            pull = dot(x, c, falls, None) if weights is None else dot(x, c, falls, weights[k])
            pull = pull - vector(model.by_output[k], SHIFT) * vector(own, WEIGHTED)
            pulls = halves(pull + singles(point.pulls[0, k]) * x.centres[c])
            moves = halves(vector(own, MOVE))
            for half in range(2):
                step = rates[half] * (vector(point.pulls[1 + place, k], half) + pulls[half])
                set_vector(group[half], k, vector(b[k], half) + moves[half] + step)
        for half in range(2):
            if centred:
                _centre(group[half, :outputs])
            strength = rates[half] * vector(point.lambdas, half)
            shrink(point.terms, point.columns[place], strength, group[half, :outputs], room[2])
        for k in range(outputs):
            own, level = table[k * count + c], model.by_output[k]
            moved = joined(
                vector(group[0], k) - vector(b[k], 0), vector(group[1], k) - vector(b[k], 1)
            )
            worst = larger(worst, magnitude(moved - vector(own, MOVE)))
            set_vector(level, SHIFT, vector(level, SHIFT) + take(model, k, k * count + c, moved))
    return worst


@inlined
def _centre(group: Array) -> None:
    total = add_up(group)
    for k in range(len(group)):
        set_vector(group, k, vector(group, k) - total / float(len(group)))


@part
def couple(model: Model, point: Point, weights: Array, shares: Array) -> None:
    """After a sweep of grouped classes, make the falls give the pulls of w (diag p − p pᵀ).

    The sweep has taken the Hessian to be the weights 2 w p (1 − p), which are never less.
    """
    falls, before = model.falls[: len(shares)], model.falls[len(shares) :]
    for i in range(falls.shape[1]):
        mean = zero(falls)
        for k, p in enumerate(shares):
            change = vector(falls[k], i) - vector(model.by_output[k], SHIFT) - vector(before[k], i)
            set_vector(falls[k], i, change)
            mean = mean + vector(p, i) * change
        for k, p in enumerate(shares):
            felt = (vector(falls[k], i) - mean) / larger(2.0 - 2.0 * vector(p, i), 1e-5)
            set_vector(before[k], i, vector(before[k], i) + felt)
            set_vector(falls[k], i, vector(before[k], i) + vector(model.by_output[k], SHIFT))
    for k in range(len(shares)):
        pull = zero(falls)
        for i in range(falls.shape[1]):
            pull = pull + vector(falls[k], i) * vector(weights[k], i)
        fit_level(model, point, k, pull)


@inlined
def take(model: Model, k: int, c: int, moved: Any) -> Any:
    """Change a coordinate's move. Returns the change that this calls for in the level."""
    own = model.by_coordinate[c]
    back = vector(own, MOVE) - moved
    set_vector(own, MOVE, moved)
    push(model.x, c, back, model.falls[k])
    return back * (vector(own, WEIGHTED) * vector(model.by_output[k], LIGHTNESS))


@inlined
def fit_level(model: Model, point: Point, k: int, pull: Any) -> None:
    """Put the level at its optimum, given Σ h falls."""
    own = model.by_output[k]
    set_vector(own, SHIFT, (singles(point.pulls[0, k]) + pull) * vector(own, LIGHTNESS))
