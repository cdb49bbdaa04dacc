"""A problem's rows in pieces, so that what is computed from one piece stays in the cache."""

from typing import NamedTuple

import numpy as np

from parity.model.arrays import Array, Index, Mask, is_sparse
from parity.model.families.base import Family
from parity.solver.dense_design import DenseDesign
from parity.solver.design import Design
from parity.solver.kernels.products import multiply
from parity.solver.scaled import Scaled
from parity.solver.working_set import WorkingSet

#: Numbers in a piece for each lambda. Fewer would leave the time to Python's overhead.
_HEIGHT = 8192
#: With fewer entries in x, single precision saves less than it costs.
_FEWEST = 20_000


class Piece(NamedTuple):
    """Some rows of a working set of w columns. Tables are (B, K, w + 1), with the level last."""

    span: slice
    family: Family
    z: Array | Design  # dense, as zᵀ and a row of ones; or sparse

    def times(self, table: Array) -> Array:
        """level + z b, (B, K, rows)."""
        if isinstance(self.z, Design):
            return self.z.times(table[..., :-1]) + table[..., -1:]
        product = multiply(table.reshape(-1, len(self.z)), self.z)
        return product.reshape(*table.shape[:2], -1)

    def pull(self, by_row: Array) -> Array:
        """The transpose of `times`."""
        if isinstance(self.z, Design):
            return np.concatenate([self.z.pull(by_row), by_row.sum(axis=2, keepdims=True)], axis=2)
        rows = by_row.reshape(-1, by_row.shape[2]).astype(self.z.dtype, copy=False)
        return multiply(rows, self.z.T).reshape(*by_row.shape[:2], -1)


class Pieces:
    """The pieces of each working set in turn. Those of the last one are overwritten."""

    def __init__(self, scaled: Scaled, streamed: bool) -> None:
        """Unless `streamed`, there is one piece, in double precision."""
        problem, self._design = scaled.problem, scaled.design
        family, n = problem.family, problem.n
        streamed = streamed and not is_sparse(problem.x)
        #: True if there is also a copy in single precision.
        self.single = streamed and not family.grouped and n * problem.p * problem.k >= _FEWEST
        height = max(_HEIGHT // problem.k, 4 * problem.p) if streamed and family.by_row else n
        height = -(-n // (16 * max(round(n / height), 1))) * 16 | 16  # an odd number of cache lines
        self._spans = [slice(top, top + height) for top in range(0, n, height)]
        precisions = [np.float64, np.float32][: 1 + self.single]
        self._families = [[family.part(s, dtype) for s in self._spans] for dtype in precisions]
        self._held = None
        if isinstance(scaled.design, DenseDesign):
            self._held = WorkingSet(scaled.design, self._spans, precisions)

    def of(self, chosen: Mask) -> tuple[Index, list[list[Piece]]]:
        """The columns that `chosen` (K, p) uses, in order, and their pieces in each precision."""
        wanted = np.logical_or.reduce(chosen)
        if self._held is None:
            columns = np.flatnonzero(wanted)
            return columns, [
                [Piece(slice(None), self._families[0][0], self._design.subset(columns))]
            ]
        self._held.hold(wanted)
        return self._held.columns, [
            list(map(Piece, self._spans, families, self._held.pieces(i)))
            for i, families in enumerate(self._families)
        ]
