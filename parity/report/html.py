"""The report as one self-contained page.

The verdict and the findings are plain HTML. The cases travel as JSON, and report.js draws only
those in view, which keeps a large run quick to open.
"""

from collections.abc import Iterable
from typing import Any

import msgspec
from markupsafe import Markup

from parity.compare.result import CaseResult
from parity.report import wording
from parity.report.page import render_page
from parity.report.results import Results
from parity.report.text import count, one_line

#: Points of coefficient paths that a page keeps, for the worst cases first: about 5 MB.
PATH_POINTS = 250_000
_SHOWN = 50  # findings, and the items of each list


def render(report: Results) -> str:
    # With "<" escaped, nothing in the JSON can end its script element.
    data = msgspec.json.encode(_data(report)).decode().replace("<", "\\u003c")
    return render_page(
        "report.html",
        script="report.js",
        report=report,
        data=Markup(data),
        wording=wording,
        count=count,
        one_line=one_line,
        shown=_SHOWN,
    )


def _data(report: Results) -> dict[str, Any]:
    failures = report.failures
    failing = {case.id for case in failures}
    rest = sorted(
        (case for case in report.cases if case.id not in failing),
        key=lambda case: (not case.differs, case.verdict != "match", -(case.max_diff or 0)),
    )
    grids: dict[tuple[float, ...], int] = {}
    cases, room = [], PATH_POINTS
    for case in (*failures, *rest):
        room -= len(case.paths) * len(case.lambdas)
        grid = grids.setdefault(tuple(case.lambdas), len(grids))
        entry = _case(case, with_paths=room >= 0)
        cases.append(
            entry | {"grid": grid, "fails": case.id in failing, "rerun": report.rerun(case.id)}
        )
    return {
        "tolerance": report.run.tolerance,
        "grids": [_rounded(grid, 6) for grid in grids],
        "cases": cases,
    }


def _case(case: CaseResult, with_paths: bool) -> dict[str, Any]:
    notes = [case.message if case.worst else "", case.excuse, *case.notes]
    return {
        "id": one_line(case.id, 600),
        "fixture": one_line(case.fixture),
        "settings": {
            name: one_line(str(case.settings[name]).removesuffix(".0"))
            for name in ("family", "alpha", "standardize", "response_scale")
        },
        "verdict": case.verdict,
        "differs": case.differs,
        "change": case.change,
        "causes": [one_line(cause) for cause in case.causes],
        "diff": case.max_diff,
        "text": wording.describe(case),
        "notes": [one_line(note, 600) for note in notes if note],
        "kkt": [side and side.kkt for side in (case.candidate, case.glmnet)],
        "diffs": _rounded(case.diffs, 4),
        "paths": [
            [one_line(path.term, 60), _rounded(path.candidate, 6), _rounded(path.glmnet, 6)]
            for path in case.paths
            if with_paths
        ],
    }


def _rounded(values: Iterable[float], digits: int) -> list[float]:
    """Fewer digits halve the page. What rounds up to Inf is written as null."""
    spec = f".{digits}g"
    return [float(format(value, spec)) for value in values]
