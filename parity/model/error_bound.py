"""How far given coefficients can be from the optimum, without solving for it.

A small KKT residual is not a small error: on near-duplicate columns the error is thousands of times
larger. With r a subgradient of the objective and H its Hessian in the coefficients that are free to
move, the error e has ‖e‖_H ≤ ρ = ‖r‖_H⁻¹, and so |eⱼ| ≤ ρ·√(H⁻¹)ⱼⱼ. A coefficient is free unless
its gradient is too far inside its threshold for such an error to move it, as in safe screening.

This is exact for least squares. For other families it takes the curvature to be constant, so only
a small bound is given. Where the optimum is not unique, the distance is to the nearest one.

Coefficients are taken as a = β·spread / penalty_unit, with the intercept as a last column.
"""

from dataclasses import dataclass

import numpy as np

from parity.model.arrays import Array, Index, Mask, is_sparse
from parity.model.problem import Problem

#: No larger bound is given, since the curvature could change over such a distance.
LARGEST = 1e-3
#: A direction that x shrinks by this much is flat: its curvature is below double precision.
FLAT = 1e-8
#: A coefficient this near to zero or a limit is taken to be on it.
_ROUND_OFF = 1e-12
#: In a Hessian with a unit diagonal, a smaller pivot is round-off.
_PIVOT = 1e-13
#: The most coefficients whose Hessian is factored although a ridge term bounds their curvature.
_MOST_FACTORED = 3000
_EPS = np.finfo(float).eps


def error_bound(
    problem: Problem, lambdas: Array, intercepts: Array, coefs: Array, enough: float = 0.0
) -> Array:
    """The most by which intercepts (L, K) and coefficients (L, K, p) are off, free of units, (L,).

    It is Inf where nothing up to LARGEST can be shown. A bound under `enough` is not sharpened.
    """
    with np.errstate(all="ignore"):
        found = [
            _bound(problem, *point, enough)
            for point in zip(lambdas, intercepts, coefs, strict=True)
        ]
    return np.array([bound if bound <= LARGEST else np.inf for bound in found])


@dataclass(frozen=True, eq=False)
class _Point:
    """The optimality conditions at one lambda. Tables are (K, p + 1), and by column (p + 1,)."""

    problem: Problem
    eta: Array
    #: The gradient of the loss, and the subgradient of the penalty that is nearest to cancel it.
    gradient: Array
    subgradient: Array
    #: How far the gradient may move before the coefficient does.
    slack: Array
    ridge: Array
    #: The group penalty has the Hessian bend·(I − direction·directionᵀ) in each column.
    bend: Array
    direction: Array
    #: At least any diagonal entry of the loss's Hessian.
    steepest: float
    #: The round-off in an entry of `gradient`.
    noise: float


