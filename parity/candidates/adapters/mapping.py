"""glmnet's problem as a textbook elastic net, and the way back.

A package is handed `Scaled`, and minimises at each strength

    Σᵢ wᵢ loss(yᵢ, b₀ + zᵢb + offsetᵢ) + strength Σⱼ vⱼ [ mixing |bⱼ| + (1 − mixing) bⱼ² / 2 ]

`parity translate` prints these very functions, and the package's, as one flat script. So a value
keeps its name from one function to the next, and a branch that depends on the options tests
`given` and nothing else. Comments inside the functions reach the user.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from parity.candidates.adapters.settings import Given
from parity.model.arrays import Array, Mask, Matrix


class Scaled(NamedTuple):
    #: (n, q): the columns in use, scaled, and centred where that is free.
    z: Matrix
    #: Shares of a row for the families that classify: (n,) successes, or (n, K).
    y: Array
    #: (n,), summing to 1.
    w: Array
    strengths: Array
    mixing: float
    #: (q,) each.
    v: Array
    lower: Array
    upper: Array


#: Intercepts (L,) and coefficients (L, q); with several outputs, (L, K) and (L, K, q).
Path = tuple[Any, Any]
Solve = Callable[[Given, Scaled], Path]


@dataclass(frozen=True)
class Mapped:
    """The candidate that a package's `solve` makes."""

    solve: Solve
    takes_factors: bool = True

    def __call__(self, x: Matrix, y: Array, **options: Any) -> Path:
        return reproduce(Given.read(x, y, options, self.takes_factors), self.solve, x, y)


def reproduce(given: Given, solve: Solve, x: Matrix, y: Array) -> Path:
    y, w = _weigh(given, y)

    y, y_mean, y_scale = _scale_response(given, y, w)
    strengths, mixing = _penalty(given, y_mean, y_scale)

    mean, sd, used = _moments(given, x, w)
    v, used = _factors(given, used)
    z, centre, scale = _scale_columns(given, x, mean, sd, used, v)
    lower, upper = _limits(given, used, scale, y_scale)

    b0, b = solve(given, Scaled(z, y, w, strengths, mixing, v, lower, upper))

    return _restore(given, b0, b, used, centre, scale, y_mean, y_scale)


def _weigh(given: Given, y: Array) -> tuple[Array, Array]:
    w = np.ones(len(y)) if given.weights is None else given.weights
    if given.y_columns and (given.two_classes or given.loss == "multinomial"):
        # A row of counts becomes shares, weighted by its total.
        totals = y.sum(axis=1)
        w = w * totals
        y = np.where(totals[:, None] > 0, y, 1)
        y = y / y.sum(axis=1, keepdims=True)
        if given.two_classes and given.is_object:
            y = y[:, 0]
        elif given.two_classes:
            y = y[:, 1]
    elif given.loss == "multinomial":
        y = np.eye(given.classes)[y.astype(int)]
    w = w / w.sum()
    return y, w


def _scale_response(given: Given, y: Array, w: Array) -> tuple[Array, Any, Any]:
    if given.loss == "poisson" and given.intercept:
        # Counts are fitted in units of their mean, for which the tolerances are set.
        y_mean = w @ y
        y = y / y_mean
        return y, y_mean, None
    if not given.least_squares:
        return y, None, None
    if given.offset is not None:
        y = y - given.offset
    # The response is fitted in units of its standard deviation, with divisor n.
    y_mean = w @ y if given.intercept else np.zeros(y.shape[1:])
    if given.standardize_response:
        y_scale = np.sqrt(w @ (y - w @ y) ** 2)
    else:
        y_scale = np.sqrt(np.mean(w @ (y - y_mean) ** 2))
    y = (y - y_mean) / y_scale
    return y, y_mean, y_scale


