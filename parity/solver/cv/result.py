"""What cross-validation returns, and how it chooses a lambda."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from parity.model import display
from parity.model.arrays import Array
from parity.model.options import choice
from parity.model.path import CoefPath

DEFAULT_GAMMA = (0.0, 0.25, 0.5, 0.75, 1.0)
#: Scores this close, relatively, are tied but for the order in which they were summed.
_TIED = 1e-12


@dataclass(frozen=True, eq=False)
class RelaxedScores:
    """Scores for G values of gamma, and the choice of lambda and gamma together."""

    gamma: Array  # (G,), increasing
    cvm: Array  # (G, L)
    cvsd: Array  # (G, L)
    lambda_min: float
    lambda_1se: float
    gamma_min: float
    gamma_1se: float


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation:
    """The methods take `s` as lambdas, or as "lambda_min" or "lambda_1se"; for a relaxed fit a name
    stands for the chosen gamma too, unless `gamma` is given."""

    #: The fit to all the rows.
    fit: CoefPath
    #: The mean score at each lambda and its standard error, (L,) each.
    cvm: Array
    cvsd: Array
    #: The largest lambda with the best score, and the largest within one standard error of it.
    lambda_min: float
    lambda_1se: float
    #: The measure that was used.
    type_measure: str
    foldid: NDArray[np.int64]
    #: With relax=True. The fields above then describe gamma = 1.
    relaxed: RelaxedScores | None = None

    @property
    def lambdas(self) -> Array:
        return self.fit.lambdas

    def __repr__(self) -> str:
        return (
            f"CrossValidation({self.type_measure}, {self.foldid.max()} folds, "
            f"lambda_min={self.lambda_min:.4g}, lambda_1se={self.lambda_1se:.4g})"
        )

    def __str__(self) -> str:
        return display.cv_table(self)

    @property
    def classes(self) -> tuple[Any, ...]:
        return self.fit.classes

    def with_training_rows(self) -> "CrossValidation":
        """The same result, but its pickle holds the training rows."""
        return replace(self, fit=self.fit.with_training_rows())

    def plot(self, ax: Any = None) -> Any:
        """The scores with their standard errors, as R plots them. Returns the axes."""
        return display.plot_cv(self, ax)

    def named_coef(self, s: ArrayLike = "lambda_1se", gamma: float | None = None) -> Any:
        """`fit.named_coef` at s."""
        return self.fit.named_coef(*self._resolved(s, gamma))

    def coef(self, s: ArrayLike = "lambda_1se", gamma: float | None = None) -> Array:
        """`fit.coef` at s."""
        s, gamma = self._resolved(s, gamma)
        return self.fit.coef(s, gamma)

    def predict(
        self,
        x: Any,
        s: ArrayLike = "lambda_1se",
        type: str = "link",
        offset: Any = None,
        gamma: float | None = None,
    ) -> NDArray[Any]:
        """`fit.predict` at s."""
        s, gamma = self._resolved(s, gamma)
        return self.fit.predict(x, s, type, offset, gamma)

    def _resolved(self, s: ArrayLike, gamma: float | None) -> tuple[ArrayLike, float]:
        chosen = 1.0
        if isinstance(s, str):
            name = choice("s", s.replace(".", "_"), ("lambda_min", "lambda_1se"))
            s = getattr(self.relaxed or self, name)
            chosen = getattr(self.relaxed, name.replace("lambda", "gamma"), 1.0)
        return s, chosen if gamma is None else gamma


def choose(loss: Array, error: Array) -> list[tuple[int, int]]:
    """The (gamma, lambda) positions of the least loss, (G, L), and of the simplest fit within one
    standard error of it. The larger lambda is preferred, and then the larger gamma."""

    def simplest(bound: float) -> tuple[int, int]:
        within = loss <= bound + _TIED * abs(bound)
        column = int(within.any(axis=0).argmax())
        return int(np.flatnonzero(within[:, column])[-1]), column

    best = simplest(loss.min())
    return [best, simplest(loss[best] + error[best])]
