"""Following a path in blocks of lambdas, on a working set of columns.

The columns left out are checked for a whole block by one matrix product.
"""

from collections.abc import Iterator

import numpy as np

from parity.model.arrays import Array, Mask
from parity.solver.kernels import L1
from parity.solver.margins import Margins
from parity.solver.scaled import Block, Engine, Null, Scaled

#: A pull within this share of the L1 term is too near to leave out.
_NEAR = 0.08


def walk(scaled: Scaled, engine: Engine, null: Null, lambdas: Array) -> Iterator[Block]:
    """The optimum at each of the decreasing `lambdas`."""
    before = null.block
    everything = scaled.usable[None].repeat(scaled.problem.k, axis=0)
    screen = (
        None
        if engine.whole
        else _Screen(scaled, Margins(scaled, null.pull, len(lambdas)), everything)
    )
    while len(lambdas):
        wanted = lambdas[: engine.span(lambdas, before)]
        if screen is None or screen.full or engine.whole:
            before = engine.solve(everything, wanted, before).block
        else:
            before = screen.solve(engine, wanted, before)
        yield before
        lambdas = lambdas[len(before.lambdas) :]


class _Screen:
    """Guesses the working set for each block, and enlarges it until the rest is optimal at 0.

    Its masks and margins are (K, p), or (1, p) where a column's coefficients enter together.
    """

    def __init__(self, scaled: Scaled, margins: Margins, everything: Mask) -> None:
        self._margins, self._grouped = margins, scaled.problem.family.grouped
        self._usable = everything[:1] if self._grouped else everything
        self._copies = len(everything) // len(self._usable)
        self._count, self._free = np.count_nonzero(self._usable), self._usable & scaled.unpenalised
        # The norm of several pulls strays less from its trend than one pull does.
        self._near = _NEAR * scaled.terms[L1, 0] / (scaled.problem.k**0.5 if self._grouped else 1)
        #: True once so many columns have been needed that screening is no longer worth its cost.
        self.full = False

    def solve(self, engine: Engine, lambdas: Array, before: Block) -> Block:
        """Solutions at one or more of the first lambdas."""
        lam, retried = lambdas[-1], False
        chosen = self._widened(self._active(before[-1:]), self._margins.expected(lambdas), lam)
        while True:
            block, residuals = engine.solve(chosen.repeat(self._copies, axis=0), lambdas, before)
            if self.full or engine.whole:
                return block
            outside = self._usable & ~chosen & ~self._active(block)
            margins, sound = self._margins.at(block.lambdas, residuals(), outside)
            if 2 * sound >= len(block.lambdas):  # the next can start where a column was missed
                return block[:sound]
            # The first guess is then known to be poor, so what it got wrong need not be kept.
            chosen = self._widened(self._active(block) | (chosen & retried), margins, lam)
            before, lambdas, retried = block, block.lambdas, True

    def _active(self, block: Block) -> Mask:
        active = self._free.copy()
        nonzero = block.slopes.any(axis=0)
        active[:, block.columns] |= nonzero.any(axis=0) if self._grouped else nonzero
        return active

    def _widened(self, chosen: Mask, margins: Array, lam: float) -> Mask:
        """Add those whose margin is negative or nearly so, the worst first if there are many."""
        wanted = ((margins < self._near * lam) & self._usable & ~chosen).ravel().nonzero()[0]
        size = int(np.count_nonzero(chosen))
        if len(wanted) > (room := 128 + 2 * size):
            wanted = wanted[np.argpartition(margins.ravel()[wanted], room)[:room]]
        if size + len(wanted) > 0.8 * self._count:
            self.full = True
            return self._usable
        chosen = chosen.copy()
        chosen.ravel()[wanted] = True
        return chosen
