"""Whether a candidate's path has the right lambdas, and ends where it should."""

import numpy as np

from parity.compare.comparison import Comparison, Judgement
from parity.compare.distance import dependent, differences, equivalent
from parity.compare.quantities import relative
from parity.compare.result import Worst
from parity.compare.solution import Solution
from parity.errors import ParityError
from parity.model.arrays import Array, Mask
from parity.model.problem import Problem

# A column whose pull is this near its threshold counts as on it.
_TIED = 1e-7


def wrong_lambdas(c: Comparison, broken: bool) -> Judgement | None:
    """The mismatch, if there is one. `broken` says that glmnet's path cannot be the standard."""
    asked = c.problem.options.lambdas
    if not broken:
        return unlike(c, c.theirs.lambdas)
    if asked is not None:
        return unlike(c, asked)
    if not c.whole_path_strikes:  # glmnet's lambdas are good as far as they go
        wrong = unlike(c, c.theirs.lambdas, may_go_on=True)
        if wrong or len(c.ours) == len(c.theirs):
            return wrong
    from parity.solver.solve import solve

    try:  # where glmnet's lambdas are spoilt or missing, its rules for them stand in
        return unlike(c, solve(c.problem).lambdas, "by glmnet's rules it")
    except ParityError as error:
        return Judgement("mismatch", f"neither glmnet nor its rules give these lambdas: {error}")


def unlike(
    c: Comparison, standard: Array, whose: str = "glmnet's", may_go_on: bool = False
) -> Judgement | None:
    """The mismatch, if the candidate's lambdas are not `standard`."""
    ours = c.ours.lambdas
    shared = min(len(ours), len(standard))
    diffs = relative(None, ours[:shared], standard[:shared])
    sizes = {}
    if len(ours) < len(standard) or (len(ours) > len(standard) and not may_go_on):
        sizes["path length"] = 1.0
        worst = Worst("path length", None, len(ours), len(standard))
        message = f"the path has {len(ours)} lambdas, and {whose} has {len(standard)}"
    if shared and diffs.max() > c.tolerance:
        i = int(diffs.argmax())
        sizes["lambda"] = diffs[i].item()
        worst = Worst("lambda", standard[i].item(), ours[i].item(), standard[i].item())
        message = f"lambda number {i + 1} is {ours[i]:.7g}, and {whose} is {standard[i]:.7g}"
    if not sizes:
        return None
    return Judgement("mismatch", message, sizes[worst.term], worst, None, ("lambdas",), sizes)


def ends_by_its_own_count(c: Comparison) -> bool:
    """Whether the path ends elsewhere than glmnet's, and yet by glmnet's rules.

    dfmax and pmax count nonzero columns. Where the optimum is not unique, neither is that count,
    and each side may go by its own.
    """
    problem, options, length = c.problem, c.problem.options, len(c.ours)
    capped = options.dfmax is not None or options.pmax is not None
    if length == len(c.theirs) or not capped or options.alpha < 1:
        return False
    from parity.solver.sequence import MIN_LENGTH, caps
    from parity.solver.solve import solve

    try:
        whole = solve(problem.with_options(dfmax=None, pmax=problem.p, relax=False))
    except ParityError:
        return False
    optimum = Solution(whole.lambdas, *problem.stack(whole.intercepts, whole.coefs))
    eligible = _eligible(problem, optimum[: max(length, len(c.theirs)) + 1])
    if unlike(c, whole.lambdas[:length]) or not any(dependent(problem, e) for e in eligible):
        return False
    if not all(_is_optimal(c, optimum, i) for i in range(c.shared, length)):
        return False
    dfmax, pmax = caps(problem)
    used = c.ours.coefs.any(axis=1) & eligible[:length]
    full = (used.sum(axis=1) > dfmax) & (options.lambdas is None)
    full[: MIN_LENGTH - 1] = False
    ever = used.any(axis=0)
    if full[:-1].any() or ever.sum() > pmax:
        return False
    return bool(length == len(optimum) or full[-1] or (ever | eligible[length]).sum() > pmax)


def _is_optimal(c: Comparison, optimum: Solution, i: int) -> bool:
    """Whether the candidate is at an optimum, at a lambda that glmnet did not reach."""
    pair = c.problem, c.ours[i : i + 1], optimum[i : i + 1]
    return bool(differences(*pair).max() <= c.tolerance) or equivalent(*pair, c.tolerance)


def _eligible(problem: Problem, optimum: Solution) -> Mask:
    """The columns that some lasso optimum can use, (L, p): those whose pull meets the penalty."""
    family, penalty = problem.family, problem.penalty
    by_row = family.gradient(problem.eta(optimum.intercepts, optimum.coefs))
    pull = -problem.centred_transposed_times(by_row) * np.reshape(family.penalty_unit, (-1, 1))
    pull *= np.where(pull > 0, penalty.upper, penalty.lower) != 0
    size = np.linalg.norm(pull, axis=1) if family.grouped else np.abs(pull).max(axis=1)
    reaches = size >= np.outer(optimum.lambdas, penalty.l1) * (1 - _TIED)
    return reaches & (penalty.lower < penalty.upper)
