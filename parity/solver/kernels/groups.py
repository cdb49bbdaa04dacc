"""Block coordinate descent with Newton steps, for a quadratic plus a group penalty within limits.

    g₀ᵀ (b − b₀) + ½ (b − b₀)ᵀ H (b − b₀) + λ Σⱼ (l1ⱼ ‖bⱼ‖₂ + l2ⱼ ‖bⱼ‖₂² / 2)

b is (K, w), and group j is its column j. Block descent (Simon, Friedman and Hastie 2013) lets
groups enter and leave. On the nonzero groups the objective is smooth, and Newton steps do the
converging (Bareilles, Iutzeler and Malick 2023). H is (Kw, Kw), or (w, w) for each output alike.
"""

from typing import NamedTuple

import numpy as np

from parity.model.arrays import Array, Index
from parity.solver.kernels import L1, L2, LOWER, UPPER, cholesky, kernel, subroutine
from parity.solver.kernels.prox import group_prox
from parity.solver.kernels.vectors import add, copy, dot, gradient_rounding

#: Rows of scratch space, of Kw numbers each. FREE is 1 for a coordinate that a Newton step moves,
#: and UNIT is bⱼ / ‖bⱼ‖. The penalty's Hessian in group j is (TURN + λ l2) I − TURN · UNIT UNITᵀ.
GRADIENT, FREE, UNIT, TURN, RESIDUAL, STEP, LEFT, SOLVED, DIRECTION, IMAGE = range(10)


