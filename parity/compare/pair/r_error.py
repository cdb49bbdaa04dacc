"""Whether an R model is glmnet's fit of this table, and how far from the optimum glmnet left it."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from parity.compare.distance import distance
from parity.compare.implied import dev_ratios
from parity.compare.pair.result import Difference
from parity.compare.pair.side import Side, point
from parity.compare.result import Distance
from parity.compare.solution import Solution, scores
from parity.errors import ParityError
from parity.model.path import neighbours
from parity.model.problem import Problem
from parity.oracle.convergence import DEFAULT_THRESH, implied_residual
from parity.saved.model import GlmnetPath

#: The ratio of one lambda to the next on glmnet's default path is at most this.
_DEFAULT_STEP = 1.1
#: The share of deviance explained, as a model holds it, is reproduced to this by its own data.
_SAME_DEVIANCE = 1e-6


@dataclass(frozen=True)
class RError:
    #: Why its distance from the optimum is not glmnet's usual error. None where it is.
    fault: Difference | None = None
    #: Of the fits on its path that it is read from, and of reading between them.
    convergence: Distance | None = None
    interpolation: Distance | None = None


def with_alpha(side: Side) -> Side:
    """The first lambda of glmnet's own path is that of the lasso over alpha. So it gives an alpha
    that the call names only by a variable, which may be gone or have changed since."""
    model, path = side.model, side.model.path
    if not (path and path.own and len(path.lambdas) > 2):
        return side
    stated = side.options.get("alpha", None if "alpha" in model.lost else 1.0)
    lasso = replace(side, model=replace(model, options=model.options | {"alpha": 1.0})).problem
    if lasso is None or lasso.n != path.rows:
        return side
    from parity.solver.solve import solve

    with suppress(ParityError):
        first = solve(lasso.with_options(lambdas=None, nlambda=1)).lambdas[0]
        alpha = min(float(f"{first / path.lambdas[0]:.6g}"), 1.0)
        if stated is None or abs(alpha / max(stated, 0.001) - 1) > 0.01:
            alpha = 0.0 if alpha < 0.00101 and path.knots[0, :, 1:].any() else alpha
            return replace(side, model=replace(model, options=model.options | {"alpha": alpha}))
    return side


def measure(side: Side) -> RError:
    path, problem, at, name = side.model.path, side.problem, side.model.in_effect, side.name
    assert path and at is not None and side.model.coefs is not None
    if (rows := len(side.training.link)) != path.rows:
        text = f"{name} was fitted to {path.rows:,} rows, and the table has {rows:,}"
        fix = "Give the training rows as --data, and any others as --new-data."
        return RError(Difference("other-rows", f"{text}, so R's own error is unknown.", fix=fix))
    if problem is None or side.optimum is None:
        return RError(_unknown(side))
    above, below, share = (part[0] for part in neighbours(path.lambdas, np.array([at])))
    weights = {k: w for k, w in ((above, share), (below, 1 - share)) if w > 1e-9}
    used = knots(path, list(weights))
    if fault := _other_data(side, problem, path, list(weights)):
        return RError(fault)
    exact, mix = side.optimum.at(used.lambdas).points, np.array(list(weights.values()))
    between = point((mix @ exact.table()).reshape(problem.k, -1), at)
    convergence = distance(problem, point(side.model.coefs, at), between)
    if side.best is None:
        return RError(
            Difference("settings", f"{name}'s problem has no optimum that can be certified.")
        )
    found = RError(
        None, convergence, distance(problem, between, side.best) if mix[1:].size else None
    )
    if (scores(problem, used).kkt > implied_residual(DEFAULT_THRESH, used.coefs)).any():
        return replace(found, fault=_unconverged(side, problem, convergence, 0 in weights))
    coarse = used.lambdas[0] > _DEFAULT_STEP * used.lambdas[-1]
    if coarse and found.interpolation and found.interpolation.coefs > side.tolerance:
        text = (
            f"{name} was not fitted at lambda {at:.6g}. R draws a straight line between its fits "
            f"at {used.lambdas[0]:.6g} and {used.lambdas[1]:.6g}, which are far apart."
        )
        fix = f"Refit {name} with {at:.15g} among its lambdas, or copy its coefficients."
        return replace(found, fault=Difference("lambda-interpolation", text, fix=fix))
    return found


def _unknown(side: Side) -> Difference:
    assert side.model.path
    if "gamma" in side.unknown:
        text = f"{side.name} is a relaxed fit, which is compared only by its coefficients."
        return Difference("settings", text)
    needed = [o for o in side.unknown if o != "alpha" or not side.model.path.own] or side.unknown
    text = f"{side.name} does not hold its {' or '.join(needed)}, so R's own error is unknown."
    flags = " and ".join(f"--{name.replace('_', '-')}" for name in needed)
    where = "" if {"exclude", "lower_limits", "upper_limits"}.isdisjoint(needed) else ", in Python"
    return Difference(
        "settings", text, fix=f"Give {' and '.join(needed) if where else flags}{where}."
    )


def knots(path: GlmnetPath, where: list[int] | slice) -> Solution:
    return Solution(path.lambdas[where], path.knots[where, :, 0], path.knots[where, :, 1:])


def _other_data(
    side: Side, problem: Problem, path: GlmnetPath, used: list[int]
) -> Difference | None:
    """A model holds the deviance of each fit, which only its own data give."""
    # Further down, more columns are in use. There, too, R may have clipped a probability.
    later = np.minimum(used[-1] + np.array([0, 10, 30]), len(path.lambdas) - 1).tolist()
    mild = [k for k in later if np.abs(problem.centred_times(path.knots[[k], :, 1:])).max() < 8]
    where = sorted({*used, *(later if problem.family.least_squares else mild)})
    ours = dev_ratios(problem, knots(path, where))
    worst = int(np.abs(ours - path.dev_ratios[where]).argmax())
    if abs(ours[worst] - (theirs := path.dev_ratios[where[worst]])) <= _SAME_DEVIANCE:
        return None
    text = (
        f"{side.name} was not fitted to this table as it is read here. At lambda "
        f"{path.lambdas[where[worst]]:.4g} it explained {theirs:.5%} of the deviance, and here it "
        f"explains {ours[worst]:.5%}."
    )
    fix = "Give the rows, the response and the weights that it was fitted to"
    columns = ", and check --formula and the order of --levels." if side.model.coded_here else "."
    return Difference("other-data", text, fix=fix + columns)


def _unconverged(side: Side, problem: Problem, error: Distance, first: bool) -> Difference:
    assert side.model.path
    text = f"{side.name} is further from its optimum than glmnet's default convergence allows"
    if first and side.model.path.own and problem.options.alpha < 0.001:
        text = (
            f"{side.name} is read from the first point of a ridge path, where glmnet returns zeros"
        )
        fix = f"Refit {side.name} with its lambda given."
        return Difference("ridge-first-lambda", f"{text}. That is a known defect.", fix=fix)
    fix = f"Refit {side.name} with a smaller thresh, or copy its coefficients."
    return Difference(
        "convergence", f"{text}: a coefficient is off by {error.coefs:.2g}, scaled.", fix=fix
    )
