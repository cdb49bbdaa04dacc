"""R's binomial(link=cloglog)."""

import numpy as np

from parity.model.arrays import Array
from parity.model.families.base import EXP_LIMIT
from parity.model.families.binomial import Binomial


class Cloglog(Binomial):
    """p = 1 − e^−t with t = e^η: a failure costs t, and a success −log p."""

    def mean(self, eta: Array) -> Array:
        return -np.expm1(-_hazard(eta))

    def null_eta(self) -> float:
        return float(np.log(-np.log1p(-self.prevalence)))

    def loss(self, eta: Array) -> Array:
        y, t = self.success, _hazard(eta[:, 0])
        # Below the limit of exp, log p is η itself.
        log_p = np.log(-np.expm1(-t)) + np.minimum(eta[:, 0] + EXP_LIMIT, 0)
        return t @ (self.w * (1 - y)) - log_p @ (self.w * y) + self._saturated.sum()

    def gradient(self, eta: Array) -> Array:
        y, t = self.success, _hazard(eta)
        return ((1 - y) * t - y * _log_slope(t)) * self.w

    def curvature(self, eta: Array) -> Array:
        y, t = self.success, _hazard(eta)
        slope = _log_slope(t)
        return ((1 - y) * t + y * slope * np.maximum(slope + t - 1, 0)) * self.w


def _hazard(eta: Array) -> Array:
    return np.exp(np.clip(eta, -EXP_LIMIT, EXP_LIMIT))


def _log_slope(t: Array) -> Array:
    """d log p / dη = t / (e^t − 1)."""
    return t * np.exp(-t) / -np.expm1(-t)
