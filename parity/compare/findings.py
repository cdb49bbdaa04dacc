"""Failing cases, grouped so that many read as a few findings."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from parity.compare.causes import wording
from parity.compare.causes.choice import UNEXPLAINED, Choice, choose
from parity.compare.pattern import pattern
from parity.compare.result import CaseResult, Verdict

#: What varies between messages of one kind: quoted text and numbers.
_PARTICULARS = re.compile(r"'[^']*'|\"[^\"]*\"|[-+]?\d[\d.,]*(?:e[-+]?\d+)?")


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

    There is one finding for each cause, so a case with two causes is in two. This is a function
    of the stored results alone, so that merged shards read as the whole run does.
    """
    diagnoses = {case.id: case.diagnosis for case in cases if case.diagnosis}
    matching = [case.settings for case in cases if case.verdict == "match"]
    cleared = {name for name in ("weights", "penalty_factor") for s in matching if name not in s}
    choices = dict(zip(diagnoses, choose(list(diagnoses.values()), cleared), strict=True))
    final = [_with_causes(case, choices.get(case.id)) for case in cases]
    findings = [*_by_cause(final, choices), *_by_message(final)]
    return final, sorted(findings, key=lambda finding: -len(finding.cases))


def _with_causes(case: CaseResult, choice: Choice | None) -> CaseResult:
    if choice:
        return replace(case, causes=choice.causes)
    if case.verdict == "mismatch" and not case.causes:
        return replace(case, causes=[UNEXPLAINED])
    return case


def _by_cause(cases: Sequence[CaseResult], choices: dict[str, Choice]) -> Iterator[Finding]:
    failing = [case for case in cases if case.verdict == "mismatch"]
    for cause in sorted({cause for case in failing for cause in case.causes}):
        group = [case for case in failing if cause in case.causes]
        finding = _finding(group, cases, [cause])
        chosen = {c.id: o for c in group if c.id in choices and (o := choices[c.id].chosen)}
        if finding.example not in chosen:
            yield _unexplained(finding, group)
            continue
        options, example = list(chosen.values()), chosen[finding.example]
        yield replace(
            finding,
            title=wording.title(cause, options, example),
            objective=wording.objective(example),
            evidence=wording.evidence(cause, [choices[name] for name in chosen]),
            trust=wording.trust(cause),
            fix=wording.fix(cause, options),
        )


def _unexplained(finding: Finding, group: Sequence[CaseResult]) -> Finding:
    clues = Counter(case.diagnosis.clue for case in group if case.diagnosis and case.diagnosis.clue)
    scored = [(c.candidate.kkt, c.glmnet.kkt) for c in group if c.candidate and c.glmnet]
    ours, theirs = (max((pair[side] for pair in scored), default=0) for side in (0, 1))
    evidence = [clue for clue, _ in clues.most_common(2)]
    evidence.append("no known convention reproduces it, and it does not look like a loose fit")
    trust = f"glmnet: its KKT residual is at most {theirs:.1e}, the candidate's up to {ours:.1e}"
    return replace(finding, evidence="; ".join(evidence), trust=trust * (ours > 100 * theirs))


def _by_message(cases: Sequence[CaseResult]) -> Iterator[Finding]:
    groups: dict[tuple[Verdict, str], list[CaseResult]] = {}
    for case in cases:
        if case.differs and case.verdict != "mismatch":
            groups.setdefault((case.verdict, _PARTICULARS.sub("", case.message)), []).append(case)
    return (_finding(group, cases, []) for group in groups.values())


def _finding(group: Sequence[CaseResult], run: Sequence[CaseResult], causes: list[str]) -> Finding:
    example = min(group, key=_size)
    return Finding(
        verdict=example.verdict,
        causes=causes,
        title=example.message,
        pattern=pattern(group, run),
        cases=[case.id for case in group],
        example=example.id,
    )


def _size(case: CaseResult) -> tuple[int, ...]:
    """The smallest case shows the cause alone, on the least data and with the fewest settings."""
    rescaled = case.settings["response_scale"] != 1
    return len(case.causes), case.shape[0] * case.shape[1], len(case.settings) + rescaled
