"""From a problem to its certified path."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from parity.errors import InputError
from parity.model.arrays import Array, Index, Mask
from parity.model.path import CoefPath
from parity.model.problem import Problem
from parity.solver.descent.engine import descend, descends
from parity.solver.engines.choice import engine_for
from parity.solver.engines.krylov import suits_krylov, walk_krylov
from parity.solver.engines.least_squares import Sums
from parity.solver.engines.ridge import rotates, walk_rotated
from parity.solver.kernels import L1
from parity.solver.relax import relax
from parity.solver.scaled import Block, Engine, Null, Scaled
from parity.solver.sequence import MIN_ALPHA, Stopping, default_lambdas
from parity.solver.walk import walk


def solve(problem: Problem, sums: Sums | None = None) -> CoefPath:
    """The optimum of `problem.family` and `problem.penalty` at each lambda, or `SolverError`.

    Least squares can be given its `sums`.
    """
    if problem.options.relax:
        return relax(problem, solve)
    return _solve(problem, sums, narrow=False)[1]


def solve_narrow(problem: Problem, sums: Sums | None = None) -> tuple[Index, CoefPath]:
    """The columns that were ever in a working set, and a path on them that cannot be refitted."""
    return _solve(problem, sums, narrow=True)


def _solve(problem: Problem, sums: Sums | None, narrow: bool) -> tuple[Index, CoefPath]:
    options, scaled = problem.options, Scaled.of(problem)
    engine = engine_for(scaled, sums)
    null = engine.null()
    lambdas = _own_lambdas(scaled, null) if options.lambdas is None else options.lambdas
    stopping, blocks, ratios, df = Stopping(problem), [], [], []
    for block in _blocks(scaled, engine, null, lambdas, sums):
        blocks.append(block)
        ratios.append(1 - block.loss / null.baseline)
        df.append(block.slopes.any(axis=1).sum(axis=1))
        if length := stopping.length(block, ratios[-1], df[-1]):
            lambdas = lambdas[:length]
            break
    length = len(lambdas)
    starts_at_infinity = options.lambdas is None and options.alpha < MIN_ALPHA
    used = np.full(problem.p, not narrow)
    for block in [null.block, *blocks] if narrow else []:
        used[block.columns] = True
    columns = used.nonzero()[0]
    return columns, CoefPath(
        lambdas.copy(),
        *_coefficients(scaled, blocks, length, used),
        dev_ratio=np.concatenate(ratios)[:length],
        df=np.concatenate(df)[:length],
        names=tuple(problem.names[j] for j in columns.tolist()) if narrow else problem.names,
        family=problem.family,
        has_offset=options.offset is not None,
        refit=None if narrow else _Refit(problem, _fingerprint(problem)),
        first_knot=_coefficients(scaled, [null.block], 1, used) if starts_at_infinity else None,
    )


def _blocks(
    scaled: Scaled, engine: Engine, null: Null, lambdas: Array, sums: Sums | None
) -> Iterator[Block]:
    """Each method that suits the problem goes as far along the path as it can."""
    descending, methods = descends(scaled), []
    exact = engine.whole and scaled.problem.family.least_squares and scaled.problem.k == 1
    # The other engines iterate, and would leave dust in place of the zeros at lambda max.
    if (descending or not exact) and (idle := np.count_nonzero(lambdas >= _entry(scaled, null))):
        start, rows = null.block, np.zeros(idle, np.intp)
        fit = start.slopes[rows], start.levels[rows], start.loss[rows]
        yield Block(lambdas[:idle], start.columns, *fit)
        lambdas = lambdas[idle:]
    if suits_krylov(scaled):
        methods.append(partial(walk_krylov, scaled, null, sums))
    if rotates(scaled):
        methods.append(partial(walk_rotated, scaled))
    for method in *methods, partial(descend if descending else walk, scaled, engine, null):
        for block in method(lambdas) if len(lambdas) else ():
            lambdas = lambdas[len(block.lambdas) :]
            yield block


def _entry(scaled: Scaled, null: Null) -> float:
    """A lambda from which on every penalised coefficient is zero, to within rounding."""
    pull, penalised = scaled.pull_sizes(null.pull), scaled.usable & ~scaled.unpenalised
    l1 = scaled.terms[L1, 0, penalised]
    return float(((pull[penalised] - 1e-13) / l1).max(initial=0)) if l1.all() else np.inf


def _own_lambdas(scaled: Scaled, null: Null) -> Array:
    """For ridge, glmnet's named families other than "gaussian" find λmax before they fit the
    unpenalised columns."""
    problem = scaled.problem
    early = problem.options.family != "gaussian" and not problem.family.is_object
    if early and problem.options.alpha == 0 and scaled.unpenalised.any():
        penalty, free = problem.penalty, scaled.unpenalised
        lower, upper = (np.where(free, 0.0, limit) for limit in (penalty.lower, penalty.upper))
        scaled = Scaled.of(replace(problem, penalty=replace(penalty, lower=lower, upper=upper)))
        null = engine_for(scaled).null()
    return default_lambdas(scaled, null)


def _coefficients(
    scaled: Scaled, blocks: list[Block], length: int, used: Mask
) -> tuple[Array, Array]:
    """The first `length` solutions for the `used` columns, in the public scale and shapes."""
    problem, start, places = scaled.problem, 0, used.cumsum() - 1
    w = places[-1] + 1
    intercepts, coefs = np.empty((length, problem.k)), np.zeros((length, problem.k, w))
    for block in blocks:
        rows = slice(start, start + len(block.lambdas))
        ordered = len(block.columns) == w and (block.columns[1:] > block.columns[:-1]).all()
        columns = slice(None) if ordered else places[block.columns]
        intercepts[rows], coefs[rows, :, columns] = scaled.original(block[: length - start])
        start = rows.stop
    return problem.unstack(intercepts, coefs)


def _fingerprint(problem: Problem) -> Array:
    """A sum of each column that depends on the order of the rows, in units of its size."""
    probe = np.sqrt(np.arange(1.0, problem.n + 1))
    probe -= np.floor(probe)
    return probe @ problem.x / (problem.n * (problem.spread + np.abs(problem.centre)))


@dataclass(frozen=True, eq=False)
class _Refit:
    """Solves at further lambdas. It holds the caller's x, not a copy, so it checks for changes."""

    problem: Problem
    fingerprint: Array

    def __call__(self, lambdas: Array) -> CoefPath:
        problem = self.problem
        if not np.allclose(_fingerprint(problem), self.fingerprint, rtol=1e-14, atol=1e-14):
            raise InputError("x has been changed since the fit, so fit again to reach a new lambda")
        options = replace(problem.options, lambdas=lambdas, dfmax=None, pmax=None)
        return solve(replace(problem, options=options))
