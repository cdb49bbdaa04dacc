"""Running a plan to a Report."""

from collections.abc import Sequence

from parity.compare.result import CaseResult
from parity.data.case import Case
from parity.oracle import recordings
from parity.report.model import OracleInfo, Report
from parity.workflows.checker import Checker
from parity.workflows.jobs import Progress, default_jobs, spread
from parity.workflows.plan import Plan


def run(plan: Plan, detail: int = 0, progress: Progress | None = None) -> Report:
    """`detail` is the number of coefficient paths to keep even where a case matches."""
    checkers = [plan.checker(detail) for _ in range(_jobs(plan))]
    results = spread(Checker.check, checkers, plan.cases, progress)
    report = conclude(plan, results, [info for checker in checkers for info in checker.oracles])
    return report if plan.baseline is None else report.since(plan.baseline, plan.listed)


def conclude(plan: Plan, results: Sequence[CaseResult], oracles: Sequence[OracleInfo]) -> Report:
    for known in plan.known:
        results = [known.apply(case) for case in results]
    uses = [use for known in plan.known for use in known.uses(results)]
    return Report.assemble(plan.run, OracleInfo.combine(oracles), results, uses)


def _jobs(plan: Plan) -> int:
    """Threads help only where they wait on other processes."""

    def recorded(case: Case) -> bool:
        return case.origin is not None and recordings.path_for(case.origin, plan.glmnet).exists()

    if any(case.in_order for case in plan.cases):
        return 1
    by_origin = {case.origin: case for case in plan.cases}.values()
    live = plan.settings.oracle == "live" or not all(map(recorded, by_origin))
    waits = live or not plan.implementation.in_process
    return max(1, min(plan.settings.jobs or (default_jobs() if waits else 1), len(plan.cases)))
