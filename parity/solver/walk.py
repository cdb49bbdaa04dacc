"""Following a path in blocks of lambdas, on a working set of columns.

The columns left out are checked for a whole block by one matrix product.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from parity.model.arrays import Array, Mask
from parity.solver.design import Index
from parity.solver.scaled import Block, Engine, Null, Scaled

#: A pull beyond the L1 term by no more than this is rounding.
_ROUNDING = 1e-13


def walk(scaled: Scaled, engine: Engine, null: Null, lambdas: Array) -> Iterator[Block]:
    """The optimum at each of the decreasing `lambdas`."""
    before = null.block
    everything = scaled.usable[None].repeat(scaled.problem.k, axis=0)
    screen = None if engine.whole else _Screen(scaled, null)
    while len(lambdas):
        wanted = lambdas[: engine.batch]
        if screen is None:
            before = engine.solve(everything, wanted, before)
        else:
            before = screen.solve(engine, wanted, before)
        yield before
        lambdas = lambdas[len(before.lambdas) :]


@dataclass(frozen=True, eq=False)
class _Pass:
    """One product with all of x: by how much each L1 term exceeds its pull at worst, (K, p)."""

    residuals: Array
    margins: Array


class _Screen:
    """Guesses the working set for each block, and enlarges it until the rest is optimal at 0."""

    def __init__(self, scaled: Scaled, null: Null) -> None:
        self._scaled, self._grouped = scaled, scaled.problem.family.grouped
        self._usable, self._l1 = scaled.usable, scaled.terms[0, 0]
        lower, upper = scaled.terms[2:, 0]
        self._one_sided = bool((self._usable & ((lower == 0) | (upper == 0))).any())
        w = scaled.problem.family.w
        self._inverse_w = np.divide(1, w, out=np.zeros_like(w), where=w > 0)
        # The pull at the latest lambda, and its slope in lambda.
        self._pull, self._slope, self._lam = null.pull, np.zeros_like(null.pull), 0.0

    def solve(self, engine: Engine, lambdas: Array, before: Block) -> Block:
        chosen = np.zeros(self._pull.shape, dtype=bool)
        active = before.slopes[-1] != 0
        chosen[:, before.columns] = active.any(axis=0) if self._grouped else active
        chosen |= self._scaled.unpenalised
        self._widen(chosen, self._guess(lambdas[-1]))
        latest = None
        while True:
            block = engine.solve(chosen, lambdas, before)
            lambdas, residuals = block.lambdas, engine.residuals(block)
            margins = None if latest is None else self._recheck(latest, lambdas, residuals, chosen)
            if margins is None:
                latest = self._check(lambdas, residuals)
                margins = latest.margins
            if not self._widen(chosen, margins + _ROUNDING):
                return block
            before = block

    def _guess(self, lam: float) -> Array:
        """The margins at `lam`, if the pulls go on as they have, less a tenth for safety."""
        pull = self._pull + self._slope * (lam - self._lam)
        return self._margins(np.array([0.9 * lam]), pull[None], slice(None))

    def _widen(self, chosen: Mask, margins: Array) -> bool:
        """Choose those with negative margins, worst first and at most doubling. Were there any?"""
        wanted = np.flatnonzero((margins < 0) & ~chosen & self._usable)
        shares = len(chosen) if self._grouped else 1
        room = max(64 * shares, int(np.count_nonzero(chosen)))
        if len(wanted) > room:
            sizes = np.broadcast_to(margins, chosen.shape).ravel()[wanted]
            wanted = wanted[np.argpartition(sizes, room)[:room]]
        chosen.ravel()[wanted] = True
        if self._grouped:
            chosen[:] = chosen.any(axis=0)
        return len(wanted) > 0

    def _check(self, lambdas: Array, residuals: Array) -> _Pass:
        pulls = self._scaled.design.pull(residuals)
        middle = len(lambdas) // 2 - 1
        span = lambdas[-1] - lambdas[middle]
        self._slope = (pulls[-1] - pulls[middle]) / span if span else 0 * self._slope
        self._pull, self._lam = pulls[-1], lambdas[-1]
        return _Pass(residuals, self._margins(lambdas, pulls, slice(None)))

    def _recheck(
        self, latest: _Pass, lambdas: Array, residuals: Array, chosen: Mask
    ) -> Array | None:
        """Margins after a small change in the residuals, or None if it was not small.

        By Cauchy–Schwarz no pull has moved by more than the change's norm, so only the columns
        with a smaller margin than that need another look.
        """
        change = residuals - latest.residuals[: len(lambdas)]
        reach = np.sqrt((np.square(change) @ self._inverse_w).sum(axis=1).max())
        near = (latest.margins < reach) & ~chosen & self._usable
        suspects = near.any(axis=0).nonzero()[0]
        if len(suspects) > len(self._l1) // 16:
            return None
        margins = np.zeros_like(latest.margins)
        pulls = self._scaled.design.subset(suspects).pull(residuals)
        margins[:, suspects] = self._margins(lambdas, pulls, suspects)
        return margins

    def _margins(self, lambdas: Array, pulls: Array, columns: Index | slice) -> Array:
        """The least of λ l1 − |pull| over the lambdas, leaving out pulls that a limit blocks."""
        if self._one_sided:
            lower, upper = self._scaled.terms[2:, 0, columns]
            pulls = np.where(np.where(pulls > 0, upper, lower) == 0, 0.0, pulls)
        sizes = np.linalg.norm(pulls, axis=1, keepdims=True) if self._grouped else np.abs(pulls)
        return (lambdas[:, None, None] * self._l1[columns] - sizes).min(axis=0)
