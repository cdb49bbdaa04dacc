"""The primal active-set method, for a quadratic plus an elastic-net penalty within limits.

    g₀ᵀ (b − b₀) + ½ (b − b₀)ᵀ H (b − b₀) + λ Σⱼ (l1ⱼ |bⱼ| + l2ⱼ bⱼ² / 2)

See Osborne, Presnell and Turlach (2000), or Nocedal and Wright (2006, §16.5). The active set holds
the coordinates that are free to move, each with a fixed sign. A Newton step solves for them, and
stops where one meets zero or a limit, which then leaves. Those that violate their KKT condition
enter. R, the Cholesky factor of H + λ₀ diag(l2) on the active set, is updated at each change. While
λ stays near λ₀ it serves as a preconditioner, so the elastic net needs no new factor for each λ.
"""

from typing import NamedTuple

import numpy as np

from parity.model.arrays import Array, Index
from parity.solver.kernels import L1, L2, LOWER, UPPER, cholesky, kernel, subroutine
from parity.solver.kernels.vectors import add, copy, dot, gradient_rounding

#: What is kept with a factor: the size of the active set (−1 if there is no factor yet), λ₀, and
#: the conjugate-gradient steps spent since it was made.
SIZE, LAMBDA, SPENT = range(3)
#: Rows of scratch space. The first three are by coordinate, and the rest by place in the set.
GRADIENT, SIGN, EXCESS, RESIDUAL, STEP, LEFT, SOLVED, DIRECTION, IMAGE = range(9)
#: A squared pivot below this share of its diagonal marks a column that may depend on the set.
DEPENDENT = 1e-6


class _State(NamedTuple):
    """The problem at one lambda, and the method's progress on it."""

    hessian: Array
    terms: Array
    lam: float
    b: Array
    factor: Array
    active: Index
    record: Array
    scratch: Array


@kernel
def minimise(
    hessians: Array,
    terms: Array,
    lambdas: Array,
    origins: Array,
    gradients: Array,
    points: Array,
    slack: float,
    chained: bool,
    slots: Index,
    factors: Array,
    actives: Index,
    records: Array,
) -> Array:
    """Solve at B lambdas. `points` (B, w) holds the starting points, and then the solutions.

    b₀ and g₀ have B rows, or one. Lambda i uses the factor and the Hessian numbered `slots[i]`.
    If `chained`, they share one slot, and each starts from the solution before it. The share
    `slack` of the first violation may be left. Returns (B, 2): that violation, and the smallest
    squared pivot.
    """
    count, w = points.shape
    report, scratch = np.empty((count, 2)), np.empty((IMAGE + 1, w))
    for i in range(count):
        slot, origin, before = slots[i], i % len(origins), slots[i - 1]
        b, factor, active, record = points[i], factors[slot], actives[slot], records[slot]
        if chained and i > 0:
            copy(b, points[i - 1], 0, w)
        elif i > 0 and slot == before:
            record[SIZE] = -1
        hessian = hessians[slot]
        state = _State(hessian, terms, lambdas[i], b, factor, active, record, scratch)
        # A new factor costs about as much as SIZE / 16 steps of conjugate gradients, and those
        # would be many once λ has fallen to a quarter.
        stale = record[LAMBDA] != lambdas[i] and record[SPENT] > record[SIZE] / 16
        if record[SIZE] < 0 or stale or 4 * lambdas[i] < record[LAMBDA]:
            _refactor(state)
        scratch[SIGN] = 0.0
        for a in range(int(record[SIZE])):
            scratch[SIGN, active[a]] = -1.0 if b[active[a]] < 0 else 1.0
        allowed = 0.0
        for turn in range(20 if slack else 100 + 20 * w):  # against cycling; a few are the rule
            if turn > 0 or not (chained and i > 0):  # or the lambda before has left it ready
                copy(scratch[GRADIENT], gradients[origin], 0, w)  # afresh, so no rounding builds up
                for j in range(w):
                    if b[j] != origins[origin, j]:
                        add(scratch[GRADIENT], b[j] - origins[origin, j], hessian[j], 0, w)
            inside, outside, rounding = _violations(state)
            if turn == 0:  # where curvature is slight, a small violation hides a long move
                report[i, 0] = max(inside, outside)
                allowed = slack * report[i, 0] * min(1.0, 300 * _least_pivot(state))
            elif inside <= max(allowed, rounding) and outside <= rounding:
                break
            size, settled = record[SIZE], inside <= rounding
            _enter(state, max(rounding, inside), settled)
            if settled and record[SIZE] == size and turn > 0:
                break
            # The first steps are mostly to find the set, so they need not be exact.
            rough = 1e-3 * report[i, 0] if turn == 0 and outside > 0 and not slack else 0.0
            entered = record[SIZE]
            _descend(state, max(rounding / 4, rough, allowed * 0.1**turn))
            if slack and size == entered == record[SIZE] and outside <= rounding:
                break  # the caller's next step will show any violation that this one has made
        report[i, 1] = _least_pivot(state)
    return report


