import functools
import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from parity.cli.main import app
from parity.model.problem import Problem
from parity.model.queries import Queries
from parity.oracle import environments
from parity.oracle.live import LiveGlmnet
from parity.oracle.source import Oracle

settings.register_profile(
    "ci", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("ci")
# For the processes that pytest starts, which fill the cores already.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def live():
    """live(version="5.0", tight=True) is a running R glmnet, shared by the whole test run."""
    hosts = {}

    def host(version="5.0", tight=True):
        if (version, tight) not in hosts:
            hosts[version, tight] = LiveGlmnet(version, tight)
        return hosts[version, tight]

    yield host
    for running in hosts.values():
        running.close()


@pytest.fixture(scope="session")
def glmnet(live):
    """glmnet(x, y, **options) is real glmnet's Answer, by default at tight convergence."""

    def fit(x, y, version="5.0", tight=True, queries=None, **options):
        return live(version, tight).answer(Problem.build(x, y, **options), queries or Queries())

    return fit


@pytest.fixture
def one_r(live, monkeypatch):
    """Has every Oracle use the test run's R, since starting one takes longer than a small check."""
    monkeypatch.setattr(Oracle, "_glmnet", lambda _: live())
    monkeypatch.setattr("parity.workflows.run.default_jobs", lambda: 1)


@pytest.fixture
def no_diagnosis(monkeypatch):
    """For tests of verdicts alone. Finding a mismatch's cause takes far longer than finding it."""
    monkeypatch.setattr("parity.workflows.checker.diagnose", lambda *_: None)


@pytest.fixture(scope="session")
def rscript():
    """rscript(code, *arguments) is what the managed R prints for that code."""

    def run(code, *arguments, version="5.0", timeout=120):
        found = environments.environment(version)
        done = subprocess.run(
            [found.python.with_name("Rscript"), "-", *map(str, arguments)],
            input=code,
            env=found.variables,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def package_python():
    """package_python("sklearn") is the path of an interpreter that has that package."""
    script = Path(__file__).parents[1] / "ci" / "package-python"
    env = dict(os.environ)  # before any test points the cache elsewhere

    @functools.cache
    def find(name):
        return subprocess.check_output([sys.executable, script, name], env=env, text=True).strip()

    return find


def _chromium():
    """The machine's own, else Debian's, else None for Playwright's. The last two are installed."""
    if found := next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None):
        return found
    if Path("/etc/debian_version").exists() and os.geteuid() == 0:
        install = "apt-get update -q && apt-get install -qy --no-install-recommends chromium"
        quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(f"{install} fonts-dejavu-core", shell=True, env=quiet)
        if found := shutil.which("chromium"):
            return found
    subprocess.run([sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"])
    return None


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Headless Chromium, as a Playwright Browser."""
    from playwright.sync_api import sync_playwright

    with FileLock(tmp_path_factory.getbasetemp().parent / "chromium.lock"):  # for pytest -n
        path = _chromium()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(browser, tmp_path):
    """open_page(text) is the open page, which must fit its width, log no error and load nothing."""
    trouble, tab, numbers = [], browser.new_page(), itertools.count()
    for event in ("pageerror", "console", "dialog"):
        tab.on(event, lambda found: trouble.append(found))

    def show(text, width=1200, scheme="light"):
        file = tmp_path / f"page{next(numbers)}.html"
        file.write_text(text, encoding="utf-8")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(color_scheme=scheme)
        tab.goto(file.as_uri())
        assert tab.evaluate("performance.getEntriesByType('resource')") == []
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        return tab

    yield show
    tab.close()
    assert trouble == []


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """cli(*arguments) runs the command in this process, in an empty working directory."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(
        app, list(map(str, arguments)), catch_exceptions=False
    )
