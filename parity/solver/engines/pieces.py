"""A problem's rows in pieces, so that what is computed from one piece stays in the cache."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np

from parity.model.arrays import Array, Index, Mask
from parity.model.families.base import Family
from parity.solver.design.base import Design
from parity.solver.design.dense import DenseDesign
from parity.solver.design.working_set import WorkingSet
from parity.solver.kernels.lanes import aligned
from parity.solver.kernels.products import SMALL, multiply
from parity.solver.scaled import Scaled

#: Numbers in a piece for each lambda. Fewer would leave the time to Python's overhead.
_HEIGHT = 8192
#: With more entries in x than this, a copy in double precision is not worth its memory.
_LARGE = 3_000_000


@dataclass(frozen=True, eq=False)
class Piece(ABC):
    """Some rows of a working set of w columns. Tables are (B, K, w + 1), with the level last."""

    span: slice
    family: Family

    @abstractmethod
    def times(self, table: Array) -> Array:
        """level + z b, (B, K, rows)."""

    @abstractmethod
    def pull(self, by_row: Array) -> Array:
        """The transpose of `times`."""

    @abstractmethod
    def rows(self) -> Array:
        """zᵀ, and then a row of ones."""


@dataclass(frozen=True, eq=False)
class _Copied(Piece):
    z: Array

    def times(self, table: Array) -> Array:
        product = multiply(table.reshape(-1, len(self.z)), self.z)
        return product.reshape(len(table), table.shape[1], -1)

    def pull(self, by_row: Array) -> Array:
        rows = by_row.reshape(-1, by_row.shape[2]).astype(self.z.dtype, copy=False)
        return multiply(rows, self.z.T).reshape(len(by_row), by_row.shape[1], -1)

    def rows(self) -> Array:
        return self.z


@dataclass(frozen=True, eq=False)
class _InPlace(Piece):
    design: Design
    columns: Index

    def times(self, table: Array) -> Array:
        if not len(self.columns):
            return table.repeat(self.design.x.shape[0], axis=2)
        slopes = np.zeros((*table.shape[:2], len(self.design.centre)))
        slopes[..., self.columns] = table[..., :-1]
        return self.design.times(slopes, table[..., -1])

    def pull(self, by_row: Array) -> Array:
        sums = by_row.sum(axis=2, keepdims=True)
        if not len(self.columns):
            return sums
        return np.concatenate(
            [self.design.pull(by_row, sums).take(self.columns, axis=2), sums], axis=2
        )

    def rows(self) -> Array:
        rows = aligned(1.0, (len(self.columns) + 1, self.design.x.shape[0]))
        self.design.dense(self.columns, out=rows[:-1])
        return rows


class Pieces:
    """The pieces of each working set in turn. Those of the last one are overwritten.

    A dense working set is copied in single precision, and in double too unless x is large and tall.
    """

    def __init__(self, scaled: Scaled) -> None:
        problem, design = scaled.problem, scaled.design
        family, n, p = problem.family, problem.n, problem.p
        streamed = isinstance(design, DenseDesign)
        #: True if there are also pieces in single precision.
        self.single = streamed and not family.grouped and n * p * problem.k >= SMALL
        height = max(_HEIGHT // problem.k, 4 * p) if streamed and family.by_row else n
        height = -(-n // (16 * max(round(n / height), 1))) * 16 | 16  # an odd number of cache lines
        self._spans = [slice(top, top + height) for top in range(0, n, height)]
        precisions = [np.float64, np.float32][: 1 + self.single]
        self._families = [[family.part(s, dtype) for s in self._spans] for dtype in precisions]
        self._design, self._held = design, None
        self._in_place = self.single and n > 4 * p and n * p > _LARGE
        if isinstance(design, DenseDesign):
            self._held = WorkingSet(design, self._spans, precisions[self._in_place :])

    def of(self, chosen: Mask) -> tuple[Index, list[list[Piece]]]:
        """The columns that `chosen` (K, p) uses, unsorted, and their pieces in each precision."""
        wanted, design = np.logical_or.reduce(chosen), self._design
        if self._held is None:
            columns = np.flatnonzero(wanted)
            given = design.subset(columns), np.arange(len(columns))
            return columns, [[_InPlace(slice(None), self._families[0][0], *given)]]
        self._held.hold(wanted)
        columns, spans = self._held.columns, self._spans
        pieces: list[list[Piece]] = [
            list(map(_Copied, spans, families, self._held.pieces(i)))
            for i, families in enumerate(self._families[self._in_place :])
        ]
        if self._in_place:
            parts = (replace(design, x=design.x[span]) for span in spans)
            pieces.insert(0, list(map(_InPlace, spans, self._families[0], parts, repeat(columns))))
        return columns, pieces
