"""The Newton step of the group kernel.

The objective is smooth on the *face*: the coordinates of nonzero groups that are within their
limits. There, a group with direction u adds λ l2 I + κ (I − uuᵀ) to H, where κ = λ l1 / ‖bⱼ‖.
"""

from typing import Any, NamedTuple

import numpy as np

from parity.model.arrays import Array
from parity.solver.kernels import L1, L2, LOWER, UPPER, inlined, part, triangular
from parity.solver.kernels.lanes import WIDTH, flat, load, spread, store
from parity.solver.kernels.products import accumulate

#: Tables of scratch space. Each is (K, w), with rows of zeros added to make a multiple of 4.
STEP, FREE, UNIT, RESIDUAL, LEFT, SOLVED, DIRECTION, IMAGE, TRIAL, BY_GROUP = range(10)
#: The rows of BY_GROUP.
KAPPA, INVERSE, RADIAL, REACH = range(4)


class Lane(NamedTuple):
    """The problem at one lambda, and the method's progress on it."""

    hessian: Array
    bounds: Array  # (w,), on the curvature of H within each group
    terms: Array
    sizes: Array
    lam: float
    b: Array
    pull: Array
    scratch: Array


@part
def times(lane: Lane, table: int) -> None:
    """IMAGE = H · table."""
    vector, image, size = lane.scratch[table], lane.scratch[IMAGE], len(lane.hessian)
    image[:] = 0.0
    if size < lane.b.size:
        accumulate(vector, lane.hessian, image, 0, size)
    else:
        triangular.add_product(flat(image, size), 1.0, flat(vector, size), lane.hessian)


@inlined
def by_group(left: Array, right: Array, j: int, outputs: int) -> Any:
    """The inner products of two tables within groups j to j + 7."""
    sums, w = spread(0.0), left.shape[1]
    for k in range(outputs):
        sums = sums + load(left[k], j, w) * load(right[k], j, w)
    return sums


@part
def prepare(lane: Lane) -> int:
    """Describe the face, and return its size."""
    terms, b, scratch, lam = lane.terms, lane.b, lane.scratch, lane.lam
    groups, m = scratch[BY_GROUP], 0
    for j in range(b.shape[1]):
        squares = across = 0.0
        for k in range(len(b)):
            squares += b[k, j] ** 2
        kink, ridge = lam * terms[L1, 0, j], lam * terms[L2, 0, j]
        inverse = 1 / np.sqrt(squares) if squares > 0 else 0.0
        for k in range(len(b)):
            free = (terms[LOWER, k, j] < b[k, j] < terms[UPPER, k, j]) & (squares > 0 or kink == 0)
            scratch[FREE, k, j], scratch[UNIT, k, j] = free, free * b[k, j] * inverse
            scratch[RESIDUAL, k, j] = free * (lane.pull[k, j] - (ridge + kink * inverse) * b[k, j])
            across, m = across + (1 - free) * (b[k, j] * inverse) ** 2, m + free
        # The inverse of the group's own block is INVERSE · (I + RADIAL uuᵀ).
        level, kappa = lane.bounds[j] + ridge, kink * inverse
        groups[KAPPA, j], groups[INVERSE, j] = kappa, 1 / (level + kappa)
        groups[RADIAL, j] = kappa / (level + kappa * across)
    return m


@part
def iterative(lane: Lane, limit: int, accuracy: float) -> bool:
    """Find STEP by conjugate gradients, preconditioned by each group's own block, if they can."""
    scratch, (outputs, w), size = lane.scratch, lane.b.shape, lane.b.size
    unit, left, solved, groups = scratch[UNIT], scratch[LEFT], scratch[SOLVED], scratch[BY_GROUP]
    direction, image, previous = scratch[DIRECTION], scratch[IMAGE], 1.0
    scratch[STEP] = direction[:] = 0.0
    triangular.copy(flat(left, size), flat(scratch[RESIDUAL], size), 0, size)
    for _ in range(limit):
        for j in range(0, w, WIDTH):
            radial = load(groups[RADIAL], j, w) * by_group(unit, left, j, outputs)
            for k in range(outputs):
                value = load(left[k], j, w) + radial * load(unit[k], j, w)
                store(solved[k], j, w, value * load(groups[INVERSE], j, w))
        energy = triangular.dot(flat(left, size), flat(solved, size), size)
        if energy == 0:
            return True
        triangular.add(flat(solved, size), energy / previous, flat(direction, size), 0, size)
        triangular.copy(flat(direction, size), flat(solved, size), 0, size)
        times(lane, DIRECTION)
        for j in range(0, w, WIDTH):
            radial, kappa = by_group(unit, direction, j, outputs), load(groups[KAPPA], j, w)
            level = spread(lane.lam) * load(lane.terms[L2, 0], j, w) + kappa
            for k in range(outputs):
                value = level * load(direction[k], j, w) - kappa * radial * load(unit[k], j, w)
                store(image[k], j, w, (load(image[k], j, w) + value) * load(scratch[FREE, k], j, w))
        bend = triangular.dot(flat(direction, size), flat(image, size), size)
        if not bend > 1e-9 * energy:
            return False
        triangular.add(flat(scratch[STEP], size), energy / bend, flat(direction, size), 0, size)
        triangular.add(flat(left, size), -energy / bend, flat(image, size), 0, size)
        worst, previous = 0.0, energy
        for k in range(outputs):
            worst = max(worst, triangular.peak(left[k], w) / lane.sizes[k])
        if worst <= accuracy:
            return True
    return False


@part
def direct(lane: Lane, face: Array, factor: Array, step: Array) -> None:
    """Find STEP by a Cholesky factor, with a trace of damping in case the face is singular."""
    scratch, size, w, m = lane.scratch, len(lane.hessian), lane.b.shape[1], 0
    free, unit = flat(scratch[FREE], lane.b.size), flat(scratch[UNIT], lane.b.size)
    for i in range(len(free)):
        if free[i]:
            face[m], step[m], m = i, scratch[RESIDUAL, i // w, i % w], m + 1
    for a in range(m):
        i, row = face[a], factor[a]
        j, first = i % w, i - i % size
        kappa = scratch[BY_GROUP, KAPPA, j]
        for c in range(a, m):
            row[c] = lane.hessian[i - first, face[c] - first] if face[c] < first + size else 0.0
            if face[c] % w == j:
                row[c] -= kappa * unit[i] * unit[face[c]]
        damping = 1e-13 * lane.bounds[j] + 1e-15 * kappa
        row[a] += lane.lam * lane.terms[L2, 0, j] + kappa + damping
        triangular.eliminate(factor, a, m)
        row[a] = max(row[a], damping)
        triangular.finish(row, a, m)
    triangular.forward(factor, step, m)
    triangular.backward(factor, step, m)
    for a in range(m):
        scratch[STEP, face[a] // w, face[a] % w] = step[a]
