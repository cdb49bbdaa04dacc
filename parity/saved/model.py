"""What is known of a fitted model, whatever made it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from parity.model.arrays import Array, Index

if TYPE_CHECKING:
    import pandas as pd

R_FILES, PYTHON_FILES = (".rds",), (".pkl", ".pickle", ".joblib")


def is_model(source: Any) -> bool:
    """Whether it is an estimator or is named as a saved model. No other file is loaded."""
    if isinstance(source, (str, Path)):
        return Path(source).suffix.lower() in R_FILES + PYTHON_FILES
    return hasattr(source, "predict") and hasattr(source, "get_params")


class CannotPredict(Exception):
    """The model refused some rows."""


@dataclass(frozen=True, eq=False)
class Values:
    """What a model makes of n rows. It is NaN where the model has no prediction."""

    #: (n, K), without any offset.
    link: Array
    #: (n, p): the columns that its coefficients multiply, where it shows them.
    design: Array | None = None
    #: (n,): its classes by position, where it has a rule of its own for choosing them.
    labels: Index | None = None
    #: (n,): how far the probabilities that it returns are from those that its link gives.
    probability_gap: Array | None = None


@dataclass(frozen=True, eq=False)
class GlmnetPath:
    """The path that an R model reads its coefficients from."""

    lambdas: Array  # (L,)
    knots: Array  # (L, K, 1 + p)
    dev_ratios: Array  # (L,)
    #: How many rows it was fitted to.
    rows: int
    #: True where glmnet chose the lambdas.
    own: bool
    nlambda: int
    #: Of a cv.glmnet: its folds if they were kept, its measure, and lambda.min and lambda.1se.
    foldid: Index | None = None
    measure: str = "default"
    chosen: tuple[float, ...] = ()


@dataclass(frozen=True)
class Strengths:
    """A textbook penalty, l1·|β| + l2·β²/2, on the model's own columns."""

    l1: float
    l2: float
    #: True where it is added to the summed loss, and not to the mean.
    summed: bool
    #: What sets it: "alpha", or "C" for the reciprocal.
    parameter: str


@dataclass(frozen=True, eq=False)
class Model:
    #: The file's name, or what to call an object.
    label: str
    kind: str
    sha256: str
    #: From a table's rows, and the family that they are to be read under.
    evaluate: Callable[[pd.DataFrame, str], Values]
    versions: dict[str, str] = field(default_factory=dict)
    family: str | None = None
    classes: tuple[str, ...] = ()
    #: The left side of a formula.
    response: str | None = None
    #: The columns that `evaluate` takes, by name or only by number. None where it takes any table.
    inputs: tuple[str, ...] | int | None = None
    #: Its own columns, and its coefficients on them, (K, 1 + p).
    terms: tuple[str, ...] = ()
    coefs: Array | None = None
    #: How far rounding may have moved each coefficient.
    slack: Array | None = None
    #: glmnet's lambda as the model was asked for it, and the options of a fit that it states.
    asked: float | None = None
    options: dict[str, Any] = field(default_factory=dict)
    #: Options that it was given, but whose values it does not hold.
    lost: tuple[str, ...] = ()
    path: GlmnetPath | None = None
    strengths: Strengths | None = None
    #: True where parity makes its columns from the table, since the model holds no way to.
    coded_here: bool = False

    @property
    def in_effect(self) -> float | None:
        """Its lambda. Beyond either end of its path, R gives the fit at that end."""
        if self.path is None or self.asked is None:
            return self.asked
        return float(min(max(self.asked, self.path.lambdas[-1]), self.path.lambdas[0]))
