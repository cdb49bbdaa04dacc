"""What R did to a model that its owner may not know: the lambda that it really has, the lambda that
exact fits would choose, and the effect of glmnet's defect on uncentred Cox columns."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from parity.compare.distance import distance
from parity.compare.pair.preprocessing import listed
from parity.compare.pair.r_error import knots
from parity.compare.pair.result import Difference
from parity.compare.pair.side import Side
from parity.compare.solution import from_glmnet
from parity.model.problem import Problem
from parity.model.queries import CvOptions, Queries
from parity.oracle.source import Oracle

#: A column this many standard deviations from 0 can hold back a Cox fit.
_UNCENTRED = 1.0
#: The defect is named where centring the columns makes glmnet's error this many times smaller.
_CURED = 3.0


def clamped(side: Side) -> str:
    """That the model is not at the lambda that it was asked for, if it is not."""
    model = side.model
    if (
        model.path is None
        or model.asked is None
        or np.isclose(model.asked, model.in_effect or 0, 1e-9, 0)
    ):
        return ""
    end = "ends" if model.asked < model.path.lambdas[-1] else "starts"
    if end == "starts" and not model.path.knots[0, :, 1:].any():  # the null model either way
        return ""
    return (
        f"{side.name} was asked for lambda {model.asked:.6g}, but its path {end} at "
        f"{model.in_effect:.6g}, and R does not go beyond that. So it is the fit at that lambda."
    )


def exact_choice(side: Side) -> Iterator[str]:
    """Which lambdas its own folds choose when every fit is at its optimum."""
    from parity.solver.cv.run import cross_validate

    path, folds = side.model.path, _folds(side)
    if path and folds and side.problem:
        with warnings.catch_warnings(action="ignore"):
            found = cross_validate(_whole(side, side.problem), folds, np.ones(1))
        names, ours = ("lambda.min", "lambda.1se"), (found.lambda_min, found.lambda_1se)
        moved = [
            f"{name} is {exact:.4g}, where R chose {own:.4g}"
            for name, exact, own in zip(names, ours, path.chosen, strict=True)
            if not np.isclose(exact, own, 0.005, 0)
        ]
        same = "lambda.min and lambda.1se are those that R chose"
        yield f"With {side.name}'s own folds and exact fits, {', and '.join(moved) or same}."


def uncentred_cox(side: Side, glmnet: str) -> Difference | None:
    """Confirmed by fitting again in R, to centred columns."""
    problem, path = side.problem, side.model.path
    if not (problem and path and side.optimum) or problem.options.family != "cox":
        return None
    far = np.abs(problem.moments.mean) / problem.spread * ~problem.moments.constant
    if far.max() < _UNCENTRED:
        return None
    whole, folds = _whole(side, problem), _folds(side)
    centred = replace(whole, x=whole.x - whole.moments.mean)
    with closing(Oracle(glmnet, "live")) as oracle:
        refit = from_glmnet(problem, oracle.default(centred, Queries()))
        chosen = oracle.default(centred, Queries(cv=folds)).arrays if folds else {}
    if not len(refit):
        return None
    own, cured = (
        distance(problem, points, side.optimum.at(points.lambdas).points).coefs
        for points in (knots(path, slice(None)), refit)
    )
    if own <= max(_CURED * cured, side.tolerance):
        return None
    columns = [problem.names[j] for j in np.argsort(-far)[:3] if far[j] >= _UNCENTRED]
    text = (
        f"{side.name} is hit by a known defect of glmnet: a Cox fit stops short where columns are "
        f"far from 0, as {listed(columns)} {'are' if columns[1:] else 'is'}. "
        "Along its path a coefficient is off by up to "
        f"{own:.2g}, scaled, against {cured:.2g} with centred columns."
    )
    for name, before in zip(("lambda.min", "lambda.1se"), path.chosen, strict=False):
        after = float(np.ravel(chosen.get(name.replace(".", "_"), before))[0])
        if not np.isclose(after, before, 0.005, 0):
            text += f" It moves {name} from {after:.4g} to {before:.4g}."
    if path.chosen and not folds:
        text += " It can move the chosen lambda too; to see by how much, give --foldid."
    return Difference("cox-uncentred", text, columns, f"Centre the columns, and refit {side.name}.")


def _folds(side: Side) -> CvOptions | None:
    path = side.model.path
    if not (path and path.chosen):
        return None
    foldid = side.outcome.foldid if path.foldid is None else path.foldid
    return None if foldid is None else CvOptions(np.asarray(foldid, np.int64), path.measure)


def _whole(side: Side, problem: Problem) -> Problem:
    """The problem of its whole path."""
    assert side.model.path
    lambdas, own = side.model.path.lambdas, side.model.path.own
    if not own or len(lambdas) < 3:
        return problem.with_options(lambdas=lambdas)
    count = side.model.path.nlambda
    ratio = float(f"{(lambdas[2] / lambdas[1]) ** (count - 1):.10g}")
    return problem.with_options(lambdas=None, nlambda=count, lambda_min_ratio=ratio)
