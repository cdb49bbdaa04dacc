"""The methods that only large or sparse problems reach."""

import tracemalloc

import numpy as np
import pytest
from family_examples import EXAMPLES, example
from scipy import sparse
from solver_examples import hard_problem, hard_response, worst_kkt

import parity
from parity.errors import InputError
from parity.model.problem import Problem
from parity.solver.cores import condensed
from parity.solver.cores.grouped import Grouped
from parity.solver.descent import engine as descent
from parity.solver.design.dense import DenseDesign
from parity.solver.engines import crowded, krylov, least_squares, pieces, ridge
from parity.solver.kernels import products
from parity.solver.margins import Margins
from parity.solver.scaled import Scaled
from parity.solver.solve import solve

FAMILIES = ["gaussian", "binomial", "poisson", "multinomial", "mgaussian", "cox"]


def wide(family, n=40, p=400):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(n, p)) * rng.uniform(0.5, 2, p) + rng.normal(size=p)
    return x, hard_response(rng, family, (x - x.mean(axis=0))[:, :3].sum(axis=1) / 2)


@pytest.mark.parametrize("by_descent", [False, True])
@pytest.mark.parametrize("name", EXAMPLES)
def test_sparse_x_gives_the_dense_answer(name, by_descent, monkeypatch):
    x, y, options = example(name, weighted=True)
    x[np.random.default_rng(0).random(x.shape) < 0.5] = 0
    x[:, 3] += 1e4
    options |= {"alpha": 0.8, "nlambda": 30, "upper_limits": 0.4}
    dense = parity.fit(x, y, **options)
    if by_descent:
        monkeypatch.setattr(descent, "_LARGEST", 0)
    path = parity.fit(sparse.csr_matrix(x), y, **options)
    np.testing.assert_allclose(path.coefs, dense.coefs, atol=1e-8)
    np.testing.assert_allclose(path.dev_ratio, dense.dev_ratio, atol=1e-9)
    assert worst_kkt(Problem.build(x, y, **options), path) <= 1e-9


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_descent_hands_hard_problems_over(family, monkeypatch):
    monkeypatch.setattr(descent, "_budget", lambda *_: 3e6)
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


def test_descent_alone_solves_correlated_columns(monkeypatch):
    monkeypatch.setattr(descent, "_LARGEST", 0)
    x, y = wide("gaussian", n=300, p=60)
    x += 4 * x[:, :1]
    path = parity.fit(sparse.csc_array(x), y, lambdas=[0.01 * y.std(), 0])
    assert worst_kkt(Problem.build(x, y), path) <= 1e-9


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
def test_screening_leaves_out_no_column_that_belongs(family, alpha, monkeypatch):
    monkeypatch.setattr(least_squares, "_UNSCREENED", 0)
    x, y = wide(family)
    options = {"family": family, "alpha": alpha, "nlambda": 30}
    options["lower_limits"] = np.where(np.arange(400) % 3, -np.inf, 0)
    assert worst_kkt(Problem.build(x, y, **options), parity.fit(x, y, **options)) <= 1e-9


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("family", FAMILIES)
def test_wide_ridge_needs_only_the_rotation(family, store, monkeypatch):
    monkeypatch.setattr("parity.solver.solve.walk", lambda *_: None)
    x, y = wide(family)
    factors = np.arange(400) % 5 + (np.arange(400) > 0)
    options = {"family": family, "alpha": 0, "nlambda": 20, "penalty_factor": factors}
    options |= {"weights": np.arange(40) % 7, "exclude": [9]}
    options["standardize_response"] = family == "mgaussian"
    path = parity.fit(store(x), y, **options)
    assert worst_kkt(Problem.build(x, y, **options), path) <= 1e-9


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_a_small_alpha_on_wide_data_needs_no_hessian_of_the_columns(family, monkeypatch):
    sizes, engine = [], crowded.Crowded.__init__

    def watched(self, scaled, other):
        solve = other.solve
        other.solve = lambda chosen, *rest: sizes.append(chosen.sum()) or solve(chosen, *rest)
        engine(self, scaled, other)

    monkeypatch.setattr(crowded.Crowded, "__init__", watched)
    x, y = wide(family, p=2500)
    options = {"family": family, "alpha": 0.001, "nlambda": 25, "weights": np.arange(40) % 7}
    options |= {"penalty_factor": np.arange(2500) > 0, "offset": np.arange(40) / 40}
    options["upper_limits"] = np.where(np.arange(2500) % 3 == 1, 1e-4, np.inf)
    path = parity.fit(x, y, **options)
    assert worst_kkt(Problem.build(x, y, **options), path) <= 1e-9
    assert max(sizes) <= 1500 < path.df[-1]


