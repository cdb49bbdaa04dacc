"""Reading the penalty off the coefficients.

With gⱼ the negative gradient of the loss, every nonzero βⱼ within its limits satisfies

    gⱼ = λ·l1ⱼ·sign(βⱼ) + λ·l2ⱼ·βⱼ

which is linear in the strengths. Each equation is made free of units, so that a solver's own error
is of one size in all of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parity.compare.solution import Solution
from parity.model.arrays import Array, Mask
from parity.model.problem import Problem

_NEWTON_STEPS = 12
#: Sums of squares are known to about this share of their size.
ROUNDING = 1e-14


@dataclass(frozen=True, eq=False)
class Equations:
    """gradient = λ·(l1·sign + l2·size) wherever `free`, for R answers; arrays are (R, L, K, p)."""

    lambdas: Array  # (R, L)
    gradient: Array
    sign: Array
    size: Array
    free: Mask
    #: Where a coefficient is zero, the least λ·l1 that holds it there; elsewhere 0.
    held: Array
    #: (p,): what makes a gradient free of units.
    weight: Array

    @classmethod
    def of(cls, problem: Problem, answers: Sequence[Solution]) -> "Equations":
        family, penalty = problem.family, problem.penalty
        stacked = Solution(*map(np.concatenate, zip(*map(_parts, answers), strict=True)))
        unit, coefs = np.reshape(family.penalty_unit, (-1, 1)), stacked.coefs
        by_row = family.gradient(profiled(problem, stacked))
        gradient = -problem.centred_transposed_times(by_row) * unit
        size = coefs / unit
        norm = np.linalg.norm(size, axis=1, keepdims=True) if family.grouped else np.abs(size)
        nonzero = norm * problem.spread > 1e-12 * np.min(family.eta_unit / family.penalty_unit)
        limit = np.where(coefs > 0, penalty.upper, penalty.lower)
        free = nonzero & (np.abs(coefs - limit) > 1e-9 * np.abs(coefs))
        held = np.maximum(gradient * (penalty.upper > 0), -gradient * (penalty.lower < 0))
        held *= norm == 0
        if family.grouped:
            held = np.linalg.norm(held, axis=1, keepdims=True) + 0 * held
        weight = 1 / (problem.spread * np.max(family.residual_unit * family.penalty_unit))
        counted, shape = free * weight, (len(answers), -1, *coefs.shape[1:])
        sign = size / np.where(nonzero, norm, 1)
        gradient, sign, size = ((a * counted).reshape(shape) for a in (gradient, sign, size))
        lambdas = stacked.lambdas.reshape(shape[:2])
        return cls(lambdas, gradient, sign, size, free.reshape(shape), held.reshape(shape), weight)

    def residuals(self, l1: Array, l2: Array) -> Array:
        return self.gradient - self.lambdas[..., None, None] * (l1 * self.sign + l2 * self.size)

    def missed(self, l1: Array) -> Array:
        """By how much each zero coefficient's gradient exceeds its L1 term."""
        return np.maximum(self.held - self.lambdas[..., None, None] * l1, 0) * self.weight

    def by_column(self) -> "Sums":
        """(R, p) each."""
        scale = self.lambdas[..., None, None]
        return Sums.of(self.gradient, scale * self.sign, scale * self.size, "rlkp,rlkp->rp")


