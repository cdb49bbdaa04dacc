"""The engine for a small alpha on wide data, where far more columns than rows are nonzero.

With a ridge term, the optimal slopes follow from the n residuals a:

    bⱼ(a) = clip(soft(zⱼᵀa, λ l1ⱼ) / (λ l2ⱼ))

So Newton's method can solve a = residuals(b(a)) instead, in n unknowns. The level and the
unpenalised slopes are further unknowns, each with the equation zⱼᵀa = 0.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from parity.model.arrays import Array, Mask, is_sparse
from parity.solver.kernels import L2, LOWER
from parity.solver.pieces import Pieces
from parity.solver.restricted import Restricted
from parity.solver.scaled import Attempt, Block, Engine, Null, Scaled

_NEAR = 1e-11


def suits_dual(scaled: Scaled) -> bool:
    """One output, few rows, and a ridge term on every column that has a penalty or a limit."""
    problem, terms = scaled.problem, scaled.terms[:, 0]
    if problem.k > 1 or problem.p < 3 * problem.n or problem.n > 2000 or is_sparse(problem.x):
        return False
    free = scaled.unpenalised & np.isinf(terms[LOWER:]).all(axis=0)
    return bool((free | (terms[L2] > 0) | ~scaled.usable).all())


class Dual:
    """Takes the working sets that are much larger than n, until it first fails on one."""

    def __init__(self, scaled: Scaled, other: Engine) -> None:
        self._scaled, self._other, self._failed = scaled, other, False
        self.whole, self._pieces = other.whole, Pieces(scaled, streamed=False)

    def null(self) -> Null:
        return self._other.null()

    def span(self, lambdas: Array, before: Block) -> int:
        return self._other.span(lambdas, before)

    def solve(self, chosen: Mask, lambdas: Array, before: Block) -> Iterator[Attempt]:
        crowded = np.count_nonzero(chosen) > max(3 * self._scaled.problem.n, 600)
        if crowded and not self._failed and lambdas[-1] > 0:
            attempt = _follow(Restricted(self._scaled, chosen, self._pieces), lambdas, before)
            if attempt is not None:
                yield attempt
                return
            self._failed = True
        yield from self._other.solve(chosen, lambdas, before)


class _State(NamedTuple):
    unknowns: Array  # a, then the free coordinates
    point: Array  # (1, m)
    eta: Array
    errors: Array  # of the equations
    size: float  # of the errors, as pulls


@np.errstate(all="ignore")
def _follow(restricted: Restricted, lambdas: Array, before: Block) -> Attempt | None:
    point = restricted.points(before.nearest(lambdas[0]))
    residuals = restricted.family.gradient(restricted.eta(point)) * restricted.factor
    unknowns = np.append(residuals, point[0, restricted.terms[L2] == 0])
    states: list[_State] = []
    for lam in lambdas:
        if len(states) > 1:  # along the path the residuals change smoothly
            unknowns = 2 * states[-1].unknowns - states[-2].unknowns
        if (state := _solved(restricted, lam, unknowns)) is None:
            return None
        states.append(state)
        unknowns = state.unknowns
    return restricted.attempt(lambdas, np.concatenate([state.point for state in states]))


def _solved(restricted: Restricted, lam: float, unknowns: Array) -> _State | None:
    """Newton steps, halved until the errors shrink."""
    state = _state(restricted, lam, unknowns)
    for _ in range(60):
        if state.size <= _NEAR:
            return state
        try:
            step = np.linalg.solve(_jacobian(restricted, lam, state), state.errors)
        except np.linalg.LinAlgError:
            return None
        trials = (_state(restricted, lam, state.unknowns - step / 2**k) for k in range(20))
        if (better := next((t for t in trials if t.size < state.size), None)) is None:
            return None
        state = better
    return None


def _state(restricted: Restricted, lam: float, unknowns: Array) -> _State:
    (l1, l2, lower, upper), w = restricted.terms, restricted.family.w
    a, free = unknowns[: len(w)], l2 == 0
    pull = restricted.pull(a[None, None] / restricted.factor)
    point = np.clip((pull - np.clip(pull, -lam * l1, lam * l1)) / (lam * l2), lower, upper)
    point[0, free] = unknowns[len(w) :]
    eta = restricted.eta(point)
    gradient = restricted.family.gradient(eta)
    gap = a - gradient[0, 0] * restricted.factor
    # By Cauchy–Schwarz, this bounds how far any true pull is from the one that the point fits.
    size = np.sqrt(np.square(gap[w > 0]) @ (1 / w[w > 0])) + np.linalg.norm(pull[0, free])
    size += np.abs(gap[w == 0]).sum()
    return _State(unknowns, point, eta, np.append(gap, pull[0, free]), size)


def _jacobian(restricted: Restricted, lam: float, state: _State) -> Array:
    (l1, l2, lower, upper), b, rows = restricted.terms, state.point[0], restricted.rows
    n, free = state.eta.size, rows[np.flatnonzero(l2 == 0)]
    moving = np.flatnonzero((l2 > 0) & ((b != 0) | (l1 == 0)) & (lower < b) & (b < upper))
    rooted = rows[moving]
    rooted /= np.sqrt(lam * l2[moving, None])
    moves = np.concatenate([rooted.T @ rooted, free])[:, None] * restricted.scaled.unit
    jacobian = np.zeros((len(moves), len(moves)))
    jacobian[:n] = restricted.family.hessian_times(state.eta, moves)[:, 0].T * -restricted.factor
    jacobian[:n, :n] += np.eye(n)
    jacobian[n:, :n] = free
    return jacobian
