"""Minimisation of a quadratic plus a group elastic-net penalty, within limits.

    ½ (b − b₀)ᵀ H (b − b₀) − g₀ᵀ (b − b₀) + λ Σⱼ (l1ⱼ ‖bⱼ‖₂ + l2ⱼ ‖bⱼ‖₂² / 2)

b is (K, w), and group j is its column j. A sweep of block coordinate descent lets groups enter and
leave. The objective is smooth on the *face*, the coordinates of nonzero groups that are within
their limits, so a Newton step there does the converging.

`terms` is (4, K, w): l1, l2, lower and upper. H is (Kw, Kw), or (w, w) where it is the same for
each output and does not couple them. A *pull* is a negative gradient.
"""

import numpy as np

from parity.model.arrays import Array
from parity.solver.kernels import kernel, part

L1, L2, LOWER, UPPER = range(4)


@kernel
def minimise(
    hessian: Array,
    terms: Array,
    sizes: Array,
    lambdas: Array,
    origins: Array,
    pulls: Array,
    out: Array,
    chained: bool,
) -> Array:
    """Solve at each of B lambdas. `out` (B, K, w) holds the starting points, then the solutions.

    If `chained`, each lambda starts from the solution before it instead. b₀ and g₀ have B rows or
    one. Output k's violations count relative to `sizes[k]`. Returns (B, Kw + 2): the quadratic's
    pull at each solution, the largest violation, and the least curvature met.
    """
    count, outputs, w = out.shape
    report = np.empty((count, outputs * w + 2))
    scratch, bounds = np.empty((10, outputs, w)), _bounds(hessian, outputs, w)
    for i in range(count):
        b, lam, origin = out[i], lambdas[i], i % len(origins)
        pull, move = report[i, : outputs * w].reshape(outputs, w), scratch[0]
        if chained and i > 0:
            _combine(b, 1.0, out[i - 1], 0.0, out[i - 1])
        worst, least, blocked, fresh = np.inf, 1.0, True, False
        for turn in range(200 + 5 * w):
            if not fresh:
                _combine(move, 1.0, b, -1.0, origins[origin])
                _times(hessian, move, pull)
                _combine(pull, 1.0, pulls[origin], -1.0, pull)
            worst, tolerance = _violation(terms, sizes, lam, b, pull)
            if (worst <= tolerance and turn > 0) or not worst < np.inf:
                break
            if not blocked:
                _sweep(
                    hessian, terms, sizes, bounds, lam, b, pull, worst / 2 if turn > 5 else 1e-14
                )
            accuracy = max(tolerance / 4, worst * min(0.05, np.sqrt(worst)))
            _newton_step(hessian, terms, sizes, bounds, lam, b, pull, scratch, accuracy)
            blocked, curvature = _search(hessian, terms, sizes, lam, b, pull, scratch, tolerance)
            least, fresh = min(least, curvature), worst > 1e-7
        report[i, outputs * w], report[i, outputs * w + 1] = worst, least
    return report


@part
def _bounds(hessian: Array, outputs: int, w: int) -> Array:
    """Gershgorin's bound on the curvature within each group."""
    bounds, blocks = np.empty(w), len(hessian) // max(w, 1)
    for j in range(w):
        bounds[j] = 1e-100
        for k in range(blocks):
            total = 0.0
            for other in range(blocks):
                total += abs(hessian[k * w + j, other * w + j])
            bounds[j] = max(bounds[j], total)
    return bounds


@part
def _prox(terms: Array, j: int, strength: float, c: Array) -> None:
    """Replace c by argmin ½‖b − c‖² + strength · (group j's penalty), within its limits."""
    shrink, size = 1 / (1 + strength * terms[L2, 0, j]), 0.0
    threshold = strength * terms[L1, 0, j] * shrink
    for k in range(len(c)):
        c[k] = 0.0 if terms[UPPER if c[k] > 0 else LOWER, k, j] == 0 else c[k] * shrink
        size += c[k] * c[k]
    t, inside = 1 - threshold / np.sqrt(size) if np.sqrt(size) > threshold else 0.0, True
    for k in range(len(c)):
        inside &= terms[LOWER, k, j] <= t * c[k] <= terms[UPPER, k, j]
    if not inside:  # the minimiser is clip(t c), where (1 − t) ‖clip(t c)‖ = t · threshold
        width, t = t, 0.0
        for _ in range(54):
            width, size = width / 2, 0.0
            for k in range(len(c)):
                size += _clip(terms, k, j, (t + width) * c[k]) ** 2
            if (1 - t - width) * np.sqrt(size) > (t + width) * threshold:
                t += width
    for k in range(len(c)):
        c[k] = _clip(terms, k, j, t * c[k])


