"""The report as JUnit XML. It holds a failure or an error exactly where the run fails."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from parity.compare.findings import Finding
from parity.compare.result import AGREEING, CaseResult
from parity.report import wording
from parity.report.results import Results
from parity.report.text import one_line

# GitLab refuses a file of 30 MB, so only the worst failures repeat their findings.
_EXPLAINED = 1000
# GitLab and Jenkins read [[ATTACHMENT|path]] as a file to publish.
_TAG = re.compile(r"\[(?=\[\w+\|)")
_LOST = "passed in the baseline, and is now unsupported, missing or compared on fewer quantities"
_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


@dataclass(frozen=True)
class _Test:
    suite: str
    group: str
    name: str
    outcome: Literal["failure", "error", "skipped"] | None = None
    #: The first is the message.
    lines: tuple[str, ...] = ()


def render(report: Results) -> bytes:
    tests = [*_cases(report), *_other_failures(report)]
    suites: dict[str, list[_Test]] = {}
    for test in tests:
        suites.setdefault(test.suite, []).append(test)
    root = ElementTree.Element("testsuites", _totals("glmnet-parity", tests))
    for name, members in suites.items():
        ElementTree.SubElement(root, "testsuite", _totals(name, members)).extend(
            map(_element, members)
        )
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True) + b"\n"


def _cases(report: Results) -> Iterator[_Test]:
    rank = {case.id: place for place, case in enumerate(report.failures)}
    lost = set(report.baseline.lost if report.baseline else ())
    findings: dict[str, list[Finding]] = {}
    for finding in report.findings:
        for name in finding.cases:
            findings.setdefault(name, []).append(finding)
    for case in report.cases:
        where = case.suite, f"{case.suite}.{case.fixture}", case.id
        if case.id in rank:
            own = findings.get(case.id, []) if rank[case.id] < _EXPLAINED else []
            lines = tuple(filter(None, _explanation(report, case, own)))
            yield _Test(*where, "error" if case.verdict == "error" else "failure", lines)
        elif case.id in lost:
            yield _Test(*where, "failure", (_LOST, case.message))
        elif case.verdict in AGREEING:
            yield _Test(*where)
        else:
            reason = "unchanged since the baseline" if case.differs else case.excuse or case.message
            yield _Test(*where, "skipped", (f"{case.verdict}: {reason}",))


def _explanation(report: Results, case: CaseResult, findings: list[Finding]) -> Iterator[str]:
    causes = f"{', '.join(case.causes)}: " if case.causes else ""
    yield causes + wording.describe(case)
    for finding in findings:
        yield finding.title
        for name, heading in wording.FINDING_PARTS.items():
            yield (text := getattr(finding, name)) and f"{heading}: {text}"
    yield report.rerun(case.id)


def _other_failures(report: Results) -> Iterator[_Test]:
    """What fails the run and is no case of it."""
    ran = {case.id for case in report.cases}
    for name in report.baseline.lost if report.baseline else ():
        if name not in ran:
            yield _Test("run", "run.baseline", name, "failure", (_LOST,))
    for use in report.stale:
        reason = f"this known difference {use.stale}; remove it"
        yield _Test("run", "run.known", use.entry.select, "failure", (reason,))
    if not (report.passed or any(case.met_glmnet for case in report.cases) or report.failures):
        yield _Test("run", "run", "compares a case", "failure", (report.headline,))


def _element(test: _Test) -> ElementTree.Element:
    element = ElementTree.Element("testcase", classname=_text(test.group), name=_text(test.name))
    if test.outcome:
        outcome = ElementTree.SubElement(element, test.outcome, message=_text(test.lines[0]))
        outcome.text = "\n".join(map(_text, test.lines))  # GitLab shows this, not the message
    return element


def _totals(name: str, tests: list[_Test]) -> dict[str, str]:
    outcomes: Counter[str | None] = Counter(test.outcome for test in tests)
    counts = {key: str(outcomes[outcome]) for key, outcome in _COUNTED.items()}
    return {"name": _text(name), "tests": str(len(tests)), **counts}


def _text(text: str) -> str:
    return _TAG.sub(r"[\\", one_line(text, 2000))
