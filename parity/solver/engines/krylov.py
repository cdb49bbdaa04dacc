"""Ridge least squares at every lambda from one Krylov subspace (Lanczos, 1950).

With D = diag(l2), the optimum solves (A + λI) D^½ b = D^-½ c, for A = D^-½ G D^-½ and the pull c
at zero. A shift of A does not change its Krylov subspaces, so one basis serves all the lambdas.
"""

from collections.abc import Callable, Iterator

import numpy as np

from parity.model.arrays import Array, is_sparse, leading
from parity.solver.engines.least_squares import ACCURATE, Sums
from parity.solver.kernels import L1, L2, LOWER
from parity.solver.scaled import Block, Null, Scaled

_PIECE = 20  # lambdas mapped back and checked at a time


def suits_krylov(scaled: Scaled) -> bool:
    """One response, and a ridge term alone on each of more than a few columns."""
    problem = scaled.problem
    if (
        not problem.family.least_squares
        or problem.k > 1
        or problem.p < 64
        or scaled.terms[L1].any()
    ):
        return False
    terms = scaled.terms[:, 0, scaled.usable]
    return bool(terms[L2].all() and np.isinf(terms[LOWER:]).all())


def walk_krylov(scaled: Scaled, null: Null, sums: Sums | None, lambdas: Array) -> Iterator[Block]:
    """The optimum at the first lambdas, for as long as the products themselves confirm it."""
    problem, l2, lambdas = scaled.problem, scaled.terms[L2, 0], lambdas[lambdas > 0]
    pull = null.pull[0] * scaled.usable
    if not (len(lambdas) and pull.any()):
        return
    roots = np.divide(1, np.sqrt(l2), out=np.zeros(problem.p), where=scaled.usable)
    times, least = _gram_times(scaled, sums), l2[scaled.usable].min()
    # A residual that small leaves both the pulls and the slopes accurate.
    residual = ACCURATE / 10 * min(lambdas[-1] * np.sqrt(least), 1 / np.sqrt(l2.max()))
    limit = min(64 + min(problem.x.shape) // 4, problem.p)
    basis, images = _lanczos(
        lambda q: times(q * roots) * roots, pull * roots, lambdas[-1], residual, limit
    )
    values, vectors = np.linalg.eigh(basis @ images.T)
    basis *= roots
    images *= np.sqrt(l2)
    mixes = (basis @ pull @ vectors) / (np.maximum(values, 0) + lambdas[:, None]) @ vectors.T
    for first in range(0, len(lambdas), _PIECE):
        some, mix = lambdas[first : first + _PIECE], mixes[first : first + _PIECE]
        slopes, left = mix @ basis, pull - mix @ images
        explained = np.einsum("lj,lj->l", slopes, left) + slopes @ pull
        loss = np.maximum(null.baseline - explained * scaled.loss_unit / 2, 0)
        levels = null.block.levels.repeat(len(some), axis=0)
        block = Block(some, np.arange(problem.p), slopes[:, None], levels, loss)
        left -= slopes * l2 * some[:, None]
        # The curvature is at least the ridge term's. Rounding grows with the sizes that cancel.
        error = np.sqrt(np.einsum("lj,lj->l", left, left))
        error += np.finfo(float).eps * np.sqrt(np.einsum("lj,lj->l", slopes, slopes))
        if confirmed := leading(error <= ACCURATE * np.minimum(some * least, 1)):
            yield block[:confirmed]
        if confirmed < len(some):
            return


def _gram_times(scaled: Scaled, sums: Sums | None) -> Callable[[Array], Array]:
    """b ↦ G b, through x unless forming G takes less time than some dozens of passes over it."""
    design, w, (n, p) = scaled.design, scaled.problem.family.w, scaled.problem.x.shape
    if sums or (p <= min(n, 1500) and not is_sparse(design.x)):
        return (sums.gram if sums else design.gram(w)).dot
    return lambda b: design.pull(design.times(b[None, None]) * w)[0, 0]


def _lanczos(
    times: Callable[[Array], Array], start: Array, lam: float, residual: float, limit: int
) -> tuple[Array, Array]:
    """An orthonormal basis in which (A + λI) x = start leaves this residual, and its images."""
    basis, images = np.empty((2, 16, len(start)))
    vector, left, pivot = start, 1.0, 1.0
    for k in range(limit + 1):
        size = float(np.sqrt(vector @ vector))
        left *= size / pivot  # by the Cholesky factor of the tridiagonal matrix
        if not left > residual or k == limit:
            break
        if k == len(basis):
            basis, images = (np.concatenate([rows, rows]) for rows in (basis, images))
        basis[k] = vector / size
        vector = images[k] = times(basis[k])
        pivot = max(float(vector @ basis[k]) + lam - (size**2 / pivot if k else 0), lam)
        for _ in range(2):  # the second pass takes off the rounding error
            vector = vector - basis[: k + 1] @ vector @ basis[: k + 1]
    return basis[:k], images[:k]
