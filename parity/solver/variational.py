"""Wide least squares with the group penalty, by Newton steps on the groups' norms.

Since ‖b‖ is the least of (‖b‖²/η + η) / 2 over η ≥ 0, the fit is a ridge regression for given norms
η, and an n × n system solves that. What remains is smooth and convex, with one unknown for each
group (Bach, Jenatton, Mairal and Obozinski 2012, §5). With a = λ l1, r = λ l2,
dⱼ = ηⱼ / (aⱼ + rⱼηⱼ) and M = I + z diag(d) zᵀ, it is

    f(η) = ½ tr(yᵀ M⁻¹ y) + ½ Σⱼ aⱼηⱼ,    and bⱼ = dⱼ gⱼ, where g = zᵀ M⁻¹ y.

Here z and y are weighted by the roots of the rows' weights.
"""

from functools import partial

import numpy as np

from parity.model.arrays import Array, Index, Mask
from parity.model.families.least_squares import LeastSquares
from parity.solver.iteration import iterate
from parity.solver.kernels import L1, L2, UPPER
from parity.solver.quadratic import Quadratic
from parity.solver.scaling import Block, Scaled
from parity.solver.working_set import WorkingSet

#: A Hessian serves the next lambda too, until a lambda takes more steps than this.
_FEW_STEPS = 5
#: A KKT violation below this share of the L1 term is near enough for an old Hessian.
_NEAR = 0.05
_MOST_STEPS = 30


def suits_norms(scaled: Scaled, chosen: Mask) -> bool:
    """The Gram matrix turns singular, and conjugate gradients slow, as the groups outnumber n."""
    family, n = scaled.family, scaled.problem.n
    plain = not (scaled.limited or scaled.unpenalised.any())
    wide = np.count_nonzero(chosen[0]) > max(n, 100) and scaled.terms[L1, 0, chosen[0]].all()
    return bool(family.least_squares and family.grouped and plain and wide)


class GroupNorms:
    def __init__(self, scaled: Scaled) -> None:
        assert isinstance(scaled.family, LeastSquares)
        self._scaled, self._roots = scaled, np.sqrt(scaled.family.w)
        self._y = scaled.family.targets * self._roots

    @np.errstate(all="ignore")
    def solve(self, chosen: Mask, lambdas: Array, known: Block) -> Block:
        working, start = WorkingSet(self._scaled, chosen), known
        norms = _Norms(working.design.dense() * self._roots, self._y, working)
        points: list[Array] = []
        for lam in lambdas[lambdas > 0]:
            guess = working.table(working.guesses(start, np.array([lam])))
            eta = np.linalg.norm(guess, axis=1)
            step, tolerance = partial(norms.step, lam), self._scaled.tolerance
            for _ in range(_MOST_STEPS):  # far from the optimum, each step needs its own Hessian
                eta, violation = step(np.zeros(1, np.intp), eta)
                if not violation[0] > _NEAR * lam * working.terms[L1].max():
                    break
                norms.quadratic = None
            converged, steps = iterate(eta, step, norms.limits, tolerance, _MOST_STEPS, steady=True)
            if not converged:
                break
            if steps > _FEW_STEPS:
                norms.quadratic = None
            points.append(norms.coefs(lam, eta[0]))
            start = start.followed_by(working.block(np.array([lam]), points[-1][None]))
        return working.block(lambdas[: len(points)], np.reshape(points, (-1, chosen.sum())))


class _Norms:
    """f and its derivatives, for zᵀ (w, n) and yᵀ (K, n)."""

    def __init__(self, z: Array, y: Array, working: WorkingSet) -> None:
        self._z, self._y = z, y
        self._l1, self._l2 = working.terms[[L1, L2], : len(z)]
        #: The terms of a `Quadratic` in η: no penalty, and η ≥ 0.
        self.limits = np.zeros((4, len(z)))
        self.limits[UPPER] = np.inf
        self.quadratic: Quadratic | None = None

    def step(self, lam: float, _: Index, points: Array) -> tuple[Array, Array]:
        from scipy.linalg import solve_triangular

        divisor = lam * (self._l1 + self._l2 * points[0])
        factor, g = self._ridge(points[0] / divisor)
        slope, squares = lam * self._l1 / divisor**2, np.square(g).sum(axis=0)  # d′ and ‖g‖²
        if self.quadratic is None:
            root = solve_triangular(factor, self._z.T, lower=True, check_finite=False)
            hessian = (root.T @ root) * ((g * slope).T @ (g * slope))
            hessian[np.diag_indices_from(hessian)] += lam * self._l2 * slope / divisor * squares
            self.quadratic = Quadratic(hessian[None], self.limits, None)
        gradient = (lam * self._l1 - slope * squares) / 2
        return self.quadratic.minimise(np.ones(1), points, gradient[None], slack=0.02)[:2]

    def coefs(self, lam: float, eta: Array) -> Array:
        d = eta / (lam * (self._l1 + self._l2 * eta))
        return (d * self._ridge(d)[1]).ravel()

    def _ridge(self, d: Array) -> tuple[Array, Array]:
        """The lower Cholesky factor of M, and gᵀ, (K, w)."""
        from scipy.linalg import lapack

        rooted = self._z[d > 0] * np.sqrt(d[d > 0, None])
        matrix = rooted.T @ rooted
        matrix[np.diag_indices_from(matrix)] += 1
        factor = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True, clean=False)[0]
        return factor, lapack.dpotrs(factor, self._y.T, lower=True)[0].T @ self._z.T
