"""What "gaussian" and "mgaussian" share."""

from copy import copy
from typing import Self

import numpy as np

from parity.errors import InputError
from parity.model.arrays import Array, Rows
from parity.model.families.base import Family


class LeastSquares(Family):
    """loss = ½ Σᵢ Σₖ weightsₖᵢ (targetsₖᵢ − ηₖᵢ)²."""

    least_squares = True
    measures = ("mse", "deviance", "mae")
    #: (K, n) each.
    targets: Array
    weights: Array

    def restated(self, targets: Array, weights: Array) -> Self:
        """The loss for a response that has been shifted or rescaled."""
        family = copy(self)
        family.targets, family.weights = targets, weights
        return family

    def loss(self, eta: Array) -> Array:
        errors = eta - self.targets
        return np.square(errors, out=errors).reshape(len(eta), -1) @ self.weights.ravel() / 2

    def gradient(self, eta: Array) -> Array:
        errors = eta - self.targets
        errors *= self.weights
        return errors

    def curvature(self, eta: Array) -> Array:
        return np.broadcast_to(self.weights, eta.shape)

    def row_deviances(self, eta: Array, rows: Rows) -> Array:
        return np.square(eta - self.targets[:, rows]).sum(axis=1)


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
