"""Every family's path, against real glmnet and the certificate."""

import numpy as np
import pytest
from family_examples import EXAMPLES, example
from solver_examples import hard_problem, worst_kkt

import parity
from parity.model.problem import Problem


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", EXAMPLES)
def test_path_agrees_with_glmnet(glmnet, name, weighted):
    x, y, options = example(name, weighted=weighted)
    options |= {"alpha": 0.6, "nlambda": 25} if weighted else {}
    family = options["family"]
    if "(" in family and not weighted:
        options["nlambda"] = 12  # R is slow on family objects
    ours = parity.fit(x, y, **options)
    assert worst_kkt(Problem.build(x, y, **options), ours) <= 1e-9
    theirs = glmnet(x, y, **options)
    # With a family object, glmnet takes lambda max from a null fit that has not quite converged.
    np.testing.assert_allclose(ours.lambdas, theirs.lambdas, 1e-5 if "(" in family else 1e-8)
    ours = parity.fit(x, y, lambdas=[ours.lambdas[0], *theirs.lambdas[1:]], **options)
    np.testing.assert_allclose(ours.coefs, theirs.coefs, atol=1e-7)
    np.testing.assert_allclose(ours.intercepts, theirs.intercepts, atol=1e-7)
    np.testing.assert_allclose(ours.dev_ratio, theirs.arrays["dev_ratio"], atol=1e-8)


@pytest.mark.parametrize("family", ["binomial", "binomial(link=probit)", "multinomial", "cox"])
def test_separation_is_an_error_only_without_a_penalty(family):
    x = np.column_stack([np.arange(30.0), np.arange(30) % 4])
    y = np.column_stack([np.arange(1, 31), np.ones(30)]) if family == "cox" else x[:, 0] > 12
    options = {"family": family, "lambdas": [1e-5]}
    assert worst_kkt(Problem.build(x, y, **options), parity.fit(x, y, **options)) <= 1e-9
    with pytest.raises(parity.InputError, match="at lambda 0, the columns of x separate"):
        parity.fit(x, y, family, lambdas=[0.1, 0])
    with pytest.raises(parity.InputError, match="the unpenalised columns of x separate"):
        parity.fit(x, y, family, penalty_factor=[0, 1])


def test_a_group_with_no_counts_has_no_finite_poisson_fit():
    x = np.column_stack([np.arange(20) < 5, np.arange(20) % 3])
    with pytest.raises(parity.InputError, match="no finite optimum"):
        parity.fit(x, (1 - x[:, 0]) * np.arange(20), "poisson", lambdas=[0])


def test_a_cox_model_with_no_rivals_at_any_event_is_refused():
    with pytest.raises(parity.InputError, match="nothing to fit"):
        parity.fit([[1], [2], [4]], [[1, 0], [2, 0], [3, 1]], "cox")


def test_lasso_coefficients_of_an_even_number_of_classes_have_median_zero():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(120, 4))
    path = parity.fit(x, (x + rng.gumbel(size=x.shape)).argmax(axis=1), "multinomial")
    assert path.df[-1] == 4
    np.testing.assert_allclose(np.median(path.coefs, axis=2), 0, atol=1e-15)


@pytest.mark.parametrize("seed", [139, 235])
def test_a_grouped_path_is_as_accurate_as_each_fit_alone(seed):
    x, y, _ = hard_problem(seed, "multinomial")
    options = {"family": "multinomial", "type_multinomial": "grouped", "alpha": 0.7}
    path = parity.fit(x, y, nlambda=40, **options)
    alone = [parity.fit(x, y, lambdas=[lam], **options).coefs[0] for lam in path.lambdas]
    assert np.abs((path.coefs - alone) * x.std(axis=0)[:, None]).max() < 1e-8


def test_predictions_have_rs_shapes_and_the_users_labels():
    x, y, options = example("multinomial")
    path = parity.fit(x, np.array(["a", "b", "c"])[y], **options)
    shares = path.predict(x, [0.1, 0.01], "response")
    assert shares.shape == (len(x), 3, 2)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert path.coef(0.01).shape == (6, 3)
    assert path.predict(x, 0.01, "class").tolist() == ["abc"[k] for k in shares[..., 1].argmax(1)]
