"""A Newton step on a tableau, for up to 16 lambdas at once.

The swept coordinates are solved for by matrix products, and the open ones by coordinate descent on
the Schur complement, with one lambda in each lane. Only moves are held in single precision, so a
short step is as accurate for its length as a long one. A *pull* is a negative gradient.
"""

from typing import Any

import numpy as np
from numba import uint64

from parity.model.arrays import Array, Index
from parity.solver.kernels import L1, L2, LOWER, UPPER, inlined, kernel, part
from parity.solver.kernels.lanes import larger, largest, load, smaller, store, zero
from parity.solver.kernels.products import accumulate, zeros
from parity.solver.kernels.tableau import OPEN, SWEPT, ZERO, Tableau

LANES = 16
#: For an open coordinate, by lane: the pull less the penalty's slope above zero and below it; the
#: moves that reach zero and each limit; and the move so far.
ABOVE, BELOW, TO_ZERO, TO_LOWER, TO_UPPER, MOVE = range(6)
#: Keeps the Schur complement positive definite, despite the rounding.
DAMPING = 3e-6
_ROUNDING = 3e-7


@kernel
def step(
    tableau: Tableau,
    lambdas: Array,
    origins: Array,
    pulls: Array,
    slack: float,
    limit: int,
) -> tuple[Array, Array, Array, int]:
    """Step from `origins` (B, m), leaving the share `slack` of the violation, in `limit` sweeps.

    Returns the points, a report as the exact core's, each coordinate's room, and the number of
    sweeps. *Room* is the least share of a swept coordinate that is left, or of a zero one's L1 term
    that its pull leaves. Where it is not positive, the role was wrong and the step is no solution.
    """
    (table, scales, roles, terms), (count, m) = tableau, origins.shape
    moves, falls = zeros(LANES, len(table), table), zeros(LANES, len(table), table)
    opened: Any = np.flatnonzero(roles == OPEN)
    used, start = (count + 3) // 4 * 4, 0.0
    for i in range(count):
        for j in range(m):
            b = origins[i, j]
            slope = (terms[L1, j] if b > 0 else -terms[L1, j]) + terms[L2, j] * b
            moves[i, j] = (pulls[i, j] - lambdas[i] * slope) * (scales[j] * (roles[j] == SWEPT))
    for k in range(0, moves.size, LANES):
        start = max(start, largest(_size(load(moves[0], k, k + LANES))))
    accumulate(moves[:used], table, falls, 0, len(table))
    v = (len(opened) + 7) // 8 * 8
    block, model = zeros(v, v, table), zeros(6 * v + 8, LANES, table)
    sums, model = model[6 * v :], model[: 6 * v].reshape(6, v, LANES)
    _open_problem(tableau, opened, lambdas, origins, pulls, falls, block, model)
    left, sweeps = _sweep(block, model, sums, 1.0), 1
    target = slack * max(start, left)
    earlier = np.inf
    while left > target and sweeps < limit:
        if sweeps % 16 == 0:
            if left > 0.97 * earlier:  # it is following a direction without curvature
                break
            earlier = left
        # The slower the descent, the more over-relaxation pays.
        left, sweeps = _sweep(block, model, sums, min(1.1 + sweeps / 40, 1.7)), sweeps + 1
    moves[:] = 0.0
    for a, j in enumerate(opened):
        for i in range(count):
            moves[i, j] = model[MOVE, a, i]
    accumulate(moves[:used], table, falls, 0, len(table))
    points, report, room = np.empty((count, m)), np.empty((count, m + 2)), np.ones(m)
    for i in range(count):
        _complete(tableau, lambdas[i], origins[i], pulls[i], falls[i], points[i], report[i], room)
        for j in opened:
            points[i, j] = _moved(terms, j, origins[i, j], moves[i, j] * scales[j])
        for j in range(m):
            report[i, j] += lambdas[i] * terms[L2, j] * points[i, j]
        report[i, m] = left
    return points, report, room, sweeps


