"""Wide, sparse and large problems, judged by the certificate or by an equivalent small fit."""

import tracemalloc

import numpy as np
import pytest
from family_examples import EXAMPLES, example
from scipy import sparse
from solver_examples import FAMILIES, counts_of_words, hard_problem, hard_response, wide, worst_kkt

import parity
from parity.errors import InputError
from parity.model.problem import Problem
from parity.solver.solve import solve


@pytest.mark.parametrize("name", EXAMPLES)
def test_sparse_x_gives_the_dense_answer(name):
    x, y, options = example(name, weighted=True)
    x[np.random.default_rng(0).random(x.shape) < 0.5] = 0
    x[:, 3] += 1e4
    options |= {"alpha": 0.8, "nlambda": 30, "upper_limits": 0.4}
    dense = parity.fit(x, y, **options)
    path = parity.fit(sparse.csr_matrix(x), y, **options)
    np.testing.assert_allclose(path.coefs, dense.coefs, atol=1e-8)
    np.testing.assert_allclose(path.dev_ratio, dense.dev_ratio, atol=1e-9)
    assert worst_kkt(Problem.build(x, y, **options), path) <= 1e-9


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_hard_problems_are_certified_with_a_sparse_x(family):
    solved = 0
    for seed in range(100):
        x, y, options = hard_problem(seed, family)
        try:
            path = parity.fit(sparse.csc_array(x), y, **options)
        except InputError:
            continue
        assert worst_kkt(Problem.build(x, y, **options), path) <= 1e-9, f"seed {seed}"
        solved += 1
    assert solved > 50


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_sparse_x_is_never_made_dense(family):
    rng = np.random.default_rng(0)
    x = sparse.random_array((20_000, 5000), density=0.001, format="csc", rng=rng)
    y = x @ rng.normal(size=5000) + rng.normal(size=20_000)
    y = y > 0 if family == "binomial" else y
    parity.fit(x, y, family, nlambda=20)  # compiling allocates too
    tracemalloc.start()
    problem = Problem.build(x, y, family=family, nlambda=20)
    path = solve(problem)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert path.df[-1] > 4500
    assert peak < 20_000 * 5000 * 8 / 20
    assert worst_kkt(problem, path) <= 1e-9


@pytest.mark.parametrize("alpha", [1, 0.3])
@pytest.mark.parametrize("family", FAMILIES)
def test_screening_leaves_out_no_column_that_belongs(family, alpha):
    x, y = wide(family)
    options = {"family": family, "alpha": alpha, "nlambda": 30}
    options["lower_limits"] = np.where(np.arange(400) % 3, -np.inf, 0)
    assert worst_kkt(Problem.build(x, y, **options), parity.fit(x, y, **options)) <= 1e-9


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_a_small_alpha_on_wide_data(family):
    x, y = wide(family, p=2500)
    options = {"family": family, "alpha": 0.001, "nlambda": 25, "weights": np.arange(40) % 7}
    options |= {"penalty_factor": np.arange(2500) > 0, "offset": np.arange(40) / 40}
    options["upper_limits"] = np.where(np.arange(2500) % 3 == 1, 1e-4, np.inf)
    path = parity.fit(x, y, **options)
    assert worst_kkt(Problem.build(x, y, **options), path) <= 1e-9
    assert path.df[-1] > 1500


def test_wide_ridge_goes_on_where_the_rotation_is_too_coarse():
    x, y = wide("gaussian", p=100)
    x[:, 0] *= 1e7
    problem = Problem.build(x, y, alpha=0, standardize=False, lambdas=y.std() * np.array([1, 0]))
    assert worst_kkt(problem, solve(problem)) <= 1e-9


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_the_units_of_a_wide_x_change_nothing(scale):
    x, y = wide("gaussian", n=60, p=1000)
    np.testing.assert_allclose(
        parity.fit(x * scale, y).coefs * scale, parity.fit(x, y).coefs, atol=1e-9
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("alpha", [1, 0.01])
@pytest.mark.parametrize("size", [1e3, 1e60])
@pytest.mark.parametrize("family", ["poisson", "binomial(link=cloglog)"])
def test_rows_of_no_weight_may_hold_huge_numbers(family, size, alpha):
    x, y = wide(family.partition("(")[0], n=60, p=900)
    options = {"family": family, "alpha": alpha, "nlambda": 30}
    expected = parity.fit(x[2:], y[2:], **options)
    x[:2] *= size
    if family == "poisson":
        y = np.r_[size, size, y[2:]]
    path = parity.fit(x, y, weights=np.arange(60) > 1, **options)
    np.testing.assert_allclose(path.coefs, expected.coefs, atol=1e-8)


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
def test_lambda_max_has_exact_zeros(family):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(300, 120))
        y = (x[:, :3] + rng.gumbel(size=(300, 3))).argmax(axis=1)
        y = y > 0 if family == "binomial" else y
        assert not parity.fit(x, y, family, nlambda=30, lambda_min_ratio=0.3).coefs[0].any()


