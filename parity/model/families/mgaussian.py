"""Several responses by least squares: "mgaussian"."""

from typing import Any

import numpy as np

from parity.model.arrays import Array, Mask
from parity.model.families import responses
from parity.model.families.least_squares import LeastSquares, response_scale
from parity.model.options import Options, require_offset_shape


class MultiGaussian(LeastSquares):
    """loss = ½ Σᵢ wᵢ Σₖ ((yᵢₖ − ηᵢₖ)/tₖ)², always with the grouped penalty.

    tₖ is 1, or with standardize_response the standard deviation of response k, even without an
    intercept. Unlike "gaussian", the ridge term is not divided by the response scale.
    """

    grouped = True

    def __init__(self, y: Any, n: int, options: Options) -> None:
        super().__init__(n, options)
        self.y = responses.table(y, n)
        fallback = [f"y{k + 1}" for k in range(self.y.shape[1])]
        self.outputs = tuple(str(name) for name in responses.column_names(y, fallback))
        require_offset_shape(options, n, len(self.outputs))
        z = self.y if options.offset is None else self.y - options.offset.reshape(n, -1)
        counted = z[self.w > 0]
        varies = (counted != (counted[0] if options.intercept else 0)).any(axis=0)
        # A constant response has no scale of its own, and borrows that of one that varies.
        stand_ins = np.where(varies, np.arange(len(varies)), varies.argmax())
        self.eta_unit = self._scales(z.T[stand_ins], options.intercept)
        if options.standardize_response:
            self.penalty_unit = self._scales(z.T, intercept=True)
        self.residual_unit = self.eta_unit / self.penalty_unit**2
        self.targets = np.ascontiguousarray(self.y.T)
        self.weights = self.w / np.broadcast_to(self.penalty_unit, z.shape[1])[:, None] ** 2

    def _scales(self, z: Array, intercept: bool) -> Array:
        named = zip(z, self.outputs, strict=True)
        return np.array([response_scale(row, self.w, intercept, repr(name)) for row, name in named])

    def null_eta(self) -> Array:
        return self.w @ self.y

    def stalled(self, dev_ratios: Array) -> Mask:
        return dev_ratios[-1] - dev_ratios[-2] < 1e-5 * (1 - dev_ratios[-1])
