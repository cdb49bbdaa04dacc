"""Several classes: "multinomial", with the ungrouped or the grouped penalty."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parity.errors import InputError
from parity.model.arrays import Array, Index
from parity.model.families import responses
from parity.model.families.base import Family, Gram, by_output, weighted_gram
from parity.model.options import Options


class Multinomial(Family):
    """loss = Σᵢ wᵢ Σₖ yᵢₖ log(yᵢₖ/pᵢₖ), with p = softmax(η) and y each class's share of a row."""

    coupled = True
    by_row = ("w", "_wy", "_saturated")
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
        self._saturated = responses.x_log_x(self.shares).sum(axis=0) * self.w

    def mean(self, eta: Array) -> Array:
        return _softmax(eta, 1.0)

    def null_eta(self) -> Array:
        logs = np.log(self.prevalence)
        return logs - logs.mean()

    def loss(self, eta: Array) -> Array:
        z = eta - eta.max(axis=1, keepdims=True)
        observed = z.reshape(len(z), -1) @ self._wy.ravel()
        return np.log(np.exp(z, out=z).sum(axis=1)) @ self.w - observed + self._saturated.sum()

    def gradient(self, eta: Array) -> Array:
        gradient = _softmax(eta, self.w)
        gradient -= self._wy
        return gradient

    def curvature(self, eta: Array) -> Array:
        p = self.mean(eta)
        return p * (1 - p) * self.w

    def hessian_times(self, eta: Array, directions: Array) -> Array:
        """Row i contributes wᵢ (diag pᵢ − pᵢpᵢᵀ)."""
        p = self.mean(eta)
        return (p * self.w) * (directions - (p * directions).sum(axis=1, keepdims=True))

    def hessian(
        self, eta: Array, columns: Array, picks: Index, outputs: Index, gram: Gram = weighted_gram
    ) -> Array:
        p, (k, w) = self.mean(eta)[0], (eta.shape[1], len(columns))
        if k * (k - 1) // 2 * w**2 > 2 * len(picks) ** 2:  # most columns serve few classes
            hessian = -gram(columns[picks] * p[outputs], self.w)
            return by_output(columns, picks, outputs, p * (1 - p) * self.w, gram, hessian)
        blocks = np.zeros((k, w, k, w), columns.dtype)
        for a, b in combinations(range(k), 2):
            block = gram(columns, p[a] * p[b] * self.w)
            blocks[a, :, b] = blocks[b, :, a] = -block
            blocks[a, :, a] += block
            blocks[b, :, b] += block
        hessian, index = blocks.reshape(k * w, k * w), outputs * w + picks
        return hessian if len(index) == k * w else hessian[index].take(index, axis=1)

    def identified(self, change: Array) -> Array:
        return change - change.mean(axis=1, keepdims=True)

    def predictions(self, eta: Array) -> dict[str, NDArray[Any]]:
        return super().predictions(eta) | {"class": eta.argmax(axis=1, keepdims=True)}


def _softmax(eta: Array, totals: Array | float) -> Array:
    """Shares of `totals` in proportion to e^η."""
    with np.errstate(over="ignore"):
        p = np.exp(eta)
        sums = p.sum(axis=1, keepdims=True)
    if not 1e-10 < sums.min(initial=1) <= sums.max(initial=1) < 1e10:
        p = np.exp(eta - eta.max(axis=1, keepdims=True))
        sums = p.sum(axis=1, keepdims=True)
    p *= np.divide(totals, sums, out=sums)
    return p
