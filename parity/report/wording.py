"""What every rendering says, as plain text. It may quote a user's, so renderers escape it."""

from collections import Counter

from msgspec.structs import replace

from parity.compare.findings import Finding
from parity.compare.known_entry import as_toml, entry_for
from parity.compare.result import AGREEING, CaseResult, Distance
from parity.model.problem import INTERCEPT
from parity.report import overview
from parity.report.results import Results
from parity.report.text import count, one_line, size

#: The texts of a Finding that follow its title, with their headings.
FINDING_PARTS = {
    "pattern": "Where",
    "fix": "Fix",
    "evidence": "Evidence",
    "trust": "Trust",
    "convention": "Package",
    "glmnet_call": "For your numbers from glmnet",
    "setting": "For glmnet's numbers",
    "objective": "It minimises",
}
#: Those that are of the example as a whole, which several findings may share.
OF_THE_EXAMPLE = ("convention", "glmnet_call", "setting")
_NOT_IN_CORE = (
    "core has only Gaussian fits at given lambdas, on small data. Other suites cover your defaults "
    "and refusals (contract), glmnet's lambda sequence (path), weights and limits (options), "
    "cross-validation (cv), real data (real) and each family; `parity check all` runs them."
)


def standard(report: Results) -> str:
    """What the candidate was held to. It follows the candidate's name."""
    run = report.run
    shard = f", shard {run.shard[0]}/{run.shard[1]}" if run.shard else ""
    precision = " or as precise as default glmnet" * (run.precision == "glmnet")
    return f"against {report.oracle}, tolerance {run.tolerance:g}{precision}{shard}"


def convergence(report: Results) -> list[str]:
    """How far glmnet itself is from the optimum: by default, and in the reference."""
    lines, cases = [], report.cases
    if default := [case.default_glmnet for case in cases if case.default_glmnet]:
        lines.append(f"At its default convergence, glmnet is {_from_the_optimum(default)}.")
    elif any(case.source for case in cases):
        lines.append(
            "How far default glmnet is from the optimum is not known here: glmnet gave no answer, "
            "or the recording lacks it. Run parity record to add it."
        )
    if finished := [case.finished for case in cases if case.finished]:
        lines.append(
            f"In {count(len(finished), 'case')} glmnet could not reach the optimum quickly, "
            "so its answer was finished and then confirmed by an error bound. It had been "
            f"{_from_the_optimum([one.moved for one in finished])}."
        )
    return lines


def _from_the_optimum(distances: list[Distance]) -> str:
    coefs, predictions = max(d.coefs for d in distances), max(d.predictions for d in distances)
    return (
        f"up to {size(coefs)} from the optimum in its coefficients, "
        f"and {size(predictions)} in its predictions, as scaled differences"
    )


def not_covered(report: Results) -> str:
    """For a passing run of `core` alone, what it says nothing about."""
    return _NOT_IN_CORE * (report.passed and {case.suite for case in report.cases} == {"core"})


def known_entry(report: Results, finding: Finding) -> str:
    """The lines of pyproject.toml that would accept a finding of `parity check`. May be empty."""
    if report.run.command[1:2] != ["check"]:
        return ""
    ids = set(finding.cases)
    entry = entry_for(finding, [case for case in report.cases if case.id in ids])
    return as_toml(entry) if entry else ""


def label(finding: Finding) -> str:
    if finding.probable:
        return f"probably {', '.join(finding.probable)}"
    return ", ".join(finding.causes) or finding.verdict


def ranked_findings(report: Results) -> list[tuple[Finding, int]]:
    """Each finding with the number of its cases that fail the run: real faults first, most first.

    A large finding that the baseline accepts must not hide a small new one.
    """
    failing = {case.id for case in report.failures}
    counted = [(found, len(failing.intersection(found.cases))) for found in report.findings]
    return sorted(counted, key=lambda pair: (not pair[1], pair[0].is_minor, -pair[1]))


def without_repeats(ranked: list[tuple[Finding, int]]) -> list[tuple[Finding, int]]:
    """With what is said of an example as a whole left to the first finding that says it."""
    said, found = set[tuple[str, ...]](), []
    for finding, failing in ranked:
        texts = finding.example, *(getattr(finding, name) for name in OF_THE_EXAMPLE)
        blanks = dict.fromkeys(OF_THE_EXAMPLE, "") if texts in said else {}
        found.append((replace(finding, **blanks), failing))
        said.add(texts)
    return found


def describe(case: CaseResult) -> str:
    """What differs in a case, with both values."""
    if case.rounding and case.verdict in ("match", "faithful"):
        return "the numbers agree with glmnet's to every digit given"
    if not (worst := case.worst) or case.max_diff is None:
        return f"{case.verdict}: {one_line(case.message, 600)}"
    at = "" if worst.at is None or worst.term == "lambda" else f" at lambda {worst.at:.6g}"
    standard = "and should be" if worst.implied else "glmnet has"
    # An intercept is measured with the slopes, so it can be off although its values are equal.
    where = " in the prediction for an average row" if worst.term.startswith(INTERCEPT) else ""
    others = {name: diff for name, diff in (case.other_diffs or {}).items() if diff > case.max_diff}
    also = "".join(f"; {one_line(name, 60)} by {size(diff)}" for name, diff in others.items())
    ours, theirs = _told_apart(worst.candidate, worst.glmnet)
    return (
        f"{one_line(worst.term, 60)}{at} is {ours}, {standard} {theirs} "
        f"(scaled difference {size(case.max_diff)}{where}{also})"
    )


def _told_apart(ours: float, theirs: float) -> tuple[str, str]:
    """Six digits of each, or up to ten where it takes more to see the difference."""
    digits = next((d for d in range(4, 8) if f"{ours:.{d}g}" != f"{theirs:.{d}g}"), 8) + 2
    return f"{ours:.{digits}g}", f"{theirs:.{digits}g}"


def changes(report: Results) -> str:
    """How many cases moved since the baseline. Empty without one."""
    if not (baseline := report.baseline):
        return ""
    moved = Counter(case.change for case in report.cases)
    counts = (f"{moved[kind]:,} {kind}" for kind in ("new", "worse", "fixed", "unchanged"))
    return f"{', '.join(counts)}, {len(baseline.lost) + len(baseline.dropped):,} no longer run"


def notes(report: Results) -> list[tuple[str, int]]:
    """Each warning, excuse and reason to skip, with its number of cases, most important first."""
    groups = (group for group in overview.accepted(report) if group.verdict not in AGREEING)
    excuses = [(f"{group.verdict}: {group.reason}", group.cases) for group in groups]
    return overview.by_importance([*excuses, *overview.warnings(report)])
