"""How kernels are compiled, and the factors that they keep."""

import subprocess
import sys

import numpy as np
from numba.core.caching import CacheImpl

from parity.solver.kernels import active_set, kernel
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


def test_a_large_factor_leaves_out_dependent_columns_wherever_they_come():
    w, copies, rng = 203, [9, 70, 71, 95, 150, 202], np.random.default_rng(0)
    x = rng.normal(size=(400, w)) / 20
    x[:, copies] = x[:, :6]
    hessian, ridge = x.T @ x, 1.0 * (np.arange(w) % 20 == 7)
    terms = np.array([0 * ridge, ridge, np.full(w, -np.inf), np.full(w, np.inf)])
    factors, faces = np.full((1, w, w), np.nan), np.empty((1, w), np.uint64)
    optimum, states = np.ones((1, w)), np.full((1, 3), -1.0)
    active_set.minimise(
        hessian,
        terms,
        np.ones(1),
        optimum,
        ridge[None],
        optimum.copy(),
        0.0,
        factors,
        faces,
        states,
    )
    m = int(states[0, active_set.SIZE])
    face, factor = faces[0, :m], np.triu(factors[0, :m, :m])
    assert m == w - len(copies)
    expected = (hessian + np.diag(ridge))[np.ix_(face, face)]
    np.testing.assert_allclose(factor.T @ factor, expected, atol=1e-13)


def test_compiled_kernels_load_and_run_without_numbas_compiler():
    code = (
        "import sys, parity\n"
        "assert parity.check('all', shard='1/41', oracle='recorded')\n"
        "print('numba.np.arraymath' in sys.modules)"
    )
    runs = [subprocess.check_output([sys.executable, "-c", code], text=True) for _ in range(2)]
    assert runs[1].strip() == "False"