@subroutine
def _least_pivot(state: _State) -> float:
    least = 1.0
    for a in range(int(state.record[SIZE])):
        least = min(least, state.factor[a, a] ** 2)
    return least


@subroutine
def _violations(state: _State) -> tuple[float, float, float]:
    """The largest KKT violation in the set and outside it, and how much rounding could explain.

    Sets the negative gradient of the whole objective: RESIDUAL in the set, and EXCESS outside.
    """
    _, terms, lam, b, _, active, record, scratch = state
    inside = outside = size = 0.0
    for j in range(len(b)):
        smooth, kink = -scratch[GRADIENT, j] - lam * terms[L2, j] * b[j], lam * terms[L1, j]
        up = max(smooth - (kink if b[j] >= 0 else -kink), 0.0) * (b[j] < terms[UPPER, j])
        down = min(smooth + (kink if b[j] <= 0 else -kink), 0.0) * (b[j] > terms[LOWER, j])
        scratch[EXCESS, j] = (up + down) * (scratch[SIGN, j] == 0)
        scratch[STEP, j] = smooth - kink * scratch[SIGN, j]
        outside, size = max(outside, abs(scratch[EXCESS, j])), size + abs(b[j])
    for a in range(int(record[SIZE])):
        scratch[RESIDUAL, a] = scratch[STEP, active[a]]
        inside = max(inside, abs(scratch[RESIDUAL, a]))
    return inside, outside, gradient_rounding(size)


@subroutine
def _enter(state: _State, threshold: float, settled: bool) -> None:
    """Append the worst violators to the set, at most doubling it.

    One that depends on the set enters only alone and when the set is settled. Its tiny pivot
    then sends the step along the null direction until another leaves, as in the simplex method.
    """
    hessian, terms, _, b, factor, active, record, scratch = state
    excess, column = scratch[EXCESS], scratch[STEP]
    first = m = int(record[SIZE])
    while m < 2 * first + 4:
        j, most = -1, threshold
        for other in range(len(b)):
            if abs(excess[other]) > most:
                j, most = other, abs(excess[other])
        if j < 0:
            return
        for a in range(m):
            column[a] = hessian[j, active[a]]
        cholesky.forward(factor, column, m)
        for a in range(m):
            factor[a, m] = column[a]
        diagonal = hessian[j, j] + record[LAMBDA] * terms[L2, j]
        pivot = diagonal - dot(column, column, 0, m)
        dependent = pivot <= DEPENDENT * diagonal
        if dependent:
            if m > first or not settled:
                return
            # Rounding grows with the combination of the set that makes up this column.
            cholesky.backward(factor, column, m)
            growth = 1.0
            for a in range(m):
                growth += abs(column[a])
            noise = 4e-15 * growth * growth * abs(hessian[j, j]) + 1e-100
            if pivot < noise and most < min(10 * growth * threshold, 1e-10):  # all round-off
                excess[j] = 0.0
                continue
            pivot = max(pivot, noise)
        factor[m, m] = np.sqrt(pivot)
        scratch[SIGN, j] = 1.0 if (b[j] if b[j] != 0 else excess[j]) > 0 else -1.0
        active[m], scratch[RESIDUAL, m], excess[j] = j, excess[j], 0.0
        m += 1
        record[SIZE] = m
        if dependent:
            return


