import ast
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

import parity
from parity.candidates import adapters
from parity.compare.known import KnownDifferences
from parity.compare.selector import select
from parity.data.suites import load_suites
from parity.workflows.plan import Plan, Settings
from parity.workflows.run import run

PINS = Path(__file__).parents[2] / "ci" / "packages"
GAUSSIAN = ["core", "options"]
FAMILIES = ["binomial", "poisson", "multinomial", "mgaussian", "cox", "family-objects", "sparse"]

# The suites, the step between the cases that are run, and how many of those must match. A whole
# run takes up to minutes; docs/packages.md has its results. tests/workflows/test_translate.py
# takes each mapped package through each of its families.
SAMPLES = {
    "sklearn": ([*GAUSSIAN, "mgaussian"], 11, 80),
    "statsmodels": (GAUSSIAN, 199, 3),
    "glum": ([*GAUSSIAN, *FAMILIES], 31, 50),
    "skglm": (["core"], 11, 35),
    "adelie": ([*GAUSSIAN, "binomial", "poisson", "mgaussian", "cox"], 13, 150),
    "glmstar": ([*GAUSSIAN, "path", *FAMILIES], 23, 120),
    "glmnet-rs": ([*GAUSSIAN, "path", "binomial", "poisson", "sparse", "cv"], 3, 450),
}


RIDGE = """
import sys
import numpy as np
import parity

def fit(x, y, *, alpha, lambdas, standardize, weights, offset, penalty_factor, exclude):
    p = parity.textbook(**locals())
    assert not {"scipy", "pandas", "numba"} & set(sys.modules)
    gram, moments = p.z.T * p.w @ p.z, p.z.T * p.w @ p.y
    b = [np.linalg.solve(gram + strength * np.diag(p.v), moments) for strength in p.strengths]
    return p.restore(np.zeros(len(b)), b)
"""


def test_every_adapter_is_sampled():
    assert set(SAMPLES) == set(adapters.NAMES)


@pytest.mark.parametrize("name", SAMPLES)
def test_an_adapter_passes_with_its_real_package(name, package_python):
    suites, step, least = SAMPLES[name]
    settings = Settings(impl=name, python=package_python(name), shard=f"1/{step}", jobs=1)
    report = run(Plan(settings, None, suites))
    assert report, str(report)
    assert report.summary["match"] >= least
    distribution = adapters.adapter(name).distribution
    pins = "".join(path.read_text() for path in PINS.glob("*.txt"))
    version = report.run.impl.removeprefix(f"{name} ({distribution} ").removesuffix(")")
    assert f"{distribution}=={version}\n" in pins


def test_a_known_difference_excuses_only_its_cases_and_only_up_to_its_bound(package_python):
    settings = Settings(impl="glmnet-rs", python=package_python("glmnet-rs"), k="penalty_factor")
    report = run(plan := Plan(settings, None, ["options"]))
    assert report and report.summary["known"] and report.summary["match"]
    assert all("x5_inf" in case.id for case in report.cases if case.verdict == "known")
    tighter = [replace(entry, max_diff=0.1) for entry in plan.implementation.known]
    plan.known[1] = KnownDifferences(tighter, plan.listed, whole=False)
    assert not run(plan)


def test_each_known_difference_selects_bundled_cases():
    ids = [case.id for case in load_suites(["all"])]
    for name in adapters.NAMES:
        for limit in adapters.adapter(name).known:
            assert 0 < len(select(limit.select, ids)) < len(ids) / 10, limit


def test_a_missing_package_is_bad_usage_with_the_remedy(cli, package_python):
    python = package_python("adelie")
    done = cli("check", "--impl", "glum", "--python", python)
    assert done.exit_code == 2
    assert f"{python} -m pip install glum" in done.stderr
    assert cli("check", "--impl", "glum", "--python", "./absent").exit_code == 2


def test_too_old_a_package_is_bad_usage_with_the_remedy(cli, monkeypatch):
    Path("scikit_learn-1.5.2.dist-info").mkdir()
    Path("scikit_learn-1.5.2.dist-info/METADATA").write_text("Name: scikit-learn\nVersion: 1.5.2")
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    done = cli("check", "--impl", "sklearn")
    assert done.exit_code == 2
    assert "needs scikit-learn 1.6 or later" in done.stderr and "has 1.5.2" in done.stderr


def test_a_wrapper_can_use_the_mapping_with_numpy_alone(cli):
    Path("ridge.py").write_text(RIDGE)
    report = parity.check(["core", "options"], impl="ridge.py:fit", k="alpha:0/", jobs=1)
    assert report, str(report)
    assert report.summary["match"] > 100
    with pytest.raises(TypeError, match="unknown option 'standardise'"):
        parity.textbook([[0], [1]], [0, 1], 0.1, standardise=False)


def test_adapters_import_nothing_but_numpy_until_called():
    code = (
        "import sys, numpy; before = set(sys.modules)\n"
        "from parity.candidates import adapters\n"
        "list(map(adapters.adapter, adapters.NAMES))\n"
        "print({name.partition('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = ast.literal_eval(subprocess.check_output([sys.executable, "-c", code], text=True))
    assert loaded - sys.stdlib_module_names <= {"parity", "numpy"}
