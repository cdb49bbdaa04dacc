"""What a candidate's df, deviance, predictions, relaxed fits and CV scores are held to."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from msgspec import structs

from parity.candidates.answer import Answer, CandidateError
from parity.compare import loose, quantities
from parity.compare.comparison import Comparison, Difference
from parity.compare.points import Points
from parity.compare.quantities import QUANTITIES, Paired
from parity.compare.standard import Returned
from parity.model.arrays import Mask

#: The quantities that glmnet gave too, and those that differ, largest first.
Found = tuple[list[str], list[Difference]]


def against_returned(c: Comparison, returned: Returned) -> Found:
    """For a candidate whose whole path is this one."""
    everywhere = np.ones(len(c.ours), dtype=bool)
    paired = Paired(c.problem, c.ours, returned.points, everywhere, True, c.answer, returned.answer)
    return _differences(c, paired, implied=False)


def against_standard(points: Points, whole: bool) -> Found:
    """glmnet's own values where it has the candidate's coefficients, and its path is `whole`.
    Elsewhere, what the candidate's own coefficients imply."""
    c, cases = points.c, points.cases
    left = np.ones(len(c.ours), dtype=bool)
    compared: list[str] = []
    found: list[Difference] = []
    queries = c.queries
    inexact = c.standard.finished.any() or (cases["faithful"] | cases["loose"]).any()
    if whole and not inexact:
        left = ~(cases["match"] | cases["equivalent"]) | _overflowed(c)
        # Only the first point of its own path is off in a way that a lookup must copy.
        astray = cases["optimal"][c.problem.options.lambdas is None :].any()
        theirs = c.reference.answer
        arrays = {k: v for k, v in theirs.arrays.items() if not (astray and k == "interpolated")}
        sides = c.ours[: c.shared], c.theirs[: c.shared]
        answers = c.answer, replace(theirs, arrays=arrays)
        unique = not cases["equivalent"].any()
        paired = Paired(c.problem, *sides, ~left[: c.shared], unique, *answers)
        compared, found = _differences(c, paired, implied=False)
        queries = replace(queries, s=queries.s if astray else None, cv=None)
    elif not c.reference.answer.failure and c.answer.failure:
        raise CandidateError(f"it reported a failure, where glmnet has none: {c.answer.failure}")
    if left.any() and c.answer.arrays.keys() & QUANTITIES:
        from parity.compare.implied import implied  # here, as most runs need no solver

        # A port may fail where glmnet does, and then owes no more than glmnet gave.
        answer = replace(c.answer, failure=None) if c.reference.answer.failure else c.answer
        standard = implied(c.problem, queries, c.ours)
        paired = Paired(c.problem, c.ours, c.ours, left, False, answer, standard)
        names, more = _differences(c, paired, implied=True)
        compared, found = list(dict.fromkeys(compared + names * whole)), found + more
    return compared, sorted(found, key=lambda difference: -difference.size)


def _overflowed(c: Comparison) -> Mask:
    """The lambdas at which glmnet's probabilities are NaN, and the candidate's are not."""
    ours, theirs = (side.arrays.get("response") for side in (c.answer, c.reference.answer))
    if ours is None or theirs is None or np.isnan(ours).any():
        return c.padded(np.zeros(0, dtype=bool))
    return c.padded(np.array([np.isnan(row).any() for row in theirs]))


def _differences(c: Comparison, paired: Paired, implied: bool) -> Found:
    complaint = "the coefficients agree, but {} differs from glmnet's"
    if implied:
        complaint = "{} does not follow from the candidate's own coefficients"
    lenient = c.precision == "glmnet"
    sizes = list(quantities.compare(replace(paired, loose=lenient)))
    allowed = _allowed_by_default(c, paired.their_answer) if lenient else {}
    found = [
        Difference(
            w.term,
            size,
            structs.replace(w, implied=implied),
            complaint.format(w.term),
            loose=size <= allowed.get(w.term, 0),
        )
        for size, w in sizes
        if size > c.tolerance
    ]
    return [worst.term for _, worst in sizes], sorted(found, key=lambda d: -d.size)


def _allowed_by_default(c: Comparison, exact: Answer) -> dict[str, float]:
    """Relaxed fits and CV scores come from further fits, which may be as loose as glmnet's."""
    usual = dict.fromkeys((name for name, q in QUANTITIES.items() if q.refitted), 0.0)
    default = c.standard.default
    if default and len(default.points) == len(c.ours):
        arrays = {name: a for name, a in default.answer.arrays.items() if name in usual}
        everywhere = np.ones(len(c.ours), dtype=bool)
        paired = Paired(c.problem, c.ours, c.ours, everywhere, False, Answer(arrays), exact, True)
        with suppress(CandidateError):
            usual |= {worst.term: size for size, worst in quantities.compare(paired)}
    return {name: loose.FACTOR * max(loose.STEP, size) for name, size in usual.items()}
