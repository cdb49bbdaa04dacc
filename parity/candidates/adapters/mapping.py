"""glmnet's problem as a textbook elastic net, and the way back. It needs only NumPy.

`parity translate` prints the functions that a fit uses, as they are written here, so their comments
reach the user and they use nothing but NumPy and each other.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from parity.candidates.adapters.settings import Given
from parity.model.arrays import Array, Mask, Matrix


class Response(NamedTuple):
    y: Array
    w: Array
    strengths: Array
    mixing: float
    # The linear predictor of the data is shift + unit * that of the fit.
    shift: Any = 0.0
    unit: Any = 1.0


class Textbook(NamedTuple):
    """At each strength, minimise over lower <= b <= upper:

    sum(w * loss(y, b0 + z @ b)) + strength * sum(v * (mixing * |b| + (1 - mixing) * b**2 / 2))
    """

    z: Matrix
    y: Array
    w: Array
    strengths: Array
    mixing: float
    v: Array
    lower: Array
    upper: Array
    # The way back.
    used: Mask
    centre: Array
    scale: Array
    shift: Any
    unit: Any
    loss: str

    def restore(self, b0: Any, b: Any) -> tuple[Array, Array]:
        """Intercepts (L, [K]) and coefficients (L, [K], q), as glmnet would return them."""
        coefs = np.zeros((*np.shape(b0), len(self.used)))
        coefs[..., self.used] = np.array(b) / self.scale
        intercepts = (np.array(b0) - coefs[..., self.used] @ self.centre) * self.unit + self.shift
        if self.loss == "cox":
            intercepts = np.zeros(len(coefs))
        elif self.loss == "multinomial":
            intercepts -= intercepts.mean(axis=1, keepdims=True)
        return intercepts, np.moveaxis(coefs, -1, 1) * self.unit


#: Intercepts (L,) and coefficients (L, q); with several outputs, (L, K) and (L, K, q).
Path = tuple[Any, Any]
Solve = Callable[[Given, Textbook], Path]


def textbook(x: Matrix, y: Any, lambdas: Any, **options: Any) -> Textbook:
    """glmnet's problem as the elastic net that most packages solve, with `restore` as the way back.

    The arguments are those of the calling convention, and any option may be left at its default.
    """
    x = x if hasattr(x, "tocsc") else np.asarray(x, dtype=np.float64)
    y = np.asarray(y, dtype=np.float64)
    given = Given.read(x, y, {**options, "lambdas": lambdas})
    return scale_columns(given, x, response_step(given)(given, y))


@dataclass(frozen=True)
class Mapped:
    """The candidate that a package makes by solving the textbook problem."""

    #: The function that solves it. Raises NotImplementedError where the package has none.
    solver: Callable[[Given], Solve]
    takes_factors: bool = True

    def __call__(self, x: Matrix, y: Array, **options: Any) -> Path:
        given = Given.read(x, y, options, self.takes_factors)
        solve = self.solver(given)
        problem = scale_columns(given, x, response_step(given)(given, y))
        return problem.restore(*solve(given, problem))


def response_step(given: Given) -> Callable[[Given, Array], Response]:
    if given.loss == "gaussian" and not given.is_object:
        return gaussian_response
    if given.least_squares:
        return least_squares_response
    if given.loss == "poisson" and given.intercept:
        return count_response
    if given.loss == "multinomial" or (given.two_classes and given.y_columns):
        return class_shares
    return plain_response


def plain_response(given: Given, y: Array) -> Response:
    w = np.ones(len(y)) if given.weights is None else given.weights
    return Response(y, w / w.sum(), given.lambdas, given.alpha)


def gaussian_response(given: Given, y: Array) -> Response:
    w = plain_response(given, y).w
    y = y if given.offset is None else y - given.offset
    y_mean = w @ y if given.intercept else 0.0
    y_scale = np.sqrt(w @ (y - y_mean) ** 2)
    # glmnet fits and penalises y in units of its standard deviation, with divisor n. That divides
    # its ridge term by sd(y).
    strengths = given.lambdas / y_scale
    return Response((y - y_mean) / y_scale, w, strengths, given.alpha, y_mean, y_scale)


def least_squares_response(given: Given, y: Array) -> Response:
    w = plain_response(given, y).w
    y = y if given.offset is None else y - given.offset
    y_mean = w @ y if given.intercept else np.zeros(y.shape[1:])
    if given.standardize_response:
        y_scale, strengths, mixing = np.sqrt(w @ (y - w @ y) ** 2), given.lambdas, given.alpha
    else:
        # y is fitted in units of its standard deviation, but glmnet penalises it in its own.
        y_scale = np.sqrt(np.mean(w @ (y - y_mean) ** 2))
        total = given.alpha / y_scale + (1 - given.alpha)
        strengths, mixing = given.lambdas * total, given.alpha / y_scale / total
    return Response((y - y_mean) / y_scale, w, strengths, mixing, y_mean, y_scale)


def count_response(given: Given, y: Array) -> Response:
    # Counts are fitted in units of their mean, for which the tolerances are set.
    w = plain_response(given, y).w
    y_mean = w @ y
    return Response(y / y_mean, w, given.lambdas / y_mean, given.alpha, np.log(y_mean))


def class_shares(given: Given, y: Array) -> Response:
    # A label or a row of counts becomes shares, weighted by its total.
    counts = y if y.ndim > 1 else np.eye(given.classes)[y.astype(int)]
    totals = counts.sum(axis=1)
    w = plain_response(given, y).w * totals
    shares = np.where(totals[:, None] > 0, counts, 1)
    shares = shares / shares.sum(axis=1, keepdims=True)
    if given.two_classes:  # a family object counts successes first
        shares = shares[:, 0 if given.is_object else 1]
    return Response(shares, w / w.sum(), given.lambdas, given.alpha)


def scale_columns(given: Given, x: Matrix, response: Response) -> Textbook:
    y, w, strengths, mixing, shift, unit = response
    # A constant column gets 0. Standard deviations have divisor n, and are about the mean.
    mean = w @ x
    if given.sparse:
        varies = (x[w > 0].max(axis=0) != x[w > 0].min(axis=0)).toarray().ravel()
        sd = np.sqrt(np.maximum(w @ x.power(2) - mean**2, 0))
    else:
        varies, sd = np.ptp(x[w > 0], axis=0) > 0, np.sqrt(w @ (x - mean) ** 2)
    # Penalty factors are rescaled to sum to p, with an excluded column counting as 1.
    v = np.zeros(len(mean)) + np.maximum(given.penalty_factor, 0)
    v[given.exclude] = np.inf
    used = varies & (v < np.inf)
    v[~used if given.is_object else v == np.inf] = 1
    v = v[used] / v.mean()
    scale = sd[used] if given.standardize else np.ones(used.sum())
    if given.folded:  # a smaller column needs a larger coefficient, so it is penalised more
        scale = scale * (v if given.alpha == 1 else np.sqrt(v))
    centre = mean[used] * ((given.intercept or given.loss == "cox") and not given.sparse)
    if given.sparse:
        z = x[:, used].multiply(1 / scale).tocsc()
    else:
        z = np.asfortranarray((x[:, used] - centre) / scale)
    lower, upper = (
        (np.zeros(len(mean)) + limit)[used] * scale / (unit if given.loss == "gaussian" else 1)
        for limit in (given.lower_limits, given.upper_limits)
    )
    way_back = used, centre, scale, shift, unit, given.loss
    return Textbook(z, y, w, strengths, mixing, v, lower, upper, *way_back)
