"""The suite `contract`: each promise, broken on purpose in our own solver."""

import inspect
import tomllib
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import parity
from parity.model.invalid import INVALID
from parity.report.wording import known_entry


def check(impl, k, **settings):
    return parity.check("contract", impl=impl, k=k, **settings)


def messages(report):
    return {case.message for case in report.failures}


def test_the_solver_keeps_the_contract():
    report = parity.check("contract", tolerance=1e-7)
    assert report and report.summary.keys() == {"match", "glmnet-off"}
    refused = {case.settings.get("invalid") for case in report.cases if "refusal" in case.compared}
    assert refused == INVALID.keys()
    assert all("defaults" in c.compared for c in report.cases if "check:defaults" in c.id)


def fixed_ratio(x, y, *, lambdas, nlambda, lambda_min_ratio=1e-4):
    return parity.fit(x, y, lambdas=lambdas, nlambda=nlambda, lambda_min_ratio=lambda_min_ratio)


def hidden(**defaults):
    return lambda x, y, **options: parity.fit(x, y, **defaults | options)


@pytest.mark.parametrize(
    "impl, k, message",
    [
        (fixed_ratio, "wide/", "lambda_min_ratio is 0.0001, and glmnet's is 0.01 for 20 rows"),
        (
            hidden(lambda_min_ratio=1e-3),
            "candy",
            "lambda_min_ratio is 0.001, and glmnet's is 0.0001",
        ),
        (hidden(nlambda=50), "candy", "nlambda is 50, and glmnet's is 100"),
        (hidden(alpha=0.5), "candy", "alpha is 0.5, and glmnet's is 1.0"),
        (hidden(standardize=False), "candy", "standardize is False, and glmnet's is True"),
        (hidden(cox_ties="efron"), "veteran", "cox_ties is 'efron', and glmnet's is 'breslow'"),
        (hidden(alpha=0.3), "candy", "alpha changes the answer, and glmnet's is 1.0"),
    ],
)
def test_a_default_that_differs_is_named_with_both_values(impl, k, message):
    report = check(impl, f"check:defaults and lambdas:path and {k}")
    (case,) = report.failures
    assert message in case.message and case.causes == ["default"]
    assert [finding.title for finding in report.findings] == [case.message]


def test_a_default_that_is_right_for_the_shape_passes():
    assert check(fixed_ratio, "check:defaults and lambdas:path and candy").summary == {"match": 1}


def test_other_suites_still_fill_in_every_option():
    assert parity.check("path", impl=fixed_ratio, k="wide and alpha:1 and standardize:true")


def test_a_function_with_no_defaults_is_told_that_none_was_checked():
    def fit(x, y, **options):
        return parity.fit(x, y, **{name: options[name] for name in ("alpha", "lambdas")})

    def named(x, y, *, alpha, lambdas):
        return parity.fit(x, y, alpha=alpha, lambdas=lambdas)

    k = "check:defaults and candy and not (path or folds)"
    assert check(fit, k) and "its own defaults were not checked" in str(check(named, k))


def test_a_default_of_cross_validation_is_checked():
    def fit(x, y, **options):
        return parity.fit(x, y, **options)

    fit.cv = lambda x, y, type_measure="mae", **o: parity.cv(x, y, type_measure=type_measure, **o)
    (message,) = messages(check(fit, "check:defaults and folds and candy"))
    assert "type_measure is 'mae'" in message


@pytest.mark.parametrize("order", ["C", "Fortran"])
def test_overwritten_input_fails_in_the_order_that_shows_it(order):
    def fit(x, y, **options):
        path = parity.fit(x.copy(), y, **options)
        x = np.asarray(x, order=order[0])  # a copy, unless it has that order already
        x -= x.mean(axis=0)
        return path

    report = check(fit, "candy and -order")
    assert report.summary == {"match": 1, "mismatch": 1}
    assert messages(report) == {
        f"it overwrites the caller's x, with x in {order} order; work on a copy"
    }


def test_overwritten_weights_fail():
    def fit(x, y, *, lambdas, weights):
        if weights is not None:
            weights /= weights.sum()
        return parity.fit(x, y, lambdas=lambdas, weights=weights)

    (case,) = check(fit, "fortran-order and mixed").failures
    assert "caller's weights" in case.message and case.causes == ["overwritten-input"]


def test_a_random_answer_is_not_deterministic_even_where_it_is_loose_enough():
    rng = np.random.default_rng(0)

    def fit(x, y, *, lambdas, alpha=1.0):
        path = parity.fit(x, y, lambdas=lambdas, alpha=alpha)
        return path.intercepts + 1e-3 * rng.normal(), path.coefs

    report = check(
        fit, "candy and (repeat or defaults) and not (path or folds)", precision="glmnet"
    )
    assert [case.causes for case in report.cases] == [["not-deterministic"]] * 2
    assert "the candidate is not deterministic" in str(report)


