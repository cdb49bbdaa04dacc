"""Scores any coefficients against a problem, without solving it."""

from dataclasses import dataclass

import numpy as np

from parity.model.arrays import Array
from parity.model.problem import Problem

#: Coefficients whose relative KKT residual is at most this are certified optimal.
OPTIMAL = 1e-9


@dataclass(frozen=True, eq=False)
class Certificate:
    """The objective value and the relative KKT residual at each lambda, (L,) each."""

    objective: Array
    kkt: Array


def certify(problem: Problem, lambdas: Array, intercepts: Array, coefs: Array) -> Certificate:
    """Score intercepts (L, K) and coefficients (L, K, p). What overflows scores Inf."""
    family = problem.family
    with np.errstate(all="ignore"):
        eta = problem.eta(intercepts, coefs)
        if problem.intercept and not family.least_squares:
            eta = _unrounded(problem, eta, intercept_rounding(problem, intercepts, coefs))
        by_row = family.gradient(eta)
        objective = family.loss(eta) + lambdas * problem.penalty.per_lambda(family, coefs)
        slopes = _slope_residuals(problem, lambdas, coefs, problem.centred_transposed_times(by_row))
        level = _intercept_residuals(problem, intercepts, coefs, by_row.sum(axis=2))
        kkt = np.maximum(slopes.max(axis=(1, 2)), level.max(axis=1))
    return Certificate(
        np.where(np.isnan(objective), np.inf, objective), np.where(np.isnan(kkt), np.inf, kkt)
    )


def intercept_rounding(problem: Problem, intercepts: Array, coefs: Array) -> Array:
    """How finely doubles can state η at the mean of x, in units of eta, (L, K).

    It matters only where a column's mean is millions of times its spread.
    """
    size = np.abs(intercepts) + np.abs(coefs) @ np.abs(problem.moments.mean)
    return 4 * np.finfo(float).eps * size / problem.family.eta_unit


def _unrounded(problem: Problem, eta: Array, rounding: Array) -> Array:
    """η with the best intercept that rounds to the given one.

    Where curvature varies by row, a rounded intercept would tilt the slopes' gradients too.
    """
    family, shift = problem.family, np.zeros_like(rounding)
    for i in np.flatnonzero((rounding > 1e-12).any(axis=1)):
        units = np.eye(problem.k)[..., None].repeat(problem.n, axis=2)
        hessian = family.hessian_times(eta[i][None], units).sum(axis=2)
        slope = family.gradient(eta[i][None])[0].sum(axis=1)
        if np.isfinite(hessian).all() and np.isfinite(slope).all():
            step = -np.linalg.lstsq(hessian, slope, rcond=1e-12)[0]
            if problem.k > 1:  # a shift of all classes is free, so take the one that fits best
                step += ((rounding[i] - step).min() - (rounding[i] + step).min()) / 2
            shift[i] = np.clip(step, -rounding[i], rounding[i])
    return eta + shift[..., None] if shift.any() else eta


def _intercept_residuals(problem: Problem, intercepts: Array, coefs: Array, slope: Array) -> Array:
    if not problem.intercept:
        return np.abs(intercepts) / problem.family.eta_unit
    residual = np.abs(slope) / problem.family.residual_unit
    return np.maximum(residual - intercept_rounding(problem, intercepts, coefs), 0)


def _slope_residuals(problem: Problem, lambdas: Array, coefs: Array, gradient: Array) -> Array:
    """The length of one proximal gradient step, in coordinates free of units.

    It is zero exactly at the optimum, and is the usual KKT violation away from kinks and limits.
    Unlike that, it is continuous, so rounding dust on a zero coefficient scores as dust.
    """
    family, penalty = problem.family, problem.penalty
    eta_unit, residual_unit, unit = (
        np.reshape(u, (-1, 1)) for u in (family.eta_unit, family.residual_unit, family.penalty_unit)
    )
    # In C = β / unit the penalty treats a predictor's K coefficients alike, so one step serves all.
    step = np.max(eta_unit / residual_unit / unit**2) / problem.spread**2
    strength = lambdas[:, None, None] * step
    c = coefs / unit
    shrink = 1 / (1 + strength * penalty.l2)
    target = (c - step * gradient * unit) * shrink
    threshold = strength * penalty.l1 * shrink
    lower, upper = penalty.lower / unit, penalty.upper / unit
    if family.grouped:
        moved = _group_threshold(target, threshold, lower, upper)
    else:
        moved = np.clip(target - np.clip(target, -threshold, threshold), lower, upper)
    return np.abs(c - moved) * (unit / eta_unit * problem.spread)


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
