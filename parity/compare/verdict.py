"""From two answers to a verdict. Every doubt ends in a failing one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from msgspec import structs

from parity.candidates.answer import CandidateError
from parity.compare import lambdas, quantities
from parity.compare.causes.refit import refit
from parity.compare.comparison import Comparison, Judgement
from parity.compare.distance import differences, equivalent
from parity.compare.result import Worst, storable
from parity.errors import ParityError
from parity.model.arrays import Mask
from parity.model.certificate import OPTIMAL
from parity.oracle.defects import Symptom

DEFAULT_TOLERANCE = 1e-6
_Found = list[tuple[float, Worst]]


def judge(c: Comparison) -> Judgement:
    """Raises CandidateError if a further quantity, such as df, has a wrong shape or NaN."""
    agree, alike, off = _classify(c)
    broken = _breakdown(c)
    recounted = not broken and lambdas.ends_by_its_own_count(c)
    # The lambdas at which glmnet is the standard for what follows from the coefficients.
    trusted = None if broken or recounted else agree | alike
    mismatch = None if recounted else lambdas.wrong_lambdas(c, broken is not None)
    if mismatch := mismatch or _wrong_coefficients(c, ~(agree | alike | off), broken):
        others = _other_diffs(c, trusted, alike) | (mismatch.other_diffs or {})
        return replace(mismatch, other_diffs=others)
    found = _against_glmnet(c, trusted, alike)
    compared = ("coefs", *(worst.term for _, worst in found)) if c.shared else ()
    for each, complaint in (
        (found, "the coefficients agree, but {} differs from glmnet's"),
        (_against_itself(c, trusted), "the coefficients are optimal, but {} does not follow"),
    ):
        diff, worst = max(each, key=lambda item: item[0], default=(0.0, None))
        if worst and diff > c.tolerance:
            message, others = complaint.format(worst.term), _other_diffs(c, trusted, alike)
            return Judgement("mismatch", message, diff, worst, None, compared, others)
    if broken or off.any():
        return _glmnet_off(c, off, broken, compared)
    if recounted:
        message = "the optimum is not unique, so neither is the count of columns that ends the path"
        return Judgement("equivalent", message, *c.worst_coefficient(~off), compared=compared)
    if alike.any():
        message = "the optimum is not unique; both sides are optimal and predict alike"
        return Judgement("equivalent", message, *c.worst_coefficient(alike), compared=compared)
    return Judgement("match", "", *c.worst_coefficient(agree), compared=compared)


def _classify(c: Comparison) -> tuple[Mask, Mask, Mask]:
    """At each shared lambda: within tolerance, equivalent, or optimal while glmnet is not."""
    ours, theirs = c.our_scores.kkt[: c.shared], c.their_scores.kkt[: c.shared]
    agree = c.by_lambda <= c.tolerance
    alike = ~agree & (np.maximum(ours, theirs) <= max(c.tolerance, OPTIMAL))
    for i in np.flatnonzero(alike):
        alike[i] = equivalent(c.problem, c.ours[i : i + 1], c.theirs[i : i + 1], c.tolerance)
    # Where the objective is nearly flat, a defect can move glmnet and still leave a small residual.
    struck = np.any([where[: c.shared] for where in c.defects.values()], axis=0)
    behind = (theirs > OPTIMAL) | (struck & (theirs / 100 > ours + 1e-14))
    # A defect that moves glmnet's own lambdas can leave it optimal, but for another lambda.
    pair = (side.lambdas[: c.shared] for side in (c.ours, c.theirs))
    behind |= struck & (quantities.relative(None, *pair) > c.tolerance)
    certified = ~agree & ~alike & (ours <= OPTIMAL)
    if (undecided := certified & struck & ~behind).any():
        behind |= undecided & _as_the_solver(c)
    return agree, alike, certified & behind


def _as_the_solver(c: Comparison) -> Mask:
    """Where the candidate is within tolerance of the solver, which decides between two residuals
    that are both too small to."""
    ours = c.ours[: c.shared]
    try:
        optimum = refit(c.problem, ours.lambdas)
    except ParityError:
        return np.zeros(c.shared, dtype=bool)
    return differences(c.problem, ours, optimum).max(axis=1) <= c.tolerance


def _wrong_coefficients(c: Comparison, wrong: Mask, broken: str | None) -> Judgement | None:
    if wrong.any():
        message = "the coefficients differ from glmnet's"
        return Judgement("mismatch", message, *c.worst_coefficient(wrong), compared=("coefs",))
    if _kkt_beyond(c) > (OPTIMAL if broken else max(c.tolerance, OPTIMAL)):
        where = f"failed ({broken})" if broken else "ended its path"
        return Judgement(
            "mismatch", f"glmnet {where}, and the candidate is not optimal where it did"
        )
    return None


def _kkt_beyond(c: Comparison) -> float:
    return float(c.our_scores.kkt[c.shared :].max(initial=0))


def _against_glmnet(c: Comparison, trusted: Mask | None, alike: Mask) -> _Found:
    if trusted is None:
        return []
    sides, answers = (c.ours[: c.shared], c.theirs[: c.shared]), (c.answer, c.reference.answer)
    paired = quantities.Paired(c.problem, *sides, trusted, not alike.any(), *answers)
    return list(quantities.compare(paired))


def _against_itself(c: Comparison, trusted: Mask | None) -> _Found:
    """What glmnet cannot judge, held to what the candidate's own coefficients imply."""
    left, queries = np.ones(len(c.ours), dtype=bool), c.queries
    if trusted is not None:
        left[: c.shared], queries = ~trusted, replace(queries, s=None, cv=None)
    if not (left.any() and c.answer.arrays.keys() & quantities.QUANTITIES):
        return []
    from parity.compare.implied import implied  # here, as most runs need no solver

    # A port may fail where glmnet does, and then owes no more than glmnet gave.
    answer = replace(c.answer, failure=None) if c.reference.answer.failure else c.answer
    standard = implied(c.problem, queries, c.ours)
    paired = quantities.Paired(c.problem, c.ours, c.ours, left, False, answer, standard)
    return [(d, structs.replace(w, implied=True)) for d, w in quantities.compare(paired)]


