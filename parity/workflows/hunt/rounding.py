"""The last step of shrinking: Hypothesis drops rows and makes each number as round as it can be."""

import itertools
from collections.abc import Callable
from contextlib import suppress
from unittest import SkipTest

import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase

from parity.workflows.hunt.specimen import Specimen, rounded

#: Specimens with more distinct numbers than this are left as they are.
MOST_NUMBERS = 60
_PLAIN = {"lambdas": (1, 0.5, 0.1, 0.01), "alpha": (1, 0.5, 0, 0.1)}
_ATTEMPTS = 600
_DIGITS = (1, 2, 4, 17)


class _StillFails(Exception):
    pass


class _Enough(BaseException):
    """Not an Exception, which Hypothesis would take for another failure."""


def roundest(specimen: Specimen, fails: Callable[[Specimen], bool]) -> Specimen:
    """Each distinct value has a ladder from 0 up to itself, and Hypothesis seeks the lowest rungs.

    Equal values of an array move together, so that duplicate columns and ties survive.
    """
    distinct = {k: np.unique(v, return_inverse=True) for k, v in specimen.numbers().items()}
    ladders = {name: _ladders(name, values) for name, (values, _) in distinct.items()}
    if sum(map(len, ladders.values())) > MOST_NUMBERS or len(specimen.x) > MOST_NUMBERS:
        return specimen
    best, attempts = specimen, itertools.count()
    rungs = {k: st.tuples(*[st.integers(0, v.shape[1] - 1)] * len(v)) for k, v in ladders.items()}

    @settings(
        database=InMemoryExampleDatabase(),
        derandomize=False,
        phases=[Phase.reuse, Phase.shrink],
        deadline=None,
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )
    @seed(0)
    @given(st.tuples(*[st.booleans()] * len(specimen.x)), st.tuples(*rungs.values()))
    def attempt(kept: tuple[bool, ...], chosen: tuple[tuple[int, ...], ...]) -> None:
        nonlocal best
        if next(attempts) > _ATTEMPTS:
            raise _Enough
        numbers = {
            name: np.asarray(ladder[np.arange(len(ladder)), at][distinct[name][1]])
            for (name, ladder), at in zip(ladders.items(), chosen, strict=True)
        }
        if fails(trial := specimen.with_numbers(numbers).rows(np.array(kept))):
            best = trial
            raise _StillFails

    # Bytes of all ones choose every top rung, which is the specimen itself. That failure goes into
    # the database, from which the run proper starts: so Hypothesis shrinks, and generates nothing.
    with suppress(_StillFails):
        attempt.hypothesis.fuzz_one_input(b"\xff" * 4 * MOST_NUMBERS)  # type: ignore[attr-defined]
    with suppress(_StillFails, _Enough, SkipTest):
        attempt()
    return best


def _ladders(name: str, values: np.ndarray) -> np.ndarray:
    plain = [np.full(len(values), float(number)) for number in _PLAIN.get(name, (0, 1, 2, -1))]
    return np.column_stack([*plain, *(rounded(values, digits) for digits in _DIGITS)])
