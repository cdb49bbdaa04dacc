import numpy as np
import pytest
from family_examples import example
from numpy.testing import assert_allclose, assert_array_equal

import parity


def assert_mixtures_are_glmnets(glmnet, x, y, **options):
    theirs = glmnet(x, y, relax=True, **options).arrays
    path = parity.fit(x, y, relax=True, **options)
    for gamma in 0, 0.25:
        assert_allclose(path.interpolate(gamma=gamma), theirs[f"gamma_{gamma}"], atol=1e-8)
    return path


@pytest.mark.parametrize(
    "name",
    [
        "gaussian",
        "gaussian()",
        "binomial",
        "poisson()",
        "multinomial",
        "multinomial-grouped",
        "mgaussian",
        "cox-strata",
    ],
)
def test_each_family(glmnet, name):
    x, y, options = example(name, weighted=True)
    assert_mixtures_are_glmnets(glmnet, x, y, nlambda=6, lambda_min_ratio=0.05, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"alpha": 0},
        {"intercept": False},
        {"penalty_factor": [1, 0, 2, 1, 1], "upper_limits": 0.5, "lower_limits": -0.5},
        {"exclude": [0], "lambdas": [50, 1, 0.1]},
    ],
)
def test_options_carry_into_the_refit(glmnet, options):
    assert_mixtures_are_glmnets(glmnet, *example("gaussian")[:2], nlambda=8, **options)


def test_sets_of_more_than_n_less_3_columns_take_the_last_refit(glmnet):
    rng = np.random.default_rng(3)
    path = assert_mixtures_are_glmnets(glmnet, rng.normal(size=(12, 30)), rng.normal(size=12))
    assert path.df.max() > 9 == path.relaxed.df.max()


def test_between_the_knots_the_refit_is_least_squares_on_the_true_active_set():
    x, y, _ = example("gaussian")
    path = parity.fit(x, y, relax=True, nlambda=3)
    s = path.lambdas[0] / 2
    penalised = path.coef(s)
    design = np.column_stack([np.ones(len(x)), x])
    refit = np.zeros_like(penalised)
    refit[penalised != 0] = np.linalg.lstsq(design[:, penalised != 0], y)[0]
    assert 1 < np.count_nonzero(refit) < 6
    assert_allclose(path.relaxed.coef(s), refit)
    assert_allclose(path.predict(x, s, gamma=0.3), design @ (0.3 * penalised + 0.7 * refit))
    assert_array_equal(path.coefs, parity.fit(x, y, nlambda=3).coefs)


def test_a_set_that_separates_the_classes_takes_the_last_refit():
    x = example("gaussian")[0]
    with pytest.warns(UserWarning, match="have no relaxed fit"):
        path = parity.fit(x, x[:, 0] + x[:, 1] > 1, "binomial", relax=True, nlambda=20)
    assert path.df.max() >= 2 > path.relaxed.df.max()


def test_refusals():
    x, y, _ = example("gaussian")
    with pytest.raises(parity.InputError, match="relax=True"):
        parity.fit(x, y).coef(gamma=0.5)
    with pytest.raises(parity.InputError, match="n − 3 = 3"):
        parity.fit(x[:6], y[:6], alpha=0, relax=True)
