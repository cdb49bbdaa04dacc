"""The report as a pull-request comment: whether it passed, what differs and its fix, then where."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from parity.compare.findings import Finding
from parity.compare.result import CaseResult
from parity.report import overview, wording
from parity.report.gfm import blocks, code, fenced, folded, prose, shell
from parity.report.grid import Cell, cells, columns
from parity.report.results import Results
from parity.report.text import count

Item = TypeVar("Item")

# GitHub refuses a comment of over 65,536 characters. The lists' shares, in bytes, come to 36,125;
# the heading, the scope, the table and the command are bounded by their widths, to under 23,000.
_FINDINGS, _FAILURES, _LIST = 10_000, 3_000, 2_500
_OPEN_FINDINGS, _ALPHAS = 3, 12


def render(report: Results) -> str:
    ranked = wording.without_repeats(wording.ranked_findings(report))
    shown = sum(bool(failing) for _, failing in ranked[:_OPEN_FINDINGS])
    passing = _passing(report)
    sections = [
        f"### {'✅' if report.passed else '❌'} {report.headline}",
        _findings(report, ranked[:shown]),
        *_lost_and_stale(report),
        passing if report.passed else "",
        f"**Since the baseline:** {wording.changes(report)}" if report.baseline else "",
        _table(report),
        folded(count(len(ranked) - shown, "other finding"), _findings(report, ranked[shown:])),
        "" if report.passed else folded("What passed, and what was compared", passing),
        *_details(report),
        folded("Run it again", shell(report.rerun())),
        f"<sub>{code(report.run.impl)} {prose(wording.standard(report), 200)}; "
        f"glmnet-parity {prose(report.run.parity, 40)}</sub>",
    ]
    return blocks(sections) + "\n"


def _within(
    budget: int, items: Sequence[Item], show: Callable[[Item], str], noun: str, gap: str = "\n"
) -> str:
    """As many items as fit in `budget` bytes, and how many did not."""
    kept: list[str] = []
    for text in map(show, items):
        budget -= len((text + gap).encode())
        if budget < 0:
            left = count(len(items) - len(kept), f"more {noun}")
            return blocks([gap.join(kept), f"*Left out: {left}. See the HTML or JSON report.*"])
        kept.append(text)
    return gap.join(kept)


def _lost_and_stale(report: Results) -> list[str]:
    """The ways to fail with no failing case. They stay in view, so each has few lines."""
    lost = report.baseline.lost if report.baseline else []
    lists = {
        "Passed before, and no longer run in full": _within(
            _LIST // 4, lost, lambda name: f"- {code(name)}", "case"
        ),
        "Stale known differences, to remove": _within(
            _LIST, report.stale, lambda use: f"- {code(use.entry.select)} {use.stale}", "item"
        ),
    }
    return [f"#### {heading}\n\n{body}" for heading, body in lists.items() if body]


def _findings(report: Results, ranked: Sequence[tuple[Finding, int]]) -> str:
    return _within(_FINDINGS, ranked, lambda pair: _finding(report, *pair), "finding", "\n\n")


def _finding(report: Results, finding: Finding, failing: int) -> str:
    """The sentence and the fix, with the rest folded."""
    several = len(report.cases) > 1
    since = f", {failing:,} new or worse" if report.baseline else ""
    cause = code(wording.label(finding)) + f" in {count(len(finding.cases), 'case')}" * several
    parts = {name: _part(finding, name) for name in wording.FINDING_PARTS}
    in_view = [
        f"**{'Probably wrong' if finding.probable else 'What is wrong'}:** {prose(finding.title)}",
        parts.pop("fix"),
        # With one case, the code that mends it is what the reader came for.
        *(parts.pop(name) for name in wording.OF_THE_EXAMPLE if not several),
        f"**Cause:** {cause}{since}. {parts.pop('pattern')}".rstrip(),
    ]
    rest = [
        *parts.values(),
        f"**Smallest case:** {code(finding.example)}" * several,
        shell(report.rerun(finding.example)),
    ]
    if entry := failing and wording.known_entry(report, finding):
        rest += ["**To accept it,** add to `pyproject.toml`:", fenced("toml", entry)]
    return blocks([*in_view, folded("Evidence and next steps", blocks(rest))])


def _part(finding: Finding, name: str) -> str:
    heading, text = f"**{wording.FINDING_PARTS[name]}:**", getattr(finding, name)
    if name == "glmnet_call":
        return text and blocks([heading, fenced("r", text)])
    return text and f"{heading} {prose(text, 900)}"


def _passing(report: Results) -> str:
    """Each reason why cases pass, known differences among them, and what the run covered."""

    def line(group: overview.Group) -> str:
        return f"- **{group.heading}**{_after(group.sentence)}"

    groups = _within(2 * _LIST, overview.accepted(report), line, "group")
    scope = overview.scope(report, wording.not_covered(report))
    return blocks([groups, *(f"**{name}:** {prose(text)}" for name, text in scope.items())])


def _after(clause: str) -> str:
    """A clause that starts with a comma or a colon, or is empty."""
    return clause and f"{clause[0]} {prose(clause[1:])}"


def _table(report: Results) -> str:
    """The worst difference by standardize × alpha × response scale."""
    cases = [case for case in report.cases if case.verdict != "unsupported"]
    if len(cases) < 2:
        return ""
    heads, column = columns(cases)

    def alpha(case: CaseResult) -> float:
        return float(case.settings["alpha"])

    grid, failing = (
        cells(some, lambda c: (alpha(c), column(c))) for some in (cases, report.failures)
    )
    worst = cells(cases, alpha)
    kept = sorted(worst, key=lambda value: worst[value].rank, reverse=True)[:_ALPHAS]
    rows = [
        ["alpha", *(f"standardize<br>{str(on).upper()}<br>{scale}" for on, scale in heads)],
        ["--:"] * (len(heads) + 1),
        *(
            [f"**{a:g}**", *(_cell(grid.get((a, h)), failing.get((a, h))) for h in heads)]
            for a in sorted(kept)
        ),
    ]
    left = len(worst) - len(kept)
    accepted = len(report.failures) < sum(case.differs for case in cases)
    return blocks(
        [
            "#### Worst scaled difference",
            "\n".join(f"| {' | '.join(row)} |" for row in rows),
            f"<sub>{overview.SCALED}</sub>",
            "⚠️ marks failures that the baseline accepts." if accepted else "",
            f"*Left out: {count(left, 'alpha')} no worse than these.*" if left else "",
        ]
    )


def _cell(every: Cell | None, failing: Cell | None) -> str:
    if failing:
        return f"❌&nbsp;**{failing.text}**"
    return f"{'⚠️&nbsp;' if every.differs else ''}{every.text}" if every else "–"


def _details(report: Results) -> list[str]:
    failures, notes = report.failures, overview.warnings(report)
    fixed = [case.id for case in report.cases if case.change == "fixed"]
    dropped = report.baseline.dropped if report.baseline else []

    def ids(what: str, names: list[str]) -> str:
        body = _within(_LIST, names, lambda name: f"- {code(name)}", "case")
        return folded(f"{count(len(names), 'case')} {what}", body)

    return [
        folded(
            f"{count(len(failures), 'failing case')}, worst first",
            _within(_FAILURES, failures, _failure, "case"),
        ),
        ids("fixed", fixed),
        ids("that failed before and no longer run", dropped),
        folded(
            count(len(notes), "note"),
            _within(_LIST, notes, lambda n: f"- {count(n[1], 'case')}: {prose(n[0])}", "note"),
        ),
        folded("How precise glmnet itself is", blocks(map(prose, wording.convergence(report)))),
    ]


def _failure(case: CaseResult) -> str:
    change = f" **{case.change}**" if case.change else ""
    return f"- {code(case.id)}{change}<br> {prose(wording.describe(case))}"