def test_numbers_for_invalid_input_fail():
    def fit(x, y, **options):
        try:
            return parity.fit(x, y, **options)
        except parity.InputError:
            return np.zeros(2), np.zeros((2, x.shape[1]))

    report = check(fit, "invalid:")
    assert report.summary.keys() == {"mismatch"}
    assert any("where x has a NaN; glmnet stops with" in text for text in messages(report))


def test_only_an_error_that_is_owed_to_the_input_is_a_refusal(tmp_path):
    def always(x, y, **options):
        raise ValueError("no")

    assert check(always, "invalid:").summary.keys() == {"error"}
    (tmp_path / "dies.py").write_text(
        "import os, numpy as np\n"
        "def fit(x, y, lambdas):\n"
        "    np.isnan(x).any() and os._exit(1)\n"
        "    return np.zeros(2), np.zeros((2, x.shape[1]))"
    )
    assert check(f"{tmp_path}/dies.py:fit", "mixed and nan-x").summary == {"error": 1}


def predicting(first_label):
    """It offers `predict` alone, which interpolates between lambdas as it labels them."""

    def fit(x, y, *, lambdas):
        path = parity.fit(x, y, lambdas=lambdas)
        labelled = replace(path, lambdas=np.append(first_label * lambdas[0], lambdas[1:]))

        def predict(x, s, type):
            return np.column_stack([np.ones(len(x)), x]) @ labelled.interpolate(s).T

        return SimpleNamespace(intercepts=path.intercepts, coefs=path.coefs, predict=predict)

    return fit


def test_a_wrong_label_shows_in_predictions_on_the_grid_and_off_it():
    k = "candy and lambdas:1_0.5_0.1"
    (right,), (wrong,) = (check(predicting(label), k).cases for label in (1, 2.5))
    assert right.verdict == "match" and {"link", "interpolated"} <= set(right.compared)
    assert set(wrong.differing) == {"link", "interpolated"}


def test_probabilities_clamped_at_1e_5_fail():
    def fit(x, y, **options):
        path = parity.fit(x, y, **options)
        clamped = lambda x, s, type: np.clip(path.predict(x, s, type), 1e-5, 1 - 1e-5)  # noqa: E731
        return {"intercepts": path.intercepts, "coefs": path.coefs, "predict": clamped}

    report = check(fit, "predict:response and (wide-labels or iris)")
    assert [case.differing for case in report.cases] == [["response"]] * 2


def test_accepting_a_breach_accepts_nothing_more():
    def fit(x, y, *, lambdas):
        path = parity.fit(x, y, lambdas=lambdas * 1.01)
        x[:] = 0
        return path.intercepts, path.coefs

    for entry in ({"quantity": "inputs"}, {"cause": "overwritten-input"}, {"max_diff": 2}):
        assert not check(
            fit, "candy and c-order", known=[{"select": "candy", "reason": "r"} | entry]
        )


@pytest.mark.parametrize(
    "keys, message",
    [
        ('invalid = "nan"', "invalid must be constant-x or"),
        ('invalid = "negative-weights"', "needs values for weights"),
        ('invalid = "nan-x"\ncheck = "repeat"', "not both"),
    ],
)
def test_a_suite_that_could_not_check_what_it_says_is_refused(tmp_path, keys, message):
    (suite := tmp_path / "s.toml").write_text(f'format = 1\n[[grid]]\nfixture = "candy"\n{keys}')
    with pytest.raises(parity.InputError, match=message):
        parity.check(suite)


def test_a_passing_core_run_says_what_it_left_out():
    assert "refusals (contract)" in " ".join(str(parity.check(k="longley")).split())
    assert "(contract)" not in str(parity.check(["core", "path"], k="rare-dummy and alpha:1"))


def textbook(x, y, *, alpha, lambdas, standardize):
    return parity.fit(x, y, "gaussian()", alpha, lambdas, standardize)


def short_path(x, y, **options):
    path = parity.fit(x, y, **options)
    return {name: getattr(path, name)[:-1] for name in ("lambdas", "intercepts", "coefs")}


def odd(x, y, *, alpha, lambdas):
    path = parity.fit(x, y, alpha=alpha, lambdas=lambdas)
    return path.intercepts, path.coefs * (1 + 0.1 * np.sin(np.arange(x.shape[1])))


def raising(x, y, *, lambdas):
    raise ValueError(f'"singular" \\ matrix of {len(x)} rows')


@pytest.mark.parametrize(
    "impl, suite, k, key",
    [
        (textbook, "core", "candy or mtcars", "cause"),
        (fixed_ratio, "contract", "defaults", "cause"),
        (short_path, "path", "candy and alpha:1 and s_fractions", None),
        (odd, "core", "candy and alpha:0.5", "max_diff"),
        (raising, "core", "candy or mtcars", "error"),
    ],
)
def test_the_printed_entry_accepts_its_finding(cli, impl, suite, k, key):
    Path("mine.py").write_text(f"import numpy as np, parity\n{inspect.getsource(impl)}")
    command = ["check", suite, "-k", k, "--impl", f"mine.py:{impl.__name__}", "-j", 1]
    done = cli(*command)
    entry = done.stdout.partition("add to pyproject.toml:")[2].partition("\n\n")[0]
    (known,) = tomllib.loads(entry)["tool"]["parity"]["known"]
    assert done.exit_code == 1 and known.keys() > {"select", "reason"} and key in {*known, None}
    Path("pyproject.toml").write_text(entry)
    after = cli(*command).stdout
    assert " known" in after and "failing" not in after


