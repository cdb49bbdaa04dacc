"""Each verdict against real glmnet, and the planted faults that must not slip through it."""

from dataclasses import replace

import numpy as np
import pytest

import parity
from parity.candidates.answer import CandidateError
from parity.candidates.hosts import NO_QUERIES, InProcess
from parity.compare.comparison import compare
from parity.compare.standard import Standard
from parity.compare.verdict import judge
from parity.data.suites import fixture
from parity.model.problem import Problem
from parity.model.queries import CvOptions, Queries
from parity.oracle import defects
from parity.oracle.source import Reference
from parity.workflows import builtin

X, Y, _ = fixture("candy")
GRID = [5.0, 1.0, 0.1]


@pytest.fixture
def verdict(live):
    """The built-in solver against glmnet, after `ours` and `theirs` have edited the arrays."""

    def run(
        x=X,
        y=Y,
        ours=None,
        theirs=None,
        queries=NO_QUERIES,
        tight=True,
        failure=None,
        crashed=False,
        **options,
    ):
        problem = Problem.build(x, y, **{"lambdas": GRID} | options)
        answer = InProcess(builtin.fit).answer(problem, queries)
        truth = replace(live(tight=tight).answer(problem, queries), failure=failure)
        for side, edit in ((answer, ours), (truth, theirs)):
            if edit:
                edit(side.arrays)
        reference = Reference(truth, "live", {}, defects.applicable(problem, "5.0"), crashed)
        return judge(compare(Standard.of(problem, reference, 1e-6), answer, queries))

    return run


def add(name, index, amount):
    return lambda arrays: np.add.at(arrays[name], index, amount)


def keep(count):
    return lambda arrays: arrays.update({name: a[:count] for name, a in arrays.items()})


def shift(x, column, amount):
    """Move one slope, and the intercept with it, so that the fit at the mean of x stays."""

    def edit(arrays):
        arrays["coefs"][:, column] += amount
        arrays["intercepts"] -= x[:, column].mean(axis=0) @ np.atleast_1d(amount)

    return edit


@pytest.mark.parametrize("x_unit, y_unit", [(1, 1), (1e6, 1), (1e-6, 1), (1, 1e-6), (1e-3, 1e6)])
@pytest.mark.parametrize("size, expected", [(0.9e-6, "match"), (1.1e-6, "mismatch")])
def test_the_tolerance_is_free_of_units(verdict, x_unit, y_unit, size, expected):
    x, y = X * x_unit, Y * y_unit
    edit = shift(x, [0], size * y.std() / x[:, 0].std())
    found = verdict(x, y, ours=edit, lambdas=np.multiply(GRID, y_unit))
    assert (found.verdict, found.worst.term) == (expected, "V1")
    assert found.max_diff == pytest.approx(size, rel=1e-4)


@pytest.mark.parametrize("intercept", [True, False])
def test_a_wrong_intercept_fails(verdict, intercept):
    found = verdict(ours=add("intercepts", 1, 1e-3), intercept=intercept)
    assert (found.verdict, found.worst.term, found.worst.at) == (
        "mismatch",
        "(Intercept)",
        pytest.approx(1),
    )


@pytest.mark.parametrize("value", [0.0, 3.0])
def test_a_coefficient_on_a_constant_column_fails(verdict, value):
    x = np.column_stack([X, np.full(len(X), value)])
    assert verdict(x, ours=shift(x, [-1], 0.01), lambdas=[1.0, 0.0]).verdict == "mismatch"


TWINS = np.column_stack([X, X[:, 0]])


def share(amount):
    def edit(arrays):
        total = arrays["coefs"][:, 0] + arrays["coefs"][:, -1]
        arrays["coefs"][:, 0], arrays["coefs"][:, -1] = total * (1 - amount), total * amount
        arrays["df"] = np.count_nonzero(arrays["coefs"], axis=1) * 1.0

    return edit


@pytest.mark.parametrize(
    "amount, options, expected",
    [
        (0.3, {}, "equivalent"),
        (7.0, {"lambdas": [0.0]}, "equivalent"),
        (1.3, {}, "mismatch"),  # opposite signs cost more
        (1.3, {"lambdas": [1e-7]}, "mismatch"),  # however small lambda is
        (0.3, {"alpha": 0.5}, "mismatch"),  # the ridge term makes the optimum unique
        (0.3, {"alpha": 0.5, "lambdas": [1e-4]}, "mismatch"),
    ],
)
def test_duplicate_columns(verdict, amount, options, expected):
    assert verdict(TWINS, ours=share(amount), theirs=share(0.5), **options).verdict == expected


