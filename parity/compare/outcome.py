"""A judged comparison, reduced to what a report keeps."""

from typing import Any

import numpy as np

from parity.candidates.answer import CandidateError
from parity.compare.comparison import Comparison, Judgement
from parity.compare.constraints import has_no_exact_zero
from parity.compare.distance import coefficient_units
from parity.compare.result import AGREEING, Finished, Side, TermPath, storable
from parity.compare.solution import Solution, scores, terms
from parity.compare.standard import Standard
from parity.model.certificate import Certificate

#: Coefficient paths that a report keeps for a case that differs.
KEPT_TERMS = 12
_ALWAYS_GIVEN = {"lambdas", "dev_ratio", "df"}  # by glmnet, whether or not the case asks


def fields(c: Comparison, judgement: Judgement, kept_terms: int) -> dict[str, Any]:
    """The fields of CaseResult that describe the comparison."""
    ours, theirs = c.ours[: c.shared], c.theirs[: c.shared]
    notes = [*c.answer.notes, *(f"glmnet: {note}" for note in c.reference.answer.notes)]
    if judgement.verdict == "match" and not c.standard.converged.all():
        notes.append("the candidate has glmnet's numbers, at a lambda where glmnet is not optimal")
    worst = judgement.worst if judgement.verdict == "mismatch" else None
    if worst and not (worst.implied or c.standard.converged[c.theirs.lambdas == worst.at].all()):
        notes.append("glmnet is not at the optimum here either, so its values are no guide")
    lacking = c.reference.answer.arrays.keys() - c.answer.arrays.keys() - _ALWAYS_GIVEN
    notes += [f"not compared, as the candidate does not offer it: {n}" for n in sorted(lacking)]
    return {
        "verdict": judgement.verdict,
        "message": judgement.message,
        "max_diff": judgement.max_diff and storable(judgement.max_diff),
        "worst": judgement.worst,
        "excuse": judgement.excuse,
        "compared": list(judgement.compared),
        "other_diffs": judgement.other_diffs,
        "differing": list(judgement.differing),
        "default_glmnet": c.standard.default and c.standard.distance(c.standard.default),
        "finished": _finished(c.standard),
        "inexact_zeros": judgement.verdict in AGREEING and has_no_exact_zero(c),
        "source": c.reference.source,
        "candidate": _side(c, ours, c.our_scores, theirs, c.their_scores),
        "glmnet": _side(c, theirs, c.their_scores, ours, c.our_scores) if len(c.theirs) else None,
        "notes": notes,
        **by_lambda(c, kept_terms),
    }


def by_lambda(c: Comparison, kept_terms: int) -> dict[str, Any]:
    """The fields that have a value at each lambda."""
    ours, theirs = c.ours[: c.shared], c.theirs[: c.shared]
    return {
        "lambdas": theirs.lambdas.tolist(),
        "diffs": [storable(diff) for diff in c.by_lambda.tolist()],
        "paths": _paths(c, ours, theirs, kept_terms) if kept_terms and c.shared else [],
    }


def _finished(standard: Standard) -> Finished | None:
    tightest = standard.tightest
    if not (standard.finished.any() and (moved := standard.distance(tightest))):
        return None
    count = min(len(tightest.points), len(standard.points))
    kkt = scores(standard.problem, tightest.points[:count][standard.finished[:count]]).kkt
    return Finished(tightest.answer.thresh, storable(kkt.max(initial=0)), moved)


def _side(
    c: Comparison, own: Solution, scored: Certificate, other: Solution, rival: Certificate
) -> Side:
    family, extra = c.problem.family, []
    with np.errstate(all="ignore"):
        excess = np.fmax.reduce(
            scored.objective[: c.shared] - rival.objective[: c.shared], initial=0
        )
        gap = excess / np.max(np.multiply(family.eta_unit, family.residual_unit))
        if c.by_lambda.max(initial=0) > c.tolerance:
            sizeable = np.abs(own.coefs) * coefficient_units(c.problem) > c.tolerance
            columns = np.flatnonzero((sizeable & (other.coefs == 0)).any(axis=(0, 1)))
            extra = [c.problem.names[j] for j in columns]
    return Side(storable(scored.kkt.max()), storable(gap), extra)


def _paths(c: Comparison, ours: Solution, theirs: Solution, count: int) -> list[TermPath]:
    """The worst term and its intercept; then the terms that differ, or have the most effect."""
    names, a, b = terms(c.problem), ours.table(), theirs.table()
    largest = c.diffs.max(axis=0)
    rank, worst = np.where(largest > c.tolerance, largest, 0), int(largest.argmax())
    rank[[worst, worst - worst % (c.problem.p + 1)]] = np.inf
    effects = np.abs(theirs.coefs).max(axis=0) * coefficient_units(c.problem)
    kept = np.sort(np.lexsort((-np.pad(effects, ((0, 0), (1, 0))).ravel(), -rank))[:count])
    diffs = ([storable(float(f"{diff:.4g}")) for diff in c.diffs[:, j].tolist()] for j in kept)
    return [TermPath(names[j], a[:, j].tolist(), b[:, j].tolist(), next(diffs)) for j in kept]


def of_error(error: CandidateError) -> dict[str, Any]:
    """The fields of CaseResult for a candidate that gave no usable answer."""
    texts = {"message": str(error), "traceback": error.traceback, "output": error.output}
    return {"verdict": "error", **texts}
