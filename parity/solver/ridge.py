"""Ridge without limits, by one eigendecomposition for the whole path.

With D = diag(l2), the principal components of z D^−½ have a diagonal Gram matrix and a penalty that
treats them alike. There are at most n, however many columns x has (Hastie and Tibshirani 2004).
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from parity.model.arrays import Array, Index, Mask
from parity.model.problem import Problem
from parity.solver.design import DenseDesign, column_gram, design_of, row_gram
from parity.solver.iteration import iterate
from parity.solver.kernels import L2
from parity.solver.scaling import Block, Scaled
from parity.solver.working_set import WorkingSet

#: An eigenvalue below this share of the largest is round-off.
_NULL = 1e-14
#: The lambdas that share one diagonal.
_SPAN = 25
#: Steps on a diagonal are cheap, so many are allowed before a Hessian is formed.
_MOST_STEPS = 100


class ClosedFormRidge:
    """Least squares from its normal equations, with every column penalised."""

    def __init__(self, scaled: Scaled) -> None:
        assert scaled.equations
        self._values, self._loadings = _loadings(scaled.equations.gram, _inverse_penalty(scaled))
        self._cross = scaled.equations.cross / scaled.unit @ self._loadings.T

    def solve(self, chosen: Mask, lambdas: Array, known: Block) -> Block:
        """Those lambdas that keep the condition number under 1e5, and so eleven digits."""
        lambdas = lambdas[self._values[0] + lambdas > 1e-5 * self._values[-1]]
        scores, p = self._cross / (self._values + lambdas[:, None, None]), len(self._values)
        coefs = scores.reshape(-1, p) @ self._loadings
        return Block(lambdas, np.arange(p), coefs.reshape(scores.shape))


class RotatedRidge:
    """Any family, on the components followed by the unpenalised columns.

    Their Hessian is so near to diagonal that Newton steps need only its diagonal.
    """

    def __init__(self, scaled: Scaled) -> None:
        problem, inverse = scaled.problem, _inverse_penalty(scaled)
        self._scaled, self._free = scaled, np.flatnonzero(scaled.unpenalised)
        rotation = _by_rows if problem.n < problem.p else _by_columns
        values, components, self._slopes = rotation(problem, inverse)
        free = design_of(problem, self._free).dense()
        terms = scaled.terms[..., np.append(np.full(len(values), inverse.argmax()), self._free)]
        terms[L2, :, : len(values)] = 1 / values
        design, every = DenseDesign(np.vstack([components, free])), np.full(terms.shape[1:], True)
        self._set = WorkingSet(replace(scaled, terms=terms), every, design)
        self._rank = len(values)
        self._known: Block | None = None

    @np.errstate(all="ignore")
    def solve(self, chosen: Mask, lambdas: Array, known: Block) -> Block:
        working, problem, rank, lambdas = (
            self._set,
            self._scaled.problem,
            self._rank,
            lambdas[:_SPAN],
        )
        if self._known is None:
            start = np.zeros((1, problem.k, len(working.columns)))
            start[..., rank:] = known.on(self._free).coefs[-1]
            self._known = Block(np.full(1, np.inf), working.columns, start)
        points = working.guesses(self._known, lambdas)
        curvature = working.family.curvature(working.eta(points[len(points) // 2][None]))[0]
        if working.family.shift_invariant:  # alike for all classes, so that their mean stays put
            curvature[:] = curvature.sum(axis=0) / (problem.k - 1)
        ridge = lambdas[:, None] * working.terms[L2]
        diagonal = working.design.moments(curvature[..., None])[1].ravel()
        diagonal = diagonal / self._scaled.loss_unit + ridge

        def step(rows: Index, points: Array) -> tuple[Array, Array]:
            steps = (working.gradient(working.eta(points)) + ridge[rows] * points) / diagonal[rows]
            return points - steps, np.abs(steps).max(axis=1)

        count, _ = iterate(points, step, working.terms, self._scaled.tolerance, _MOST_STEPS)
        if not count:
            return known[:0]
        self._known = found = working.block(lambdas[:count], points[:count])
        coefs = np.zeros((count, problem.k, problem.p + 1))
        coefs[..., :-1] = self._slopes(found.coefs[..., :rank])
        coefs[..., self._free] = found.coefs[..., rank:]
        return Block(found.lambdas, np.arange(problem.p + 1), coefs)


#: Eigenvalues (r,); components (r, n), each with a mean square of 1; and the map from their
#: coefficients, (B, K, r), to those of z, (B, K, p).
_Rotation = tuple[Array, Array, Callable[[Array], Array]]


def _by_columns(problem: Problem, inverse: Array) -> _Rotation:
    values, loadings = _loadings(column_gram(problem), inverse)
    kept = values > _NULL * values[-1]
    loadings = loadings[kept] / np.sqrt(values[kept, None])
    components = design_of(problem, np.arange(problem.p)).times(loadings)
    return values[kept], components, lambda scores: np.tensordot(scores, loadings, 1)


def _by_rows(problem: Problem, inverse: Array) -> _Rotation:
    """Component r is z D⁻¹ zᵀ dualsᵣ."""
    roots = np.sqrt(problem.family.w)
    values, vectors = np.linalg.eigh(row_gram(problem, inverse) * roots * roots[:, None])
    kept = values > _NULL * values[-1]
    values, vectors = values[kept], vectors.T[kept]
    duals, factors = vectors * roots / values[:, None], inverse / problem.spread

    def slopes(scores: Array) -> Array:
        return problem.centred_transposed_times(np.tensordot(scores, duals, 1)) * factors

    return values, np.divide(vectors, roots, out=np.zeros_like(vectors), where=roots > 0), slopes


def _loadings(gram: Array, inverse: Array) -> tuple[Array, Array]:
    """The eigenvalues of D^−½ gram D^−½, and its eigenvectors times D^−½, as rows."""
    roots = np.sqrt(inverse)
    values, vectors = np.linalg.eigh(gram * roots * roots[:, None])
    return values, vectors.T * roots


def _inverse_penalty(scaled: Scaled) -> Array:
    """D⁻¹, (p,), with 0 for a column that is unpenalised or left out."""
    l2, penalised = scaled.terms[L2, 0, :-1], (scaled.usable & ~scaled.unpenalised)[:-1]
    return np.divide(1, l2, out=np.zeros(len(l2)), where=penalised)
