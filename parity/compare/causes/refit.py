"""Solving a problem as the candidate may have posed it."""

from dataclasses import replace

import numpy as np

from parity.compare.solution import Solution
from parity.model.arrays import Array
from parity.model.path import CoefPath
from parity.model.problem import Problem


def refit(problem: Problem, lambdas: Array) -> Solution:
    """The optimum at lambdas in any order."""
    distinct, place = np.unique(-lambdas, return_inverse=True)
    path = _solve(problem, -distinct)
    intercepts, coefs = problem.stack(path.intercepts, path.coefs)
    return Solution(lambdas, intercepts[place], coefs[place])


def default_path(problem: Problem) -> CoefPath:
    return _solve(problem, None)


def _solve(problem: Problem, lambdas: Array | None) -> CoefPath:
    from parity.solver.solve import solve  # here, so that reading a report never loads Numba

    options = replace(problem.options, lambdas=lambdas, dfmax=None, pmax=None, relax=False)
    return solve(replace(problem, options=options))
