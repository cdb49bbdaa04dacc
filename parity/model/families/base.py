"""What a family supplies."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parity.errors import InputError
from parity.model.arrays import EVERY_ROW, Array, Index, Mask, Rows
from parity.model.options import Options
from parity.model.spelling import parse_family

#: Within ± this, exp neither overflows nor underflows.
EXP_LIMIT = 700.0
_CHUNK = 1 << 17  # entries reweighted at a time: a megabyte


def weighted_gram(rows: Array, weights: Array) -> Array:
    """rows diag(weights) rowsᵀ, for weights that are not negative."""
    (m, n), roots = rows.shape, np.sqrt(weights)
    gram, length = np.zeros((m, m)), max(_CHUNK // max(m, 1), 2 * m)
    for start in range(0, n, length):
        rooted = rows[:, start : start + length] * roots[start : start + length]
        gram += rooted @ rooted.T
    return gram


def picked(columns: Array, picks: Index) -> Array:
    """columns[picks] for increasing picks, with no copy if they are the first."""
    return columns[: len(picks)] if picks[-1] < len(picks) else columns[picks]


def by_output(
    columns: Array, picks: Index, outputs: Index, curvature: Array, hessian: Array
) -> Array:
    """Set the blocks of a Hessian that are within one output."""
    for k in np.unique(outputs):
        own = slice(*np.searchsorted(outputs, [k, k + 1]))
        hessian[own, own] = weighted_gram(picked(columns, picks[own]), curvature[k])
    return hessian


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
    #: True where the Hessian of `loss` in eta is not diagonal.
    coupled = False
    #: True where `loss` is a weighted sum of squares of y − eta.
    least_squares = False
    #: True where `loss` is unchanged by adding the same number to all K outputs of a row.
    shift_invariant = False
    #: The values of `type_measure` that cross-validation takes; the first is the default.
    measures: tuple[str, ...] = ("deviance", "mse", "mae")
    #: The ridge term is divided by this.
    ridge_scale = 1.0
    #: Coefficients are divided by this, a number or (K,), before they are penalised.
    penalty_unit: float | Array = 1.0
    #: The natural size of eta, a number or (K,). Differences are measured against it.
    eta_unit: float | Array = 1.0
    #: The natural size of a row's residual, a number or (K,). KKT residuals are relative to it.
    residual_unit: float | Array = 1.0

    def __init__(self, n: int, options: Options, trials: Array | float = 1.0) -> None:
        """`trials` multiplies the weights, where a row of y counts several observations."""
        self.spec = parse_family(options.family)
        #: True for R's family objects, such as "gaussian()", whose conventions differ.
        self.is_object = self.spec.link is not None
        weights = (np.ones(n) if options.weights is None else options.weights) * trials
        #: The sum of the weights as given. R's deviance is 2 · total_weight · loss.
        self.total_weight = float(weights.sum())
        if self.total_weight == 0:
            raise InputError("y has no counts in any row of positive weight")
        #: Row weights, summing to 1.
        self.w: Array = weights / self.total_weight
        self._offset = options.offset
        self._has_idle_rows = not self.w.all()

    @abstractmethod
    def loss(self, eta: Array) -> Array:
        """Half the weighted mean deviance, (L,)."""

    @abstractmethod
    def gradient(self, eta: Array) -> Array:
        """The derivative of `loss` in eta, (L, K, n)."""

    @abstractmethod
    def curvature(self, eta: Array) -> Array:
        """The diagonal of the Hessian of `loss` in eta, (L, K, n)."""

    @abstractmethod
    def null_eta(self) -> Array | float:
        """The best constant eta, a number or (K,)."""

    def loss_and_gradient(self, eta: Array) -> tuple[Array, Array]:
        """Both at once, which some families can do for little more than one."""
        return self.loss(eta), self.gradient(eta)

    @property
    def ridge_starts_unfitted(self) -> bool:
        """True where glmnet finds a ridge path's λmax before it fits the unpenalised columns."""
        return not self.is_object

    def starting_intercept(self) -> Array:
        """The null model's intercepts, (K,): exact without an offset, and near with one."""
        shift = 0.0 if self._offset is None else self.w @ self._offset
        return np.atleast_1d(self.null_eta() - shift)

    def hessian_times(self, eta: Array, directions: Array) -> Array:
        """The Hessian of `loss` at one eta, (1, K, n), times each of m directions, (m, K, n)."""
        return self.curvature(eta) * directions

    def hessian(self, eta: Array, columns: Array, picks: Index, outputs: Index) -> Array:
        """The Hessian of `loss` at one eta, (1, K, n), in m coefficients, (m, m).

        Coefficient a adds `columns[picks[a]]`, of length n, to output `outputs[a]` of eta. The
        outputs are in order, and so are the picks of each.
        """
        curvature = self.curvature(eta)[0]
        if len(curvature) == 1:
            return weighted_gram(picked(columns, picks), curvature[0])
        return by_output(columns, picks, outputs, curvature, np.zeros((len(picks),) * 2))

    def stalled(self, dev_ratios: Array) -> Mask:
        """glmnet's `fdev` rule: has a path with these five or more deviance ratios levelled off?

        The ratios run along the first axis, so several ends can be tried at once.
        """
        return dev_ratios[-1] - dev_ratios[-2] < 1e-5

    def identified(self, change: Array) -> Array:
        """The part of a change in eta, (L, K, n), that the likelihood can see."""
        return change

    def mean(self, eta: Array) -> Array:
        """The inverse link, (L, K, n)."""
        return eta

    def predictions(self, eta: Array) -> dict[str, NDArray[Any]]:
        """glmnet's prediction types by name, (L, K, n) each.

        The families that classify add "class", (L, 1, n), as positions in `classes`.
        """
        return {"link": eta, "response": self.mean(eta)}

    def observed_and_fitted(self, eta: Array, rows: Rows = EVERY_ROW) -> tuple[Array, Array]:
        """What cv.glmnet's errors compare, (K, rows) and (L, K, rows), for eta on those rows."""
        return self.y.reshape(len(self.y), -1)[rows].T, self.mean(eta)

    def row_deviances(self, eta: Array, rows: Rows) -> Array:
        """cv.glmnet's deviance of each of these rows, (L, rows), where rows are independent."""
        raise NotImplementedError(f"{self.spec} has no deviance for one row")

    def counted(self, eta: Array) -> Array:
        """eta with 0 in the rows of no weight, where an overflow would give 0 · ∞."""
        return np.where(self.w > 0, eta, 0.0) if self._has_idle_rows else eta
