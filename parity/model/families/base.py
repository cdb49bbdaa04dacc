"""What a family supplies."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parity.model.arrays import Array
from parity.model.options import Options


class Family(ABC):
    """A likelihood bound to one response.

    Linear predictors `eta` have shape (L, K, n): L lambdas at once, K outputs (1 except for
    multinomial and mgaussian), n rows. They include the offset.
    """

    #: The response as numbers, in the form that candidates and glmnet receive.
    y: Array
    #: Names of the K outputs, where coefficients have a K axis; otherwise empty.
    outputs: tuple[str, ...] = ()
    #: Class labels in coding order, for the families that classify.
    classes: tuple[Any, ...] = ()
    #: False where the likelihood has no intercept.
    has_intercept = True
    #: True where the L1 term is the Euclidean norm of a predictor's K coefficients.
    grouped = False
    #: The ridge term is divided by this.
    ridge_scale = 1.0
    #: Coefficients are divided by this, a number or (K,), before they are penalised.
    penalty_unit: float | Array = 1.0
    #: The natural size of eta, a number or (K,). Differences are measured against it.
    eta_unit: float | Array = 1.0
    #: The natural size of a row's residual, a number or (K,). KKT residuals are relative to it.
    residual_unit: float | Array = 1.0

    def __init__(self, n: int, options: Options) -> None:
        #: True for R's family objects, such as "gaussian()", whose conventions differ.
        self.is_object = options.family.endswith(")")
        weights = np.ones(n) if options.weights is None else options.weights
        #: Row weights, summing to 1.
        self.w: Array = weights / weights.sum()

    @abstractmethod
    def loss(self, eta: Array) -> Array:
        """Half the weighted mean deviance, (L,)."""

    @abstractmethod
    def gradient(self, eta: Array) -> Array:
        """The derivative of `loss` in eta, (L, K, n)."""

    def identified(self, change: Array) -> Array:
        """The part of a change in eta, (L, K, n), that the likelihood can see."""
        return change

    def predictions(self, eta: Array) -> dict[str, NDArray[Any]]:
        """glmnet's prediction types by name. Each is (L, K, n), but "class" is (L, 1, n)."""
        return {"link": eta, "response": eta}
