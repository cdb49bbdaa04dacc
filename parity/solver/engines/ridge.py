"""Ridge with more columns than rows, by one decomposition for the whole path.

With D = diag(l2), the optimum is β = D⁻¹ xᵀ a for some a of length n.
If x D⁻¹ xᵀ = U S Uᵀ, then θ = S^½ Uᵀ a solves a ridge problem of any family on the n columns U S^½.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from parity.model.arrays import Array, Mask, is_sparse, leading
from parity.model.columns import moments
from parity.model.penalty import Penalty
from parity.solver.engines.choice import engine_for
from parity.solver.kernels import L1, L2, LOWER, UPPER
from parity.solver.scaled import ACCEPTED, Block, Scaled
from parity.solver.walk import walk

_MOST_ROWS = 4000
_PIECE = 20  # lambdas mapped back and checked at a time


def rotates(scaled: Scaled) -> bool:
    """Is this a ridge problem without limits that has far fewer rows than penalised columns?"""
    n, terms = scaled.problem.n, scaled.terms[:, 0]
    if n > _MOST_ROWS or scaled.problem.p < max(1.5 * n, 64) or terms[L1].any():
        return False
    x = scaled.problem.x
    if is_sparse(x) and n**3 > 700 * scaled.problem.k * (x.nnz + 10 * x.shape[1]):
        return False  # the eigenvectors would cost more than descent
    penalised = _penalised(scaled)
    unlimited = np.isinf(terms[[LOWER, UPPER]][:, penalised]).all()
    return bool(
        unlimited and np.count_nonzero(penalised) > n > np.count_nonzero(scaled.unpenalised)
    )


def walk_rotated(scaled: Scaled, lambdas: Array) -> Iterator[Block]:
    """The optimum at the first lambdas, for as long as x itself confirms it."""
    problem, penalised = scaled.problem, _penalised(scaled)
    inverse = np.divide(1, scaled.terms[L2, 0], out=np.zeros(problem.p), where=penalised)
    values, vectors = np.linalg.eigh(scaled.design.outer(inverse))
    kept = values > 1e-14 * values[-1]
    roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
    small = _reduced(scaled, vectors * roots)
    engine, everything = engine_for(small), np.arange(problem.p)
    blocks = walk(small, engine, engine.null(), lambdas[lambdas > 0])
    for block in (b[i : i + _PIECE] for b in blocks for i in range(0, len(b.lambdas), _PIECE)):
        theta = block.on(np.arange(small.problem.p)).slopes / small.design.spread
        slopes = scaled.design.pull(theta[..., : len(roots)] / roots @ vectors.T)
        slopes *= inverse
        slopes[..., scaled.unpenalised] = theta[..., len(roots) :]
        found = replace(block, columns=everything, slopes=slopes)
        if confirmed := leading(_violations(scaled, found, small, block) <= ACCEPTED):
            yield found[:confirmed]
        if confirmed < len(found.lambdas):
            return


def _penalised(scaled: Scaled) -> Mask:
    return scaled.usable & ~scaled.unpenalised


def _reduced(scaled: Scaled, rotated: Array) -> Scaled:
    """The problem on the rotated columns, followed by the unpenalised ones."""
    problem, free = scaled.problem, np.flatnonzero(scaled.unpenalised)
    rows = np.empty((len(free), problem.n))
    scaled.design.dense(free, out=rows)
    x = np.column_stack([rotated, rows.T])
    ones, spread = np.ones(rotated.shape[1]), problem.spread[free]
    strength = scaled.loss_unit / (scaled.unit / problem.family.penalty_unit).flat[0] ** 2
    penalty = Penalty(
        l1=np.zeros(x.shape[1]),
        l2=np.append(strength * ones, 0 * spread),
        lower=np.append(-np.inf * ones, problem.penalty.lower[free] * spread),
        upper=np.append(np.inf * ones, problem.penalty.upper[free] * spread),
    )
    columns = moments(x, problem.family.w, problem.names)
    return Scaled.of(replace(problem, x=x, moments=columns, penalty=penalty))


def _violations(scaled: Scaled, block: Block, small: Scaled, solved: Block) -> Array:
    """How far the penalised columns are from optimal, or eta from that of the reduced problem."""
    problem = scaled.problem
    eta = scaled.design.times(block.slopes)
    drift = eta - small.design.times(solved.on(np.arange(small.problem.p)).slopes)
    eta = scaled.eta(eta + block.levels[..., None])
    pulls = scaled.design.pull(problem.family.gradient(eta) * scaled.residual_factor)
    pulls -= block.slopes * scaled.terms[L2] * block.lambdas[:, None, None]
    pulls *= _penalised(scaled)
    worst = np.maximum(np.abs(pulls, out=pulls).max(axis=2), np.abs(drift).max(axis=2))
    return (worst / scaled.size.T).max(axis=1)
