"""Least squares without some rows, by subtracting their part from one Gram matrix."""

from dataclasses import replace

import numpy as np

from parity.model import families
from parity.model.arrays import Array, Mask, is_sparse
from parity.model.columns import Moments
from parity.model.penalty import glmnet_penalty
from parity.model.problem import Problem
from parity.solver.least_squares import takes_all_columns
from parity.solver.scaled import design_of

#: A column must keep this share of its mean square, or the subtraction would lose digits.
_KEPT = 0.1


class Downdates:
    """The Gram matrix of a problem's standardised columns, and those of its training sets."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._w = problem, problem.family.w
        self._design, self._centre = design_of(problem)
        self.gram = self._design.gram(self._w)
        self._mean = self._design.pull(self._w[None, None])[0, 0]

    @staticmethod
    def suit(problem: Problem) -> bool:
        plain = problem.family.least_squares and not problem.options.relax
        return plain and not is_sparse(problem.x) and takes_all_columns(problem)

    def without(self, held: Mask) -> tuple[Problem, Array] | None:
        """The problem with no weight on these rows, and its Gram matrix; None if it is unsafe."""
        problem, design, w = self._problem, self._design, self._w[held]
        mass, constant = 1 - w.sum(), problem.moments.constant
        if mass < _KEPT or problem.n - len(w) < problem.p:  # which changes the default lambdas
            return None
        z = (design.x[held] - design.centre) / design.spread
        mean, rooted = (self._mean - w @ z) / mass, z * np.sqrt(w)[:, None]
        gram = (self.gram - rooted.T @ rooted) / mass
        variance = np.where(constant, 0.0, gram.diagonal() - mean**2)
        if not (constant | (mass * variance >= _KEPT)).all():
            return None
        spread = design.spread
        moments = Moments(self._centre + mean * spread, np.sqrt(variance) * spread, constant)
        weights = problem.options.weights
        options = replace(
            problem.options, weights=np.where(held, 0.0, 1 if weights is None else weights)
        )
        family = families.bind(problem.y, problem.n, options)
        penalty = glmnet_penalty(options, family, moments)
        training = replace(
            problem, options=options, family=family, moments=moments, penalty=penalty
        )
        if problem.intercept:
            gram -= mean[:, None] * mean
        ratio = spread / training.spread
        gram *= ratio[:, None] * ratio
        return training, gram
