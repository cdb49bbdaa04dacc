"""JUnit XML."""

from xml.etree import ElementTree

import pytest
from report_examples import HOSTILE, SOME, eventful, passing, since, solver, with_text

import parity
from parity.report.junit import render

UNSUPPORTED = NotImplementedError()


def outcomes(report):
    root = ElementTree.fromstring(render(report))
    for group in (root, *root):
        counted = [int(group.get(key)) for key in ("tests", "failures", "errors", "skipped")]
        tags = ("testcase", "failure", "error", "skipped")
        assert counted == [len(group.findall(f".//{tag}")) for tag in tags]
    return {test.get("name"): test[0] if len(test) else None for test in root.iter("testcase")}


def test_each_case_is_a_test_with_its_outcome():
    report = eventful()
    found = outcomes(report)
    by_alpha = {case.settings["alpha"]: found[case.id] for case in report.cases}
    assert by_alpha.pop(0.9) is None
    tags = {alpha: outcome.tag for alpha, outcome in by_alpha.items()}
    assert tags == {0: "skipped", 0.1: "error", 0.5: "failure", 1: "failure"}
    assert "glmnet has" in by_alpha[1].text and "parity check core" in by_alpha[1].text


@pytest.mark.parametrize(
    "make, passes",
    [
        (passing, True),
        (lambda: since({1: 0.1}, {1: 0.1}), True),
        (lambda: since({}, {1: UNSUPPORTED}), False),
        (lambda: parity.check(k=f"{SOME} and alpha:0", impl=solver({0: UNSUPPORTED})), False),
        (lambda: parity.check(k="no-such-case"), False),
        (lambda: parity.check(k=SOME, known=[{"select": SOME, "reason": "r"}]), False),
        (lambda: without_first(passing()), False),
    ],
    ids=["pass", "accepted", "unsupported now", "none compared", "no case", "stale", "missing"],
)
def test_it_shows_a_failure_exactly_where_the_run_fails(make, passes):
    report = make()
    tags = {outcome.tag for outcome in outcomes(report).values() if outcome is not None}
    assert report.passed == passes == (tags <= {"skipped"})


def without_first(report):
    fewer = report.assemble(report.run, report.oracle, report.cases[1:])
    return fewer.since(report, [case.id for case in fewer.cases])


@pytest.mark.parametrize("text", HOSTILE)
def test_no_string_of_a_report_becomes_markup(text):
    plain, hostile = (ElementTree.fromstring(render(with_text(eventful(), t))) for t in ("x", text))
    assert [node.tag for node in hostile.iter()] == [node.tag for node in plain.iter()]
    assert b"[[ATTACHMENT|" not in ElementTree.tostring(hostile)