def test_wide_ridge_goes_on_where_the_rotation_is_too_coarse():
    x, y = wide("gaussian", p=100)
    x[:, 0] *= 1e7
    problem = Problem.build(x, y, alpha=0, standardize=False, lambdas=y.std() * np.array([1, 0]))
    assert ridge.rotates(ridge.Scaled.of(problem))
    assert worst_kkt(problem, solve(problem)) <= 1e-9


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(5, 17, 4131), (8, 1203, 35), (13, 150, 150)])
def test_products_agree_with_blas(shape, order, dtype, monkeypatch):
    monkeypatch.setattr(products, "_has_registers", lambda: True)
    rng = np.random.default_rng(0)
    rows = rng.integers(-9, 10, shape[:2]).astype(dtype)  # whole numbers, so no sum is rounded
    matrix = rng.integers(-9, 10, shape[1:]).astype(dtype, order=order)
    np.testing.assert_array_equal(products.multiply(rows, matrix), rows @ matrix, strict=True)


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("shape", [(40, 400), (400, 90)])
def test_ridge_least_squares_needs_only_one_krylov_basis(shape, store, monkeypatch):
    x, y = wide("gaussian", *shape)
    options = {"alpha": 0, "weights": np.arange(shape[0]) % 7, "exclude": [9]}
    options["penalty_factor"] = np.arange(shape[1]) % 5 + 1
    with monkeypatch.context() as patch:
        patch.setattr("parity.solver.solve.suits_krylov", lambda _: False)
        expected = parity.fit(x, y, **options)
    monkeypatch.setattr("parity.solver.solve.walk", lambda *_: None)
    monkeypatch.setattr("parity.solver.solve.walk_rotated", lambda *_: None)
    path = parity.fit(store(x), y, **options)
    np.testing.assert_allclose(path.coefs, expected.coefs, atol=1e-10)
    np.testing.assert_allclose(path.dev_ratio, expected.dev_ratio, atol=1e-11)


def test_a_krylov_basis_that_is_too_short_is_not_trusted(monkeypatch):
    lanczos = krylov._lanczos
    monkeypatch.setattr(krylov, "_lanczos", lambda *given: lanczos(*given[:-1], 6))
    x, y = wide("gaussian", n=400, p=90)
    assert worst_kkt(Problem.build(x, y, alpha=0), parity.fit(x, y, alpha=0)) <= 1e-9


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("name", [name for name in EXAMPLES if "gaussian" not in name])
def test_pieces_and_single_precision_do_not_change_the_answer(name, in_place, monkeypatch):
    x, y, options = example(name, weighted=True)
    expected = parity.fit(x, y, **options)
    monkeypatch.setattr(pieces, "_HEIGHT", 16)
    monkeypatch.setattr(pieces, "SMALL", 0)
    monkeypatch.setattr(pieces, "_LARGE", 0 if in_place else np.inf)
    path = parity.fit(x, y, **options)
    np.testing.assert_allclose(path.coefs, expected.coefs, atol=1e-8)
    np.testing.assert_allclose(path.dev_ratio, expected.dev_ratio, atol=1e-9)


@pytest.mark.parametrize("alpha", [1, 0.5])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial", "cox"])
def test_a_shared_tableau_gives_what_a_factor_for_each_lambda_does(family, alpha, monkeypatch):
    x, y = wide(family, n=330, p=220)
    options = {"family": family, "alpha": alpha, "lambda_min_ratio": 0.02, "nlambda": 40}
    options |= {"lower_limits": np.where(np.arange(220) % 5, -np.inf, 0), "upper_limits": 0.1}
    options["penalty_factor"] = np.arange(220) % 70 > 0
    monkeypatch.setattr(least_squares, "_MANY", 20)
    ends, steps = [], condensed.Condensed.minimise
    monkeypatch.setattr(
        condensed.Condensed, "minimise", lambda *a: ends.append(a[1][-1]) or steps(*a)
    )
    path = parity.fit(x, y, **options)
    assert min(ends) == path.lambdas[-1]
    assert worst_kkt(Problem.build(x, y, **options), path) <= 1e-9
    # With a fault planted in its steps, they are refused and the exact core does the work.
    monkeypatch.setattr(
        condensed.Condensed,
        "minimise",
        lambda s, lam, *a: steps(s, lam * 1.00001, *a)._replace(points=a[0].copy()),
    )
    change = parity.fit(x, y, **options).coefs - path.coefs
    if family == "multinomial":  # an unpenalised column can shift for all classes alike
        change -= change.mean(axis=2, keepdims=True)
    assert np.abs(change).max() < 1e-8