@part
def _violation(
    terms: Array, sizes: Array, lam: float, b: Array, pull: Array
) -> tuple[float, float]:
    """The length of a proximal gradient step, and how much of that rounding could explain."""
    c, worst, total = np.empty(len(b)), 0.0, 0.0
    for j in range(b.shape[1]):
        worst = max(worst, _proximal_step(terms, sizes, j, lam, 1.0, b, pull, c))
        for k in range(len(b)):
            total += abs(b[k, j]) / sizes[k]
    return worst if total < np.inf else np.inf, 3e-14 + 4e-16 * total


@part
def _sweep(
    hessian: Array,
    terms: Array,
    sizes: Array,
    bounds: Array,
    lam: float,
    b: Array,
    pull: Array,
    threshold: float,
) -> None:
    """Descend in each group whose violation is above the threshold."""
    c = np.empty(len(b))
    for j in range(b.shape[1]):
        if _proximal_step(terms, sizes, j, lam, 1.0, b, pull, c) > threshold:
            _proximal_step(terms, sizes, j, lam, 1 / bounds[j], b, pull, c)
            for k in range(len(b)):
                _add_row(hessian, k, j, b[k, j] - c[k], pull)
                b[k, j] = c[k]


@part
def _proximal_step(
    terms: Array, sizes: Array, j: int, lam: float, rate: float, b: Array, pull: Array, c: Array
) -> float:
    """Set c to group j after a proximal gradient step, and return how far that is."""
    distance = 0.0
    for k in range(len(b)):
        c[k] = b[k, j] + rate * pull[k, j]
    _prox(terms, j, rate * lam, c)
    for k in range(len(b)):
        distance = max(distance, abs(c[k] - b[k, j]) / sizes[k])
    return distance


