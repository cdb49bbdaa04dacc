"""How each case moved since an earlier report."""

import re
from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from parity.compare.contract import CAUSES
from parity.compare.result import CaseResult, Change

#: A failure is worse once it has grown by this factor, plus the tolerance, at any lambda.
GROWTH = 1.01
_PARTICULARS = re.compile(
    r"(?s) \([^(]*, line \d+\)$|; its last output: .*"
    r"|'[^']*'|0x[0-9a-f]+|[-+]?\d[\d.,]*(e[-+]?\d+)?"
)


class Baseline(Struct, frozen=True):
    #: Cases that passed in the baseline and are now unsupported, missing, or compared on fewer
    #: quantities. They fail the run.
    lost: list[str]
    #: Cases that failed in the baseline and are now unsupported or missing.
    dropped: list[str]


def against(
    cases: Sequence[CaseResult],
    before: Sequence[CaseResult],
    listed: Collection[str],
    tolerance: float,
) -> tuple[list[CaseResult], Baseline]:
    """`cases` with their `change`, and what is no longer run. `listed` has every shard's ids."""
    earlier = {case.id: case for case in before if case.verdict != "unsupported"}
    changed = [
        replace(case, change=_change(case, earlier.get(case.id), tolerance)) for case in cases
    ]
    shrunk = {case.id for case in changed if case.change == "no-longer-run"}
    gone = [case for case in earlier.values() if case.id in shrunk or case.id not in listed]
    return changed, Baseline(
        lost=sorted(case.id for case in gone if not case.differs),
        dropped=sorted(case.id for case in gone if case.differs),
    )


def _change(now: CaseResult, before: CaseResult | None, tolerance: float) -> Change:
    if before and now.verdict == "unsupported":
        return "no-longer-run"
    if (
        before
        and not (before.differs or now.differs)
        and "known" not in (before.verdict, now.verdict)
    ):
        return "unchanged" if set(before.compared) <= set(now.compared) else "no-longer-run"
    if before is None or not before.differs:
        return "new" if now.differs else "unchanged"
    if not now.differs:
        return "fixed"
    return "worse" if _worse(now, before, tolerance) else "unchanged"


def _worse(now: CaseResult, before: CaseResult, tolerance: float) -> bool:
    """A failure of another kind counts as worse: the baseline never accepted it."""
    if now.verdict != before.verdict or len(now.diffs) != len(before.diffs):
        return True
    if now.max_diff is None:
        return before.max_diff is not None or _kind(now.message) != _kind(before.message)
    if before.differing and not set(now.differing) <= set(before.differing):
        return True
    if CAUSES.keys() & now.differing:  # a breach has no size, but its message lists each part
        new, old = ({*map(_kind, case.message.split("; "))} for case in (now, before))
        if not new <= old:
            return True
    sizes = list(zip(now.diffs, before.diffs, strict=True))
    sizes += [] if before.max_diff is None else [(now.max_diff, before.max_diff)]
    if now.other_diffs and before.other_diffs is not None:  # the first release stored none
        sizes += [(size, before.other_diffs.get(name, 0)) for name, size in now.other_diffs.items()]
    return any(size > earlier * GROWTH + tolerance for size, earlier in sizes)


def _kind(message: str) -> str:
    """An error's message without what may differ between runs: its place, the process's output,
    quoted text and numbers."""
    return _PARTICULARS.sub("", message)
