"""Random lambdas that suit a problem, some of them just where a column enters."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from parity.data.lambdas import spanning_grid
from parity.errors import ParityError
from parity.model.arrays import Array
from parity.model.problem import Problem
from parity.solver.solve import solve
from parity.workflows.hunt.designs import log_uniform, pick
from parity.workflows.hunt.specimen import rounded

_NUDGES = np.array([0, 1e-9, -1e-9, -1e-6, 1e-4, -1e-5, -1e-4, -1e-3, -1e-2])


def draw_lambdas(rng: Generator, problem: Problem) -> Array:
    """Decreasing. Raises InputError where the problem has no scale for lambda."""
    top, bottom = spanning_grid(problem)[[0, -1]]
    squares, rows = problem.family.least_squares, np.count_nonzero(problem.family.w)
    roomy = rows > (2 if squares else 20 * problem.k) * problem.p + 2
    # Without rows to spare, a small lambda nears a fit that is not unique, or not finite.
    depth = pick(rng, (0.3, 0.7, 1.0, 1.5), (2, 3, 4, 1 if roomy else 0))
    bottom = top * (bottom / top) ** (depth if roomy else min(depth, 0.8 if squares else 0.6))
    count = pick(rng, (1, 2, 3, 5, 8, int(log_uniform(rng, 10, 150))), (4, 4, 5, 4, 2, 1))
    steps = np.linspace(0, 1, count) if count > 2 and rng.random() < 0.4 else rng.random(count)
    lambdas = rounded(top * (bottom / top) ** steps, pick(rng, (1, 3, 17), (1, 1, 2)))
    one = pick(rng, lambdas.tolist())
    extras: tuple[Callable[[], Any], ...] = (
        lambda: [],
        lambda: _near_knot(rng, problem, one),
        lambda: [one],
        lambda: [one * (1 + log_uniform(rng, 1e-6, 1e-2))],
        lambda: [top * log_uniform(rng, 1, 1e4)],
        lambda: [10.0 ** np.ceil(np.log10(one))],
        lambda: [0.0],
    )
    extra = pick(rng, extras, (10, 4, 1, 1, 1, 1, 2 if roomy else 0))()
    if len(extra) and rng.random() < 0.15:
        lambdas = lambdas[:0]
    return np.sort(np.concatenate([lambdas, extra]))[::-1]


def _near_knot(rng: Generator, problem: Problem, start: float) -> Array:
    """Lambdas at and around the nearest point above `start` where a coefficient leaves zero.

    The lasso's path is straight between such points, and other paths are nearly so.
    """
    if problem.options.alpha == 0:
        return np.empty(0)
    knot = start
    for _ in range(2):
        at = knot * np.array([0.999, 0.998])
        try:
            upper, lower = solve(problem.with_options(lambdas=at)).coefs.reshape(2, -1)
        except ParityError:  # only the aim is lost: the problem is still put to the candidate
            return np.empty(0)
        growing = (upper * lower > 0) & (np.abs(lower) > np.abs(upper) * (1 + 1e-5))
        if not growing.any():
            return np.empty(0)
        knot = at[0] + (at[0] - at[1]) * np.min(upper[growing] / (lower - upper)[growing])
    return knot * (1 + rng.choice(_NUDGES, pick(rng, (1, 2, 3)), replace=False))