@part
def _newton_step(
    hessian: Array,
    terms: Array,
    sizes: Array,
    bounds: Array,
    lam: float,
    b: Array,
    pull: Array,
    scratch: Array,
    accuracy: float,
) -> None:
    """Solve for the step on the face: by conjugate gradients or, if they are slow, directly.

    The penalty's Hessian in a group with direction u is λ l2 I + κ (I − uuᵀ), κ = λ l1 / ‖bⱼ‖.
    """
    step, free, unit, residual, bends = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    left, solved, direction, image = scratch[5], scratch[6], scratch[7], scratch[8]
    outputs, w = b.shape
    m, previous = 0, 1.0
    for j in range(w):
        norm, kink = np.sqrt(_column_dot(b, b, j)), lam * terms[L1, 0, j]
        for k in range(outputs):
            inside = terms[LOWER, k, j] < b[k, j] < terms[UPPER, k, j]
            free[k, j] = 1.0 if inside and (norm > 0 or kink == 0) else 0.0
            unit[k, j] = free[k, j] * b[k, j] / norm if norm > 0 else 0.0
            bends[k, j] = kink / norm if norm > 0 else 0.0
            slope = pull[k, j] - (lam * terms[L2, k, j] + bends[k, j]) * b[k, j]
            left[k, j] = residual[k, j] = free[k, j] * slope
            step[k, j] = direction[k, j] = 0.0
            m += int(free[k, j])
    for _ in range(min(8 + m * m // (6 * max(len(hessian), 1)), 2 * m + 2)):
        for j in range(w):  # precondition by the inverse of each group's own block
            flat, kappa = bounds[j] + lam * terms[L2, 0, j], bends[0, j]
            across = max(1 - _column_dot(unit, unit, j), 0.0)
            radial = kappa * _column_dot(unit, left, j) / (flat + kappa * across)
            for k in range(outputs):
                solved[k, j] = (left[k, j] + radial * unit[k, j]) / (flat + kappa)
        energy = _dot(left, solved)
        _combine(direction, 1.0, solved, energy / previous, direction)
        _times(hessian, direction, image)
        for j in range(w):
            radial = _column_dot(unit, direction, j)
            for k in range(outputs):
                image[k, j] += lam * terms[L2, k, j] * direction[k, j]
                image[k, j] += bends[k, j] * (direction[k, j] - radial * unit[k, j])
                image[k, j] *= free[k, j]
        bend, worst, previous = _dot(direction, image), 0.0, energy
        if energy == 0:
            return
        if not bend > 1e-9 * energy:
            break
        _combine(step, 1.0, step, energy / bend, direction)
        _combine(left, 1.0, left, -energy / bend, image)
        for k in range(outputs):
            for j in range(w):
                worst = max(worst, abs(left[k, j]) / sizes[k])
        if worst <= accuracy:
            return
    _direct_step(hessian, terms, bounds, lam, scratch, m)


@part
def _direct_step(
    hessian: Array, terms: Array, bounds: Array, lam: float, scratch: Array, m: int
) -> None:
    """The same step by Gaussian elimination, with a trace of damping for a singular face."""
    step, free, unit, residual, bends = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    w, size = step.shape[1], len(hessian)
    face, system, a = np.empty(m), np.empty((m, m + 1)), 0
    for i in range(free.size):
        if free[i // w, i % w]:
            face[a], a = i, a + 1
    for a in range(m):
        i, row = int(face[a]), system[a]
        k, j = i // w, i % w
        for c in range(a, m):
            other = int(face[c])
            row[c] = hessian[i % size, other % size] if i // size == other // size else 0.0
            if other % w == j:
                row[c] -= bends[k, j] * unit[k, j] * unit[other // w, j]
        damping = 1e-13 * bounds[j] + 1e-15 * bends[k, j]
        row[a] += lam * terms[L2, k, j] + bends[k, j] + damping
        row[m] = residual[k, j]
        for c in range(a):
            _add(row[a:], -system[c, a] / system[c, c], system[c, a:])
        row[a] = max(row[a], damping)
    for a in range(m - 1, -1, -1):
        for c in range(a + 1, m):
            system[a, m] -= system[a, c] * system[c, m]
        system[a, m] /= system[a, a]
        step[int(face[a]) // w, int(face[a]) % w] = system[a, m]


@part
def _search(
    hessian: Array,
    terms: Array,
    sizes: Array,
    lam: float,
    b: Array,
    pull: Array,
    scratch: Array,
    tolerance: float,
) -> tuple[bool, float]:
    """Take as much of the step as lowers the objective, up to rounding.

    Coordinates stop at their limits, and a group that would turn back on itself stops at zero.
    Returns whether any did, and the curvature along the move.
    """
    step, trial, move, image, reach = scratch[0], scratch[5], scratch[6], scratch[8], scratch[9]
    outputs, w = b.shape
    first, length = np.inf, 1.0
    for j in range(w):
        radial = _column_dot(b, step, j) if lam * terms[L1, 0, j] > 0 else 0.0
        reach[0, j] = -_column_dot(b, b, j) / radial if radial < 0 else np.inf
        first = min(first, reach[0, j])
        for k in range(outputs):
            if step[k, j] != 0:
                end = terms[UPPER if step[k, j] > 0 else LOWER, k, j]
                first = min(first, (end - b[k, j]) / step[k, j] * (1 + 1e-14))
    for attempt in range(40):
        change = ridge = 0.0
        for j in range(w):
            for k in range(outputs):
                moved = _clip(terms, k, j, b[k, j] + length * step[k, j])
                trial[k, j] = moved if length < reach[0, j] else 0.0
                move[k, j] = trial[k, j] - b[k, j]
                change -= pull[k, j] * move[k, j] + tolerance * sizes[k] * abs(move[k, j])
            squares = _column_dot(move, move, j)
            if squares > 0:
                norms = np.sqrt(_column_dot(b, b, j)) + np.sqrt(_column_dot(trial, trial, j))
                growth = 2 * _column_dot(b, move, j) + squares
                change += lam * growth * (terms[L1, 0, j] / norms + terms[L2, 0, j] / 2)
                ridge += lam * terms[L2, 0, j] * squares
        _times(hessian, move, image)
        bend, squares = _dot(move, image), _dot(move, move)
        if change + bend / 2 <= 0:
            _combine(b, 1.0, trial, 0.0, trial)
            _combine(pull, 1.0, pull, -1.0, image)
            return length >= first, max(bend + ridge, 1e-16 * squares) / squares if squares else 1.0
        length = first if length > first and (attempt >= 3 or length < 3 * first) else length / 3
    return False, 1.0


@part
def _times(hessian: Array, vector: Array, out: Array) -> None:
    """out = H vector."""
    out[:] = 0.0
    for j in range(vector.shape[1]):
        for k in range(len(vector)):
            if vector[k, j] != 0:
                _add_row(hessian, k, j, vector[k, j], out)


@part
def _add_row(hessian: Array, k: int, j: int, weight: float, out: Array) -> None:
    """out += weight · the row of H for coordinate (k, j)."""
    if len(hessian) == out.size:
        _add(out.reshape(out.size), weight, hessian[k * out.shape[1] + j])
    else:
        _add(out[k], weight, hessian[j])


@part
def _add(out: Array, weight: float, row: Array) -> None:
    for i in range(len(out)):
        out[i] += weight * row[i]


@part
def _combine(out: Array, a: float, left: Array, b: float, right: Array) -> None:
    for k in range(len(out)):
        for j in range(out.shape[1]):
            out[k, j] = a * left[k, j] + b * right[k, j]


@part
def _dot(left: Array, right: Array) -> float:
    total = 0.0
    for k in range(len(left)):
        for j in range(left.shape[1]):
            total += left[k, j] * right[k, j]
    return total


@part
def _column_dot(left: Array, right: Array, j: int) -> float:
    total = 0.0
    for k in range(len(left)):
        total += left[k, j] * right[k, j]
    return total


@part
def _clip(terms: Array, k: int, j: int, value: float) -> float:
    return min(max(value, terms[LOWER, k, j]), terms[UPPER, k, j])
