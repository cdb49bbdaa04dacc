"""Exact minimisation of a quadratic plus an elastic-net penalty, within limits.

    ½ (b − b₀)ᵀ H (b − b₀) − g₀ᵀ (b − b₀) + λ Σⱼ (l1ⱼ |bⱼ| + l2ⱼ bⱼ² / 2)

This is a primal active-set method. The *face* holds the coordinates that are free to move, each on
one side of zero. Newton steps solve for them, stopping wherever one meets zero or a limit and
leaves; coordinates that violate their optimality condition enter. R, the upper Cholesky factor of
H + λ₀ diag(l2) on the face, is updated at each change. While λ stays near λ₀ it serves as a
preconditioner, so that the elastic net does not need a new factor at every λ.

`terms` is (4, w): l1, l2, lower and upper. A *pull* is a negative gradient.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array
from parity.solver.kernels import L1, L2, LOWER, UPPER, kernel, part, triangular
from parity.solver.kernels.lanes import WIDTH, load, spread, store, total

#: What is kept with a factor: the size of the face (−1 if there is no factor yet), λ₀, and the
#: conjugate-gradient steps spent since it was made.
SIZE, LAMBDA, SPENT = range(3)
#: Rows of scratch space. The first two are by coordinate, and the rest by place on the face.
SIDE, EXCESS, RESIDUAL, STEP, LEFT, SOLVED, DIRECTION, IMAGE, SHIFT = range(9)
#: A squared pivot below this share of its diagonal marks a column that may depend on the face.
DEPENDENT = 1e-6


class _Lane(NamedTuple):
    """The problem at one lambda, and the method's progress on it."""

    hessian: Array
    terms: Array
    lam: float
    b: Array
    pull: Array
    factor: Array
    face: NDArray[np.uint64]
    state: Array
    scratch: Array


@kernel
def minimise(
    hessian: Array,
    terms: Array,
    lambdas: Array,
    origins: Array,
    pulls: Array,
    out: Array,
    slack: float,
    factors: Array,
    faces: NDArray[np.uint64],
    states: Array,
) -> Array:
    """Solve at each of B lambdas. `out` (B, w) holds the starting points, then the solutions.

    b₀ and g₀, the factors (w, w), their faces (w,) and their states (3,) each come either as B
    rows or as one. A lambda with no factor of its own yet starts from the solution and the factor
    before it. The share `slack` of the starting violation may be left. Returns (B, w + 2): the
    quadratic's pull at each solution, the largest violation, and the smallest squared pivot.
    """
    count, w = out.shape
    report, scratch = np.empty((count, w + 2)), np.empty((SHIFT + 1, w))
    for i in range(count):
        own, origin = i % len(factors), i % len(origins)
        b, factor, face, state = out[i], factors[own], faces[own], states[own]
        if own != i or (i > 0 and state[SIZE] < 0):
            triangular.copy(b, out[i - 1], 0, w)
        if own == i > 0 and state[SIZE] < 0:
            triangular.copy(state, states[i - 1], 0, len(state))
            for a in range(int(state[SIZE])):
                face[a] = faces[i - 1, a]
                triangular.copy(factor[a], factors[i - 1, a], a, int(state[SIZE]))
        lane = _Lane(hessian, terms, lambdas[i], b, report[i, :w], factor, face, state, scratch)
        if own != i and origin != i:
            triangular.copy(lane.pull, report[i - 1], 0, w)
        else:
            _update_pull(lane, origins[origin], pulls[origin])
        report[i, w] = _solve(lane, origins[origin], pulls[origin], slack)
        report[i, w + 1] = _least_pivot(lane)
    return report


@part
def _least_pivot(lane: _Lane) -> float:
    least = 1.0
    for a in range(int(lane.state[SIZE])):
        least = min(least, lane.factor[a, a] ** 2)
    return least


