"""What a hunt returns, and how it reads."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from parity.compare.findings import Finding
from parity.compare.result import CaseResult, Verdict
from parity.report.model import Report
from parity.report.terminal import case_lines, finding_lines, safe_line
from parity.report.text import count
from parity.report.wording import convergence, describe
from parity.workflows.hunt.suite_file import SUITE

_MEANINGS: dict[Verdict, str] = {
    "match": "within tolerance of glmnet, or of the optimum by the error bound",
    "equivalent": "another optimum, where there are several",
    "faithful": "the numbers that glmnet returns by default",
    "loose": "about as precise as default glmnet",
    "glmnet-off": "optimal, where glmnet is not",
    "undecided": "no definite answer, or too slow on a large problem; neither passed nor failed",
    "unsupported": "declined by the candidate",
    "mismatch": "differed from glmnet",
    "error": "raised, crashed or hung, where glmnet has an answer",
}


@dataclass(frozen=True)
class Found:
    """One fault, shrunk."""

    #: Holds finding.toml, its data, reproduce.R and reproduce.py.
    folder: Path
    #: The verdict on the shrunk problem.
    case: CaseResult
    #: One for each cause.
    diagnoses: list[Finding]
    #: The numbers of the problems that showed it. The first was shrunk.
    problems: tuple[int, ...]
    notes: tuple[str, ...]

    @property
    def suite(self) -> Path:
        return self.folder / SUITE


@dataclass(frozen=True)
class Hunt:
    """True where the hunt passed, so `assert parity.hunt(...)` is safe."""

    seed: int
    #: How many problems had each verdict.
    counts: dict[Verdict, int]
    #: How many problems each family had.
    families: dict[str, int]
    #: How many problems went to live glmnet, and how many were put to a relation too.
    against_glmnet: int
    related: int
    findings: list[Found]
    #: Every problem that was decided, with the shrunk cases in place of the failures.
    report: Report
    #: The options that name the candidate and the oracle, as `parity check` takes them too.
    flags: tuple[str, ...]

    @property
    def cases(self) -> int:
        return sum(self.counts.values())

    @property
    def passed(self) -> bool:
        return self.report.passed

    @property
    def exit_status(self) -> int:
        return self.report.exit_status

    @property
    def headline(self) -> str:
        if self.findings:
            return f"FAIL: {count(len(self.findings), 'finding')} in {count(self.cases, 'problem')}"
        compared = sum(case.met_glmnet for case in self.report.cases)
        passed = (
            f"PASS: no finding in {count(self.cases, 'problem')}, {compared:,} of them compared"
        )
        return f"{passed} with glmnet" if self.passed else "FAIL: nothing was compared with glmnet"

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<Hunt {self.headline}>"

    def __str__(self) -> str:
        return self.text()

    def text(self, verbose: bool = False) -> str:
        """The last line is the verdict. `verbose` adds each finding's coefficients."""
        sections: list[Iterable[str]] = [self._summary()]
        for found in self.findings:
            sections += [self._finding(found), *([case_lines(found.case)] if verbose else [])]
        sections.append([self.headline])
        return "\n\n".join("\n".join(map(safe_line, lines)) for lines in sections)

    def _summary(self) -> Iterator[str]:
        run = self.report.run
        title = f"{run.impl} against {self.report.oracle}, tolerance {run.tolerance:g}"
        yield f"{title}, seed {self.seed}"
        if not self.cases:
            yield "The candidate supports none of the families that were asked for."
            return
        families = list(self.families)
        which = families[0] if len(families) == 1 else f"{len(families)} families"
        yield (
            f"{count(self.cases, 'problem')} ({which}): {self.against_glmnet:,} put to live "
            f"glmnet, {self.related:,} to a relation"
        )
        for verdict, meaning in _MEANINGS.items():
            if number := self.counts.get(verdict):
                yield f"{number:>9,} {verdict:12}{meaning}"
        yield from convergence(self.report)
        yield f"Replay: {self.report.rerun()}"

    def _finding(self, found: Found) -> Iterator[str]:
        rows, columns = found.case.shape
        others = f" and {len(found.problems) - 1} more" if len(found.problems) > 1 else ""
        for diagnosis in found.diagnoses:
            yield from finding_lines(replace(self.report, cases=[found.case]), diagnosis)
        yield f"  {'found in':10}problem {found.problems[0]}{others}"
        yield f"  {'shrunk to':10}{count(rows, 'row')}, {count(columns, 'column')}"
        if found.case.worst:
            yield f"  {'there':10}{describe(found.case)}"
        yield from (f"  {'note':10}{note}" for note in found.notes)
        yield f"  {'files':10}{found.folder}"
        command = shlex.join(["parity", "check", str(found.suite), *self.flags, "-v"])
        yield f"  {'again':10}{command}"