def test_screening_in_single_precision_finds_a_column_that_only_just_enters():
    x, y = wide("gaussian", n=60, p=1000)
    scaled = Scaled.of(Problem.build(x, y))
    residuals = np.random.default_rng(0).normal(size=(1, 1, 60)) / 60
    pulls = np.abs(scaled.design.pull(residuals))[0] / scaled.terms[0]
    for j in range(50):
        for share in 1 - 1e-11 / pulls[0, j], 1 + 1e-11 / pulls[0, j]:  # far finer than singles
            screen, outside = Margins(scaled, pulls, 100), np.arange(1000)[None] == j
            assert screen._design.x.dtype == np.float32
            assert (screen.at(pulls[0, j] * np.array([share]), residuals, outside)[1] == 0) == (
                share < 1
            )


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_screening_copes_with_columns_that_singles_cannot_hold(scale):
    x, y = wide("gaussian", n=60, p=1000)
    np.testing.assert_allclose(
        parity.fit(x * scale, y).coefs * scale, parity.fit(x, y).coefs, atol=1e-9
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("alpha", [1, 0.01])
@pytest.mark.parametrize("size", [1e3, 1e60])
@pytest.mark.parametrize("family", ["poisson", "binomial(link=cloglog)"])
def test_rows_of_no_weight_may_be_beyond_single_precision(family, size, alpha):
    x, y = wide(family.partition("(")[0], n=60, p=900)
    options = {"family": family, "alpha": alpha, "nlambda": 30}
    expected = parity.fit(x[2:], y[2:], **options)
    x[:2] *= size
    if family == "poisson":
        y = np.r_[size, size, y[2:]]
    path = parity.fit(x, y, weights=np.arange(60) > 1, **options)
    np.testing.assert_allclose(path.coefs, expected.coefs, atol=1e-8)


@pytest.mark.filterwarnings("error")
def test_shared_steps_that_overflow_are_given_up_quietly(monkeypatch):
    x, y = wide("binomial", n=330, p=220)
    monkeypatch.setattr(condensed.tableau_step, "excess", lambda m: m.pulls.astype("f4") * 1e38)
    monkeypatch.setattr(products, "_has_registers", lambda: False)
    options = {"family": "binomial", "nlambda": 20, "lambda_min_ratio": 0.02}
    assert worst_kkt(Problem.build(x, y, **options), parity.fit(x, y, **options)) <= 1e-9


def test_a_large_tall_fit_holds_less_than_a_copy_of_x():
    x, y = wide("poisson", n=32_000, p=100)
    x -= x.mean(axis=0)  # columns far from zero would be copied
    parity.fit(x, y, "poisson", nlambda=5)  # compiling allocates too
    tracemalloc.start()
    parity.fit(x, y, "poisson", nlambda=30)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes


@pytest.mark.parametrize("noise", [0.01, 1])
def test_a_large_gram_matrix_is_made_only_if_the_path_needs_it(noise, monkeypatch):
    monkeypatch.setattr(least_squares, "_SCREENED", 100)
    made, gram = [], DenseDesign.gram
    monkeypatch.setattr(DenseDesign, "gram", lambda z, w: made.append(z.x.shape[1]) or gram(z, w))
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 400))
    y = x[:, :3].sum(axis=1) + noise * rng.normal(size=600)
    assert worst_kkt(Problem.build(x, y), parity.fit(x, y)) <= 1e-9
    assert made == [400] * (noise == 1)


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
def test_many_unpenalised_columns_draw_no_others_into_the_null_fit(store, monkeypatch):
    x, y = wide("gaussian", n=300, p=200)
    options = {"penalty_factor": np.arange(200) < 160, "nlambda": 10}
    expected = parity.fit(x, y, **options)
    monkeypatch.setattr(least_squares, "_SCREENED", 100)
    np.testing.assert_allclose(parity.fit(store(x), y, **options).lambdas, expected.lambdas)


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
def test_steps_in_single_precision_leave_exact_zeros_at_lambda_max(family):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(300, 120))
        y = (x[:, :3] + rng.gumbel(size=(300, 3))).argmax(axis=1)
        y = y > 0 if family == "binomial" else y
        assert not parity.fit(x, y, family, nlambda=30, lambda_min_ratio=0.3).coefs[0].any()


@pytest.mark.parametrize("family", ["mgaussian", "multinomial"])
def test_a_huge_hessian_of_last_resort_is_refused(family, monkeypatch):
    x, y = wide(family)
    options = {"family": family, "alpha": 0.01, "nlambda": 5}
    if family == "multinomial":
        options["type_multinomial"] = "grouped"
    monkeypatch.setattr("parity.solver.scaled.MOST_ROWS", 100)
    assert parity.fit(x, y, **options).df[-1] > 100
    minimise = Grouped.minimise

    def failing(*given):
        found = minimise(*given)
        found.violations[:] = np.inf
        return found

    monkeypatch.setattr(Grouped, "minimise", failing)
    with pytest.raises(parity.SolverError, match="too many to factor"):
        parity.fit(x, y, **options)
