"""The pytest plugin. It imports nothing more until a test uses it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterator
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
    def test_parity(case: Case | None, pytestconfig: pytest.Config) -> None:
        pytestconfig.add_cleanup(tests.close)
        if case is not None:
            _conclude(tests.one(case))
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
    if not case.compared:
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
