"""Real glmnet and the certificate agree on what each family's objective is."""

import numpy as np
import pytest
from family_examples import EXAMPLES, example
from numpy.testing import assert_allclose

from parity.candidates.answer import Unsupported
from parity.data.suites import fixture
from parity.model.certificate import OPTIMAL, certify
from parity.model.problem import Problem
from parity.model.queries import Queries
from parity.solver.solve import solve

LAMBDAS = [0.05, 0.01]


def problem_of(name, **changes):
    x, y, options = example(name, weighted=True)
    return Problem.build(x, y, **{"alpha": 0.6, "lambdas": LAMBDAS} | options | changes)


def kkt(problem, answer):
    return certify(problem, answer.lambdas, *problem.stack(answer.intercepts, answer.coefs)).kkt


@pytest.mark.parametrize("version", ["5.0", "4.1-10"])
@pytest.mark.parametrize("name", EXAMPLES)
def test_tight_glmnet_is_certified_and_planted_faults_are_not(live, name, version):
    problem = problem_of(name)
    if version == "4.1-10" and problem.options.cox_ties == "efron":
        with pytest.raises(Unsupported, match="Breslow"):
            live(version).answer(problem)
        return
    answer = live(version).answer(problem)
    assert answer.failure is None
    # Version 4 fits these by a slower method, which stops sooner.
    assert kkt(problem, answer).max() < (1e-7 if name.startswith("cox-st") else OPTIMAL)
    faults = [
        {"lambdas": np.multiply(LAMBDAS, 1.001)},
        {"alpha": 0.61},
        {"standardize": False},
        {"weights": None},
        {"offset": None},
    ]
    for fault in faults:
        wrong = problem.with_options(**fault)
        solution = wrong.stack(answer.intercepts, answer.coefs)
        assert certify(wrong, wrong.options.lambdas, *solution).kkt.min() > 1e-6, fault


@pytest.mark.parametrize("name", EXAMPLES)
def test_losses_and_predictions_are_glmnets(live, name):
    problem = problem_of(name, intercept=False)
    family, offset = problem.family, problem.options.offset.T
    null = family.loss(np.zeros((1, problem.k, problem.n)) + offset)
    kinds = tuple(family.predictions(np.zeros((1, problem.k, 1))))
    answer = live().answer(problem, Queries(predict=kinds))
    eta = problem.stack(answer.intercepts, answer.coefs)[1] @ problem.x.T + offset
    assert_allclose(1 - family.loss(eta) / null, answer.arrays["dev_ratio"], atol=1e-9)
    for kind, values in family.predictions(eta[..., :6]).items():
        theirs = answer.arrays[kind]
        assert_allclose(values.transpose(0, 2, 1).reshape(theirs.shape), theirs, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("cox", {"cox_ties": "efron"}),
        ("cox-strata", {"strata": None}),
        ("binomial-counts", {"family": "binomial()"}),
        ("probit", {"family": "binomial()"}),
        ("negative-binomial", {"family": "negative.binomial(theta=3.1)"}),
        ("multinomial", {"type_multinomial": "grouped"}),
        ("mgaussian", {"standardize_response": True}),
    ],
)
def test_the_certificate_tells_neighbouring_objectives_apart(live, name, other):
    problem = problem_of(name)
    assert kkt(problem.with_options(**other), live().answer(problem)).min() > 1e-5


@pytest.mark.parametrize("name", ["cloglog", "negative-binomial"])
def test_lambda_max_is_tight_for_a_family_object_with_an_offset(live, name):
    problem = problem_of(name, lambdas=None, nlambda=2)
    assert_allclose(live().answer(problem).lambdas, solve(problem).lambdas, rtol=2e-8)


def test_mgaussian_takes_a_single_response(glmnet):
    x, y, options = example("gaussian", weighted=True)
    options |= {"family": "mgaussian", "alpha": 0.5, "lambdas": LAMBDAS}
    ours = solve(Problem.build(x, y, **options))
    theirs = glmnet(x, y, queries=Queries(np.array([0.02]), ("link",)), **options).arrays
    assert_allclose(ours.interpolate([0.02]), theirs["interpolated"], atol=1e-10)
    link = ours.predict(x[:6], offset=options["offset"][:6])
    assert_allclose(np.moveaxis(link, -1, 0), theirs["link"])


def test_nearly_separable_classes_converge_tightly(glmnet):
    x, y, _ = fixture("iris")
    options = {"family": "multinomial", "lambdas": [0.01, 0.001, 0.0001]}
    ours = solve(Problem.build(x, y, **options))
    assert_allclose(glmnet(x, y, **options).coefs, ours.coefs, atol=1e-7)
