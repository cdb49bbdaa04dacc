"""Failing cases, grouped so that many read as a few findings."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from parity.compare.causes import wording
from parity.compare.causes.catalogue import FORMS, MINOR, TRUST
from parity.compare.causes.choice import UNEXPLAINED, Choice, cause_of, choose
from parity.compare.pattern import pattern
from parity.compare.result import CaseResult, Verdict

#: What varies between messages of one kind: quoted text and numbers.
_PARTICULARS = re.compile(r"'[^']*'|\"[^\"]*\"|[-+]?\d[\d.,]*(?:e[-+]?\d+)?")


class Finding(Struct, frozen=True, kw_only=True):
    """Every text is plain, may quote a user's, and is empty where there is nothing to say."""

    verdict: Verdict
    #: Its one cause, or "unexplained"; and the cause that fits best, where it is not confirmed.
    causes: list[str]
    probable: list[str] = []
    #: What differs, in a sentence with the numbers of the example.
    title: str
    #: Such as "only when alpha < 1 and standardize is on".
    pattern: str = ""
    #: For the example as a whole: whose conventions it follows, R code that returns its numbers,
    #: and what to give its own package for glmnet's.
    convention: str = ""
    glmnet_call: str = ""
    setting: str = ""
    #: The objective that the candidate really minimises, with its symbols defined.
    objective: str = ""
    #: What supports the diagnosis, with the difference that remains after a refit.
    evidence: str = ""
    #: Which side to trust, and why.
    trust: str = ""
    fix: str = ""
    cases: list[str]
    #: The id of the smallest case that shows it.
    example: str

    @property
    def is_minor(self) -> bool:
        """Whether it is a want of precision, which is listed after any real fault."""
        return not MINOR.isdisjoint([*self.causes, *self.probable])


def pool(cases: Sequence[CaseResult]) -> tuple[list[CaseResult], list[Finding]]:
    """The cases with their final causes, and the findings: real faults first, the largest first.

    There is one finding for each fault, so a case with two faults is in two. This is a function
    of the stored results alone, so that merged shards read as the whole run does.
    """
    diagnoses = {case.id: case.diagnosis for case in cases if case.diagnosis}
    matching = [case.settings for case in cases if case.verdict == "match"]
    options = {form.option for form in FORMS.values() if form.option}
    failing = [case.settings for case in cases if case.diagnosis]
    cleared = {
        name
        for name in options
        if all(name in settings for settings in failing) and not all(name in s for s in matching)
    }
    choices = dict(zip(diagnoses, choose(list(diagnoses.values()), cleared), strict=True))
    final = [_with_causes(case, choices.get(case.id)) for case in cases]
    findings = [*_by_cause(final, choices), *_by_message(final)]
    return final, sorted(findings, key=lambda finding: (finding.is_minor, -len(finding.cases)))


def _with_causes(case: CaseResult, choice: Choice | None) -> CaseResult:
    if choice:
        call = choice.best.glmnet_call if choice.best and not choice.probable else ""
        return replace(case, causes=choice.causes, probable=choice.probable, glmnet_call=call)
    if case.verdict == "mismatch" and not case.causes:
        return replace(case, causes=[UNEXPLAINED])
    return case


def _is_diagnosed(case: CaseResult) -> bool:
    """False too for a mismatch that came with its causes, and whose message says it all."""
    return case.verdict == "mismatch" and bool(case.diagnosis or case.causes == [UNEXPLAINED])


def _by_cause(cases: Sequence[CaseResult], choices: dict[str, Choice]) -> Iterator[Finding]:
    groups: dict[tuple[str, bool], dict[str, Choice]] = {}
    for case in filter(_is_diagnosed, cases):
        for part in choices.get(case.id, Choice()).parts:
            for key in part.best.forms if part.best else ("",):
                groups.setdefault((key, key in part.of_confirmed_cause), {})[case.id] = part
    by_id = {case.id: case for case in cases}
    for (key, confirmed), own in sorted(groups.items(), key=lambda item: item[0]):
        group = [by_id[name] for name in own]
        if key:
            yield _of_form(key, confirmed, group, cases, own)
        else:
            yield _unexplained(_finding(group, cases, [UNEXPLAINED]), group)


def _of_form(
    key: str,
    confirmed: bool,
    group: Sequence[CaseResult],
    run: Sequence[CaseResult],
    choices: dict[str, Choice],
) -> Finding:
    finding = _finding(group, run, [cause_of(key) if confirmed else UNEXPLAINED])
    case, choice = min(group, key=_size), choices[finding.example]
    assert choice.best and case.diagnosis
    finding = replace(
        finding,
        title=wording.title(key, choice.best, case),
        objective=wording.objective(key, choice.best),
        fix=wording.fix(key, choice.best, case),
    )
    if not confirmed:
        evidence = "; ".join(filter(None, [wording.doubt(choice), case.diagnosis.clue]))
        return replace(finding, probable=[cause_of(key)], evidence=evidence)
    return replace(
        finding,
        convention="" if choice.probable else wording.convention(choice.best),
        glmnet_call=case.glmnet_call,
        setting="" if choice.probable else choice.best.setting,
        evidence=wording.evidence(key, [choices[one.id] for one in group]),
        trust=TRUST[key],
    )


def _unexplained(finding: Finding, group: Sequence[CaseResult]) -> Finding:
    diagnosis = min(group, key=_size).diagnosis
    scored = [(c.candidate.kkt, c.glmnet.kkt) for c in group if c.candidate and c.glmnet]
    ours, theirs = (max((pair[side] for pair in scored), default=0) for side in (0, 1))
    evidence = ["no known cause reproduces it", diagnosis.clue if diagnosis else ""]
    trust = f"glmnet: its KKT residual is at most {theirs:.1e}, the candidate's up to {ours:.1e}"
    return replace(
        finding, evidence="; ".join(filter(None, evidence)), trust=trust * (ours > 100 * theirs)
    )


def _by_message(cases: Sequence[CaseResult]) -> Iterator[Finding]:
    groups: dict[tuple[str, ...], list[CaseResult]] = {}
    for case in cases:
        if case.differs and not _is_diagnosed(case):
            kind = (case.verdict, _PARTICULARS.sub("", case.message), *case.causes)
            groups.setdefault(kind, []).append(case)
    return (_finding(group, cases, group[0].causes) for group in groups.values())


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
    return (
        len(case.causes) + len(case.probable),
        case.shape[0] * case.shape[1],
        len(case.settings) + rescaled,
    )
