"""Counts: "poisson", and R's poisson() and quasipoisson()."""

from typing import Any

import numpy as np

from parity.model.arrays import Array, Mask, Rows
from parity.model.families.log_link import LogLink
from parity.model.options import Options


class Poisson(LogLink):
    """loss = Σ wᵢ [ yᵢ log(yᵢ/μᵢ) − yᵢ + μᵢ ]."""

    def __init__(self, y: Any, n: int, options: Options) -> None:
        super().__init__(y, n, options)
        self.residual_unit = self.mean_y
        self._anchor = np.where(self.y > 0, self.y, 1)
        self._log_anchor = np.log(self._anchor)
        self._wy = self.w * self.y

    def row_losses(self, eta: Array, rows: Rows) -> Array:
        # In terms of log(μ/y), so that counts in the millions do not cancel the deviance's digits.
        gap, y = eta - self._log_anchor[rows], self.y[rows]
        return np.expm1(gap) * self._anchor[rows] - gap * y + (y == 0)

    def gradient(self, eta: Array) -> Array:
        gradient = self.curvature(eta)
        gradient -= self._wy
        return gradient

    def curvature(self, eta: Array) -> Array:
        mu = np.exp(self.counted(eta))
        mu *= self.w
        return mu

    def starting_intercept(self) -> Array:
        """log(Σwy / Σw e^offset), which is exact."""
        if self._offset is None:
            return super().starting_intercept()
        offset, w = self._offset[self.w > 0], self.w[self.w > 0]
        top = offset.max()
        return np.atleast_1d(self.null_eta() - top - np.log(w @ np.exp(offset - top)))

    def stalled(self, dev_ratios: Array) -> Mask:
        if self.spec.name == "quasipoisson":
            return super().stalled(dev_ratios)
        return dev_ratios[-1] - dev_ratios[-5] < 1e-4 * dev_ratios[-1]