def two_faults(x, y, *, alpha, lambdas, standardize):
    """The textbook ridge term, and a first lambda that is labelled wrongly."""
    path = textbook(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize)
    labels = np.append(2 * lambdas[0], lambdas[1:])
    return {"intercepts": path.intercepts, "coefs": path.coefs, "lambdas": labels}


def test_a_wrong_label_does_not_make_right_coefficients_wrong():
    report = parity.check(impl=two_faults, k="candy and true and not (scale: or lambdas: or shift)")
    differing = {case.settings["alpha"]: case.differing for case in report.cases}
    assert (differing[1], differing[0.5]) == (["lambda"], ["lambda", "coefs"])


@pytest.mark.parametrize(
    "keys, passes",
    [
        ([{"cause": "lambda-lookup"}], False),
        ([{"cause": "ridge-scale"}], False),
        ([{"quantity": "lambda"}], False),
        ([{"cause": "lambda-lookup"}, {"cause": "ridge-scale"}], True),
        ([{"cause": "lambda-lookup"}, {"cause": "ridge-scale", "max_diff": 1e-4}], False),
        ([{"quantity": "lambda"}, {"quantity": "coefs", "max_diff": 1}], True),
        ([{"quantity": "lambda"}, {"quantity": "coefs", "max_diff": 1e-4}], False),
    ],
)
def test_entries_combine_on_a_case_with_two_faults(keys, passes):
    known = [{"select": "candy", "reason": f"reason {i}"} | key for i, key in enumerate(keys)]
    report = parity.check(impl=two_faults, k="core/candy/alpha:0.5/standardize:true", known=known)
    assert report.cases[0].excuse == ("reason 0; reason 1" if passes else None)


def test_a_cause_accepts_no_fault_that_it_does_not_explain():
    def labelled_and_odd(x, y, *, alpha, lambdas):
        intercepts, coefs = odd(x, y, alpha=alpha, lambdas=lambdas)
        return {"intercepts": intercepts, "coefs": coefs, "lambdas": lambdas * 1.01}

    def textbook_and_odd(x, y, *, alpha, lambdas):
        path = textbook(x, y, alpha=alpha, lambdas=lambdas, standardize=True)
        return path.intercepts, path.coefs * (1 + 0.01 * np.sin(np.arange(x.shape[1])))

    known = [{"select": "candy", "reason": "r", "cause": ["lambda-lookup", "ridge-scale"]}]
    for impl in (labelled_and_odd, textbook_and_odd):
        assert not parity.check(impl=impl, k="core/candy/alpha:0.5/standardize:true", known=known)


@pytest.mark.parametrize("suite, kept", [("path", 3), ("core", 2)])
def test_a_cause_accepts_no_path_that_is_cut_short(suite, kept):
    def fit(x, y, *, alpha, lambdas, standardize, nlambda):
        path = textbook(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize)
        return {name: getattr(path, name)[:kept] for name in ("lambdas", "intercepts", "coefs")}

    k = "candy and alpha:0.5 and standardize:true and not (scale: or shift)"
    known = [{"select": "candy", "reason": "r", "cause": "ridge-scale"}]
    cases = parity.check(suite, impl=fit, k=k, known=known).cases
    assert {case.verdict for case in cases if "path length" in case.differing} == {"mismatch"}


def test_a_default_that_raises_is_a_breach():
    def fit(x, y, *, lambdas, penalty_factor=None):
        return parity.fit(x, y, lambdas=lambdas, penalty_factor=penalty_factor.copy())

    (message,) = messages(check(fit, "check:defaults and candy and not (path or folds)"))
    assert "fails when penalty_factor is left at its default: AttributeError" in message


def test_a_baseline_accepts_no_further_default(tmp_path):
    k, baseline = "check:defaults and candy and not (path or folds)", tmp_path / "b.json"
    check(hidden(alpha=0.5), k).save(json=baseline)
    assert check(hidden(alpha=0.5), k, baseline=baseline)
    assert not check(hidden(alpha=0.5, standardize=False), k, baseline=baseline)


def test_the_printed_entries_accept_a_case_with_two_faults():
    def fit(x, y, *, alpha, lambdas, standardize):
        path = textbook(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize)
        return {"intercepts": path.intercepts, "coefs": path.coefs, "df": path.df + 1}

    run = {"impl": fit, "k": "mtcars and standardize:true and not (scale: or lambdas: or shift)"}
    report = parity.check(**run)
    entries = "\n".join(known_entry(report, finding) for finding in report.findings)
    assert len(report.findings) == 2
    assert parity.check(**run, known=tomllib.loads(entries)["tool"]["parity"]["known"])
