"""negative.binomial(theta), from R's package MASS."""

from typing import Any

import numpy as np

from parity.model.arrays import Array, Rows
from parity.model.families.base import EXP_LIMIT
from parity.model.families.log_link import LogLink
from parity.model.options import Options


class NegativeBinomial(LogLink):
    """loss = Σ wᵢ [ yᵢ log(yᵢ/μᵢ) − (yᵢ + θ) log((yᵢ + θ)/(μᵢ + θ)) ], with θ fixed."""

    def __init__(self, y: Any, n: int, options: Options) -> None:
        super().__init__(y, n, options)
        assert self.spec.theta is not None
        self._theta = theta = self.spec.theta
        self.residual_unit = self.mean_y * theta / (self.mean_y + theta)
        self._log_theta = float(np.log(theta))
        self._wy, self._w_theta = self.w * self.y, self.w * theta
        # Where y is 0 the best μ is 0, which costs nothing.
        best = np.log(np.where(self.y > 0, self.y, 1))
        self._saturated = self._cost(best, self.y) * (self.y > 0)

    def _cost(self, eta: Array, y: Array) -> Array:
        """y log(1 + θ/μ) + θ log(1 + μ/θ), whose terms are positive and cannot cancel."""
        z = eta - self._log_theta
        shared = np.log1p(np.exp(-np.abs(z)))
        return y * (shared - np.minimum(z, 0)) + self._theta * (shared + np.maximum(z, 0))

    def _ratio(self, eta: Array) -> Array:
        """μ/θ."""
        return np.exp(np.minimum(eta - self._log_theta, EXP_LIMIT / 2))

    def row_losses(self, eta: Array, rows: Rows) -> Array:
        return self._cost(eta, self.y[rows]) - self._saturated[rows]

    def gradient(self, eta: Array) -> Array:
        ratio = self._ratio(eta)
        return (self._w_theta * ratio - self._wy) / (1 + ratio)

    def curvature(self, eta: Array) -> Array:
        ratio = self._ratio(eta)
        return ratio / np.square(1 + ratio) * (self._wy + self._w_theta)
