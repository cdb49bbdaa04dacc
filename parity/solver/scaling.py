"""A problem in coordinates free of units, in which every method works."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from parity.model.arrays import Array, Index, Mask
from parity.model.certificate import OPTIMAL, NormalEquations
from parity.model.families.base import Family
from parity.model.families.least_squares import LeastSquares
from parity.model.problem import Problem
from parity.solver.kernels import L1, L2, LOWER, UPPER


@dataclass(frozen=True, eq=False)
class Block:
    """Solutions at B consecutive lambdas, which are zero outside w columns."""

    lambdas: Array  # (B,)
    columns: Index  # (w,), increasing
    coefs: Array  # (B, K, w)

    def __len__(self) -> int:
        return len(self.lambdas)

    def __getitem__(self, rows: slice | Mask) -> "Block":
        return Block(self.lambdas[rows], self.columns, self.coefs[rows])

    def on(self, columns: Index) -> "Block":
        """The same solutions, restated on other columns. Coefficients outside those are dropped."""
        if len(columns) == len(self.columns) and (columns == self.columns).all():
            return self
        coefs = np.zeros((*self.coefs.shape[:2], len(columns)))
        if len(columns):
            places = np.minimum(columns.searchsorted(self.columns), len(columns) - 1)
            shared = columns[places] == self.columns
            coefs[..., places[shared]] = self.coefs[..., shared]
        return Block(self.lambdas, columns, coefs)

    def followed_by(self, later: "Block") -> "Block":
        """The later solutions, after the last of these if they are too few to show a trend."""
        earlier = self[self.lambdas > later.lambdas[0]][-2:]
        if len(later) >= 3 or not len(earlier):
            return later
        coefs = np.concatenate([earlier.on(later.columns).coefs, later.coefs])
        return Block(np.concatenate([earlier.lambdas, later.lambdas]), later.columns, coefs)

    def at(self, lambdas: Array) -> "Block":
        """For each of these lambdas, the first solution at or below it, or else the last."""
        rows = np.minimum((-self.lambdas).searchsorted(-lambdas), len(self) - 1)
        return Block(lambdas, self.columns, self.coefs[rows])


@dataclass(frozen=True, eq=False)
class Scaled:
    """Minimise loss(offset + z b) / loss_unit + λ Σⱼ (l1ⱼ ‖bⱼ‖ + l2ⱼ ‖bⱼ‖² / 2), within limits.

    z is x standardised, and then a column of ones, so that column p is the intercept. Least squares
    has its response standardised too, and so its intercept is held at 0.
    """

    problem: Problem
    family: Family
    offset: Array | None  # (K, n)
    loss_unit: float
    terms: Array  # (4, K, p + 1): l1, l2, lower, upper
    unit: Array  # (K, 1): βⱼₖ = unitₖ bⱼₖ / spreadⱼ
    size: Array  # (K,), at least 1: what counts as large in output k
    gradient_unit: float  # the gradient in bⱼ is that in the penalty's Cⱼ, over spreadⱼ times this
    equations: NormalEquations | None  # of all the columns, for least squares with few of them
    tolerance: float  # the error that iterations may leave in a coefficient

    @classmethod
    def of(
        cls, problem: Problem, equations: NormalEquations | None = None, tight: bool = False
    ) -> "Scaled":
        (family, offset, _), penalty = problem.centred_response, problem.penalty
        ones, spread = np.ones(problem.k), problem.spread
        natural = ones * family.eta_unit / family.penalty_unit
        common = float(natural.min())
        gradient_unit = float((ones * family.residual_unit * family.penalty_unit).min())
        unit, loss_unit = (ones * family.penalty_unit * common)[:, None], gradient_unit
        terms = np.zeros((4, problem.k, problem.p + 1))
        terms[L1, :, :-1] = penalty.l1 / spread / gradient_unit
        terms[L2, :, :-1] = penalty.l2 / spread / spread * (common / gradient_unit)
        terms[LOWER, :, :-1] = penalty.lower * spread / unit
        terms[UPPER, :, :-1] = penalty.upper * spread / unit
        if isinstance(family, LeastSquares):
            family, loss_unit = (
                family.restated(family.targets / unit, ones[:, None] * family.w),
                1.0,
            )
        elif problem.intercept:
            terms[LOWER, :, -1], terms[UPPER, :, -1] = -np.inf, np.inf
        size, tolerance = natural / common, OPTIMAL / (100 if tight else 1)
        return cls(
            problem,
            family,
            offset,
            loss_unit,
            terms,
            unit,
            size,
            gradient_unit,
            equations,
            tolerance,
        )

    @cached_property
    def usable(self) -> Mask:
        """(p + 1,): the columns whose limits leave room to move."""
        return self.terms[LOWER, 0] < self.terms[UPPER, 0]

    @cached_property
    def unpenalised(self) -> Mask:
        return self.usable & (self.terms[L1, 0] == 0) & (self.terms[L2, 0] == 0)

    @cached_property
    def limited(self) -> bool:
        return bool(np.isfinite(self.terms[LOWER:, 0][:, self.usable]).any())

    def for_all_outputs(self, columns: Mask) -> Mask:
        """(K, p + 1), from (p + 1,)."""
        return columns[None].repeat(self.problem.k, axis=0)

    def gradient_sizes(self, gradient: Array) -> Array:
        """What each L1 term must hold back, (…, K, p), given the loss's gradient in β.

        Under the group penalty that is the norm over the outputs, (…, 1, p).
        """
        sizes = np.abs(gradient)
        if self.family.grouped:
            sizes *= np.reshape(self.family.penalty_unit, (-1, 1))
            sizes = np.linalg.norm(sizes, axis=-2, keepdims=True)
        sizes /= self.problem.spread * self.gradient_unit
        return sizes

    def original(self, block: Block) -> tuple[Array, Array]:
        """Intercepts (B, K) and coefficients (B, K, p), on the scale of the data."""
        problem, penalty = self.problem, self.problem.penalty
        if self.family.shift_invariant:
            block = self._centred(block)
        w = int(block.columns.searchsorted(problem.p))
        columns, slopes = block.columns[:w], block.coefs[..., :w]
        found = slopes * (self.unit / problem.spread[columns])
        if self.limited:  # a binding limit comes back exactly
            for side, limit in (LOWER, penalty.lower), (UPPER, penalty.upper):
                np.copyto(found, limit[columns], where=slopes == self.terms[side][:, columns])
            np.clip(found, penalty.lower[columns], penalty.upper[columns], out=found)
        intercepts = np.zeros(found.shape[:2])
        if problem.intercept:
            at_centre = block.coefs[..., w:].sum(axis=2) + problem.centred_response[2]
            intercepts = at_centre - found @ problem.centre[columns]
            if self.family.shift_invariant:
                intercepts -= intercepts.mean(axis=1, keepdims=True)
        if w == problem.p:
            return intercepts, found
        coefs = np.zeros((len(block), problem.k, problem.p))
        coefs[..., columns] = found
        return intercepts, coefs

    def _centred(self, block: Block) -> Block:
        """Of the equally good shifts of a column's coefficients for all classes, glmnet's.

        That is a median of 0 under the ungrouped L1 term, and otherwise a mean of 0. Limits, or
        both terms of the ungrouped penalty together, decide the shift themselves.
        """
        l1, l2, lower, upper = self.terms[:, 0, block.columns]
        coefs, grouped, k = block.coefs, self.family.grouped, self.problem.k
        by_median = (l1 > 0) & (l2 == 0) & (not grouped)
        flat = block.lambdas[:, None, None] * (l1 + l2) == 0
        free = (by_median | flat | grouped | (l1 == 0)) & np.isinf(lower) & np.isinf(upper)
        shift = coefs.mean(axis=1)
        if by_median.any():
            ranked = np.sort(coefs, axis=1)
            shift = np.where(by_median, (ranked[:, k // 2] + ranked[:, (k - 1) // 2]) / 2, shift)
        return replace(block, coefs=coefs - shift[:, None] * free)
