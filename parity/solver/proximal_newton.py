"""The proximal Newton method (Lee, Sun and Saunders 2014), as a predictor and a corrector.

Each step minimises the penalty plus a quadratic model of the loss. Hessians are the dear part, so
they are formed only at a few lambdas, the knots, and interpolated between them.

The predictor goes from knot to knot with one step for each, which keeps it near the path (Park and
Hastie 2007). The corrector then takes steps at every lambda until they converge. Its gradients are
exact, so the error in a Hessian slows it down but does not move its answer.
"""

from typing import NamedTuple

import numpy as np

from parity.model.arrays import Array, Index, Mask
from parity.solver.iteration import iterate
from parity.solver.scaling import Block, Scaled
from parity.solver.working_set import WorkingSet

#: How far log λ falls between knots: at first, and at the least and the most.
_SPACING, _CLOSEST, _WIDEST = 0.6, 0.3, 1.5
#: The spacing adapts until a block takes this many steps, where knots and steps cost about alike.
_AIM = 6
#: Damped steps reach a lambda sooner than more knots than this would.
_MOST_KNOTS = 12
#: A step whose curvature was too small by this factor overshoots by half its length.
_GROWTH = 1.5
#: A step need not solve its model better than the model matches the loss.
_SLACK = 0.04
#: Past this many steps, new knots are cheaper than going on.
_MOST_STEPS = 30
#: A share of curvature too small to slow the steps, but enough for a Cholesky factor.
_TRACE = 1e-5
#: A block has 16 lambdas: more while its arrays fit in the cache, and fewer to keep them to 128 MB.
_SPAN, _CACHE, _ROOM = 16, 1 << 16, 1 << 24


class _Knot(NamedTuple):
    """A point near the path, and the loss's derivatives there."""

    lam: float
    point: Array  # (m,)
    gradient: Array  # (m,)
    hessian: Array  # (m, m)


class ProximalNewton:
    def __init__(self, scaled: Scaled) -> None:
        self._scaled, self._spacing = scaled, _SPACING
        self._set: WorkingSet | None = None
        self._last: _Knot | None = None

    @np.errstate(all="ignore")
    def solve(self, chosen: Mask, lambdas: Array, known: Block) -> Block:
        if self._set is None or not np.array_equal(chosen, self._set.chosen):
            self._set = self._last = None  # frees them first
            self._set = WorkingSet(self._scaled, chosen)
        working, problem = self._set, self._scaled.problem
        # A block starts from the last solution, unless that is at λ = ∞ or is no solution yet.
        top = known.lambdas[-1] if lambdas[0] < known.lambdas[-1] < np.inf else lambdas[0]
        each = max(int(np.count_nonzero(chosen)) ** 2, problem.k * problem.n)
        lambdas = lambdas[: max(min(_SPAN, _ROOM // each), _CACHE // each, 1)]
        lambdas = lambdas[np.log(top / lambdas) <= _MOST_KNOTS * self._spacing]
        if not len(lambdas):
            return known[:0]
        knots = self._predict(working, top, lambdas[-1], known)
        points, gradients, hessians = _interpolated(knots, lambdas)
        quadratic = working.quadratic(hessians, lambdas[0])

        def step(rows: Index, points: Array) -> tuple[Array, Array]:
            gradients = working.gradient(working.eta(points))
            return quadratic.minimise(lambdas[rows], points, gradients, rows, _SLACK)[:2]

        points = quadratic.minimise(lambdas, points, gradients, np.arange(len(points)), _SLACK)[0]
        tolerance = self._scaled.tolerance
        count, steps = iterate(points, step, working.terms, tolerance, _MOST_STEPS, steady=True)
        growth = min(max(_AIM / steps, 0.5), 1.5)
        self._spacing = min(max(self._spacing * growth, _CLOSEST), _WIDEST)
        self._last = knots[-1] if count == len(lambdas) else None
        return working.block(lambdas[:count], points[:count])

    def _predict(self, working: WorkingSet, top: float, bottom: float, known: Block) -> list[_Knot]:
        """Knots from `top` to `bottom`, evenly spaced in log λ."""
        count = int(np.ceil(np.log(top / bottom) / self._spacing))
        lambdas = top * (bottom / top) ** (np.arange(count + 1) / max(count, 1))
        guesses = working.guesses(known, lambdas[:2])
        reusable = self._last and self._last.lam == top
        knots = [self._last if self._last and reusable else _knot(working, top, guesses[0])]
        for i in range(1, count + 1):
            lam, last = lambdas[i : i + 1], knots[-1]
            guess = guesses[1:]
            if i > 1:
                guess = working.extrapolated(lambdas[i - 2 : i], knots[-2].point, last.point, lam)
            gradient = working.gradient(working.eta(guess))[0]
            start = _Knot(bottom if i == count else lam[0], guess[0], gradient, last.hessian)
            knots.append(_stepped(working, start))
        return knots


def _knot(working: WorkingSet, lam: float, point: Array) -> _Knot:
    eta = working.eta(point[None])
    return _Knot(lam, point, working.gradient(eta)[0], working.hessian(eta, _TRACE))


def _stepped(working: WorkingSet, knot: _Knot) -> _Knot:
    """After one step. If the curvature grew, that overshot, and more follow until it settles."""
    for turn in range(_MOST_KNOTS):
        lam, point, gradient, hessian = knot
        quadratic = working.quadratic(hessian[None], lam)
        found = quadratic.minimise(np.array([lam]), point[None], gradient[None], slack=_SLACK)
        knot = _knot(working, lam, found.points[0])
        now, before = knot.hessian.diagonal(), hessian.diagonal()
        grew, fell = (now > _GROWTH * before).any(), _GROWTH * now.max() < before.max()
        if not (grew or (fell and turn > 0)):
            break
    return knot


def _interpolated(knots: list[_Knot], lambdas: Array) -> tuple[Array, Array, Array]:
    """A point, a gradient and a Hessian for each lambda, without reading x.

    The points and Hessians are linear in √λ. The gradient is Σⱼ sⱼ [gⱼ + ½ Hⱼ (b − bⱼ)], over the
    knots' shares sⱼ, which is exact where the Hessian is linear in b.
    """
    at, points, gradients, hessians = map(np.array, zip(*knots, strict=True))
    places = np.interp(-np.sqrt(lambdas), -np.sqrt(at), np.arange(len(knots)))
    shares = np.maximum(1 - np.abs(places[:, None] - np.arange(len(knots))), 0)
    between = shares @ points
    slopes = gradients[:, None] + (between - points[:, None]) @ hessians / 2
    blended = (shares @ hessians.reshape(len(knots), -1)).reshape(-1, *hessians.shape[1:])
    return between, np.einsum("bj,jbm->bm", shares, slopes), blended
