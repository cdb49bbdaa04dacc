"""Following a path with warm starts (Friedman, Hastie and Tibshirani 2010, §2.5).

The lambdas are solved in decreasing order, a block at a time, each block starting from the last.
No method is trusted: a solution joins the path only once `parity.model.certificate` has passed the
very numbers that will be returned.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from parity.errors import InputError, SolverError
from parity.model.arrays import Array, Mask, leading
from parity.model.certificate import OPTIMAL, optimality
from parity.solver.damped_newton import DampedNewton
from parity.solver.duplicates import Duplicates
from parity.solver.kernels import L1, ROUND_OFF
from parity.solver.methods import Methods, screens
from parity.solver.scaling import Block, Scaled
from parity.solver.screening import Screen

#: The KKT residual that is accepted: half the promise, since another BLAS may round differently.
_ACCEPTED = OPTIMAL / 2
#: A loss this small is the rounding error of terms that cancel.
_NO_LOSS = 1e-14


class Fits(NamedTuple):
    """Solutions on the scale of the data, and the certificate's view of them."""

    intercepts: Array  # (B, K)
    coefs: Array  # (B, K, p)
    kkt: Array  # (B,)
    loss: Array  # (B,)
    gradient: Array  # (B, K, p)

    @property
    def certified(self) -> int:
        """How many pass, before the first that does not."""
        return leading(self.kkt <= _ACCEPTED)

    def first(self, count: int) -> "Fits":
        return Fits(*(part[:count] for part in self))


class Path:
    """`without_x` is the fit of the intercept alone, and `null` the fit at infinite lambda."""

    def __init__(self, scaled: Scaled) -> None:
        self.scaled, problem = scaled, scaled.problem
        self._duplicates: Duplicates | None = None
        free = scaled.for_all_outputs(scaled.unpenalised)
        intercept = free & (np.arange(problem.p + 1) == problem.p)
        start = problem.family.starting_intercept() * intercept[:, -1]
        block = Block(np.zeros(1), np.array([problem.p]), start.reshape(1, -1, 1))
        if scaled.offset is not None and intercept.any():
            block = DampedNewton(scaled).solve(intercept, block.lambdas, block)
        self.null = self.without_x = self._certify(block)
        if not problem.family.least_squares and self.null.loss[0] <= _NO_LOSS * scaled.loss_unit:
            raise InputError("y is fitted perfectly without x, so there is nothing to fit")
        if free[:, :-1].any():
            block = DampedNewton(scaled).solve(free, block.lambdas, block)
            self.null = self._certify(block)
        self._start = replace(block, lambdas=np.array([self._entry()]))
        self._screen = None
        if screens(scaled):
            self._duplicates = Duplicates.of(scaled)
            scaled = self._duplicates.merged if self._duplicates else scaled
            self._screen = Screen(scaled, self._start.lambdas[0], self.null.gradient[0])
        self._methods = Methods(scaled)

    def follow(self, lambdas: Array) -> Iterator[Fits]:
        """The certified solutions at decreasing lambdas, some at a time."""
        known = self._start
        if above := np.count_nonzero(lambdas >= known.lambdas[0]):  # steps would leave round-off
            fits = self._certify(known.at(lambdas[:above]))
            if count := fits.certified:
                yield fits.first(count)
                lambdas = lambdas[count:]
        chosen = self.scaled.for_all_outputs(self.scaled.usable)
        while len(lambdas):
            wanted = lambdas
            if self._screen:
                wanted, chosen = self._screen.working_set(known, lambdas)
            known, fits = self._solve_block(chosen, wanted, known)
            if wanted[0] == lambdas[0] and (count := len(fits.kkt)):  # or it was only a warm start
                yield fits
                lambdas = lambdas[count:]

    def _solve_block(self, chosen: Mask, lambdas: Array, known: Block) -> tuple[Block, Fits]:
        """Try each suitable method in turn, on the `chosen` coefficients.

        Returns the next warm start and the certified solutions. There may be none of those, but
        only if the screen has found a coefficient that `chosen` lacks.
        """
        for method in self._methods.suitable(chosen, len(lambdas)):
            if not len(block := method.solve(chosen, lambdas, known)):
                continue
            fits = self._certify(block)
            count = fits.certified
            # No optimum fits worse than the null model. Such a point would mislead the screen.
            if not (sound := max(count, leading(fits.loss <= 2 * self.without_x.loss))):
                continue
            block, fits = block[:sound], fits.first(sound)
            if self._screen and self._screen.update(block.lambdas, fits.gradient, chosen, count):
                return block, fits.first(count)  # it lacks a column, but is a good start
            if count:
                return known.followed_by(block[:count]), fits.first(count)
        raise SolverError(
            f"the optimum at lambda {lambdas[0]:.6g} could not be certified; the columns of x may "
            "be too nearly collinear for double precision. A larger lambda, or a smaller alpha, "
            "helps"
        )

    def _certify(self, block: Block) -> Fits:
        block = self._duplicates.shared_out(block) if self._duplicates else block
        scaled, found = self.scaled, self.scaled.original(block)
        return Fits(*found, *optimality(scaled.problem, block.lambdas, *found, scaled.equations))

    def _entry(self) -> float:
        """The lambda from which on every penalised coefficient is zero, to within rounding."""
        scaled = self.scaled
        penalised = (scaled.usable & ~scaled.unpenalised)[:-1]
        sizes = scaled.gradient_sizes(self.null.gradient[0]).max(axis=0)[penalised]
        l1 = scaled.terms[L1, 0, :-1][penalised]
        return float(((sizes - ROUND_OFF) / l1).max(initial=0)) if l1.all() else np.inf
