"""class-coding: the classes are flipped, reordered, set against a reference, or fitted apart."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace

import numpy as np

from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.interface import (
    RARE,
    Cause,
    Change,
    Form,
    Hypothesis,
    Misreport,
    Recast,
    Trial,
)
from parity.compare.causes.refit import refit
from parity.compare.solution import Solution
from parity.model.arrays import Array
from parity.model.families.multinomial import Multinomial
from parity.model.problem import Problem

_SAME = "either: it is the same model, stated in another way"
FLIPPED = Form(
    "class-coding/flipped",
    "Your fit models the other outcome, as when the two labels are in the other order, so its "
    "signs are flipped",
    "negate the intercept and every slope; glmnet models the second of the sorted labels, or "
    "for Cox the hazard",
    trust=_SAME,
    incidental=True,
)
ORDER = Form(
    "class-coding/order",
    "Your classes or responses are in another order",
    "return the classes in sorted order, and responses in the order given",
    RARE,
    _SAME,
)
REFERENCE = Form(
    "class-coding/reference",
    "Your coefficients are differences from a reference class or from the classes' mean, which "
    "gives the same probabilities as glmnet's",
    "to compare, subtract glmnet's coefficients of that class from those of every class",
    trust=_SAME,
)
ONE_VS_REST = Form(
    "class-coding/one-vs-rest",
    "Your fit is a separate logistic regression for each class, and glmnet's is one softmax model",
    "fit the multinomial likelihood, and not each class against the rest",
    2.0,
)


def changes(fit: CandidateFit) -> Iterator[Change]:
    problem = fit.problem
    family = problem.family
    if problem.k == 1 and (family.classes or not family.has_intercept):
        yield Misreport(
            FLIPPED, lambda a: Solution(a.lambdas, -a.intercepts, -a.coefs), {"negated": True}
        )
        uneven = problem.options.changed().keys() & {"offset", "lower_limits", "upper_limits"}
        if family.classes and (uneven or family.spec.link == "cloglog"):
            yield Recast(FLIPPED, "classes", _other_class, r=None)
    if problem.k > 1:
        ours, theirs = (s.coefs[-1] * problem.spread for s in (fit.answer, fit.optimum))
        order = np.square(theirs[:, None] - ours).sum(axis=2).argmin(axis=1)
        if len(set(order)) == problem.k and (order != np.arange(problem.k)).any():
            yield Misreport(
                ORDER, lambda a: Solution(a.lambdas, a.intercepts[:, order], a.coefs[:, order])
            )
    if isinstance(family, Multinomial) and not family.grouped and problem.options.offset is None:
        yield Recast(ONE_VS_REST, "classes", _each_class_apart, r=None, solve=_solve_apart)


def amendments(fit: CandidateFit, trial: Trial) -> Iterator[Hypothesis]:
    """The likelihood cannot see a shift that all classes share, so any such shift is allowed."""
    h = trial.hypothesis
    if h.problem.k > 1 and h.problem.family.coupled and trial.slopes > fit.tolerance:
        shift = (h.answer.coefs - trial.refit.coefs).mean(axis=1, keepdims=True)
        if np.abs(shift * h.problem.spread).max() > 0.5 * trial.slopes:
            slack = replace(
                h.slack, coefs=h.slack.coefs + h.slack.coefs.mean(axis=1, keepdims=True)
            )
            coefs = h.answer.coefs - shift
            coefs[
                (trial.refit.coefs == 0) & (np.abs(coefs) <= slack.coefs + 1e-12 * np.abs(shift))
            ] = 0
            yield h.adding(REFERENCE, answer=replace(h.answer, coefs=coefs), slack=slack, r=None)


def _other_class(problem: Problem) -> Problem:
    y = 1 - problem.y if problem.y.ndim == 1 else problem.y[:, ::-1]
    return Problem.build(problem.x, y, problem.names, **problem.options.changed())


class _Apart(Multinomial):
    """As much of K separate logistic likelihoods as scoring an answer needs."""

    coupled = False

    def mean(self, eta: Array) -> Array:
        return 1 / (1 + np.exp(-eta))

    def null_eta(self) -> Array:
        return np.log(self.prevalence / (1 - self.prevalence))

    def loss(self, eta: Array) -> Array:
        return (np.logaddexp(0, eta) - self.shares * eta).sum(axis=1) @ self.w

    def gradient(self, eta: Array) -> Array:
        return (self.mean(eta) - self.shares) * self.w

    def hessian_times(self, eta: Array, directions: Array) -> Array:
        return self.curvature(eta) * directions

    def identified(self, change: Array) -> Array:
        return change


def _each_class_apart(problem: Problem) -> Problem:
    family = copy(problem.family)
    family.__class__ = _Apart
    return replace(problem, family=family)


def _solve_apart(problem: Problem, lambdas: Array) -> Solution:
    family, fits = problem.family, []
    assert isinstance(family, Multinomial)
    for share in family.shares:
        binary = Problem.build(
            problem.x, np.column_stack([1 - share, share]), family="binomial", weights=family.w
        )
        options = replace(problem.options, family="binomial")
        fits.append(refit(replace(problem, options=options, family=binary.family), lambdas))
    return Solution(
        lambdas, np.hstack([f.intercepts for f in fits]), np.hstack([f.coefs for f in fits])
    )


CAUSE = Cause((FLIPPED, ORDER, REFERENCE, ONE_VS_REST), changes=changes, amendments=amendments)
