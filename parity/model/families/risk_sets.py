"""Sums over the risk sets of survival data, by addition alone.

A row is at risk for a run of consecutive event times. Taking its share as the difference of two
running sums would lose every digit once risks differ by e³⁶. Instead each stratum's event times
fill a block of slots whose size is a power of two, and a run is cut into the tail of one aligned
block and the head of the next. Sums within blocks then serve every row. Without start times, a run
is one head.
"""

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array, Index, Mask

_TRIANGLE = np.triu(np.ones((16, 16)))


class RiskSets:
    """Row i is at risk at each event time t of its stratum with startᵢ < t ≤ stopᵢ."""

    def __init__(self, start: Array, stop: Array, event: Mask, strata: NDArray[np.int64]) -> None:
        # Integer keys that order rows by stratum and then by time, exactly.
        times, ranks = np.unique(np.concatenate([start, stop]), return_inverse=True)
        start_key, stop_key = ranks.reshape(2, -1) + strata * len(times)
        keys = np.unique(stop_key[event])
        counts = np.bincount(keys // len(times), minlength=strata.max() + 1)
        sizes = np.where(counts > 0, 1 << _bit_length(counts - 1), 0)
        largest_first = np.argsort(-sizes, kind="stable")  # which aligns every block
        ends = np.empty_like(sizes)
        ends[largest_first] = np.cumsum(sizes[largest_first])
        shift = ((ends - sizes) - (np.cumsum(counts) - counts))[strata]
        first = np.searchsorted(keys, start_key, side="right") + shift
        last = np.searchsorted(keys, stop_key, side="right") + shift - 1

        #: The number of slots; some are padding.
        self.size = int(-(-sizes.sum() // sizes.max()) * sizes.max())
        #: The slot of each event's own time.
        self.slot: Index = last[event]
        #: The rows that are in some risk set.
        self.at_risk: Mask = first <= last
        from_origin = first == (ends - sizes)[strata]
        half = 1 << np.maximum(_bit_length(first ^ last) - 1, 0)
        has_tail = self.at_risk & ~from_origin & (first < last)
        # A block size for each piece, negative for a tail and 0 where the row has no such piece.
        blocks = [np.where(from_origin, sizes[strata], half) * self.at_risk, -half * has_tail]
        slots = [last, first]
        used = 1 + bool(has_tail.any())
        self._blocks = np.setdiff1d(blocks[:used], 0).tolist()
        self._spare = len(self._blocks) * self.size  # a cell that stays 0
        self._cells = [
            np.where(
                block != 0, np.searchsorted(self._blocks, block) * self.size + slot, self._spare
            )
            for block, slot in zip(blocks[:used], slots, strict=False)
        ]

    def over_rows(self, values: Array) -> Array:
        """For each slot, the sum of `values`, (m, n), over the rows at risk: (m, size)."""
        first, *others = (scatter(values, cells, self._spare + 1) for cells in self._cells)
        table = sum(others, first)
        first, *others = (
            _running(table[:, i * self.size : (i + 1) * self.size], -block)
            for i, block in enumerate(self._blocks)
        )
        return sum(others, first)

    def over_times(self, values: Array) -> Array:
        """For each row, the sum of `values`, (m, size), over its times at risk: (m, n)."""
        parts = [_running(values, block) for block in self._blocks]
        table = np.concatenate([*parts, np.zeros((len(values), 1))], axis=1)
        first, *others = (table.take(cells, axis=1) for cells in self._cells)
        return sum(others, first)


def scatter(values: Array, cells: Index, size: int) -> Array:
    """Sum the columns of `values`, (m, n), into the given cells: (m, size)."""
    total = np.empty((len(values), size))
    for row, out in zip(values, total, strict=True):
        out[:] = np.bincount(cells, row, size)
    return total


def _running(values: Array, block: int) -> Array:
    """Running sums within blocks of this size; backwards where it is negative.

    A product with a triangle of ones sums short runs several times faster than `cumsum` does.
    """
    size = abs(block)
    run = min(size, len(_TRIANGLE))
    ones = _TRIANGLE[:run, :run] if block > 0 else _TRIANGLE[:run, :run].T
    total = (values.reshape(-1, run) @ ones).reshape(-1, size // run, run)
    if size > run:
        carried = _running(total[..., -1 if block > 0 else 0], block // run)
        if block > 0:
            total[:, 1:] += carried[:, :-1, None]
        else:
            total[:, :-1] += carried[:, 1:, None]
    return total.reshape(values.shape)


def _bit_length(values: NDArray[np.integer]) -> NDArray[np.int64]:
    return np.frexp(values)[1].astype(np.int64)
