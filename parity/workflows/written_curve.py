"""Judging a cross-validation curve that was made elsewhere."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from parity.candidates.answer import Answer
from parity.compare.causes.curve import Curve
from parity.compare.causes.diagnose import diagnose_curve
from parity.compare.loose import STEP
from parity.compare.result import Worst, storable
from parity.compare.rounded import COARSEST
from parity.data.cv_file import WrittenCurve
from parity.errors import InputError
from parity.model.arrays import Array, Index
from parity.model.problem import Problem
from parity.model.queries import CvOptions, Queries
from parity.oracle.source import Oracle

_FAITHFUL = "these are the scores that cv.glmnet itself returns at its default convergence"


def judged(
    written: WrittenCurve, problem: Problem, folds: CvOptions, oracle: Oracle, tolerance: float
) -> dict[str, Any]:
    """The fields of a CaseResult. Lambdas from glmnet's own path mean a call without `lambda=`."""
    queries, lambdas = Queries(cv=folds), written.lambdas[0]
    if problem.options.lambdas is None:
        path = oracle.default(problem, Queries()).lambdas
        problem = (
            problem.with_options(lambdas=lambdas) if _places(written, path) is None else problem
        )
    reference = oracle.reference(problem, queries)
    curves = dict(_curves(written, problem, folds, tolerance, reference.answer, reference.default))
    if "match" not in curves:
        why = reference.answer.failure or "its lambdas are not those of the curve"
        raise InputError(f"cv.glmnet gave no scores to compare with: {why}")
    compared = ["cvm", "cvsd"][: 1 + (written.cvsd is not None)]
    found = {"compared": compared}
    for name, curve in curves.items():
        if (size := max(curve.gaps(curve.glmnet_cvm, curve.glmnet_cvsd))) <= tolerance:
            return found | {"max_diff": size} | _passed(name, written, curve)
    curve = curves["match"]
    diffs = curve.differences(curve.glmnet_cvm, curve.glmnet_cvsd)
    row = int(diffs[0].max() <= tolerance)
    i = int(diffs[row].argmax())
    ours, theirs = ((curve.cvm, curve.glmnet_cvm), (curve.cvsd, curve.glmnet_cvsd))[row]
    assert ours is not None
    return found | {
        "verdict": "mismatch",
        "message": f"{compared[row]} differs from cv.glmnet's",
        "max_diff": storable(diffs[row, i]),
        "worst": Worst(compared[row], float(lambdas[i]), float(ours[i]), storable(theirs[i])),
        "differing": [
            name for name, own in zip(compared, diffs, strict=False) if own.max() > tolerance
        ],
        "diagnosis": diagnose_curve(curve.beside(reference.default)),
    }


def _passed(verdict: str, written: WrittenCurve, curve: Curve) -> dict[str, Any]:
    hidden = float(np.max(written.cvm[1] / np.fmax(np.abs(written.cvm[0]), 1e-300)))
    if hidden > COARSEST:
        message = "the scores are too coarse to confirm; give more digits"
        return {"verdict": "unsupported", "message": message, "compared": [], "max_diff": None}
    note = f"the scores are rounded, so this verdict holds to {hidden:.1e} of their size"
    notes = [note] * (hidden > curve.tolerance)
    if beyond := written.lambdas.shape[1] - len(curve.lambdas):
        notes.append(f"glmnet's path ends sooner, so the last {beyond} scores were not compared")
    return {"verdict": verdict, "message": _FAITHFUL * (verdict == "faithful"), "notes": notes}


def _curves(
    written: WrittenCurve,
    problem: Problem,
    folds: CvOptions,
    tolerance: float,
    *answers: Answer | None,
) -> Iterator[tuple[str, Curve]]:
    """Beside tight and default cv.glmnet, each under the verdict that agreement with it earns."""
    for verdict, answer in zip(("match", "faithful"), answers, strict=True):
        if not answer or "cvm" not in answer.arrays:
            continue
        if (places := _places(written, answer.arrays["cv_lambdas"])) is not None:
            at, mean, error = (answer.arrays[n][places] for n in ("cv_lambdas", "cvm", "cvsd"))
            cvm, slack = written.cvm[:, : len(places)]
            cvsd, error_slack = (
                (None, 0.0) if written.cvsd is None else written.cvsd[:, : len(places)]
            )
            curve = Curve(problem, folds, tolerance, at, mean, error, cvm, cvsd)
            yield verdict, replace(curve, slack=(slack, error_slack))


def _places(written: WrittenCurve, path: Array) -> Index | None:
    """Where the curve's lambdas are on a path, as far as that goes. None if any is not on it."""
    if not path.size:
        return None
    lambdas, slack = written.lambdas
    places = np.abs(path[:, None] - lambdas).argmin(axis=0)
    near = np.abs(path[places] - lambdas) <= np.minimum(slack, 0.005 * lambdas) + STEP * lambdas
    beyond = ~near & (lambdas < path[-1])
    goes_on = not beyond.any() or (near.any() and places[near][-1] == len(path) - 1)
    return places[near] if (near | beyond).all() and near.sum() > 1 and goes_on else None
