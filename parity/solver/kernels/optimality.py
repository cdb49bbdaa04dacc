"""How far sixteen solutions on sparse columns are from optimal. Lanes are the last axis."""

from typing import Any, NamedTuple

import numpy as np

from parity.model.arrays import Array, Index
from parity.solver.kernels import L1, L2, LOWER, UPPER, inlined, kernel, part
from parity.solver.kernels.group_penalty import prox
from parity.solver.kernels.lanes import (
    WIDTH,
    flat,
    larger,
    largest,
    magnitude,
    root,
    smaller,
    spread,
    zero,
)
from parity.solver.kernels.shuffles import joined
from parity.solver.kernels.sparse import Columns, dot, set_vector, vector

#: A pull within this share of the L1 term is too near to leave out.
_NEAR = 0.03
_SINGLE = float(np.finfo(np.float32).eps)


class Point(NamedTuple):
    """Solutions on w columns."""

    columns: Index
    terms: Array  # (4, K, p): l1, l2, lower and upper
    lambdas: Array  # (16,)
    fractions: Array  # the lambdas over the first, since singles may not reach them themselves
    values: Array  # (1 + w, K, 16): the levels, with the columns not centred, and then the slopes
    pulls: Array  # the same shape, with the columns centred


@kernel
def screen(
    x: Columns, point: Point, residuals: Array, factors: Array, grouped: bool, room: Array
) -> Array:
    """By how much each column's pull may exceed nearly its L1 term, in the worst lane, (p,).

    x holds singles, with its rows divided by `factors[0]`; `factors[1]` is 1 / w. The result allows
    for the most that rounding can do, eps · Σ |x r| in each operation. The point's columns get −∞.
    """
    outputs, squares = residuals.shape[1], zero(residuals)
    for k in range(outputs):
        for i in range(room.shape[1]):
            first, second = vector(residuals[0, k], i), vector(residuals[-1, k], i)
            set_vector(room[k], i, joined(first * factors[0, i], second * factors[0, i]))
            squares = squares + (first * first + second * second) * factors[1, i]
    rounding, excess = _SINGLE * np.sqrt(largest(squares)), np.full(len(x.starts), -1e300)
    for j in point.columns:
        excess[j] = -np.inf
    for k in range(1 if grouped else outputs):
        table, total = room[k], singles(point.pulls[0, k])
        for j in range(np.uintp(len(excess))):
            if excess[j] > -np.inf:
                size = _unblocked(point, j, dot(x, j, table, None) - total * x.centres[j])
                for other in range(1, outputs if grouped else 1):
                    centring = singles(point.pulls[0, other]) * x.centres[j]
                    more = _unblocked(point, j, dot(x, j, room[other], None) - centring)
                    size = root(size * size + more * more)
                excess[j] = max(excess[j], _excess(point, j, size))
    for j, centre in enumerate(x.centres):
        excess[j] += rounding * (x.stops[j] - x.starts[j] + 8.0) * (1 + abs(centre))
    return excess


@kernel
def judge(point: Point, curvatures: Array, sizes: Array | None, excess: Array) -> float:
    """The longest proximal step of any one column, given the least curvatures, (p, K).

    With `sizes` (K,) the penalty is grouped, and steps count relative to them. It also sets
    `excess` (K, w) as `screen` does, or to infinity where a slope is not zero.
    """
    outputs, worst = len(excess), spread(0.0)
    room = np.empty((2, outputs + 1, WIDTH))
    for place, j in enumerate(point.columns):
        squares, any_held = zero(point.fractions), False
        for k, b in enumerate(point.values[1 + place]):
            size = _unblocked(point, j, singles(point.pulls[1 + place, k]))
            held = largest(magnitude(vector(b, 0)) + magnitude(vector(b, 1))) > 0
            squares, any_held = squares + size * size, any_held | held
            excess[k, place] = np.inf if held else _excess(point, j, size)
        if sizes is not None:
            excess[:, place] = np.inf if any_held else _excess(point, j, root(squares))
        for half in range(2):
            if sizes is None:
                worst = larger(worst, _step(point, place, half, curvatures[j]))
            else:
                worst = larger(
                    worst, _group_step(point, place, half, curvatures[j, 0], sizes, room)
                )
    return float(largest(worst))


