"""What a cause supplies: its forms in words, and the ways to try them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.curve import Curve
from parity.compare.causes.explanation import Constants, Looseness, Strengths
from parity.compare.causes.r_call import RCall
from parity.compare.causes.refit import refit
from parity.compare.comparison import Comparison
from parity.compare.solution import Solution
from parity.model.arrays import Array
from parity.model.problem import Problem

#: A form's cost is in digits: one mismatch in 10^cost is taken to have it.
COMMON, RARE, FITTED, FREE = 1.5, 2.5, 4.0, 5.0
#: The digits for leaving nothing, or a pattern that chance would hardly give; for a weaker sign of
#: an unfinished solver, just enough to confirm it in one case; and for a residual that is merely
#: small, which is enough only where other cases of the run confirm one.
CREDIT, _WEAK, _SMALL = 3.5, 2.75, 2.45
_CREDITS = {None: 0.0, "glmnet": 0.0, "small": _SMALL}
_CREDITS |= dict.fromkeys(("weak-directions", "warned", "package"), _WEAK)
#: In place of a multiplier's value, says that it is to be fitted.
FIT = -1.0


@dataclass(frozen=True)
class Form:
    """One way to depart from glmnet."""

    #: "cause/name". Saved reports hold it, so it never changes.
    key: str
    #: A sentence to the user, without its full stop. It may hold the fields of `wording.numbers`.
    text: str
    #: What mends this form and changes nothing else, so that fixes can be applied together.
    fix: str
    cost: float = COMMON
    #: Which side to trust, where that is not what the cause says.
    trust: str = ""
    #: The option that it needs. Cases that pass without the option count in its favour.
    option: str = ""
    #: True where it can go with any package's convention.
    incidental: bool = False
    #: True where it can go with incidental forms only.
    alone: bool = False
    #: True where it shows in the intercept, and not in the term that differs most.
    at_intercept: bool = False
    #: True where it is seen directly, so that no refit bears it out.
    observed: bool = False

    @property
    def cause(self) -> str:
        return self.key.partition("/")[0]


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """What the candidate may have done, with its answer restated as a solution of `problem`."""

    forms: tuple[Form, ...]
    problem: Problem
    answer: Solution
    #: How far rounding may have moved each number of `answer`; Inf where it was not given.
    slack: Solution
    #: The same penalty, on other columns or options.
    pose: Callable[[Problem], Problem]
    #: None where glmnet cannot be made to do the same.
    r: RCall | None
    solve: Callable[[Problem, Array], Solution] = refit
    #: The numbers that were fitted to the answer.
    fitted: int = 0
    #: The number in each form that has one.
    values: Mapping[str, float] = field(default_factory=dict)
    strengths: Strengths | None = None
    #: Words for the field {detail}.
    detail: str = ""
    #: The sign of an unfinished solver that the answer shows.
    sign: Looseness | None = None

    @property
    def is_loose(self) -> bool:
        """Whether its last form only names what is left over."""
        return self.sign not in (None, "glmnet")

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(form.key for form in self.forms)

    def adding(self, *forms: Form, **changes: Any) -> "Hypothesis":
        return replace(self, forms=(*self.forms, *forms), **changes)

    def calling(self, **changes: Any) -> RCall | None:
        return self.r and replace(self.r, **changes)


@dataclass(frozen=True, eq=False)
class Trial:
    """A hypothesis, held against its refit. Sizes are free of units."""

    hypothesis: Hypothesis
    refit: Solution
    #: The largest difference beyond rounding: in a slope, and in η at the mean of x.
    slopes: float
    level: float
    #: The KKT residuals of the answer, (L, K, p), and the largest that is beyond rounding.
    residuals: Array
    kkt: float
    #: The evidence: how many digits of the difference from glmnet it accounts for.
    digits: float
    #: The numbers that test it, less those that were fitted.
    spare: int
    #: The KKT residual that the packages whose convention this is leave at their defaults.
    looseness: float = 0.0
    #: True where what remains is within the tolerance.
    exact: bool = False

    @property
    def credit(self) -> float:
        """The digits that it earns by leaving nothing, or only what an unfinished solver would."""
        h = self.hypothesis
        if self.exact:
            return CREDIT if h.forms and (self.spare > 0 or not h.fitted) else 0.0
        return _CREDITS.get(h.sign, CREDIT)

    @property
    def remaining(self) -> float:
        return max(self.slopes, self.level)


def _as_given(_: Problem, answer: Solution) -> Solution:
    return answer


@dataclass(frozen=True, eq=False)
class Recast:
    """The candidate solved a problem on other data or options."""

    form: Form
    #: Recasts in one slot exclude each other.
    slot: str
    apply: Callable[[Problem], Problem]
    #: States an answer to the given problem in the columns of the recast one.
    restate: Callable[[Problem, Solution], Solution] = _as_given
    #: The fields of `RCall` that it changes, or None where there is then no call.
    r: Mapping[str, Any] | None = field(default_factory=dict)
    solve: Callable[[Problem, Array], Solution] | None = None
    #: True where it only leaves an option out, as any number of recasts may do together.
    omits: bool = False


@dataclass(frozen=True, eq=False)
class Misreport:
    """The candidate reported its solution in another way. `undo` gives the solution back."""

    form: Form
    undo: Callable[[Solution], Solution]
    r: Mapping[str, Any] | None = None
    #: The number in the form, if one was fitted.
    value: float | None = None
    detail: str = ""


@dataclass(frozen=True, eq=False)
class Reweigh:
    """The candidate put other column scales sⱼ or penalty factors vⱼ, (p,), in the penalty."""

    form: Form
    scale: Callable[[Problem], Array] | None = None
    factors: Callable[[Problem], Array] | None = None


Change = Recast | Misreport | Reweigh


@dataclass(frozen=True)
class Multiplier:
    """One of the constants in L1 = m·c·α and L2 = m·r·c²·(1 − α)."""

    form: Form
    constant: Literal["c", "alpha", "m", "r"]
    #: Gives None where the form does not apply.
    value: Callable[[Constants], float | None]


@dataclass(frozen=True)
class Recomputed:
    """A quantity besides the coefficients, worked out in the way that some forms say."""

    forms: tuple[Form, ...]
    quantity: str
    #: The largest difference from the candidate's values, free of units: glmnet's, and this one's.
    before: float
    after: float
    detail: str = ""
    glmnet_call: str = ""
    #: True where it follows from the candidate's own numbers, whatever is wrong with those.
    independent: bool = False
    #: True where it rests on further fits, which may be loose.
    refitted: bool = False
    #: The number in the last form, if it has one.
    value: float | None = None

    @classmethod
    def of(cls, form: Form, quantity: str, given: Array, own: Array, other: Array) -> "Recomputed":
        """`own` is what the candidate's coefficients give by glmnet's rule, and `other` by this."""
        before, after = (np.abs(given - a) / np.maximum(np.abs(own), 1) for a in (own, other))
        i = before.argmax()
        detail = f"one is {given.flat[i]:.7g}, and should be {own.flat[i]:.7g}"
        return cls(
            (form,), quantity, float(before.max()), float(after.max()), detail, independent=True
        )


def _nothing(*_: Any) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class Cause:
    """Each function is optional, and yields only what would make a difference to the case."""

    forms: Sequence[Form]
    trust: str = "glmnet, if you want glmnet's objective: your fit answers a different question"
    #: Combined with every other cause's, and screened by the stationarity equations.
    changes: Callable[[CandidateFit], Iterable[Change]] = _nothing
    multipliers: Sequence[Multiplier] = ()
    #: What cannot be screened, and so is tried on top of the best few hypotheses.
    extensions: Callable[[CandidateFit, Hypothesis], Iterable[Hypothesis]] = _nothing
    #: Other ways to read an answer against the same refit. They are tried on every one.
    amendments: Callable[[CandidateFit, Trial], Iterable[Hypothesis]] = _nothing
    #: The fit in other columns, and the forms that this means, where the terms' names show them.
    evident: Callable[[CandidateFit], Iterable[tuple[CandidateFit, tuple[Form, ...]]]] = _nothing
    #: By the name of a quantity that differs, other ways to work it out.
    quantities: Mapping[str, Callable[[Comparison], Iterable[Recomputed]]] = field(
        default_factory=dict
    )
    #: Other ways to cross-validate.
    curves: Callable[[Curve], Iterable[Recomputed]] = _nothing
