"""The loss of sixteen solutions on sparse columns, and its derivatives by row."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array
from parity.solver.kernels import sparse
from parity.solver.kernels.lanes import LANES, WIDTH, aligned
from parity.solver.scaled import Scaled

_HEIGHT = 3072  # numbers for each lambda that a family works on at a time, to stay in the cache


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
        #: A table by row, as in `kernels.sparse`.
        self.residuals: NDArray[Any] = self._room

    def visit(self, x: sparse.Columns, values: Array, count: int, single: bool) -> None:
        """Find the residuals of the first `count` lanes, from the levels and the slopes of x."""
        self.residuals = (
            self._room[:1].view(np.float32) if single else self._room[: -(-count // WIDTH)]
        )
        sparse.predict(
            x, values.astype(self.residuals.dtype, copy=False), self.offset, self.residuals
        )
        self._differentiate()

    def pulls(self, x: sparse.Columns) -> Array:
        """Those of the levels and then of x, (1 + w, K, 16). Idle lanes repeat the others."""
        pulls = np.empty((1 + len(x.starts), self._room.shape[1], LANES), self.residuals.dtype)
        sparse.pull(x, self.residuals, pulls)
        if len(self.residuals) * self.residuals.shape[3] < LANES:
            pulls[..., WIDTH:] = pulls[..., :WIDTH]
        return pulls.astype(np.float64, copy=False)

    def spare(self) -> NDArray[np.float32]:
        """The residuals' memory as (2 K n, 16) singles, for use until the next visit."""
        return self._room.view(np.float32).reshape(-1, LANES)

    @abstractmethod
    def loss(self) -> Array:
        """The family's, (8,) or (16,), after a visit in doubles."""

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
        self._parts = {
            kind: [family.part(span, kind) for span in self._spans]
            for kind in (np.float64, np.float32)
        }
        self._rooms = [
            aligned(None, (LANES * k * (span.stop - span.start),)) for span in self._spans
        ]
        self._etas: list[Array] = []
        self._tables = aligned(None, (1 + scaled.softmax, k, n, LANES), np.float32)
        self.weights, self.shares = self._tables[0], self._tables[1] if scaled.softmax else None

    def loss(self) -> Array:
        parts = zip(self._parts[np.float64], self._etas, strict=True)
        return np.sum([part.loss(eta) for part, eta in parts], axis=0)

    def reweigh(self) -> None:
        for span, part, eta in zip(self._spans, self._parts[np.float32], self._etas, strict=True):
            rough: NDArray[Any] = eta.astype(np.float32, copy=False)
            if self.shares is None:
                weights = part.curvature(rough)
            else:
                p = part.mean(rough)
                sparse.transpose(_by_lane(p), 1.0, _by_row(self._tables[1:], span))
                weights = np.maximum(1 - p, 1e-7) * p * (part.w * (2 if part.grouped else 1))
            sparse.transpose(_by_lane(weights), -self._factor, _by_row(self._tables[:1], span))

    def _differentiate(self) -> None:
        kind, self._etas = self.residuals.dtype.type, []
        for span, part, room in zip(self._spans, self._parts[kind], self._rooms, strict=True):
            table = _by_row(self.residuals, span)
            eta = room.view(kind)[: table.size].reshape(-1, *table.shape[1:3])
            sparse.transpose(table, 1.0, _by_lane(eta))
            sparse.transpose(_by_lane(part.gradient(eta)), self._factor, table)
            self._etas.append(eta)


def _by_row(table: Array, span: slice) -> Array:
    """Some of a table by row, as (1 or 2, K, rows, 8) in either precision."""
    if table.shape[3] == WIDTH:
        return table[:, :, span]
    return table.reshape(*table.shape[1:3], 2, WIDTH).transpose(2, 0, 1, 3)[:, :, span]


def _by_lane(table: Array) -> Array:
    """(8 or 16, K, rows) as (1 or 2, K, 8, rows)."""
    return np.ascontiguousarray(table).reshape(-1, WIDTH, *table.shape[1:]).swapaxes(1, 2)
