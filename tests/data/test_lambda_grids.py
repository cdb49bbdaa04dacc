"""Lambda grids, judged by glmnet."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from parity.data.lambdas import fractions_of_max, spanning_grid
from parity.data.suites import fixture, load_suites
from parity.errors import InputError
from parity.model.problem import Problem
from parity.model.queries import Queries

SUITES = "core options binomial poisson multinomial mgaussian cox family-objects sparse"


def all_penalised(suite, most):
    """Problems from across a suite, among those whose λmax needs no column fitted first."""
    problems = [case.load()[0] for case in load_suites([suite])[::7]]
    problems = [p for p in problems if p.options.penalty_factor is None and p.p > 1]
    return problems[:: -(-len(problems) // most)]


@pytest.mark.parametrize("suite", SUITES.split())
def test_lambda_max_is_glmnets_to_three_digits(live, suite):
    for problem in all_penalised(suite, 12):
        own = problem.with_options(lambdas=None, nlambda=3, lambda_min_ratio=0.5)
        top = live().answer(own, Queries()).arrays["lambdas"][0]
        assert_allclose(fractions_of_max(problem, [1]), top, rtol=0.0051)


@pytest.mark.parametrize("name", ["candy", "scales", "rare-dummy"])
@pytest.mark.parametrize("alpha", [0, 0.5, 1])
@pytest.mark.parametrize("standardize", [True, False])
def test_the_grid_runs_from_nothing_to_least_squares(glmnet, name, alpha, standardize):
    x, y, _ = fixture(name)
    options = {"alpha": alpha, "standardize": standardize}
    lambdas = spanning_grid(Problem.build(x, y, **options))
    coefs = glmnet(x, y, lambdas=lambdas, **options).arrays["coefs"]
    unit = x.std(axis=0) / y.std()
    # Ridge never reaches zero: its λmax holds coefficients to 0.001 s_y on the penalised scale.
    penalised = coefs[0] * (unit if standardize else 1 / y.std())
    assert np.abs(penalised).max() <= (0.001 if alpha == 0 else 0)
    assert_allclose(coefs[-1] * unit, np.linalg.lstsq(x - x.mean(0), y)[0] * unit, atol=2e-3)


def test_the_grid_ignores_the_rounding_in_which_machines_differ():
    rng = np.random.default_rng(0)
    for suite in SUITES.split():
        for problem in all_penalised(suite, 8):
            x = problem.x * (1 + 1e-14 * rng.standard_normal(problem.p))
            nudged = Problem.build(x, problem.y, **problem.options.changed())
            assert_array_equal(spanning_grid(nudged), spanning_grid(problem))


def test_a_response_that_no_column_explains_has_no_grid():
    with pytest.raises(InputError, match="give lambdas"):
        spanning_grid(Problem.build([[-1], [-1], [1], [1]], [-1, 1, -1, 1]))
