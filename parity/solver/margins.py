"""Checking the columns that a working set leaves out."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from parity.model.arrays import Array, Index, Mask
from parity.solver.design.base import Design
from parity.solver.design.dense import DenseDesign
from parity.solver.kernels.margins import least_margins
from parity.solver.scaled import Scaled

#: A pull beyond the L1 term by no more than this is rounding.
_ROUNDING = 1e-13
#: Singles hold x well only if its spreads are within this factor of 1.
_RANGE = 1e12
#: Picking a column out of x costs about as much as a pass over this many.
_PICKING = 40


class _Pass(NamedTuple):
    residuals: Array
    margins: Array
    error: float  # the most by which rounding has changed one


class Margins:
    """By how much each L1 term exceeds its pull, at worst over a block's lambdas.

    They are (K, p), or (1, p) where a column's coefficients enter together. One product with all
    of x finds them, in single precision if x is wide. By Cauchy–Schwarz no pull can then be off by
    more than the norm of the rounding and of any later change in the residuals, so only columns
    with a smaller margin than that need another look.
    """

    def __init__(self, scaled: Scaled, pull: Array, lambdas: int) -> None:
        """`pull` (K, p) is that at the start of a path with this many lambdas."""
        self._scaled, w = scaled, scaled.problem.family.w
        self._inverse_w = np.divide(1, w, out=np.zeros_like(w), where=w > 0)
        self._design, self._rounding = _coarse(scaled) if lambdas > 20 else (scaled.design, 0.0)
        # Two recent lambdas, each with its residuals' products with x and their sums.
        self._trend = [(0.0, pull * scaled.design.spread, np.zeros(len(pull)))] * 2
        self._latest: _Pass | None = None

    def expected(self, lambdas: Array) -> Array:
        """At the last lambda of the next block, if the pulls keep their trend."""
        self._latest = None
        (first, *before), (last, *latest) = self._trend
        ahead = float((lambdas[-1] - last) / (last - first)) if last < 0.999 * first else 0.0
        products, sums = ((b + ahead * (b - a))[None] for a, b in zip(before, latest, strict=True))
        return self._least(self._design, products.astype(self._design.x.dtype), sums, lambdas[-1:])

    def at(self, lambdas: Array, residuals: Array, outside: Mask) -> tuple[Array, int]:
        """For residuals (B, K, n); and at how many of the first lambdas none `outside` is negative.

        If many are, that count is given as 0.
        """
        latest, few = self._latest, outside.shape[1] // _PICKING
        if latest and len(latest.residuals) >= len(lambdas) and few > 10:
            reach = latest.error + self._norm(residuals - latest.residuals[: len(lambdas)])
            if len(suspects := _within(latest.margins, reach, outside)) <= few:
                return self._confirmed(lambdas, residuals, latest.margins, suspects, outside)
        _, margins, error = self._latest = self._pass(lambdas, residuals)
        suspects = _within(margins, error - _ROUNDING, outside)
        if len(suspects) > few + 8 and ((margins < -2 * error - _ROUNDING) & outside).any():
            return margins, 0
        return self._confirmed(lambdas, residuals, margins, suspects, outside)

    def _pass(self, lambdas: Array, residuals: Array) -> _Pass:
        design, sums = self._design, residuals.sum(axis=2)
        products = design.products(residuals.astype(design.x.dtype, copy=False))
        back = len(lambdas) - 1 - len(lambdas) // 3
        self._trend = [(lambdas[i], products[i].copy(), sums[i]) for i in (back, -1)]
        margins = self._least(design, products, sums, lambdas)
        return _Pass(residuals, margins, self._rounding and self._rounding * self._norm(residuals))

    def _confirmed(
        self, lambdas: Array, residuals: Array, margins: Array, some: Index, outside: Mask
    ) -> tuple[Array, int]:
        """`at`, with the margins of some columns found afresh in double precision."""
        if not len(some):
            return margins, len(lambdas)
        design, margins, outside = (
            self._scaled.design.subset(some),
            margins.copy(),
            outside[:, some],
        )
        products, sums, count = design.products(residuals), residuals.sum(axis=2), len(lambdas)
        margins[:, some] = least = self._least(design, products, sums, lambdas, some)
        while ((least < -_ROUNDING) & outside).any():
            count -= 1
            least = self._least(design, products[:count], sums[:count], lambdas[:count], some)
        return margins, count

    def _least(
        self,
        design: Design,
        products: Array,
        sums: Array,
        lambdas: Array,
        some: Index | None = None,
    ) -> Array:
        terms, grouped = self._scaled.terms, self._scaled.problem.family.grouped
        terms = terms if some is None else terms.take(some, axis=2)
        return least_margins(
            products, sums, design.centre, design.spread, terms, lambdas.copy(), grouped
        )

    def _norm(self, residuals: Array) -> float:
        """The largest pull that these could have on a standardised column."""
        return float(np.sqrt((np.square(residuals) @ self._inverse_w).sum(axis=1).max()))


def _within(margins: Array, reach: float, outside: Mask) -> Index:
    return np.logical_or.reduce(outside > (margins >= reach)).nonzero()[0]


def _coarse(scaled: Scaled) -> tuple[Design, float]:
    """The design in single precision if that is worth a copy, and a bound on a pull's rounding as a
    share of the residuals' norm."""
    design, (n, p), usable = scaled.design, scaled.problem.x.shape, scaled.usable
    spread = design.spread[usable]
    worth = isinstance(design, DenseDesign) and p > 2 * n and n * p > 50_000
    if not (worth and spread.min() > 1 / _RANGE and max(spread.max(), scaled.size.max()) < _RANGE):
        return design, 0.0
    try:
        with np.errstate(over="raise"):
            x = design.x.astype(np.float32)
    except FloatingPointError:  # in a row of no weight
        return design, 0.0
    size = np.hypot(1, np.abs(design.centre[usable] / spread).max())
    return replace(design, x=x), float((n + 4) * 2.0**-24 * size)
