"""The settings under which some of a run's cases fail."""

from collections import Counter
from collections.abc import Sequence

from parity.compare.result import CaseResult
from parity.data.case import Setting

_MOST_CONDITIONS = 3


def pattern(members: Sequence[CaseResult], run: Sequence[CaseResult]) -> str:
    """Such as "only when alpha < 1 and standardize is on". Empty for a run of one case."""
    ids = {case.id for case in members}
    others = [case for case in run if case.id not in ids and case.verdict != "unsupported"]
    if not others:
        return "in every case" if len(members) > 1 else ""
    shared = set.intersection(*map(_conditions, members))
    rest = [shared - _conditions(case) for case in others]
    chosen: list[tuple[int, str]] = []
    while rest and len(chosen) < _MOST_CONDITIONS:
        counts = Counter(condition for unmet in rest for condition in unmet)
        best = max(sorted(counts), key=counts.__getitem__, default=None)
        if best is None or counts[best] < len(rest) / 4:
            break
        chosen.append(best)
        rest = [unmet for unmet in rest if best not in unmet]
    share = f"{len(members):,} of {len(members) + len(rest):,}"
    if not chosen:
        return f"in {share} cases, with no setting in common"
    text = "only when " + " and ".join(text for _, text in sorted(chosen))
    return f"{text} ({share} such cases)" if rest else text


def _conditions(case: CaseResult) -> set[tuple[int, str]]:
    """What is true of a case, each with a rank: of two that do as well, the lower is shown."""
    found = {(3, f"the data are {case.fixture}")}
    for name, value in case.settings.items():
        found.add((1, f"{name} is {_text(value)}"))
        if name == "alpha":
            found |= {(0, "alpha < 1")} if float(value) < 1 else set()
            found |= {(0, "alpha > 0")} if float(value) > 0 else set()
        elif name == "response_scale":
            found |= {(2, "the response is rescaled")} if value != 1 else set()
        elif name != "family" and not isinstance(value, bool):
            found.add((0, f"{name} is given"))
    return found


def _text(value: Setting) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:g}" if isinstance(value, float) else str(value)
