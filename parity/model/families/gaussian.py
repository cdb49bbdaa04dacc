"""Least squares: "gaussian", and R's family object "gaussian()"."""

from typing import Any

import numpy as np

from parity.errors import InputError
from parity.model.arrays import Array, Mask, per_row
from parity.model.families.base import Family
from parity.model.options import Options


class Gaussian(Family):
    """loss = ½ Σ wᵢ (yᵢ − ηᵢ)².

    "gaussian" divides the ridge term by the response scale s_y; "gaussian()" does not.
    """

    least_squares = True
    measures = ("mse", "deviance", "mae")

    def __init__(self, y: Any, n: int, options: Options) -> None:
        super().__init__(n, options)
        self.y = per_row("y", y, n)
        z = self.y if options.offset is None else self.y - per_row("offset", options.offset, n)
        scale = response_scale(z, self.w, options.intercept)
        self.eta_unit = self.residual_unit = scale
        self.ridge_scale = 1.0 if self.is_object else scale

    def loss(self, eta: Array) -> Array:
        return np.square(eta[:, 0] - self.y) @ self.w / 2

    def gradient(self, eta: Array) -> Array:
        return (eta - self.y) * self.w

    def curvature(self, eta: Array) -> Array:
        return np.broadcast_to(self.w, eta.shape)

    def null_eta(self) -> float:
        return float(self.w @ self.y)

    def stalled(self, dev_ratios: Array) -> Mask:
        return (dev_ratios[-1] > 0) & (dev_ratios[-1] - dev_ratios[-2] < 1e-5 * dev_ratios[-1])


def response_scale(z: Array, w: Array, intercept: bool, name: str = "y") -> float:
    """s_y: the weighted root mean square of z, about its mean if there is an intercept."""
    counted = z[w > 0]
    if (counted == (counted[0] if intercept else 0)).all():
        raise InputError(f"the response {name} is constant, so there is nothing to fit")
    with np.errstate(over="ignore", invalid="ignore"):
        scale = float(np.sqrt(w @ np.square(z - w @ z if intercept else z)))
    if not 0 < scale < np.inf:  # differences are measured against it
        raise InputError(f"the response {name} is too large or too small to square; rescale it")
    return scale
