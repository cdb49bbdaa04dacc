"""cv.glmnet's measures: how one fold's held-out rows score under the fit made without them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from parity.model.arrays import Array, Mask, Rows
from parity.model.families.base import Family
from parity.model.families.binomial import Binomial
from parity.model.families.cox import Cox
from parity.model.problem import Problem

#: Measures of which more is better.
GAINS = ("auc", "C")


def _mse(family: Family, eta: Array, rows: Rows) -> Array:
    return np.square(np.subtract(*family.observed_and_fitted(eta, rows))).sum(axis=1)


def _mae(family: Family, eta: Array, rows: Rows) -> Array:
    return np.abs(np.subtract(*family.observed_and_fitted(eta, rows))).sum(axis=1)


def _deviance(family: Family, eta: Array, rows: Rows) -> Array:
    return family.row_deviances(eta, rows)


def _misclassified(family: Family, eta: Array, rows: Rows) -> Array:
    observed, _ = family.observed_and_fitted(eta[:0], rows)
    return 1 - np.take_along_axis(observed[None], family.predictions(eta)["class"], axis=1)[:, 0]


#: Each row's loss, (L, rows), for held-out eta (L, K, rows).
BY_ROW: dict[str, Callable[[Family, Array, Rows], Array]] = {
    "mse": _mse,
    "mae": _mae,
    "deviance": _deviance,
    "class": _misclassified,
}


@dataclass(frozen=True, eq=False)
class Fold:
    problem: Problem
    held: Mask
    #: The family bound to the other rows.
    training: Family
    #: β₀ + xβ for every row, (L, n), from the fit to the other rows.
    fitted: Array

    @property
    def eta(self) -> Array:
        offset = self.problem.options.offset
        return self.fitted if offset is None else self.fitted + offset

    @property
    def weights(self) -> Array:
        """The held rows' weights as given, without any row totals."""
        given = self.problem.options.weights
        return np.ones(self.held.sum()) if given is None else given[self.held]


def auc(fold: Fold) -> Array:
    """Each row is split into a success and a failure, by its share of each."""
    from parity.solver.cv.concordance import concordance

    family = fold.problem.family
    assert isinstance(family, Binomial)
    success = family.success[fold.held]
    w = np.tile(family.w[fold.held], 2) * np.concatenate([success, 1 - success])
    event = np.repeat([1.0, 0.0], len(success))[w > 0]
    eta = np.tile(fold.eta[:, fold.held], 2)[:, w > 0]
    return concordance(eta, 0 * event, 2 - event, event, w[w > 0])


def harrell(fold: Fold) -> Array:
    """As in glmnet, the offset and the strata play no part."""
    from parity.solver.cv.concordance import concordance

    y, eta = fold.problem.y[fold.held], fold.fitted[:, fold.held]
    start = y[:, 0] if y.shape[1] == 3 else np.zeros(len(y))
    return concordance(eta, start, y[:, -2], y[:, -1], fold.weights)


def added_deviance(fold: Fold) -> Array:
    """Cox, grouped: the deviance of all rows less that of the training rows, per held weight."""
    whole = _total_deviance(fold.problem.family, fold.eta)
    return (whole - _total_deviance(fold.training, fold.eta[:, ~fold.held])) / fold.weights.sum()


def held_deviance(fold: Fold) -> Array:
    """Cox, not grouped: the deviance of the held rows alone, per held weight."""
    y, options = fold.problem.y[fold.held], fold.problem.options.for_rows(fold.held)
    if not fold.weights @ y[:, -1]:
        return np.zeros(len(fold.fitted))
    return 2 * Cox(y, len(y), options).loss(fold.eta[:, None, fold.held])


def _total_deviance(family: Family, eta: Array) -> Array:
    return 2 * family.total_weight * family.loss(eta[:, None])


def by_fold(family: Family, measure: str, grouped: bool) -> Callable[[Fold], Array] | None:
    """The score of a whole fold, (L,), for the measures that are not a mean over rows."""
    if isinstance(family, Cox) and measure == "deviance":
        return added_deviance if grouped else held_deviance
    return {"auc": auc, "C": harrell}.get(measure)
