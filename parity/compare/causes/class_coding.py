"""class-coding: the classes are flipped, reordered, or measured against a reference."""

from collections.abc import Iterator

import numpy as np

from parity.compare.causes.twists import Form, Misreport, Recast, Replay, Suspect, Twist
from parity.compare.solution import Solution
from parity.model.problem import Problem

FLIPPED = Form(
    "class-coding/flipped",
    "the signs are flipped, as when the other outcome is modelled",
    "model the second of the sorted classes, or for Cox the hazard",
)
ORDER = Form(
    "class-coding/order",
    "the classes or responses are in another order",
    "return the classes in sorted order, and responses in the order given",
)
REFERENCE = Form(
    "class-coding/reference",
    "the coefficients are differences from a reference class, or from the classes' mean",
    "give every class its own penalised coefficients, and return them as they are",
)


def twists(suspect: Suspect) -> Iterator[Twist]:
    problem = suspect.problem
    family = problem.family
    if problem.k == 1 and (family.classes or not family.has_intercept):
        yield Misreport(FLIPPED, lambda a: Solution(a.lambdas, -a.intercepts, -a.coefs))
        uneven = problem.options.changed().keys() & {"offset", "lower_limits", "upper_limits"}
        if family.classes and (uneven or family.spec.link == "cloglog"):
            yield Recast(FLIPPED, "classes", _other_class)
    if problem.k > 1:
        ours, theirs = (s.coefs[-1] * problem.spread for s in (suspect.answer, suspect.optimum))
        order = np.square(theirs[:, None] - ours).sum(axis=2).argmin(axis=1)
        if len(set(order)) == problem.k and (order != np.arange(problem.k)).any():
            yield Misreport(
                ORDER, lambda a: Solution(a.lambdas, a.intercepts[:, order], a.coefs[:, order])
            )


def replays(suspect: Suspect) -> Iterator[Replay]:
    """The likelihood cannot see a shift that all classes share, so any such shift is allowed."""
    problem, best = suspect.problem, suspect.optimum
    if problem.k > 1 and problem.family.classes:
        shift = (suspect.answer.coefs - best.coefs).mean(axis=1, keepdims=True)
        yield Replay(REFERENCE, Solution(best.lambdas, best.intercepts, best.coefs + shift))


def _other_class(problem: Problem) -> Problem:
    y = 1 - problem.y if problem.y.ndim == 1 else problem.y[:, ::-1]
    return Problem.build(problem.x, y, problem.names, **problem.options.changed())
