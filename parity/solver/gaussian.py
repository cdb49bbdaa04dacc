"""Least squares, whose Hessian is one Gram matrix for the whole path.

These are the covariance updates of Friedman, Hastie and Tibshirani (2010, §2.2), with an active-set
method in place of coordinate descent. The Gram matrix squares the condition number, so a doubtful
solution gets iterative refinement against x itself (Björck 1996, §2.9).
"""

from functools import cached_property

import numpy as np

from parity.model.arrays import Array, Index, Mask
from parity.model.certificate import NormalEquations
from parity.model.problem import Problem
from parity.solver.design import column_gram, design_of
from parity.solver.quadratic import Quadratic
from parity.solver.scaling import Block, Scaled

#: A solution is refined where rounding in the Gram matrix could have moved it by more than this.
_ACCURATE = 1e-11
#: On many columns, a block is kept short, since solutions past the end of the path are wasted.
_MANY, _SPAN = 200, 16


def normal_equations(problem: Problem) -> NormalEquations:
    return NormalEquations(column_gram(problem), _cross_products(problem))


def _cross_products(problem: Problem) -> Array:
    family = problem.centred_response[0]
    unit = np.reshape(family.penalty_unit, (-1, 1))
    weighted = family.gradient(np.zeros((1, problem.k, problem.n))) * -(unit**2)
    return problem.centred_transposed_times(weighted)[0] / problem.spread


class Gaussian:
    """Given the normal equations of all the columns, it forms no Gram matrix of its own."""

    def __init__(self, scaled: Scaled) -> None:
        self._scaled, self._equations = scaled, scaled.equations
        self._columns: Index = np.empty(0, np.intp)
        self._gram = np.empty((0, 0))
        self._quadratic: Quadratic | None = None

    @cached_property
    def _gradient(self) -> Array:
        """At b = 0, (K, p)."""
        cross = self._equations.cross if self._equations else _cross_products(self._scaled.problem)
        return cross / -self._scaled.unit

    def solve(self, chosen: Mask, lambdas: Array, known: Block) -> Block:
        scaled, columns = self._scaled, np.flatnonzero(chosen[0])
        lambdas = lambdas[:_SPAN] if len(columns) > _MANY else lambdas
        if self._quadratic is None or not np.array_equal(columns, self._columns):
            self._gram, self._columns = self._gram_of(columns), columns
            self._quadratic = self._model()
        gradient = self._gradient[:, columns].reshape(1, -1)
        start = known.at(lambdas[:1]).on(columns).coefs.ravel()
        found = self._quadratic.minimise(lambdas, 0 * gradient, gradient, start=start)
        coefs = found.points.reshape(len(lambdas), len(chosen), len(columns))
        norms = (np.abs(coefs).sum(axis=2) / scaled.size).max(axis=1)
        if (doubtful := np.finfo(float).eps * norms > _ACCURATE * found.curvatures).any():
            coefs[doubtful] = self._refined(lambdas[doubtful], coefs[doubtful])
        return Block(lambdas, columns, coefs)

    def _model(self) -> Quadratic:
        scaled = self._scaled
        terms = scaled.terms[..., self._columns].reshape(4, -1)
        return Quadratic(self._gram[None], terms, scaled.size if len(scaled.size) > 1 else None)

    def _gram_of(self, columns: Index) -> Array:
        if self._equations:
            gram = self._equations.gram
            return gram if len(columns) == len(gram) else gram[columns].take(columns, axis=1)
        return design_of(self._scaled.problem, columns).gram(self._scaled.family.w)

    def _refined(self, lambdas: Array, coefs: Array) -> Array:
        scaled, (count, k, w), move = self._scaled, coefs.shape, np.inf
        design = design_of(scaled.problem, self._columns)
        while True:
            eta = design.times(coefs.reshape(-1, w)).reshape(count, k, -1)
            by_row = scaled.family.gradient(eta)
            gradients = design.transposed_times(by_row.reshape(count * k, -1)).reshape(count, -1)
            found = self._model().minimise(lambdas, coefs.reshape(count, -1), gradients)
            before, coefs = coefs, found.points.reshape(coefs.shape)
            previous, move = move, np.abs((coefs - before) / scaled.size[:, None]).max()
            # A step gains as many digits as the first solution had, until round-off stops it.
            if not np.sqrt(_ACCURATE) / 100 < move < previous / 2:
                return coefs
