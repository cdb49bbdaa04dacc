"""The actions' own steps, on a stand-in runner, in a scratch repository."""

import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
import yaml
from github_stand_in import READER, ROOT, Api, Runner

import parity

RIDGE = '''import numpy as np

def fit(x, y, *, alpha, lambdas, standardize):
    """glmnet's ridge, which the selector below keeps to."""
    scale = x.std(axis=0) if standardize else np.ones(x.shape[1])
    z = (x - x.mean(axis=0)) / scale
    gram, pull, eye = z.T @ z / len(y), z.T @ y / len(y), np.eye(len(scale))
    coefs = np.array([np.linalg.solve(gram + s / y.std() * eye, pull) for s in lambdas]) / scale
    return y.mean() - coefs @ x.mean(axis=0), coefs
'''
BUG = RIDGE.replace("in lambdas]) / scale", "in lambdas])")
SELECTOR = "candy and alpha:0 and not scale and not shift and not lambdas"
ARGS = f"-k '{SELECTOR}' -j 1"


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """A runner whose Python has the dependencies, and gets the project by the action's own step."""
    home = tmp_path_factory.mktemp("runner")
    venv.create(home / "python", symlinks=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": str(home / "python")})
    Path(packages, "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    with Api() as api:
        runner = Runner(home, home / "python" / "bin" / "python", api)
        assert not runner.job("action", home, {}, args="no-such-suite"), runner.log
        # Compiling is slow, so the checkout's kernels stand in for this job's own.
        parity.check(k="candy")
        for file in (ROOT / "parity").rglob("*.nb[ic]"):
            shutil.copy(file, runner.installed().parent / file.relative_to(ROOT))
        yield runner


@pytest.fixture
def runner(machine):
    machine.api.comments.clear()
    shutil.rmtree(machine.artifact(""), ignore_errors=True)
    return machine


@pytest.fixture
def commit(runner, cli, tmp_path):
    """commit(source) pushes that solver to the pull request."""

    def git(*words):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *who, *words], cwd=tmp_path, text=True).strip()

    def push(source):
        Path("solver.py").write_text(source)
        git("add", ".")
        git("commit", "--quiet", "--no-gpg-sign", "--message", "Change the solver")
        runner.api.head = git("rev-parse", "HEAD")

    git("init", "--quiet")
    Path("pyproject.toml").write_text('[tool.parity]\nimpl = "solver.py:fit"\n')
    return push


def test_a_whole_pull_request(runner, commit, cli, tmp_path):
    api = runner.api
    commit(RIDGE)
    assert cli("check", "-k", SELECTOR, "-j", 1, "--json", "baseline.json").exit_code == 0
    with Path("pyproject.toml").open("a") as settings:
        settings.write('baseline = "baseline.json"\n')
    commit(RIDGE)

    commit(BUG)
    assert not runner.job("action", tmp_path, api.pull_request(), args=ARGS)
    [comment] = api.comments
    assert comment["body"].startswith("### ❌ FAIL: 1 of 2 cases new or worse"), runner.log
    assert "`coefficient-scale`" in comment["body"].partition("<details>")[0]
    assert comment["body"].startswith(runner.summary.rstrip())
    assert "::error title=glmnet-parity::FAIL: 1 of 2" in runner.log
    uploaded = {file.suffix for file in runner.artifact("parity").iterdir()}
    assert uploaded == {".json", ".md", ".html", ".xml"}

    commit(RIDGE)
    assert runner.job("action", tmp_path, api.pull_request(), args=ARGS), runner.log
    [comment] = api.comments
    assert comment["body"].startswith("### ✅ PASS") and api.head in comment["body"]


