"""An answer whose shapes have been checked against its problem."""

from dataclasses import dataclass

import numpy as np

from parity.candidates.answer import Answer, CandidateError
from parity.model.arrays import Array, Index, Mask
from parity.model.certificate import Certificate, certify
from parity.model.problem import INTERCEPT, Problem


@dataclass(frozen=True, eq=False)
class Solution:
    lambdas: Array  # (L,), as the implementation states them
    intercepts: Array  # (L, K)
    coefs: Array  # (L, K, p)

    def __len__(self) -> int:
        return len(self.lambdas)

    def __getitem__(self, points: slice | Mask | Index) -> "Solution":
        return Solution(self.lambdas[points], self.intercepts[points], self.coefs[points])

    def replaced(self, where: Mask, points: "Solution") -> "Solution":
        """With other points at some of its places."""
        found = Solution(self.lambdas.copy(), self.intercepts.copy(), self.coefs.copy())
        for name in ("lambdas", "intercepts", "coefs"):
            getattr(found, name)[where] = getattr(points, name)
        return found

    def table(self) -> Array:
        """(L, K·(p+1)), in the order of `terms`."""
        both = np.concatenate([self.intercepts[..., None], self.coefs], axis=2)
        return both.reshape(len(self), both.shape[1] * both.shape[2])


def scores(problem: Problem, points: Solution) -> Certificate:
    if not len(points):
        return Certificate(np.empty(0), np.empty(0))
    return certify(problem, points.lambdas, points.intercepts, points.coefs)


def terms(problem: Problem) -> list[str]:
    """Intercept first. With several outputs, each name is followed by its output's."""
    names = [INTERCEPT, *problem.names]
    outputs = problem.family.outputs
    return [f"{name} [{output}]" for output in outputs for name in names] if outputs else names


def from_candidate(problem: Problem, answer: Answer, expected: int) -> Solution:
    """Raises CandidateError on a wrong shape, NaN or Inf. glmnet returned `expected` lambdas."""
    asked, lambdas = problem.options.lambdas, answer.arrays.get("lambdas")
    if lambdas is None:
        if asked is None:
            raise CandidateError("on glmnet's own path, the result must have a `lambdas` attribute")
        truncated = problem.options.pmax is not None or problem.options.dfmax is not None
        lambdas = (
            asked[:expected] if truncated and answer.intercepts.shape[:1] == (expected,) else asked
        )
    if lambdas.ndim != 1 or not lambdas.size:
        raise CandidateError(f"lambdas has shape {lambdas.shape}; expected (L,) with L > 0")
    outputs = (problem.k,) if problem.family.outputs else ()
    for name, shape in (
        ("coefs", (len(lambdas), problem.p, *outputs)),
        ("intercepts", (len(lambdas), *outputs)),
    ):
        if (found := answer.arrays[name].shape) != shape:
            raise CandidateError(f"{name} has shape {found}; expected {shape}, with lambda first")
    for name in ("lambdas", "intercepts", "coefs"):
        if name in answer.arrays and not np.isfinite(answer.arrays[name]).all():
            raise CandidateError(f"{name} has NaN or Inf")
    if lambdas.min() < 0:
        raise CandidateError("lambdas has a negative value")
    return Solution(lambdas, *problem.stack(answer.intercepts, answer.coefs))


def from_glmnet(problem: Problem, answer: Answer) -> Solution:
    """glmnet's path up to its first point that is not finite; perhaps empty."""
    if not answer.lambdas.size:
        return Solution(np.empty(0), np.empty((0, problem.k)), np.empty((0, problem.k, problem.p)))
    whole = Solution(answer.lambdas, *problem.stack(answer.intercepts, answer.coefs))
    finite = np.isfinite(whole.lambdas + whole.table().sum(axis=1))
    return whole if finite.all() else whole[: int(finite.argmin())]
