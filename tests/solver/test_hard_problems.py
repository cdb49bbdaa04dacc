"""Degenerate problems with every option, judged by the certificate."""

from dataclasses import replace

import numpy as np
import pytest
from family_examples import example
from solver_examples import hard_problem, worst_kkt

from parity.errors import InputError
from parity.model.problem import Problem
from parity.solver.solve import solve

COUNTS = {"gaussian": 1000, "multinomial": 40, "mgaussian": 100}
FAMILIES = ["gaussian()", "binomial", "binomial(link=cloglog)", "poisson", "Gamma(link=log)", "cox"]


@pytest.mark.parametrize("family", [*COUNTS, *FAMILIES])
def test_every_path_is_certified(family):
    solved, count = 0, COUNTS.get(family, 150)
    for seed in range(count):
        x, y, options = hard_problem(seed, family)
        try:
            problem = Problem.build(x, y, **options)
            path = solve(problem)
        except InputError:
            continue
        assert worst_kkt(problem, path) <= 1e-9, f"seed {seed}"
        solved += 1
    assert solved > count / 3


@pytest.mark.parametrize(
    ("family", "seed"),
    [
        pytest.param("multinomial", 50460, id="a mean is 2.5e6 times its spread"),
        pytest.param("multinomial", 3205, id="far columns and a rare class"),
        pytest.param("multinomial", 177, id="the lasso shifts the classes at a tiny lambda"),
        pytest.param("cox", 1958, id="a Hessian rounds to below zero"),
    ],
)
def test_rare_problems_are_certified(family, seed):
    x, y, options = hard_problem(seed, family)
    problem = Problem.build(x, y, **options)
    assert worst_kkt(problem, solve(problem)) <= 1e-9


@pytest.mark.parametrize("name", ["gaussian", "poisson", "mgaussian"])
def test_any_penalty_is_followed_even_on_a_constant_column(name):
    x, y, options = example(name)
    x = np.column_stack([np.ones(len(x)), x])
    problem = Problem.build(x, y, intercept=False, lambdas=[0.02, 0.01], **options)
    free = np.full(6, np.inf)
    penalty = replace(problem.penalty, l1=np.arange(6) % 3 / 2, l2=np.arange(6.0, 0, -1))
    problem = replace(problem, penalty=replace(penalty, lower=-free, upper=free))
    path = solve(problem)
    assert worst_kkt(problem, path) <= 1e-9
    assert path.coefs[:, 0].all()


def test_nearly_separated_classes_far_from_zero_are_certified():
    rng = np.random.default_rng(157)
    n, p = rng.integers(12, 80), rng.integers(2, 12)
    x, k = rng.normal(size=(n, p)), rng.integers(3, 5)
    y = (x @ rng.normal(size=(p, k)) * rng.choice([1, 5, 30]) + rng.gumbel(size=(n, k))).argmax(1)
    x += 10 ** rng.uniform(4, 7) * rng.normal(size=p)
    problem = Problem.build(x, y, family="multinomial", nlambda=20, lambda_min_ratio=1.6e-6)
    path = solve(problem)
    assert worst_kkt(problem, path) <= 5e-10
    assert (
        worst_kkt(problem, replace(path, intercepts=path.intercepts + 1e-4 * np.eye(k)[0])) > 1e-6
    )
