import threading
import tracemalloc

import numpy as np
import pytest
from family_examples import N, example
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from threadpoolctl import threadpool_info, threadpool_limits

import parity
from parity.model.queries import CvOptions, Queries
from parity.solver.cv import downdate, folds
from parity.solver.cv.concordance import concordance
from parity.solver.cv.result import choose

FOLDS = np.minimum(np.arange(N) % 4, 2) + 1  # of unequal sizes
SHORT = {"alpha": 0.6, "nlambda": 6, "lambda_min_ratio": 0.02}
RESULTS = ("cvm", "cvsd", "lambda_min", "lambda_1se")


@pytest.fixture
def both(glmnet):
    """Cross-validate on both sides, require the same results, and return ours."""

    def run(name, foldid=FOLDS, measure="default", alignment="lambda", grouped=True, **changes):
        x, y, options = example(name, weighted=True)
        options |= SHORT | changes
        settings = CvOptions(foldid, measure, alignment, grouped)
        theirs = glmnet(x, y, queries=Queries(cv=settings), **options).arrays
        ours = parity.cv(x, y, **vars(settings), **options)
        assert_allclose(ours.lambdas, theirs["cv_lambdas"], rtol=1e-8)
        for result in RESULTS:
            assert_allclose(getattr(ours, result), theirs[result], rtol=1e-8, atol=1e-15)
        for result in (*RESULTS, "gamma_min", "gamma_1se") if ours.relaxed else ():
            assert_allclose(getattr(ours.relaxed, result), theirs[f"relaxed_{result}"], rtol=1e-8)
        return ours

    return run


MEASURES = {
    "gaussian": ("default", "deviance", "mae"),
    "gaussian()": ("default", "mae"),
    "binomial": ("default", "class", "auc", "mse", "mae"),
    "binomial-counts": ("default", "class", "auc", "mse", "mae"),
    "binomial()-counts": ("default", "mse", "mae"),
    "poisson": ("default", "mse", "mae"),
    "gamma": ("default",),
    "multinomial": ("default", "class", "mse", "mae"),
    "multinomial-counts": ("default", "class"),
    "mgaussian-standardized": ("default", "mae"),
    "cox": ("default", "C"),
    "cox-efron": ("default",),
    "cox-strata": ("default", "C"),
    "cox-start-stop": ("default", "C"),
}


@pytest.mark.parametrize("grouped", [True, False])
@pytest.mark.parametrize(
    ("name", "measure"), [(name, each) for name, measures in MEASURES.items() for each in measures]
)
def test_every_measure_is_glmnets(both, name, measure, grouped):
    both(name, measure=measure, grouped=grouped)


def test_folds_follow_their_own_lambdas_unless_lambdas_are_given(both):
    own = both("gaussian")
    given = both("gaussian", lambdas=own.lambdas)
    by_position = both("gaussian", alignment="fraction")
    for other in given, by_position:
        assert np.abs(other.cvm / own.cvm - 1).max() > 1e-4


@pytest.mark.parametrize("alignment", ["lambda", "fraction"])
@pytest.mark.parametrize("alpha", [0, 1])
def test_full_paths_that_stop_at_different_points(both, alpha, alignment):
    both("gaussian", alignment=alignment, alpha=alpha, nlambda=100, lambda_min_ratio=None)


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_concordance_at_the_first_lambda(both, alpha):
    result = both("cox", measure="C", alignment="fraction", alpha=alpha)
    assert (result.cvm[0] == pytest.approx(0.5)) == (alpha > 0)


@pytest.mark.parametrize("name", ["gaussian", "binomial", "multinomial", "cox"])
def test_relaxed_choice(both, name):
    result = both(name, relax=True, alpha=1)
    chosen = result.relaxed
    assert chosen.cvm.shape == (5, 6)
    assert_array_equal(result.cvm, chosen.cvm[-1])
    assert_array_equal(result.coef(), result.fit.coef(chosen.lambda_1se, chosen.gamma_1se))


def test_gamma_need_not_include_one():
    x, y, _ = example("gaussian")
    every = parity.cv(x, y, foldid=FOLDS, relax=True, **SHORT)
    some = parity.cv(x, y, foldid=FOLDS, relax=True, gamma=[0.5, 0], **SHORT)
    assert_allclose(some.relaxed.cvm, every.relaxed.cvm[[0, 2]])
    assert_allclose(some.cvm, every.cvm)


