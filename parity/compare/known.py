"""Differences that the user has listed, with a reason."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from parity.compare.causes.catalogue import FORMS
from parity.compare.causes.choice import choose
from parity.compare.contract import CAUSES
from parity.compare.quantities import QUANTITIES
from parity.compare.result import CaseResult
from parity.compare.selector import select

_Text = Annotated[str, Meta(pattern=r"\S")]
_Texts = Annotated[list[str], Meta(min_length=1)]
QUANTITY_NAMES = ("coefs", "lambda", "path length", "constraints", *QUANTITIES, *CAUSES)
#: Differences with no size that could be weighed against another.
SIZELESS = frozenset({"path length", *CAUSES})


class Known(Struct, frozen=True, forbid_unknown_fields=True):
    """An entry as the user writes it."""

    select: str
    reason: _Text
    #: A larger difference still fails, as does an error, which has no size.
    max_diff: Annotated[float, Meta(gt=0)] | None = None
    #: Accepts an error whose message has this text. Any other difference then needs `max_diff`.
    error: _Text | None = None

    #: Accepts only a difference that has these causes and no other.
    cause: _Text | _Texts | None = None
    #: Accepts only a difference in these quantities.
    quantity: _Text | _Texts | None = None

    def __post_init__(self) -> None:
        for key, allowed in (("cause", cause_names()), ("quantity", QUANTITY_NAMES)):
            for name in _listed(getattr(self, key)):
                if name not in allowed:
                    raise ValueError(f"{key} must be one of {', '.join(allowed)}, not {name!r}")

    def accepts(self, case: CaseResult) -> bool:
        if self.error is not None and case.verdict == "error":
            return self.error in case.message
        if self.max_diff is self.cause is self.quantity is None:
            return self.error is None
        if case.max_diff is None or not self._names_all_of(case):
            return False
        if self.cause is not None and not _has_only(case, _listed(self.cause)):
            return False
        return (
            self.max_diff is None
            or largest_difference(case, _listed(self.quantity)) <= self.max_diff
        )

    def _names_all_of(self, case: CaseResult) -> bool:
        """A cause accounts for the first quantity alone. `max_diff` accepts a difference that has
        no size only by itself."""
        differing = case.differing or ["coefs"]
        if self.quantity is not None:
            return set(differing) <= set(_listed(self.quantity))
        return len(differing) == 1 or (self.cause is None and SIZELESS.isdisjoint(differing))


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


def _listed(names: str | list[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else names or []


def cause_names() -> list[str]:
    return sorted({form.cause for form in FORMS.values()} | {*CAUSES.values()})


def _has_only(case: CaseResult, causes: list[str]) -> bool:
    """By this case alone, so that no other case, and no choice of shards, can change the answer."""
    if part := set(case.differing[:1]) & CAUSES.keys():
        return CAUSES[part.pop()] in causes
    if not (case.diagnosis and (choice := choose([case.diagnosis])[0]).best):
        return False
    named = (one.forms for one in (choice.best, *choice.aliases, *choice.rivals) if one.forms)
    return any({FORMS[key].cause for key in forms} <= set(causes) for forms in named)


def largest_difference(case: CaseResult, named: list[str]) -> float:
    """The largest difference in anything, of which `max_diff` is only the one that was reported."""
    sizes = {(case.differing or ["coefs"])[0]: case.max_diff or 0.0, **(case.other_diffs or {})}
    if "coefs" in case.differing[1:]:  # its size is by lambda, or else in the residual
        sizes["coefs"] = max(case.diffs, default=0.0)
    for name in SIZELESS.intersection(named):
        sizes.pop(name, None)
    return max(sizes.values(), default=0.0)
