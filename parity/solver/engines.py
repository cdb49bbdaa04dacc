"""Choosing the engine for a problem."""

from parity.model.arrays import Array, is_sparse
from parity.solver.descent import Descent
from parity.solver.least_squares import LeastSquares
from parity.solver.newton import Newton
from parity.solver.scaled import Engine, Scaled


def engine_for(scaled: Scaled, gram: Array | None = None) -> Engine:
    problem = scaled.problem
    exact: Engine = LeastSquares(scaled, gram) if problem.family.least_squares else Newton(scaled)
    return exact if exact.whole and not is_sparse(problem.x) else Descent(scaled, exact)
