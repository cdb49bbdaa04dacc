"""Where glmnet itself has failed, and whether that excuses a candidate that is optimal."""

from collections.abc import Callable

import numpy as np

from parity.compare import lambdas
from parity.compare.comparison import Comparison
from parity.model.arrays import Mask
from parity.oracle.defects import Symptom


def breakdown(c: Comparison) -> str | None:
    """Why glmnet's path as a whole, with its length and its summaries, cannot be the standard."""
    answer, points = c.reference.answer, c.standard.tightest.points
    if answer.failure:
        return answer.failure
    if len(points) < len(answer.lambdas) or not len(points):
        return "it returned NaN or Inf"
    possible = {symptom for defect in c.defects for symptom in defect.symptoms}
    return next((s.value for s, shows in _SHOWS.items() if s in possible and shows(c)), None)


def excuse(c: Comparison, off: Mask, broken: str | None) -> str | None:
    """Why glmnet is known to be wrong at these lambdas, if it is. A crash excuses nothing."""
    if c.reference.crashed:
        return None
    off = off[: c.shared]
    for defect, where in c.defects.items():
        if (defect.whole_path or not broken) and not (off & ~where[: c.shared]).any():
            return f"glmnet defect {defect.name}: {defect.summary}"
    failure = c.reference.answer.failure
    return failure and f"glmnet failed: {failure}"


def _overfits(c: Comparison) -> bool:
    return bool(np.max(c.reference.answer.arrays.get("dev_ratio", 0)) > 1 + 1e-6)


def _is_moved(c: Comparison) -> bool:
    return c.problem.options.lambdas is None and bool(lambdas.unlike(c, c.theirs.lambdas))


def _is_not_optimal(c: Comparison) -> bool:
    if len(c.ours) == len(c.theirs) and c.by_lambda.max() <= c.tolerance:
        return False
    # What another defect does to a single point says nothing of the path as a whole.
    whole = [where for defect, where in c.defects.items() if defect.whole_path]
    fine = c.standard.converged.copy()
    for defect, where in c.defects.items():
        if not defect.whole_path and not any(w[where].all() for w in whole):
            fine[: c.shared] |= where[: c.shared]
    return not fine.all()


_SHOWS: dict[Symptom, Callable[[Comparison], bool]] = {
    Symptom.OVERFITS: _overfits,
    Symptom.MOVED: _is_moved,
    Symptom.NOT_OPTIMAL: _is_not_optimal,
}
