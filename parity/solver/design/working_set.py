"""The standardised columns of a dense working set, kept from one block of lambdas to the next."""

from typing import Any

import numpy as np

from parity.model.arrays import Array, Index, Mask
from parity.solver.design.dense import DenseDesign
from parity.solver.kernels.lanes import aligned


class WorkingSet:
    """zᵀ for w columns and then a row of ones, cut into `spans` of observations.

    It is held in each of the `precisions`. A column keeps its place for as long as it can, so
    `columns` is in no particular order.
    """

    def __init__(self, design: DenseDesign, spans: list[slice], precisions: list[Any]) -> None:
        self._design, self._spans = design, spans
        self._heights = [len(design.x[span]) for span in spans]
        self._rooms = [self._carved(0, dtype) for dtype in precisions]
        self.columns: Index = np.empty(0, dtype=np.intp)

    def pieces(self, precision: int = 0) -> list[Array]:
        return [room[: len(self.columns) + 1] for room in self._rooms[precision]]

    @np.errstate(over="ignore")  # a row of no weight may be beyond singles, whose steps then fail
    def hold(self, wanted: Mask) -> Index:
        """Hold these columns and no others. Returns each one's place before, or −1."""
        old, missing = self.columns, wanted.copy()
        missing[old] = False
        fresh, kept = missing.nonzero()[0], wanted[old].nonzero()[0]
        size = len(kept) + len(fresh)
        columns, staying, moved = np.full(size, -1), kept[kept < size], kept[kept >= size]
        columns[staying] = old[staying]
        changed = (columns < 0).nonzero()[0]
        columns[changed] = np.concatenate([old[moved], fresh])
        self.columns = columns
        for i, rooms in enumerate(self._rooms):
            if len(rooms[0]) <= size:
                self._rooms[i] = self._carved(
                    min(max(2 * size, len(self._design.x)) * bool(size), len(wanted)) + 1,
                    rooms[0].dtype,
                )
            for room, before in zip(self._rooms[i], rooms, strict=True):
                if room is not before and len(old):
                    room[: len(old)] = before[: len(old)]
                room[changed[: len(moved)]], room[size] = room[moved], 1.0
        for span, room, *copies in zip(self._spans, *self._rooms, strict=True):
            self._design.write(fresh, changed[len(moved) :], span, room)
            for copy in copies:
                some = changed if len(changed) < size else slice(size)
                copy[some] = room[some]
        sources = np.arange(size)
        sources[changed] = -1
        sources[changed[: len(moved)]] = moved
        return sources

    def _carved(self, rows: int, dtype: Any) -> list[Array]:
        """Space for each piece, out of one array, since a large one gets large memory pages."""
        ends = np.cumsum(self._heights) * rows
        parts = np.split(aligned(None, (ends[-1],), dtype), ends[:-1])
        return [part.reshape(rows, n) for part, n in zip(parts, self._heights, strict=True)]
