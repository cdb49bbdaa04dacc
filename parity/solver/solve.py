"""The solver's entry: from a problem to glmnet's lambdas, their optima, and where the path ends."""

from dataclasses import dataclass, replace

import numpy as np

from parity.errors import InputError
from parity.model.arrays import Array
from parity.model.certificate import NormalEquations
from parity.model.path import CoefPath
from parity.model.problem import Problem
from parity.solver.methods import equations_of
from parity.solver.path import Path
from parity.solver.relax import relax
from parity.solver.scaling import Scaled
from parity.solver.sequence import MIN_ALPHA, Stopping, default_lambdas

# Once a block this large has been freed, glibc keeps smaller ones for reuse (see mallopt(3)). Until
# then each step's temporary arrays come as fresh pages, which can triple the time of a fit.
np.empty(1 << 24, np.uint8)


def solve(
    problem: Problem, equations: NormalEquations | None = None, tight: bool = False
) -> CoefPath:
    """The optimum of `problem.family` and `problem.penalty` at each lambda, or `SolverError`.

    Least squares can be given its normal `equations`. With `tight`, iterations gain two more
    digits, which an error bound on thousands of coefficients needs.
    """
    options = problem.options
    if options.relax:
        return relax(problem, solve)
    path = Path(Scaled.of(problem, equations or equations_of(problem), tight))
    lambdas = options.lambdas
    if lambdas is None:
        early = options.alpha == 0 and problem.family.ridge_starts_unfitted
        gradient = (path.without_x if early else path.null).gradient[0]
        lambdas = default_lambdas(path.scaled, gradient)
    stopping, parts = Stopping(problem, lambdas), []
    for fits in path.follow(lambdas):
        ratios, nonzero = 1 - fits.loss / path.without_x.loss, np.asarray(fits.coefs.any(axis=1))
        parts.append((fits.intercepts, fits.coefs, ratios, np.count_nonzero(nonzero, axis=1)))
        if length := stopping.length(ratios, nonzero):
            lambdas = lambdas[:length]
            break
    intercepts, coefs, ratios, df = (
        np.concatenate(each)[: len(lambdas)] for each in zip(*parts, strict=True)
    )
    starts_at_infinity = options.lambdas is None and options.alpha < MIN_ALPHA
    return CoefPath(
        lambdas.copy(),
        *problem.unstack(intercepts, coefs),
        dev_ratio=ratios,
        df=df,
        names=problem.names,
        family=problem.family,
        has_offset=options.offset is not None,
        refit=_Refit(replace(problem), problem.fingerprint()),  # without its cached copy of x
        first_knot=problem.unstack(*path.null[:2]) if starts_at_infinity else None,
    )


@dataclass(frozen=True, eq=False)
class _Refit:
    """Solves at further lambdas. It holds the caller's x, not a copy, so it checks for changes."""

    problem: Problem
    fingerprint: Array

    def __call__(self, lambdas: Array) -> CoefPath:
        problem = self.problem
        if not np.allclose(problem.fingerprint(), self.fingerprint, rtol=1e-14, atol=1e-14):
            raise InputError("x has been changed since the fit, so fit again to reach a new lambda")
        options = replace(problem.options, lambdas=lambdas, dfmax=None, pmax=None)
        return solve(replace(problem, options=options))
