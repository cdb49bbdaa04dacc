"""Scores any coefficients against a problem, without solving it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parity.model.arrays import Array
from parity.model.families.base import Family
from parity.model.problem import Problem

#: Coefficients whose relative KKT residual is at most this are certified optimal.
OPTIMAL = 1e-9
#: Up to this L1 norm of the standardised coefficients, rounding in the normal equations moves a
#: KKT residual or a deviance ratio by about 1e-11 at most.
_MODERATE = 300.0


@dataclass(frozen=True, eq=False)
class Certificate:
    """The objective value and the relative KKT residual at each lambda, (L,) each."""

    objective: Array
    kkt: Array


class NormalEquations(NamedTuple):
    """All that least squares needs of its rows, with z = (x − centre) / spread and t the targets
    of `Problem.centred_response`."""

    gram: Array  # (p, p): zᵀ W z
    cross: Array  # (K, p): tᵀ W z


class Optimality(NamedTuple):
    """The relative KKT residual, and what it was found from."""

    kkt: Array  # (L,)
    loss: Array  # (L,)
    gradient: Array  # (L, K, p), of the loss in β, with the columns centred


def certify(problem: Problem, lambdas: Array, intercepts: Array, coefs: Array) -> Certificate:
    """Score intercepts (L, K) and coefficients (L, K, p). What overflows scores Inf."""
    kkt, loss, _ = optimality(problem, lambdas, intercepts, coefs)
    with np.errstate(all="ignore"):
        objective = loss + lambdas * problem.penalty.per_lambda(problem.family, coefs)
    return Certificate(np.where(np.isnan(objective), np.inf, objective), kkt)


@np.errstate(all="ignore")
def optimality(
    problem: Problem,
    lambdas: Array,
    intercepts: Array,
    coefs: Array,
    equations: NormalEquations | None = None,
) -> Optimality:
    """The KKT part of `certify`. With `equations`, least squares need not read x again."""
    at_centre = intercepts - problem.centred_response[2] + coefs @ problem.centre
    rounding = intercept_rounding(problem, intercepts, coefs)
    found = equations and _from_equations(problem, equations, at_centre, coefs)
    loss, gradient, intercept_gradient = found or _from_rows(problem, at_centre, coefs, rounding)
    if problem.intercept:
        residuals = np.abs(intercept_gradient) / problem.family.residual_unit - rounding
    else:
        residuals = np.abs(intercepts) / problem.family.eta_unit
    kkt = np.maximum(_slope_residuals(problem, lambdas, coefs, gradient), residuals.max(axis=1))
    return Optimality(np.where(np.isnan(kkt), np.inf, kkt), loss, gradient)


def intercept_rounding(problem: Problem, intercepts: Array, coefs: Array) -> Array:
    """How finely doubles can state η at the mean of x, in units of eta, (L, K).

    It matters only where a column's mean is millions of times its spread.
    """
    size = np.abs(intercepts) + np.abs(coefs) @ np.abs(problem.moments.mean)
    return 4 * np.finfo(float).eps * size / problem.family.eta_unit


def _from_rows(
    problem: Problem, at_centre: Array, coefs: Array, rounding: Array
) -> tuple[Array, Array, Array]:
    """The loss, and its gradients in the coefficients and in the intercepts."""
    family, offset, _ = problem.centred_response
    eta = problem.centred_times(coefs)
    if family.shift_invariant:  # a large shift of all classes would cost eta its digits
        at_centre = at_centre - at_centre.mean(axis=1, keepdims=True)
    if family.has_intercept:
        eta += at_centre[..., None]
    if offset is not None:
        eta += offset
    if problem.intercept and not family.least_squares:
        eta = _unrounded(family, eta, rounding)
    loss, by_row = family.loss_and_gradient(eta)
    return loss, problem.centred_transposed_times(by_row), by_row.sum(axis=2)


def _from_equations(
    problem: Problem, equations: NormalEquations, at_centre: Array, coefs: Array
) -> tuple[Array, Array, Array] | None:
    """The same, unless the coefficients are so large that rounding would show."""
    family, b = problem.centred_response[0], coefs * problem.spread
    if not (np.abs(b).sum(axis=2) <= _MODERATE * family.eta_unit).all():
        return None
    weight = np.ones(problem.k) / family.penalty_unit**2
    gradient = (b.reshape(-1, problem.p) @ equations.gram).reshape(b.shape) - equations.cross
    change = ((b * (gradient - equations.cross)).sum(axis=-1) + at_centre**2) @ weight / 2
    loss = np.maximum(family.loss(np.zeros((1, problem.k, problem.n))) + change, 0)
    gradient *= weight[:, None] * problem.spread
    return loss, gradient, at_centre * weight


def _unrounded(family: Family, eta: Array, rounding: Array) -> Array:
    """η with the best intercept that rounds to the given one.

    Where curvature varies by row, a rounded intercept would tilt the slopes' gradients too.
    """
    shift, (_, k, n) = np.zeros_like(rounding), eta.shape
    for i in np.flatnonzero((rounding > OPTIMAL / 20).any(axis=1)):
        units = np.eye(k)[..., None].repeat(n, axis=2)
        hessian = family.hessian_times(eta[i][None], units).sum(axis=2)
        slope = family.gradient(eta[i][None])[0].sum(axis=1)
        if np.isfinite(hessian).all() and np.isfinite(slope).all():
            step = -np.linalg.lstsq(hessian, slope, rcond=1e-12)[0]
            if (
                family.shift_invariant
            ):  # a shift of all classes is free, so take the one that fits best
                step += ((rounding[i] - step).min() - (rounding[i] + step).min()) / 2
            shift[i] = np.clip(step, -rounding[i], rounding[i])
    return eta + shift[..., None] if shift.any() else eta


def _slope_residuals(problem: Problem, lambdas: Array, coefs: Array, gradient: Array) -> Array:
    """The length of one proximal gradient step, (L,), in coordinates free of units.

    It is zero exactly at the optimum, and is the usual KKT violation away from kinks and limits.
    Unlike that, it is continuous, so round-off on a zero coefficient scores as round-off.
    """
    family, penalty = problem.family, problem.penalty
    eta_unit, residual_unit, unit = (
        np.reshape(u, (-1, 1)) for u in (family.eta_unit, family.residual_unit, family.penalty_unit)
    )
    l1, l2, lower, upper = penalty.l1, penalty.l2, penalty.lower, penalty.upper
    lambdas, spread = lambdas[:, None, None], problem.spread
    if family.grouped:
        # In C = β / unit the penalty treats a predictor's K coefficients alike.
        coefs, gradient, lower, upper = coefs / unit, gradient * unit, lower / unit, upper / unit
    # A zero coefficient whose gradient is within the L1 term does not move; on wide data, most.
    if problem.p > 100 and l1.all():
        sizes = np.linalg.norm(gradient, axis=1, keepdims=True) if family.grouped else abs(gradient)
        sizes /= lambdas
        j = np.flatnonzero(~(sizes.max(axis=(0, 1), initial=0) <= l1) | coefs.any(axis=(0, 1)))
        coefs, gradient, l1, l2, lower, upper, spread = (
            a.take(j, axis=-1) for a in (coefs, gradient, l1, l2, lower, upper, spread)
        )
    step = np.max(eta_unit / residual_unit / unit**2) / spread**2
    target = gradient * -step
    target += coefs
    shrink = 1 / (1 + lambdas * (step * l2)) if l2.any() else 1.0
    if l1.any() and family.grouped:
        target = _group_threshold(target * shrink, lambdas * (step * l1) * shrink, lower, upper)
    else:
        if l1.any():
            threshold = lambdas * (step * l1)
            target -= np.maximum(np.minimum(target, threshold), -threshold)
        target *= shrink
        np.minimum(np.maximum(target, lower, out=target), upper, out=target)
    target -= coefs
    target *= unit / eta_unit * spread
    return np.abs(target, out=target).max(axis=(1, 2), initial=0)


def _group_threshold(target: Array, threshold: Array, lower: Array, upper: Array) -> Array:
    """argmin ½‖c − target‖² + threshold·‖c‖₂ within the limits, with the norm along axis 1."""
    size = np.linalg.norm(target, axis=1, keepdims=True)
    free = target * np.where(size > threshold, 1 - threshold / size, 0)
    if ((lower <= free) & (free <= upper) | (lower == upper)).all():
        return np.clip(free, lower, upper)
    # The minimiser is clip(t·target), with t in [0, 1] and (1 − t)·‖clip(t·target)‖ = t·threshold.
    t, width = np.zeros_like(size), 1.0
    for _ in range(53):
        width /= 2
        trial = t + width
        norm = np.linalg.norm(np.clip(trial * target, lower, upper), axis=1, keepdims=True)
        t = np.where((1 - trial) * norm > trial * threshold, trial, t)
    return np.clip(t * target, lower, upper)