def _penalty(given: Given, y_mean: Any, y_scale: Any) -> tuple[Array, float]:
    if given.loss == "poisson" and given.intercept:
        return given.lambdas / y_mean, given.alpha
    if not given.least_squares or given.standardize_response:
        return given.lambdas, given.alpha
    if given.loss == "gaussian" and not given.is_object:
        # glmnet penalises in those units too, which divides its ridge term by sd(y).
        return given.lambdas / y_scale, given.alpha
    # glmnet penalises this family in the response's own units.
    total = given.alpha / y_scale + (1 - given.alpha)
    return given.lambdas * total, given.alpha / y_scale / total


def _moments(given: Given, x: Matrix, w: Array) -> tuple[Array, Array, Mask]:
    # A constant column gets 0. Standard deviations have divisor n, and are about the mean.
    mean = w @ x
    if given.sparse:
        used = (x[w > 0].max(axis=0) != x[w > 0].min(axis=0)).toarray().ravel()
        sd = np.sqrt(np.maximum(w @ x.power(2) - mean**2, 0))
    else:
        used = np.ptp(x[w > 0], axis=0) > 0
        sd = np.sqrt(w @ (x - mean) ** 2)
    return mean, sd, used


def _factors(given: Given, used: Mask) -> tuple[Array, Mask]:
    if given.exclude:
        used[given.exclude] = False
    if given.penalty_factor is None:
        v = np.ones(used.sum())
        return v, used
    # Penalty factors are rescaled to sum to p, with an excluded column counting as 1.
    used &= given.penalty_factor < np.inf
    v = np.where(given.penalty_factor < np.inf, np.maximum(given.penalty_factor, 0), 1.0)
    if given.is_object:
        v[~used] = 1
    elif given.exclude:
        v[given.exclude] = 1
    v = v[used] / v.mean()
    return v, used


def _scale_columns(
    given: Given, x: Matrix, mean: Array, sd: Array, used: Mask, v: Array
) -> tuple[Matrix, Array, Array]:
    scale = sd[used] if given.standardize else np.ones(used.sum())
    if given.folded and given.alpha == 1:
        scale = scale * v  # a smaller column needs a larger coefficient, so it is penalised more
    elif given.folded:
        scale = scale * np.sqrt(v)  # ridge penalises the square of the coefficient
    if (given.intercept or given.loss == "cox") and not given.sparse:
        centre = mean[used]
    else:
        centre = np.zeros(used.sum())
    if given.sparse:
        z = x[:, used].multiply(1 / scale).tocsc()
    else:
        z = np.asfortranarray((x[:, used] - centre) / scale)
    return z, centre, scale


def _limits(given: Given, used: Mask, scale: Array, y_scale: Any) -> tuple[Array, Array]:
    if given.lower_limits is None:
        lower = np.full(used.sum(), -np.inf)
    else:
        lower = given.lower_limits[used] * scale
    if given.upper_limits is None:
        upper = np.full(used.sum(), np.inf)
    else:
        upper = given.upper_limits[used] * scale
    if given.limited and given.loss == "gaussian":
        lower, upper = lower / y_scale, upper / y_scale
    return lower, upper


def _restore(
    given: Given,
    b0: Any,
    b: Any,
    used: Mask,
    centre: Array,
    scale: Array,
    y_mean: Any,
    y_scale: Any,
) -> Path:
    # Back to the units of the data.
    coefs = np.zeros((*np.shape(b0), len(used)))
    coefs[..., used] = np.array(b) / scale
    if given.loss == "cox":
        intercepts = np.zeros(len(coefs))
    else:
        intercepts = np.array(b0) - coefs[..., used] @ centre
    if given.several_outputs:
        coefs = coefs.transpose(0, 2, 1)
    if given.least_squares:
        intercepts, coefs = intercepts * y_scale + y_mean, coefs * y_scale
    elif given.loss == "poisson" and given.intercept:
        intercepts += np.log(y_mean)
    elif given.loss == "multinomial":
        intercepts -= intercepts.mean(axis=1, keepdims=True)
    return intercepts, coefs
