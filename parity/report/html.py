"""The report as one self-contained page.

The verdict and the findings are plain HTML. The cases travel as JSON, and the scripts draw only
those in view, which keeps a large run quick to open.
"""

from typing import Any, get_args

from parity.compare.result import AGREEING, CaseResult, Verdict
from parity.model.problem import INTERCEPT
from parity.report import overview, wording
from parity.report.page import render_page, rounded
from parity.report.results import Results
from parity.report.text import count, one_line, printable, size

#: Points of coefficient paths that a page keeps, for the worst cases first: about 7 MB.
PATH_POINTS = 250_000
_SHOWN = 50  # findings, and the items of each list
_LOG = 4000  # the last characters of a traceback, and of what a candidate printed
#: The settings in which the cases of one plot differ.
_OVERLAID = ("standardize", "response_scale")


def render(report: Results) -> str:
    return render_page(
        "report.html",
        ["filter", "heat", "case", "report"],
        _data(report),
        report=report,
        wording=wording,
        overview=overview,
        count=count,
        one_line=one_line,
        shown=_SHOWN,
    )


def _data(report: Results) -> dict[str, Any]:
    failures = report.failures
    failing = {case.id for case in failures}
    rest = sorted(
        (case for case in report.cases if case.id not in failing),
        key=lambda case: (not case.differs, case.max_diff is None, -(case.max_diff or 0)),
    )
    grids: dict[tuple[float, ...], int] = {}
    groups: dict[object, int] = {}
    logs: dict[str, int] = {}  # cases share these, as they do grids
    cases, room = [], PATH_POINTS
    for case in (*failures, *rest):
        room -= len(case.paths) * len(case.lambdas)
        alike = frozenset(item for item in case.settings.items() if item[0] not in _OVERLAID)
        place = {
            "grid": grids.setdefault(tuple(case.lambdas), len(grids)),
            "group": groups.setdefault((case.suite, case.fixture, alike), len(groups)),
            "traceback": logs.setdefault(case.traceback[-_LOG:], len(logs)),
            "output": logs.setdefault(case.output[-_LOG:], len(logs)),
            "fails": case.id in failing,
            "rerun": printable(report.rerun(case.id)),
        }
        cases.append(place | _words(case) | _numbers(case, report.run.tolerance, room >= 0))
    return {
        "tolerance": report.run.tolerance,
        "verdicts": get_args(Verdict),
        "grids": [rounded(grid, 6) for grid in grids],
        "logs": list(map(printable, logs)),
        "cases": cases,
    }


def _words(case: CaseResult) -> dict[str, Any]:
    notes = [case.message if case.excuse else "", *case.notes]
    if case.candidate and case.glmnet and not case.rounding:
        ours, theirs = size(case.candidate.kkt), size(case.glmnet.kkt)
        notes.append(f"KKT residual (0 at the optimum): candidate {ours}, glmnet {theirs}")
    causes = [one_line(cause) for cause in case.causes]
    return {
        "id": one_line(case.id, 600),
        "suite": one_line(case.suite),
        "fixture": one_line(case.fixture),
        "settings": {
            one_line(name): str(value).lower() if isinstance(value, bool) else _setting(value)
            for name, value in case.settings.items()
        },
        "verdict": case.verdict,
        "agrees": case.verdict in AGREEING,
        "change": case.change if case.differs or case.change != "unchanged" else None,
        "causes": [*causes, *map(one_line, case.probable)],
        "labels": [f"probably {one_line(cause)}" for cause in case.probable] or causes,
        "size": overview.difference(case),
        "text": wording.describe(case) if case.worst else "",
        # A mismatch's row has its cause, which says more than its message.
        "reason": one_line(case.excuse or ("" if causes and case.worst else case.message), 600),
        "notes": [one_line(note, 600) for note in notes if note],
    }


def _setting(value: object) -> str:
    return one_line(str(value).removesuffix(".0"))


def _numbers(case: CaseResult, tolerance: float, with_paths: bool) -> dict[str, Any]:
    differs = case.differs or case.verdict == "known"
    largest = max(case.diffs, default=0.0)
    paths = case.paths if with_paths else []
    slopes = [path for path in paths if not path.term.startswith(INTERCEPT)] or paths
    # Differences within tolerance are round-off; the largest coefficient makes a better picture.
    first = max(
        slopes,
        key=lambda p: (max([tolerance, *p.diffs]), max(map(abs, p.glmnet), default=0)),
        default=None,
    )
    named = case.worst and largest > tolerance and any(p.term == case.worst.term for p in paths)
    return {
        "diffs": rounded(case.diffs, 4),
        "beyond": differs and (largest <= tolerance or bool(set(case.differing) - {"coefs"})),
        "at": case.diffs.index(largest) if case.diffs else 0,
        "term": one_line(case.worst.term if case.worst and named else first.term if first else ""),
        "rounding": case.rounding,
        "terms": case.shape[1] + 1,
        "paths": [
            {
                "term": one_line(path.term),
                "candidate": rounded(path.candidate, 8),
                "glmnet": rounded(path.glmnet, 8),
                "diffs": path.diffs,
            }
            for path in paths
        ],
    }
