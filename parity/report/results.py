"""What a run found, and whether it passed. Every renderer reads this."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Self, get_args

from msgspec import Struct, structs

from parity.compare.baseline import Baseline, against
from parity.compare.findings import Finding, pool
from parity.compare.known import KnownUse
from parity.compare.result import CaseResult, Precision, Verdict
from parity.compare.selector import select
from parity.files import as_utf8
from parity.report.text import count

FORMAT = 1


class OracleInfo(Struct, frozen=True):
    #: "recorded", "live", "recorded+live", or "none" where no case reached glmnet.
    source: str
    glmnet: str
    r: str

    @classmethod
    def combine(cls, parts: Sequence["OracleInfo"]) -> "OracleInfo":
        used = [part for part in parts if part.source != "none"]

        def joined(name: str) -> str:
            values = {value for part in used for value in getattr(part, name).split("+")}
            return "+".join(sorted(values, reverse=True))

        return cls(joined("source") or "none", joined("glmnet"), joined("r"))

    def __str__(self) -> str:
        if self.source == "none":
            return "glmnet, which no case reached"
        return f"glmnet {self.glmnet} on R {self.r} ({self.source})"


class Run(Struct, frozen=True, kw_only=True):
    """What was asked for."""

    #: The release of glmnet-parity.
    parity: str
    impl: str
    tolerance: float
    precision: Precision = "exact"
    #: The command that repeats the run, without -k, --shard or output files. Empty where
    #: the data were in memory.
    command: list[str]
    selector: str | None = None
    #: (K, N), counted from 1.
    shard: tuple[int, int] | None = None
    #: The number of cases selected, over all shards.
    size: int
    #: Equal for the shards of one run, and for no others.
    fingerprint: str = ""

    def __post_init__(self) -> None:
        structs.force_setattr(self, "impl", as_utf8(self.impl))
        structs.force_setattr(self, "command", [*map(as_utf8, self.command)])


class Results(Struct, frozen=True, kw_only=True):
    """Build one with `assemble`."""

    format: int
    oracle: OracleInfo
    #: The number of cases with each verdict that occurs.
    summary: dict[Verdict, int]
    run: Run
    findings: list[Finding]
    known: list[KnownUse]
    baseline: Baseline | None
    cases: list[CaseResult]

    @classmethod
    def assemble(
        cls,
        run: Run,
        oracle: OracleInfo,
        cases: Sequence[CaseResult],
        known: Sequence[KnownUse] = (),
        baseline: Baseline | None = None,
    ) -> Self:
        cases, findings = pool(cases)
        return cls(
            format=FORMAT,
            oracle=oracle,
            summary=tally(cases),
            run=run,
            findings=findings,
            known=list(known),
            baseline=baseline,
            cases=cases,
        )

    def since(self, before: "Results", listed: Sequence[str]) -> Self:
        """This report held against a baseline. `listed` has the ids before -k and --shard."""
        earlier = before.cases
        if self.run.selector is not None:
            picked = set(select(self.run.selector, [*listed, *(case.id for case in earlier)]))
            earlier = [case for case in earlier if case.id in picked]
        cases, gone = against(self.cases, earlier, set(listed), self.run.tolerance)
        return self.assemble(self.run, self.oracle, cases, self.known, gone)

    @property
    def failures(self) -> list[CaseResult]:
        """The cases that differ and that no baseline accepts, worst first."""
        failing = [case for case in self.cases if case.differs and case.change != "unchanged"]
        return sorted(failing, key=lambda case: (case.max_diff is not None, -(case.max_diff or 0)))

    @property
    def stale(self) -> list[KnownUse]:
        return [use for use in self.known if use.stale]

    @property
    def problems(self) -> list[str]:
        """Each reason why the run fails, in a few words."""
        lost, total = len(self.baseline.lost) if self.baseline else 0, len(self.cases)
        failing = "new or worse" if self.baseline else "failing"
        reasons = {
            f"{len(self.failures):,} of {count(total, 'case')} {failing}": self.failures,
            f"{count(lost, 'case')} passed before and no longer run": lost,
            f"{count(len(self.stale), 'known difference')} stale": self.stale,
        }
        found = [reason for reason, holds in reasons.items() if holds]
        if found or any(case.met_glmnet for case in self.cases):
            return found
        unselected = self.run.selector is not None and not self.run.size
        return [
            "nothing was compared" + (", as -k selects no case" if unselected else " with glmnet")
        ]

    @property
    def passed(self) -> bool:
        return not self.problems

    @property
    def exit_status(self) -> int:
        return 0 if self.passed else 1

    @property
    def headline(self) -> str:
        """The verdict in one line. It holds no user's text."""
        counts = ", ".join(f"{number:,} {verdict}" for verdict, number in self.summary.items())
        counts = "; ".join(filter(None, [counts, *self._caveats()]))
        if self.passed:
            return f"PASS: {counts}"
        return f"FAIL: {'; '.join(self.problems)}" + (f" ({counts})" if counts else "")

    def _caveats(self) -> Iterator[str]:
        """What a reader of the counts alone would miss."""
        total = len(self.cases)
        apart = sum(not (case.met_glmnet or case.differs) for case in self.cases)
        if 0 < apart < total:
            share = min(max(round(100 * apart / total), 1), 99)
            yield f"{apart:,} of {total:,} cases, {share}%, not compared with glmnet"
        if inexact := sum(case.inexact_zeros for case in self.cases):
            yield f"zeros are never exactly zero in {count(inexact, 'case')}"
        if any(case.lookup for case in self.cases):
            yield "R's coef(s=) gives another model at this lambda"
        if self.passed and (accepted := sum(case.differs for case in self.cases)):
            yield f"{count(accepted, 'failure')} unchanged since the baseline"

    def rerun(self, case_id: str | None = None) -> str:
        """The shell command that shows one case again, or repeats the run."""
        if not self.run.command:
            return ""
        if case_id is not None and self.run.size > 1 and "check" in self.run.command[:2]:
            return shlex.join([*self.run.command, "-k", case_id, "-v"])
        selector = ["-k", self.run.selector] if self.run.selector else []
        return shlex.join([*self.run.command, *selector, *(["-v"] if case_id else [])])


def tally(cases: Sequence[CaseResult]) -> dict[Verdict, int]:
    counts = Counter(case.verdict for case in cases)
    return {verdict: counts[verdict] for verdict in get_args(Verdict) if counts[verdict]}