@pytest.mark.parametrize(
    ("name", "settings", "used"),
    [
        ("gaussian", {"foldid": np.arange(N) % 40 + 1}, "grouped=False"),
        ("gaussian", {"alignment": "fraction", "lambdas": [1, 0.1]}, "alignment='lambda'"),
        ("binomial", {"foldid": np.arange(N) % 10 + 1, "measure": "auc"}, "'deviance'"),
        ("cox", {"foldid": np.arange(N) % 10 + 1, "grouped": False}, "grouped=True"),
    ],
)
def test_settings_that_glmnet_overrides_are_overridden_with_a_warning(both, name, settings, used):
    with pytest.warns(UserWarning, match=used):
        both(name, **settings)


@pytest.mark.parametrize(("name", "measure"), [("gaussian", "mse"), ("cox", "deviance")])
def test_a_fold_of_no_weight(both, name, measure):
    both(name, np.where(np.arange(N) < 2, 4, FOLDS), measure)


@pytest.mark.parametrize(
    ("name", "measure"), [("binomial", "auc"), ("cox", "C"), ("cox", "deviance")]
)
def test_a_fold_with_no_success_or_event(both, name, measure):
    foldid = FOLDS.copy()
    foldid[np.flatnonzero(example(name)[1].reshape(N, -1)[:, -1] == 0)[:8]] = 4
    both(name, foldid, measure, grouped=False)


