"""Questions of the kinds that people ask, with what they have in hand: one lambda, few digits."""

import re
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso, LogisticRegression

import parity
from parity.files import FIXTURES

pytestmark = pytest.mark.usefixtures("one_r")
CARS = pd.read_csv(FIXTURES / "data" / "mtcars.csv").select_dtypes("number")
MPG = {"data": CARS, "response": "mpg"}
AM = {"data": CARS[["wt", "qsec", "am"]], "response": "am", "family": "binomial"}


@pytest.fixture(scope="module")
def printed(rscript, tmp_path_factory):
    """What R prints for each of some calls, as files."""
    calls = {
        "interpolated": "coef(fit, s = 2 / pi)",
        "prescaled": "coef(glmnet(scale(x, FALSE, apply(x, 2, sd)), y), s = 0.63)",
        "last": "fit$beta[, ncol(fit$beta), drop = FALSE]",
        "1se": "coef(cv.glmnet(x, y, foldid = folds))",
        "flipped": 'coef(cv.glmnet(x[, 1:3], 1 - x[, "am"], family = "binomial", foldid = folds))',
        "own lambda": "coef(glmnet(x, y, lambda = 0.4321987))",
        "path": "coef(fit)[, 20:23]",
        "curve": "as.data.frame(cv.glmnet(x, y, foldid = folds)[c('lambda', 'cvm', 'cvsd')])",
        "shared grid": "as.data.frame(cv.glmnet(x, y, foldid = folds, lambda = fit$lambda)[1:2])",
    }
    code = """suppressMessages(library(glmnet)); x <- as.matrix(mtcars[-1]); y <- mtcars$mpg
    fit <- glmnet(x, y); folds <- rep(1:4, 8)\n"""
    code += "".join(f'print({call}); cat("=====")\n' for call in calls.values())
    folder = tmp_path_factory.mktemp("printed")
    for name, text in zip(calls, rscript(code).split("====="), strict=False):
        (folder / name).write_text(text)
    return folder


def causes(report):
    assert not report.cases[0].probable, str(report)
    return set(report.cases[0].causes) - {"convergence"}


def test_a_rounded_heading_is_an_interval(printed):
    report = parity.explain(printed / "interpolated", lambdas=0.6366198, **MPG)
    assert causes(report) == {"lambda-lookup"} and "interpolated between" in str(report)
    assert report.cases[0].glmnet_call == "coef(glmnet(x, y, alpha = 1), s = 0.6366198)"


def test_scaling_combines_with_a_lookup(printed):
    report = parity.explain(printed / "prescaled", lambdas=0.63, **MPG)
    assert causes(report) == {"coefficient-scale", "lambda-lookup"} and "caret" in str(report)
    assert report.cases[0].worst.term != "(Intercept)"


@pytest.mark.parametrize("name", ["last", "1se", "own lambda", "path"])
def test_glmnets_own_numbers_pass_without_their_lambda(printed, name):
    report = parity.explain(printed / name, **MPG)
    assert report and "no lambda was given" in str(report), str(report)
    assert name == "own lambda" or not report.cases[0].lookup


def test_a_lambda_is_an_interval_from_three_digits_on(printed):
    (at,) = parity.explain(printed / "1se", **MPG).cases[0].lambdas
    report = parity.explain(printed / "1se", lambdas=float(f"{at:.2g}"), **MPG)
    assert causes(report) == {"lambda-lookup"} and f"glmnet's answer at {at:.4g}" in str(report)
    assert parity.explain(printed / "own lambda", lambdas=0.432, **MPG)
    assert not parity.explain(printed / "own lambda", lambdas=0.431, **MPG)
    (case,) = parity.explain(printed / "own lambda", lambdas=0.43, **MPG).cases
    assert case.causes == ["unexplained"]


def test_flipped_labels_are_found_without_a_lambda(printed):
    data = CARS[["cyl", "disp", "hp", "am"]]
    report = parity.explain(printed / "flipped", data=data, response="am", family="binomial")
    assert causes(report) == {"class-coding"} and report.cases[0].glmnet_call.startswith("-coef(")


@pytest.mark.parametrize("digits", [3, 4, 5, 7, 8, 12])
def test_fewer_digits_may_weaken_a_diagnosis_but_never_change_it(digits):
    """One predictor, a summed loss and divisor n − 1, as in rms's lrm."""
    x, y = CARS[["wt"]], CARS["am"]
    exact = parity.fit(x, y, "binomial", alpha=0, lambdas=1 / 31).coef()[0]
    written = {
        name: float(f"{v:.{digits}g}") for name, v in zip(["Intercept", "wt"], exact, strict=True)
    }
    report = parity.explain(written, x=x, y=y, family="binomial", alpha=0, lambdas=1)
    (case,), true = report.cases, {"column-scale", "lambda-scale"}
    assert set(case.causes) <= true | {"unexplained"}, str(report)
    if digits >= 7:
        assert set(case.causes) == true and "rms" in str(report) and "0.0322581" in str(report)


def test_liblinears_conventions_are_named():
    written = {"wt": -2.02971, "qsec": 0.008114097, "Bias": 5.622904}
    report = parity.explain(written, alpha=0, lambdas=0.1, **AM)
    assert causes(report) == {"column-scale", "intercept", "lambda-scale"}
    assert "These are LiblineaR's conventions" in str(report)
    assert "Your lambda 0.1 is glmnet's 0.003125, because your loss is summed over 32" in str(
        report
    )
    assert "your (Intercept) is 5.622904" in str(report)


