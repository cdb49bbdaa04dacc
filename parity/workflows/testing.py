"""Checks as a test runner needs them: one case at a time, each with a report of its own."""

from collections.abc import Iterable
from dataclasses import replace as with_fields
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from parity.compare.result import CaseResult
from parity.compare.selector import select
from parity.data.case import Case
from parity.oracle.source import Oracle
from parity.report.model import Report
from parity.workflows import record
from parity.workflows.check import plan_check
from parity.workflows.checker import Checker
from parity.workflows.plan import Plan
from parity.workflows.run import conclude


class SuiteTests:
    """The cases of a plan, in any order and any subset, as xdist and -k run them."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._checker: Checker | None = None
        self._results: dict[str, CaseResult] = {}

    def one(self, case: Case) -> Report:
        """A report on this case alone. What concerns the whole run is left to `overall`."""
        report = replace(self._report([case]), known=[])
        if (before := self.plan.baseline) is not None:
            own = [earlier for earlier in before.cases if earlier.id == case.id]
            return report.since(replace(before, cases=own), [case.id])
        return report

    def overall(self) -> list[str]:
        """Why the run fails though no single case does. Runs only the cases needed to tell."""
        plan = self.plan
        problems = [] if any(self._result(case).met_glmnet for case in plan.cases) else [_NOTHING]
        for entry in plan.settings.known or ():
            ids = set(select(entry.select, plan.listed))
            next((c for c in plan.cases if c.id in ids and self._result(c).differs), None)
        report = self._report(case for case in plan.cases if case.id in self._results)
        problems += [f"known difference {u.entry.select!r} {u.stale}" for u in report.stale]
        if plan.baseline is not None and (
            gone := report.since(plan.baseline, plan.listed).baseline
        ):
            problems += [f"passed before, no longer run: {name}" for name in gone.lost]
        return problems

    def close(self) -> None:
        if self._checker:
            self._checker.close()

    def _result(self, case: Case) -> CaseResult:
        self._checker = self._checker or self.plan.checker()
        if case.id not in self._results:
            self._results[case.id] = self._checker.check(case)
        return self._results[case.id]

    def _report(self, cases: Iterable[Case]) -> Report:
        results = [self._result(case) for case in cases]
        return conclude(self.plan, results, list(self._checker.oracles) if self._checker else [])


_NOTHING = "nothing was compared with glmnet: every case is unsupported, or got no answer"


class OneOffChecks:
    """Checks on the user's own arrays, which share one R however many there are."""

    def __init__(self) -> None:
        self._oracles: dict[tuple[str, str | None], Oracle] = {}
        self._recorded: dict[Path, record.References] = {}

    def check(self, origin: Path, recording: bool, **options: Any) -> Report:
        """Answers are looked for beside `origin`, and with `recording` are stored there."""
        plan = plan_check((), {"known": (), "baseline": "", **options})
        cases = [with_fields(case, origin=origin) for case in plan.cases]
        if recording:
            references = self._recorded.setdefault(origin, {})
            references.update(record.ask(self._oracle(plan, "live"), case) for case in cases)
            record.store(origin, plan.glmnet, references)
        with plan.implementation.host() as host:
            oracle = self._oracle(plan, plan.settings.oracle)
            checker = Checker(host, oracle, plan.tolerance, plan.precision)
            return conclude(plan, [checker.check(case) for case in cases], list(checker.oracles))

    def close(self) -> None:
        for oracle in self._oracles.values():
            oracle.close()

    def _oracle(self, plan: Plan, source: Any) -> Oracle:
        return self._oracles.setdefault((plan.glmnet, source), plan.oracle(source))
