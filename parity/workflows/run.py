"""Running a plan to a Report."""

from collections.abc import Sequence

from parity.compare.result import CaseResult
from parity.data.case import Case
from parity.report.model import Report
from parity.report.results import OracleInfo
from parity.workflows.checker import Checker
from parity.workflows.jobs import Progress, default_jobs, spread
from parity.workflows.plan import Plan

#: Processes repay their start from this many entries of x, with this many more for each case.
_MUCH, _PER_CASE = 10_000_000, 10_000


def run(
    plan: Plan, detail: int = 0, progress: Progress | None = None, may_spawn: bool = False
) -> Report:
    """`detail` is the number of coefficient paths to keep even where a case matches.

    `may_spawn` says that the main module is parity's own, which a new process can safely import.
    """
    much = sum(plan.entries(case) + _PER_CASE for case in plan.cases) >= _MUCH
    processes = may_spawn and much and all(case.origin for case in plan.cases)
    checkers = [plan.checker(detail) for _ in range(_jobs(plan, processes))]
    checked = spread(_check, checkers, plan.cases, progress, processes)
    oracles = {info for _, infos in checked for info in infos}
    report = conclude(plan, [result for result, _ in checked], list(oracles))
    return report if plan.baseline is None else report.since(plan.baseline, plan.listed)


def _check(checker: Checker, case: Case) -> tuple[CaseResult, list[OracleInfo]]:
    return checker.check(case), list(checker.oracles)


def conclude(plan: Plan, results: Sequence[CaseResult], oracles: Sequence[OracleInfo]) -> Report:
    for known in plan.known:
        results = [known.apply(case) for case in results]
    uses = [use for known in plan.known for use in known.uses(results)]
    return Report.assemble(plan.run, OracleInfo.combine(oracles), results, uses)


def _jobs(plan: Plan, processes: bool) -> int:
    """Threads help only where they wait on other processes."""
    if any(case.in_order for case in plan.cases):
        return 1
    live = any(map(plan.oracle(plan.settings.oracle).is_live_for, {c.origin for c in plan.cases}))
    helps = processes or live or not plan.implementation.in_process
    return max(1, min(plan.settings.jobs or (default_jobs() if helps else 1), len(plan.cases)))
