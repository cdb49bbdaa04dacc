"""What a cause supplies: its forms in words, and the ways to try them on a case."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from parity.compare.distance import differences
from parity.compare.solution import Solution
from parity.model.arrays import Array, Mask
from parity.model.problem import Problem


@dataclass(frozen=True)
class Form:
    """One way to make a mistake."""

    #: "cause/name". Saved reports hold it, so it never changes.
    key: str
    #: A clause about the candidate. "{}" stands for a measured number.
    text: str
    fix: str
    #: How much it takes to believe it. Of two accounts, the cheaper is preferred.
    cost: float = 1.0
    #: True where a wrong intercept is part of the same mistake.
    moves_intercept: bool = False

    @property
    def cause(self) -> str:
        return self.key.partition("/")[0]


@dataclass(frozen=True, eq=False)
class Hints:
    """What is known of pasted coefficients besides their values."""

    #: The level that each factor's dummies leave out, where the term names show another coding.
    baselines: dict[tuple[int, ...], int | None] = field(default_factory=dict)
    #: What rounding can account for, free of units: in a slope, and in η at the mean of x.
    slope_rounding: float = 0.0
    level_rounding: float = 0.0
    #: Asks R whether glmnet at its default convergence gives them: "direct", "looked-up" or None.
    default_route: Callable[[], str | None] = lambda: None


@dataclass(frozen=True, eq=False)
class Suspect:
    """A candidate's answer, beside the optimum at the lambdas that it states."""

    problem: Problem
    answer: Solution
    optimum: Solution
    tolerance: float
    hints: Hints

    @cached_property
    def distance(self) -> float:
        return float(differences(self.problem, self.answer, self.optimum).max())

    @cached_property
    def used(self) -> Mask:
        """(p,): the columns with a nonzero coefficient anywhere in the answer."""
        return np.count_nonzero(self.answer.coefs, axis=(0, 1)) > 0


def _unchanged(_: Problem, answer: Solution) -> Solution:
    return answer


@dataclass(frozen=True, eq=False)
class Recast:
    """The candidate solved a problem on other data or options."""

    form: Form
    #: Recasts in one slot exclude each other.
    slot: str
    apply: Callable[[Problem], Problem]
    #: States an answer to the given problem in the columns of the recast one.
    restate: Callable[[Problem, Solution], Solution] = _unchanged


@dataclass(frozen=True, eq=False)
class Misreport:
    """The candidate reported its solution wrongly. `undo` gives the solution back."""

    form: Form
    undo: Callable[[Solution], Solution]


@dataclass(frozen=True, eq=False)
class Reweigh:
    """The candidate put other column scales sⱼ or penalty factors vⱼ, (p,), in the penalty."""

    form: Form
    scale: Callable[[Problem], Array] | None = None
    factors: Callable[[Problem], Array] | None = None


@dataclass(frozen=True, eq=False)
class Replay:
    """A mistake that loses information, so that it can only be made again and compared."""

    form: Form
    result: Solution
    detail: str = ""
    #: Equations less fitted parameters, where there are any of those.
    spare: int | None = None


Twist = Recast | Misreport | Reweigh
