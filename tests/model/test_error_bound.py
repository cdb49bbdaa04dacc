"""The error bound is never below the true error, and is tiny at the optimum."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parity.compare.distance import distance
from parity.compare.solution import Solution
from parity.data.suites import load_suites
from parity.model.certificate import certify
from parity.model.error_bound import error_bound
from parity.model.problem import Problem
from parity.solver.solve import solve

SUITES = ["core", "options", "binomial", "poisson", "multinomial", "mgaussian", "cox", "sparse"]
CASES = [case for case in load_suites([*SUITES, "family-objects"]) if "path" not in case.id]


def optimum(problem):
    path = solve(problem)
    return Solution(path.lambdas, *problem.stack(path.intercepts, path.coefs))


def bound(problem, points):
    return error_bound(problem, points.lambdas, points.intercepts, points.coefs)


def moved(problem, points, change):
    """With the fit at the mean of x kept."""
    level = points.intercepts - change @ problem.centre * problem.intercept
    return Solution(points.lambdas, level, points.coefs + change)


@settings(max_examples=150)
@given(st.sampled_from(CASES), st.sampled_from([1e-9, 1e-7, 1e-5]), st.integers(0, 3))
def test_the_bound_holds_and_is_tiny_at_the_optimum(case, size, seed):
    problem, _ = case.load()
    best = optimum(problem)
    assert bound(problem, best).max() < 1e-7
    unit = np.reshape(problem.family.eta_unit, (-1, 1)) / problem.spread
    noise = np.random.default_rng(seed).normal(size=best.coefs.shape) * size * unit
    # Odd seeds keep the zeros, and seed 3 also drops each lambda's smallest coefficient.
    change = noise * ((best.coefs != 0) | (seed % 2 == 0))
    sizes = np.where(best.coefs != 0, np.abs(best.coefs / unit), np.inf)
    change = np.where((seed == 3) & (sizes == sizes.min()), -best.coefs, change)
    points = moved(problem, best, change)
    for i, limit in enumerate(bound(problem, points)):
        assert distance(problem, points[i : i + 1], best[i : i + 1]).coefs <= 1.001 * limit + 1e-9


def twins(gap, **options):
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 60))
    return Problem.build(np.column_stack([a, a + gap * b, c]), a + c + noise, **options)


@pytest.mark.parametrize("gap", [1e-2, 1e-4, 1e-5, 1e-7])
def test_an_error_along_a_nearly_flat_direction_is_seen_through_a_tiny_residual(gap):
    problem = twins(gap, lambdas=[0.0])
    design = np.column_stack([np.ones(60), problem.x])
    exact = np.linalg.lstsq(design, problem.y)[0]
    best = Solution(np.zeros(1), exact[None, :1], exact[None, None, 1:])
    points = moved(problem, best, np.array([[[1e-5, -1e-5, 0]]]))
    assert certify(problem, points.lambdas, points.intercepts, points.coefs).kkt < 1e-8
    assert bound(problem, points) >= 0.99 * distance(problem, points, best).coefs > 4e-6


@pytest.mark.parametrize(
    "share, options, optimal",
    [
        (0.3, {"lambdas": [0.1]}, True),
        (7.0, {"lambdas": [0.0]}, True),
        (1.3, {"lambdas": [1e-10]}, False),  # opposite signs cost more, however small lambda is
        (0.3, {"lambdas": [1e-10], "alpha": 0.5}, False),  # the ridge term wants equal shares
        (0.5, {"lambdas": [1e-10], "alpha": 0.5}, True),
    ],
)
def test_duplicate_columns_are_flat_unless_the_penalty_tells_them_apart(share, options, optimal):
    problem = twins(0, **options)
    best = optimum(problem)
    best.coefs[..., :2] = best.coefs[..., :2].sum() * np.array([1 - share, share])
    assert (bound(problem, best) < 1e-8) == optimal


def test_separated_classes_have_no_bound():
    x = np.arange(12.0)[:, None] - 5.5
    problem = Problem.build(x, x[:, 0] > 0, family="binomial", lambdas=[0.0])
    for slope in (60.0, 3000.0):
        assert error_bound(problem, np.zeros(1), np.zeros((1, 1)), np.full((1, 1, 1), slope)) > 1


def test_a_wide_ridge_is_bounded_without_its_hessian():
    rng = np.random.default_rng(0)
    problem = Problem.build(
        rng.normal(size=(40, 30_000)), rng.normal(size=40), alpha=0, lambdas=[5]
    )
    best = optimum(problem)
    points = moved(problem, best, np.eye(1, 30_000)[None] * 1e-9)
    parts = [(p.lambdas, p.intercepts, p.coefs) for p in (best, points)]
    assert error_bound(problem, *parts[0], 1e-8) < 1e-8
    assert error_bound(problem, *parts[1], 1e-3) > 0.5e-9