@part
def _open_problem(
    tableau: Tableau,
    opened: Index,
    lambdas: Array,
    origins: Array,
    pulls: Array,
    falls: Array,
    block: Array,
    model: Array,
) -> None:
    table, scales, _, terms = tableau
    for a in range(len(block)):
        block[a, a] = 1.0  # for the padding
    for a, j in enumerate(opened):
        row, source, inverse = block[a], table[j], 1 / scales[j]
        for c in range(len(opened)):
            row[c] = source[uint64(opened[c])]
        row[a] = max(row[a], 0.0) + DAMPING
        for i in range(len(lambdas)):
            b, kink = origins[i, j], lambdas[i] * terms[L1, j] * scales[j]
            pull = (pulls[i, j] - lambdas[i] * terms[L2, j] * b) * scales[j] - falls[i, j]
            model[ABOVE, a, i], model[BELOW, a, i] = pull - kink, pull + kink
            model[TO_ZERO, a, i] = -b * inverse
            model[TO_LOWER, a, i] = (terms[LOWER, j] - b) * inverse
            model[TO_UPPER, a, i] = (terms[UPPER, j] - b) * inverse


@part
def _sweep(block: Array, model: Array, sums: Array, relaxation: float) -> float:
    """One sweep, eight coordinates at a time. Returns the largest violation that it met."""
    moves, worst = model[MOVE], zero(block)
    for top in range(0, len(block), 8):
        rows = block[top:]
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zero(block)
        for k in range(uint64(len(block))):
            move = _get(moves[k])
            s0, s1 = s0 + rows[0, k] * move, s1 + rows[1, k] * move
            s2, s3 = s2 + rows[2, k] * move, s3 + rows[3, k] * move
            s4, s5 = s4 + rows[4, k] * move, s5 + rows[5, k] * move
            s6, s7 = s6 + rows[6, k] * move, s7 + rows[7, k] * move
        for r, value in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
            store(sums[r], 0, LANES, value)
        for r in range(8):
            a = top + r
            old, fall, rate = _get(moves[a]), _get(sums[r]), relaxation / block[a, a]
            new = larger(_get(model[TO_ZERO, a]), old + (_get(model[ABOVE, a]) - fall) * rate)
            new = smaller(new, old + (_get(model[BELOW, a]) - fall) * rate)
            new = smaller(larger(new, _get(model[TO_LOWER, a])), _get(model[TO_UPPER, a]))
            store(moves[a], 0, LANES, new)
            worst = larger(_size(new - old) * block[a, a], worst)
            for later in range(r + 1, 8):
                store(sums[later], 0, LANES, _get(sums[later]) + rows[later, a] * (new - old))
    return largest(worst)


@part
def _complete(
    tableau: Tableau,
    lam: float,
    origin: Array,
    pull: Array,
    fall: Array,
    point: Array,
    left: Array,
    room: Array,
) -> None:
    """Set one lane's point outside the open coordinates, and the pull `left` beyond the ridge's."""
    _, scales, roles, terms = tableau
    l1, l2, lower, upper = terms[L1], terms[L2], terms[LOWER], terms[UPPER]
    for j in range(len(point)):
        kink, swept, b = lam * l1[j], roles[j] == SWEPT, origin[j] - fall[j] * scales[j]
        rest = pull[j] - lam * l2[j] * origin[j] - fall[j] / scales[j]
        point[j] = b if swept else 0.0
        left[j] = (kink if origin[j] > 0 else -kink) if swept else rest
        blocked = ((rest > 0) & (upper[j] == 0)) | ((rest < 0) & (lower[j] == 0))
        share = (b if swept else kink - abs(rest)) / (origin[j] if swept else kink + 1e-300)
        share = 1.0 if (swept & (kink == 0)) | (blocked & (roles[j] == ZERO)) else share
        room[j] = min(room[j], -1.0 if swept & ((b < lower[j]) | (b > upper[j])) else share)


@inlined
def _moved(terms: Array, j: int, origin: float, move: float) -> float:
    """origin + move, or exactly zero or a limit if that is within the move's rounding."""
    b, rounding = origin + move, _ROUNDING * abs(move)
    if b - terms[LOWER, j] <= rounding:
        return terms[LOWER, j]
    return terms[UPPER, j] if terms[UPPER, j] - b <= rounding else b * (abs(b) > rounding)


@inlined
def _size(value: Any) -> Any:
    return larger(value, 0.0 - value)


@inlined
def _get(row: Array) -> Any:
    return load(row, 0, LANES)
