"""The group penalty on wide least squares, in one unknown for each group.

Given the norms t of the groups, and a = t / (l1 + l2 t), the slopes are those of a ridge problem:

    b = a ∘ (ρ Zᵀ),   where   ρ N = Y   and   N = λ I + Zᵀ diag(a) Z.

The norms are optimal when ‖ρ zⱼ‖ = l1ⱼ + l2ⱼ tⱼ, or less where tⱼ = 0. The slopes' own Hessian
changes wildly as groups enter, but N and the Jacobian of these conditions change slowly, so one
inverse of each serves a block of lambdas.
"""

import numpy as np

from parity.model.arrays import Array
from parity.solver.cores.condensed import Condensed
from parity.solver.cores.elimination import Tableau
from parity.solver.kernels import L1, L2, LOWER
from parity.solver.kernels.lanes import aligned
from parity.solver.kernels.products import gram, multiply


def cost(terms: Array, guesses: Array, n: int) -> float:
    """About how many products with Z Zᵀ it is worth for each lambda, given `terms` (4, w).

    It is infinite unless every group has a norm in its penalty, and no limit.
    """
    (count, k, w), active = guesses.shape, np.count_nonzero(guesses[-1, 0])
    if not (active and terms[L1].all() and np.isinf(terms[LOWER:]).all()):
        return np.inf
    inverses = n**3 / 2 + 1.5 * w * n**2 + w**2 * n + w * active**2 / 2
    return 75 + 0.9 * inverses / (count * k * n * active)


@np.errstate(all="ignore")
def improved(
    rows: Array, target: Array, terms: Array, lambdas: Array, guesses: Array, near: float
) -> Array:
    """Slopes (B, K, w) that are likely to be `near` the optimum, or else the `guesses` themselves.

    Z is `rows` (w, n) and Y is `target` (K, n), both with the roots of the weights.
    """
    l1, l2, middle = terms[L1], terms[L2], len(lambdas) // 2
    norms = _norms(guesses)
    shares = l1 / (l1 + l2 * norms[middle])  # of a change in t, what Z sees
    ridge = _Ridge(rows, target, lambdas, norms[middle] / (l1 + l2 * norms[middle]))
    bounds = np.stack([l1, 0 * l1, 0 * l1, l1 * np.inf])
    core = Condensed(Tableau(ridge.jacobian(l2 / shares), bounds[L2]), bounds, norms * shares)
    moves = [np.inf]
    for turn in range(20):
        if turn == 2:  # the long moves are over, and with them most of the rounding
            ridge.refresh()
        a = norms / (l1 + l2 * norms)
        for _ in range(2):
            ridge.step(a)
        pulls = _norms(ridge.pulls) - l2 * norms
        found = core.minimise(np.ones(len(lambdas)), norms * shares, pulls, 0.01).points / shares
        moves.append(np.abs(found - norms).max())
        norms = found
        if not 3 * near < moves[-1] < moves[-3 if turn > 1 else 0]:
            break
    a = norms / (l1 + l2 * norms)
    ridge.step(a)
    return a[:, None] * ridge.pulls if moves[-1] < moves[1] else guesses


class _Ridge:
    """ρ at each lambda, found by steps with one N⁻¹. Only changes are in single precision."""

    def __init__(self, rows: Array, target: Array, lambdas: Array, a: Array) -> None:
        self._rows, self._target, self._lambdas = rows, target, lambdas[:, None, None]
        self._z = z = aligned(rows, dtype=np.float32)
        self._columns = aligned(z.T, dtype=np.float32)
        ridge = np.full(z.shape[1], lambdas[len(lambdas) // 2])
        self._inverse = aligned(Tableau(gram(self._columns, a), ridge).inverse(), dtype=np.float32)
        self._rho = np.repeat((target @ self._inverse)[None], len(lambdas), axis=0)
        #: ρ Zᵀ, (B, K, w).
        self.pulls = np.repeat((self._rho[0] @ rows.T)[None], len(lambdas), axis=0)
        self._slopes, self._left = np.zeros_like(self.pulls), target - self._lambdas * self._rho

    def jacobian(self, diagonal: Array) -> Array:
        """(Z N⁻¹ Zᵀ) ∘ uᵀu + diag(diagonal), for the groups' directions u."""
        units = (self.pulls[0] / (_norms(self.pulls[:1]) + 1e-100)).astype(np.float32)
        jacobian = multiply(multiply(self._z, self._inverse), self._columns)
        jacobian *= units.T @ units.copy()
        jacobian.reshape(-1)[:: len(jacobian) + 1] += diagonal
        return jacobian

    def step(self, a: Array) -> None:
        slopes, self._slopes = self._slopes, a[:, None] * self.pulls
        self._left += _times(np.subtract(slopes, self._slopes, out=slopes), self._z)
        move = _times(self._left, self._inverse)
        self.pulls += _times(move, self._columns)
        self._rho += move
        self._left -= self._lambdas * move

    def refresh(self) -> None:
        """Work out Y − λρ − bZ and ρ Zᵀ afresh, in double precision."""
        self._left = self._target - self._lambdas * self._rho - _times(self._slopes, self._rows)
        self.pulls = _times(self._rho, self._rows.T)


def _times(tables: Array, matrix: Array) -> Array:
    rows = tables.reshape(-1, tables.shape[2]).astype(matrix.dtype, copy=False)
    return multiply(rows, matrix).reshape(*tables.shape[:2], -1)


def _norms(tables: Array) -> Array:
    return np.sqrt(np.einsum("lkj,lkj->lj", tables, tables))