class Sums(NamedTuple):
    """The normal equations of y = A·a + B·b."""

    aa: Array
    ab: Array
    bb: Array
    ay: Array
    by: Array
    yy: Array

    @classmethod
    def of(cls, y: Array, a: Array, b: Array, axes: str) -> "Sums":
        pairs = ((a, a), (a, b), (b, b), (a, y), (b, y), (y, y))
        return cls(*(np.einsum(axes, left, right) for left, right in pairs))

    def pooled(self, l1: Array, l2: Array) -> "Sums":
        """From (R, p) to (R, V): the columns together, under each of V penalties, (V, p)."""
        weights = (l1 * l1, l1 * l2, l2 * l2, l1, l2, np.ones_like(l1))
        return Sums(*(part @ w.T for part, w in zip(self, weights, strict=True)))

    def misfit(self, a: Array | float, b: Array | float) -> Array:
        explained = a * (2 * self.ay - a * self.aa) + b * (2 * self.by - b * self.bb)
        return np.maximum(self.yy - explained + 2 * a * b * self.ab, ROUNDING * self.yy)

    def solve(self) -> tuple[Array, Array]:
        """The best A ≥ 0 and B ≥ 0. Where the two cannot be told apart, B is 0."""
        det = self.aa * self.bb - self.ab**2
        a, b = (self.bb * self.ay - self.ab * self.by, self.aa * self.by - self.ab * self.ay)
        both = (det > 1e-12 * self.aa * self.bb) & (a >= 0) & (b >= 0)
        a_alone, b_alone = np.fmax(self.ay / self.aa, 0), np.fmax(self.by / self.bb, 0)
        by_b = b_alone * self.by > a_alone * self.ay * (1 + 1e-12)
        return np.where(both, a / det, a_alone * ~by_b), np.where(both, b / det, b_alone * by_b)


def implied_lambdas(problem: Problem, answer: Solution) -> Array:
    """The lambda at which each point is nearest to stationary; with no slope in use, the least
    that holds them all at zero."""
    penalty, equations = problem.penalty, Equations.of(problem, [answer])
    push = penalty.l1 * equations.sign[0] + penalty.l2 * equations.size[0]
    sizes = np.square(push).sum(axis=(1, 2))
    used = (equations.gradient[0] * push).sum(axis=(1, 2)) / np.where(sizes > 0, sizes, 1)
    holding = (equations.held[0] / np.where(penalty.l1 > 0, penalty.l1, np.inf)).max(axis=(1, 2))
    return np.where(sizes > 0, used, holding)


def profiled(problem: Problem, answer: Solution) -> Array:
    """η with the best intercept for the answer's slopes, since its own may be wrong."""
    family = problem.family
    eta = problem.eta(answer.intercepts * problem.intercept, answer.coefs)
    if not problem.intercept:
        return eta
    fresh = eta + (family.null_eta() - eta @ family.w)[..., None]
    if family.least_squares:
        return fresh
    eta = np.where((family.loss(eta) <= family.loss(fresh))[:, None, None], eta, fresh)
    for _ in range(_NEWTON_STEPS):
        step = family.gradient(eta).sum(axis=2) / family.curvature(eta).sum(axis=2)
        step = np.clip(np.nan_to_num(step) * (1 - family.coupled / problem.k), -2, 2)
        eta -= step[..., None]
        if np.abs(step).max() < 1e-7:
            break
    return eta


def with_best_constant(
    problem: Problem, answer: Solution, l1: Array | float = 0.0, l2: Array | float = 0.0
) -> Solution:
    """With the coefficient b of the last column, all ones, that minimises loss + l1·b + l2·b²/2."""
    family, coefs = problem.family, answer.coefs.copy()
    coefs[..., -1] = family.null_eta() - coefs[..., :-1] @ problem.moments.mean[:-1]
    eta = problem.eta(answer.intercepts, coefs)
    for _ in range(_NEWTON_STEPS):
        slope = family.gradient(eta).sum(axis=2) + l1 + l2 * coefs[..., -1]
        step = np.nan_to_num(slope / (family.curvature(eta).sum(axis=2) + l2))
        step = (
            step
            if family.least_squares
            else np.clip(step, -2, 2) * (1 - family.coupled / problem.k)
        )
        eta, coefs[..., -1] = eta - step[..., None], coefs[..., -1] - step
        if np.abs(step / family.eta_unit).max() < 1e-9:
            break
    return Solution(answer.lambdas, answer.intercepts, coefs)


def _parts(solution: Solution) -> tuple[Array, Array, Array]:
    return solution.lambdas, solution.intercepts, solution.coefs