def _other_diffs(c: Comparison, trusted: Mask | None, alike: Mask) -> dict[str, float]:
    """Everything else that differs, so that accepting one difference accepts no larger one."""
    try:
        found = _against_glmnet(c, trusted, alike) + _against_itself(c, trusted)
        sizes = sorted((diff, worst.term) for diff, worst in found)
    except CandidateError:
        sizes = [(np.inf, "unusable")]
    sizes.append((_kkt_beyond(c), "kkt"))
    return {name: storable(size) for size, name in sizes if size > c.tolerance}


def _breakdown(c: Comparison) -> str | None:
    """Why glmnet's path as a whole, with its length and its summaries, cannot be the standard."""
    if c.reference.answer.failure:
        return c.reference.answer.failure
    if len(c.theirs) < len(c.reference.answer.lambdas) or not len(c.theirs):
        return "it returned NaN or Inf"
    possible = {symptom for defect in c.defects for symptom in defect.symptoms}
    return next((s.value for s, shows in _SHOWS.items() if s in possible and shows(c)), None)


def _overfits(c: Comparison) -> bool:
    return bool(np.max(c.reference.answer.arrays.get("dev_ratio", 0)) > 1 + 1e-6)


def _is_moved(c: Comparison) -> bool:
    return c.problem.options.lambdas is None and lambdas.unlike(c, c.theirs.lambdas) is not None


def _is_not_optimal(c: Comparison) -> bool:
    if len(c.ours) == len(c.theirs) and c.by_lambda.max() <= c.tolerance:
        return False
    # What another defect does to a single point says nothing of the path as a whole.
    apart = np.zeros(len(c.theirs), dtype=bool)
    for defect, where in c.defects.items():
        if not defect.whole_path and not any(w[where].all() for w in c.whole_path_strikes):
            apart[: c.shared] |= where[: c.shared]
    return bool(c.their_scores.kkt[~apart].max(initial=0) > max(c.tolerance, OPTIMAL))


_SHOWS: dict[Symptom, Callable[[Comparison], bool]] = {
    Symptom.OVERFITS: _overfits,
    Symptom.MOVED: _is_moved,
    Symptom.NOT_OPTIMAL: _is_not_optimal,
}


def _glmnet_off(
    c: Comparison, off: Mask, broken: str | None, compared: tuple[str, ...]
) -> Judgement:
    reference = c.reference
    covering = [
        defect
        for defect, where in c.defects.items()
        if (defect.whole_path or not broken) and not (off & ~where[: c.shared]).any()
    ]
    excuse = None
    if covering and not reference.crashed:
        excuse = f"glmnet defect {covering[0].name}: {covering[0].summary}"
        compared = compared or ("certificate",)
    elif reference.answer.failure and not reference.crashed:
        excuse = f"glmnet failed: {reference.answer.failure}"
    how = broken or f"its KKT residual is {c.their_scores.kkt.max():.1e}"
    message = f"the candidate is certified optimal and glmnet is not: {how}"
    diff, worst = c.worst_coefficient(off if off.any() else ~off) if c.shared else (None, None)
    return Judgement("glmnet-off", message, diff, worst, excuse, compared)
