"""The package as users get it: from a wheel or a git URL, outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
from packaging.version import Version

from parity.oracle.environments import environment

ROOT = Path(__file__).parents[1]
MAIN = "import sys; from parity.cli.main import main; sys.exit(main())"


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(source, target):
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, source)


def parity(site, *arguments, python=sys.executable, **variables):
    """Run the installed copy. -S keeps the checkout's editable install off the path."""
    path = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": path, **variables}
    return run(python, "-S", "-c", MAIN, *arguments, env=env, cwd=site.parent)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    copy = tmp_path_factory.mktemp("checkout")
    for name in ("parity", "fixtures", "r_scripts"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture(scope="module")
def wheel(checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, checkout)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def git_url(checkout):
    git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Add all"]):
        run(*git, *step)
    return f"git+{checkout.as_uri()}"


def test_the_floors_that_are_tried_are_those_that_are_declared():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lines = (ROOT / "ci" / "packages" / "floors.txt").read_text().lower().splitlines()[1:]
    pins = dict(line.split("==") for line in lines)
    for name, floor in (one.split(">=") for one in declared):
        assert Version(pins[name]) == Version(floor), name
    assert "pyarrow" not in pins


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_the_main_job_runs_at_the_floors(source, request, package_python, tmp_path):
    install(request.getfixturevalue(source), site := tmp_path / "site")
    python, env = package_python("floors"), {"PATH": os.environ["PATH"], "PYTHONPATH": str(site)}

    def floors(*arguments, status=0):
        command = [python, *arguments]
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    if source == "git_url":  # a case of each family, which would take a minute to compile
        env["NUMBA_DISABLE_JIT"] = "1"
        assert "PASS" in floors("-c", MAIN, "check", "contract", "-k", "check:repeat")
        return
    assert "PASS" in floors("-c", MAIN, "check", "--html", "r.html", "--json", "r.json")
    (tmp_path / "table").write_bytes(b"PAR1")
    refused = floors("-c", MAIN, "fit", "--data", "table", "--response", "y", status=2)
    assert "pip install pyarrow" in refused
    (tmp_path / "test_any.py").write_text(  # under pytest 7.0 and pluggy 1.0
        "from parity.pytest_plugin import parity_tests\n"
        "def test_unrelated(): pass\n"
        "test_parity = parity_tests(k='warpbreaks')"
    )
    assert "48 passed" in floors("-m", "pytest")
    assert "nothing was compared" in floors("-m", "pytest", "-k", "overall", status=1)


def test_a_wheel_runs_read_only_with_no_home_in_another_locale(wheel, tmp_path):
    site = tmp_path / "my pâckages"
    assert wheel.stat().st_size < 10_000_000
    install(wheel, site)
    # A file in a folder's place cannot be written to even by root.
    for cache in list(site.rglob("__pycache__")):
        shutil.rmtree(cache)
        cache.touch()
    hostile = {"HOME": os.devnull, "LC_ALL": "de_DE.ISO-8859-1", "PYTHONIOENCODING": "ascii"}
    assert "PASS" in parity(site, "check", "--html", "report.html", **hostile)


def test_a_git_url_runs_against_live_r(git_url, tmp_path):
    install(git_url, tmp_path / "site")
    cache = environment("5.0").python.parents[3]
    arguments = ["check", "--oracle", "live", "--impl", "glmnet@5.0", "-k", "warpbreaks", "-j", 1]
    found = parity(tmp_path / "site", *arguments, PARITY_CACHE_DIR=str(cache), LANG="fr_FR.UTF-8")
    assert "(live)" in found and "PASS" in found
