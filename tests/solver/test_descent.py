"""Coordinate descent, with no exact engine to fall back on."""

import numpy as np
import pytest
from scipy import sparse
from solver_examples import hard_response, worst_kkt

import parity
from parity.model.problem import Problem
from parity.solver.descent import corrector, lockstep
from parity.solver.descent import engine as descent
from parity.solver.descent.corrector import Corrector
from parity.solver.design.sparse import SparseDesign
from parity.solver.kernels.sparse import transpose

FAMILIES = ["gaussian", "binomial", "poisson", "multinomial", "mgaussian", "cox"]


@pytest.fixture
def sweeps(monkeypatch):
    """The sweeps of each step. Descent has no limit on its time."""
    counts, correct = [], Corrector.correct
    monkeypatch.setattr(descent, "_LARGEST", 0)
    monkeypatch.setattr(Corrector, "correct", lambda *a: counts.append(correct(*a)) or counts[-1])
    return counts


def counts_of_words(family, n, p):
    """A few long columns and many short or empty ones, none with a mean of 0."""
    rng = np.random.default_rng(1)
    x = rng.poisson(3 / np.arange(3, p + 3) ** 0.8, size=(n, p)).astype(float)
    return x, hard_response(rng, family, x[:, :8] @ rng.normal(size=8) / 4)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("family", FAMILIES)
def test_descent_finds_the_columns_of_a_wide_x(family, intercept, sweeps):
    x, y = counts_of_words(family, 101, 700)
    options = {"family": family, "alpha": 0.9, "nlambda": 37, "lambda_min_ratio": 0.2}
    options |= {"intercept": intercept, "weights": np.arange(101) % 4}
    options["lower_limits"] = np.where(np.arange(700) % 3, -np.inf, 0)
    path = parity.fit(sparse.csc_array(x), y, **options)
    assert sweeps and path.df[0] == 0 and path.df[-1] > 10
    assert worst_kkt(Problem.build(x, y, **options), path) <= 1e-9


def test_one_small_lambda_gets_every_column_that_it_needs(sweeps):
    x, y = counts_of_words("gaussian", 40, 900)
    options = {"alpha": 0.02, "lambdas": [0.3 * y.std()]}
    path = parity.fit(sparse.csc_array(x), y, **options)
    assert path.df[0] > 100
    assert worst_kkt(Problem.build(x, y, **options), path) <= 1e-9


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_row_without_weight_may_hold_numbers_too_large_for_singles(family, sweeps):
    x, y = counts_of_words(family, 101, 300)
    options = {"family": family, "nlambda": 20, "lambda_min_ratio": 0.1}
    expected = parity.fit(sparse.csc_array(x[1:]), y[1:], **options)
    x[0] = 1e50
    path = parity.fit(sparse.csc_array(x), y, weights=np.arange(101) > 0, **options)
    np.testing.assert_allclose(path.dev_ratio, expected.dev_ratio, atol=1e-9)


def test_momentum_solves_a_square_problem_in_few_sweeps(sweeps):
    rng = np.random.default_rng(0)
    x, y = sparse.random_array((200, 200), density=0.1, rng=rng), rng.normal(size=200)
    path = parity.fit(x, y, lambdas=[0.002])
    assert path.df[0] > 170
    assert sum(sweeps) < 500


def test_a_random_order_solves_equally_correlated_columns_in_few_sweeps(sweeps):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 150)) + 2 * rng.normal(size=(500, 1))
    parity.fit(sparse.csc_array(x), x @ rng.normal(size=150), lambdas=[0.001])
    assert sum(sweeps) < 600


def test_a_weak_ridge_term_still_fixes_the_shift_of_the_classes(sweeps, monkeypatch):
    x, y = counts_of_words("multinomial", 400, 20)
    options = {"family": "multinomial", "alpha": 0.5, "lambdas": [1e-3, 1e-6]}
    path = parity.fit(sparse.csc_array(x), y, **options)
    assert sum(sweeps) < 1000
    np.testing.assert_allclose(path.coefs, parity.fit(x, y, **options).coefs, atol=1e-8)


def test_an_exact_engine_goes_on_from_where_descent_gave_up(monkeypatch):
    x, y = counts_of_words("binomial", 101, 700)
    calls, solve = [], lockstep.Lockstep.solve

    def twice(*arguments):
        calls.append(1)
        return solve(*arguments[:3], lambda *_: np.inf) if len(calls) < 3 else None

    monkeypatch.setattr("parity.solver.solve.descends", lambda _: True)
    monkeypatch.setattr(lockstep.Lockstep, "solve", twice)
    path = parity.fit(sparse.csc_array(x), y, "binomial", alpha=0.9)
    assert len(calls) >= 3
    assert worst_kkt(Problem.build(x, y, family="binomial", alpha=0.9), path) <= 1e-9


