import numpy as np
import pandas as pd
import pytest
from family_examples import EXAMPLES, N, example
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from parity.errors import InputError
from parity.model.problem import Problem
from parity.model.spelling import FamilySpec, parse_family

every_family = pytest.mark.parametrize("name", EXAMPLES)
X = np.random.default_rng(0).normal(size=(6, 2))


def build(name, weighted=True):
    x, y, options = example(name, weighted=weighted)
    return Problem.build(x, y, **options)


def random_eta(problem, rows=1, seed=1):
    return np.random.default_rng(seed).normal(size=(rows, problem.k, N))


def slope_of(function, eta, directions, h=1e-5):
    return (function(eta + h * directions) - function(eta - h * directions)) / (2 * h)


@every_family
def test_derivatives_agree_with_finite_differences(name):
    problem = build(name)
    family, eta = problem.family, random_eta(problem)
    units = np.eye(eta.size).reshape(-1, problem.k, N)
    assert_allclose(family.gradient(eta).ravel(), slope_of(family.loss, eta, units), atol=2e-8)
    hessian = slope_of(family.gradient, eta, units)
    assert_allclose(family.hessian_times(eta, units), hessian, atol=1e-9)
    square = hessian.reshape(eta.size, -1)
    assert_allclose(family.curvature(eta).ravel(), np.diag(square), atol=1e-9)
    assert family.coupled == (np.abs(square - np.diag(np.diag(square))).max() > 1e-9)


@every_family
@pytest.mark.parametrize("share", [0.2, 0.9, 1])
def test_hessian_in_coefficients(name, share):
    problem = build(name)
    eta, columns = random_eta(problem), random_eta(problem, 7, seed=2)[:, 0]
    outputs, picks = np.nonzero(np.random.default_rng(0).random((problem.k, 7)) < share)
    directions = np.zeros((len(picks), problem.k, N))
    directions[np.arange(len(picks)), outputs] = columns[picks]
    expected = np.einsum("akn,bkn->ab", directions, problem.family.hessian_times(eta, directions))
    assert_allclose(problem.family.hessian(eta, columns, picks, outputs), expected, atol=1e-13)


@every_family
def test_starting_intercept_is_the_null_fit(name):
    problem = build(name, weighted=False)
    eta = problem.family.starting_intercept()[None, :, None] + np.zeros(N)
    assert_allclose(problem.family.gradient(eta).sum(axis=2), 0, atol=1e-14)


@every_family
@pytest.mark.filterwarnings("error")
def test_extreme_predictors_stay_finite(name):
    problem = build(name)
    eta = np.clip(random_eta(problem, 2) * 200, -600, 600)
    eta[..., 0] = 1e6  # a row of zero weight
    family = problem.family
    for value in family.loss(eta), family.gradient(eta), family.curvature(eta):
        assert np.isfinite(value).all()
    assert (family.curvature(eta) >= 0).all()


@every_family
def test_y_is_accepted_again_unchanged(name):
    problem = build(name)
    again, eta = problem.with_options(alpha=0.5), random_eta(problem)
    assert_array_equal(again.y, problem.y)
    assert again.family.loss(eta) == problem.family.loss(eta)


@every_family
def test_unidentified_changes_leave_the_loss_alone(name):
    problem = build(name)
    family, eta, change = problem.family, random_eta(problem), random_eta(problem, seed=2)
    assert_allclose(family.loss(eta + family.identified(change)), family.loss(eta + change))
    shift = family.identified(np.ones_like(eta))
    assert_allclose(shift, 0 if family.coupled else 1, atol=1e-14)


def plain_cox_loss(y, w, strata, eta, efron):
    start, stop, status = y.T
    event = (status == 1) & (w > 0)
    total = -w[event] @ eta[event]
    for stratum, t in set(zip(strata[event], stop[event], strict=True)):
        tied = event & (strata == stratum) & (stop == t)
        at_risk = (strata == stratum) & (start < t) & (t <= stop)
        m, d = tied.sum(), w[tied].sum()
        for f in np.arange(m) / m * efron:
            total += d / m * np.log((w * np.exp(eta) * (1 - f * tied))[at_risk].sum() / (d - f * d))
    return total / w.sum()


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 40), st.integers(1, 9), st.booleans(), st.booleans())
def test_cox_sums_keep_their_digits_when_risks_differ_hugely(seed, n, groups, late, efron):
    rng = np.random.default_rng(seed)
    start = rng.integers(0, 15, n) * late
    y = np.column_stack([start, start + rng.integers(1, 15, n), rng.random(n) < 0.7])
    w, strata, eta = rng.integers(0, 4, n), rng.integers(0, groups, n), rng.normal(size=n) * 40
    y[0, 2] = w[0] = 1
    ties = "efron" if efron else "breslow"
    options = {"family": "cox", "weights": w + 0.0, "strata": strata, "cox_ties": ties}
    w[1] = options["weights"][1] = 2
    family = Problem.build(rng.normal(size=(n, 2)), y, **options).family
    expected = plain_cox_loss(y, w, strata, eta, efron)
    assert family.loss(eta[None, None])[0] == pytest.approx(expected, abs=1e-11)
    assert abs(family.gradient(eta[None, None]).sum()) < 1e-13


def test_poisson_loss_keeps_its_digits_for_huge_counts():
    y = 1e9 + np.arange(6)
    family = Problem.build(X, y, family="poisson").family
    assert family.loss(np.log(y)[None, None] + 1e-5)[0] == pytest.approx(0.05, rel=1e-4)