def test_duplicate_columns_hide_no_other_fault(verdict):
    def edit(arrays):
        share(0.3)(arrays)
        shift(TWINS, [1], 1e-4)(arrays)

    assert verdict(TWINS, ours=edit).verdict == "mismatch"


def test_an_ill_conditioned_unique_optimum_is_not_equivalent(verdict):
    x = np.column_stack([X, X[:, 0] + 2e-3 * np.cos(np.arange(len(X)))])
    found = verdict(x, ours=shift(x, [0, -1], np.array([1e-3, -1e-3])), lambdas=[0.0])
    assert found.verdict == "mismatch"


@pytest.mark.parametrize(
    "edit, term",
    [
        (add("lambdas", 1, 1e-4), "lambda"),
        (keep(2), "path length"),
        (add("dev_ratio", 2, 1e-4), "dev_ratio"),
        (add("df", 1, 1), "df"),
        (add("interpolated", (0, 1), 1e-3), "interpolated"),
        (add("link", (0, 1), 1e-3), "link"),
        (add("response", (0, 1), 1e-3), "response"),
    ],
)
def test_everything_that_both_sides_give_is_compared(verdict, edit, term):
    queries = Queries(s=np.array([2.0, 0.0]), predict=("link", "response"))
    assert verdict(queries=queries).verdict == "match"
    found = verdict(ours=edit, queries=queries)
    assert (found.verdict, found.worst.term) == ("mismatch", term)


def test_dust_in_glmnets_df_is_no_difference(verdict):
    def dust(arrays):
        arrays["coefs"][0, np.flatnonzero(arrays["coefs"][0] == 0)[0]] = 1e-17
        arrays["df"][0] += 1

    assert verdict(theirs=dust).verdict == "match"


@pytest.mark.parametrize(
    "edit, options, message",
    [
        (add("coefs", (0, 0), np.nan), {}, "coefs has NaN"),
        (add("intercepts", 0, np.inf), {}, "intercepts has NaN or Inf"),
        (add("dev_ratio", 0, np.nan), {}, "dev_ratio has NaN"),
        (lambda a: a.update(coefs=a["coefs"].T), {}, r"shape \(11, 3\); expected \(3, 11\)"),
        (lambda a: a.update(intercepts=a["intercepts"][:1]), {}, "intercepts has shape"),
        (lambda a: a.update(df=a["df"][:1]), {}, "df has shape"),
        (lambda a: (keep(2)(a), a.pop("lambdas")), {}, "coefs has shape"),
        (keep(0), {}, "lambdas has shape"),
        (lambda a: a.pop("lambdas"), {"lambdas": None}, "must have a `lambdas`"),
    ],
)
def test_an_unusable_answer_is_an_error(verdict, edit, options, message):
    with pytest.raises(CandidateError, match=message):
        verdict(ours=edit, **options)


def test_overflow_is_a_mismatch(verdict):
    assert verdict(ours=add("coefs", (0, slice(None)), 1e308)).verdict == "mismatch"


def test_glmnet_away_from_the_optimum_fails_without_an_excuse(verdict):
    found = verdict(tight=False)
    assert (found.verdict, found.excuse) == ("glmnet-off", None)


def test_a_failure_that_glmnet_reports_excuses_an_optimal_candidate_only(verdict):
    cut = {"theirs": keep(1), "failure": "jerr = -2"}
    assert verdict(**cut).excuse == "glmnet failed: jerr = -2"
    assert verdict(**cut, crashed=True).excuse is None
    for edit in (add("intercepts", 0, 1e-3), add("intercepts", 2, 1e-3), keep(1)):
        assert verdict(**cut, ours=edit).verdict == "mismatch"


def test_with_no_answer_from_glmnet_nothing_counts_as_compared(verdict):
    found = verdict(theirs=keep(0), failure="no answer within 1 s")
    assert (found.verdict, found.compared) == ("glmnet-off", ("certificate",))


def test_a_defect_at_the_first_lambda_excuses_no_other(verdict):
    ridge = {"alpha": 0.0, "lambdas": None}
    assert "ridge-first-lambda" in verdict(**ridge).excuse
    assert verdict(**ridge, theirs=add("intercepts", 5, 1e-3)).excuse is None
    assert verdict(**ridge, ours=add("intercepts", 0, 1e-3)).verdict == "mismatch"
    assert verdict(**ridge, ours=add("intercepts", 5, 1e-3)).verdict == "mismatch"
    assert verdict(**ridge, ours=add("dev_ratio", 0, 1e-3)).verdict == "mismatch"


