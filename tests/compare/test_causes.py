"""Planted faults are given their causes."""

import pytest
from faulty_candidates import FAULTS, candidate

import parity

CASES = {
    "core": "(candy or warpbreaks or wide) and not scale:1000 and not scale:0.001 and not lambdas",
    "options": "mixed and alpha:0.5",
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_given_its_causes(name):
    suite, causes, faults = FAULTS[name]
    report = parity.check(suite, impl=candidate(*faults), k=CASES[suite])
    found = [set(case.causes) for case in report.cases if case.verdict == "mismatch"]
    assert all(found) and set().union(*found) == set(causes.split()), str(report)
