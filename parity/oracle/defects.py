"""The catalogue of glmnet defects. docs/glmnet-defects.md reproduces each one.

An entry excuses a difference only where the candidate is certified optimal and glmnet is not.
"""

from collections.abc import Callable
from dataclasses import dataclass

from parity.model.problem import Problem


@dataclass(frozen=True)
class Defect:
    name: str
    summary: str
    #: The precondition, as narrow as it can be stated.
    applies: Callable[[Problem], bool]
    #: The glmnet versions that have it; empty for all.
    versions: tuple[str, ...] = ()
    #: True where only the first lambda is wrong, so that all the others must still match.
    first_point_only: bool = False
    #: Where glmnet hangs: the seconds after which to stop waiting.
    time_limit: float | None = None


CATALOGUE = (
    Defect(
        "ridge-first-lambda",
        "for alpha below 0.001, the first point of glmnet's own path is the fit at lambda = Inf",
        lambda problem: problem.options.lambdas is None and problem.options.alpha < 0.001,
        first_point_only=True,
    ),
)


def applicable(problem: Problem, version: str) -> tuple[Defect, ...]:
    return tuple(
        defect
        for defect in CATALOGUE
        if (not defect.versions or version in defect.versions) and defect.applies(problem)
    )
