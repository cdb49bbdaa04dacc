"""What a reader must know of a run beside its failures: what passed and why, and what it covered.

Every text is plain, and may quote a user's.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import get_args

from parity.compare.result import CaseResult, Verdict
from parity.report.results import Results
from parity.report.text import count, size

SCALED = (
    "A coefficient's difference times its column's standard deviation, and for a Gaussian response "
    "over the response's. The tolerance applies to this, so units do not matter."
)
_INEXACT_ZEROS = (
    "where the lasso has zeros, the candidate has small numbers, so it selects no columns"
)
_LACKS = "it does not take "
_NUMBER = re.compile(r"(?<![A-Za-z_])[-+]?\d[\d.,]*(?:e[-+]?\d+)?")
#: What `compared` holds, in words. Any other name is shown as it is.
_QUANTITIES = {
    "coefs": "coefficients",
    "dev_ratio": "deviance explained",
    "df": "counts of nonzero coefficients",
    "link": "link predictions",
    "response": "response predictions",
    "class": "class predictions",
    "interpolated": "coef(s=)",
}
_LISTED = 8


@dataclass(frozen=True)
class Group:
    """Cases that pass for one reason."""

    verdict: Verdict
    reason: str
    cases: int
    worst: CaseResult

    @property
    def heading(self) -> str:
        return f"{self.cases:,} {self.verdict}"

    @property
    def sentence(self) -> str:
        """It follows the heading."""
        diff = difference(self.worst)
        extent = f", with a scaled difference of at most {diff.removeprefix('≤ ')}" * bool(diff)
        return extent + f": {self.reason}" * bool(self.reason)


def difference(case: CaseResult) -> str:
    """A case's scaled difference. For rounded numbers it is a bound; with none, it is empty."""
    if case.rounding:
        return f"≤ {size(case.rounding + (case.max_diff or 0))}"
    return "" if case.max_diff is None else size(case.max_diff)


def accepted(report: Results) -> list[Group]:
    """The cases that do not differ, by verdict and reason."""
    groups: dict[tuple[Verdict, str], list[CaseResult]] = {}
    for case in report.cases:
        if not case.differs:
            groups.setdefault((case.verdict, _kind(case)), []).append(case)
    found = []
    for (verdict, kind), cases in groups.items():
        reasons = [case.excuse or case.message for case in cases]
        lacking = Counter(name for reason in reasons for name in _lacks(reason))
        names = ", ".join(name for name, _ in lacking.most_common())
        reason = _LACKS + names if kind == _LACKS else _alike(reasons)
        found.append(Group(verdict, reason, len(cases), max(cases, key=lambda c: c.max_diff or 0)))
    # Reasons to skip can be many, so they go last, where a list is cut.
    order = sorted(get_args(Verdict), key="unsupported".__eq__)
    return sorted(found, key=lambda group: (order.index(group.verdict), -group.cases))


def _kind(case: CaseResult) -> str:
    """A known difference's reason is the user's own, and its numbers matter."""
    reason = case.excuse or case.message
    return reason if case.verdict == "known" else _LACKS if _lacks(reason) else _form(reason)


def _lacks(reason: str) -> list[str]:
    """The arguments that an unsupported case names."""
    found = re.fullmatch(rf"{_LACKS}(\w+(?:, \w+)*)", reason)
    return found[1].split(", ") if found else []


def warnings(report: Results) -> list[tuple[str, int]]:
    """Each note with its number of cases. Those that differ only in their numbers are one."""
    texts: dict[str, list[str]] = {}
    cases: Counter[str] = Counter()
    for case in report.cases:
        notes = [*filter(None, [case.lookup]), *case.notes, *[_INEXACT_ZEROS] * case.inexact_zeros]
        forms = list(map(_form, notes))
        cases.update(list(dict.fromkeys(forms)))
        for form, note in zip(forms, notes, strict=True):
            texts.setdefault(form, []).append(note)
    return by_importance((_alike(texts[form]), number) for form, number in cases.items())


def by_importance(notes: Iterable[tuple[str, int]]) -> list[tuple[str, int]]:
    def is_urgent(note: str) -> bool:
        return "overwrote" in note or note == _INEXACT_ZEROS

    return sorted(notes, key=lambda pair: (not is_urgent(pair[0]), -pair[1]))


def _form(text: str) -> str:
    return _NUMBER.sub("0", text)


def _alike(texts: Sequence[str]) -> str:
    return texts[0] + " (and the same with other numbers)" * (len(set(texts)) > 1)


def scope(report: Results, beyond: str) -> dict[str, str]:
    """What was compared and what was not, by heading. `beyond` says what its suites leave out."""
    met = [case for case in report.cases if case.met_glmnet]
    beyond = beyond and f"The suite {beyond}".replace("`", "")
    left = " ".join(filter(None, [_not_compared(report), beyond]))
    texts = {"Compared": _compared(met) if met else "", "Not compared": left}
    return {heading: text for heading, text in texts.items() if text}


def _compared(cases: Sequence[CaseResult]) -> str:
    def values(name: str) -> str:
        found = sorted({case.settings[name] for case in cases})
        return _some([f"{v:g}" if isinstance(v, float) else str(v) for v in found])

    compared = Counter(name for case in cases for name in case.compared)
    quantities = [
        _QUANTITIES.get(name, name) + f" (in {number:,})" * (number < len(cases))
        for name, number in compared.most_common()
    ]
    return (
        f"The {_some(quantities)}, in {count(len(cases), 'case')} on "
        f"{count(len({case.fixture for case in cases}), 'data set')}. "
        f"Family {values('family')}; alpha {values('alpha')}; "
        f"standardize {values('standardize').upper()}; y × {values('response_scale')}."
    )


def _not_compared(report: Results) -> str:
    skipped, errors = (report.summary.get(name, 0) for name in ("unsupported", "error"))
    bounded = sum(bool(case.compared) and not case.met_glmnet for case in report.cases)
    selector, shard = report.run.selector, report.run.shard
    parts = {
        count(skipped, "unsupported case"): skipped,
        f"{count(errors, 'case')} with an error": errors,
        f"{count(bounded, 'case')} that the error bound judged without glmnet": bounded,
        "the cases that -k leaves out": selector,
        "the other shards": shard and shard[1] > 1,
    }
    found = "; ".join(text for text, holds in parts.items() if holds)
    return found and f"{found[0].upper()}{found[1:]}."


def _some(names: Sequence[str]) -> str:
    left = len(names) - _LISTED
    return ", ".join(names[:_LISTED]) + f" and {left:,} more" * (left > 0)
