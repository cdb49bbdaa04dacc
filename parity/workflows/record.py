"""Refreshing recorded references from live R."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from parity.candidates.answer import Answer
from parity.data.case import Case
from parity.errors import OracleUnavailable
from parity.oracle import recordings
from parity.oracle.source import Oracle, Reference
from parity.workflows.jobs import Progress, default_jobs, spread
from parity.workflows.plan import Plan

# Another processor or BLAS changes the last digits of an answer. That is not worth a commit.
_SAME = 1e-9
References = dict[str, Reference]  # by key


@dataclass(frozen=True)
class Recorded:
    path: Path
    cases: int
    changed: bool


def record(plan: Plan, progress: Progress | None = None) -> Iterator[Recorded]:
    """Replace the recording of each of the plan's suite files. None is written in part."""
    cases = plan.cases
    oracles = [plan.oracle("live") for _ in range(plan.settings.jobs or default_jobs())]
    by_file: dict[Path, References] = {}
    for case, (key, reference) in zip(cases, spread(ask, oracles, cases, progress), strict=True):
        assert case.origin
        by_file.setdefault(case.origin, {})[key] = reference
    for origin, references in by_file.items():
        yield store(origin, plan.glmnet, references)


def ask(oracle: Oracle, case: Case) -> tuple[str, Reference]:
    """A case's key and glmnet's answer. What depends on this machine's luck is not recordable."""
    problem, queries = case.load()
    reference = oracle.reference(problem, queries)
    if reference.crashed or reference.timed_out:
        raise OracleUnavailable(
            f"glmnet gave no answer to {case.id}: {reference.answer.failure}. "
            "Nothing was recorded; try again, with a longer --oracle-timeout if it was slow."
        )
    return recordings.key(problem, queries), reference


def store(origin: Path, glmnet: str, references: References) -> Recorded:
    """Make these the answers recorded for `origin`. The file is left alone if none changed."""
    path = recordings.path_for(origin, glmnet)
    versions = next(iter(references.values())).versions
    old = recordings.load(path)
    kept = old.answers if old and old.versions["glmnet"] == versions["glmnet"] else {}
    fresh = {key: new.answer for key, new in references.items()}
    fresh |= {key + recordings.DEFAULT: r.default for key, r in references.items() if r.default}
    answers = {
        key: kept[key] if key in kept and same_answer(kept[key], new) else new
        for key, new in fresh.items()
    }
    if answers != kept:
        recordings.save(path, recordings.Recording(versions, answers))
    return Recorded(path, len(references), changed=answers != kept)


def same_answer(old: Answer, new: Answer) -> bool:
    """Equal but for rounding. df is left out, because it counts rounding dust."""
    if (old.failure, old.thresh, old.arrays.keys()) != (new.failure, new.thresh, new.arrays.keys()):
        return False
    pairs = [(old.arrays[name], new.arrays[name]) for name in new.arrays if name != "df"]
    return all(
        a.shape == b.shape
        and np.allclose(a, b, 0, _SAME * np.abs(b[np.isfinite(b)]).max(initial=0), equal_nan=True)
        for a, b in pairs
    )
