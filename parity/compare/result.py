"""The outcome of one case, as reports store it. docs/reports.md describes every field."""

import math
import sys
from typing import Literal

from msgspec import Struct, field, structs

from parity.compare.causes.explanation import Diagnosis
from parity.data.case import Setting
from parity.files import as_utf8
from parity.oracle.source import Source

Verdict = Literal[
    "match",
    "equivalent",
    "faithful",
    "loose",
    "mismatch",
    "glmnet-off",
    "undecided",
    "error",
    "unsupported",
    "known",
]
#: The verdicts on which the candidate agrees with glmnet.
AGREEING = ("match", "equivalent", "faithful", "loose")
#: What `compared` holds where the error bound alone has judged a case.
BY_BOUND = ("certificate",)
NO_INTERCEPT = "no intercept was given, so only the slopes were compared"
Precision = Literal["exact", "glmnet"]
Change = Literal["new", "worse", "fixed", "unchanged", "no-longer-run"]


def storable(value: float) -> float:
    """JSON has no Inf or NaN, so the largest double stands in for them."""
    return float(value) if math.isfinite(value) else math.copysign(sys.float_info.max, value)


class Worst(Struct, frozen=True):
    """The largest difference, with both values as they were returned."""

    #: A term's name, or a quantity such as "lambda" or "dev_ratio".
    term: str
    at: float | None = field(name="lambda")
    candidate: float
    glmnet: float
    #: True where glmnet had no value to go by, and `glmnet` is what the coefficients imply.
    implied: bool = False


class Side(Struct, frozen=True, omit_defaults=True):
    """How one side did by the certificate."""

    #: The largest relative KKT residual along the path.
    kkt: float
    #: The most by which its objective exceeds the other side's, over the response scale squared.
    objective_gap: float = 0.0
    #: Terms that are zero on the other side and not on this one, at some lambda.
    extra_terms: list[str] = []


class Distance(Struct, frozen=True):
    """How far an answer is from the optimum at its worst lambda, free of units."""

    #: The largest difference in a coefficient.
    coefs: float
    #: The root mean square difference in the linear predictor.
    predictions: float


class Finished(Struct, frozen=True):
    """glmnet stopped short of the optimum, and its answer was finished."""

    #: glmnet's `thresh`. None where it was tight, and the data are ill-conditioned.
    thresh: float | None
    #: glmnet's largest KKT residual before.
    kkt: float
    moved: Distance


class TermPath(Struct, frozen=True):
    """One term's coefficient at each lambda."""

    term: str
    candidate: list[float]
    glmnet: list[float]
    #: Their scaled difference, to four digits.
    diffs: list[float] = []


class CaseResult(Struct, frozen=True, kw_only=True):
    id: str
    suite: str
    fixture: str
    settings: dict[str, Setting]
    #: Rows and columns of x.
    shape: tuple[int, int]
    verdict: Verdict
    #: Free of units. None where there was nothing to compare.
    max_diff: float | None = None
    #: The causes that are confirmed, or "unexplained"; and those that fit best, but are not.
    #: For rounded numbers that pass, the largest scaled difference that their rounding could hide.
    rounding: float | None = None
    causes: list[str] = []
    probable: list[str] = []
    #: R code that makes glmnet return the candidate's numbers, where there is such a call.
    glmnet_call: str = ""
    #: One sentence on any verdict but match.
    message: str = ""
    #: For an error, the candidate's traceback and the end of what it printed, where there are any.
    traceback: str = ""
    output: str = ""
    #: Why a glmnet-off or known case does not fail the run.
    excuse: str | None = None
    #: Against a baseline, if one was given.
    change: Change | None = None
    source: Source | None = None
    #: The quantities that both sides gave.
    compared: list[str] = []
    worst: Worst | None = None
    candidate: Side | None = None
    glmnet: Side | None = None
    lambdas: list[float] = []
    #: The largest coefficient difference at each lambda, free of units.
    diffs: list[float] = []
    #: For a mismatch, the further quantities that differ too, and by how much.
    other_diffs: dict[str, float] | None = None
    #: For a mismatch, every quantity that differs, with the one in `worst` first.
    differing: list[str] = []
    #: How far glmnet at its default convergence is from the optimum.
    default_glmnet: Distance | None = None
    finished: Finished | None = None
    #: True where the lasso has zeros, and the candidate only numbers near zero.
    inexact_zeros: bool = False
    #: From `explain`: how R's `coef(fit, s=)` differs from the fit at this lambda, if it does.
    lookup: str = ""
    #: The terms that differ most. Left empty for a match unless detail was asked for.
    paths: list[TermPath] = []
    notes: list[str] = []
    #: For a mismatch, the explanations that this case alone allows. `causes` is chosen from them.
    diagnosis: Diagnosis | None = None

    def __post_init__(self) -> None:
        for name in ("suite", "fixture"):  # which are named after files
            structs.force_setattr(self, name, as_utf8(getattr(self, name)))

    @property
    def differs(self) -> bool:
        """Whether the verdict is a failure, before any baseline is considered."""
        if self.verdict in ("glmnet-off", "known"):
            return self.excuse is None
        return self.verdict in ("mismatch", "error", "undecided")

    @property
    def met_glmnet(self) -> bool:
        """Whether it was compared with glmnet's numbers, and not only with the error bound."""
        return bool(self.compared) and tuple(self.compared) != BY_BOUND
