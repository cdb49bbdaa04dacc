"""The loss of sixteen solutions on sparse columns, and its derivatives by row."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array
from parity.solver.kernels import sparse
from parity.solver.kernels.lanes import WIDTH, aligned
from parity.solver.scaled import Scaled

LANES = 2 * WIDTH
_HEIGHT = 2048  # numbers for each lambda that a family works on at a time, to stay in the cache


class Rows(ABC):
    """All that it gives is for the point that it last visited."""

    #: (K, 1): what the levels are measured from.
    origin: Array
    #: (K, n): what is added to level + z b.
    offset: Array
    #: (n,): what the rows of x are multiplied by for the sweeps.
    factors: Array
    #: (K, n, 16) singles each: the curvature, if it varies, and the classes' probabilities.
    weights: Array | None = None
    shares: Array | None = None

    def __init__(self, scaled: Scaled) -> None:
        self._scaled, self._family = scaled, scaled.problem.family
        self._room = aligned(None, (2, scaled.problem.k, scaled.problem.n, WIDTH))
        #: (1 or 2, K, n, 8), for the halves of the lanes that are in use.
        self.residuals = self._room

    def visit(self, x: sparse.Columns, values: Array, count: int) -> None:
        """Set the residuals of the first `count` lanes, from the levels and the slopes of x."""
        self.residuals = self._room[: -(-count // WIDTH)]
        sparse.predict(x, values, self.offset, self.residuals)
        self._differentiate()

    def spare(self) -> NDArray[np.float32]:
        """The residuals' memory as (2 K n, 16) singles, for use until the next visit."""
        return self._room.view(np.float32).reshape(-1, LANES)

    @abstractmethod
    def loss(self) -> Array:
        """The family's, (8,) or (16,)."""

    @abstractmethod
    def reweigh(self) -> None:
        """Bring the weights and shares up to date."""

    @abstractmethod
    def _differentiate(self) -> None:
        """Replace the predictions by the residuals."""


class SquaredRows(Rows):
    """Least squares, with y centred so that a large mean costs no digits."""

    def __init__(self, scaled: Scaled) -> None:
        super().__init__(scaled)
        problem, w = scaled.problem, self._family.w
        offset = 0 if problem.options.offset is None else problem.options.offset.T
        target = problem.y.reshape(problem.n, -1).T - offset
        mean = (target @ w)[:, None] * problem.intercept
        self.origin, self.factors = mean / scaled.unit, np.sqrt(w)
        self.offset = np.ascontiguousarray((mean - target) / scaled.unit)

    def loss(self) -> Array:
        return self._squares * (self._scaled.loss_unit / 2)

    def reweigh(self) -> None:
        """The weights are in the factors."""

    def _differentiate(self) -> None:
        self._squares: Array = sparse.weigh(self.residuals, self._family.w)


class FamilyRows(Rows):
    """Every other family, which works on η with the lanes as its first axis."""

    def __init__(self, scaled: Scaled) -> None:
        super().__init__(scaled)
        family, n, k = self._family, scaled.problem.n, scaled.problem.k
        self.origin, self.offset = np.zeros((k, 1)), scaled.eta(np.zeros((k, n)))
        # In a row without weight, x may be too large for singles.
        self.factors = np.where(family.w > 1e-60, 1.0, 0.0)
        self._factor = float(scaled.residual_factor[0, 0])
        height = max(_HEIGHT // k // LANES, 8) * LANES + LANES if family.by_row else n
        self._spans = [slice(top, min(top + height, n)) for top in range(0, n, height)]
        self._parts = [family.part(span, np.float64) for span in self._spans]
        self._coarse = [family.part(span, np.float32) for span in self._spans]
        self._etas = [aligned(None, (LANES, k, span.stop - span.start)) for span in self._spans]
        self._tables = aligned(None, (1 + scaled.softmax, k, n, LANES), np.float32)
        self.weights, self.shares = self._tables[0], self._tables[1] if scaled.softmax else None

    def loss(self) -> Array:
        parts = zip(self._parts, self._in_use(), strict=True)
        return np.sum([part.loss(eta) for part, eta in parts], axis=0)

    def reweigh(self) -> None:
        for span, part, eta in zip(self._spans, self._coarse, self._in_use(), strict=True):
            rough: NDArray[Any] = eta.astype(np.float32)
            tables = self._tables[:, :, span]
            tables = tables.reshape(*tables.shape[:3], 2, WIDTH).transpose(0, 3, 1, 2, 4)
            if self.shares is None:
                weights = part.curvature(rough)
            else:
                p = part.mean(rough)
                sparse.transpose(_by_half(p), 1.0, tables[1])
                weights = p * part.w if part.grouped else np.maximum(1 - p, 1e-7) * p * part.w
            sparse.transpose(_by_half(weights), -self._factor, tables[0])

    def _differentiate(self) -> None:
        for span, part, eta in zip(self._spans, self._parts, self._in_use(), strict=True):
            table = self.residuals[:, :, span]
            sparse.transpose(table, 1.0, _by_half(eta))
            sparse.transpose(_by_half(part.gradient(eta)), self._factor, table)

    def _in_use(self) -> list[Array]:
        return [eta[: WIDTH * len(self.residuals)] for eta in self._etas]


def _by_half(table: Array) -> Array:
    """(8 or 16, K, rows) as (1 or 2, K, 8, rows)."""
    return np.ascontiguousarray(table).reshape(-1, WIDTH, *table.shape[1:]).swapaxes(1, 2)
