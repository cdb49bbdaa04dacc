"""A problem in coordinates free of units, in which every engine works."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from parity.errors import SolverError
from parity.model.arrays import Array, Mask
from parity.model.problem import Problem
from parity.solver.design import Design, Index

#: The largest violation that an engine may leave: half of what the certificate allows, so that
#: the two can round differently.
ACCEPTED = 5e-10


@dataclass(frozen=True, eq=False)
class Scaled:
    """Minimise loss / (unit · pull_unit) + λ Σⱼ (l1ⱼ ‖bⱼ‖ + l2ⱼ ‖bⱼ‖² / 2), within the limits.

    Output k has η = offset + unitₖ · (levelₖ + z bₖ), so that βⱼₖ = unitₖ bⱼₖ / spreadⱼ. A *pull*
    is the negative gradient of the first term in b, and a *residual* that in level + z b, by row.
    """

    problem: Problem
    design: Design
    centre: Array  # (p,), of the original columns
    unit: Array  # (K, 1)
    residual_factor: Array  # (K, 1): residuals over the family's gradient
    size: Array  # (K, 1), at least 1: what counts as large in output k
    terms: Array  # (4, K, p): l1, l2, lower, upper
    pull_unit: float  # l1 is the problem's, over spread times this

    @classmethod
    def of(cls, problem: Problem) -> "Scaled":
        family, penalty, spread = problem.family, problem.penalty, problem.spread
        ones = np.ones(problem.k)
        natural = ones * family.eta_unit / family.penalty_unit
        common = float(natural.min())
        pull_unit = float((ones * family.residual_unit * family.penalty_unit).min())
        unit = (ones * family.penalty_unit * common)[:, None]
        terms = np.empty((4, problem.k, problem.p))
        terms[0] = penalty.l1 / spread / pull_unit
        terms[1] = penalty.l2 / spread / spread * (common / pull_unit)
        terms[2], terms[3] = penalty.lower * spread / unit, penalty.upper * spread / unit
        design, centre = Design.of(problem)
        factor, size = unit / (-common * pull_unit), natural[:, None] / common
        return cls(problem, design, centre, unit, factor, size, terms, pull_unit)

    @property
    def usable(self) -> Mask:
        """(p,): the columns whose limits leave room to move."""
        return self.terms[2, 0] < self.terms[3, 0]

    @property
    def unpenalised(self) -> Mask:
        return self.usable & (self.terms[0, 0] == 0) & (self.terms[1, 0] == 0)

    def original(self, block: "Block") -> tuple[Array, Array]:
        """A block's intercepts (B, K), and the coefficients of its columns (B, K, w)."""
        columns, penalty = block.columns, self.problem.penalty
        softmax = bool(self.problem.family.classes) and self.problem.k > 1
        if softmax:
            block = self._centred(block)
        coefs = block.slopes * (self.unit / self.design.spread[columns])
        for limit, scaled in ((penalty.lower, self.terms[2]), (penalty.upper, self.terms[3])):
            if np.isfinite(limit[columns]).any():  # a binding limit comes back exactly
                np.copyto(coefs, limit[columns], where=block.slopes == scaled[:, columns])
                np.clip(coefs, penalty.lower[columns], penalty.upper[columns], out=coefs)
        if not self.problem.intercept:
            return np.zeros_like(block.levels), coefs
        intercepts = block.levels * self.unit.T - coefs @ self.centre[columns]
        return intercepts - intercepts.mean(axis=1, keepdims=True) if softmax else intercepts, coefs

    def _centred(self, block: "Block") -> "Block":
        """Of the equally good shifts of a column's coefficients for all classes, glmnet's.

        That is a median of 0 under the ungrouped L1 term, and otherwise a mean of 0. Limits and
        a ridge term leave no such freedom, except at lambda 0.
        """
        l1, l2, lower, upper = self.terms[:, 0, block.columns]
        slopes, lambdas = block.slopes, block.lambdas[:, None, None]
        by_median = (l1 > 0) & (l2 == 0) & (not self.problem.family.grouped)
        free = (by_median | (lambdas * (l1 + l2) == 0)) & np.isinf(lower) & np.isinf(upper)
        if not free.any():
            return block
        ranked, k = np.sort(slopes, axis=1), self.problem.k
        median = (ranked[:, k // 2] + ranked[:, (k - 1) // 2]) / 2
        shift = np.where(by_median, median, slopes.mean(axis=1))[:, None]
        return replace(block, slopes=slopes - shift * free)


@dataclass(frozen=True, eq=False)
class Block:
    """Solutions at B consecutive lambdas, which are zero outside w columns."""

    lambdas: Array  # (B,)
    columns: Index  # (w,), increasing
    slopes: Array  # (B, K, w)
    levels: Array  # (B, K)
    loss: Array  # (B,), the family's

    def __getitem__(self, rows: slice) -> "Block":
        picked = self.slopes[rows], self.levels[rows], self.loss[rows]
        return Block(self.lambdas[rows], self.columns, *picked)

    def nearest(self, lam: float) -> "Block":
        """The one solution whose lambda is nearest."""
        row = int(np.abs(self.lambdas - lam).argmin())
        return self[row : row + 1]

    def on(self, columns: Index) -> "Block":
        """The same solutions, restated on other columns. Slopes outside those are dropped."""
        if columns is self.columns:
            return self
        slopes = np.zeros((*self.levels.shape, len(columns)))
        _, here, there = np.intersect1d(self.columns, columns, True, return_indices=True)
        slopes[..., there] = self.slopes[..., here]
        return replace(self, columns=columns, slopes=slopes)


class Null(NamedTuple):
    """The fit at infinite lambda."""

    block: Block
    pull: Array  # (K, p)
    #: The loss without any column, against which the deviance ratio is measured.
    baseline: float


class Engine(Protocol):
    """Solves the problem restricted to a working set."""

    #: How many lambdas it likes to solve at once, and whether it takes every column from the start.
    batch: int
    whole: bool

    def null(self) -> Null: ...

    def solve(self, chosen: Mask, lambdas: Array, before: Block) -> Block:
        """Solutions at one or more of the first `lambdas`, moving only the `chosen` (K, p).

        `before` holds the latest solutions on the path.
        """

    def residuals(self, block: Block) -> Array:
        """(B, K, n), for the block that `solve` returned last."""


def not_certified(lam: float) -> SolverError:
    return SolverError(
        f"the optimum at lambda {lam:.6g} could not be certified; the columns of x may be too "
        "nearly collinear for double precision. A larger lambda, or a smaller alpha, helps"
    )