def test_a_fork_gets_its_comment_from_the_second_workflow(runner, commit, tmp_path):
    api = runner.api
    commit("def fit(x, y, alpha, lambdas, standardize):\n    raise ValueError('\\n::error::@all')")
    assert not runner.job("action", tmp_path, api.pull_request(), token=READER, args=ARGS)
    assert not api.comments and "::notice::" in runner.log and "FAIL" in runner.summary
    assert "\n::error::" not in runner.log

    summary = runner.summary
    (runner.artifact("parity") / "report.md").write_text("forged")
    assert runner.job("fork-comment", runner.home, api.workflow_run()), runner.log
    assert api.comments[0]["body"].startswith(summary.rstrip())

    (runner.artifact("parity") / "report.json").write_text('{"format": 1, "cases": "@all"}')
    assert runner.job("fork-comment", runner.home, api.workflow_run()), runner.log
    [comment] = api.comments
    assert comment["body"].startswith("### ❌ FAIL: no report") and "@all" not in comment["body"]


def test_shards_comment_once_and_only_when_all_are_in(runner, commit, tmp_path):
    commit(RIDGE)
    event = runner.api.pull_request()
    for shard, verdict in [("1/2", "❌ FAIL: no report"), ("2/2", "✅ PASS: 2 match")]:
        comments = len(runner.api.comments)
        assert runner.job("action", tmp_path, event, args=ARGS, shard=shard), runner.log
        assert len(runner.api.comments) == comments
        assert runner.job("action", runner.home, event, merge="true") == ("PASS" in verdict)
        assert verdict in runner.api.comments[0]["body"]


def test_inputs_are_not_run_by_a_shell(runner, tmp_path):
    assert not runner.job("action", tmp_path, {}, args="'$(touch ran)'; touch ran")
    assert "no suite '$(touch ran);'" in runner.log and not (tmp_path / "ran").exists()


def test_the_caches_hit_after_a_fresh_install_and_never_hold_latest(runner, tmp_path):
    # This candidate's module makes empty environments where a live check would put R.
    (tmp_path / "solver.py").write_text(
        "from parity import fit\nfrom parity.oracle.environments import _prefix\n"
        "for version in ('5.0', 'latest'):\n"
        "    print(version, 'is there:', _prefix(version).exists(), file=open('seen', 'a'))\n"
        "    _prefix(version).mkdir(parents=True, exist_ok=True)\n"
        "    (_prefix(version) / 'R').touch()\n"
    )
    args = f"{ARGS} --impl solver.py:fit"
    assert runner.job("action", tmp_path, {}, args=args), runner.log
    saves, package = list(runner.saves), runner.installed()

    def kernels():
        return {file: file.stat().st_mtime_ns for file in package.rglob("*.nb[ic]")}

    compiled = kernels()
    for folder in package.parent.glob("*parity*"):
        shutil.rmtree(folder)
    assert runner.job("action", tmp_path, {}, args=args), runner.log
    assert compiled and kernels() == compiled and runner.saves == saves
    seen = (tmp_path / "seen").read_text().splitlines()
    assert seen[-2:] == ["5.0 is there: True", "latest is there: False"]


def test_a_failed_upload_fails_only_a_shard(runner, commit, tmp_path, monkeypatch):
    commit(RIDGE)
    monkeypatch.setattr(runner, "quota_spent", True)
    assert runner.job("action", tmp_path, runner.api.pull_request(), args=ARGS), runner.log
    assert "PASS" in runner.api.comments[0]["body"]
    assert not runner.job("action", tmp_path, {}, args=ARGS, shard="1/2")
    assert "was not uploaded" in runner.log


def test_too_old_a_python_is_named(runner, tmp_path):
    (old := tmp_path / "python").write_text(
        f'#!/bin/sh\nexec "{sys.executable}" -c "import sys; sys.version_info = (3, 10); $2"'
    )
    old.chmod(0o755)
    fresh = Runner(tmp_path, tmp_path / "bin" / "python", runner.api)
    assert not fresh.job("action", tmp_path, {}, python=str(old))
    assert "must be Python 3.11 or later" in fresh.log


def test_an_environment_with_no_pip_gets_it(runner, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    python = tmp_path / "bare" / "bin" / "python"
    steps = yaml.safe_load((ROOT / "ci" / "action" / "action.yml").read_text())["runs"]["steps"]
    before_installing = steps[0]["run"].partition('"$PYTHON" -P -m pip install')[0]
    subprocess.run(["bash", "-ec", before_installing], env={"PYTHON": python}, check=True)
    assert python.with_name("pip3").exists()