def test_one_small_lambda_gets_every_column_that_it_needs():
    x, y = counts_of_words("gaussian", 40, 900)
    options = {"alpha": 0.02, "lambdas": [0.3 * y.std()]}
    path = parity.fit(sparse.csc_array(x), y, **options)
    assert path.df[0] > 100
    assert worst_kkt(Problem.build(x, y, **options), path) <= 1e-9


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_sparse_rows_of_no_weight_may_hold_huge_numbers(family):
    x, y = counts_of_words(family, 101, 300)
    options = {"family": family, "nlambda": 20, "lambda_min_ratio": 0.1}
    expected = parity.fit(sparse.csc_array(x[1:]), y[1:], **options)
    x[0] = 1e50
    path = parity.fit(sparse.csc_array(x), y, weights=np.arange(101) > 0, **options)
    np.testing.assert_allclose(path.dev_ratio, expected.dev_ratio, atol=1e-9)


def test_a_weak_ridge_term_still_fixes_the_shift_of_the_classes():
    x, y = counts_of_words("multinomial", 400, 20)
    options = {"family": "multinomial", "alpha": 0.5, "lambdas": [1e-3, 1e-6]}
    path = parity.fit(sparse.csc_array(x), y, **options)
    np.testing.assert_allclose(path.coefs, parity.fit(x, y, **options).coefs, atol=1e-8)


@pytest.mark.parametrize("unit", [1e-50, 1e50])
def test_the_units_of_a_sparse_x_change_nothing(unit):
    x, y = counts_of_words("gaussian", 101, 300)
    options = {"alpha": 0.9, "nlambda": 30, "lambda_min_ratio": 0.1}
    expected = parity.fit(sparse.csc_array(x), y, **options)
    path = parity.fit(sparse.csc_array(x * unit), y * unit, **options)
    np.testing.assert_allclose(path.dev_ratio, expected.dev_ratio, atol=1e-9)


@pytest.mark.parametrize("limit", [np.inf, 0.5])
def test_grouped_classes_that_are_nearly_separated(limit):
    x, y = counts_of_words("multinomial", 120, 110)
    options = {"family": "multinomial", "type_multinomial": "grouped", "upper_limits": limit}
    path = parity.fit(sparse.csc_array(x), y, lambda_min_ratio=1e-3, **options)
    assert worst_kkt(Problem.build(x, y, **options), path) <= 1e-9


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
def test_equally_correlated_columns_with_a_small_alpha(store):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 150)) + rng.normal(size=(100, 1))
    y = hard_response(rng, "multinomial", x[:, :10].sum(axis=1) / 5)
    options = {"family": "multinomial", "alpha": 0.1, "nlambda": 30, "lambda_min_ratio": 0.1}
    path = parity.fit(store(x), y, **options)
    assert worst_kkt(Problem.build(x, y, **options), path) <= 1e-9


def test_lambdas_that_are_mere_rounding_keep_the_fit_of_the_unpenalised_columns():
    x, y = counts_of_words("poisson", 6, 150)
    x, y = x + np.random.default_rng(0).normal(size=x.shape), y + 1
    options = {"family": "poisson", "nlambda": 30, "penalty_factor": np.arange(150) % 8}
    path = parity.fit(sparse.csc_array(x), y, **options)
    assert worst_kkt(Problem.build(x, y, **options), path) <= 1e-9


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("alpha", [1, 0.5])
@pytest.mark.parametrize("family", FAMILIES)
def test_copies_of_a_column_share_its_coefficient(family, alpha, store):
    x, y = wide(family, p=120)
    x = np.tile(x, 3)
    x[0, -1] += 1e-13  # which a sum over the column may not show
    options = {"family": family, "alpha": alpha, "nlambda": 20, "exclude": [1]}
    options["penalty_factor"] = 1 + (np.arange(360) == 2)
    path = parity.fit(store(x), y, **options)
    assert worst_kkt(Problem.build(x, y, **options), path) <= 1e-9
    assert path.coefs[:, 3:119].any()
    if alpha < 1:
        np.testing.assert_allclose(path.coefs[:, 3:119], path.coefs[:, 243:359], atol=1e-9)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_far_lambda_alone_is_the_end_of_the_path(family):
    x, y = wide(family)
    path = parity.fit(x, y, family, alpha=0.5, nlambda=30)
    alone = parity.fit(x, y, family, alpha=0.5, lambdas=path.lambdas[-1:])
    np.testing.assert_allclose(alone.coefs, path.coefs[-1:], atol=1e-8)


@pytest.mark.parametrize("alpha", [1, 0])
@pytest.mark.parametrize("family", FAMILIES)
def test_dummies_for_many_levels(family, alpha):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(400, 2)) + 50, np.eye(120)[rng.integers(120, size=400)]])
    y = hard_response(rng, family, x[:, 0] - 50 + x[:, 2:9].sum(axis=1))
    options = {"family": family, "alpha": alpha, "nlambda": 15, "lambda_min_ratio": 0.01}
    assert worst_kkt(Problem.build(x, y, **options), parity.fit(x, y, **options)) <= 1e-9
