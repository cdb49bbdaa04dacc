"""What a report stores about one mismatch, so that a whole run can be weighed later."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

#: The sign that what remains after a refit is a solver's unfinished work.
Looseness = Literal[
    "glmnet",
    "sweep",
    "stuck",
    "single-precision",
    "weak-directions",
    "warned",
    "package",
    "small",
]


class Constants(Struct, frozen=True, omit_defaults=True):
    """The numbers that a multiplier may turn out to be."""

    alpha: float
    #: Bounded, since a saved report may be anyone's and n − 1 is divided by.
    n: Annotated[int, Meta(ge=2, le=2**53)]
    #: The sum of the weights, where there are any.
    weight: float | None = None
    #: The response scale of a Gaussian family.
    s_y: float | None = None
    #: The multiplier of the L2 term if s_y alone was taken from the data as given.
    given_s_y: float | None = None
    #: The multipliers of λ if the penalty factors were not rescaled, or over fitted columns only.
    raw_factors: float | None = None
    fitted_factors: float | None = None
    #: Whether the columns are scaled by their standard deviations.
    scaled: bool = False
    #: The standard deviation of y, where there is no intercept and s_y is its root mean square.
    sd_y: float | None = None
    #: Whether any penalty factor is infinite.
    infinite_factor: bool = False
    #: The lambda of a case that has only one.
    only_lambda: float | None = None


class Strengths(Struct, frozen=True):
    """The L1 and L2 strengths per unit of λ, for which glmnet has α and 1 − α.

    Others fit the stationarity equations as well where l1 ≥ floor and, with d their difference
    from these, m₀·d₁² + 2·m₁·d₁·d₂ + m₂·d₂² ≤ 1 for the `metric` m.
    """

    l1: float
    l2: float
    floor: float
    metric: tuple[float, float, float]
    constants: Constants


# Defaults are written out: msgspec knows them by identity, which a pickled float has lost.
class Explanation(Struct, frozen=True):
    """A hypothesis about the candidate, and how its refit fared."""

    #: Keys of `catalogue.FORMS`.
    forms: tuple[str, ...]
    #: The largest difference beyond rounding between the refit and the candidate, free of units.
    remaining: float
    #: Equations less fitted parameters. Below 1 they confirm nothing.
    spare: int
    #: None where the penalty was not read off the coefficients.
    strengths: Strengths | None = None
    #: Set where a sign shows that `remaining` is a loose fit's.
    loose: Looseness | None = None
    #: The candidate's KKT residual under this hypothesis.
    kkt: float = 0.0
    #: `remaining` as a share of the difference from glmnet.
    share: float = 0.0
    #: Words that hold for this case only, for any form that has none in `details`.
    detail: str = ""
    #: The evidence for it. None in reports of release 0.1.0, which `choice` restates.
    digits: float | None = None
    #: Those of the digits that any explanation which leaves as little would have too.
    credit: float = 0.0
    #: Each form's cost, where a package's convention makes it less than the catalogue's.
    costs: dict[str, Annotated[float, Meta(ge=0, le=100)]] = {}
    #: The number in each form that has one.
    values: dict[str, float] = {}
    details: dict[str, str] = {}
    #: The forms that the rounding of lambda could account for, which so are never confirmed.
    doubtful: list[str] = []
    #: Whether the refit is within the rounding, or within the looseness, of the candidate.
    reproduces: bool = True
    #: Explanations with one number here are the same fit under different names.
    same_fit: int = 0
    #: The models whose conventions these are.
    packages: list[str] = []
    #: R code that returns the candidate's numbers, and the candidate's settings that give glmnet's.
    glmnet_call: str = ""
    setting: str = ""
    #: The lambda at which it holds, where the candidate gave none.
    found_lambda: float | None = None


class Diagnosis(Struct, frozen=True, omit_defaults=True):
    explanations: list[Explanation] = []
    #: What can be said even if no explanation is confirmed.
    clue: str = ""
    #: Explanations of what differs besides the coefficients, where those are wrong too.
    besides: list[Explanation] = []
