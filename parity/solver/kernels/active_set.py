"""Exact minimisation of a quadratic plus an elastic-net penalty, within limits.

    ½ (b − b₀)ᵀ H (b − b₀) − g₀ᵀ (b − b₀) + λ Σⱼ (l1ⱼ |bⱼ| + l2ⱼ bⱼ² / 2)

This is a primal active-set method. The *face* holds the coordinates that are free to move, each on
one side of zero. Newton steps solve for them, stopping wherever one meets zero or a limit and
leaves; coordinates that violate their optimality condition enter. R, the upper Cholesky factor of
H + λ₀ diag(l2) on the face, is updated at each change. While λ stays near λ₀ it serves as a
preconditioner, so that the elastic net does not need a new factor at every λ.

`terms` is (4, w): l1, l2, lower and upper. A *pull* is a negative gradient.
"""

import numpy as np
from numba import uint64

from parity.model.arrays import Array
from parity.solver.kernels import kernel, part

L1, L2, LOWER, UPPER = range(4)
#: What is kept with a factor: the size of the face (−1 if there is no factor yet), λ₀, and the
#: conjugate-gradient steps spent since it was made.
SIZE, LAMBDA, SPENT = range(3)
#: A squared pivot below this share of its diagonal marks a column that may depend on the face.
DEPENDENT = 1e-6


@kernel
def minimise(
    hessian: Array,
    terms: Array,
    lambdas: Array,
    origins: Array,
    pulls: Array,
    out: Array,
    factors: Array,
    faces: Array,
    states: Array,
) -> Array:
    """Solve at each of B lambdas. `out` (B, w) holds the starting point, then the solutions.

    b₀ and g₀, the factors (w, w), their faces (w,) and their states (3,) each come either as B
    rows, one per lambda, or as one. A lambda with no factor of its own yet starts from the solution
    and the factor before it.
    Returns (B, w + 2): the quadratic's pull at each solution, the largest violation of the
    optimality conditions, and the smallest squared pivot.
    """
    count, w = out.shape
    report = np.empty((count, w + 2))
    scratch = np.empty((8, w))
    for i in range(count):
        own, origin = i % len(factors), i % len(origins)
        b, factor, face, state = out[i], factors[own], faces[own], states[own]
        if own != i or (i > 0 and state[SIZE] < 0):
            _copy(b, out[i - 1], 0, w)
        if own == i > 0 and state[SIZE] < 0:
            _copy(state, states[i - 1], 0, len(state))
            for a in range(int(state[SIZE])):
                face[a] = faces[i - 1, a]
                _copy(factor[a], factors[i - 1, a], a, int(state[SIZE]))
        report[i, w] = _solve(
            hessian, terms, lambdas[i], origins[origin], pulls[origin],
            b, report[i, :w], factor, face, state, scratch,
        )  # fmt: skip
        pivot = 1.0
        for a in range(int(state[SIZE])):
            pivot = min(pivot, factor[a, a] ** 2)
        report[i, w + 1] = pivot
    return report


@part
def _solve(
    hessian: Array,
    terms: Array,
    lam: float,
    origin: Array,
    origin_pull: Array,
    b: Array,
    pull: Array,
    factor: Array,
    face: Array,
    state: Array,
    scratch: Array,
) -> float:
    """Minimise at one lambda, from b. Returns the largest violation that is left."""
    w = len(b)
    side, residual, excess = scratch[0], scratch[1], scratch[2]
    stale = state[LAMBDA] != lam and state[SPENT] > 0
    if state[SIZE] < 0 or (stale and 4 * state[SPENT] > state[SIZE]) or 4 * lam < state[LAMBDA]:
        _refactor(hessian, terms, lam, b, factor, face, state, scratch)
    for j in range(w):
        side[j] = 0.0
    for a in range(int(state[SIZE])):
        side[face[a]] = -1.0 if b[face[a]] < 0 else 1.0
    worst = 0.0
    for turn in range(100 + 20 * w):
        tolerance = 3e-14 + 4e-16 * _pull(hessian, origin, origin_pull, b, pull, scratch)
        inside = 0.0
        for a in range(int(state[SIZE])):
            j = face[a]
            residual[a] = pull[j] - lam * (terms[L2, j] * b[j] + terms[L1, j] * side[j])
            inside = max(inside, abs(residual[a]))
        worst = max(inside, _excesses(terms, lam, b, pull, side, excess))
        if worst <= tolerance and turn > 0:
            break
        size, settled = state[SIZE], inside <= tolerance
        _enter(hessian, terms, b, factor, face, state, scratch, max(tolerance, inside), settled)
        if settled and state[SIZE] == size and turn > 0:
            break
        _descend(terms, lam, b, factor, face, state, scratch, tolerance / 4)
    return worst


