"""Least squares: "gaussian", and R's family object "gaussian()"."""

from typing import Any

from parity.model.arrays import Array, Mask, per_row
from parity.model.families.least_squares import LeastSquares, response_scale
from parity.model.options import Options


class Gaussian(LeastSquares):
    """loss = ½ Σ wᵢ (yᵢ − ηᵢ)².

    "gaussian" divides the ridge term by the response scale s_y; "gaussian()" does not.
    """

    def __init__(self, y: Any, n: int, options: Options) -> None:
        super().__init__(n, options)
        self.y = per_row("y", y, n)
        z = self.y if options.offset is None else self.y - per_row("offset", options.offset, n)
        scale = response_scale(z, self.w, options.intercept)
        self.eta_unit = self.residual_unit = scale
        self.ridge_scale = 1.0 if self.is_object else scale
        self.targets, self.weights = self.y[None], self.w[None]

    def null_eta(self) -> float:
        return float(self.w @ self.y)

    @property
    def ridge_starts_unfitted(self) -> bool:
        return False

    def stalled(self, dev_ratios: Array) -> Mask:
        return (dev_ratios[-1] > 0) & (dev_ratios[-1] - dev_ratios[-2] < 1e-5 * dev_ratios[-1])