def _bound(problem: Problem, lam: float, intercepts: Array, coefs: Array, enough: float) -> float:
    family, penalty = problem.family, problem.penalty
    size = problem.spread / np.reshape(family.eta_unit, (-1, 1))
    snapped = np.clip(coefs, penalty.lower, penalty.upper)
    reach = _ROUND_OFF / size / (1 + lam * penalty.l2 / problem.spread**2)
    for value in (penalty.lower, penalty.upper, 0.0):
        snapped = np.where(np.abs(snapped - value) <= reach, value, snapped)
    moved = (np.abs(snapped - coefs) * size).sum()
    if not problem.intercept:
        moved += np.max(np.abs(intercepts) / family.eta_unit)
    level = (intercepts + (coefs - snapped) @ problem.centre) * problem.intercept
    point = _conditions(problem, lam, level, snapped)
    if not np.isfinite([point.gradient.sum(), point.subgradient.sum(), point.steepest]).all():
        return np.inf
    # The ridge term alone is often enough, and spares a wide problem its Hessian.
    bound = _screened(point, 0)
    if not bound <= enough and point.ridge.any():
        bound = min(bound, _screened(point, _MOST_FACTORED // problem.k))
    return float(moved + bound)


def _conditions(problem: Problem, lam: float, intercepts: Array, coefs: Array) -> _Point:
    family, penalty, spread = problem.family, problem.penalty, problem.spread
    unit = np.reshape(family.penalty_unit, (-1, 1))
    eta = problem.eta(intercepts[None], coefs[None])
    by_row = family.gradient(eta)
    slopes = problem.centred_transposed_times(by_row)[0] / spread
    gradient = np.column_stack([slopes, by_row[0].sum(axis=1)]) * unit
    a = np.column_stack([coefs * spread / unit, np.zeros(problem.k)])
    threshold = np.append(lam * penalty.l1 / spread, 0)
    ridge = np.append(lam * penalty.l2 / spread**2, 0)
    fixed = np.full(problem.k, not problem.intercept)
    floor, ceiling = (
        np.column_stack([coefs == at, fixed]) for at in (penalty.lower, penalty.upper)
    )

    subgradient, slack = ridge * a, np.full(a.shape, -np.inf)
    bend, direction = np.zeros_like(ridge), np.zeros_like(a)
    if family.grouped:
        norm = np.linalg.norm(a, axis=0)
        wanted = np.where(np.where(gradient > 0, floor, ceiling), 0, -gradient)
        way = np.where(norm > 0, a, wanted)
        length = np.linalg.norm(way, axis=0)
        direction = way / np.where(length > 0, length, 1)
        slack[:] = np.where(norm > 0, -np.inf, threshold - length)
        # The least curvature within the largest error that is ever claimed.
        bend = threshold / (norm + LARGEST * np.max(family.eta_unit / family.penalty_unit))
        subgradient, threshold = subgradient + threshold * direction, 0 * threshold
    low = np.where(floor, -np.inf, np.where(a > 0, threshold, -threshold))
    high = np.where(ceiling, np.inf, np.where(a < 0, -threshold, threshold))
    below, above = -(gradient + subgradient) - low, high + gradient + subgradient
    slack = np.maximum(slack, np.minimum(below, above))
    subgradient = subgradient + np.where(floor & ceiling, 0, np.where(below < above, low, high))

    counted = family.w > 0
    rows = (family.curvature(eta)[0] * unit**2)[:, counted] / family.w[counted]
    steepest = float(rows.max()) * (1 + family.coupled)
    noise = _EPS * float(np.linalg.norm(by_row[0] * unit))
    return _Point(
        problem, eta, gradient, subgradient, slack, ridge, bend, direction, steepest, noise
    )


def _screened(point: _Point, most: int) -> float:
    """The bound, once every coefficient that the error could move is counted as free."""
    free = point.slack <= 100 * point.noise
    for _ in range(4):
        rho, bound = _on_free(point, free, most)
        reached = point.slack <= np.sqrt(point.steepest) * rho
        if not bound <= LARGEST or not (reached & ~free).any():
            return bound
        free = free | reached
    return np.inf


def _on_free(point: _Point, free: Mask, most: int) -> tuple[float, float]:
    """ρ and the bound. Columns past the `most` with least ridge are held by their ridge alone."""
    problem, family = point.problem, point.problem.family
    used = np.flatnonzero(free.any(axis=0))
    spared = np.zeros(len(point.ridge), dtype=bool)
    spared[used[np.argsort(point.ridge[used], kind="stable")[most:]]] = True
    spared &= point.ridge > 0
    rho, reach = _factored(point, free & ~spared)
    held = free & spared
    softness = np.where(held, 1 / point.ridge, 0)
    # Through the loss, the spared coefficients can pull the others along by at most this factor.
    coupling = 1 + np.sqrt(point.steepest * softness.sum())
    residual = np.where(held, np.abs(point.gradient + point.subgradient) + point.noise, 0)
    rho = rho * coupling + np.sqrt(np.sum(residual**2 * softness))
    errors = rho * (reach * coupling + np.sqrt(softness))
    errors *= np.reshape(family.penalty_unit / family.eta_unit, (-1, 1))
    # With no intercept to absorb them, the slopes' errors add up at the mean of x.
    level = errors[:, :-1] @ np.abs((problem.moments.mean - problem.centre) / problem.spread)
    return float(rho), float(max(errors.max(), level.max()))


def _factored(point: _Point, free: Mask) -> tuple[float, Array]:
    """‖r‖_H⁻¹ and √diag(H⁻¹), (K, p + 1), from the Hessian in the `free` coefficients.

    Along a flat direction the loss is taken to be exactly constant. Its round-off would otherwise
    swamp a faint penalty, which alone decides there.
    """
    reach, family = np.zeros(free.shape), point.problem.family
    outputs, columns = np.nonzero(free)
    if not len(columns):
        return 0.0, reach
    used, picks = np.unique(columns, return_inverse=True)
    z = _standardised(point.problem, used)
    unit = np.broadcast_to(family.penalty_unit, len(free))[outputs]
    loss = family.hessian(point.eta, z, picks, outputs) * np.outer(unit, unit)
    way = point.direction[free]
    bend = np.equal.outer(columns, columns) * point.bend[columns]
    penalty = np.diag(point.ridge[columns] + point.bend[columns]) - bend * np.outer(way, way)
    if not np.isfinite(loss).all():
        return np.inf, reach + np.inf

    # Each coefficient that depends on the others gives way to the flat direction that it spans.
    basis, curved = np.eye(len(columns)), np.ones(len(columns), dtype=bool)
    _, _, dependent, null = _pivoted_cholesky(loss)
    subgradient, sizes = point.subgradient[free], np.abs(point.subgradient[free])
    if dependent.size:
        null[np.abs(null) < FLAT * np.abs(null).max(axis=0)] = 0
        flat = _is_flat(point.problem, z, picks, outputs, null * unit[:, None])
        basis[:, dependent[flat]], curved[dependent[flat]] = null[:, flat], False
        penalty = basis.T @ penalty @ basis
        subgradient, sizes = subgradient @ basis, sizes @ np.abs(basis)
    hessian = loss * np.outer(curved, curved) + penalty
    residual = point.gradient[free] * curved + subgradient

    inverse_root, kept, _, null = _pivoted_cholesky(hessian)
    # What has no curvature at all must be flat and have no slope, or the optimum is far along it.
    scaled = np.abs(null) * np.sqrt(np.abs(np.diag(hessian)))[:, None]
    unresolved = (scaled[curved] > 1e-6 * scaled.max(axis=0)).any() or (np.diag(hessian) <= 0)[
        curved
    ].any()
    if unresolved or (np.abs(subgradient @ null) > 1e-7 * (sizes @ np.abs(null))).any():
        return np.inf, reach + np.inf
    reach[free] = np.linalg.norm(basis[:, kept] @ inverse_root, axis=1)
    noise = point.noise * np.linalg.norm(inverse_root[curved[kept]])
    return float(np.linalg.norm(residual[kept] @ inverse_root) + noise), reach


def _pivoted_cholesky(matrix: Array) -> tuple[Array, Index, Index, Array]:
    """R⁻¹ for the rows that are kept, those rows, the others, and a null vector for each other."""
    from scipy.linalg import lapack

    diagonal = np.diag(matrix)
    scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
    factor, order, rank, _ = lapack.dpstrf(matrix * np.outer(scale, scale), tol=_PIVOT)
    kept, dependent = order[:rank] - 1, order[rank:] - 1
    inverse = np.triu(lapack.dtrtri(factor[:rank, :rank])[0]) if rank else np.empty((0, 0))
    inverse *= scale[kept, None]
    null = np.zeros((len(matrix), len(dependent)))
    null[kept] = -inverse @ factor[:rank, rank:] / scale[dependent]
    null[dependent, np.arange(len(dependent))] = 1
    return inverse, kept, dependent, null


def _is_flat(problem: Problem, z: Array, picks: Index, outputs: Index, moves: Array) -> Mask:
    """Which moves, (m, count), leave the loss as it is. That is judged at the null model, since
    curvature that a separating fit has worn away is not flatness."""
    family = problem.family
    change = np.stack([moves[outputs == k].T @ z[picks[outputs == k]] for k in range(problem.k)], 1)
    change = family.identified(change)
    null = np.zeros((1, problem.k, problem.n)) + np.reshape(family.null_eta(), (-1, 1))
    curvature = (change * family.hessian_times(null, change)).sum(axis=(1, 2))
    return curvature <= FLAT**2 * family.curvature(null).sum() * np.square(moves).sum(axis=0)


def _standardised(problem: Problem, columns: Index) -> Array:
    """These columns of x as rows, (m, n). Column p is the intercept's."""
    z, own = np.ones((len(columns), problem.n)), columns[columns < problem.p]
    part = problem.x[:, own]
    z[: len(own)] = part.T.toarray() if is_sparse(part) else part.T
    z[: len(own)] -= problem.centre[own, None]
    z[: len(own)] /= problem.spread[own, None]
    return z
