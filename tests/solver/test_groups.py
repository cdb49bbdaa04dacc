"""The quick methods for the group penalty, beside the exact core."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from solver_examples import worst_kkt

import parity
from parity.model.problem import Problem
from parity.solver.cores import grouped, variational
from parity.solver.engines import responses
from parity.solver.kernels import groups, semismooth


def example(family, n, p, k, **options):
    rng = np.random.default_rng(k)
    x = rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) / 2
    y = x[:, :4] @ rng.normal(size=(4, k)) + rng.normal(size=(n, k))
    if family == "multinomial":
        y, options["type_multinomial"] = y.argsort(axis=0)[:, 0] % k, "grouped"
    return x, y, options | {"family": family}


@pytest.mark.parametrize("form", ["gram", "rows", "softmax", "softmax rows"])
@pytest.mark.parametrize("k", [2, 3, 4, 5, 9])
def test_every_form_of_hessian_gives_the_pull_of_its_move(k, form):
    rng, w, n = np.random.default_rng(0), 37, 21
    z, shares = rng.normal(size=(w, n)) / 5, rng.dirichlet(np.ones(k), n).T
    weights = np.eye(k)[..., None] * shares - shares * shares[:, None]
    if "softmax" not in form:
        weights = np.eye(k)[..., None].repeat(n, axis=2)
    whole = np.einsum("in,kln,jn->kilj", z, weights, z).reshape(k * w, -1)
    hessian = {
        "gram": grouped.dense(z @ z.T, 0, 0.01),
        "rows": grouped.factored(z, None, 0.01),
        "softmax": grouped.dense(whole, k, 0.01),
        "softmax rows": grouped.factored(z, weights, 0.01),
    }[form]
    terms = np.array([1, 0.1, -9, 9.0])[:, None, None] * np.ones((k, w))
    pull = rng.normal(size=(1, k * w)) @ whole
    core = grouped.Grouped(*hessian, terms, np.ones(k))
    found = core.minimise(np.array([0.2]), 0 * pull, pull, 0.0)
    assert found.violations[0] < 1e-10 and 3 * k < np.count_nonzero(found.points) < k * w
    assert_allclose(found.pulls, pull - found.points @ whole - 0.01 * found.points, atol=1e-5)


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
def test_the_quick_core_needs_no_help_and_agrees_with_the_exact(family, p, options, monkeypatch):
    x, y, options = example(family, 40, p, 3, **options)
    with monkeypatch.context() as patch:
        patch.setattr(groups, "minimise", None)
        quick = parity.fit(x, y, **options)
    monkeypatch.setattr(semismooth, "minimise", lambda *_: (1.0, 0))  # which solves nothing
    assert_allclose(quick.coefs, parity.fit(x, y, **options).coefs, atol=5e-9)
    assert worst_kkt(Problem.build(x, y, **options), quick) <= 1e-9


@pytest.mark.parametrize("fault", [0, 1e-6])
@pytest.mark.parametrize("alpha", [1, 0.9])
def test_the_variational_form_is_accurate_but_not_trusted(alpha, fault, monkeypatch):
    x, y, options = example("mgaussian", 60, 500, 4, alpha=alpha, weights=np.arange(60) % 7)
    answers, improved = {}, variational.improved

    def watched(rows, target, terms, lambdas, *rest):
        answers[lambdas[0]] = answer = improved(rows, target, terms, lambdas, *rest)
        return answer * (1 + fault)

    monkeypatch.setattr(variational, "improved", watched)
    problem, path = Problem.build(x, y, **options), parity.fit(x, y, **options)
    assert worst_kkt(problem, path) <= 1e-9
    last = min(answers)
    slopes = path.coef(last)[1:] * problem.spread[:, None] / problem.family.eta_unit.min()
    assert np.linalg.norm(answers[last][0]) == pytest.approx(np.linalg.norm(slopes), abs=1e-9)


def test_columns_too_alike_for_single_precision_go_to_the_exact_core():
    x, y, options = example("mgaussian", 50, 6, 3, lambdas=[0.1, 1e-3, 0])
    x[:, -1] = x[:, 0] + 1e-4 * x[:, -1]
    expected = np.linalg.lstsq(np.column_stack([np.ones(50), x]), y)[0]
    assert_allclose(parity.fit(x, y, **options).coef(0), expected, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("ratio", [1e4, 1e13])
def test_responses_on_very_different_scales(ratio):
    x, y, options = example("mgaussian", 100, 150, 2, nlambda=10)
    y[:, 0] *= ratio
    assert worst_kkt(Problem.build(x, y, **options), parity.fit(x, y, **options)) <= 1e-9


@pytest.mark.parametrize(
    ("shape", "without"),
    [
        (("mgaussian", 80, 80), (responses.Responses, "_invert", lambda *_: False)),
        (("mgaussian", 60, 300), (grouped, "_spike", lambda hessian, _: hessian.matrix[0, :0])),
        (("multinomial", 60, 300), (grouped, "_spike", lambda hessian, _: hessian.matrix[0, :0])),
    ],
)
def test_each_preconditioner_saves_products_and_changes_nothing(shape, without, monkeypatch):
    x, y, options = example(*shape, 3, nlambda=50)
    x += np.random.default_rng(0).normal(size=(len(x), 1))
    counts, minimise = [], semismooth.minimise

    def counted(*arguments):
        gain, products = minimise(*arguments)
        counts[-1] += products
        return gain, products

    def fit():
        counts.append(0)
        return parity.fit(x, y, **options).coefs

    monkeypatch.setattr(semismooth, "minimise", counted)
    monkeypatch.setattr(variational, "cost", lambda *_: np.inf)
    coefs = fit()
    monkeypatch.setattr(*without)
    assert_allclose(coefs, fit(), atol=2e-8)
    assert counts[0] < 0.9 * counts[1]
