"""The Gaussian solver, against real glmnet, exact arithmetic and the certificate."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from solver_examples import worst_kkt

import parity
from parity.files import FIXTURES
from parity.model.problem import Problem
from parity.model.queries import Queries
from parity.oracle.convergence import Convergence


@pytest.fixture(scope="module")
def candy():
    table = pd.read_csv(FIXTURES / "data" / "candy.csv").to_numpy(float)
    return table[:, :-1], table[:, -1]


@pytest.mark.parametrize(
    ("alpha", "s", "c", "lam", "textbook", "glmnets"),
    [
        (0, 2, 12, 2, (2, 1), (2.926829268, 2.727272727)),
        (0, 4, 40, 4, (2, 1 / 2), (2.469135802, 2.083333333)),
        (0, 5, 50, 5, (5 / 3, 1 / 3), (1.980198020, 1.6)),
        (1, 3, 18, 4, (14 / 9, 2 / 3), (14 / 9, 2 / 3)),
        (1, 2, 12, 3, (2.25, 1.5), (2.25, 1.5)),
    ],
)
def test_one_predictor(alpha, s, c, lam, textbook, glmnets):
    signs = np.array([-1, -1, 1, 1])
    y = c / s * signs + np.sqrt(400 - (c / s) ** 2) * np.array([-1, 1, -1, 1])
    for family, expected in (("gaussian()", textbook), ("gaussian", glmnets)):
        fits = [parity.fit(s * signs[:, None], y, family, alpha, [lam], on) for on in (False, True)]
        assert [fit.coefs.item() for fit in fits] == pytest.approx(expected, abs=1e-9)


def test_coefficients_come_back_in_original_units():
    z = np.array([-1.0, -1, 1, 1])
    path = parity.fit((50 + 10 * z)[:, None], 5000 + 1000 * (0.30 + 0.08 * z), lambdas=[0])
    assert path.coef(0) == pytest.approx([4900, 8])
    assert path.predict([[60]], 0) == pytest.approx([5380])
    assert parity.fit(z[:, None], 2500 * 0.12 * z, lambdas=[0]).coefs.item() == pytest.approx(300)
    assert parity.fit(6 * z[:, None], 1.8 * z, lambdas=[0]).coefs.item() == pytest.approx(0.3)


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
@pytest.mark.parametrize(
    ("alpha", "expected"),
    [
        (0, (16.2069067356, 11.4964286181)),
        (0.5, (14.7234952531, 11.9642681316)),
        (1, (13.3600197420, 13.0876585663)),
    ],
)
def test_candy_chocolate(candy, alpha, expected, scale):
    x, y = candy
    fits = [parity.fit(x, y * scale, "gaussian", alpha, [scale], on) for on in (True, False)]
    assert [fit.coefs[0, 0] / scale for fit in fits] == pytest.approx(expected, abs=1e-9)


OPTIONS = [
    {},
    {"alpha": 0.5, "standardize": False},
    {"alpha": 0},
    {"alpha": 0.3, "intercept": False},
    {"weights": np.arange(85) % 4, "offset": np.arange(85) / 9},
    {"penalty_factor": [0, 0, 1, 2, 3, np.inf, 1, 1, 1, 1, 1], "exclude": [7], "alpha": 0.7},
    {"lower_limits": -1, "upper_limits": 6},
    {"lower_limits": 0},
    {"dfmax": 4},
    {"nlambda": 2},
    {"lambda_min_ratio": 1e-9, "nlambda": 12},
    {"lambdas": [0, 3, 3, 0.1, 100]},
    {"family": "gaussian()", "alpha": 0.5, "dfmax": 2, "nlambda": 20},
]


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: ",".join(options))
def test_path_agrees_with_glmnet(candy, glmnet, options):
    theirs, ours = glmnet(*candy, **options), parity.fit(*candy, **options)
    np.testing.assert_allclose(ours.lambdas, theirs.lambdas, rtol=1e-10)
    np.testing.assert_allclose(ours.interpolate()[:, 1:], theirs.coefs, atol=1e-8)
    np.testing.assert_allclose(ours.interpolate()[:, 0], theirs.intercepts, atol=1e-8)
    np.testing.assert_allclose(ours.dev_ratio[1:], theirs.arrays["dev_ratio"][1:], atol=1e-10)
    np.testing.assert_array_equal(ours.df[1:], theirs.arrays["df"][1:])
    assert worst_kkt(Problem.build(*candy, **options), ours) < 1e-12


def test_pmax_cuts_the_path_where_glmnet_does(candy, glmnet):
    with pytest.warns(UserWarning, match="pmax = 5"):
        path = parity.fit(*candy, pmax=5)
    assert len(path.lambdas) == len(glmnet(*candy, pmax=5).lambdas) < 30
    with pytest.raises(parity.InputError, match="pmax = 5"):
        parity.fit(*candy, alpha=0, pmax=5)


def exact_least_squares(x, y):
    """Intercept and slopes, by elimination in rational arithmetic."""
    table = np.vectorize(Fraction)(np.column_stack([np.ones(len(y)), x, y]))
    system = table[:, :-1].T @ table
    for j in range(len(system)):
        pivot = system[j] / system[j, j]
        system -= np.outer(system[:, j], pivot)
        system[j] = pivot
    return system[:, -1].astype(float)


@pytest.mark.parametrize("case", ["longley", "far from zero", "nearly collinear"])
def test_ill_conditioned_columns_keep_their_digits(case):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 4))
    y = x @ [1, -2, 3, 0.5] + rng.normal(size=40)
    if case == "longley":
        table = pd.read_csv(FIXTURES / "data" / "longley.csv").to_numpy(float)
        x, y = table[:, :-1], table[:, -1]
    elif case == "far from zero":
        x += 1e6
    else:
        x[:, 3] = x[:, 0] + 1e-5 * x[:, 3]
    found = parity.fit(x, y, lambdas=[0]).coef(0)
    np.testing.assert_allclose(found, exact_least_squares(x, y), rtol=1e-10)


@pytest.mark.parametrize("alpha", [1, 0.5, 0])
def test_a_response_far_from_zero_is_certified(candy, alpha):
    x, y = candy[0], 1e5 + 1e-6 * candy[1] / candy[1].std()
    path = parity.fit(x, y, alpha=alpha)
    assert worst_kkt(Problem.build(x, y, alpha=alpha), path) <= 1e-9
    np.testing.assert_allclose(path.coefs, parity.fit(x, y - 1e5, alpha=alpha).coefs, atol=1e-15)


def test_columns_near_zero_and_far_from_it_share_one_gram_matrix(candy):
    x, y = candy[0] + 1e6 * (np.arange(11) % 2), candy[1]
    assert worst_kkt(Problem.build(x, y), parity.fit(x, y)) < 1e-13


def test_lambda_max_leaves_no_round_off():
    for seed in range(100):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=(20, 8)) * 7 + 2, rng.normal(size=20) * 3
        top = parity.fit(x, y, nlambda=1).lambdas[0]
        assert parity.fit(x, y, lambdas=[2 * top, top, top * (1 - 1e-9)]).df.tolist() == [0, 0, 1]


@pytest.mark.parametrize("alpha", [1, 0.5, 0])
def test_a_wide_path_agrees_with_glmnet(live, alpha):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(30, 900)) + 0.5 * rng.normal(size=(30, 1))
    y = x[:, :5].sum(axis=1) + rng.normal(size=30)
    tight = Convergence(thresh=1e-28, maxit=10**8)  # more passes than the oracle allows itself
    theirs = live().at(tight, Problem.build(x, y, alpha=alpha), Queries(), seconds=120)
    ours = parity.fit(x, y, alpha=alpha)
    np.testing.assert_allclose(ours.interpolate()[:, 1:], theirs.coefs, atol=1e-9)
