"""The pytest plugin. It loads in every run of any pytest, so it uses nothing that is recent, and
imports nothing more until a test uses it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from parity.data.case import Case
    from parity.report.model import Report
    from parity.workflows.testing import OneOffChecks


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("parity").addoption(
        "--parity-record",
        action="store_true",
        help="record live glmnet's answers for assert_parity, so that later runs need no R",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_Coverage())


class _Coverage:
    """Fails a run in which one of `parity_tests` compared nothing, whichever cases were selected.

    What each test found travels on its report, which is all that xdist's controller sees.
    """

    def __init__(self) -> None:
        self._compared: dict[str, bool] = {}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.when == "call":
            vars(report).update(getattr(item, "parity_outcome", {}))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if (compared := getattr(report, "parity_compared", None)) is not None:
            test = report.nodeid.partition("[")[0]
            self._compared[test] = self._compared.get(test, False) or compared

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.OK and not all(self._compared.values()):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any, exitstatus: int) -> None:
        for test, compared in self._compared.items():
            if exitstatus == pytest.ExitCode.OK and not compared:
                line = f"FAILED {test}: nothing was compared with glmnet in the selected cases"
                terminalreporter.write_line(line, red=True, bold=True)


def parity_tests(impl: Any = None, *suites: str, **settings: Any) -> Callable[..., None]:
    """One test per case: `test_parity = parity_tests(fit, "core")`.

    `settings` are those of `parity.check`. A last test, `overall`, fails if nothing could be
    compared, a known difference is stale, or a case in the baseline is gone.
    """
    from parity.workflows.check import plan_check
    from parity.workflows.testing import SuiteTests

    tests = SuiteTests(plan_check(suites, {"impl": impl, **settings}))
    cases = tests.plan.cases

    @pytest.mark.parametrize("case", [*cases, None], ids=[*(c.id for c in cases), "overall"])
    def test_parity(case: Case | None, request: pytest.FixtureRequest) -> None:
        request.config.add_cleanup(tests.close)
        request.node.parity_outcome = outcome = {"parity_compared": False}
        if case is not None:
            report = tests.one(case)
            outcome["parity_compared"] = report.cases[0].met_glmnet
            _conclude(report)
        elif problems := tests.overall():
            from parity.report.text import printable

            pytest.fail(printable("\n".join(problems)), pytrace=False)

    return test_parity


def _conclude(report: Report) -> None:
    from parity.report.text import one_line

    (case,) = report.cases
    if report.failures or (report.baseline and report.baseline.lost):
        pytest.fail(str(report), pytrace=False)
    if case.verdict == "known" or case.differs:
        pytest.xfail(one_line(case.excuse or "unchanged since the baseline"))
    if not case.met_glmnet:
        pytest.skip(one_line(case.excuse or case.message))


@pytest.fixture(scope="session")
def _parity_checks() -> Iterator[OneOffChecks]:
    from parity.workflows.testing import OneOffChecks

    checks = OneOffChecks()
    yield checks
    checks.close()


@pytest.fixture
def assert_parity(
    request: pytest.FixtureRequest, _parity_checks: OneOffChecks
) -> Callable[..., Report]:
    """`assert_parity(fit, x, y, alpha=0.5)` fails the test unless `fit` agrees with glmnet."""
    test = request.node.nodeid.partition("::")[2]
    name = re.sub(r"[^A-Za-z0-9_]+", "-", test)[:60]
    if name != test:  # two tests must never share a file
        name += hashlib.sha256(test.encode()).hexdigest()[:8]
    origin = request.path.with_name(f"{request.path.stem}.{name}.py")
    recording = request.config.getoption("--parity-record")

    def check(impl: Any, x: Any, y: Any, **options: Any) -> Report:
        __tracebackhide__ = True
        report = _parity_checks.check(origin, recording, impl=impl, x=x, y=y, **options)
        if not report.passed:
            pytest.fail(str(report), pytrace=False)
        return report

    return check
