"""The report for a terminal or a log: one screen, or with `verbose` one case in full."""

from collections import Counter
from collections.abc import Iterator, Sequence
from textwrap import wrap

from parity.compare.findings import Finding
from parity.compare.result import CaseResult
from parity.report import wording
from parity.report.grid import Cell, cells, columns
from parity.report.results import Results
from parity.report.text import count, one_line, printable, size

_SHOWN = 3  # findings, failures and notes
_ROWS, _ROWS_IF_FAILING = 16, 6


def plain_text(report: Results, verbose: bool = False) -> str:
    """The last line is the verdict."""
    findings = [finding for finding, _ in wording.ranked_findings(report)]
    shown = findings[: 2 * _SHOWN if len(report.cases) == 1 else _SHOWN]
    sections: list[Sequence[str]] = [
        [f"{report.run.impl} {wording.standard(report)}"],
        list(_table(report)),
        [line for text in wording.convergence(report) for line in wrap(text, 100)],
        *(list(finding_lines(report, finding, verbose)) for finding in shown),
        _more(len(findings), "finding") if len(shown) < len(findings) else [],
        list(_remedies(report, shown)),
        list(_failures(report)),
        list(_changes(report)),
        list(_notes(report)),
        list(case_lines(_most_telling(report))) if verbose and report.cases else [],
        wrap(wording.not_covered(report), 100),
        [report.headline],
    ]
    return "\n\n".join("\n".join(map(safe_line, lines)) for lines in sections if lines)


def safe_line(line: str) -> str:
    """Lines keep their own spacing; nothing in them can start another or drive the terminal."""
    return printable(line.replace("\n", " "))


def _more(total: int, noun: str) -> list[str]:
    return [f"… and {count(total - _SHOWN, 'more ' + noun)}; see --html or --json"] * (
        total > _SHOWN
    )


def _table(report: Results) -> Iterator[str]:
    cases = [case for case in report.cases if case.verdict != "unsupported"]
    if len(cases) < 2:
        return
    heads, column = columns(cases)
    grid = cells(cases, lambda case: (case.fixture, column(case)))
    worst = cells(cases, lambda case: case.fixture)
    limit = _ROWS_IF_FAILING if report.findings else _ROWS
    kept = sorted(worst, key=lambda fixture: worst[fixture].rank, reverse=True)[:limit]
    groups = Counter(standardize for standardize, _ in heads)
    width = max(16, *(len(one_line(fixture, 24)) for fixture in kept))
    spans = (
        f"{'std=' if n == 1 else 'standardize='}{str(on).upper()}".center(11 * n - 1)
        for on, n in groups.items()
    )
    yield (f"{'worst scaled':{width}}  " + " ".join(spans)).rstrip()
    yield f"{'difference':{width}}" + " ".join(f"{scale:>10}" for _, scale in heads)
    for fixture in (name for name in worst if name in kept):
        row = (_marked(grid.get((fixture, key))) for key in heads)
        yield (f"{one_line(fixture, 24):{width}}" + "".join(row)).rstrip()
    if len(worst) > limit:
        yield f"… and {count(len(worst) - limit, 'fixture')} no worse than these"


def _marked(cell: Cell | None) -> str:
    return f"{cell.text:>10}{'!' if cell.differs else ' '}" if cell else f"{'-':>10} "


def finding_lines(report: Results, finding: Finding, verbose: bool = False) -> Iterator[str]:
    cases = f" ({count(len(finding.cases), 'case')})" * (len(report.cases) > 1)
    yield f"{wording.label(finding)}{cases}: {one_line(finding.title, 600)}"
    for name in wording.FINDING_PARTS:
        folded = name in wording.OF_THE_EXAMPLE or (name == "objective" and not verbose)
        if not folded and (text := getattr(finding, name)):
            yield f"  {name:10}{one_line(text, 600)}"
    if len(report.cases) > 1:
        yield f"  {'smallest':10}{finding.example}"
    if entry := wording.known_entry(report, finding):
        yield f"  {'to accept':10}add to pyproject.toml:"
        yield from (f"{'':12}{line}" for line in entry.split("\n"))


def _remedies(report: Results, findings: Sequence[Finding]) -> Iterator[str]:
    """What holds for a case as a whole, which is shown where the run has only that one."""
    if len(report.cases) > 1 or not (found := next((f for f in findings if not f.probable), None)):
        return
    if found.convention:
        yield f"{one_line(found.convention[0].upper() + found.convention[1:], 600)}."
    if found.glmnet_call:
        yield from ("For your numbers from glmnet, in R:", f"  {found.glmnet_call}")
    if found.setting:
        yield from ("For glmnet's numbers from your side:", f"  {one_line(found.setting, 600)}")


def _failures(report: Results) -> Iterator[str]:
    failures = report.failures
    if failures:
        yield "Worst failures" if len(failures) > 1 else "Failure"
    for case in failures[:_SHOWN]:
        yield f"  {wording.describe(case)}"
        yield f"    {report.rerun(case.id) or case.id}"


def _changes(report: Results) -> Iterator[str]:
    if baseline := report.baseline:
        yield f"Since the baseline: {wording.changes(report)}"
        yield from (f"  passed before, no longer run: {name}" for name in baseline.lost[:_SHOWN])
    for use in report.stale:
        yield f"Stale known difference {use.entry.select!r} {use.stale}; remove it"


def _notes(report: Results) -> Iterator[str]:
    notes = wording.notes(report)
    for note, cases in notes[:_SHOWN]:
        yield f"{count(cases, 'case')}: {one_line(note)}"
    yield from _more(len(notes), "note")


def _most_telling(report: Results) -> CaseResult:
    return next(iter(report.failures), None) or max(report.cases, key=lambda c: c.max_diff or 0)


def case_lines(case: CaseResult) -> Iterator[str]:
    """One case's certificate, and its coefficients side by side across lambda."""
    yield f"{case.id}: {case.verdict}" + (f", {case.message}" if case.message else "")
    yield from (f"  {line}" for line in case.traceback.splitlines())
    if case.output:
        yield "  The end of what it printed:"
        yield from (f"    {line}" for line in case.output.splitlines())
    for name, side in (("candidate", case.candidate), ("glmnet", case.glmnet)):
        if side:
            extra = (
                f"; nonzero here alone: {', '.join(side.extra_terms)}" if side.extra_terms else ""
            )
            yield (
                f"  {name:10}KKT residual {size(side.kkt)}, "
                f"objective gap {size(side.objective_gap)}{one_line(extra) if extra else ''}"
            )
    width = max((len(one_line(path.term, 32)) for path in case.paths), default=0)
    for i, (at, diff) in enumerate(zip(case.lambdas, case.diffs, strict=True)):
        yield f"lambda {at:.6g}: largest scaled difference {size(diff)}"
        if case.paths:
            yield f"  {'':{width}}{'candidate':>19}{'glmnet':>19}{'difference':>12}"
        for path in case.paths:
            ours, theirs = path.candidate[i], path.glmnet[i]
            if ours or theirs:
                values = f"{ours:19.11g}{theirs:19.11g}{size(ours - theirs):>12}"
                yield f"  {one_line(path.term, 32):{width}}{values}"
