"""Differences that the user has listed, with a reason."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from parity.compare.result import CaseResult
from parity.compare.selector import select


class Known(Struct, frozen=True, forbid_unknown_fields=True):
    """An entry as the user writes it."""

    select: str
    reason: Annotated[str, Meta(pattern=r"\S")]
    #: A larger difference still fails, as does an error, which has no size.
    max_diff: Annotated[float, Meta(gt=0)] | None = None
    #: Accepts an error whose message has this text. Any other difference then needs `max_diff`.
    error: Annotated[str, Meta(pattern=r"\S")] | None = None

    def accepts(self, case: CaseResult) -> bool:
        if self.error is not None and case.verdict == "error":
            return self.error in case.message
        if self.max_diff is None:
            return self.error is None
        return case.max_diff is not None and _size(case, case.max_diff) <= self.max_diff


class KnownUse(Struct, frozen=True):
    """An entry, and how it fared in a run."""

    entry: Known
    #: How many cases it selects in the suites, before -k and --shard. None if suites were left out.
    selected: int | None
    #: How many of those were run, and how many of them differed.
    ran: int
    differed: int

    @property
    def stale(self) -> str | None:
        """Why the entry must go, which can only be told once all its cases have run."""
        if self.selected != self.ran or self.differed:
            return None
        return "no longer differs" if self.ran else "matches no case"


class KnownDifferences:
    """Entries bound to the ids of a run's suites. `whole` says that no suite was left out."""

    def __init__(self, entries: Sequence[Known], ids: Sequence[str], whole: bool) -> None:
        self._entries = [(entry, set(select(entry.select, ids))) for entry in entries]
        self._whole = whole

    def apply(self, case: CaseResult) -> CaseResult:
        for entry, ids in self._entries:
            if case.differs and case.id in ids and entry.accepts(case):
                return replace(case, verdict="known", excuse=entry.reason)
        return case

    def uses(self, cases: Sequence[CaseResult]) -> list[KnownUse]:
        ran = {case.id for case in cases}
        differed = {case.id for case in cases if case.differs or case.verdict == "known"}
        return [
            KnownUse(entry, len(ids) if self._whole else None, len(ids & ran), len(ids & differed))
            for entry, ids in self._entries
        ]


def _size(case: CaseResult, first: float) -> float:
    """The largest difference in anything, of which `first` is only the one that was reported."""
    coefficients = case.diffs if "lambdas" in case.compared else []
    return max([first, *coefficients, *(case.other_diffs or {}).values()])
