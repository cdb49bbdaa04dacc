"""The worst difference in each group of cases, for the summary tables."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from parity.compare.result import CaseResult
from parity.report.text import size

Key = TypeVar("Key", bound=Hashable)
#: Whether x is standardised, and the scale of the response, such as "y×1000".
Column = tuple[bool, str]
_SCALES = 4  # more are grouped as below, at and above 1


@dataclass(frozen=True)
class Cell:
    #: The worst difference among the cases that differ, or else among those that match.
    text: str
    differs: bool
    #: Orders cells from best to worst.
    rank: tuple[bool, float]


def cells(cases: Iterable[CaseResult], key: Callable[[CaseResult], Key]) -> dict[Key, Cell]:
    groups: dict[Key, list[CaseResult]] = {}
    for case in cases:
        groups.setdefault(key(case), []).append(case)
    return {name: _cell(group) for name, group in groups.items()}


def columns(cases: Sequence[CaseResult]) -> tuple[list[Column], Callable[[CaseResult], Column]]:
    """The columns of a summary table in order, and the one that a case falls in."""
    apart = len({case.settings["response_scale"] for case in cases}) <= _SCALES

    def column(case: CaseResult) -> Column:
        scale = float(case.settings["response_scale"])
        name = f"y×{scale:g}" if apart or scale == 1 else "y smaller" if scale < 1 else "y larger"
        return bool(case.settings["standardize"]), name

    ordered = sorted(cases, key=lambda c: (not column(c)[0], float(c.settings["response_scale"])))
    return list(dict.fromkeys(map(column, ordered))), column


def _cell(cases: list[CaseResult]) -> Cell:
    differing = [case for case in cases if case.differs]
    # A loose or faithful case must not hide behind the figure of one that matches.
    kinds = ([case for case in cases if case.verdict == v] for v in ("loose", "faithful", "match"))
    counted = differing or next(filter(None, kinds), cases)
    sizes = [case.max_diff for case in counted if case.max_diff is not None]
    if sizes and (differing or counted[0].verdict == "match"):
        return Cell(size(max(sizes)), bool(differing), (bool(differing), max(sizes)))
    return Cell(counted[0].verdict, bool(differing), (bool(differing), 0.0))
