"""Running a plan to a Report."""

from collections.abc import Sequence

from parity.compare.result import CaseResult
from parity.data.case import Case
from parity.report.model import Report
from parity.report.results import OracleInfo
from parity.workflows.checker import Checker
from parity.workflows.forks import CAN_FORK, spread_forked
from parity.workflows.jobs import Progress, default_jobs, spread
from parity.workflows.plan import Plan

#: With fewer cases, a second copy of the built-in solver takes longer to load than it saves.
_MANY = 1000


def run(
    plan: Plan, detail: int = 0, progress: Progress | None = None, may_fork: bool = False
) -> Report:
    """`detail` is the number of coefficient paths to keep even where a case matches.

    `may_fork` says that this process is parity's own, and so can be copied for each job.
    """
    in_process = plan.implementation.in_process
    forks = may_fork and CAN_FORK and (not in_process or len(plan.cases) >= _MANY)
    checkers = [plan.checker(detail) for _ in range(_jobs(plan, forks))]
    share = spread_forked if forks and len(checkers) > 1 else spread
    checked = share(_check, checkers, plan.cases, progress)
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


def _jobs(plan: Plan, forks: bool) -> int:
    """Threads help only where they wait on other processes."""
    if any(case.in_order for case in plan.cases):
        return 1
    live = any(map(plan.oracle(plan.settings.oracle).is_live_for, {c.origin for c in plan.cases}))
    helps = forks or live or not plan.implementation.in_process
    return max(1, min(plan.settings.jobs or (default_jobs() if helps else 1), len(plan.cases)))
