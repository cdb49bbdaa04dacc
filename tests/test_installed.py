"""The package as users get it: from a wheel or a git URL, outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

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


def test_a_wheel_runs_read_only_with_no_home_in_another_locale(checkout, tmp_path):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, checkout)
    site = tmp_path / "my pâckages"
    wheel = next(tmp_path.glob("*.whl"))
    assert wheel.stat().st_size < 10_000_000
    install(wheel, site)
    # A file in a folder's place cannot be written to even by root.
    for cache in list(site.rglob("__pycache__")):
        shutil.rmtree(cache)
        cache.touch()
    hostile = {"HOME": os.devnull, "LC_ALL": "de_DE.ISO-8859-1", "PYTHONIOENCODING": "ascii"}
    assert "PASS" in parity(site, "check", "--html", "report.html", **hostile)


def test_a_git_url_runs_against_live_r(checkout, tmp_path):
    git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Add all"]):
        run(*git, *step)
    install(f"git+{checkout.as_uri()}", tmp_path / "site")
    cache = environment("5.0").python.parents[3]
    arguments = ["check", "--oracle", "live", "--impl", "glmnet@5.0", "-k", "warpbreaks", "-j", 1]
    found = parity(tmp_path / "site", *arguments, PARITY_CACHE_DIR=str(cache), LANG="fr_FR.UTF-8")
    assert "(live)" in found and "PASS" in found
