"""Minimisation of a quadratic plus a group elastic-net penalty, within limits.

    ½ (b − b₀)ᵀ H (b − b₀) − g₀ᵀ (b − b₀) + λ Σⱼ (l1ⱼ ‖bⱼ‖₂ + l2ⱼ ‖bⱼ‖₂² / 2)

b is (K, w), and group j is its column j. Sweeps of block coordinate descent let groups enter and
leave, and Newton steps on the nonzero groups do the converging.

`terms` is (4, K, w): l1, l2, lower and upper. H is (Kw, Kw), or (w, w) where it is the same for
each output and does not couple them. A *pull* is a negative gradient.
"""

import numpy as np

from parity.model.arrays import Array
from parity.solver.kernels import (
    L1,
    L2,
    LOWER,
    UPPER,
    group_step,
    inlined,
    kernel,
    part,
    triangular,
)
from parity.solver.kernels.group_penalty import clip, prox
from parity.solver.kernels.group_step import (
    BY_GROUP,
    DIRECTION,
    IMAGE,
    REACH,
    STEP,
    TRIAL,
    Lane,
)
from parity.solver.kernels.lanes import flat


@kernel
def minimise(
    hessian: Array,
    terms: Array,
    lambdas: Array,
    origins: Array,
    pulls: Array,
    out: Array,
    sizes: Array,
    chained: bool,
) -> Array:
    """Solve at each of B lambdas. `out` (B, K, w) holds the starting points, then the solutions.

    If `chained`, each lambda starts from the solution before it instead. b₀ and g₀ have B rows or
    one. Output k's violation counts relative to `sizes[k]`.
    Returns (B, Kw + 2): the quadratic's pull at each solution, the largest violation,
    and the least curvature met.
    """
    count, outputs, w = out.shape
    size = outputs * w
    report, bounds, group = np.empty((count, size + 2)), np.empty(w), np.empty(outputs)
    scratch = np.zeros((BY_GROUP + 1, (outputs + 3) // 4 * 4, w))
    _bound(hessian, bounds)
    for i in range(count):
        origin, pull = i % len(origins), report[i, :size].reshape(outputs, w)
        lane = Lane(hessian, bounds, terms, sizes, lambdas[i], out[i], pull, scratch)
        if chained and i > 0:
            triangular.copy(flat(out[i], size), flat(out[i - 1], size), 0, size)
        worst, least, blocked = np.inf, 1.0, True
        for turn in range(200 + 5 * w):
            if turn == 0 or worst < 1e-7:  # afresh, so that no rounding builds up
                _update_pull(lane, origins[origin], pulls[origin])
            worst, rounding = _violation(lane, group)
            if turn > 0 and not rounding < worst < np.inf:
                break
            if not blocked:
                _sweep(lane, group, worst / 2 if turn > 8 else 1e-14)
            m = group_step.prepare(lane)
            accuracy = max(rounding / 4, worst * min(0.05, np.sqrt(worst)))
            limit = min(8 + m * m // (6 * max(len(hessian), 1)), 2 * m + 2)
            if not group_step.iterative(lane, limit, accuracy):
                group_step.direct(lane, np.empty(m, np.int64), np.empty((m, m)), np.empty(m))
            blocked, curvature = _search(lane, rounding)
            least = min(least, curvature)
        report[i, size], report[i, size + 1] = worst, least
    return report


@part
def _bound(hessian: Array, bounds: Array) -> None:
    """Gershgorin's bound on the curvature within each group."""
    for j in range(len(bounds)):
        bounds[j] = 1e-100
        for row in range(j, len(hessian), len(bounds)):
            total = 0.0
            for column in range(j, len(hessian), len(bounds)):
                total += abs(hessian[row, column])
            bounds[j] = max(bounds[j], total)


@part
def _update_pull(lane: Lane, origin: Array, origin_pull: Array) -> None:
    size = lane.b.size
    move, pull = flat(lane.scratch[DIRECTION], size), flat(lane.pull, size)
    triangular.copy(move, flat(lane.b, size), 0, size)
    triangular.add(move, -1.0, flat(origin, size), 0, size)
    triangular.copy(pull, flat(origin_pull, size), 0, size)
    if triangular.peak(move, size) > 0:
        group_step.times(lane, DIRECTION)
        triangular.add(pull, -1.0, flat(lane.scratch[IMAGE], size), 0, size)


@part
def _violation(lane: Lane, group: Array) -> tuple[float, float]:
    """The length of a proximal gradient step, and how much of that rounding could explain."""
    worst = total = 0.0
    for j in range(lane.b.shape[1]):
        worst = max(worst, _proximal_step(lane, j, 1.0, group))
        for k in range(len(group)):
            total += abs(lane.b[k, j]) / lane.sizes[k]
    return worst if total < np.inf else np.inf, 3e-14 + 4e-16 * total


@part
def _sweep(lane: Lane, group: Array, threshold: float) -> None:
    """Descend in each group whose violation is above the threshold."""
    b, hessian, (outputs, w) = lane.b, lane.hessian, lane.b.shape
    for j in range(w):
        if _proximal_step(lane, j, 1.0, group) > threshold:
            _proximal_step(lane, j, 1 / lane.bounds[j], group)
            for k in range(outputs):
                shared = len(hessian) < b.size
                pull = flat(lane.pull[k:] if shared else lane.pull, len(hessian))
                row = hessian[j if shared else k * w + j]
                triangular.add(pull, b[k, j] - group[k], row, 0, len(row))
                b[k, j] = group[k]


@inlined
def _proximal_step(lane: Lane, j: int, rate: float, group: Array) -> float:
    """Set `group` to group j after a proximal gradient step, and return how far that is."""
    distance = 0.0
    for k in range(len(group)):
        group[k] = lane.b[k, j] + rate * lane.pull[k, j]
    prox(lane.terms, j, rate * lane.lam, group)
    for k in range(len(group)):
        distance = max(distance, abs(group[k] - lane.b[k, j]) / lane.sizes[k])
    return distance


@part
def _search(lane: Lane, rounding: float) -> tuple[bool, float]:
    """Take as much of STEP as lowers the objective, up to rounding.

    Returns whether the face shrank, and the curvature along the move.
    """
    size, first, length = lane.b.size, _first_boundary(lane), 1.0
    move, image = flat(lane.scratch[DIRECTION], size), flat(lane.scratch[IMAGE], size)
    for attempt in range(40):
        change, ridge = _try(lane, length, rounding)
        group_step.times(lane, DIRECTION)
        bend, squares = triangular.dot(move, image, size), triangular.dot(move, move, size)
        if change + bend / 2 <= 0:
            triangular.copy(flat(lane.b, size), flat(lane.scratch[TRIAL], size), 0, size)
            triangular.add(flat(lane.pull, size), -1.0, image, 0, size)
            return length >= first, max((bend + ridge) / squares, 1e-16) if squares else 1.0
        length = first if length > first and (attempt >= 3 or length < 3 * first) else length / 3
    return False, 1.0


@part
def _first_boundary(lane: Lane) -> float:
    """The length of STEP at which a limit is met, or a group turns back on itself: its REACH."""
    terms, b, step, first = lane.terms, lane.b, lane.scratch[STEP], np.inf
    for j in range(b.shape[1]):
        squares = radial = 0.0
        for k in range(len(b)):
            squares, radial = squares + b[k, j] ** 2, radial + b[k, j] * step[k, j]
            room = terms[UPPER if step[k, j] > 0 else LOWER, k, j] - b[k, j]
            if abs(room) < first * abs(step[k, j]):
                first = room / step[k, j] * (1 + 1e-14)
        reach = -squares / radial if radial * lane.lam * terms[L1, 0, j] < 0 else np.inf
        lane.scratch[BY_GROUP, REACH, j], first = reach, min(first, reach)
    return first


@part
def _try(lane: Lane, length: float, rounding: float) -> tuple[float, float]:
    """Set TRIAL, where coordinates stop at their limits and groups at zero, and DIRECTION to it.

    Returns the objective's change but for H's part, and the ridge term's curvature.
    """
    terms, b, scratch = lane.terms, lane.b, lane.scratch
    change = ridge = 0.0
    for j in range(b.shape[1]):
        kept = length < scratch[BY_GROUP, REACH, j]
        before = after = squares = growth = 0.0
        for k in range(len(b)):
            trial = clip(terms, k, j, b[k, j] + length * scratch[STEP, k, j]) if kept else 0.0
            scratch[TRIAL, k, j] = trial
            scratch[DIRECTION, k, j] = move = trial - b[k, j]
            change -= lane.pull[k, j] * move + rounding * lane.sizes[k] * abs(move)
            before, after, squares = before + b[k, j] ** 2, after + trial**2, squares + move**2
            growth += move * (trial + b[k, j])
        if squares > 0:
            slope = terms[L1, 0, j] / (np.sqrt(before) + np.sqrt(after)) + terms[L2, 0, j] / 2
            change += lane.lam * growth * slope
            ridge += lane.lam * terms[L2, 0, j] * squares
    return change, ridge
