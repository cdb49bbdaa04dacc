"""A problem in coordinates free of units, in which every engine works."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from parity.errors import SolverError
from parity.model.arrays import EVERY_ROW, Array, Index, Mask, Rows, is_sparse
from parity.model.problem import Problem
from parity.solver.design.base import Design
from parity.solver.design.dense import DenseDesign
from parity.solver.design.sparse import SparseDesign
from parity.solver.kernels import L1, L2, LOWER, UPPER

#: The largest violation that an engine may leave: half of what the certificate allows, so that
#: the two can round differently.
ACCEPTED = 5e-10
#: A centre of more than this many spreads costs digits, so it is taken off x itself.
_FAR = 3.0
#: The rows of a Hessian of about a gigabyte.
MOST_ROWS = 12_000


def design_of(problem: Problem) -> tuple[Design, Array]:
    """The design, and the centre of the original columns."""
    centre, spread = problem.centre, problem.spread
    design = (SparseDesign if is_sparse(problem.x) else DenseDesign)(problem.x, centre, spread)
    far = (np.abs(centre) > _FAR * spread) & (problem.penalty.lower < problem.penalty.upper)
    if not far.any():
        return design, centre
    shift = np.where(far, centre, 0.0)
    x = design.shifted(shift)
    rest = problem.family.w @ x
    return replace(design, x=x, centre=rest), shift + rest


@dataclass(frozen=True, eq=False)
class Scaled:
    """Minimise loss / loss_unit + λ Σⱼ (l1ⱼ ‖bⱼ‖ + l2ⱼ ‖bⱼ‖² / 2), within the limits.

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
        terms[L1] = penalty.l1 / spread / pull_unit
        terms[L2] = penalty.l2 / spread / spread * (common / pull_unit)
        terms[LOWER], terms[UPPER] = penalty.lower * spread / unit, penalty.upper * spread / unit
        design, centre = design_of(problem)
        factor, size = unit / (-common * pull_unit), natural[:, None] / common
        return cls(problem, design, centre, unit, factor, size, terms, pull_unit)

    @property
    def loss_unit(self) -> float:
        """What the family's loss is divided by."""
        return -float(self.unit[0, 0] / self.residual_factor[0, 0])

    @property
    def softmax(self) -> bool:
        """True where the loss is unchanged by a shift of all outputs alike."""
        return bool(self.problem.family.classes) and self.problem.k > 1

    @cached_property
    def usable(self) -> Mask:
        """(p,): the columns whose limits leave room to move."""
        return self.terms[LOWER, 0] < self.terms[UPPER, 0]

    @cached_property
    def unpenalised(self) -> Mask:
        return self.usable & (self.terms[L1, 0] == 0) & (self.terms[L2, 0] == 0)

    def pull_sizes(self, pull: Array) -> Array:
        """What each column's L1 term must hold back, (p,), of a pull (K, p)."""
        grouped = self.problem.family.grouped
        return np.linalg.norm(pull, axis=0) if grouped else np.abs(pull).max(axis=0)

    def eta(self, fitted: Array, rows: Rows = EVERY_ROW) -> Array:
        """The linear predictor, from level + z b, (B, K, n), which it overwrites."""
        if self.problem.family.least_squares:  # for the others, the unit is 1
            fitted *= self.unit
        if self.problem.options.offset is not None:
            fitted += self.problem.options.offset[rows].T
        return fitted

    def guess(self, before: "Block", lambdas: Array) -> "Block":
        """Starting points at the next lambdas: the last trend in √λ, stopping at zero and
        at the limits. A block that has those lambdas is its own guess."""
        known, slopes, levels = before.lambdas, before.slopes, before.levels
        if len(known) >= len(lambdas) and known[0] == lambdas[0]:
            return before[: len(lambdas)]
        back, ahead = max(len(known) - 3, 0), np.zeros((len(lambdas), 1))
        if known[back] > 1.000001 * known[-1] and lambdas[-1] > known[-1] / 100:
            roots = np.sqrt(known)
            ahead[:, 0] = (np.sqrt(lambdas) - roots[-1]) / (roots[-1] - roots[back])
        guessed = slopes[-1] + ahead[..., None] * (slopes[-1] - slopes[back])
        along, terms = guessed * slopes[-1], self.terms[..., before.columns]
        if self.problem.family.grouped:
            along = along.sum(axis=1, keepdims=True)
        guessed *= (along > 0) | (terms[L1] == 0)
        guessed = np.minimum(np.maximum(guessed, terms[LOWER]), terms[UPPER])
        levels = levels[-1] + ahead * (levels[-1] - levels[back])
        return Block(lambdas, before.columns, guessed, levels, 0 * lambdas)

    def original(self, block: "Block") -> tuple[Array, Array]:
        """A block's intercepts (B, K), and the coefficients of its columns (B, K, w)."""
        columns, penalty = block.columns, self.problem.penalty
        softmax = self.softmax
        if softmax:
            block = self._centred(block)
        coefs = block.slopes * (self.unit / self.design.spread[columns])
        for limit, scaled in (
            (penalty.lower, self.terms[LOWER]),
            (penalty.upper, self.terms[UPPER]),
        ):
            if np.isfinite(limit[columns]).any():  # a binding limit comes back exactly
                np.copyto(coefs, limit[columns], where=block.slopes == scaled[:, columns])
                np.clip(coefs, penalty.lower[columns], penalty.upper[columns], out=coefs)
        if not self.problem.intercept:
            return np.zeros_like(block.levels), coefs
        intercepts = block.levels * self.unit.T - coefs @ self.centre[columns]
        return intercepts - intercepts.mean(axis=1, keepdims=True) if softmax else intercepts, coefs

    def _centred(self, block: "Block") -> "Block":
        """Of the equally good shifts of a column's coefficients for all classes, glmnet's.

        That is a median of 0 under the ungrouped L1 term, and otherwise a mean of 0. Limits, or
        both terms of the ungrouped penalty together, decide the shift themselves.
        """
        l1, l2, lower, upper = self.terms[:, 0, block.columns]
        slopes, lambdas = block.slopes, block.lambdas[:, None, None]
        by_median = (l1 > 0) & (l2 == 0) & (not self.problem.family.grouped)
        flat = lambdas * (l1 + l2) == 0
        free = (by_median | flat | self.problem.family.grouped) & np.isinf(lower) & np.isinf(upper)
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
    columns: Index  # (w,)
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
        if len(self.columns) and len(columns):
            order = columns.argsort()
            places = order.take(columns.searchsorted(self.columns, sorter=order), mode="clip")
            shared = columns[places] == self.columns
            slopes[..., places[shared]] = self.slopes[..., shared]
        return Block(self.lambdas, columns, slopes, self.levels, self.loss)


