"""The causes of a fault."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from parity.compare.causes.choice import UNEXPLAINED
from parity.compare.findings import Finding, pool
from parity.compare.result import CaseResult
from parity.workflows.hunt.examiner import Examiner
from parity.workflows.hunt.findings import Fault
from parity.workflows.hunt.moves import extras
from parity.workflows.hunt.search import as_case, as_result

_WITNESSES = 5


class Diagnosed(NamedTuple):
    fault: Fault
    #: The shrunk case with its causes, and a finding for each.
    case: CaseResult
    findings: list[Finding]


def diagnosed(examiner: Examiner, faults: Sequence[Fault]) -> list[Diagnosed]:
    """Faults of several families count as one where they have the same confirmed causes."""
    found: dict[object, Diagnosed] = {}
    for fault in faults:
        one, last = _diagnosed(examiner, fault), fault.calls[-1]
        named = one.case.causes and UNEXPLAINED not in one.case.causes
        key = (*one.case.causes, extras(last) - {last.family}) if named else fault
        if found.setdefault(key, one) is not one:
            found[key].fault.failures.extend(fault.failures)
    return list(found.values())


def _diagnosed(examiner: Examiner, fault: Fault) -> Diagnosed:
    """A shrunk case has so few coefficients that nearly any cause fits it. So the causes are those
    that most of the failures had as they were drawn.
    """
    first = fault.failures[0]
    drawn = as_result(first.number, first.examined)
    case = replace(fault.result or drawn, id=drawn.id, suite=drawn.suite, fixture=drawn.fixture)
    witnesses = []
    if case.verdict == "mismatch" and len(fault.calls) == 1:
        checker, some = examiner.checker(), fault.failures[:_WITNESSES]
        checked = (checker.check(as_case(one.number, one.examined.specimen)) for one in some)
        witnesses = [result for result in checked if result.differs]
    _, findings = pool(witnesses or [drawn])
    common = [finding for finding in findings if len(finding.cases) == len(findings[0].cases)]
    if 2 * len(common[0].cases) <= len(witnesses):
        _, common = pool([drawn])
    causes = [cause for finding in common for cause in finding.causes]
    shown = [replace(finding, cases=[case.id], example=case.id, pattern="") for finding in common]
    return Diagnosed(fault, replace(case, causes=causes, diagnosis=None), shown)
