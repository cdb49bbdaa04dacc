"""Which method runs. `Methods.suitable` holds the one table."""

from collections.abc import Callable, Iterator
from typing import Protocol

from parity.model.arrays import Array, Mask, is_sparse
from parity.model.certificate import NormalEquations
from parity.model.problem import Problem
from parity.solver.coordinate_descent import CoordinateDescent, affordable_sweeps
from parity.solver.damped_newton import DampedNewton, fits_in_memory
from parity.solver.gaussian import Gaussian, normal_equations
from parity.solver.kernels import L1
from parity.solver.proximal_newton import ProximalNewton
from parity.solver.ridge import ClosedFormRidge, RotatedRidge
from parity.solver.scaling import Block, Scaled
from parity.solver.variational import GroupNorms, suits_norms


class Method(Protocol):
    def solve(self, chosen: Mask, lambdas: Array, known: Block) -> Block:
        """Solutions at some of the first `lambdas`, or none, with only the `chosen` coefficients,
        (K, p + 1), free to move. `known` holds solutions to start from."""


class Methods:
    """The methods of one path. Each is made on first use, and keeps what the next block can use."""

    def __init__(self, scaled: Scaled) -> None:
        self._scaled, self._made = scaled, dict[Callable[[Scaled], Method], Method]()

    def suitable(self, chosen: Mask, count: int) -> Iterator[Method]:
        """Those to try in turn, on this working set and so many lambdas."""
        scaled, problem = self._scaled, self._scaled.problem
        squares, factored = problem.family.least_squares, fits_in_memory(chosen, problem.n)
        ridge = not scaled.terms[L1].any() and not scaled.limited
        closed = ridge and scaled.equations is not None and not scaled.unpenalised.any()
        # Descent needs 15 sweeps even on independent columns, which dense ones seldom are.
        needed = 15 if is_sparse(problem.x) else 200
        table: list[tuple[Callable[[Scaled], Method], bool]] = [
            (ClosedFormRidge, closed),
            (RotatedRidge, ridge and not closed and _worth_rotating(problem)),
            (CoordinateDescent, affordable_sweeps(scaled, chosen, count) >= needed),
            (GroupNorms, factored and suits_norms(scaled, chosen)),
            (Gaussian, factored and squares),
            (ProximalNewton, factored and not squares),
            (DampedNewton, True),
        ]
        for kind, applies in table:
            if applies:
                if kind not in self._made:
                    self._made[kind] = kind(scaled)
                yield self._made[kind]


def screens(scaled: Scaled) -> bool:
    """Is each block solved on a working set, and not on all the columns?"""
    return bool(scaled.terms[L1].any()) and not has_few_columns(scaled.problem)


def equations_of(problem: Problem) -> NormalEquations | None:
    """The normal equations of all the columns, where least squares gains by them."""
    wanted = problem.family.least_squares and has_few_columns(problem)
    return normal_equations(problem) if wanted else None


def has_few_columns(problem: Problem) -> bool:
    """Is a Hessian of all the columns cheaper than screening them?

    The limits are about where the two take equal time. 5,000 keeps a Gram matrix to 200 MB.
    """
    if not problem.family.least_squares:
        return problem.p <= max(32, 150 // problem.k)
    return problem.p <= max(300, 0 if is_sparse(problem.x) else min(problem.n, 5000))


def _worth_rotating(problem: Problem) -> bool:
    """An eigendecomposition saves a Cholesky factor for each lambda, but takes more steps.

    That pays from about 64 coefficients, and later on tall data, where steps are dear. The
    components are dense, so a sparse x must not be much smaller than they are.
    """
    n, p = problem.n, problem.p
    return (problem.k * p) ** 2 > max(64**2, 5 * n) and n * min(n, p) <= 10 * problem.x.size