class Null(NamedTuple):
    """The fit at infinite lambda."""

    block: Block
    pull: Array  # (K, p)
    #: The loss without any column, against which the deviance ratio is measured.
    baseline: float


class Attempt(NamedTuple):
    """The optimum on a working set, which may yet prove too small."""

    block: Block
    #: Gives the block's residuals, (B, K, n).
    residuals: Callable[[], Array]


class Engine(Protocol):
    """Solves the problem restricted to a working set.

    `before` holds the latest solutions on the path.
    """

    #: True once it takes every column, which may be from the start.
    whole: bool

    def null(self) -> Null: ...

    def span(self, lambdas: Array, before: Block) -> int:
        """How many of the next lambdas it would solve at once."""

    def solve(self, chosen: Mask, lambdas: Array, before: Block) -> Attempt:
        """The optimum at one or more of the first `lambdas`, moving only the `chosen`, (K, p)."""


def not_certified(lam: float) -> SolverError:
    return SolverError(
        f"the optimum at lambda {lam:.6g} could not be certified; the columns of x may be too "
        "nearly collinear for double precision. A larger lambda, or a smaller alpha, helps"
    )


def require_room(problem: Problem, rows: int, lam: float) -> None:
    """Refuse a Hessian of last resort that is far larger than x."""
    if rows > max(MOST_ROWS, problem.n):
        raise SolverError(
            f"at lambda {lam:.6g} the curvature is too slight for iterations, and {rows:,} "
            f"coefficients are too many to factor (at most {MOST_ROWS:,}); a larger lambda helps"
        )
