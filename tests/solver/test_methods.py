"""Each method on its own gives the optimum, and a wrong answer never gets past the certificate."""

from dataclasses import replace

import numpy as np
import pytest
from family_examples import example
from scipy import sparse
from solver_examples import FAMILIES, counts_of_words, wide

import parity
from parity.model.certificate import certify
from parity.model.problem import Problem
from parity.solver.coordinate_descent import CoordinateDescent
from parity.solver.damped_newton import DampedNewton
from parity.solver.gaussian import Gaussian, normal_equations
from parity.solver.proximal_newton import ProximalNewton
from parity.solver.ridge import ClosedFormRidge, RotatedRidge
from parity.solver.scaling import Block, Scaled
from parity.solver.variational import GroupNorms


def assert_solves(kind, problem, equations=None):
    """With no other method to fall back on, which would hide a fault in this one."""
    lambdas = parity.fit(problem.x, problem.y, **problem.options.changed()).lambdas[1:]
    scaled = Scaled.of(problem, equations)
    start = problem.family.starting_intercept().reshape(1, -1, 1) * scaled.usable[-1]
    known, method = Block(np.full(1, np.inf), np.array([problem.p]), start), kind(scaled)
    while len(lambdas):
        known = method.solve(scaled.for_all_outputs(scaled.usable), lambdas, known)
        assert len(known)
        assert certify(problem, known.lambdas, *scaled.original(known)).kkt.max() <= 1e-9
        lambdas = lambdas[len(known) :]
    assert known.coefs[-1, :, :-1].any()


@pytest.mark.parametrize("kind", [ProximalNewton, DampedNewton])
@pytest.mark.parametrize("alpha", [1, 0.4, 0])
@pytest.mark.parametrize("name", ["binomial", "poisson", "multinomial", "cox"])
def test_newton_steps(name, alpha, kind):
    x, y, options = example(name, weighted=True)
    assert_solves(kind, Problem.build(x, y, alpha=alpha, nlambda=30, upper_limits=0.4, **options))


@pytest.mark.parametrize("alpha", [1, 0.4])
@pytest.mark.parametrize("name", ["gaussian", "mgaussian"])
def test_the_gram_matrix(name, alpha):
    x, y, options = example(name, weighted=True)
    assert_solves(Gaussian, Problem.build(x, y, alpha=alpha, upper_limits=0.4, **options))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("family", FAMILIES)
def test_coordinate_descent(family, intercept):
    x, y = counts_of_words(family, 101, 1500)
    options = {"family": family, "alpha": 0.9, "nlambda": 20, "lambda_min_ratio": 0.3}
    options |= {"intercept": intercept, "weights": np.arange(101) % 4}
    options["lower_limits"] = np.where(np.arange(1500) % 3, -np.inf, 0)
    assert_solves(CoordinateDescent, Problem.build(sparse.csc_array(x), y, **options))


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("shape", [(40, 400), (100, 40)])
@pytest.mark.parametrize("family", FAMILIES)
def test_rotated_ridge(family, shape, store):
    (x, y), (n, p) = wide(family, *shape), shape
    options = {"family": family, "alpha": 0, "nlambda": 20, "weights": np.arange(n) % 7}
    options |= {"penalty_factor": np.arange(p) % 5 + (np.arange(p) > 0), "exclude": [9]}
    options["standardize_response"] = family == "mgaussian"
    assert_solves(RotatedRidge, Problem.build(store(x), y, **options))


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("alpha", [1, 0.3])
def test_newton_steps_on_the_groups_norms(alpha, store):
    x, y = wide("mgaussian", p=200)
    options = {"family": "mgaussian", "alpha": alpha, "nlambda": 12, "weights": np.arange(40) % 7}
    options["penalty_factor"] = 1 + np.arange(200) % 3
    assert_solves(GroupNorms, Problem.build(store(x), y * np.arange(1, y.shape[1] + 1), **options))


@pytest.mark.parametrize("name", ["gaussian", "mgaussian"])
def test_ridge_in_closed_form(name):
    x, y, options = example(name, weighted=True)
    problem = Problem.build(x, y, alpha=0, penalty_factor=[1, 2, np.inf, 3, 4], **options)
    assert_solves(ClosedFormRidge, problem, normal_equations(problem))


def plant_fault(monkeypatch, kind):
    def faulty(*arguments, solve=kind.solve):
        block = solve(*arguments)
        return replace(block, coefs=block.coefs * (1 + 1e-7))

    monkeypatch.setattr(kind, "solve", faulty)


@pytest.mark.parametrize(("name", "kind"), [("gaussian", Gaussian), ("binomial", ProximalNewton)])
def test_a_wrong_answer_is_replaced_or_raises(name, kind, monkeypatch):
    x, y, options = example(name)
    expected = parity.fit(x, y, nlambda=8, **options)
    plant_fault(monkeypatch, kind)
    found = parity.fit(x, y, nlambda=8, **options)
    np.testing.assert_allclose(found.coefs, expected.coefs, rtol=0, atol=5e-9)
    plant_fault(monkeypatch, DampedNewton)
    with pytest.raises(parity.SolverError, match="could not be certified"):
        parity.fit(x, y, nlambda=8, **options)


def test_a_hessian_of_gigabytes_is_refused():
    scaled = Scaled.of(Problem.build(*wide("gaussian", n=5, p=12_100)))
    known = Block(np.ones(1), np.array([0]), np.zeros((1, 1, 1)))
    with pytest.raises(parity.SolverError, match="12,100 coefficients are too many to factor"):
        DampedNewton(scaled).solve(scaled.usable[None], np.array([1e-9]), known)