@part
def _solve(lane: _Lane, origin: Array, origin_pull: Array, slack: float) -> float:
    """Minimise at one lambda. Returns the largest violation that is left."""
    b, state, side = lane.b, lane.state, lane.scratch[SIDE]
    stale = state[LAMBDA] != lane.lam and state[SPENT] > state[SIZE] / 8
    if state[SIZE] < 0 or stale or 4 * lane.lam < state[LAMBDA]:
        _refactor(lane)
    side[:] = 0.0
    for a in range(int(state[SIZE])):
        side[lane.face[a]] = -1.0 if b[lane.face[a]] < 0 else 1.0
    worst = allowed = 0.0
    for turn in range(20 if slack else 100 + 20 * len(b)):
        inside, outside, size = _violations(lane)
        worst, rounding = max(inside, outside), 3e-14 + 4e-16 * size
        if turn == 0:  # where curvature is slight, a small violation hides a long move
            allowed = slack * worst * min(1.0, 300 * _least_pivot(lane))
        elif inside <= max(allowed, rounding) and outside <= rounding:
            break
        before, settled = state[SIZE], inside <= rounding
        _enter(lane, max(rounding, inside), settled)
        if settled and state[SIZE] == before and turn > 0:
            break
        # The first steps are mostly to find the face, so they need not be exact.
        rough = 1e-3 * worst if turn == 0 and outside > 0 and not slack else 0.0
        _descend(lane, max(rounding / 4, rough, allowed * 0.1**turn))
        _update_pull(lane, origin, origin_pull)
    return worst


@part
def _update_pull(lane: _Lane, origin: Array, origin_pull: Array) -> None:
    """Set the pull to g₀ − H (b − b₀), afresh so that no rounding builds up."""
    move, w = lane.scratch[STEP], len(lane.b)
    for j in range(0, w, WIDTH):
        store(move, j, w, load(lane.b, j, w) - load(origin, j, w))
    triangular.copy(lane.pull, origin_pull, 0, w)
    triangular.add_product(lane.pull, -1.0, move, lane.hessian)


@part
def _violations(lane: _Lane) -> tuple[float, float, float]:
    """The largest violation on the face and off it, and ‖b‖₁, to which rounding is proportional.

    Sets RESIDUAL on the face and, off it, each coordinate's signed EXCESS of pull over penalty.
    """
    terms, b, scratch = lane.terms, lane.b, lane.scratch
    side, excess, residual, w = scratch[SIDE], scratch[EXCESS], scratch[RESIDUAL], len(b)
    l1, l2, lower, upper, pull = terms[L1], terms[L2], terms[LOWER], terms[UPPER], lane.pull
    slopes, size = scratch[STEP], 0.0
    for j in range(w):
        smooth, kink = pull[j] - lane.lam * l2[j] * b[j], lane.lam * l1[j]
        up = max(smooth - (kink if b[j] >= 0 else -kink), 0.0) * (b[j] < upper[j])
        down = min(smooth + (kink if b[j] <= 0 else -kink), 0.0) * (b[j] > lower[j])
        excess[j], slopes[j] = (up + down) * (side[j] == 0), smooth - kink * side[j]
        size += abs(b[j])
    for a in range(int(lane.state[SIZE])):
        residual[a] = slopes[lane.face[a]]
    return triangular.peak(residual, int(lane.state[SIZE])), triangular.peak(excess, w), size


@part
def _enter(lane: _Lane, threshold: float, settled: bool) -> None:
    """Append the worst violators to the face, at most doubling it.

    One that depends on the face enters only alone and when the face is settled. Its tiny pivot
    then sends the step along the null direction until another leaves, as in the simplex method.
    """
    hessian, factor, face, scratch = lane.hessian, lane.factor, lane.face, lane.scratch
    excess, column = scratch[EXCESS], scratch[STEP]
    first = m = int(lane.state[SIZE])
    while m < 2 * first + 4:
        j, most = 0, triangular.peak(excess, len(excess))
        if not most > threshold:
            return
        while abs(excess[j]) != most:
            j += 1
        for a in range(m):
            column[a] = hessian[j, face[a]]
        triangular.forward(factor, column, m)
        for a in range(m):
            factor[a, m] = column[a]
        diagonal = hessian[j, j] + lane.state[LAMBDA] * lane.terms[L2, j]
        pivot = diagonal - triangular.dot(column, column, m)
        dependent = pivot <= DEPENDENT * diagonal
        if dependent:
            if m > first or not settled:
                return
            # Rounding grows with the combination of the face that makes up this column.
            triangular.backward(factor, column, m)
            growth = 1.0
            for a in range(m):
                growth += abs(column[a])
            noise = 4e-15 * growth * growth * hessian[j, j] + 1e-100
            if pivot < noise and most < min(10 * growth * threshold, 1e-10):
                excess[j] = 0.0
                continue
            pivot = max(pivot, noise)
        factor[m, m] = np.sqrt(pivot)
        scratch[SIDE, j] = np.sign(lane.b[j] if lane.b[j] != 0 else excess[j])
        face[m], scratch[RESIDUAL, m], excess[j] = j, excess[j], 0.0
        m += 1
        lane.state[SIZE] = m
        if dependent:
            return


