"""How far a point can be from the optimum, given its KKT residual.

Free of units, that distance is about the residual over the objective's least curvature. On
near-collinear columns a residual of 1e-9 can therefore hide a coefficient that is off by 1e-3.
"""

import numpy as np

from parity.compare.solution import Solution
from parity.model.arrays import Array, Mask, is_sparse
from parity.model.problem import Problem

#: The KKT residual that rounding can leave on any solver's answer.
ROUNDING = 1e-13
#: A zero coefficient whose gradient is this near to moving it counts as free to move.
_NEARLY_ACTIVE = 1e-5


def uncertainty(problem: Problem, points: Solution, kkt: Array) -> Array:
    """How far each point may be from the optimum, free of units, (L,)."""
    x = problem.x.toarray() if is_sparse(problem.x) else problem.x
    with np.errstate(all="ignore"):
        z = np.vstack([((x - problem.centre) / problem.spread).T, np.ones(problem.n)])
        eta = problem.eta(points.intercepts, points.coefs)
        free = _free(problem, points, eta)
        least = [
            _least_curvature(problem, z, eta[i : i + 1], free[i], points.lambdas[i])
            for i in range(len(points))
        ]
        return np.maximum(kkt, ROUNDING) / np.clip(least, 1e-300, 1)


def _free(problem: Problem, points: Solution, eta: Array) -> Mask:
    """The coefficients that can move, with the intercept last, (L, K, p + 1)."""
    family, penalty = problem.family, problem.penalty
    unit = np.reshape(family.penalty_unit, (-1, 1))
    pull = np.abs(problem.centred_transposed_times(family.gradient(eta))) * unit
    if family.grouped:
        pull = np.linalg.norm(pull, axis=1, keepdims=True)
    slack = _NEARLY_ACTIVE * problem.spread * np.max(family.residual_unit * unit.T)
    near = pull >= points.lambdas[:, None, None] * penalty.l1 - slack
    free = (near | (points.coefs != 0)) & (penalty.lower < penalty.upper)
    return np.concatenate([free, np.full((*free.shape[:2], 1), problem.intercept)], axis=2)


def _least_curvature(problem: Problem, z: Array, eta: Array, free: Mask, strength: float) -> float:
    """The least eigenvalue of the Hessian in the free coefficients, past the exactly flat ones.

    A flat direction, as between duplicate columns, makes optima equivalent and not uncertain.
    """
    family, ones = problem.family, np.ones(problem.k)
    outputs, columns = np.nonzero(free)
    scale = np.sqrt(ones * family.eta_unit / family.residual_unit)[outputs]
    ridge = np.append(strength * problem.penalty.l2 / problem.spread**2, 0)[columns]
    ridge *= (scale / (ones * family.penalty_unit)[outputs]) ** 2
    if not len(columns):
        return 1.0
    if len(columns) > 4 * problem.n and ridge.any():  # the loss adds nothing to the least one
        return float(ridge[ridge > 0].min())

    def spectrum(at: Array, diagonal: np.ndarray) -> np.ndarray:
        hessian = family.hessian(at, z, columns, outputs) * np.outer(scale, scale)
        hessian += np.diag(diagonal)
        return np.linalg.eigvalsh(hessian) if np.isfinite(hessian).all() else 0 * diagonal

    values = spectrum(eta, ridge)
    if values[0] < 1e-9:
        # Flatness is judged at the null model: curvature that a separating fit wore away is not it.
        null = np.zeros_like(eta) + np.reshape(family.null_eta(), (-1, 1))
        anywhere = spectrum(null, (ridge > 0) * 1.0)
        values = values[np.count_nonzero(anywhere < ROUNDING * max(anywhere[-1], 1)) :]
    return float(values.min(initial=1.0))