def test_a_loose_fit_on_a_table_without_dummies_shows_whether_it_was_scaled():
    """The numbers are liblinear's at LiblineaR's tolerance, 0.01."""
    x, y = CARS[["wt", "qsec", "drat"]], CARS["vs"]
    options = {"x": x, "y": y, "family": "binomial", "alpha": 0, "lambdas": 0.1}
    raw = {"wt": -3.35774, "qsec": 1.083774, "drat": -1.875044, "Bias": -2.380622}
    assert causes(parity.explain(raw, **options)) == {"column-scale", "intercept", "lambda-scale"}

    sd = x.std(ddof=0)
    model = LogisticRegression(C=10, solver="liblinear", tol=0.01).fit(x / sd, y)
    converted = {**(model.coef_[0] / sd).round(6), "Bias": model.intercept_[0].round(6)}
    (case,) = parity.explain(converted, **options).cases
    assert "lambda-scale" in case.causes and "column-scale" not in case.causes


def test_a_named_package_narrows_the_conventions():
    model = LogisticRegression(C=10, solver="liblinear").fit(CARS[["wt", "qsec"]], CARS["am"])
    coef, options = (model.intercept_, model.coef_), {"alpha": 0, "lambdas": 0.1, **AM}
    assert "LiblineaR" not in str(parity.explain(coef, package="sklearn", **options))
    with pytest.raises(parity.InputError, match="did you mean 'scikit-learn'"):
        parity.explain(coef, package="scikitlearn", **options)


def test_a_fit_against_a_reference_class_is_the_same_model():
    data = pd.read_csv(FIXTURES / "data" / "warpbreaks.csv")[["breaks", "tension"]]
    rows = "H,(Intercept),0 H,breaks,0 L,(Intercept),-3.279929 L,breaks,0.1200481"
    rows += " M,(Intercept),-1.406336 M,breaks,0.059121"
    coef = pd.read_csv(StringIO("class,term,estimate\n" + rows.replace(" ", "\n")))
    report = parity.explain(coef, data=data, response="tension", family="multinomial", lambdas=0)
    assert report and "stated against class H" in str(report)


def test_slopes_without_an_intercept_get_no_false_cause():
    x, y = CARS[["wt", "drat", "carb"]], CARS["mpg"]
    slopes = Lasso(0.3, fit_intercept=False).fit(x, y).coef_.round(8)
    report = parity.explain(slopes, x=x, y=y, lambdas=0.3)
    assert causes(report) == {"column-scale", "intercept"} and "has no intercept" in str(report)


def test_where_glmnet_drops_a_column_of_ones_the_user_is_right():
    x = CARS[["wt", "hp"]].assign(one=1.0)
    slopes = np.linalg.lstsq(x, CARS["mpg"], rcond=None)[0]
    report = parity.explain(slopes, x=x, y=CARS["mpg"], intercept=False, lambdas=0)
    assert causes(report) == {"intercept"} and report.findings[0].trust.startswith("yours")


def test_what_no_cause_reproduces_gets_the_lambda_that_each_column_implies():
    coef = parity.fit(CARS[["wt", "hp", "qsec"]], CARS["mpg"], lambdas=0.5).coef()[0]
    coef = (coef * [1, 1.07, 0.81, 1.3]).round(6)
    report = parity.explain(coef, x=CARS[["wt", "hp", "qsec"]], y=CARS["mpg"], lambdas=0.5)
    assert report.cases[0].causes == ["unexplained"] and not report.cases[0].glmnet_call
    assert re.search(r"each slope implies is wt \S+, hp \S+, qsec", str(report))


def test_a_coefpath_is_taken_as_it_is():
    path = parity.fit(CARS.drop(columns="mpg"), CARS["mpg"], lambdas=[1, 0.1], standardize=False)
    assert causes(parity.explain(path, **MPG)) == {"column-scale"}


def test_a_curve_is_judged_for_its_folds(printed):
    data = {"data": CARS.assign(fold=np.arange(32) % 4), "response": "mpg", "foldid": "fold"}
    assert parity.explain(cv=printed / "curve", **data).summary == {"faithful": 1}
    report = parity.explain(cv=printed / "shared grid", **data)
    assert causes(report) == {"cross-validation"} and "lambda = glmnet(" in str(report)
    with pytest.raises(parity.InputError, match="--foldid"):
        parity.explain(cv=printed / "curve", **MPG)


def test_the_commands_take_folds_and_penalty_factors(cli):
    CARS.assign(fold=list("abcd") * 8).to_csv("cars.csv", index=False)
    data = ["--data", "cars.csv", "--response", "mpg", "--foldid", "fold"]
    free = [*data, "--penalty-factor", "wt=0"]
    done = cli("cv", *free, "--out", "cv.csv")
    assert done.exit_code == 0 and re.match(r"lambda.min .*\nlambda.1se ", done.stdout), done.output
    assert sorted(pd.read_csv("cv.csv").chosen.dropna()) == ["1se", "min"]
    assert cli("explain", *free, "--cv", "cv.csv").exit_code == 0
    assert cli("explain", *data, "--cv", "cv.csv").exit_code == 1
    done = cli("check", *free, "--alpha", 1, "--standardize", "--json", "report.json")
    assert done.exit_code == 0 and '"cvm"' in Path("report.json").read_text(), done.output
    done = cli("cv", *data, "--penalty-factor", "wt")
    assert done.exit_code == 2 and "TERM=VALUE" in done.stderr
