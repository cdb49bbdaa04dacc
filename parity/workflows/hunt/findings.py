"""From failures to findings: each fault once, shrunk, and shown to fail as a suite."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from parity.candidates.hosts import ChildHost
from parity.compare.result import CaseResult
from parity.data.suites import load_suites
from parity.workflows.checker import Checker
from parity.workflows.hunt.examiner import Examiner
from parity.workflows.hunt.moves import extras
from parity.workflows.hunt.search import Failure, as_result
from parity.workflows.hunt.shrink import Shrinker, symptom
from parity.workflows.hunt.specimen import Specimen
from parity.workflows.hunt.state import sequences
from parity.workflows.hunt.suite_file import SUITE, suite_files

#: No more failures than this are shrunk.
MOST_SHRUNK = 8
_SHORT_TIMEOUT = 1.0


@dataclass(frozen=True, eq=False)
class Shrunk:
    """One fault."""

    #: The first failure that showed it.
    failure: Failure
    #: The calls that show it, in order. The last is the one that fails.
    calls: Sequence[Specimen]
    result: CaseResult
    #: False where it could not be made to fail again.
    recurs: bool = True
    #: The numbers of the later problems that seem to show the same fault.
    repeats: tuple[int, ...] = ()


def distinct(examiner: Examiner, failures: Sequence[Failure]) -> list[Shrunk]:
    found: list[Shrunk] = []
    spent = 0
    for failure in failures:
        shrinker = Shrinker(examiner, lambda s: [s], failure.examined)
        simple = shrinker.simplify_options() if found else failure.examined.specimen
        twin = _twin(found, failure, simple)
        if twin is None and spent < MOST_SHRUNK:
            spent += 1
            shrunk = _shrunk(examiner, failure)
            twin = _twin(found, failure, shrunk.calls[-1]) if shrunk.recurs or not found else 0
            if twin is None:
                found.append(shrunk)
        if twin is not None:
            found[twin] = replace(found[twin], repeats=(*found[twin].repeats, failure.number))
    return found


def _twin(found: Sequence[Shrunk], failure: Failure, specimen: Specimen) -> int | None:
    """The finding with the same symptom that needs the same options, and the same kind of data."""
    traits = _traits(specimen)
    for i, earlier in enumerate(found):
        if symptom(earlier.failure.examined) != symptom(failure.examined):
            continue
        theirs = _traits(earlier.calls[-1])
        alike = extras(earlier.calls[-1]) == extras(specimen) and (
            theirs <= traits or traits <= theirs
        )
        if alike or len(earlier.calls) > 1:  # state can spoil a call of any kind
            return i
    return None


def _traits(specimen: Specimen) -> set[str]:
    problem = specimen.problem
    options, constant = problem.options, problem.moments.constant
    lambdas = np.ones(1) if options.lambdas is None else options.lambdas
    traits = {
        "ridge": options.alpha < 1,
        "unstandardised": not options.standardize,
        "several lambdas": len(lambdas) > 1,
        "constant column": constant.any(),
        "many rows": problem.n > 20,
        "many columns": problem.p > 6,
    }
    return {name for name, holds in traits.items() if holds}


def _shrunk(examiner: Examiner, failure: Failure) -> Shrunk:
    """Shrinking reuses one process, so its result counts only once it fails in a new one."""
    with _impatient(examiner, failure.examined.timed_out):
        tries = (Shrinker(examiner, c, failure.examined) for c in sequences(failure.history))
        if shrinker := next((one for one in tries if one.recurs_afresh()), None):
            shrinker.shrink()
    if shrinker:
        steps = shrinker.steps
        for step in dict.fromkeys(steps[(len(steps) - 1) * k // 4] for k in range(4, -1, -1)):
            calls = shrinker.calls(step)
            if results := _failing(examiner, calls):
                return Shrunk(failure, calls[: len(results)], results[-1])
    specimen = failure.examined.specimen
    return Shrunk(failure, [specimen], as_result(failure.number, failure.examined), recurs=False)


@contextmanager
def _impatient(examiner: Examiner, hangs: bool) -> Iterator[None]:
    """Every step that keeps a hang waits it out, so the wait is cut short."""
    host = examiner.host
    if not (hangs and isinstance(host, ChildHost)):
        yield
        return
    patience, host.timeout = host.timeout, min(host.timeout, _SHORT_TIMEOUT)
    try:
        yield
    finally:
        host.timeout = patience


def _failing(examiner: Examiner, calls: Sequence[Specimen]) -> list[CaseResult]:
    """What `parity check` makes of the suite, up to its first failure. Empty if there is none."""
    results = []
    examiner.host.close()
    checker = Checker(examiner.host, examiner.oracle, examiner.tolerance)
    with tempfile.TemporaryDirectory() as folder:
        for name, text in suite_files(calls).items():
            Path(folder, name).write_text(text, encoding="utf-8")
        for case in load_suites([Path(folder, SUITE)]):
            results.append(checker.check(case))
            if results[-1].differs:
                return results
    return []
