"""From failures to faults: each once, shrunk, and shown to fail as a suite."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from parity.compare.result import CaseResult
from parity.data.suites import load_suites
from parity.workflows.hunt import shrink
from parity.workflows.hunt.examiner import Examiner
from parity.workflows.hunt.moves import extras
from parity.workflows.hunt.search import Failure
from parity.workflows.hunt.shrink import Shrinker, symptom
from parity.workflows.hunt.specimen import Specimen
from parity.workflows.hunt.state import sequences
from parity.workflows.hunt.suite_file import SUITE, suite_files

_SHORT_TIMEOUT = 1.0
#: Traits that shrinking must keep, and the change that takes each away.
_WITHOUT: dict[str, dict[str, Any]] = {
    "ridge": {"alpha": 1.0},
    "unstandardised": {"standardize": True},
}


@dataclass(frozen=True, eq=False)
class Fault:
    #: The failures that seem to show it. The first was shrunk.
    failures: list[Failure]
    #: The calls that show it, in order. The last is the one that fails.
    calls: Sequence[Specimen]
    #: What `parity check` made of that call; None where it did not fail again.
    result: CaseResult | None = None
    #: The traits of that call without which it fails all the same.
    needless: frozenset[str] = frozenset()

    def covers(self, failure: Failure, simplified: Specimen) -> bool:
        """Whether a failure has this one's symptom, options and kind of data."""
        first, own = self.failures[0].examined, self.calls[-1]
        if symptom(first) != symptom(failure.examined):
            return False
        if len(self.calls) > 1 or self.result is None:  # state or chance can spoil any call
            return True
        if first.verdict == "error" and first.fields["traceback"]:  # the symptom has its line
            return True
        ours = _traits(own) & _traits(first.specimen) - self.needless
        theirs = _traits(simplified) & _traits(failure.examined.specimen)
        return extras(own) == extras(simplified) and (ours <= theirs or theirs <= ours)


def distinct(examiner: Examiner, failures: Sequence[Failure]) -> list[Fault]:
    """Once there is a fault to show, later failures are left alone when time runs short."""
    faults: list[Fault] = []
    deadline = time.monotonic() + 1.5 * shrink.SECONDS

    def absorbed(failure: Failure, simplified: Specimen) -> bool:
        if same := next((fault for fault in faults if fault.covers(failure, simplified)), None):
            same.failures.append(failure)
        return same is not None

    for failure in failures:
        if absorbed(failure, failure.examined.specimen) or (faults and time.monotonic() > deadline):
            continue
        # Every step that keeps a hang waits it out, so the wait is cut short.
        with examiner.waiting(_SHORT_TIMEOUT if failure.examined.timed_out else None):
            alone = Shrinker(examiner, lambda s: [s], failure.examined)
            if faults and any(absorbed(failure, stage()) for stage in (alone.simplify, alone.cut)):
                continue
            if shrinker := _recurring(examiner, failure):
                shrinker.cut()
                shrinker.round()
        faults.append(_verified(examiner, failure, shrinker))
    return faults


def _traits(specimen: Specimen) -> set[str]:
    problem = specimen.problem
    options = problem.options
    traits = {
        "ridge": options.alpha < 1,
        "unstandardised": not options.standardize,
        "several lambdas": options.lambdas is not None and len(options.lambdas) > 1,
        "constant column": problem.moments.constant.any(),
        "many rows": problem.n > 20,
        "many columns": problem.p > 6,
    }
    return {name for name, holds in traits.items() if holds}


def _recurring(examiner: Examiner, failure: Failure) -> Shrinker | None:
    """A shrinker for the simplest sequence of calls that shows the failure in a new process."""
    shrinkers = (Shrinker(examiner, c, failure.examined) for c in sequences(failure.history))
    return next((shrinker for shrinker in shrinkers if shrinker.recurs_afresh()), None)


def _verified(examiner: Examiner, failure: Failure, shrinker: Shrinker | None) -> Fault:
    """Shrinking reuses one process, so a step counts only once it fails in a new one."""
    if shrinker:
        steps = shrinker.steps
        for step in dict.fromkeys(steps[(len(steps) - 1) * k // 4] for k in range(4, -1, -1)):
            calls = shrinker.calls(step)
            if results := _failing(examiner, calls):
                needless = frozenset(
                    trait
                    for trait, without in _WITHOUT.items()
                    if any(shrinker.has_symptom(one.but(**without)) for one in (step, steps[0]))
                )
                return Fault([failure], calls[: len(results)], results[-1], needless)
    return Fault([failure], [failure.examined.specimen])


def _failing(examiner: Examiner, calls: Sequence[Specimen]) -> list[CaseResult]:
    """What `parity check` makes of the suite, up to its first failure. Empty if there is none."""
    results = []
    examiner.host.close()
    checker = examiner.checker()
    with tempfile.TemporaryDirectory() as folder:
        for name, text in suite_files(calls).items():
            Path(folder, name).write_text(text, encoding="utf-8")
        for case in load_suites([Path(folder, SUITE)]):
            results.append(checker.check(case))
            if results[-1].differs:
                return results
    return []
