"""The plugin, in a scratch repository of a user's."""

import os
import re
import subprocess
import sys

import pytest

SOLVER = """
import numpy as np

def ridge(x, y, *, alpha, lambdas, standardize, fault=1.0):
    if alpha != 0:
        raise NotImplementedError("ridge only")
    scale = x.std(axis=0) if standardize else np.ones(x.shape[1])
    z, eye = (x - x.mean(axis=0)) / scale, np.eye(x.shape[1])
    strengths = fault * len(y) * lambdas / y.std()
    coefs = np.array([np.linalg.solve(z.T @ z + s * eye, z.T @ y) for s in strengths]) / scale
    return y.mean() - coefs @ x.mean(axis=0), coefs

def wrong(x, y, *, alpha, lambdas, standardize):
    return ridge(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize, fault=y.std())
"""
IMPORTS = "from parity.pytest_plugin import parity_tests\nfrom solver import *\n"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "solver.py").write_text(SOLVER)

    def pytest_on(code, *arguments, **variables):
        (tmp_path / "test_mine.py").write_text(code)
        command = [sys.executable, "-B", "-m", "pytest", "-q", *arguments]
        env = os.environ | variables
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return pytest_on


def test_one_test_per_case_under_k_and_xdist(run):
    code = IMPORTS + "test_parity = parity_tests('solver:ridge', 'core')"
    done = run(code, "-n", "2", "-k", "warpbreaks and scale:1000 or overall")
    assert done.returncode == 0 and re.search(r"\d+ passed, \d+ skipped", done.stdout), done.stdout


def test_the_failure_message_is_the_diagnosis(run):
    done = run(IMPORTS + "test_parity = parity_tests(wrong)", "-x", "-k", "candy")
    assert done.returncode == 1 and "test_parity[core/candy/alpha:0/" in done.stdout
    assert "glmnet has" in done.stdout and "parity check core --impl solver:wrong" in done.stdout


def test_what_no_single_case_shows_fails_overall(run):
    done = run(
        IMPORTS
        + "known = [{'select': 'warpbreaks and alpha:0', 'reason': 'on purpose'}]\n"
        + "test_nothing = parity_tests(ridge, k='warpbreaks and alpha:1')\n"
        + "test_stale = parity_tests(ridge, k='warpbreaks', known=known)\n"
        + "test_known = parity_tests(wrong, k='warpbreaks', known=known)\n"
    )
    assert "nothing was compared" in done.stdout and "no longer differs" in done.stdout
    assert re.search(r"2 failed, .* xfailed", done.stdout), done.stdout


def test_a_recorded_assertion_needs_no_r(run, tmp_path):
    code = IMPORTS + (
        "def test_mine(assert_parity):\n"
        "    x = np.arange(30.0).reshape(10, 3) ** 2 % 17\n"
        "    assert_parity(ridge, x, x[:, 0] % 5, alpha=0, lambdas=[1, 0.1])\n"
        "    assert_parity(ridge, x, x[:, 1] % 3, alpha=0)\n"
    )
    no_r = {"PARITY_CACHE_DIR": str(tmp_path / "solver.py")}
    assert "OracleUnavailable" in run(code, **no_r).stdout
    assert run(code, "--parity-record").returncode == 0
    assert run(code, **no_r).returncode == 0
    assert "mismatch" in run(code.replace("(ridge", "(wrong"), **no_r).stdout


def test_a_run_that_does_not_use_it_imports_nothing_heavy(run):
    code = (
        "import sys\ndef test_light():\n"
        "    assert {m for m in sys.modules if 'parity' in m} == {'parity', 'parity.pytest_plugin'}"
    )
    assert run(code).returncode == 0


@pytest.mark.parametrize("arguments", [["-k", "alpha:1"], ["-k", "alpha:1 or overall", "-n", "2"]])
def test_selecting_only_unsupported_cases_is_no_pass(run, arguments):
    done = run(IMPORTS + "test_parity = parity_tests(ridge, k='warpbreaks')", *arguments)
    assert done.returncode == 1 and "test_parity: nothing was compared" in done.stdout, done.stdout


def test_selecting_overall_alone_compares_nothing(run):
    done = run(IMPORTS + "test_parity = parity_tests(wrong)", "-k", "candi or overall")
    assert done.returncode == 1 and "nothing was compared" in done.stdout
