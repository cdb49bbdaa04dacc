"""parity.hunt"""

import dataclasses
import math
import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from parity.candidates.signatures import Function
from parity.compare.result import Precision
from parity.errors import InputError
from parity.model.families import known
from parity.report.model import Report
from parity.report.results import OracleInfo, tally
from parity.workflows.hunt.diagnosis import Diagnosed, diagnosed
from parity.workflows.hunt.draw import EVERY_FAMILY
from parity.workflows.hunt.examiner import Examiner
from parity.workflows.hunt.findings import distinct
from parity.workflows.hunt.folder import write_finding
from parity.workflows.hunt.result import Found, Hunt
from parity.workflows.hunt.search import Budget, Searched, search
from parity.workflows.hunt.support import learn
from parity.workflows.plan import Plan, Settings

DEFAULT_SECONDS = 30.0
MAX_CASES = 1_000_000
#: A problem that glmnet is slow on is not worth the wait, when there are always more.
ORACLE_TIMEOUT = 10.0
LARGE_TIMEOUT = 3.0


def hunt(
    impl: str | Function | None = None,
    *,
    family: str | Sequence[str] = (),
    cases: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    sample: float = 0.1,
    out: str | Path = "parity-hunt",
    python: str | Path | None = None,
    timeout: float | None = None,
    tolerance: float | None = None,
    precision: Precision | None = None,
    glmnet: str | None = None,
    oracle_timeout: float | None = None,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Hunt:
    """Search random problems for a discrepancy with glmnet. The Hunt is true where there is none.

    It ends after `cases` problems or `seconds`, whichever is first; with neither, after 30 seconds.
    `family` narrows the search, and `sample` is the share of passing problems that go to live
    glmnet all the same. Each finding gets a new folder in `out`. The other options are those of
    `parity.check`, and fall back on `[tool.parity]`.
    """
    if cases is None and seconds is None:
        seconds = DEFAULT_SECONDS
    budget = _validated(Budget(seed, cases, seconds, sample))
    asked = [str(known(name)) for name in ([family] if isinstance(family, str) else family)]
    _require_writable(Path(out))
    settings = Settings(
        impl, python, timeout, tolerance, precision, "live", oracle_timeout, glmnet, jobs
    )
    plan = Plan(settings, [], [])
    if plan.settings.timeout is None:
        budget = dataclasses.replace(budget, large_timeout=LARGE_TIMEOUT)
    with ExitStack() as stack:
        examiners = [stack.enter_context(_examiner(plan)) for _ in range(plan.settings.jobs or 1)]
        for examiner in examiners:
            examiner.oracle.launch()
        first = examiners[0]
        supports = learn(first.ask, list(dict.fromkeys(asked)) or EVERY_FAMILY)
        searched = search(examiners, supports, budget, progress) if supports else []
        faults = distinct(first, [one.failure for one in searched if one.failure])
        findings = [_found(plan, first, one, Path(out), seed) for one in diagnosed(first, faults)]
    flags = plan.flags()
    del flags[flags.index("--oracle") : flags.index("--oracle") + 2]
    replay = [word for name in asked for word in ("--family", name)]
    replay += ["--seed", str(seed), "--cases", str(len(searched)), "--sample", f"{sample:g}"]
    oracle = OracleInfo.combine([info for one in examiners for info in one.oracles])
    return Hunt(
        seed=seed,
        counts=tally([one.result for one in searched]),
        families=dict(Counter(one.family for one in searched)),
        against_glmnet=sum(one.asked_glmnet for one in searched),
        related=sum(one.twinned for one in searched),
        findings=findings,
        report=_report(plan, oracle, searched, findings, ["parity", "hunt", *flags, *replay]),
        flags=tuple(flags),
    )


def _validated(budget: Budget) -> Budget:
    def require(name: str, kind: Any, low: float, high: float, wanted: str) -> None:
        value = getattr(budget, name)
        if not (isinstance(value, kind) and (value is None or low <= value <= high)):
            raise InputError(f"{name} must be {wanted}, not {value!r}")

    require("seed", Integral, 0, math.inf, "a whole number from 0 up")
    require("cases", Integral | None, 1, MAX_CASES, f"a whole number from 1 to {MAX_CASES:,}")
    require("seconds", Real | None, 1e-9, 1e9, "a positive number")
    require("sample", Real, 0, 1, "a share from 0 to 1")
    return budget


def _require_writable(out: Path) -> None:
    """Before the search, so that no finding is lost after it. The folder is made only if needed."""
    nearest = next(
        path for path in (out.absolute(), *out.absolute().parents) if os.path.lexists(path)
    )
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise InputError(f"cannot write findings to {out}: {nearest} is not a writable folder")


def _examiner(plan: Plan) -> closing[Examiner]:
    oracle = plan.oracle("live", ORACLE_TIMEOUT)
    return closing(Examiner(plan.implementation.host(), oracle, plan.tolerance, plan.precision))


def _found(plan: Plan, examiner: Examiner, found: Diagnosed, out: Path, seed: int) -> Found:
    fault = found.fault
    first, calls = fault.failures[0], len(fault.calls)
    wanted = out / f"seed-{seed}-problem-{first.number}"
    folder = write_finding(plan, examiner.oracle, fault, wanted)
    notes = {
        f"its answers also disagree with each other on {first.relation}": first.relation,
        f"it takes {calls} calls in a row, so state is kept between calls": calls > 1,
        "it did not fail when asked again, so it may depend on chance": fault.result is None,
    }
    problems = tuple(sorted(failure.number for failure in fault.failures))
    true = tuple(note for note, holds in notes.items() if holds)
    return Found(folder, found.case, found.findings, problems, true)


def _report(
    plan: Plan,
    oracle: OracleInfo,
    searched: Sequence[Searched],
    findings: Sequence[Found],
    command: list[str],
) -> Report:
    cases = [one.result for one in searched if not one.result.differs]
    cases += [found.case for found in findings]
    run = replace(plan.run, command=command, size=len(cases))
    report = Report.assemble(run, oracle, cases)
    return replace(report, cases=cases, findings=[f for one in findings for f in one.diagnoses])
