"""What the families of counts and positive amounts share."""

from abc import abstractmethod
from typing import Any

import numpy as np

from parity.errors import InputError
from parity.model.arrays import EVERY_ROW, Array, Rows, per_row
from parity.model.families import responses
from parity.model.families.base import Family
from parity.model.options import Options


class LogLink(Family):
    """A response that is never negative, with mean μ = e^η."""

    def __init__(self, y: Any, n: int, options: Options) -> None:
        super().__init__(n, options)
        self.y = per_row("y", y, n)
        responses.require_all(self.y >= 0, self.y, f"y must not be negative for {self.spec}")
        self.mean_y = float(self.w @ self.y)
        if self.mean_y == 0:
            raise InputError("y is zero in every row, so there is nothing to fit")
        responses.require_variation(self.y, self.w, options)

    @abstractmethod
    def row_losses(self, eta: Array, rows: Rows) -> Array:
        """Half of each row's deviance, unweighted, for eta (L, rows)."""

    def row_deviances(self, eta: Array, rows: Rows) -> Array:
        return 2 * self.row_losses(eta[:, 0], rows)

    def loss(self, eta: Array) -> Array:
        return self.row_losses(self.counted(eta[:, 0]), EVERY_ROW) @ self.w

    def mean(self, eta: Array) -> Array:
        return np.exp(eta)

    def null_eta(self) -> float:
        return float(np.log(self.mean_y))
