"""Choosing the engine for a problem."""

from parity.model.arrays import is_sparse
from parity.solver.descent.engine import Descent
from parity.solver.engines.crowded import Crowded, may_crowd
from parity.solver.engines.least_squares import LeastSquares, Sums
from parity.solver.engines.newton import Newton
from parity.solver.engines.responses import Responses
from parity.solver.scaled import Engine, Scaled


def engine_for(scaled: Scaled, sums: Sums | None = None) -> Engine:
    problem = scaled.problem
    squares = LeastSquares if problem.k == 1 else Responses
    exact: Engine = squares(scaled, sums) if problem.family.least_squares else Newton(scaled)
    tall = problem.family.least_squares and problem.p <= problem.n
    if (exact.whole or tall or problem.family.grouped) and not is_sparse(problem.x):
        return exact
    engine = Descent(scaled, exact)
    return Crowded(scaled, engine) if may_crowd(scaled) else engine
