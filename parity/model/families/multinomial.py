"""Several classes: "multinomial", with the ungrouped or the grouped penalty."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parity.errors import InputError
from parity.model.arrays import EVERY_ROW, Array, Index, Rows
from parity.model.families import responses
from parity.model.families.base import Family, by_output, weighted_gram
from parity.model.options import Options

#: A fit takes time as the square of the classes, or worse. A y with more is seldom meant as labels.
MAX_CLASSES = 100


class Multinomial(Family):
    """loss = Σᵢ wᵢ Σₖ yᵢₖ log(yᵢₖ/pᵢₖ), with p = softmax(η) and y each class's share of a row."""

    coupled = True
    shift_invariant = True
    measures = ("deviance", "class", "mse", "mae")

    def __init__(self, y: Any, n: int, options: Options) -> None:
        trials: Array | float = 1.0
        if responses.is_table(y):
            self.y = responses.table(y, n)
            self.classes = responses.column_names(y, list(range(self.y.shape[1])))
            _require_few(self.classes)
            self.shares, trials = responses.shares(self.y)
        else:
            codes, self.classes = responses.labels(y, n)
            if len(self.classes) < 2:
                raise InputError("the response y is constant: it has only one class")
            _require_few(self.classes)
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

    def hessian(self, eta: Array, columns: Array, picks: Index, outputs: Index) -> Array:
        p, (k, w) = self.mean(eta)[0], (eta.shape[1], len(columns))
        # One Gram matrix of all the coefficients, or one for each pair of classes? Weighting a
        # column costs about as much as 50 of its products, and placing an entry as 100 rows do.
        by_pairs = k * (k - 1) // 2 * w * (w + 50) + 100 * (k * w) ** 2 / len(self.w)
        if by_pairs > 1.5 * len(picks) * (len(picks) + 100):
            hessian = -weighted_gram(columns[picks] * p[outputs], self.w)
            return by_output(columns, picks, outputs, p * (1 - p) * self.w, hessian)
        blocks = np.zeros((k, w, k, w))
        for a, b in combinations(range(k), 2):
            block = weighted_gram(columns, p[a] * p[b] * self.w)
            blocks[a, :, b] = blocks[b, :, a] = -block
            blocks[a, :, a] += block
            blocks[b, :, b] += block
        hessian, index = blocks.reshape(k * w, k * w), outputs * w + picks
        return hessian if len(index) == k * w else hessian[index].take(index, axis=1)

    def identified(self, change: Array) -> Array:
        return change - change.mean(axis=1, keepdims=True)

    def observed_and_fitted(self, eta: Array, rows: Rows = EVERY_ROW) -> tuple[Array, Array]:
        return self.shares[:, rows], self.mean(eta)

    def row_deviances(self, eta: Array, rows: Rows) -> Array:
        return responses.class_deviances(*self.observed_and_fitted(eta, rows))

    def predictions(self, eta: Array) -> dict[str, NDArray[Any]]:
        return super().predictions(eta) | {"class": eta.argmax(axis=1, keepdims=True)}


def _require_few(classes: tuple[Any, ...]) -> None:
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"y has {len(classes):,} classes, and family 'multinomial' takes at most "
            f"{MAX_CLASSES}; merge the rare ones, or use another family if y is a measurement"
        )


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