def test_a_class_that_a_fold_takes_away_is_named():
    labels = np.where(FOLDS == 2, "b", np.tile(["a", "c", "c"], N // 3))
    with pytest.raises(parity.InputError, match="without fold 2: class 'b' of y has no rows"):
        parity.cv(example("gaussian")[0], labels, "multinomial", foldid=FOLDS, **SHORT)


def test_fold_numbers_may_start_at_zero_and_x_may_be_sparse():
    x, y, _ = example("gaussian")
    expected = parity.cv(x, y, foldid=FOLDS, **SHORT)
    assert_allclose(parity.cv(csr_array(x), y, foldid=FOLDS - 1, **SHORT).cvm, expected.cvm)


@pytest.mark.parametrize("extra", ["nothing", "rare", "wide", "outlier", "exact fit"])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", ["gaussian", "gaussian()", "mgaussian-standardized"])
def test_subtracting_a_fold_is_fitting_without_it(monkeypatch, name, intercept, extra):
    x, y, options = example(name, weighted=True)
    x, rng = np.column_stack([x, np.ones(N)]), np.random.default_rng(0)
    options |= {"foldid": np.arange(N) % 5, "alpha": 0.5, "intercept": intercept, "nlambda": 12}
    if extra == "exact fit":
        y = np.reshape(x[:, :1] * np.arange(1, y.size // N + 1), y.shape)
        options |= {"offset": None, "lambdas": [1e-2, 1e-5]}
    x[:, 0] += 1e4 * intercept
    if extra in ("rare", "wide"):  # constant without one fold
        x = np.column_stack([x, np.arange(N) == 7, rng.normal(size=(N, 140 * (extra == "wide")))])
    if extra == "outlier":
        y = (y.T + 1e7 * (np.arange(N) == 7)).T
    subtracted = parity.cv(x, y, **options)
    monkeypatch.setattr(downdate, "subtracts", lambda *_: False)
    copied = parity.cv(x, y, **options)
    assert_allclose(subtracted.fit.coefs, copied.fit.coefs, atol=1e-9 * np.ptp(y))
    assert_allclose([subtracted.cvm, subtracted.cvsd], [copied.cvm, copied.cvsd], rtol=1e-6)


def test_a_fold_that_leaves_fewer_rows_than_columns_takes_the_shorter_sequence(monkeypatch):
    x, y = np.hsplit(np.random.default_rng(0).normal(size=(30, 29)), [28])
    subtracted = parity.cv(x, y, nfolds=5, nlambda=10)
    monkeypatch.setattr(downdate, "subtracts", lambda *_: False)
    assert_allclose(subtracted.cvm, parity.cv(x, y, nfolds=5, nlambda=10).cvm, rtol=1e-8)


@pytest.mark.parametrize("measure", ["mse", "mae"])
def test_tall_folds_need_less_than_a_copy_of_x(measure):
    x, y = np.hsplit(np.random.default_rng(0).normal(size=(30_000, 41)), [40])
    parity.cv(x[:99], y[:99])  # loads the kernels
    tracemalloc.start()
    parity.cv(x, y, type_measure=measure)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes


@pytest.mark.parametrize("limit", [1, 2])
def test_folds_take_the_threads_of_blas_and_change_nothing(monkeypatch, limit):
    x, y, _ = example("binomial")
    expected, seen, fit = parity.cv(x, y, "binomial", foldid=FOLDS, **SHORT), set(), folds.Folds.fit
    monkeypatch.setattr(folds, "_FEW", 0)
    monkeypatch.setattr(
        folds.Folds, "fit", lambda *given: seen.add(threading.current_thread()) or fit(*given)
    )
    with threadpool_limits(limit):
        before = threadpool_info()
        assert_array_equal(parity.cv(x, y, "binomial", foldid=FOLDS, **SHORT).cvm, expected.cvm)
        with pytest.raises(parity.InputError, match="without fold 2: class"):
            labels = np.where(y > 0, FOLDS * (FOLDS > 1), 0)  # folds 2 and 3 each hold a class
            parity.cv(x, labels, "multinomial", foldid=FOLDS, lambdas=[0.2, 0.1])
        assert threadpool_info() == before
    assert (threading.current_thread() in seen) == (limit == 1)


def test_random_folds_follow_the_seed():
    x, y, _ = example("gaussian")
    first, again, other = (parity.cv(x, y, nfolds=4, seed=seed, **SHORT) for seed in (1, 1, 2))
    assert_array_equal(first.cvm, again.cvm)
    assert (first.foldid != other.foldid).any()
    assert sorted(np.bincount(first.foldid)[1:]) == [22, 22, 23, 23]


def test_coef_and_predict_default_to_the_one_standard_error_rule():
    x, y, _ = example("gaussian")
    result = parity.cv(x, y, foldid=FOLDS)
    assert result.lambda_1se > result.lambda_min
    assert_array_equal(result.predict(x), result.fit.predict(x, result.lambda_1se))
    assert_array_equal(result.coef("lambda.min"), result.fit.coef(result.lambda_min))


def test_ties_go_to_the_larger_lambda_and_then_the_larger_gamma():
    loss = np.array([[3, 1.2, 1, 1], [3, 1.2, 1 + 1e-15, 1], [3, 2, 2, 1]])
    assert choose(loss, np.full_like(loss, 0.25)) == [(1, 2), (1, 1)]


def test_concordance_counts_pairs():
    rng = np.random.default_rng(0)
    eta, start = rng.integers(0, 6, (3, 40)) / 3, rng.integers(0, 5, 40)
    stop, event, w = start + rng.integers(1, 6, 40), rng.random(40) < 0.6, rng.random(40)
    t = stop[:, None]
    pairs = np.outer(w * event, w) * ((start < t) & ((stop > t) | (stop == t) & ~event))
    wins = (np.sign(eta[:, :, None] - eta[:, None]) + 1) / 2
    expected = (wins * pairs).sum(axis=(1, 2)) / pairs.sum()
    assert_allclose(concordance(eta, start, stop, event, w), expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"foldid": FOLDS[1:]}, "foldid has 89 rows"),
        ({"foldid": FOLDS % 2}, "at least 3 folds"),
        ({"foldid": FOLDS / 2}, "whole numbers, but row 1 has 0.5"),
        ({"nfolds": 91}, "nfolds must be"),
        ({"lambdas": [1]}, "at least 2 lambdas"),
        ({"type_measure": "auc"}, "type_measure for gaussian must be default or mse"),
        ({"alignment": "index"}, "alignment must be"),
        ({"gamma": [0.5]}, "gamma needs relax=True"),
        ({"gamma": [2], "relax": True}, r"gamma must be in \[0, 1\]"),
        ({"foldid": FOLDS, "weights": FOLDS == 1}, "without fold 1: weights are all zero"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(parity.InputError, match=message):
        parity.cv(*example("gaussian")[:2], **settings)
