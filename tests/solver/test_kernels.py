"""The kernels run with a damaged cache, with none, and without the compiler."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

TESTS = Path(__file__).parents[1]
SMALL_KERNEL = """
from parity.solver.kernels import kernel

@kernel
def double(value):
    return 2 * value

print(double(21))
"""
EVERY_KERNEL = """
import sys
import numpy as np
from family_examples import example
from scipy import sparse
import parity

paths = []
for name in "gaussian", "binomial", "mgaussian", "multinomial":
    x, y, options = example(name, weighted=True)
    paths.append(parity.fit(x, y, alpha=0.7, nlambda=4, lambda_min_ratio=0.1, **options))
rng = np.random.default_rng(0)
x = sparse.random_array((600, 310), density=0.004, rng=rng)
paths.append(parity.fit(x, rng.normal(size=600), alpha=0.01, lambdas=[4, 3, 2, 1.5]))
np.save(sys.argv[1], np.concatenate([path.coefs.ravel() for path in paths]))
"""


def run(script, *arguments, **variables):
    variables = os.environ | {"PYTHONPATH": f"{TESTS.parent}{os.pathsep}{TESTS}"} | variables
    command = [sys.executable, script, *arguments]
    return subprocess.check_output(command, env=variables, text=True).strip()


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_damaged_cache_is_done_without_and_then_mended(ending, tmp_path):
    (script := tmp_path / "small.py").write_text(SMALL_KERNEL)
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    run(script, **cache)
    (file,) = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(damaged := file.read_bytes()[:40])
    assert [run(script, **cache), run(script, **cache)] == ["42", "42"]
    assert file.read_bytes() != damaged


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path):
    (script := tmp_path / "small.py").write_text(SMALL_KERNEL)
    (blocked := tmp_path / "__pycache__").touch()  # a file, so that not even root can write in it
    places = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(blocked))
    assert run(script, **places) == "42"
    assert not list(tmp_path.rglob("*.nbi"))


def test_plain_python_gives_the_compiled_answers(tmp_path):
    (script := tmp_path / "fits.py").write_text(EVERY_KERNEL)
    for off in "01":
        run(script, tmp_path / f"{off}.npy", NUMBA_DISABLE_JIT=off)
    compiled, plain = (np.load(tmp_path / f"{off}.npy") for off in "01")
    assert np.count_nonzero(compiled) > 200
    np.testing.assert_allclose(plain, compiled, atol=1e-9)
