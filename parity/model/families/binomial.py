"""Two classes: "binomial", and R's binomial() objects with a symmetric link."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parity.errors import InputError
from parity.model.arrays import EVERY_ROW, Array, Rows, per_row
from parity.model.families import responses
from parity.model.families.base import EXP_LIMIT, Family
from parity.model.options import Options


class Binomial(Family):
    """loss = Σ wᵢ [ yᵢ log(yᵢ/pᵢ) + (1−yᵢ) log((1−yᵢ)/(1−pᵢ)) ], with y the share of successes.

    Of two labels the second is the success. Of two columns of counts it is the second for
    "binomial" but the first for binomial(), which also takes a vector of proportions.
    """

    def __init__(self, y: Any, n: int, options: Options) -> None:
        is_object = options.family != "binomial"
        trials: Array | float = 1.0
        if responses.is_table(y):
            self.y = responses.table(y, n)
            if self.y.shape[1] != 2:
                raise InputError(f"binomial counts need 2 columns, but y has {self.y.shape[1]}")
            shares, trials = responses.shares(self.y)
            self.success = shares[0 if is_object else 1]
            self.classes = responses.column_names(y, [0, 1])[:: -1 if is_object else 1]
        elif is_object and _is_numeric(y):
            self.y = self.success = per_row("y", y, n)
            responses.require_all((self.y >= 0) & (self.y <= 1), self.y, "y must be in [0, 1]")
            self.classes = (0, 1)
        else:
            codes, self.classes = responses.labels(y, n)
            _require_two_classes(self.classes)
            if not is_object:
                responses.require_two_rows_each(codes, self.classes)
            self.y = self.success = codes.astype(np.float64)
        super().__init__(n, options, trials)
        prevalence = np.array([self.w @ (1 - self.success), self.w @ self.success])
        responses.require_every_class(prevalence, self.classes)
        responses.require_variation(self.success, self.w, options)
        if not is_object:
            self.measures = ("deviance", "class", "auc", "mse", "mae")
        self.prevalence = float(prevalence[1])
        self.residual_unit = float(4 * prevalence.prod())
        #: Each row's weighted log-likelihood under a perfect fit; 0 for labels.
        self._saturated = self.w * responses.x_log_x(
            np.array([self.success, 1 - self.success])
        ).sum(0)

    def predictions(self, eta: Array) -> dict[str, NDArray[Any]]:
        found = super().predictions(eta)
        return found if self.is_object else found | {"class": (eta > 0).astype(np.intp)}

    def observed_and_fitted(self, eta: Array, rows: Rows = EVERY_ROW) -> tuple[Array, Array]:
        """The family "binomial" counts both of its classes, and its objects one."""
        observed, fitted = self.success[None, rows], self.mean(eta)
        return (observed, fitted) if self.is_object else (_both(observed), _both(fitted))

    def row_deviances(self, eta: Array, rows: Rows) -> Array:
        pair = _both(self.success[None, rows]), _both(self.mean(eta))
        if self.is_object:
            return responses.class_deviances(*pair, floor=float(np.finfo(float).eps))
        return responses.class_deviances(*pair)


def _both(success: Array) -> Array:
    return np.concatenate([1 - success, success], axis=-2)


class Symmetric(Binomial):
    """A link with 1 − p(η) = p(−η), so that a failure at η costs what a success does at −η."""

    def __init__(self, y: Any, n: int, options: Options) -> None:
        super().__init__(y, n, options)
        y = self.success
        if self._saturated.any():  # proportions need two terms for each row, and labels one
            self._signs, self._weights = np.array([[1], [-1]]) * np.ones(n), self.w * [y, 1 - y]
        else:
            self._signs, self._weights = 2 * y[None] - 1, self.w[None]
        self._slopes = -self._signs * self._weights

    @abstractmethod
    def cost(self, z: Array) -> Array:
        """−log p(z)."""

    @abstractmethod
    def log_slope(self, z: Array, factor: Array | float = 1.0) -> Array:
        """factor · d log p / dz. It may overwrite z."""

    @abstractmethod
    def cost_curvature(self, z: Array) -> Array:
        """d² cost / dz²."""

    def loss(self, eta: Array) -> Array:
        costs = self.cost(eta * self._signs).reshape(len(eta), -1)
        return costs @ self._weights.ravel() + self._saturated.sum()

    def gradient(self, eta: Array) -> Array:
        return _summed(self.log_slope(eta * self._signs, self._slopes))

    def curvature(self, eta: Array) -> Array:
        return _summed(self.cost_curvature(eta * self._signs) * self._weights)


def _summed(terms: Array) -> Array:
    return terms if terms.shape[1] == 1 else terms.sum(axis=1, keepdims=True)


class Logit(Symmetric):
    """p = 1 / (1 + e^−η)."""

    def mean(self, eta: Array) -> Array:
        return self.log_slope(-eta)

    def null_eta(self) -> float:
        return float(np.log(self.prevalence / (1 - self.prevalence)))

    def cost(self, z: Array) -> Array:
        return np.log1p(np.exp(-np.abs(z))) - np.minimum(z, 0)

    def loss_and_gradient(self, eta: Array) -> tuple[Array, Array]:
        """With q = 1 + e^z, the cost is log q − z."""
        z = eta * self._signs
        if not z.max(initial=0) < EXP_LIMIT:
            return super().loss_and_gradient(eta)
        q = np.exp(z)
        q += 1
        costs = np.subtract(np.log(q), z, out=z).reshape(len(eta), -1)
        gradient = _summed(np.divide(self._slopes, q, out=q))
        return costs @ self._weights.ravel() + self._saturated.sum(), gradient

    @np.errstate(over="ignore")
    def log_slope(self, z: Array, factor: Array | float = 1.0) -> Array:
        odds = np.exp(z, out=z)
        odds += 1
        return np.divide(factor, odds, out=odds)

    def cost_curvature(self, z: Array) -> Array:
        rarer = self.log_slope(np.abs(z))
        return rarer * (1 - rarer)


class Probit(Symmetric):
    """p = Φ(η)."""

    def mean(self, eta: Array) -> Array:
        from scipy.special import ndtr

        return ndtr(eta)

    def null_eta(self) -> float:
        from scipy.special import ndtri

        return float(ndtri(self.prevalence))

    def cost(self, z: Array) -> Array:
        from scipy.special import log_ndtr

        return -log_ndtr(z)

    def log_slope(self, z: Array, factor: Array | float = 1.0) -> Array:
        """φ(z)/Φ(z), through the scaled error function, which does not underflow."""
        from scipy.special import erfcx

        return factor * (2 / np.pi) ** 0.5 / erfcx(z * -(0.5**0.5))

    def cost_curvature(self, z: Array) -> Array:
        ratio = self.log_slope(z)
        return np.clip(ratio * (ratio + z), 0, 1)


def _is_numeric(y: Any) -> bool:
    return not hasattr(getattr(y, "cat", y), "categories") and np.asarray(y).dtype.kind in "iuf"


def _require_two_classes(classes: tuple[Any, ...]) -> None:
    if len(classes) == 1:
        raise InputError(f"the response y is constant: every row is of class {classes[0]!r}")
    if len(classes) > 2:
        shown = ", ".join(map(repr, classes[:4])) + (", …" if len(classes) > 4 else "")
        raise InputError(
            f"a binomial y needs 2 classes, but has {len(classes)} ({shown}); "
            "use family 'multinomial' for more, or 'binomial()' for proportions"
        )
