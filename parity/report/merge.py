"""The shards of one run, put together."""

from collections.abc import Sequence

from msgspec.structs import replace

from parity.compare.baseline import Baseline
from parity.errors import InputError
from parity.report.model import Report
from parity.report.results import OracleInfo


def merge(reports: Sequence[Report]) -> Report:
    """The report that the run would have given unsharded. Refuses an incomplete or mixed set."""
    first = reports[0]
    if len({_identity(report) for report in reports}) > 1:
        raise InputError(
            "these reports are from different runs: their candidate, commit, suites, options "
            "or number of shards differ"
        )
    _, total = first.run.shard or (1, 1)
    shards = {(report.run.shard or (1, 1))[0]: report for report in reports}
    if len(shards) < len(reports):
        raise InputError("the same shard is given twice")
    if len(shards) < total:
        missing = next(k for k in range(1, total + 1) if k not in shards)
        raise InputError(f"shard {missing}/{total} is missing; {len(shards)} of {total} are given")
    cases = [shards[i % total + 1].cases[i // total] for i in range(first.run.size)]
    known = [
        replace(uses[0], ran=sum(u.ran for u in uses), differed=sum(u.differed for u in uses))
        for uses in zip(*(report.known for report in reports), strict=True)
    ]
    baselines = [report.baseline for report in reports if report.baseline]
    baseline = Baseline(
        lost=sorted({name for part in baselines for name in part.lost}),
        dropped=sorted({name for part in baselines for name in part.dropped}),
    )
    oracle = OracleInfo.combine([report.oracle for report in reports])
    run = replace(first.run, shard=None)
    return Report.assemble(run, oracle, cases, known, baseline if baselines else None)


def _identity(report: Report) -> tuple[object, ...]:
    run = report.run
    shards = (run.shard or (1, 1))[1]
    return run.fingerprint, run.size, shards, len(report.known), report.baseline is None
