"""Running a plan to a Report."""

import time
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
#: Or from this many seconds of work that is left.
_SLOW = 5.0
_Checked = tuple[CaseResult, list[OracleInfo]]


def run(
    plan: Plan, detail: int = 0, progress: Progress | None = None, may_spawn: bool = False
) -> Report:
    """`detail` is the number of coefficient paths to keep even where a case matches.

    `may_spawn` says that the main module is parity's own, which a new process can safely import.
    """
    cases = plan.cases
    may_spawn = may_spawn and _jobs(plan, True) > 1 and all(case.origin for case in cases)
    checked: list[_Checked | None] = [None] * len(cases)
    if not (may_spawn and sum(plan.entries(case) + _PER_CASE for case in cases) >= _MUCH):
        work = _UntilSlow(len(cases)).check if may_spawn else _check
        checked = spread(work, _checkers(plan, detail, False), cases, progress)
    left = [case for case, found in zip(cases, checked, strict=True) if found is None]
    if left:
        done = len(cases) - len(left)
        shifted = progress and (lambda count, _: progress(done + count, len(cases)))
        rest = iter(spread(_check, _checkers(plan, detail, True), left, shifted, processes=True))
        checked = [found or next(rest) for found in checked]
    results = [found for found in checked if found]
    oracles = {info for _, infos in results for info in infos}
    report = conclude(plan, [result for result, _ in results], list(oracles))
    return report if plan.baseline is None else report.since(plan.baseline, plan.listed)


def _check(checker: Checker, case: Case) -> _Checked:
    return checker.check(case), list(checker.oracles)


class _UntilSlow:
    """Checks cases until their pace shows that processes would repay their start, as it does where
    many must be diagnosed. The first case, which may compile, does not count."""

    def __init__(self, total: int) -> None:
        self._total, self._ends, self._slow = total, list[float](), False

    def check(self, checker: Checker, case: Case) -> _Checked | None:
        if self._slow:
            return None
        found = _check(checker, case)
        self._ends.append(time.monotonic())
        spent, done = self._ends[-1] - self._ends[0], len(self._ends)
        self._slow |= spent > _SLOW / 4 and spent * (self._total - done) / done > _SLOW
        return found


def _checkers(plan: Plan, detail: int, processes: bool) -> list[Checker]:
    return [plan.checker(detail) for _ in range(_jobs(plan, processes))]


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
