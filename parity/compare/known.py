"""Differences that the user has listed, with a reason."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import replace

from parity.compare.causes.catalogue import FORMS
from parity.compare.causes.choice import Choice, choose
from parity.compare.contract import CAUSES
from parity.compare.quantities import QUANTITIES
from parity.compare.result import CaseResult
from parity.compare.selector import select

_Text = Annotated[str, Meta(pattern=r"\S")]
_Texts = Annotated[list[str], Meta(min_length=1)]
QUANTITY_NAMES = ("coefs", "lambda", "path length", "constraints", *QUANTITIES, *CAUSES)
#: Differences with no size that could be weighed against another.
SIZELESS = frozenset({"path length", *CAUSES})


class Explained(NamedTuple):
    causes: set[str]
    #: What they account for.
    quantities: set[str]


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

    def accepts_whole(self, case: CaseResult) -> bool:
        """For a failure that is not a mismatch, and so has no quantities or causes."""
        if self.error is not None and case.verdict == "error":
            return self.error in case.message
        if self.cause or self.quantity:
            return False
        if self.max_diff is None:
            return self.error is None
        return case.max_diff is not None and case.max_diff <= self.max_diff

    def accepted(self, case: CaseResult, explained: Explained) -> set[str]:
        """Those of a mismatch's quantities that it accepts."""
        found = sizes(case)
        if self.max_diff is self.cause is self.quantity is None:
            return set() if self.error else set(found)
        if self.cause and set(_listed(self.cause)).isdisjoint(explained.causes):
            return set()
        names = set(_listed(self.quantity)) or (explained.quantities if self.cause else set(found))
        if self.cause:
            names -= {"coefs"} - explained.quantities
        if self.max_diff is None:
            return names & found.keys()
        # A difference that has no size must be named, or be the only one.
        named = bool(self.quantity or self.cause)
        sized = {q for q, size in found.items() if size <= self.max_diff} - SIZELESS
        alone = len(found) == 1 and self.max_diff >= 1
        return names & (sized | (SIZELESS & found.keys() if named or alone else set()))


def accepting(entries: Sequence[Known], case: CaseResult) -> list[Known]:
    """The entries that between them accept everything that differs. Empty if they do not."""
    if case.verdict != "mismatch":
        return [entry for entry in entries if entry.accepts_whole(case)][:1]
    within = (
        e for e in entries if e.accepted(case, Explained({*_listed(e.cause)}, {*sizes(case)}))
    )
    explained = _explained(case, {cause for entry in within for cause in _listed(entry.cause)})
    accepted = [(entry, entry.accepted(case, explained)) for entry in entries]
    whole = set().union(*(names for _, names in accepted)) == sizes(case).keys()
    return [entry for entry, names in accepted if names and whole]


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
        entries = [entry for entry, ids in self._entries if case.differs and case.id in ids]
        if entries and (used := accepting(entries, case)):
            reasons = dict.fromkeys(entry.reason for entry in used)
            return replace(case, verdict="known", excuse="; ".join(reasons))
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


def _explained(case: CaseResult, known: set[str]) -> Explained:
    """By an explanation that needs no other causes than these, if one reproduces the case.

    It goes by this case alone, so that no other case, and no choice of shards, can change it.
    """
    first = (case.differing or ["coefs"])[0]
    if first in CAUSES:
        return Explained({CAUSES[first]} & known, {first})
    if not (known and case.diagnosis):
        return Explained(set(), set())
    choice = choose([case.diagnosis])[0]
    own, *besides = (_known_causes(part, known) for part in choice.parts)
    if not (all(besides) and (own or besides)):
        return Explained(set(), set())
    # Another objective explains no other lambdas, and what differs besides it explains no fit.
    fit = bool(own) and "coefs" in (case.differing or ["coefs"])
    seen = first != "coefs" and (bool(besides) or not fit)
    return Explained(own.union(*besides), {*["coefs"] * fit, *[first] * seen})


def _known_causes(choice: Choice, known: set[str]) -> set[str]:
    for one in (choice.best, *choice.aliases, *choice.rivals) if choice.best else ():
        causes = {FORMS[key].cause for key in one.forms}
        if causes and causes <= known and (one.reproduces or one.loose):
            return causes
    return set()


def sizes(case: CaseResult) -> dict[str, float]:
    """The size of each quantity's difference in a mismatch."""
    first, *rest = case.differing or ["coefs"]
    others = case.other_diffs or {}
    found = {first: case.max_diff or 0.0} | {name: others.get(name, 0.0) for name in rest}
    if "coefs" in found:  # its size is by lambda, and past the end of glmnet's path in the residual
        found["coefs"] = max(found["coefs"], *case.diffs, others.get("kkt", 0.0))
    return found