@inlined
def _step(point: Point, place: int, half: int, curvatures: Array) -> Any:
    terms, j, worst = point.terms, point.columns[place], spread(0.0)
    for k, curvature in enumerate(curvatures):
        b, (up, down) = (
            vector(point.values[1 + place, k], half),
            pulls_beside(point, k, place, half),
        )
        rate = 1.0 / (vector(point.lambdas, half) * terms[L2, k, j] + curvature)
        step = larger(smaller(0.0 - b, down * rate), up * rate)
        step = smaller(larger(step, terms[LOWER, k, j] - b), terms[UPPER, k, j] - b)
        worst = larger(worst, magnitude(step))
    return worst


@inlined
def _group_step(
    point: Point, place: int, half: int, curvature: float, sizes: Array, room: Array
) -> Any:
    b, pulls, group = point.values[1 + place], point.pulls[1 + place], room[0, :-1]
    for k in range(len(b)):
        set_vector(group, k, vector(b[k], half) + vector(pulls[k], half) / curvature)
    shrink(
        point.terms, point.columns[place], vector(point.lambdas, half) / curvature, group, room[1]
    )
    worst = spread(0.0)
    for k, size in enumerate(sizes):
        worst = larger(worst, magnitude(vector(group, k) - vector(b[k], half)) / size)
    return worst


@inlined
def _excess(point: Point, j: int, size: Any) -> Any:
    kink = point.lambdas[0] * (1 - _NEAR) * point.terms[L1, 0, j]
    return largest(size - vector(point.fractions, 0) * kink)


@inlined
def _unblocked(point: Point, j: int, pull: Any) -> Any:
    """The size of a pull on a slope at zero, unless a limit blocks it."""
    pull = larger(pull, 0.0) if point.terms[LOWER, 0, j] == 0 else pull
    return magnitude(smaller(pull, 0.0) if point.terms[UPPER, 0, j] == 0 else pull)


@inlined
def singles(doubles: Array) -> Any:
    return joined(vector(doubles, 0), vector(doubles, 1))


@inlined
def pulls_beside(point: Point, k: int, place: int, half: int) -> tuple[Any, Any]:
    """The pull with the penalty's part, if the slope is to end above zero, and if below."""
    j, lambdas = point.columns[place], vector(point.lambdas, half)
    ridge = lambdas * point.terms[L2, k, j] * vector(point.values[1 + place, k], half)
    pull, kink = vector(point.pulls[1 + place, k], half) - ridge, lambdas * point.terms[L1, k, j]
    return pull - kink, pull + kink


@inlined
def shrink(terms: Array, j: int, strength: Any, group: Array, spare: Array) -> None:
    """The group penalty's `prox` in every lane of a group, (K, 8). `spare` is (K + 1, 8)."""
    squares, limited = spread(1e-300), False
    for k in range(len(group)):
        squares = squares + vector(group, k) * vector(group, k)
        limited |= terms[LOWER, k, j] > -np.inf or terms[UPPER, k, j] < np.inf
    if limited:
        set_vector(spare, len(group), strength)
        _shrink_by_lane(terms, j, spare[-1], group, flat(spare, len(group)))
        return
    size = root(squares)
    kept = larger(size - strength * terms[L1, 0, j], 0.0)
    kept = kept / (size + size * strength * terms[L2, 0, j])
    for k in range(len(group)):
        set_vector(group, k, vector(group, k) * kept)


@part
def _shrink_by_lane(terms: Array, j: int, strengths: Array, group: Array, one: Array) -> None:
    for lane in range(WIDTH):
        for k in range(len(one)):
            one[k] = group[k, lane]
        prox(terms, j, strengths[lane], one)
        for k in range(len(one)):
            group[k, lane] = one[k]
