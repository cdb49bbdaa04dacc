"""Sums over the risk sets of survival data, in time proportional to the rows.

A row is at risk for a run of consecutive event times, so every sum is a running sum, or with start
times or strata the difference of two. A plain difference would lose every digit once risks differ
by e³⁶, so it is made exact by error-free splitting (Rump, Ogita and Oishi 2008).
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array, Index, Mask

#: A difference of sums this many times the smallest value still has twelve digits.
_HARMLESS = 1e4


class RiskSets:
    """Row i is at risk at each event time t of its stratum with startᵢ < t ≤ stopᵢ."""

    def __init__(self, start: Array, stop: Array, event: Mask, strata: NDArray[np.int64]) -> None:
        # Integer keys that order rows by stratum and then by time, exactly.
        times, ranks = np.unique(np.concatenate([start, stop]), return_inverse=True)
        keys = ranks.reshape(2, -1) + strata * len(times)
        runs = np.searchsorted(np.unique(keys[1, event]), keys, side="right")
        #: The number of event times, over all strata.
        self.size = int(runs.max())
        #: The position among them of each event's own time.
        self.slot: Index = runs[1, event] - 1
        #: The rows that are in some risk set.
        self.at_risk: Mask = runs[0] < runs[1]
        self._begin, self._end = runs * self.at_risk
        self._nested = not self._begin.any()

    def over_rows(self, values: Array) -> Array:
        """For each event time, the sum of `values`, (m, n), over the rows at risk: (m, size)."""
        return self._over_rows(values) if self._nested else _exactly(self._over_rows, values)

    def over_times(self, values: Array) -> Array:
        """For each row, the sum of `values`, (m, size), over its times at risk: (m, n)."""
        return self._over_times(values) if self._nested else _exactly(self._over_times, values)

    def _over_rows(self, values: Array) -> Array:
        changes = scatter(values, self._end, self.size + 1)
        if not self._nested:
            changes -= scatter(values, self._begin, self.size + 1)
        backwards = changes[:, :0:-1]
        backwards.cumsum(axis=1, out=backwards)
        return changes[:, 1:]

    def _over_times(self, values: Array) -> Array:
        running = np.zeros((len(values), self.size + 1))
        values.cumsum(axis=1, out=running[:, 1:])
        sums = running.take(self._end, axis=1, mode="clip")
        if not self._nested:
            sums -= running.take(self._begin, axis=1, mode="clip")
        return sums


def scatter(values: Array, cells: Index, size: int) -> Array:
    """Sum the columns of `values`, (m, n), into the given cells: (m, size)."""
    total = np.empty((len(values), size))
    for row, out in zip(values, total, strict=True):
        out[:] = np.bincount(cells, row, size)
    return total


def _exactly(sums: Callable[[Array], Array], values: Array) -> Array:
    """sums(values), for a function that only adds and subtracts them, free of cancellation.

    Rounded to a grid on which their total is a whole number below 2⁵², values add up exactly.
    What the rounding leaves is split again, until it is too small to matter.
    """
    sizes = np.abs(values)
    total, parts = sizes.sum(axis=1, keepdims=True), []
    sizes[sizes == 0] = np.inf
    harmless = _HARMLESS * sizes.min(axis=1, keepdims=True)
    while ((harmless < total) & (total < np.inf)).any():
        grid = np.ldexp(4.0, np.frexp(total)[1])
        rounded = values + grid
        rounded -= grid
        parts.append(sums(rounded))
        values, total = values - rounded, np.minimum(grid * 2.0**-53 * values.shape[1], total)
    return sum(reversed(parts), sums(values))
