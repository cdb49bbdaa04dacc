"""Whether a candidate's path has the right lambdas, and ends where it should."""

from dataclasses import replace

import numpy as np

from parity.compare.comparison import Comparison, Difference
from parity.compare.distance import coefficient_units, dependent
from parity.compare.loose import STEP
from parity.compare.quantities import relative
from parity.compare.result import Worst
from parity.compare.solution import Solution, scores
from parity.errors import ParityError
from parity.model.arrays import Array, Mask
from parity.model.problem import Problem

# A column whose gradient is this near its threshold counts as on it.
_TIED = 1e-7


def wrong_lambdas(c: Comparison, broken: bool) -> list[Difference]:
    """`broken` says that glmnet's path cannot be the standard."""
    asked = c.problem.options.lambdas
    if not broken:
        found = unlike(c, c.theirs.lambdas)
        return [] if found and asked is None and _is_a_loose_path(c) else found
    if asked is not None:
        return unlike(c, asked)
    if not any(defect.whole_path for defect in c.defects):  # its lambdas are good as far as they go
        found = unlike(c, c.theirs.lambdas, may_go_on=True)
        if found or len(c.ours) == len(c.theirs):
            return found
    try:  # where glmnet's lambdas are spoilt or missing, its rules for them stand in
        path = c.standard.optimum.path()
    except ParityError as error:
        message = f"neither glmnet nor its rules give these lambdas: {error}"
        return [Difference("path length", 1.0, Worst("path length", None, len(c.ours), 0), message)]
    return unlike(c, path.lambdas, "by glmnet's rules it")


def unlike(
    c: Comparison, standard: Array, whose: str = "glmnet's", may_go_on: bool = False
) -> list[Difference]:
    """How the candidate's lambdas differ from `standard`."""
    ours, found = c.ours.lambdas, []
    shared = min(len(ours), len(standard))
    diffs = relative(None, ours[:shared], standard[:shared])
    if shared and diffs.max() > c.tolerance:
        i = int(diffs.argmax())
        worst = Worst("lambda", standard[i].item(), ours[i].item(), standard[i].item())
        message = f"lambda number {i + 1} is {ours[i]:.7g}, and {whose} is {standard[i]:.7g}"
        found.append(Difference("lambda", diffs[i].item(), worst, message))
    if len(ours) < len(standard) or (len(ours) > len(standard) and not may_go_on):
        worst = Worst("path length", None, len(ours), len(standard))
        message = f"the path has {len(ours)} lambdas, and {whose} has {len(standard)}"
        found.append(Difference("path length", 1.0, worst, message))
    return found


def rounding_decides(c: Comparison) -> bool:
    """Whether round-off sets glmnet's own path: its start, where the gradient is zero; or its end,
    where dfmax counts a coefficient that is mere round-off."""
    options = c.problem.options
    if options.lambdas is not None or c.our_scores.kkt.max() > c.tolerance:
        return False
    if scores(c.problem, replace(c.theirs[:1], lambdas=np.zeros(1))).kkt[0] <= c.tolerance:
        return True
    last = np.abs(c.standard.tightest.points.coefs[-1] * coefficient_units(c.problem)).max(axis=0)
    counted, sizeable = np.count_nonzero(last), np.count_nonzero(last > c.tolerance)
    longer = len(c.ours) > len(c.theirs) and not unlike(c, c.theirs.lambdas, may_go_on=True)
    return bool(longer and options.dfmax is not None and sizeable <= options.dfmax < counted)


def _is_a_loose_path(c: Comparison) -> bool:
    """Whether a candidate that may be loose has glmnet's grid, and ends it by glmnet's rules as
    its own deviance has them. Its lambda max is loose too, if it rests on unpenalised columns."""
    problem, options, count = c.problem, c.problem.options, len(c.ours)
    if c.precision == "exact" or c.shared < 2 or count > options.nlambda:
        return False
    from parity.compare.implied import dev_ratios
    from parity.solver.sequence import MIN_LENGTH, caps

    first, second = c.theirs.lambdas[:2]
    fitted = options.penalty_factor is not None or options.offset is not None
    start = relative(None, c.ours.lambdas[:1], first)[0] <= (3 * STEP if fitted else c.tolerance)
    grid = c.ours.lambdas[0] * (second / first) ** np.arange(count)
    if not start or unlike(c, grid):
        return False
    ratios, df = dev_ratios(problem, c.ours), c.ours.coefs.any(axis=1).sum(axis=1)
    ends = [
        ratios[i] > 0.999 or df[i] > caps(problem)[0] or problem.family.stalled(ratios[: i + 1])
        for i in range(MIN_LENGTH - 1, count)
    ]
    by_rule = not any(ends[:-1]) and (count == options.nlambda or any(ends))
    return bool(count == len(c.theirs) or by_rule)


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
    dfmax, pmax = caps(problem)
    used = c.ours.coefs.any(axis=1) & eligible[:length]
    full = (used.sum(axis=1) > dfmax) & (options.lambdas is None)
    full[: MIN_LENGTH - 1] = False
    ever = used.any(axis=0)
    if full[:-1].any() or ever.sum() > pmax:
        return False
    return bool(length == len(optimum) or full[-1] or (ever | eligible[length]).sum() > pmax)


def _eligible(problem: Problem, optimum: Solution) -> Mask:
    """The columns that some lasso optimum can use, (L, p): their gradient meets the penalty."""
    family, penalty = problem.family, problem.penalty
    by_row = family.gradient(problem.eta(optimum.intercepts, optimum.coefs))
    descent = -problem.centred_transposed_times(by_row) * np.reshape(family.penalty_unit, (-1, 1))
    descent *= np.where(descent > 0, penalty.upper, penalty.lower) != 0
    size = np.linalg.norm(descent, axis=1) if family.grouped else np.abs(descent).max(axis=1)
    reaches = size >= np.outer(optimum.lambdas, penalty.l1) * (1 - _TIED)
    return reaches & (penalty.lower < penalty.upper)
