"""Choosing the engine for a problem."""

from parity.model.arrays import is_sparse
from parity.solver.descent import Descent
from parity.solver.dual import Dual, suits_dual
from parity.solver.kernels import L1
from parity.solver.least_squares import LeastSquares, Sums
from parity.solver.newton import Newton
from parity.solver.responses import Responses
from parity.solver.scaled import Engine, Scaled


def engine_for(scaled: Scaled, sums: Sums | None = None) -> Engine:
    problem = scaled.problem
    squares = LeastSquares if problem.k == 1 else Responses
    exact: Engine = squares(scaled, sums) if problem.family.least_squares else Newton(scaled)
    has_groups = problem.family.grouped and scaled.terms[L1].any()
    if (exact.whole or has_groups) and not is_sparse(problem.x):
        return exact
    engine = Descent(scaled, exact)
    return Dual(scaled, engine) if suits_dual(scaled) else engine
