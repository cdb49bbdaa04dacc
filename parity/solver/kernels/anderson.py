"""Anderson acceleration of Newton steps that reuse a stale Hessian, and when to end them.

Each lambda is a lane. `report` is what `minimise` returned for the lanes' `points`, (B, m), and
`pulls` are the true pulls there. The *error* is a true pull less the model's.
"""

import numpy as np

from parity.model.arrays import Array
from parity.solver.kernels import kernel, part
from parity.solver.kernels.lanes import flat
from parity.solver.kernels.triangular import add, copy, dot, peak

MEMORY = 5
POINT, ERROR, CORRECTION = range(3)


@kernel
def judge(
    progress: Array,
    turn: int,
    origins: Array,
    points: Array,
    report: Array,
    pulls: Array,
    near: float,
    rounding: float,
) -> tuple[int, bool, float]:
    """How many of the first lanes have converged, whether the next is stuck, and the largest error.

    A lane has converged when its pulls and its coefficients are both `near` the optimum's,
    or its error is all `rounding`, which would drive steps along a flat direction for ever.
    `progress` (B, 2) keeps each lane's last error, and the error that it should be within by now.
    """
    (count, m), solved, stuck, worst = points.shape, len(points), False, 0.0
    difference = np.empty(m)
    for lane in range(count - 1, -1, -1):
        error = _distance(pulls[lane], report[lane], difference) + report[lane, m]
        left = _distance(points[lane], origins[lane], difference)
        if turn == 0:
            progress[lane, 1] = 10 * error + 1e-6
        elif error < progress[lane, 0]:
            # The stiffest directions set the error, and may converge far faster than the rest.
            left *= max(error / progress[lane, 0], 0.02)
        left *= error > rounding
        left += max(report[lane, m] - 1e-13, 0.0) / report[lane, m + 1]
        if not (error < near and left < near):
            solved, stuck = lane, not error < progress[lane, 1]
        progress[lane, 0], progress[lane, 1] = error, 0.7 * progress[lane, 1]
        worst = max(worst, error)
    return solved, stuck, worst


@kernel
def accelerate(
    history: Array, turn: int, points: Array, report: Array, pulls: Array, noises: Array
) -> None:
    """Replace `pulls` by better ones to take the next step with.

    A plain Newton step corrects the model's pull by the error. This corrects it by the mix of
    recent turns whose error is orthogonal to the recent moves, which on a quadratic is the choice
    of conjugate gradients. `history` is (B, MEMORY + 1, 3, m). `noises` holds the rounding in each
    turn's error; a change no larger than that is not learnt from.
    """
    m = points.shape[1]
    secants, scales, left = np.empty((MEMORY, 3, m)), np.empty(MEMORY), np.empty(m)
    for lane in range(len(points)):
        now = history[lane, turn % (MEMORY + 1)]
        copy(now[POINT], points[lane], 0, m)
        _subtract(now[ERROR], pulls[lane], report[lane])
        _mix(history[lane], turn, noises, secants, scales, left)
        copy(pulls[lane], report[lane], 0, m)
        add(pulls[lane], 1.0, now[CORRECTION], 0, m)


@part
def _mix(past: Array, turn: int, noises: Array, secants: Array, scales: Array, left: Array) -> None:
    now, m = past[turn % len(past)], len(left)
    copy(now[CORRECTION], now[ERROR], 0, m)
    copy(left, now[ERROR], 0, m)
    for age in range(min(turn, MEMORY)):
        new, old = past[(turn - age) % len(past)], past[(turn - age - 1) % len(past)]
        secant = secants[age]
        _subtract(secant[POINT], new[POINT], old[POINT])
        _subtract(secant[ERROR], new[ERROR], old[ERROR])
        if peak(secant[ERROR], m) < noises[turn - age - 1]:
            return
        copy(secant[CORRECTION], old[CORRECTION], 0, m)
        add(secant[CORRECTION], 1.0, secant[ERROR], 0, m)
        whole = dot(secant[POINT], secant[ERROR], m)
        for newer in range(age):  # the newest secants are the truest, so they stay whole
            overlap = dot(secants[newer, POINT], secant[ERROR], m) / scales[newer]
            add(flat(secant, 3 * m), -overlap, flat(secants[newer], 3 * m), 0, 3 * m)
        scales[age] = dot(secant[POINT], secant[ERROR], m)
        if not scales[age] < 0.01 * whole < 0:
            return
        weight = dot(secant[POINT], left, m) / scales[age]
        add(left, -weight, secant[ERROR], 0, m)
        add(now[CORRECTION], -weight, secant[CORRECTION], 0, m)


@part
def _distance(left: Array, right: Array, difference: Array) -> float:
    """The largest absolute difference, or infinity if there is a NaN."""
    _subtract(difference, left, right)
    return (
        peak(difference, len(left)) if dot(difference, difference, len(left)) < np.inf else np.inf
    )


@part
def _subtract(out: Array, left: Array, right: Array) -> None:
    copy(out, left, 0, len(out))
    add(out, -1.0, right, 0, len(out))
