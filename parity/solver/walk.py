"""Following a path in blocks of lambdas, on a working set of columns.

The columns left out are checked for a whole block by one matrix product.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from parity.model.arrays import Array, Index, Mask
from parity.solver.kernels import L1, LOWER
from parity.solver.scaled import Attempt, Block, Engine, Null, Scaled

#: A pull beyond the L1 term by no more than this is rounding.
_ROUNDING = 1e-13
#: A pull within this share of the L1 term is too near to leave out.
_NEAR = 0.03


def walk(scaled: Scaled, engine: Engine, null: Null, lambdas: Array) -> Iterator[Block]:
    """The optimum at each of the decreasing `lambdas`."""
    before = null.block
    everything = scaled.usable[None].repeat(scaled.problem.k, axis=0)
    screen = None if engine.whole else _Screen(scaled, null, everything)
    while len(lambdas):
        wanted = lambdas[: engine.span(lambdas, before)]
        if screen is None or screen.full:
            *_, (before, _) = engine.solve(everything, wanted, before)
        else:
            before = screen.solve(engine, wanted, before)
        yield before
        lambdas = lambdas[len(before.lambdas) :]


@dataclass(frozen=True, eq=False)
class _Pass:
    """One product with all of x: by how much each L1 term exceeds its pull at worst."""

    residuals: Array
    margins: Array


class _Screen:
    """Guesses the working set for each block, and enlarges it until the rest is optimal at 0.

    Its masks and margins are (K, p), or (1, p) where a column's coefficients enter together.
    """

    def __init__(self, scaled: Scaled, null: Null, everything: Mask) -> None:
        self._scaled, self._grouped = scaled, scaled.problem.family.grouped
        self._usable, self._l1 = (
            everything[:1] if self._grouped else everything,
            scaled.terms[L1, 0],
        )
        self._count, self._free = np.count_nonzero(self._usable), scaled.unpenalised
        self._one_sided = bool((self._usable & (scaled.terms[LOWER:, 0] == 0).any(axis=0)).any())
        w = scaled.problem.family.w
        self._inverse_w = np.divide(1, w, out=np.zeros_like(w), where=w > 0)
        # The pull at the latest lambda, and its slope in lambda.
        self._pull, self._slope, self._lam = null.pull, np.zeros_like(null.pull), 0.0
        self._latest: _Pass | None = None
        #: True once so many columns have been needed that screening is no longer worth its cost.
        self.full = False

    def solve(self, engine: Engine, lambdas: Array, before: Block) -> Block:
        """Solutions at one or more of the first lambdas."""
        lam = lambdas[-1:]
        guess = self._margins(
            lam, (self._pull + self._slope * (lam - self._lam))[None], slice(None)
        )
        chosen = self._widened(self._active(before[-1:]), guess, lam[0])
        self._latest, retried = None, False
        while True:
            for attempt in engine.solve(np.broadcast_to(chosen, self._pull.shape), lambdas, before):
                block, margins = attempt.block, self._violated(attempt, chosen)
                if margins is not None:
                    break
            else:
                return block
            # The first guess is then known to be poor, so what it got wrong need not be kept.
            chosen = self._widened(self._active(block) | (chosen & retried), margins, lam[0])
            before, lambdas, retried = block, block.lambdas, True

    def _active(self, block: Block) -> Mask:
        active = np.zeros_like(self._usable)
        nonzero = block.slopes.any(axis=0)
        active[:, block.columns] = nonzero.any(axis=0) if self._grouped else nonzero
        return active | self._free

    def _widened(self, chosen: Mask, margins: Array, lam: float) -> Mask:
        """Add those whose margin is negative or nearly so, the worst first if there are many."""
        wanted = np.flatnonzero((margins < self._l1 * (_NEAR * lam)) & self._usable & ~chosen)
        size = int(np.count_nonzero(chosen))
        if len(wanted) > (room := 128 + 2 * size):
            wanted = wanted[np.argpartition(margins.ravel()[wanted], room)[:room]]
        if size + len(wanted) > 0.8 * self._count:
            self.full = True
            return self._usable
        chosen = chosen.copy()
        chosen.ravel()[wanted] = True
        return chosen

    def _violated(self, attempt: Attempt, chosen: Mask) -> Array | None:
        """The margins, if one outside the working set is negative."""
        if self.full:
            return None
        lambdas, residuals = attempt.block.lambdas, attempt.residuals()
        outside = self._usable & ~chosen & ~self._active(attempt.block)
        margins = self._recheck(lambdas, residuals, outside)
        if margins is None:
            margins = self._check(lambdas, residuals)
        return margins if ((margins < -_ROUNDING) & outside).any() else None

    def _check(self, lambdas: Array, residuals: Array) -> Array:
        pulls = self._scaled.design.pull(residuals)
        back = len(lambdas) - 1 - len(lambdas) // 3
        span = lambdas[-1] - lambdas[back]
        self._slope = (pulls[-1] - pulls[back]) / span if span else 0 * self._slope
        self._pull, self._lam = pulls[-1].copy(), lambdas[-1]
        self._latest = _Pass(residuals, self._margins(lambdas, pulls, slice(None)))
        return self._latest.margins

    def _recheck(self, lambdas: Array, residuals: Array, outside: Mask) -> Array | None:
        """Margins after a small change in the residuals, or None if it was not small.

        By Cauchy–Schwarz no pull has moved by more than the change's norm, so only the columns
        with a smaller margin than that need another look.
        """
        if self._latest is None or len(self._latest.residuals) < len(lambdas):
            return None
        change = residuals - self._latest.residuals[: len(lambdas)]
        reach = np.sqrt((np.square(change, out=change) @ self._inverse_w).sum(axis=1).max())
        suspects = np.flatnonzero(((self._latest.margins < reach) & outside).any(axis=0))
        if not reach < np.inf or len(suspects) > len(self._l1) // 12:
            return None
        margins = self._latest.margins.copy()
        if len(suspects):
            pulls = self._scaled.design.subset(suspects).pull(residuals)
            margins[:, suspects] = self._margins(lambdas, pulls, suspects)
        return margins

    def _margins(self, lambdas: Array, pulls: Array, columns: Index | slice) -> Array:
        """The least of λ l1 − |pull| over the lambdas, leaving out pulls that a limit blocks.

        It overwrites `pulls`.
        """
        if self._one_sided:
            lower, upper = self._scaled.terms[LOWER:, 0, columns]
            pulls[np.where(pulls > 0, upper, lower) == 0] = 0.0
        if self._grouped:
            pulls = np.sqrt(np.einsum("lkj,lkj->lj", pulls, pulls))[:, None]
        margins, l1 = np.full(pulls.shape[1:], np.inf), self._l1[columns]
        for lam, pull in zip(lambdas, pulls, strict=True):
            np.minimum(
                margins, np.subtract(lam * l1, np.abs(pull, out=pull), out=pull), out=margins
            )
        return margins
