"""Examining numbered random problems until the cases or the time run out."""

import itertools
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from parity.compare.distance import prediction_differences
from parity.compare.result import CaseResult
from parity.data.case import Case
from parity.data.naming import settings_of
from parity.workflows.hunt.draw import draw
from parity.workflows.hunt.examiner import Examined, Examiner
from parity.workflows.hunt.relations import Twin, draw_twin
from parity.workflows.hunt.specimen import QUERIES, Specimen
from parity.workflows.hunt.support import Support
from parity.workflows.jobs import Progress, spread

#: The search ends at this many failures. By then nearly all of them are repeats.
ENOUGH = 25
_ALWAYS_SAMPLED = 10
_TWINNED = 0.25
_LARGE = 3000  # rows × columns × lambdas


@dataclass(frozen=True)
class Budget:
    seed: int
    cases: int | None
    seconds: float | None
    #: The share of passing problems that go to glmnet all the same.
    sample: float
    #: The wait for a large problem, after which it is left: being slow on it is no fault.
    large_timeout: float | None = None

    def used(self, done: int, elapsed: float) -> tuple[int, int]:
        """So many of so many: problems where their number is set, and otherwise seconds."""
        return (done, self.cases) if self.cases else (int(elapsed), round(self.seconds or 0))


@dataclass(frozen=True, eq=False)
class Failure:
    number: int
    examined: Examined
    #: The calls that the candidate had had before, oldest first.
    history: tuple[Specimen, ...]
    #: The relation that the candidate's answers broke, if any.
    relation: str = ""


@dataclass(frozen=True, eq=False)
class Searched:
    """What is kept of one problem."""

    number: int
    family: str
    result: CaseResult
    asked_glmnet: bool
    twinned: bool
    failure: Failure | None


@dataclass
class _Lane:
    """An examiner as `spread` sees it. Unless it is interrupted, it stays open for shrinking."""

    examiner: Examiner
    stopped: threading.Event
    busy: bool = False

    def kill(self) -> None:
        self.stopped.set()
        if self.busy:
            self.examiner.kill()

    def close(self) -> None:
        pass


def search(
    examiners: Sequence[Examiner],
    supports: Sequence[Support],
    budget: Budget,
    progress: Progress | None,
) -> list[Searched]:
    """Problems 1, 2, … with no gap. Each depends only on the seed and its number."""
    numbers = itertools.count(1) if budget.cases is None else iter(range(1, budget.cases + 1))
    done: list[Searched] = []
    failures: list[Failure] = []
    start, stopped = time.monotonic(), threading.Event()

    def over() -> bool:
        # After a failure, half of the time is left for shrinking it.
        spent = (time.monotonic() - start) * (2 if failures else 1)
        late = bool(done) and budget.seconds is not None and spent >= budget.seconds
        return late or len(failures) >= ENOUGH or any(f.examined.timed_out for f in failures)

    def work(lane: _Lane, _: int) -> None:
        lane.busy = True
        try:
            while not (stopped.is_set() or over()) and (number := next(numbers, None)):
                done.append(found := search_one(lane.examiner, supports, budget, number))
                failures.extend([found.failure] if found.failure else [])
                if progress:
                    progress(*budget.used(len(done), time.monotonic() - start))
        finally:
            stopped.set()
        lane.busy = False

    spread(work, [_Lane(examiner, stopped) for examiner in examiners], range(len(examiners)))
    last = sorted(failure.number for failure in failures)[ENOUGH - 1 : ENOUGH]
    return sorted(done, key=lambda found: found.number)[: last[0] if last else None]


def search_one(
    examiner: Examiner, supports: Sequence[Support], budget: Budget, number: int
) -> Searched:
    rng = np.random.default_rng([budget.seed, number])
    specimen = draw(rng, supports)
    large = specimen.x.size * np.size(specimen.options.get("lambdas", 1)) > _LARGE
    wait = budget.large_timeout if large else None
    with examiner.waiting(wait):
        shown, twinned, relation = _examine(examiner, rng, specimen, budget.sample, number)
    if wait and shown.timed_out:
        shown = replace(shown, fields={"verdict": "undecided", "message": "it was large and slow"})
    failure = None
    if shown.failed:
        failure = Failure(number, shown, tuple(examiner.history)[:-1], relation)
    result = as_result(number, shown)
    return Searched(number, specimen.family, result, bool(shown.reference), twinned, failure)


def _examine(
    examiner: Examiner, rng: Generator, specimen: Specimen, sample: float, number: int
) -> tuple[Examined, bool, str]:
    """The outcome, whether a relation was tried, and its name if it was broken."""
    plain = "lambdas" in specimen.options and not specimen.asks_more
    first = examiner.examine(specimen, rng.random() < sample or number <= _ALWAYS_SAMPLED)
    if first.verdict not in ("match", "equivalent") or not plain or rng.random() >= _TWINNED:
        return first, False, ""
    name, twin = draw_twin(rng, specimen)
    last, broken = _relate(examiner, first, twin)
    return last if last.failed else first, True, name if broken else ""


def _relate(examiner: Examiner, first: Examined, twin: Twin) -> tuple[Examined, bool]:
    """The last problem examined, and whether the two answers break the relation.

    Where they do, glmnet says which is wrong, whatever the error bound made of them.
    """
    if not twin.specimen.is_valid:  # dropping rows of no weight can leave a class too few
        return first, False
    problem, second = twin.specimen.problem, examiner.examine(twin.specimen)
    assert first.solution
    expected = twin.expected(first.solution)
    if second.solution is None or len(second.solution) != len(expected):
        return second, second.failed
    # Predictions are compared, since they are unique even where coefficients are not.
    if prediction_differences(problem, second.solution, expected).max() <= examiner.tolerance:
        return second, False
    for suspect in (second, first):
        again = suspect if suspect.reference else examiner.examine(suspect.specimen, sampled=True)
        if again.failed:
            break
    return again, True


def as_case(number: int, specimen: Specimen) -> Case:
    changed = specimen.problem.options.changed().items()
    asked = ((name, specimen.options[name]) for name in QUERIES if name in specimen.options)
    shown = {name: "given" if np.ndim(value) else value for name, value in (*changed, *asked)}
    settings = settings_of(shown | {"sparse": specimen.sparse})
    name = f"hunt/problem:{number}"
    return Case(
        name, "hunt", specimen.family, settings, lambda: (specimen.problem, specimen.queries)
    )


def as_result(number: int, examined: Examined) -> CaseResult:
    case = as_case(number, examined.specimen)
    named = {name: getattr(case, name) for name in ("id", "suite", "fixture", "settings")}
    return CaseResult(shape=examined.specimen.x.shape, **named, **examined.fields)
