"""What a report stores about one mismatch, so that a whole run can be weighed later."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

#: The sign that what remains after a refit is a solver's unfinished work; "small" is no proof.
Looseness = Literal[
    "glmnet", "sweep", "stuck", "single-precision", "weak-directions", "warned", "small"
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


class Strengths(Struct, frozen=True):
    """The L1 and L2 strengths per unit of λ, for which glmnet has α and 1 − α.

    Others fit as well where l1 ≥ floor and, with d their difference from these,
    m₀·d₁² + 2·m₁·d₁·d₂ + m₂·d₂² ≤ 1 for the `metric` m.
    """

    l1: float
    l2: float
    floor: float
    metric: tuple[float, float, float]
    constants: Constants


# Defaults are written out: msgspec knows them by identity, which a pickled float has lost.
class Explanation(Struct, frozen=True):
    """An account of the candidate that a refit has borne out."""

    #: Keys of `catalogue.FORMS`.
    forms: tuple[str, ...]
    #: The largest difference between the refit and the candidate, free of units.
    remaining: float
    #: Equations less fitted parameters, before any multiplier. Below 1 they confirm nothing.
    spare: int
    #: None where no strengths were fitted.
    strengths: Strengths | None = None
    #: Set where `remaining` is beyond the tolerance, with the KKT residual under this account.
    loose: Looseness | None = None
    kkt: float = 0.0
    #: For a loose fit, `remaining` as a share of the difference from glmnet.
    share: float = 0.0
    #: A sentence that holds for this case only.
    detail: str = ""


class Diagnosis(Struct, frozen=True, omit_defaults=True):
    explanations: list[Explanation] = []
    #: What can be said even if no explanation is accepted.
    clue: str = ""
