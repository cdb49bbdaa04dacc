"""Several classes: "multinomial", with the ungrouped or the grouped penalty."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from parity.errors import InputError
from parity.model.arrays import Array, Index
from parity.model.families import responses
from parity.model.families.base import Family, scaled_gram
from parity.model.options import Options


class Multinomial(Family):
    """loss = Σᵢ wᵢ Σₖ yᵢₖ log(yᵢₖ/pᵢₖ), with p = softmax(η) and y each class's share of a row."""

    coupled = True
    measures = ("deviance", "class", "mse", "mae")

    def __init__(self, y: Any, n: int, options: Options) -> None:
        trials: Array | float = 1.0
        if responses.is_table(y):
            self.y = responses.table(y, n)
            self.classes = responses.column_names(y, list(range(self.y.shape[1])))
            self.shares, trials = responses.shares(self.y)
        else:
            codes, self.classes = responses.labels(y, n)
            if len(self.classes) < 2:
                raise InputError("the response y is constant: it has only one class")
            responses.require_two_rows_each(codes, self.classes)
            self.y = codes.astype(np.float64)
            self.shares = (codes == np.arange(len(self.classes))[:, None]).astype(np.float64)
        super().__init__(n, options, trials)
        self.outputs = tuple(str(label) for label in self.classes)
        self.grouped = options.type_multinomial == "grouped"
        self._wy = self.shares * self.w
        self.prevalence = self._wy.sum(axis=1)
        responses.require_every_class(self.prevalence, self.classes)
        responses.require_variation(self.shares, self.w, options)
        self.residual_unit = 4 * self.prevalence * (1 - self.prevalence)
        self._saturated = responses.x_log_x(self.shares).sum(axis=0) @ self.w

    def mean(self, eta: Array) -> Array:
        p = eta - eta.max(axis=1, keepdims=True)
        np.exp(p, out=p)
        p /= p.sum(axis=1, keepdims=True)
        return p

    def null_eta(self) -> Array:
        logs = np.log(self.prevalence)
        return logs - logs.mean()

    def loss(self, eta: Array) -> Array:
        z = eta - eta.max(axis=1, keepdims=True)
        observed = z.reshape(len(z), -1) @ self._wy.ravel()
        return np.log(np.exp(z, out=z).sum(axis=1)) @ self.w - observed + self._saturated

    def gradient(self, eta: Array) -> Array:
        p = self.mean(eta)
        p -= self.shares
        p *= self.w
        return p

    def curvature(self, eta: Array) -> Array:
        p = self.mean(eta)
        return p * (1 - p) * self.w

    def hessian_times(self, eta: Array, directions: Array) -> Array:
        """Row i contributes wᵢ (diag pᵢ − pᵢpᵢᵀ)."""
        p = self.mean(eta)
        return (p * self.w) * (directions - (p * directions).sum(axis=1, keepdims=True))

    def hessian(self, eta: Array, columns: Array, picks: Index, outputs: Index) -> Array:
        p = self.mean(eta)[0]
        hessian = -scaled_gram(columns, picks, p * np.sqrt(self.w), outputs)
        for k, roots in enumerate(np.sqrt(p * (1 - p) * self.w)):
            own = np.flatnonzero(outputs == k)
            hessian[own[:, None], own] = scaled_gram(columns, picks[own], roots[None], own)
        return hessian

    def identified(self, change: Array) -> Array:
        return change - change.mean(axis=1, keepdims=True)

    def predictions(self, eta: Array) -> dict[str, NDArray[Any]]:
        return super().predictions(eta) | {"class": eta.argmax(axis=1, keepdims=True)}
