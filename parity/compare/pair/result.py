"""The outcome of comparing two models, as a report stores it. docs/diff.md describes the fields."""

from typing import Literal

from msgspec import Struct, field

from parity.compare.result import Distance, Precision

#: "same" within the tolerance; "agree" but for an error that the report gives; or "differ".
Outcome = Literal["same", "agree", "differ"]


class Difference(Struct, frozen=True):
    """One reason why the models differ. Its texts are plain, and may quote a user's."""

    cause: str
    text: str
    #: The table's columns that it concerns.
    columns: list[str] = []
    fix: str = ""
    #: False where it is only the most probable cause.
    confirmed: bool = True


class Source(Struct, frozen=True):
    label: str
    sha256: str
    rows: int


class ModelSummary(Struct, frozen=True, kw_only=True):
    label: str
    kind: str
    sha256: str
    versions: dict[str, str]
    #: In glmnet's terms, on the common coding. None where the model does not show them.
    lambda_: float | None = field(name="lambda")
    alpha: float | None
    #: How it stands to the optimum, in a sentence.
    standing: str
    from_optimum: Distance | None


class Coefficient(Struct, frozen=True):
    term: str
    a: float
    b: float
    optimum: float | None
    #: Between A and B, scaled.
    difference: float


class RowDifference(Struct, frozen=True):
    """Predictions on the scale of the response."""

    #: Counted from 1.
    row: int
    a: float
    b: float
    #: The class or response, where there are several.
    output: str = ""


class Predictions(Struct, frozen=True, kw_only=True):
    rows: Literal["training", "new"]
    #: How many both models predict, and how many either does not.
    count: int
    unpredicted: int
    #: The largest difference and its root mean square, on the scale of the response.
    largest: float
    rms: float
    #: The largest difference in the linear predictor, scaled.
    scaled: float
    #: How many rows change class. None for a family that does not classify.
    labels_changed: int | None
    worst: list[RowDifference]


class Compared(Struct, frozen=True, kw_only=True):
    outcome: Outcome
    #: What the outcome rests on, in a sentence.
    reason: str
    tolerance: float
    precision: Precision
    family: str
    classes: list[str]
    #: Whose columns the coefficients are on: "A", "B" or "the table".
    coding: str
    models: tuple[ModelSummary, ModelSummary]
    differences: list[Difference]
    #: Differences in preprocessing that have no effect on these two models.
    harmless: list[Difference]
    notes: list[str]
    predictions: list[Predictions]
    coefficients: list[Coefficient]