@pytest.mark.parametrize(
    ("text", "spec", "canonical"),
    [
        ("cox", FamilySpec("cox"), "cox"),
        ('binomial(link = "logit")', FamilySpec("binomial", "logit"), "binomial()"),
        ("stats::binomial('probit')", FamilySpec("binomial", "probit"), "binomial(link=probit)"),
        ("poisson(log)", FamilySpec("poisson", "log"), "poisson()"),
        ("Gamma(log)", FamilySpec("Gamma", "log"), "Gamma(link=log)"),
        (
            "MASS::negative.binomial(link=log, 3.0)",
            FamilySpec("negative.binomial", "log", 3),
            "negative.binomial(theta=3)",
        ),
    ],
)
def test_spellings(text, spec, canonical):
    assert parse_family(text) == parse_family(canonical) == spec
    assert str(parse_family(text)) == canonical


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (list("bababa"), ("a", "b")),
        ([0.7, 0.2] * 3, (0.2, 0.7)),
        ([True, False] * 3, (False, True)),
        (pd.Series(pd.Categorical(list("ababab"), categories=["b", "a"])), ("b", "a")),
        (pd.DataFrame({"y": list("bababa")}), ("a", "b")),
    ],
)
def test_the_second_label_is_the_success(y, classes):
    family = Problem.build(X, y, family="binomial").family
    assert family.classes == classes
    assert_array_equal(family.y, [1, 0] * 3)


def test_survival_columns_are_found_by_name():
    y = pd.DataFrame({"status": [1, 0] * 3, "time": np.arange(1, 7)})
    assert_array_equal(Problem.build(X, y, family="cox").y[:, 0], y["time"])


TIMES = np.arange(1.0, 7)


@pytest.mark.parametrize(
    ("family", "y", "options", "message"),
    [
        ("binomial", [0, 0, 0, 0, 0, 1], {}, "class 1 of y has only one row"),
        ("binomial", [1] * 6, {}, "constant"),
        ("binomial", [0, 1, 2] * 2, {}, "needs 2 classes, but has 3"),
        ("binomial", [0, 1, np.nan] * 2, {}, "no class in row 3"),
        ("binomial", ["a", "b", None] * 2, {}, "no class in row 3"),
        ("binomial", ["a", "b", np.nan] * 2, {}, "no class in row 3"),
        ("binomial", [0, 1] * 2, {}, "y has 4 rows"),
        ("binomial", [0, 1] * 3, {"weights": [0, 1] * 3}, "class 0 of y never occurs"),
        ("binomial", [[1, 2], [3, -1]] * 3, {}, "must not be negative, but row 2 has -1"),
        ("binomial", [[1, 2, 3]] * 6, {}, "need 2 columns"),
        ("binomial", [[0, 0]] * 6, {}, "no counts"),
        ("binomial()", [1, 2] * 3, {}, r"in \[0, 1\], but row 2 has 2"),
        ("multinomial", list("aabbbc"), {}, "class 'c' of y has only one row"),
        ("multinomial", pd.Categorical(list("aaabbb"), list("abc")), {}, "'c' of y has no rows"),
        ("multinomial", [0, 1, 2] * 2, {"offset": TIMES}, r"offset must have shape \(6, 3\)"),
        ("poisson", [1, 2, -1] * 2, {}, "must not be negative for poisson, but row 3"),
        ("poisson", [0] * 6, {}, "zero in every row"),
        ("poisson", [3] * 6, {}, "constant"),
        ("Gamma(link=log)", [0, 1] * 3, {}, "must be positive"),
        ("mgaussian", np.ones((6, 2)), {}, "constant"),
        ("mgaussian", np.c_[TIMES, np.ones(6)], {"standardize_response": True}, "'y2' is constant"),
        ("mgaussian", np.c_[TIMES, TIMES], {"offset": TIMES}, "offset must have shape"),
        ("cox", TIMES, {}, r"\(time, status\)"),
        ("cox", np.c_[TIMES, np.zeros(6)], {}, "every row of y is censored"),
        ("cox", np.c_[TIMES, [1, 2] * 3], {}, "status .* row 2 has 2"),
        ("cox", np.c_[TIMES - 1, np.ones(6)], {}, "must be positive"),
        ("cox", np.c_[TIMES, TIMES, np.ones(6)], {}, "precede"),
        ("poisson", TIMES, {"strata": [0, 1] * 3}, "strata applies only to family 'cox'"),
        ("gaussian", TIMES, {"standardize_response": True}, "only to family 'mgaussian'"),
        ("Gamma()", TIMES, {}, r"choose from .*Gamma\(link=log\)"),
        ("negative.binomial()", TIMES, {}, "positive theta"),
        ("negative.binomial(theta=1+2)", TIMES, {}, "positive theta"),
        ("poisson(theta=2)", TIMES, {}, "takes only link"),
        ("poisson(link=print(1))", TIMES, {}, "unknown family"),
    ],
)
def test_refusals(family, y, options, message):
    with pytest.raises(InputError, match=message):
        Problem.build(X, y, family=family, **options)


@pytest.mark.parametrize("name", [name for name in EXAMPLES if "gaussian" not in name])
def test_a_far_row_of_no_weight_adds_nothing(name):
    x, y, options = example(name)
    family = Problem.build(x, y, **options | {"weights": np.arange(len(x)) > 1}).family
    eta = np.zeros((1, len(family.starting_intercept()), len(x)))
    eta[:, 0, :2] = -500, 500
    for part in family.loss, family.gradient, family.curvature:
        assert_allclose(part(eta), part(0 * eta), rtol=1e-12)


def test_too_many_classes_are_refused():
    with pytest.raises(InputError, match=r"2,000 classes.*at most 100"):
        Problem.build(np.arange(4000.0)[:, None], np.arange(4000) // 2, family="multinomial")
