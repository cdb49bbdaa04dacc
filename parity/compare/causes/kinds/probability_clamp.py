"""probability-clamp: fitted probabilities are kept further from 0 and 1 than glmnet keeps them."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.interface import COMMON, Cause, Form, Hypothesis, Recomputed
from parity.compare.causes.kinds.prediction import own_predictions
from parity.compare.causes.refit import always, on_same_support
from parity.compare.causes.stationarity import Equations
from parity.compare.comparison import Comparison
from parity.model.arrays import Array
from parity.model.families.binomial import Logit
from parity.model.families.multinomial import Multinomial
from parity.model.problem import Problem

CLAMP = Form(
    "probability-clamp/pmin",
    "Your probabilities are clamped at {value} from 0 and 1, and glmnet's at 1e-09",
    "clamp them at 1e-09 or not at all; a port of glmnet calls this constant pmin",
    COMMON,
)
_BOUNDS = tuple(10.0**-power for power in range(2, 9))
_Clamp = Callable[[Array], Array]


def _clipped(p: Array, bound: float) -> Array:
    return np.clip(p, bound, 1 - bound)


def _rounded_off(p: Array, bound: float) -> Array:
    return np.where(p < bound, 0, np.where(p > 1 - bound, 1, p))


def _reached(problem: Problem, eta: Array) -> list[float]:
    """The usual bounds that some fitted probability is beyond."""
    if not isinstance(problem.family, (Logit, Multinomial)):
        return []
    p = problem.family.mean(eta)
    return [bound for bound in _BOUNDS if np.minimum(p, 1 - p).min() < bound]


def extensions(fit: CandidateFit, h: Hypothesis) -> Iterator[Hypothesis]:
    """The clamp that leaves the least residual, if that is far less than without one."""
    problem, answer = h.problem, h.answer
    if h.fitted or not (bounds := _reached(problem, problem.eta(answer.intercepts, answer.coefs))):
        return

    def residual(posed: Problem) -> float:
        penalty = posed.penalty
        return float(
            np.linalg.norm(Equations.of(posed, [answer]).residuals(penalty.l1, penalty.l2))
        )

    ways = product(bounds, (_clipped, _rounded_off))
    posed = [(_clamped(problem, partial(way, bound=bound)), bound) for bound, way in ways]
    best, bound = min(posed, key=lambda pair: residual(pair[0]))
    if residual(best) < 0.1 * residual(problem):
        solve = always(on_same_support(best, answer))
        yield h.adding(
            CLAMP, problem=best, solve=solve, values={**h.values, CLAMP.key: bound}, r=None
        )


def _clamped(problem: Problem, clamp: _Clamp) -> Problem:
    own, family = problem.family, copy(problem.family)

    def gradient(eta: Array) -> Array:
        p = own.mean(eta)
        return own.gradient(eta) + (clamp(p) - p) * own.w

    vars(family)["gradient"] = gradient
    return replace(problem, family=family)


def _in_the_deviance(c: Comparison) -> Iterator[Recomputed]:
    from parity.compare.implied import dev_ratios, null_loss

    problem, given = c.problem, c.answer.arrays["dev_ratio"]
    eta = problem.eta(c.ours.intercepts, c.ours.coefs)
    if problem.family.is_object or given.shape != c.ours.lambdas.shape:
        return
    if bounds := _reached(problem, eta):
        own, null = dev_ratios(problem, c.ours), null_loss(problem)
        observed, fitted = problem.family.observed_and_fitted(eta)
        for bound in bounds:
            gained = observed * np.log(_clipped(fitted, bound) / np.fmax(fitted, 1e-300))
            values = own + gained.sum(axis=1) @ problem.family.w / null
            yield replace(Recomputed.of(CLAMP, "dev_ratio", given, own, values), value=bound)


def _in_predictions(c: Comparison) -> Iterator[Recomputed]:
    if c.problem.family.classes and (own := own_predictions(c)):
        for bound in _BOUNDS:
            given, values = c.answer.arrays["response"], _clipped(own[1], bound)
            yield replace(Recomputed.of(CLAMP, "response", given, own[1], values), value=bound)


CAUSE = Cause(
    (CLAMP,),
    "glmnet: the clamp moves the fit wherever the classes are nearly separable",
    extensions=extensions,
    quantities={"dev_ratio": _in_the_deviance, "response": _in_predictions},
)
