"""The scikit-learn estimators."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.model_selection import GridSearchCV, PredefinedSplit, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from parity.errors import InputError
from parity.estimators import GlmnetClassifier, GlmnetRegressor
from parity.model.queries import CvOptions, Queries


@pytest.fixture
def data():
    """One level has a single row, and another column would be constant without one row."""
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"a": rng.normal(size=90), "f": rng.choice(list("pqq"), 90), "g": "usual"})
    x.loc[0, "f"], x.loc[50, "g"] = "rare", "odd"
    return x, x.a + 2 * (x.f == "q") + rng.normal(size=90)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        GlmnetRegressor(),
        GlmnetRegressor(0.5, 0.01),
        GlmnetClassifier(cv=3),
        GlmnetClassifier(0, 0.01),
    ],
    ids=repr,
)
def test_check_estimator(estimator):
    statuses = [check["status"] for check in check_estimator(estimator)]
    assert statuses.count("passed") > 50


@pytest.mark.parametrize("choice", ["min", "1se"])
def test_the_lambda_and_the_predictions_are_those_of_cv_glmnet(data, glmnet, choice):
    x, labels = data[0][["a", "f"]][1:], np.where(data[1][1:] > 1, "yes", "no")
    coded, folds = np.column_stack([x.a, x.f == "q"]), np.arange(89) % 5
    options = {"family": "binomial", "alpha": 0.5}
    scores = glmnet(coded, labels, queries=Queries(cv=CvOptions(folds + 1)), **options).arrays
    model = GlmnetClassifier(0.5, choice, cv=PredefinedSplit(folds)).fit(x, labels)
    assert model.chosen_lambda_ == pytest.approx(scores[f"lambda_{choice}"])
    fit = glmnet(coded, labels, lambdas=[model.chosen_lambda_], **options)
    assert_allclose(model.coef_, fit.coefs, atol=1e-7)
    shares = expit(coded @ fit.coefs[0] + fit.intercepts[0])
    assert_allclose(model.predict_proba(x)[:, 1], shares, atol=1e-7)
    assert_array_equal(model.predict(x), np.where(shares > 0.5, "yes", "no"))
    assert list(model.term_names_) == ["a", "fq"]


@pytest.mark.filterwarnings("ignore:column .* so it counts as")
@pytest.mark.parametrize("estimator", [GlmnetRegressor(cv=3), GlmnetClassifier(lambda_=0.02)])
def test_a_grid_search_over_a_pipeline_copes_with_rare_levels(data, estimator):
    x, y = data
    y = np.digitize(y, [0.5, 2]) if isinstance(estimator, GlmnetClassifier) else y
    name = type(estimator).__name__.lower()
    grid = {f"{name}__alpha": [0.5, 1], f"{name}__formula": [None, "~ a * f + g"]}
    search = GridSearchCV(make_pipeline(FunctionTransformer(), estimator), grid, cv=3)
    assert (search.fit(x, y).cv_results_["mean_test_score"] > 0.3).all()


@pytest.mark.parametrize("formula", [None, "~ a:f + ordered(f)"])
def test_the_user_chooses_what_an_unseen_level_does(data, formula):
    def predict(unseen, level):
        model = GlmnetRegressor(lambda_=0.01, unseen=unseen, formula=formula).fit(*data)
        return model.predict(data[0][:3].assign(f=level))

    assert_array_equal(predict("baseline", "new"), predict("error", "p"))
    assert_array_equal(predict("commonest", "new"), predict("error", "q"))
    with pytest.warns(UserWarning, match="has 'new' in row 1.*so it counts as 'p'"):
        assert_array_equal(predict("warn", "new"), predict("error", "p"))
    with pytest.raises(InputError, match="has 'new' in row 1"):
        predict("error", "new")


def test_a_fitted_estimator_holds_no_training_rows(data):
    x, y = data
    model = GlmnetRegressor(cv=3).fit(x, y)
    saved = pickle.dumps(model)
    assert not any(value.tobytes() in saved for value in (*x.a.to_numpy(), *y.to_numpy()))
    assert_array_equal(pickle.loads(saved).predict(x), model.predict(x))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lambda_": "best"}, 'a number, "min" or "1se"'),
        ({"cv": ShuffleSplit(3)}, "hold each row out once"),
        ({"family": "binomial"}, "use GlmnetClassifier"),
        ({"unseen": "ignore"}, "unseen must be"),
    ],
)
def test_settings_that_cannot_work_are_refused(data, options, message):
    with pytest.raises(InputError, match=message):
        GlmnetRegressor(**options).fit(*data)


def test_nothing_else_needs_scikit_learn():
    code = (
        "import sys; sys.modules['sklearn'] = None; import parity, parity.cli.main\n"
        "for name in parity.__all__: getattr(parity, name)\n"
        "import parity.estimators"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr.endswith("pip install 'glmnet-parity[sklearn]'\n")
