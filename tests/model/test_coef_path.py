"""A fitted path as a model to keep: its pickle, its names, its printing and its plots."""

import copy
import pickle

import matplotlib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import parity
from parity.errors import InputError
from parity.files import FIXTURES

matplotlib.use("agg")
CARS = FIXTURES / "data" / "mtcars.csv"


def example(family, n=2000):
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"a": rng.normal(size=n), "f": rng.choice(list("pqr"), n)})
    y = np.exp(x.a / 2 + rng.normal(size=n))
    return x, {
        "binomial": np.where(y > 1, "yes", "no"),
        "multinomial": np.digitize(y, [0.5, 2]),
        "cox": np.column_stack([y, y > 0.3]),
        "mgaussian": np.column_stack([y, y**0.5]),
    }.get(family, y)


@pytest.mark.parametrize(
    "family",
    ["gaussian", "binomial", "poisson", "multinomial", "mgaussian", "cox", "Gamma(link=log)"],
)
def test_a_pickle_predicts_and_holds_no_training_rows(family):
    x, y = example(family)
    options = {"formula": "~ poly(a, 2) + f", "weights": 1 + x.a**2, "relax": True}
    path = parity.fit(x, y, family, lambdas=[0.1, 0.01], **options)
    saved = pickle.dumps(path)
    assert len(saved) < 2 * len(x)
    for kind in ("response", "class") if path.classes else ("response",):
        expected = path.predict(x, 0.01, kind, gamma=0.5)
        assert_array_equal(pickle.loads(saved).predict(x, 0.01, kind, gamma=0.5), expected)


def test_a_lambda_off_the_grid_needs_the_training_rows():
    path = parity.fit(*example("gaussian", 50), lambdas=[0.1, 0.01], relax=True)
    with pytest.raises(InputError, match=r"0\.1 or 0\.01; or interpolate.*with_training_rows"):
        pickle.loads(pickle.dumps(path)).coef(0.05)
    for whole in (pickle.loads(pickle.dumps(path.with_training_rows())), copy.deepcopy(path)):
        assert_allclose(whole.coef(0.05, gamma=0.5), path.coef(0.05, gamma=0.5))


def test_coefficients_have_names_and_classes():
    path = parity.fit(*example("multinomial", 200), "multinomial", lambdas=[0.1, 0.01])
    assert path.classes == (0, 1, 2)
    assert path.named_coef(0.01).loc["a", 2] == path.coefs[1, 0, 2] != 0
    assert path.named_coef().loc["(Intercept)", (0.1, 1)] == path.intercepts[0, 1]
    cox = parity.cv(*example("cox", 200), "cox")
    assert cox.named_coef().to_dict() == dict(zip(["a", "fq", "fr"], cox.coef()[1:], strict=True))


def test_printing_has_the_layout_and_numbers_of_glmnet(rscript):
    code = """
        d <- read.csv(commandArgs(TRUE)[1]); x <- as.matrix(d[-1]); tight <- list(thresh = 1e-20)
        print(glmnet::glmnet(x, d$mpg, lambda = c(2.5, 1.234, 0.5), control = tight)); cat("@")
        print(glmnet::cv.glmnet(x, d$mpg, foldid = rep(1:4, 8), control = tight))
    """
    printed = rscript(code, CARS).split("@")
    cars = pd.read_csv(CARS)
    y = cars.pop("mpg")
    ours = (
        parity.fit(cars, y, lambdas=[2.5, 1.234, 0.5]),
        parity.cv(cars, y, foldid=[1, 2, 3, 4] * 8),
    )
    for fitted, theirs in zip(ours, printed, strict=True):
        words = str(fitted).split()
        for word, expected in zip(words, theirs.split()[-len(words) :], strict=True):
            assert word == expected or float(word) == pytest.approx(float(expected), rel=1e-3)


def test_plots_show_the_path_and_the_scores():
    scores = parity.cv(*example("multinomial", 200), "multinomial", nfolds=3, nlambda=10)
    line = scores.fit.plot()[2].lines[0]
    assert line.get_label() == "a"
    assert_allclose(line.get_xydata().T, [-np.log(scores.lambdas), scores.fit.coefs[:, 0, 2]])
    axes = scores.plot()
    assert axes.get_ylabel() == "Multinomial Deviance"
    assert_allclose(axes.lines[0].get_ydata().astype(float), scores.cvm)
    assert axes.lines[-1].get_xdata()[0] == pytest.approx(-np.log(scores.lambda_1se))