@pytest.mark.parametrize("finished", [0, 1])
@pytest.mark.parametrize(
    "term", ["dev_ratio", "df", "interpolated", "link", "response", "gamma_0", "cvm", "cvsd"]
)
def test_where_glmnet_fails_the_rest_must_follow_from_the_coefficients(verdict, finished, term):
    folds = CvOptions(np.arange(len(Y)) % 3 + 1)
    queries = Queries(np.array([2.0, 0.5, 0.0]), ("link", "response"), folds)

    def cut(arrays):
        path = {name: arrays[name][:finished] for name in ("lambdas", "intercepts", "coefs")}
        arrays.clear()
        arrays.update(path)

    failing = {"theirs": cut, "failure": "jerr = -2", "queries": queries, "relax": True}
    assert verdict(**failing).excuse
    found = verdict(**failing, ours=add(term, 2, 1))
    assert (found.verdict, found.worst.term) == ("mismatch", term)


COPIED = fixture("duplicate")[:2]


@pytest.mark.parametrize("cap", [{"dfmax": 3}, {"pmax": 3}])
def test_with_duplicate_columns_each_side_ends_its_path_by_its_own_count(verdict, cap):
    options = {"lambdas": None, "nlambda": 30, **cap}
    assert verdict(*COPIED, **options).verdict == "equivalent"
    uncapped = InProcess(parity.fit).answer(Problem.build(*COPIED, nlambda=30)).arrays
    for edit in (
        keep(2),
        lambda arrays: arrays.update(uncapped),
        add("intercepts", -1, 1e-3),
        add("lambdas", -1, 1e-4),
        add("df", -1, 1),
    ):
        assert verdict(*COPIED, ours=edit, **options).verdict == "mismatch"


def test_past_the_end_of_glmnets_path_a_small_residual_is_not_enough(verdict):
    x, y = COPIED[0][:, [0, 4, 1, 2, 3]], COPIED[1]
    near = x[:, -1] + 0.03 * x[:, -1].std() * np.random.default_rng(0).normal(size=len(y))
    x = np.column_stack([x, near])
    options = {"lambdas": None, "nlambda": 30, "dfmax": 8, "theirs": keep(5)}
    options["penalty_factor"] = np.arange(x.shape[1]) < x.shape[1] - 2

    def along_the_valley(arrays):
        step = np.array([1e-4, -1e-4]) * y.std() / near.std()
        arrays["coefs"][-1, -2:] += step
        arrays["intercepts"][-1] -= x[:, -2:].mean(axis=0) @ step

    assert verdict(x, y, **options).verdict == "equivalent"
    assert verdict(x, y, ours=along_the_valley, **options).verdict == "mismatch"


def test_dust_does_not_entitle_a_path_to_end_early(verdict):
    def dusty(arrays):
        keep(5)(arrays)
        arrays["coefs"][arrays["coefs"] == 0] = 1e-15
        del arrays["df"]

    assert verdict(TWINS, ours=dusty, lambdas=None, dfmax=6).verdict == "mismatch"


def test_glmnets_overflow_and_defects_are_no_standard_for_lookups(tmp_path):
    (tmp_path / "far.csv").write_text("x,a,b,c,d\n-74033.73,3,0,0,1\n-74029.02,0,2,1,0\n")
    (tmp_path / "near.csv").write_text("x,y\n0,0\n2,0\n-1,0\n0,1\n-2,1\n0,0\n")
    (suite := tmp_path / "suite.toml").write_text("""format = 1
        fixtures.far = { file = "far.csv", response = ["a", "b", "c", "d"], family = "multinomial" }
        fixtures.near = { file = "near.csv", response = "y", family = "multinomial" }
        [[grid]]
        fixture = "far"
        alpha = 0
        standardize = false
        upper_limits = 0.1
        lambdas = [0.03]
        predict = ["response"]
        [[grid]]
        fixture = "near"
        standardize = false
        lower_limits = -0.02
        type_multinomial = "grouped"
        lambdas = [0.3, 0.2]
        s = [0.25]""")

    def wrong(x, y, **options):
        path = parity.fit(x, y, **options)
        return {
            "intercepts": path.intercepts,
            "coefs": path.coefs,
            "interpolate": lambda s: path.interpolate(s) * 1.01,
            "predict": lambda *given, type: path.predict(*given, type) * 1.01,
        }

    assert parity.check(suite).summary == {"match": 1, "glmnet-off": 1}
    found = parity.check(suite, impl=wrong).cases
    assert [case.differing for case in found] == [["response"], ["interpolated"]]