@subroutine
def _descend(state: _State, tolerance: float) -> None:
    """Move to the minimum on the set, dropping each coordinate that meets zero or a limit."""
    _, terms, lam, b, factor, active, record, scratch = state
    sign, residual, step = scratch[SIGN], scratch[RESIDUAL], scratch[STEP]
    while record[SIZE] > 0:
        _newton_step(state, tolerance)
        m, length, blocker, boundary = int(record[SIZE]), 1.0, -1, 0.0
        for a in range(m):
            j = active[a]
            moved = b[j] + length * step[a]
            crosses = (moved * sign[j] < 0) & (lam * terms[L1, j] > 0)
            if crosses | (moved < terms[LOWER, j]) | (moved > terms[UPPER, j]):
                boundary = 0.0 if crosses else terms[UPPER if step[a] > 0 else LOWER, j]
                length, blocker = min(abs((boundary - b[j]) / step[a]), length), a
        for a in range(m):
            j = active[a]
            b[j] = min(max(b[j] + length * step[a], terms[LOWER, j]), terms[UPPER, j])
        if blocker < 0:
            return
        b[active[blocker]], sign[active[blocker]] = boundary, 0.0
        for a in range(m - 1):
            j = active[a] = active[a + (a >= blocker)]
            residual[a] = residual[a + (a >= blocker)] * (1 - length)
            if b[j] * sign[j] < 0 and lam * terms[L1, j] > 0:
                b[j] = 0.0  # it met zero too, up to rounding
        cholesky.delete(factor, blocker, m)
        record[SIZE] -= 1


@subroutine
def _newton_step(state: _State, tolerance: float) -> None:
    """Solve (RᵀR + (λ − λ₀) diag(l2)) STEP = RESIDUAL, by preconditioned conjugate gradients.

    They need no product with H, since IMAGE = RᵀR DIRECTION follows from the same recurrence.
    Where λ is λ₀ or l2 is zero, the first step is exact.
    """
    _, terms, lam, _, factor, active, record, scratch = state
    step, left, solved = scratch[STEP], scratch[LEFT], scratch[SOLVED]
    direction, image, m, previous = scratch[DIRECTION], scratch[IMAGE], int(record[SIZE]), 1.0
    for a in range(m):
        left[a], step[a], direction[a], image[a] = scratch[RESIDUAL, a], 0.0, 0.0, 0.0
    for _ in range(m + 8):
        copy(solved, left, 0, m)
        cholesky.forward(factor, solved, m)
        energy, curvature, worst = dot(solved, solved, 0, m), 0.0, 0.0
        cholesky.backward(factor, solved, m)
        for a in range(m):
            direction[a] = solved[a] + energy / previous * direction[a]
            image[a] = left[a] + energy / previous * image[a]
            solved[a] = image[a] + (lam - record[LAMBDA]) * terms[L2, active[a]] * direction[a]
            curvature += direction[a] * solved[a]
        if not curvature > 0:
            return
        for a in range(m):
            step[a] += energy / curvature * direction[a]
            left[a] -= energy / curvature * solved[a]
            worst = max(worst, abs(left[a]))
        if worst <= tolerance:
            return
        previous = energy
        record[SPENT] += 1


@subroutine
def _refactor(state: _State) -> None:
    """Make the set from the coordinates that are neither zero nor at a limit, and factor it.

    If they depend on each other it starts empty, and `_enter` takes them one at a time.
    """
    hessian, terms, lam, b, factor, active, record, _ = state
    m = 0
    for j in range(len(b)):
        if b[j] != 0 and terms[LOWER, j] < b[j] < terms[UPPER, j]:
            active[m], m = j, m + 1
    matrix = np.empty((m, m))
    for a in range(m):
        for c in range(a + 1):
            matrix[a, c] = hessian[active[a], active[c]]
        matrix[a, a] += lam * terms[L2, active[a]]
    sound, least = m > 0 and cholesky.factorise(matrix, factor), 1.0
    for a in range(m if sound else 0):
        share = factor[a, a] ** 2 / matrix[a, a]
        # Each small pivot magnifies the rounding in those after it.
        sound &= share > min(DEPENDENT, 1e-12 / least)
        least = min(least, share)
    record[SIZE], record[LAMBDA], record[SPENT] = m * sound, lam, 0.0
