"""The parts of a Newton step on a Hessian with some coordinates swept out, for up to 16 lambdas.

The *open* coordinates are solved for by coordinate descent on the Schur complement, with one lambda
in each lane. Only moves are held in single precision, so a short step is as accurate for its length
as a long one. A *pull* is a negative gradient. *Moves* hold the pull to be cancelled in each swept
coordinate, or the step in each open one; their products with the table are *falls*.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from parity.model.arrays import Array, Index, Mask
from parity.solver.kernels import L1, L2, LOWER, UPPER, inlined, kernel, part
from parity.solver.kernels.lanes import (
    LANES,
    get,
    larger,
    largest,
    load,
    magnitude,
    smaller,
    store,
    zero,
)
from parity.solver.kernels.products import zeros

#: For an open coordinate, by lane: the pull less the penalty's slope above zero and below it; the
#: moves that reach zero and each limit; and the move so far.
ABOVE, BELOW, TO_ZERO, TO_LOWER, TO_UPPER, MOVE = range(6)
_ROUNDING = 3e-7


class Model(NamedTuple):
    terms: Array  # (4, m): l1, l2, lower and upper
    scales: Array
    swept: Mask
    opened: Index
    lambdas: Array
    origins: Array  # (B, m)
    pulls: Array  # (B, m)


@kernel
def excess(model: Model) -> Array:
    """The moves of the swept coordinates."""
    terms, scales, swept, _, lambdas, origins, pulls = model
    moves: Any = np.empty(origins.shape, np.float32)
    for i, lam in enumerate(lambdas):
        for j in range(len(scales)):
            b = origins[i, j]
            slope = (terms[L1, j] if b > 0 else -terms[L1, j]) + terms[L2, j] * b
            moves[i, j] = (pulls[i, j] - lam * slope) * (scales[j] * swept[j])
    return moves


@kernel
def descend(
    model: Model, block: Array, falls: Array, moves: Array, slack: float, limit: int
) -> tuple[float, int]:
    """Replace the swept coordinates' moves by the open ones'.

    `block` is the table on those, padded to a multiple of 8. It
    stops at `limit` sweeps, or with the share `slack` of the violation left. Returns both.
    """
    v, peaks = len(block), zero(moves)
    for row in range(len(moves)):
        for k in range(0, moves.shape[1], LANES):
            peaks = larger(magnitude(load(moves[row], k, moves.shape[1])), peaks)
    space = zeros(6 * v + 8, LANES, block)
    sums, lanes = space[6 * v :], space[: 6 * v].reshape(6, v, LANES)
    _describe(model, falls, lanes)
    left, sweeps, earlier = _sweep(block, lanes, sums, 1.0), 1, np.inf
    target = slack * max(largest(peaks), left)
    while left > target and sweeps < limit:
        if sweeps % 16 == 0:
            if left > 0.97 * earlier:  # it is following a direction without curvature
                break
            earlier = left
        # The slower the descent, the more over-relaxation pays.
        left, sweeps = _sweep(block, lanes, sums, min(1.1 + sweeps / 40, 1.7)), sweeps + 1
    moves[:] = 0.0
    for a, j in enumerate(model.opened):
        for i in range(len(moves)):
            moves[i, j] = lanes[MOVE, a, i]
    return left, sweeps


@kernel
def complete(model: Model, moves: Array, falls: Array) -> tuple[Array, Array, Array, bool]:
    """The points, a report with their pulls, each coordinate's room, and whether all have some.

    *Room* is the least share of a swept coordinate that is left, or of a zero one's L1 term that
    its pull leaves. Without any, the coordinate should have been open.
    """
    terms, scales, _, opened, lambdas, origins, _ = model
    count, m = origins.shape
    points, report, room = np.empty((count, m)), np.empty((count, m + 2)), np.empty(m)
    room[:] = 1.0
    for i, lam in enumerate(lambdas):
        _complete(model, i, falls[i], points[i], report[i], room)
        for j in opened:
            points[i, j] = _moved(terms, j, origins[i, j], moves[i, j] * scales[j])
        for j in range(m):
            report[i, j] += lam * terms[L2, j] * points[i, j]
    lacking = 0
    for j in range(m):
        lacking += room[j] <= 0
    for j in opened:
        lacking -= room[j] <= 0
    return points, report, room, lacking == 0


@part
def _describe(model: Model, falls: Array, lanes: Array) -> None:
    terms, scales, _, opened, lambdas, origins, pulls = model
    for a, j in enumerate(opened):
        inverse = 1 / scales[j]
        for i, lam in enumerate(lambdas):
            b, kink = origins[i, j], lam * terms[L1, j] * scales[j]
            pull = (pulls[i, j] - lam * terms[L2, j] * b) * scales[j] - falls[i, j]
            lanes[ABOVE, a, i], lanes[BELOW, a, i] = pull - kink, pull + kink
            lanes[TO_ZERO, a, i] = -b * inverse
            lanes[TO_LOWER, a, i] = (terms[LOWER, j] - b) * inverse
            lanes[TO_UPPER, a, i] = (terms[UPPER, j] - b) * inverse


@part
def _sweep(block: Array, lanes: Array, sums: Array, relaxation: float) -> float:
    """One sweep, eight coordinates at a time. Returns the largest violation that it met."""
    moves, worst = lanes[MOVE], zero(block)
    for top in range(0, len(block), 8):
        rows = block[top:]
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zero(block)
        for k in range(uint64(len(block))):
            move = get(moves[k], 0)
            s0, s1 = s0 + rows[0, k] * move, s1 + rows[1, k] * move
            s2, s3 = s2 + rows[2, k] * move, s3 + rows[3, k] * move
            s4, s5 = s4 + rows[4, k] * move, s5 + rows[5, k] * move
            s6, s7 = s6 + rows[6, k] * move, s7 + rows[7, k] * move
        for r, value in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
            store(sums[r], 0, LANES, value)
        for r in range(8):
            a = top + r
            old, fall, rate = get(moves[a], 0), get(sums[r], 0), relaxation / block[a, a]
            new = larger(get(lanes[TO_ZERO, a], 0), old + (get(lanes[ABOVE, a], 0) - fall) * rate)
            new = smaller(new, old + (get(lanes[BELOW, a], 0) - fall) * rate)
            new = smaller(larger(new, get(lanes[TO_LOWER, a], 0)), get(lanes[TO_UPPER, a], 0))
            store(moves[a], 0, LANES, new)
            worst = larger(magnitude(new - old) * block[a, a], worst)
            for later in range(r + 1, 8):
                store(sums[later], 0, LANES, get(sums[later], 0) + rows[later, a] * (new - old))
    return largest(worst)


@part
def _complete(model: Model, i: int, fall: Array, point: Array, left: Array, room: Array) -> None:
    """Set one lane's point outside the open coordinates, and the pull `left` beyond the ridge's."""
    terms, scales, lam, origin, pull = (
        model.terms,
        model.scales,
        model.lambdas[i],
        model.origins[i],
        model.pulls[i],
    )
    l1, l2, lower, upper = terms[L1], terms[L2], terms[LOWER], terms[UPPER]
    for j in range(len(point)):
        kink, swept, b = lam * l1[j], model.swept[j], origin[j] - fall[j] * scales[j]
        rest = pull[j] - lam * l2[j] * origin[j] - fall[j] / scales[j]
        point[j] = b if swept else 0.0
        left[j] = (kink if origin[j] > 0 else -kink) if swept else rest
        blocked = ((rest > 0) & (upper[j] == 0)) | ((rest < 0) & (lower[j] == 0))
        share = (b if swept else kink - abs(rest)) / (origin[j] if swept else kink + 1e-300)
        share = 1.0 if (swept & (kink == 0)) | (blocked & ~swept) else share
        room[j] = min(room[j], -1.0 if swept & ((b < lower[j]) | (b > upper[j])) else share)


@inlined
def _moved(terms: Array, j: int, origin: float, move: float) -> float:
    """origin + move, or exactly zero or a limit if that is within the move's rounding."""
    b, rounding = origin + move, _ROUNDING * abs(move)
    if b - terms[LOWER, j] <= rounding:
        return terms[LOWER, j]
    return terms[UPPER, j] if terms[UPPER, j] - b <= rounding else b * (abs(b) > rounding)
