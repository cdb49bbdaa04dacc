"""What a finding tells a user to do is done here as it is written, and must work."""

import re

import numpy as np
import pandas as pd
import pytest
from faulty_candidates import (
    CENTRED_INTERCEPT,
    DOUBLE_LAMBDA,
    FLIPPED_ALPHA,
    LEFT_STANDARDISED,
    N_MINUS_1,
    NEGATED,
    NO_SCALING,
    NO_WEIGHTS,
    SUMMED_LOSS,
    TEXTBOOK_RIDGE,
    candidate,
    lambda_times,
    looked_up,
    options_changed,
    penalised_intercept,
    reported,
    scaled_by,
    sd,
    strengths,
    weights_to,
)
from scipy.optimize import minimize_scalar
from sklearn import linear_model

import parity
from parity.files import FIXTURES

pytestmark = pytest.mark.usefixtures("one_r")
CARS = pd.read_csv(FIXTURES / "data" / "mtcars.csv")
X, LAMBDAS = CARS[["wt", "hp", "qsec", "drat", "disp"]].to_numpy(), [0.1, 0.03, 0.01]
Y = {"gaussian": CARS["mpg"], "binomial": CARS["vs"], "poisson": CARS["carb"]}
Y["cox"] = CARS[["carb", "vs"]]
WEIGHTED = {"weights": CARS["gear"].to_numpy(float)}


def checked(impl, family="gaussian", **options):
    options = {"alpha": 0.5, "lambdas": LAMBDAS, "standardize": True} | options
    return parity.check(x=X, y=Y[family].to_numpy(), family=family, impl=impl, **options)


def best_intercept(b0, b, x, y, o):
    def loss(level, slopes):
        eta = level + x @ slopes
        return np.sum(np.logaddexp(0, eta) - y * eta)

    return np.array([minimize_scalar(loss, args=(s,), tol=1e-12).x for s in b]), b


def on_scaled_columns(fit):
    def mended(x, y, **o):
        intercepts, coefs = fit(x / sd(x, o), y, **o)
        return intercepts, coefs / sd(x, o)

    return mended


def unscaled(b0, b, x, y, o):
    slopes = b / sd(x, o)
    return b0 - slopes @ x.mean(axis=0), slopes


#: By the words of a fix: what it does to a fit, given the number in it.
ACTIONS = {
    r"divide lambda by (\S+) ": lambda k: lambda_times(lambda *_: 1 / k),
    r"multiply lambda by the number of rows \((\d+)\)": lambda k: lambda_times(lambda *_: k),
    r"divide the ridge term by (?:the scale of y \()?([\d.]+)": (
        lambda k: strengths(l2=lambda *_: 1 / k)
    ),
    r"divide each slope by ([\d.]+)$": lambda k: reported(lambda b0, b, *_: (b0, b / k)),
    "fit on columns divided by their weighted standard deviations": lambda: on_scaled_columns,
    "divide each slope by the number that its column was": lambda: reported(unscaled),
    "subtract each slope times its column's weighted mean": (
        lambda: reported(lambda b0, b, x, *_: (b0 - b @ x.mean(axis=0), b))
    ),
    "hold the slopes, and take the intercept at which": lambda: reported(best_intercept),
    "negate the intercept and every slope": lambda: NEGATED,
}
MENDED = {
    "a multiplier": ("gaussian", [lambda_times(lambda *_: 1.25)]),
    "a summed loss": ("binomial", [SUMMED_LOSS]),
    "another ridge": ("poisson", [strengths(l2=lambda *_: 1.6)]),
    "three at once": ("gaussian", [NO_SCALING, TEXTBOOK_RIDGE, SUMMED_LOSS]),
    "a scaler and a multiplier": ("binomial", [LEFT_STANDARDISED, DOUBLE_LAMBDA]),
    "flipped and unscaled": ("binomial", [NEGATED, NO_SCALING]),
    "a centred intercept": ("binomial", [CENTRED_INTERCEPT]),
    "a wrong intercept": ("binomial", [reported(lambda b0, b, *_: (b0 + 0.4, b))]),
    "all too large": ("cox", [reported(lambda b0, b, *_: (b0, 1.5 * b))]),
}


def action(fix):
    (found,) = [(m, act) for words, act in ACTIONS.items() if (m := re.match(words, fix))]
    return found[1](*map(float, found[0].groups()))


