"""Least squares without a fold, by subtracting the fold's sums from those of all rows.

The sums are of w a aᵀ, where a row's a = (x − centre, y − offset − origin, 1). On wide data only
the diagonal and the last row are taken, which give the moments.
"""

from dataclasses import dataclass, replace

import numpy as np

from parity.errors import InputError
from parity.model import families
from parity.model.arrays import Array, Index, is_sparse
from parity.model.certificate import NormalEquations
from parity.model.columns import Moments, moments
from parity.model.families.least_squares import LeastSquares
from parity.model.penalty import glmnet_penalty
from parity.model.problem import Problem
from parity.solver.cv.threads import in_order
from parity.solver.methods import has_few_columns
from parity.solver.sequence import min_ratio

#: A column must keep this share of its mean square, or the subtraction would lose digits.
_KEPT = 0.1
#: An error from the sums must be this share of its terms, which leaves it eleven digits.
_UNCANCELLED = 1e-5
_CHUNK = 1 << 16  # entries gathered at a time


def subtracts(problem: Problem, folds: int) -> bool:
    """Idle rows slow a wide fit down, by more than a copy would if there are few folds."""
    plain = problem.family.least_squares and not problem.options.relax and not is_sparse(problem.x)
    return plain and (has_few_columns(problem) or folds >= 5)


def shifted(problem: Problem) -> Problem:
    """The problem on its `near_zero` x, so that the folds share one copy at most."""
    x, centre = problem.near_zero
    if x is problem.x:
        return problem
    return replace(problem, x=x, moments=replace(problem.moments, mean=centre))


def without(problem: Problem, held: Index, known: Moments | None = None) -> Problem:
    """The problem with no weight on these rows, and the lambdas of one that lacks them."""
    given, n = problem.options.weights, problem.n
    weights = np.ones(n) if given is None else given.copy()
    weights[held] = 0.0
    if not weights.any():
        raise InputError("weights are all zero")
    ratio = min_ratio(problem.options, n - len(held), problem.p)
    options = replace(problem.options, weights=weights, lambda_min_ratio=ratio)
    family = families.bind(problem.y, n, options)
    columns = known or _moments_without(problem, held, family.w)
    penalty = glmnet_penalty(options, family, columns)
    return replace(problem, options=options, family=family, moments=columns, penalty=penalty)


def _moments_without(problem: Problem, held: Index, remaining: Array) -> Moments:
    """By subtraction, but for the columns whose spread lies mostly in the held rows."""
    whole, w = problem.moments, problem.family.w[held]
    mass, part = 1 - w.sum(), problem.x[held]
    if mass < _KEPT:
        return moments(problem.x, remaining, problem.names)
    part -= whole.mean
    move = w @ part / mass
    variance = (whole.sd**2 - w @ np.square(part, out=part)) / mass - move**2
    mean, sd = whole.mean - move, np.sqrt(np.maximum(variance, 0)) * ~whole.constant
    constant = whole.constant.copy()
    lost = np.flatnonzero(~constant & ~(mass * variance > _KEPT * whole.sd**2))
    if len(lost):
        exact = moments(problem.x[:, lost], remaining, problem.names)
        mean[lost], sd[lost], constant[lost] = exact.mean, exact.sd, exact.constant
    return Moments(mean, sd, constant)


@dataclass(frozen=True, eq=False)
class FoldSums:
    """The sums of all rows, and of each fold if there is room to keep them."""

    problem: Problem
    folds: list[Index]
    target: Array  # (n, K): y − offset − origin
    origin: Array  # (K,)
    total: Array
    kept: list[Array]

    @classmethod
    def of(cls, problem: Problem, folds: list[Index], threads: int) -> "FoldSums":
        family, _, origin = problem.centred_response
        assert isinstance(family, LeastSquares)
        target = family.targets.T
        roomy = len(folds) * problem.p**2 <= max(problem.x.size / 2, _CHUNK)
        kept = in_order(lambda i: _sums(problem, target, folds[i]), len(folds) * roomy, threads)
        total = sum(kept[1:], kept[0]) if roomy else _sums(problem, target, np.arange(problem.n))
        return cls(problem, folds, target, origin, total, kept)

    def held(self, fold: int) -> Array:
        return self.kept[fold] if self.kept else _sums(self.problem, self.target, self.folds[fold])

    def whole(self) -> NormalEquations:
        return self._standardised(self.total.copy(), self.problem.spread)

    def without(
        self, base: Problem, fold: int, held: Array
    ) -> tuple[Problem, NormalEquations | None]:
        """`base`, the problem or its `shifted` form, without a fold; and its sums, if accurate."""
        p, rest = base.p, self.total - held
        mass, constant = rest[-1, -1], base.moments.constant
        squares = rest.diagonal()[:-1] * mass - rest[-1, :-1] ** 2
        accurate = squares >= _KEPT * mass * self.total.diagonal()[:-1]
        accurate[:p] |= constant
        if not (mass >= _KEPT and accurate.all()):
            return without(base, self.folds[fold]), None
        sd = np.sqrt(np.where(constant, 0.0, squares[:p])) / mass
        columns = Moments(base.centre + rest[-1, :p] / mass, sd, constant)
        training = without(base, self.folds[fold], columns)
        return training, self._standardised(rest, training.spread)

    def squared_errors(
        self, base: Problem, held: Array, columns: Index, table: Array
    ) -> Array | None:
        """The held rows' mean squared error, (L,), under coefficients (L, w + 1, [K]) for `base`.

        None if the fit is so close that the terms cancel.
        """
        p, k = base.p, base.k
        table = table.reshape(len(table), -1, k).transpose(0, 2, 1)
        factors = np.zeros((len(table), k, len(held)))  # of a, in the error
        factors[..., columns], factors[..., p:-1] = table[..., 1:], -np.eye(k)
        factors[..., -1] = table[..., 0] + table[..., 1:] @ base.centre[columns] - self.origin
        flat = factors.reshape(-1, len(held))
        errors = np.einsum("ij,ij->i", flat @ held, flat).reshape(-1, k).sum(axis=1)
        terms = (np.square(flat) @ held.diagonal()).reshape(-1, k).sum(axis=1)
        return errors / held[-1, -1] if (errors > _UNCANCELLED * terms).all() else None

    def _standardised(self, sums: Array, spread: Array) -> NormalEquations:
        """It overwrites `sums`."""
        p, mass = len(spread), sums[-1, -1]
        if self.problem.intercept:
            sums -= sums[-1, :, None] * (sums[-1] / mass)
        inverse = 1 / spread / np.sqrt(mass)
        cross = sums[p:-1, :p] * (inverse / np.sqrt(mass))
        return NormalEquations(sums[:p, :p] * (inverse[:, None] * inverse), cross)


def _sums(problem: Problem, target: Array, rows: Index) -> Array:
    p, w = problem.p, problem.family.w[rows]
    size, even = p + target.shape[1] + 1, w.min() == w.max()
    sums, height = np.zeros((size, size)), max(_CHUNK // size, min(2 * size, len(problem.x) // 8))
    for start in range(0, len(rows), height):
        some = rows[start : start + height]
        part = np.empty((len(some), size))
        np.subtract(problem.x[some], problem.centre, out=part[:, :p])
        part[:, p:-1], part[:, -1] = target[some], 1.0
        if not even:
            part *= np.sqrt(w[start : start + height, None])
        sums += part.T @ part
    return sums * w[0] if even else sums