class _State(NamedTuple):
    """The problem at one lambda, and the method's progress on it."""

    hessian: Array
    terms: Array
    sizes: Array
    lam: float
    b: Array  # flat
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
    sizes: Array,
) -> Array:
    """As `active_set.minimise`, but `terms` is (4, K, w), output k's violation counts relative to
    `sizes[k]`, and the least curvature along a step stands in for the smallest pivot."""
    count, size = points.shape
    slack *= slack  # with no pivots, it cannot tell when a small violation hides a long move
    report, scratch, direct = np.ones((count, 2)), np.zeros((IMAGE + 1, size)), False
    for i in range(count):
        origin, b, hessian = i % len(origins), points[i], hessians[slots[i]]
        state = _State(hessian, terms, sizes, lambdas[i], b, scratch)
        if chained and i > 0:
            copy(b, points[i - 1], 0, size)
        worst, blocked = 0.0, True
        for turn in range(200 + 5 * terms.shape[2]):  # against cycling; about five are the rule
            if worst < 1e-7:  # afresh near the end, so that no rounding builds up
                copy(scratch[DIRECTION], b, 0, size)
                add(scratch[DIRECTION], -1.0, origins[origin], 0, size)
                _multiply(hessian, scratch[DIRECTION], scratch[GRADIENT])
                add(scratch[GRADIENT], 1.0, gradients[origin], 0, size)
            worst, rounding = _sweep(state, np.inf)
            if turn == 0:
                report[i, 0] = worst
            elif not max(rounding, slack * report[i, 0]) < worst < np.inf:
                break
            # After a group has left, a sweep would bring it back. Late ones take only the worst.
            if not blocked:
                _sweep(state, worst / 2 if turn > 8 else 1e-14)
            m = _linearise(state)
            # The forcing term of inexact Newton methods (Nocedal and Wright 2006, §7.1).
            accuracy = max(rounding / 4, worst * min(0.05, max(slack / 2, np.sqrt(worst))))
            # A factor costs about m² / (6 · len(H)) products. Once one is needed, so is the next.
            limit = min(8 + m * m // (6 * len(hessian)), 2 * m + 2)
            direct = (direct and turn > 0) or not _conjugate_gradients(state, limit, accuracy)
            if direct:
                _factorised_step(state, m)
            blocked, curvature = _line_search(state, rounding)
            report[i, 1] = min(report[i, 1], curvature)
    return report


@subroutine
def _multiply(hessian: Array, v: Array, out: Array) -> None:
    """out = H v."""
    width = len(hessian)
    if len(v) > width > 100:  # BLAS reads H once for all the outputs
        np.dot(v.reshape(-1, width), hessian, out.reshape(-1, width))
        return
    out[:] = 0.0
    for row in range(width):
        for start in range(0, len(v), width):
            if v[start + row] != 0:
                add(out[start:], v[start + row], hessian[row], 0, width)


@subroutine
def _sweep(state: _State, threshold: float) -> tuple[float, float]:
    """Descend in each group whose KKT violation is above the threshold.

    Returns the largest violation met, and how much of it rounding could explain.
    """
    hessian, terms, sizes, lam, b, scratch = state
    (_, outputs, w), width, gradient = terms.shape, len(hessian), scratch[GRADIENT]
    group, worst, total = np.empty(outputs), 0.0, 0.0
    for j in range(w):
        violation, bound = 0.0, 1e-100
        for k in range(outputs):
            group[k] = b[k * w + j] - gradient[k * w + j]
            total += abs(b[k * w + j]) / sizes[k]
        group_prox(terms, j, lam, group)
        for k in range(outputs):
            violation = max(violation, abs(group[k] - b[k * w + j]) / sizes[k])
        worst = max(worst, violation)
        if violation <= threshold:
            continue
        for row in range(j, width, w):  # Gershgorin's bound on the curvature within the group
            row_sum = 0.0
            for column in range(j, width, w):
                row_sum += abs(hessian[row, column])
            bound = max(bound, row_sum)
        for k in range(outputs):
            group[k] = b[k * w + j] - gradient[k * w + j] / bound
        group_prox(terms, j, lam / bound, group)
        for k in range(outputs):
            a = k * w + j
            add(gradient[a - a % width :], group[k] - b[a], hessian[a % width], 0, width)
            b[a] = group[k]
    return worst if total < np.inf else np.inf, gradient_rounding(total)


@subroutine
def _linearise(state: _State) -> int:
    """Set FREE, UNIT, TURN, and the negative gradient RESIDUAL. Returns how many are free."""
    _, terms, _, lam, b, scratch = state
    (_, outputs, w), m = terms.shape, 0
    for j in range(w):
        norm, kink = 0.0, lam * terms[L1, 0, j]
        for k in range(outputs):
            norm += b[k * w + j] ** 2
        inverse = 1 / np.sqrt(norm) if norm > 0 else 0.0
        for k in range(outputs):
            a = k * w + j
            free = (norm > 0 or kink == 0) and terms[LOWER, k, j] < b[a] < terms[UPPER, k, j]
            scratch[FREE, a], m = free, m + free
            scratch[UNIT, a], scratch[TURN, a] = b[a] * inverse * free, kink * inverse
            slope = scratch[GRADIENT, a] + (kink * inverse + lam * terms[L2, 0, j]) * b[a]
            scratch[RESIDUAL, a] = -slope * free
    return m


@subroutine
def _conjugate_gradients(state: _State, limit: int, accuracy: float) -> bool:
    """Set the Newton STEP, if `limit` iterations reach the accuracy.

    The preconditioner is the penalty's Hessian plus, in each group, the mean of H's diagonal.
    """
    hessian, terms, sizes, lam, b, scratch = state
    (_, outputs, w), size, previous = terms.shape, len(b), 1.0
    step, left, solved = scratch[STEP], scratch[LEFT], scratch[SOLVED]
    direction, image, unit, turn = scratch[DIRECTION], scratch[IMAGE], scratch[UNIT], scratch[TURN]
    along, across, radial = np.empty(w), np.empty(w), np.empty(w)
    for j in range(w):
        diagonal = lam * terms[L2, 0, j] + 1e-100
        for row in range(j, len(hessian), w):
            diagonal += hessian[row, row] * w / len(hessian)
        across[j] = 1 / (diagonal + turn[j])
        along[j] = 1 / diagonal - across[j]
    for a in range(size):
        step[a], left[a], direction[a] = 0.0, scratch[RESIDUAL, a], 0.0
    for _ in range(limit):
        _radial_parts(unit, left, radial)
        for k in range(outputs):
            for j in range(w):
                i = np.uint64(k * w + j)
                solved[i] = across[j] * left[i] + along[j] * radial[j] * unit[i]
        energy, worst = dot(left, solved, 0, size), 0.0
        for a in range(size):
            direction[a] = solved[a] + energy / previous * direction[a]
        _multiply(hessian, direction, image)
        _radial_parts(unit, direction, radial)
        for k in range(outputs):
            for j in range(w):
                i = np.uint64(k * w + j)
                ridge, tangent = lam * terms[L2, 0, j], direction[i] - radial[j] * unit[i]
                image[i] = (image[i] + ridge * direction[i] + turn[j] * tangent) * scratch[FREE, i]
        curvature = dot(direction, image, 0, size)
        if not curvature > 0:
            return energy == 0
        add(step, energy / curvature, direction, 0, size)
        add(left, -energy / curvature, image, 0, size)
        for k in range(outputs):
            worst += dot(left, left, k * w, k * w + w) / sizes[k] ** 2
        if worst <= accuracy**2:
            return True
        previous = energy
    return False


@subroutine
def _radial_parts(unit: Array, v: Array, radial: Array) -> None:
    """radialⱼ = UNITⱼ · vⱼ."""
    radial[:] = 0.0
    for start in range(0, len(v), len(radial)):
        for j in range(len(radial)):
            radial[j] += unit[np.uint64(start + j)] * v[np.uint64(start + j)]


@subroutine
def _factorised_step(state: _State, m: int) -> None:
    """Set the Newton STEP by a Cholesky factor, with the least damping that lets it exist."""
    hessian, terms, _, lam, b, scratch = state
    w, width, unit, v = terms.shape[2], len(hessian), scratch[UNIT], scratch[SOLVED]
    free, rows, matrix, factor = (
        np.empty(m, np.intp),
        np.empty(m, np.intp),
        np.zeros((m, m)),
        np.empty((m, m)),
    )
    a = first = 0
    for i in range(len(b)):
        first = a if i % width == 0 else first  # of the coordinates that H couples with this one
        if scratch[FREE, i]:
            free[a], rows[a], v[a] = i, i % width, scratch[RESIDUAL, i]
            for c in range(first, a + 1):
                matrix[a, c] = hessian[rows[a], rows[c]]
            for c in range(a + 1):
                if free[c] % w == i % w:
                    matrix[a, c] += scratch[TURN, i] * ((a == c) - unit[i] * unit[free[c]])
            matrix[a, a] += lam * terms[L2, 0, i % w]
            a += 1
    scratch[STEP] = 0.0
    damping = 1e-14
    while damping < 1:
        for a in range(m):
            matrix[a, a] += damping * matrix[a, a] + 1e-100
        if m and cholesky.factorise(matrix, factor):
            cholesky.forward(factor, v, m)
            cholesky.backward(factor, v, m)
            for a in range(m):
                scratch[STEP, free[a]] = v[a]
            return
        damping *= 100


@subroutine
def _line_search(state: _State, rounding: float) -> tuple[bool, float]:
    """Take as much of STEP as lowers the objective, up to rounding. A coordinate stops at its
    limit, and a group that turns back on itself stops at zero.

    Returns whether either happened, and the curvature along the move.
    """
    hessian, terms, sizes, lam, b, scratch = state
    (_, outputs, w), size, first, length = terms.shape, len(b), np.inf, 1.0
    step, trial, move, image = scratch[STEP], scratch[SOLVED], scratch[DIRECTION], scratch[IMAGE]
    reach = scratch[LEFT]
    for j in range(w):
        squares = radial = 0.0
        for k in range(outputs):
            a = k * w + j
            squares, radial = squares + b[a] ** 2, radial + b[a] * step[a]
            room = terms[UPPER if step[a] > 0 else LOWER, k, j] - b[a]
            if step[a] != 0 and abs(room) < first * abs(step[a]):
                first = room / step[a] * (1 + 1e-14)
        reach[j] = -squares / radial if radial * lam * terms[L1, 0, j] < 0 else np.inf
        first = min(first, reach[j])
    for attempt in range(40):
        change = ridge = 0.0
        for j in range(w):
            before = after = squares = growth = 0.0
            for k in range(outputs):
                a = k * w + j
                moved = min(max(b[a] + length * step[a], terms[LOWER, k, j]), terms[UPPER, k, j])
                trial[a] = moved if length < reach[j] else 0.0
                move[a] = trial[a] - b[a]
                change += scratch[GRADIENT, a] * move[a] - rounding * sizes[k] * abs(move[a])
                before, after = before + b[a] ** 2, after + trial[a] ** 2
                squares, growth = squares + move[a] ** 2, growth + move[a] * (trial[a] + b[a])
            if squares > 0:  # the penalty's change, in a form that does not cancel
                slope = terms[L1, 0, j] / (np.sqrt(before) + np.sqrt(after)) + terms[L2, 0, j] / 2
                change += lam * growth * slope
                ridge += lam * terms[L2, 0, j] * squares
        _multiply(hessian, move, image)
        curvature, squares = dot(move, image, 0, size), dot(move, move, 0, size)
        if change + curvature / 2 <= 0:
            copy(b, trial, 0, size)
            add(scratch[GRADIENT], 1.0, image, 0, size)
            return length >= first, max((curvature + ridge) / squares, 1e-16) if squares else 1.0
        length = first if length > first and (attempt >= 3 or length < 3 * first) else length / 3
    return False, 1.0
