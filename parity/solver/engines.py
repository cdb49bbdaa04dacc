"""Choosing the engine for a problem."""

from parity.model.arrays import is_sparse
from parity.solver.descent import Descent
from parity.solver.dual import Dual, suits_dual
from parity.solver.least_squares import LeastSquares, Sums
from parity.solver.newton import Newton
from parity.solver.scaled import Engine, Scaled


def engine_for(scaled: Scaled, sums: Sums | None = None) -> Engine:
    problem = scaled.problem
    exact: Engine = LeastSquares(scaled, sums) if problem.family.least_squares else Newton(scaled)
    if exact.whole and not is_sparse(problem.x):
        return exact
    engine = Descent(scaled, exact)
    return Dual(scaled, engine) if suits_dual(scaled) else engine
