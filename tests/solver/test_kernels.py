"""How kernels are compiled."""

import numpy as np
from numba.core.caching import CacheImpl

from parity.solver.kernels import kernel
from parity.solver.kernels.lanes import aligned, load, spread, store


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])

    @kernel
    def double(row, stop):
        store(row, 0, stop, load(row, 0, stop) * spread(2.0))

    row = aligned(np.arange(8.0))
    double(row, 5)
    assert row.tolist() == [0, 2, 4, 6, 8, 5, 6, 7]
    assert row.ctypes.data % 64 == 0
    assert double.stats.cache_path is None