def test_the_sparse_gram_matrix_is_that_of_the_standardised_columns():
    x, w = counts_of_words("gaussian", 50, 30)[0], np.arange(50) / np.arange(50).sum()
    centre, spread = w @ x, np.arange(1.0, 31)
    z = (x - centre) / spread
    gram = SparseDesign(sparse.csc_array(x), centre, spread).gram(w)
    np.testing.assert_allclose(gram, z.T * w @ z, atol=1e-14)


@pytest.mark.parametrize("shape", [(8, 3), (8, 21), (21, 8), (16, 8)])
def test_transposing_handles_what_is_left_after_whole_tiles(shape):
    source = np.random.default_rng(0).normal(size=(1, 3, *shape))
    target = np.empty((2, 3, *shape[::-1]))
    transpose(source, 2.0, target)
    np.testing.assert_array_equal(target, 2 * source.swapaxes(2, 3).repeat(2, axis=0))


def test_the_sparse_hessian_has_the_level_last():
    x, weights = counts_of_words("gaussian", 50, 30)[0], np.arange(50.0)
    centre, spread = x.mean(axis=0), np.arange(1.0, 31)
    z = np.column_stack([(x - centre) / spread, np.ones(50)])
    hessian = SparseDesign(sparse.csc_array(x), centre, spread).hessian(weights)
    np.testing.assert_allclose(hessian, z.T * weights @ z, atol=1e-11)


def test_mixing_solves_one_hot_factors_in_fewer_sweeps(sweeps, monkeypatch):
    rng = np.random.default_rng(0)
    x = np.hstack([np.eye(size)[rng.integers(size, size=3000), 1:] for size in (40, 90, 150)])
    y = x @ rng.normal(size=x.shape[1]) + rng.normal(size=3000)
    path = parity.fit(sparse.csc_array(x), y)
    assert worst_kkt(Problem.build(x, y), path) <= 1e-9
    mixed = sum(sweeps)
    monkeypatch.setattr(corrector, "MIXED", corrector.PLAIN)
    parity.fit(sparse.csc_array(x), y)
    assert mixed < 0.8 * (sum(sweeps) - mixed)


@pytest.mark.parametrize("unit", [1e-50, 1e50])
def test_units_beyond_the_range_of_singles_change_nothing(unit, sweeps):
    x, y = counts_of_words("gaussian", 101, 300)
    options = {"alpha": 0.9, "nlambda": 30, "lambda_min_ratio": 0.1}
    expected = parity.fit(sparse.csc_array(x), y, **options)
    path = parity.fit(sparse.csc_array(x * unit), y * unit, **options)
    np.testing.assert_allclose(path.dev_ratio, expected.dev_ratio, atol=1e-9)


@pytest.mark.parametrize("limit", [np.inf, 0.5])
def test_grouped_classes_that_are_nearly_separated_take_few_sweeps(limit, sweeps):
    x, y = counts_of_words("multinomial", 120, 110)
    options = {"family": "multinomial", "type_multinomial": "grouped", "upper_limits": limit}
    path = parity.fit(sparse.csc_array(x), y, lambda_min_ratio=1e-3, **options)
    assert sum(sweeps) < 5000
    assert worst_kkt(Problem.build(x, y, **options), path) <= 1e-9


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
def test_brief_steps_still_come_to_a_random_order(store, sweeps):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 150)) + rng.normal(size=(100, 1))
    y = hard_response(rng, "multinomial", x[:, :10].sum(axis=1) / 5)
    options = {"family": "multinomial", "alpha": 0.1, "nlambda": 30, "lambda_min_ratio": 0.1}
    path = parity.fit(store(x), y, **options)
    assert worst_kkt(Problem.build(x, y, **options), path) <= 1e-9


def test_lambdas_that_are_mere_rounding_keep_the_fit_of_the_unpenalised_columns(sweeps):
    x, y = counts_of_words("poisson", 6, 150)
    x, y = x + np.random.default_rng(0).normal(size=x.shape), y + 1
    options = {"family": "poisson", "nlambda": 30, "penalty_factor": np.arange(150) % 8}
    path = parity.fit(sparse.csc_array(x), y, **options)
    assert worst_kkt(Problem.build(x, y, **options), path) <= 1e-9