@part
def _pull(
    hessian: Array, origin: Array, origin_pull: Array, b: Array, pull: Array, scratch: Array
) -> float:
    """Set pull to g₀ − H (b − b₀). Returns ‖b‖₁, which rounding errors are proportional to."""
    moves, rows, count, size = scratch[3], scratch[4], 0, 0.0
    for j in range(len(b)):
        pull[j] = origin_pull[j]
        size += abs(b[j])
        if b[j] != origin[j]:
            moves[count], rows[count] = b[j] - origin[j], j
            count += 1
    _subtract_rows(pull, hessian, rows, moves, count, 0, len(b))
    return size


@part
def _excesses(terms: Array, lam: float, b: Array, pull: Array, side: Array, excess: Array) -> float:
    """How hard each coordinate off the face is pulled beyond its L1 term, signed, and the most."""
    worst = 0.0
    for j in range(len(b)):
        smooth, kink = pull[j] - lam * terms[L2, j] * b[j], lam * terms[L1, j]
        up = smooth - (kink if b[j] >= 0 else -kink) if b[j] < terms[UPPER, j] else 0.0
        down = smooth + (kink if b[j] <= 0 else -kink) if b[j] > terms[LOWER, j] else 0.0
        excess[j] = max(up, 0.0) + min(down, 0.0) if side[j] == 0 else 0.0
        worst = max(worst, abs(excess[j]))
    return worst


@part
def _enter(
    hessian: Array,
    terms: Array,
    b: Array,
    factor: Array,
    face: Array,
    state: Array,
    scratch: Array,
    threshold: float,
    settled: bool,
) -> None:
    """Append the worst violators to the face, at most doubling it.

    One that depends on the face enters only alone and when the face is settled. Its tiny pivot
    then sends the step along the null direction until another leaves, as in the simplex method.
    """
    side, residual, excess, column = scratch[0], scratch[1], scratch[2], scratch[3]
    first = m = int(state[SIZE])
    while m < 2 * first + 4:
        j, most = -1, threshold
        for k in range(len(b)):
            if abs(excess[k]) > most:
                j, most = k, abs(excess[k])
        if j < 0:
            return
        for a in range(m):
            column[a] = hessian[j, face[a]]
        _forward(factor, column, m)
        for a in range(m):
            factor[a, m] = column[a]
        diagonal = hessian[j, j] + state[LAMBDA] * terms[L2, j]
        pivot = diagonal - _dot(column, column, 0, m)
        dependent = pivot <= DEPENDENT * diagonal
        if dependent:
            if m > first or not settled:
                return
            # Rounding grows with the combination of the face that makes up this column.
            _backward(factor, column, m)
            growth = 1.0
            for a in range(m):
                growth += abs(column[a])
            noise = 4e-15 * growth * growth * hessian[j, j] + 1e-100
            if pivot < noise and most < min(10 * growth * threshold, 1e-10):
                excess[j] = 0.0
                continue
            pivot = max(pivot, noise)
        factor[m, m] = np.sqrt(pivot)
        side[j] = np.sign(b[j] if b[j] != 0 else excess[j])
        face[m], residual[m], excess[j] = j, excess[j], 0.0
        state[SIZE] = m = m + 1
        if dependent:
            return


@part
def _descend(
    terms: Array,
    lam: float,
    b: Array,
    factor: Array,
    face: Array,
    state: Array,
    scratch: Array,
    tolerance: float,
) -> None:
    """Move to the minimum on the face, dropping each coordinate that meets a boundary."""
    side, residual, step = scratch[0], scratch[1], scratch[2]
    while state[SIZE] > 0:
        _newton_step(terms, lam, factor, face, state, scratch, tolerance)
        m, length, blocker, boundary = int(state[SIZE]), 1.0, -1, 0.0
        for a in range(m):
            j = face[a]
            end = terms[UPPER, j] if step[a] > 0 else terms[LOWER, j]
            if step[a] * side[j] < 0 and lam * terms[L1, j] > 0:
                end = 0.0
            if abs(end - b[j]) < length * abs(step[a]):
                length, blocker, boundary = abs((end - b[j]) / step[a]), a, end
        for a in range(m):
            j = face[a]
            b[j] = min(max(b[j] + length * step[a], terms[LOWER, j]), terms[UPPER, j])
            residual[a] *= 1 - length
        if blocker < 0:
            return
        b[face[blocker]], side[face[blocker]] = boundary, 0.0
        for a in range(blocker, m - 1):
            face[a], residual[a] = face[a + 1], residual[a + 1]
        _delete(factor, blocker, m)
        state[SIZE] -= 1