@pytest.mark.parametrize("name", MENDED)
def test_the_fixes_of_one_candidate_mend_it_in_any_order(name):
    family, faults = MENDED[name]
    fixes = [action(finding.fix) for finding in checked(candidate(*faults), family).findings]
    assert len(fixes) == len(faults)
    for order in [fixes, fixes[::-1]][: len(fixes)]:
        # A fix has six digits.
        assert checked(candidate(*order, *faults), family, tolerance=1e-5)


def test_a_clamped_lookup_is_not_told_to_rescale_lambda():
    (finding,) = checked(candidate(looked_up), alpha=0, lambdas=0.05).findings
    assert finding.causes == ["lambda-lookup"] and "fit at the lambda itself" in finding.fix


CALLED = {
    "unscaled": ("gaussian", [NO_SCALING, TEXTBOOK_RIDGE], {}),
    "n-1": ("poisson", [N_MINUS_1, SUMMED_LOSS], {}),
    "by range": ("binomial", [scaled_by(lambda x, o: np.ptp(x, axis=0))], {}),
    "a scaler": ("binomial", [LEFT_STANDARDISED, DOUBLE_LAMBDA], {}),
    "centred": ("gaussian", [CENTRED_INTERCEPT], {}),
    "flipped": ("binomial", [NEGATED, FLIPPED_ALPHA], {"alpha": 0.2}),
    "a penalised intercept": ("binomial", [penalised_intercept], {"alpha": 0}),
    "the same, for least squares": ("gaussian", [penalised_intercept], {"alpha": 0.01}),
    "no intercept": ("gaussian", [options_changed(intercept=False)], {}),
    "weights ignored": ("gaussian", [NO_WEIGHTS], WEIGHTED),
    "weights squared": ("poisson", [weights_to(2)], WEIGHTED),
    "factors and limits": (
        *("gaussian", [N_MINUS_1]),
        {"penalty_factor": [0, 1, 2, 1, 3], "lower_limits": -2},
    ),
    "Efron": ("cox", [options_changed(cox_ties="efron")], {}),
}


def test_each_glmnet_call_returns_the_candidates_numbers_without_a_warning(rscript):
    code = """suppressMessages(library(glmnet)); options(warn = 2); weights <- mtcars$gear
    x <- as.matrix(mtcars[c("wt", "hp", "qsec", "drat", "disp")])
    ys <- with(mtcars, list(gaussian = mpg, binomial = vs, poisson = carb,
      cox = survival::Surv(carb, vs)))\n"""
    cases = []
    for family, faults, options in CALLED.values():
        (case,) = checked(candidate(*faults), family, **options).cases
        assert case.glmnet_call, case
        code += (
            f'y <- ys${family}; cat(format(t(as.matrix({case.glmnet_call})), digits = 15), "\\n")\n'
        )
        cases.append(case)
    for name, case, line in zip(CALLED, cases, rscript(code).splitlines(), strict=True):
        own = np.ravel([path.candidate for path in case.paths[CALLED[name][0] == "cox" :]])
        assert np.array(line.split(), float) == pytest.approx(own, rel=1e-4, abs=1e-7), name


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "family, alpha, model",
    [
        ("gaussian", 0.5, linear_model.ElasticNet(alpha=0.2)),
        ("gaussian", 0, linear_model.Ridge(alpha=0.2)),
        ("binomial", 0, linear_model.LogisticRegression(C=5, solver="liblinear", tol=1e-8)),
        ("poisson", 0, linear_model.PoissonRegressor(alpha=0.2, solver="newton-cholesky")),
    ],
)
def test_the_setting_makes_scikit_learn_return_glmnets_numbers(family, alpha, model):
    data = {"x": X, "y": Y[family], "family": family, "alpha": alpha, "lambdas": 0.2}
    model.fit(X, Y[family])
    report = parity.explain((model.intercept_, model.coef_), package="sklearn", **data)
    steps = re.fullmatch(
        r"divide each column .*, fit (.*), and divide .*", report.findings[0].setting
    )
    mended = eval(steps[1], vars(linear_model)).fit(X / X.std(axis=0), Y[family])
    assert parity.explain((mended.intercept_, mended.coef_ / X.std(axis=0)), **data)
