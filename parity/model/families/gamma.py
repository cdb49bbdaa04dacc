"""R's Gamma(link=log)."""

from typing import Any

import numpy as np

from parity.model.arrays import Array, Rows
from parity.model.families import responses
from parity.model.families.log_link import LogLink
from parity.model.options import Options


class Gamma(LogLink):
    """loss = Σ wᵢ [ yᵢ/μᵢ − 1 − log(yᵢ/μᵢ) ]."""

    def __init__(self, y: Any, n: int, options: Options) -> None:
        super().__init__(y, n, options)
        responses.require_all(self.y > 0, self.y, f"y must be positive for {self.spec}")
        self._log_y = np.log(self.y)

    def row_losses(self, eta: Array, rows: Rows) -> Array:
        gap = self._log_y[rows] - eta
        return np.expm1(gap) - gap

    def gradient(self, eta: Array) -> Array:
        return self.w - self.curvature(eta)

    def curvature(self, eta: Array) -> Array:
        return np.exp(self.counted(self._log_y - eta)) * self.w