@part
def _newton_step(
    terms: Array,
    lam: float,
    factor: Array,
    face: Array,
    state: Array,
    scratch: Array,
    tolerance: float,
) -> None:
    """Solve (RᵀR + Δ) step = residual, Δ = (λ − λ₀) diag(l2), by conjugate gradients.

    They need no product with H, since RᵀR times a direction follows from the same recurrence.
    """
    m = int(state[SIZE])
    residual, step, left, solved = scratch[1], scratch[2], scratch[3], scratch[4]
    direction, image, shift = scratch[5], scratch[6], scratch[7]
    for a in range(m):
        left[a], shift[a] = residual[a], (lam - state[LAMBDA]) * terms[L2, face[a]]
        step[a] = direction[a] = image[a] = 0.0
    previous = 1.0
    for _ in range(m + 8):
        for a in range(m):
            solved[a] = left[a]
        _forward(factor, solved, m)
        energy, bend, worst = _dot(solved, solved, 0, m), 0.0, 0.0
        _backward(factor, solved, m)
        for a in range(m):
            direction[a] = solved[a] + energy / previous * direction[a]
            image[a] = left[a] + energy / previous * image[a]
            bend += direction[a] * (image[a] + shift[a] * direction[a])
        if not bend > 0:
            return
        for a in range(m):
            step[a] += energy / bend * direction[a]
            left[a] -= energy / bend * (image[a] + shift[a] * direction[a])
            worst = max(worst, abs(left[a]))
        if worst <= tolerance:
            return
        previous = energy
        state[SPENT] += 1


@part
def _refactor(
    hessian: Array,
    terms: Array,
    lam: float,
    b: Array,
    factor: Array,
    face: Array,
    state: Array,
    scratch: Array,
) -> None:
    """Make the face from the coordinates that are neither zero nor at a limit, and factor it."""
    m, above, rows = 0, scratch[3], scratch[4]
    for j in range(len(b)):
        if b[j] != 0 and terms[LOWER, j] < b[j] < terms[UPPER, j]:
            face[m], rows[m] = j, m
            m += 1
    a, least = 0, 1.0
    while a < m:
        j, row = face[a], factor[a]
        for k in range(a, m):
            row[k] = hessian[j, face[k]]
        row[a] += lam * terms[L2, j]
        diagonal = row[a]
        for k in range(a):
            above[k] = factor[k, a]
        _subtract_rows(row, factor, rows, above, a, a, m)
        # Each small pivot magnifies the rounding in those after it.
        if row[a] > min(DEPENDENT, 1e-12 / least) * diagonal:
            least = min(least, row[a] / diagonal)
            scale = 1 / np.sqrt(row[a])
            for k in range(a, m):
                row[k] *= scale
            a += 1
        else:  # it stays off the face, and its place goes to the last one
            m -= 1
            face[a] = face[m]
            for k in range(a):
                factor[k, a] = factor[k, m]
    state[SIZE], state[LAMBDA], state[SPENT] = m, lam, 0.0


@part
def _delete(factor: Array, gone: int, m: int) -> None:
    """Remove a column from R, and make it triangular again by Givens rotations."""
    for a in range(gone + 1):
        row = factor[a]
        for k in range(uint64(gone), uint64(m - 1)):
            row[k] = row[k + uint64(1)]
    for a in range(gone, m - 1):
        top, bottom = factor[a], factor[a + 1]
        radius = np.sqrt(top[a] ** 2 + bottom[a + 1] ** 2)
        cos, sin = top[a] / radius, bottom[a + 1] / radius
        for k in range(uint64(a), uint64(m - 1)):
            upper, lower = top[k], bottom[k + uint64(1)]
            top[k], bottom[k] = cos * upper + sin * lower, cos * lower - sin * upper


@part
def _forward(factor: Array, values: Array, m: int) -> None:
    """Solve Rᵀ y = values, in place."""
    for a in range(m):
        row = factor[a]
        values[a] = value = values[a] / row[a]
        for k in range(uint64(a + 1), uint64(m)):
            values[k] -= value * row[k]


@part
def _backward(factor: Array, values: Array, m: int) -> None:
    """Solve R y = values, in place."""
    for a in range(m - 1, -1, -1):
        values[a] = (values[a] - _dot(factor[a], values, a + 1, m)) / factor[a, a]


@part
def _subtract_rows(
    out: Array, matrix: Array, rows: Array, weights: Array, count: int, start: int, stop: int
) -> None:
    """out −= Σₐ weightsₐ · matrix[rowsₐ], over a range of columns, four rows at a time."""
    for a in range(0, count - 3, 4):
        r0, r1, r2, r3 = int(rows[a]), int(rows[a + 1]), int(rows[a + 2]), int(rows[a + 3])
        v0, v1, v2, v3 = matrix[r0], matrix[r1], matrix[r2], matrix[r3]
        w0, w1, w2, w3 = weights[a], weights[a + 1], weights[a + 2], weights[a + 3]
        for k in range(uint64(start), uint64(stop)):
            out[k] -= w0 * v0[k] + w1 * v1[k] + w2 * v2[k] + w3 * v3[k]
    for a in range(count - count % 4, count):
        row, weight = matrix[int(rows[a])], weights[a]
        for k in range(uint64(start), uint64(stop)):
            out[k] -= weight * row[k]


@part
def _dot(left: Array, right: Array, start: int, stop: int) -> float:
    total = 0.0
    for k in range(uint64(start), uint64(stop)):
        total += left[k] * right[k]
    return total


@part
def _copy(out: Array, values: Array, start: int, stop: int) -> None:
    for k in range(uint64(start), uint64(stop)):
        out[k] = values[k]
