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
    """pull = λ·(l1·sign + l2·size) wherever `free`, for R answers. Arrays are (R, L, K, p)."""

    lambdas: Array  # (R, L)
    pull: Array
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
        pull = -problem.centred_transposed_times(family.gradient(profiled(problem, stacked))) * unit
        size = coefs / unit
        norm = np.linalg.norm(size, axis=1, keepdims=True) if family.grouped else np.abs(size)
        nonzero = norm * problem.spread > 1e-12 * np.min(family.eta_unit / family.penalty_unit)
        limit = np.where(coefs > 0, penalty.upper, penalty.lower)
        free = nonzero & (np.abs(coefs - limit) > 1e-9 * np.abs(coefs))
        held = np.maximum(pull * (penalty.upper > 0), -pull * (penalty.lower < 0)) * (norm == 0)
        if family.grouped:
            held = np.linalg.norm(held, axis=1, keepdims=True) + 0 * held
        weight = 1 / (problem.spread * np.max(family.residual_unit * family.penalty_unit))
        counted, shape = free * weight, (len(answers), -1, *coefs.shape[1:])
        sign = size / np.where(nonzero, norm, 1)
        pull, sign, size = ((part * counted).reshape(shape) for part in (pull, sign, size))
        lambdas = stacked.lambdas.reshape(shape[:2])
        return cls(lambdas, pull, sign, size, free.reshape(shape), held.reshape(shape), weight)

    def residuals(self, l1: Array, l2: Array) -> Array:
        return self.pull - self.lambdas[..., None, None] * (l1 * self.sign + l2 * self.size)

    def by_column(self) -> "Sums":
        """(R, p) each."""
        scale = self.lambdas[..., None, None]
        return Sums.of(self.pull, scale * self.sign, scale * self.size, "rlkp,rlkp->rp")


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

    def pooled(self, l1: Array, l2: Array, among: Mask) -> "Sums":
        """From (R, p) to (R, V): the columns together, under each of V penalties, (V, p)."""
        weights = (l1 * l1, l1 * l2, l2 * l2, l1, l2, np.ones_like(l1))
        return Sums(*(part @ (w * among).T for part, w in zip(self, weights, strict=True)))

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
        step = np.clip(np.nan_to_num(step) * (1 - (problem.k > 1) / problem.k), -2, 2)
        eta -= step[..., None]
        if np.abs(step).max() < 1e-7:
            break
    return eta


def _parts(solution: Solution) -> tuple[Array, Array, Array]:
    return solution.lambdas, solution.intercepts, solution.coefs
