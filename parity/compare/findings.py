"""Failing cases, grouped so that many read as a few findings."""

from collections.abc import Sequence

from msgspec import Struct

from parity.compare.result import CaseResult, Verdict


class Finding(Struct, frozen=True, kw_only=True):
    """Every text is plain, may quote a user's, and is empty where there is nothing to say."""

    verdict: Verdict
    causes: list[str]
    #: What differs and by how much, in a sentence.
    title: str
    #: Such as "only when alpha < 1 and standardize is on".
    pattern: str = ""
    #: The objective that the candidate really minimises.
    objective: str = ""
    #: What supports the diagnosis, with the difference that remains after a refit.
    evidence: str = ""
    #: Which side to trust, and why.
    trust: str = ""
    fix: str = ""
    cases: list[str]
    #: The id of the smallest case that shows it.
    example: str


def pool(cases: Sequence[CaseResult]) -> tuple[list[CaseResult], list[Finding]]:
    """The cases with their final causes, and the findings, largest first.

    A function of the stored results alone, so that merged shards read as the whole run does.
    """
    groups: dict[tuple[Verdict, str], list[CaseResult]] = {}
    for case in cases:
        if case.differs:
            groups.setdefault((case.verdict, case.message), []).append(case)
    findings = [
        Finding(
            verdict=verdict,
            causes=[],
            title=message,
            cases=[case.id for case in group],
            example=min(group, key=lambda case: case.shape[0] * case.shape[1]).id,
        )
        for (verdict, message), group in groups.items()
    ]
    return list(cases), sorted(findings, key=lambda finding: -len(finding.cases))