@part
def _descend(lane: _Lane, tolerance: float) -> None:
    """Move to the minimum on the face, dropping each coordinate that meets a boundary."""
    terms, b, face, scratch = lane.terms, lane.b, lane.face, lane.scratch
    side, residual, step = scratch[SIDE], scratch[RESIDUAL], scratch[STEP]
    while lane.state[SIZE] > 0:
        _newton_step(lane, tolerance)
        m, length, blocker, boundary = int(lane.state[SIZE]), 1.0, -1, 0.0
        for a in range(m):
            j = face[a]
            moved = b[j] + length * step[a]
            crosses = (moved * side[j] < 0) & (lane.lam * terms[L1, j] > 0)
            if crosses | (moved < terms[LOWER, j]) | (moved > terms[UPPER, j]):
                boundary = 0.0 if crosses else terms[UPPER if step[a] > 0 else LOWER, j]
                length, blocker = min(abs((boundary - b[j]) / step[a]), length), a
        for a in range(m):
            j = face[a]
            b[j] = min(max(b[j] + length * step[a], terms[LOWER, j]), terms[UPPER, j])
        if blocker < 0:
            return
        b[face[blocker]], side[face[blocker]] = boundary, 0.0
        for a in range(m - 1):
            face[a], residual[a] = face[a + (a >= blocker)], residual[a + (a >= blocker)]
            residual[a] *= 1 - length
            if b[face[a]] * side[face[a]] < 0 and lane.lam * terms[L1, face[a]] > 0:
                b[face[a]] = 0.0  # it met zero too, up to rounding
        triangular.delete(lane.factor, blocker, m)
        lane.state[SIZE] -= 1


@part
def _newton_step(lane: _Lane, tolerance: float) -> None:
    """Solve (RᵀR + Δ) STEP = RESIDUAL, with Δ = (λ − λ₀) diag(l2), by conjugate gradients.

    They need no product with H, since RᵀR times a direction follows from the same recurrence.
    """
    scratch, m = lane.scratch, int(lane.state[SIZE])
    step, left, solved, shift = scratch[STEP], scratch[LEFT], scratch[SOLVED], scratch[SHIFT]
    direction, image, previous = scratch[DIRECTION], scratch[IMAGE], 1.0
    for a in range(m):
        shift[a] = (lane.lam - lane.state[LAMBDA]) * lane.terms[L2, lane.face[a]]
    triangular.copy(left, scratch[RESIDUAL], 0, m)
    step[:m] = direction[:m] = image[:m] = 0.0
    for _ in range(m + 8):
        triangular.copy(solved, left, 0, m)
        triangular.forward(lane.factor, solved, m)
        energy, bends = triangular.dot(solved, solved, m), spread(0.0)
        triangular.backward(lane.factor, solved, m)
        for a in range(0, m, WIDTH):
            along = load(solved, a, m) + spread(energy / previous) * load(direction, a, m)
            product = load(left, a, m) + spread(energy / previous) * load(image, a, m)
            store(direction, a, m, along)
            store(image, a, m, product)
            product = product + load(shift, a, m) * along
            store(solved, a, m, product)
            bends = bends + along * product
        if not total(bends) > 0:
            return
        triangular.add(step, energy / total(bends), direction, 0, m)
        triangular.add(left, -energy / total(bends), solved, 0, m)
        if triangular.peak(left, m) <= tolerance:
            return
        previous = energy
        lane.state[SPENT] += 1


@part
def _refactor(lane: _Lane) -> None:
    """Make the face from the coordinates that are neither zero nor at a limit, and factor it."""
    terms, b, factor, face = lane.terms, lane.b, lane.factor, lane.face
    a, m, least = 0, 0, 1.0
    for j in range(len(b)):
        if b[j] != 0 and terms[LOWER, j] < b[j] < terms[UPPER, j]:
            face[m], m = j, m + 1
    while a < m:
        row, source = factor[a], lane.hessian[face[a]]
        for k in range(a, m):
            row[k] = source[face[k]]
        row[a] = diagonal = row[a] + lane.lam * terms[L2, face[a]]
        triangular.eliminate(factor, a, m)
        # Each small pivot magnifies the rounding in those after it.
        if row[a] > min(DEPENDENT, 1e-12 / least) * diagonal:
            least = min(least, row[a] / diagonal)
            triangular.finish(row, a, m)
            a += 1
        else:  # it stays off the face, and its place goes to the last one
            m -= 1
            face[a] = face[m]
            for k in range(a):
                factor[k, a] = factor[k, m]
    lane.state[SIZE], lane.state[LAMBDA], lane.state[SPENT] = m, lane.lam, 0.0
