"""The group penalty."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from solver_examples import worst_kkt

import parity
from parity.model.problem import Problem


def example(family, n, p, k, **options):
    rng = np.random.default_rng(k)
    x = rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) / 2
    y = x[:, :4] @ rng.normal(size=(4, k)) + rng.normal(size=(n, k))
    if family == "multinomial":
        y, options["type_multinomial"] = y.argsort(axis=0)[:, 0] % k, "grouped"
    return x, y, options | {"family": family}


@pytest.mark.parametrize(
    "options",
    [
        {"nlambda": 25},
        {"lambdas": [0.01]},
        {"nlambda": 8, "alpha": 0.3, "intercept": False, "weights": np.arange(40) % 7},
        {"nlambda": 8, "upper_limits": 0.1, "lower_limits": 0.0},
    ],
)
@pytest.mark.parametrize("p", [12, 170])
@pytest.mark.parametrize("family", ["mgaussian", "multinomial"])
def test_a_path_is_certified_and_its_end_is_that_of_one_fit(family, p, options):
    x, y, options = example(family, 40, p, 3, **options)
    path = parity.fit(x, y, **options)
    assert worst_kkt(Problem.build(x, y, **options), path) <= 1e-9
    alone = parity.fit(x, y, **options | {"lambdas": path.lambdas[-1:]})
    assert_allclose(path.coefs[-1:], alone.coefs, atol=5e-9)


def test_nearly_collinear_columns_keep_their_digits():
    x, y, options = example("mgaussian", 50, 6, 3, lambdas=[0.1, 1e-3, 0])
    x[:, -1] = x[:, 0] + 1e-4 * x[:, -1]
    expected = np.linalg.lstsq(np.column_stack([np.ones(50), x]), y)[0]
    assert_allclose(parity.fit(x, y, **options).coef(0), expected, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("ratio", [1e4, 1e13])
def test_responses_on_very_different_scales(ratio):
    x, y, options = example("mgaussian", 100, 150, 2, nlambda=10)
    y[:, 0] *= ratio
    assert worst_kkt(Problem.build(x, y, **options), parity.fit(x, y, **options)) <= 1e-9
