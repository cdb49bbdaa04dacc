"""The engine for a small alpha on wide data, where far more columns than rows are nonzero."""

import numpy as np

from parity.model.arrays import Array, Mask, is_sparse
from parity.solver.cores.condensed import Condensed
from parity.solver.cores.elimination import LowRank
from parity.solver.engines.newton import Newton
from parity.solver.engines.restricted import Restricted
from parity.solver.kernels import L2
from parity.solver.scaled import Attempt, Block, Engine, Null, Scaled


def may_crowd(scaled: Scaled) -> bool:
    """One output with independent rows, few of those, and a ridge term."""
    problem = scaled.problem
    if problem.k > 1 or problem.family.coupled or is_sparse(problem.x) or problem.n > 4000:
        return False
    return problem.p > max(2 * problem.n, 300) and bool(scaled.terms[L2].any())


class Crowded(Newton):
    """Newton's shared steps with no Hessian of the columns, only a matrix of the rows' size.

    Least squares gains from that too. The `other` engine gets the smaller working sets, and any on
    which these steps fail.
    """

    def __init__(self, scaled: Scaled, other: Engine) -> None:
        super().__init__(scaled)
        self._other, self.whole, self._taken = other, other.whole, False
        self._failed = 0  # the size of the working set on which they last failed

    def null(self) -> Null:
        return self._other.null()

    def span(self, lambdas: Array, before: Block) -> int:
        return (super().span if self._taken else self._other.span)(lambdas, before)

    def solve(self, chosen: Mask, lambdas: Array, before: Block) -> Attempt:
        n, w = self._scaled.problem.n, int(np.count_nonzero(chosen))
        crowded = np.count_nonzero(before.slopes[-1]) > max(1.25 * n, 250) or w > max(3 * n, 1500)
        self._taken = bool(crowded and w > 1.5 * self._failed and lambdas[-1] > 0)
        if self._taken:
            self._coarse, near = True, lambdas[: super().span(lambdas, before)]
            if attempt := self._together(self._restrict(chosen), near, before):
                return attempt
            self._failed = w if w < 2000 else 0  # beyond that, another try costs relatively little
        return self._other.solve(chosen, lambdas, before)

    @np.errstate(all="ignore")
    def _core(
        self, restricted: Restricted, lambdas: Array, points: Array, single: bool
    ) -> Condensed:
        middle, terms = len(lambdas) // 2, restricted.terms
        root = restricted.root(points[middle][None], single)
        return Condensed(LowRank(root, lambdas[middle] * terms[L2]), terms, points)
