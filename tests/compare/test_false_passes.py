"""The exact solver with a fault, sent down each route that excuses, skips or accepts a case."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import parity
from parity.data.suites import fixture
from parity.oracle.source import Oracle

X, Y, NAMES = fixture("candy")
pytestmark = pytest.mark.usefixtures("one_r")


@pytest.fixture(autouse=True)
def one_r(live, cli, monkeypatch):
    monkeypatch.setattr(Oracle, "live", lambda _: (live().start(), live())[1])


def edited(edit):
    """The solver, after `edit(path, x)` has changed its arrays in place or returned another."""

    def fit(x, y, **options):
        path = parity.fit(x, y, **options)
        return edit(path, x) or path

    return fit


def along(direction, point=-1):
    def edit(path, x):
        path.coefs[point] += direction
        path.intercepts[point] -= x.mean(axis=0) @ direction

    return edited(edit)


def check(impl, x=X, y=Y, **options):
    options = {"alpha": 1, "standardize": True, "lambdas": [2, 0.5]} | options
    return parity.check(impl=impl, x=x, y=y, **options)


def near_twins(gap):
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 60))
    return np.column_stack([a, a + gap * b, c]), a + c + noise


@pytest.mark.parametrize("gap", [1e-3, 1e-5, 1e-7])
@pytest.mark.parametrize("size", [1.0, 1e-3])
@pytest.mark.usefixtures("no_diagnosis")
def test_an_error_along_a_direction_too_flat_for_glmnet_fails(gap, size):
    report = check(along(np.array([size, -size, 0])), *near_twins(gap), lambdas=[0.5, 0])
    assert not report and report.cases[0].verdict in ("mismatch", "undecided")


@pytest.mark.parametrize("gap", [1e-3, 1e-4])
def test_the_optimum_passes_there(gap):
    report = check(parity.fit, *near_twins(gap), lambdas=[0.5, 0])
    assert report and report.cases[0].finished and "was finished" in str(report)


def test_a_wrong_solver_cannot_vouch_for_the_same_fault(monkeypatch):
    from parity.solver import solve

    x, y = near_twins(1e-4)
    right, direction = solve.solve, np.array([1.0, -1.0, 0])

    def wrong(problem, **settings):
        path = right(problem)
        if path.lambdas[-1] == 0:
            path.coefs[-1] += direction
            path.intercepts[-1] -= x.mean(axis=0) @ direction
        return path

    answer = along(direction)(x, y, lambdas=[0.5, 0])
    monkeypatch.setattr(solve, "solve", wrong)
    assert not check(lambda x, y, **_: (answer.intercepts, answer.coefs), x, y, lambdas=[0.5, 0])


class Declining:
    def __init__(self, path, factor):
        self.lambdas, self.intercepts, self.coefs = (
            path.lambdas,
            path.intercepts,
            path.coefs * factor,
        )

    def predict(self, *_, **__):
        raise NotImplementedError

    interpolate = predict
    df = property(predict)


@pytest.mark.parametrize(
    "suite, k, right",
    [
        ("binomial", "birthwt and predict", "match"),
        ("path", "candy and s_fractions and alpha:1", "match"),
        ("cv", "candy and alpha:1 and relax", "unsupported"),
        ("cv", "insurance", "unsupported"),
    ],
)
@pytest.mark.usefixtures("no_diagnosis")
def test_declining_a_further_quantity_does_not_hide_what_was_returned(suite, k, right):
    def run(factor):
        fit = edited(lambda path, _: Declining(path, factor))
        fit.cv = Declining.predict
        return parity.check(suite, impl=fit, k=k).summary.keys()

    assert run(1) == {right} and run(1.1) == {"mismatch"}


@pytest.mark.parametrize(
    "name", ["standardise", "Standardize", "lambda_", "fit_intercept", "weight"]
)
def test_a_near_miss_of_an_options_name_is_refused(cli, name):
    Path("mine.py").write_text(f"def fit(x, y, alpha, {name}=None, max_iter=1, tol=0): pass")
    done = cli("check", "--impl", "mine.py:fit", "-k", "candy")
    assert done.exit_code == 2 and f"takes {name!r}" in done.stderr


def test_the_verdict_line_gives_the_share_that_was_not_compared():
    report = parity.check(
        impl=lambda x, y, alpha, lambdas: parity.fit(x, y, "gaussian", alpha, lambdas)
    )
    assert report.headline.endswith("220 of 440 cases, 50%, not compared with glmnet")


def test_a_run_that_only_the_error_bound_judged_fails():
    report = parity.check("glmnet-defects", k="poisson and scale:200")
    assert report.summary == {"glmnet-off": 1} and report.cases[0].excuse
    assert report.headline.startswith("FAIL: nothing was compared with glmnet")


@pytest.mark.parametrize(
    "table", ["tool.glmnet-parity", "tool.Parity", "tool.glmnet_parity", "tools.parity", "parity"]
)
def test_a_misnamed_table_is_refused(cli, table):
    Path("pyproject.toml").write_text(f'[{table}]\nimpl = "mine.py:fit"')
    done = cli("check", "-k", "candy")
    assert done.exit_code == 2 and f"[{table}]" in done.stderr


def test_a_nearer_file_without_the_table_does_not_hide_it(cli, monkeypatch):
    Path("mine.py").write_text("def fit(x, y, **options): raise KeyError")
    Path("pyproject.toml").write_text('[tool.parity]\nimpl = "mine.py:fit"')
    Path("inner").mkdir()
    Path("inner/pyproject.toml").write_text('[project]\nname = "parity"\n[tool.poetry]\na = 1')
    monkeypatch.chdir("inner")
    done = cli("check", "-k", "warpbreaks")
    assert done.exit_code == 1 and "KeyError" in done.stdout


@pytest.mark.parametrize(
    "body, accepted",
    [
        ("\n    raise ValueError('no room for 86 rows')", True),
        ("raise ValueError('x has NaN')", False),
        ("raise IndexError('no room for 85 rows')", False),
        ("import os; os.abort()", False),
        ("return o['lambdas'] * float('nan'), o['lambdas'][:, None] * x[0]", False),
    ],
)
def test_a_baseline_accepts_only_the_same_error(body, accepted):
    run = {"impl": "mine.py:fit", "k": "core/candy/alpha:1/standardize:true"}
    Path("mine.py").write_text("def fit(x, y, **o):\n    raise ValueError('no room for 85 rows')")
    parity.check(**run).save(json="before.json")
    Path("mine.py").write_text(f"def fit(x, y, **o):\n    {body}")
    assert parity.check(**run, baseline="before.json").cases[0].change == (
        "unchanged" if accepted else "worse"
    )


def cut(factor=1.0, shorter=1, df=0):
    def edit(path, _):
        kept = slice(len(path.lambdas) - shorter)
        found = {name: getattr(path, name)[kept] for name in ("lambdas", "intercepts", "coefs")}
        return found | {
            "coefs": found["coefs"] * factor,
            "df": (found["coefs"] * factor != 0).sum(1) + df,
        }

    return edited(edit)


@pytest.mark.parametrize(
    "entry, impl, accepted",
    [
        ({"quantity": "path length"}, cut(), True),
        ({"quantity": "path length"}, cut(0), False),
        ({"quantity": "path length"}, cut(0, shorter=0), False),
        ({"quantity": "path length"}, cut(df=1), False),
        ({"max_diff": 1}, cut(), True),
        ({"max_diff": 1}, cut(0), False),
        ({"quantity": ["path length", "coefs"], "max_diff": 1e-3}, cut(1.0001), True),
        ({"quantity": ["path length", "coefs"], "max_diff": 1e-3}, cut(0), False),
    ],
)
@pytest.mark.usefixtures("no_diagnosis")
def test_a_known_difference_in_one_quantity_hides_no_other(entry, impl, accepted):
    known = [{"select": "data", "reason": "we stop earlier", **entry}]
    assert check(impl, lambdas=None, nlambda=20, known=known).passed == accepted


def test_a_known_cause_hides_no_other():
    def textbook(factor=1.0, df=0):
        def fit(x, y, *, alpha, lambdas, standardize):
            path = parity.fit(x, y, "gaussian()", alpha, lambdas * factor, standardize)
            return replace(path, lambdas=lambdas, df=path.df + df)

        return fit

    k = "candy and alpha:0.5"
    run = {"k": k, "known": [{"select": k, "reason": "textbook", "cause": "ridge-scale"}]}
    assert parity.check(impl=textbook(), **run).summary.keys() == {"known"}
    for impl in (textbook(factor=2), textbook(df=1), edited(lambda path, _: path.coefs.fill(0))):
        assert parity.check(impl=impl, **run).summary.keys() == {"mismatch"}


@pytest.mark.parametrize("key", ["cause", "quantity"])
def test_a_known_difference_with_an_unknown_name_is_refused(key):
    with pytest.raises(parity.InputError, match=f"{key} must be one of"):
        parity.check(known=[{"select": "candy", "reason": "ours", key: "ridge"}])


def set_first(value):
    return edited(lambda path, _: path.coefs[:, 0].fill(value))


@pytest.mark.parametrize(
    "impl, x_unit, y_unit, options",
    [
        (set_first(50), 1e-9, 1, {"exclude": [0], "standardize": False}),
        (set_first(50), 1e-9, 1, {"penalty_factor": [np.inf] + [1] * 10, "standardize": False}),
        (set_first(-50), 1e-9, 1, {"lower_limits": 0, "standardize": False}),
        (set_first(50), 1e-9, 1, {"upper_limits": 40, "standardize": False}),
        (edited(lambda path, _: path.intercepts.fill(5)), 1, 1e8, {"intercept": False}),
    ],
)
@pytest.mark.usefixtures("no_diagnosis")
def test_constraints_hold_at_any_scale(impl, x_unit, y_unit, options):
    x, y = X * np.append(x_unit, np.ones(10)), Y * y_unit
    assert check(parity.fit, x, y, **options)
    assert check(impl, x, y, **options).cases[0].differing[0] == "constraints"


def test_a_shift_of_every_class_is_an_intercept():
    x, y, _ = fixture("iris")
    impl = edited(lambda path, _: path.intercepts.fill(3))
    assert not check(impl, x, y, family="multinomial", intercept=False, lambdas=[0.1])


def test_zeros_that_are_never_exact_are_reported():
    def dusty(x, y, **options):
        path = parity.fit(x, y, **options)
        return path.intercepts, path.coefs + 1e-12

    assert "zeros are never exactly zero in 1 case" in check(dusty).headline
    assert "zero" not in check(parity.fit).headline + check(dusty, alpha=0).headline


@pytest.mark.parametrize("mean, passes", [(0, True), (1e6, False)])
def test_rounded_numbers_must_still_predict(mean, passes):
    x = pd.DataFrame(X[:, -2:] + [mean, 0], columns=["a", "b"])
    table = parity.fit(x, Y, lambdas=[0.5]).coef(0.5)
    rows = (f"{name},{v:.4f}" for name, v in zip(["(Intercept)", "a", "b"], table, strict=True))
    Path("coef.csv").write_text("\n".join(["term,estimate", *rows]))
    report = parity.explain("coef.csv", x=x, y=Y, lambdas=0.5)
    assert report.passed == passes and ("too coarse to use" in str(report)) != passes


@pytest.mark.usefixtures("no_diagnosis")
def test_a_lambda_that_glmnet_ran_out_of_passes_before_is_still_judged():
    k = "cells and standardize:false"
    assert parity.check("real", k=k).summary == {"glmnet-off": 1}
    report = parity.check("real", k=k, impl=edited(lambda p, _: p.intercepts.__setitem__(-1, 0)))
    assert report.summary == {"mismatch": 1} and report.cases[0].worst.implied
