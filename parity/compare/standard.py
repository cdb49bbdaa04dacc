"""What a candidate is held to: glmnet's answer, finished where it stopped short of the optimum."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from parity.candidates.answer import Answer
from parity.compare.distance import Distance, distance
from parity.compare.optimum import Optimum
from parity.compare.solution import Solution, from_glmnet, scores
from parity.errors import ParityError
from parity.model.arrays import Mask
from parity.model.certificate import Certificate
from parity.model.problem import Problem
from parity.oracle.convergence import implied_residual
from parity.oracle.source import Reference


@dataclass(frozen=True, eq=False)
class Returned:
    """An answer of glmnet's, untouched."""

    answer: Answer
    points: Solution


@dataclass(frozen=True, eq=False)
class Standard:
    reference: Reference
    optimum: Optimum
    #: glmnet's tightest answer.
    tightest: Returned
    #: Its points, with the optimum in place of those that were `finished`.
    points: Solution
    scores: Certificate
    #: Where glmnet's residual is as small as its `thresh` implies, which shows that it was
    #: minimising our objective.
    converged: Mask
    finished: Mask

    @classmethod
    def of(cls, problem: Problem, reference: Reference, tolerance: float) -> "Standard":
        points = from_glmnet(problem, reference.answer)
        scored = scores(problem, points)
        converged = scored.kkt <= implied_residual(reference.answer.thresh, points.coefs)
        tightest, nowhere = Returned(reference.answer, points), np.zeros_like(converged)
        optimum = Optimum(problem, tolerance)
        found = cls(reference, optimum, tightest, points, scored, converged, nowhere)
        if reference.answer.thresh:
            found = found._on_the_exact_path()
            return found.finish(found.converged)
        return found

    @property
    def problem(self) -> Problem:
        return self.optimum.problem

    @cached_property
    def default(self) -> Returned | None:
        """glmnet at its default convergence, if it gave anything."""
        answer = self.reference.default
        points = answer and from_glmnet(self.problem, answer)
        return Returned(answer, points) if answer and points else None

    @property
    def loose_answers(self) -> list[Returned]:
        """What glmnet returns short of the optimum, which is parity all the same."""
        found = [self.default, self.tightest if self.finished.any() else None]
        return [returned for returned in found if returned]

    def finish(self, where: Mask) -> "Standard":
        """With the optimum in place of these points, as far as the error bound confirms it."""
        where = where.copy()
        if not where.any():
            return self
        best = self.optimum.at(self.points.lambdas[where])
        confirmed = self.optimum.confirms(best.bound)
        where[where] = confirmed
        points = self.points.replaced(where, best.points[confirmed])
        scored = scores(self.problem, points)
        return replace(self, points=points, scores=scored, finished=self.finished | where)

    def distance(self, returned: Returned) -> Distance | None:
        """How far an answer is from the optimum, at worst. None where that is known nowhere."""
        shared = min(len(returned.points), len(self.points))
        known = (self.finished if self.reference.answer.thresh else self.converged)[:shared]
        if not known.any():
            return None
        return distance(self.problem, returned.points[:shared][known], self.points[:shared][known])

    def _on_the_exact_path(self) -> "Standard":
        """A loose fit can start or end glmnet's own path a little off, so its rules are applied to
        the exact one."""
        theirs, answer = self.points, self.reference.answer
        if self.problem.options.lambdas is None and len(theirs) and not answer.failure:
            with suppress(ParityError):
                path = self.optimum.path()
                count = min(len(path), len(theirs))
                allowed = implied_residual(answer.thresh, theirs.coefs[:1])
                if np.allclose(path.lambdas[:count], theirs.lambdas[:count], allowed, 0):
                    return self._with_lambdas(path, count)
        return self

    def _with_lambdas(self, path: Solution, count: int) -> "Standard":
        own = np.arange(len(path)) < count
        points = replace(path.replaced(own, self.points[:count]), lambdas=path.lambdas)
        return replace(
            self,
            points=points,
            scores=scores(self.problem, points),
            converged=np.append(self.converged[:count], ~own[count:]),
            finished=np.zeros(len(path), dtype=bool),
        )
