"""The faults that published ports have, each planted in our own solver, get their own finding."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from faulty_candidates import candidate, exact, iterative, moments, options_changed, s_y, strengths

import parity
from parity.compare.causes.choice import choose
from parity.files import FIXTURES


def path_with(**changes):
    """Each change is a function of the path, x, y and the options."""

    def fit(x, y, **o):
        path = parity.fit(x, y, **o)
        return replace(path, **{name: f(path, x, y, o) for name, f in changes.items()})

    return fit


def predicting(change):
    def fit(x, y, **o):
        path = parity.fit(x, y, **o)

        def predict(x, s, type, **offset):
            own = path.predict(x, s, type, **offset)
            return change(own, path.predict(x, s, **offset)) if type == "response" else own

        return SimpleNamespace(**vars(path), predict=predict, interpolate=path.interpolate)

    return fit


def sigmoids(_, link):
    each = 1 / (1 + np.exp(-link))
    return each / each.sum(axis=1, keepdims=True)


def first_lambda_extrapolated(path, *_):
    lambdas = path.lambdas.copy()
    lambdas[0] = lambdas[1] ** 2 / lambdas[2] if len(lambdas) > 2 else lambdas[0]
    return lambdas


def never_stopping(x, y, **o):
    first = parity.fit(x, y, **o).lambdas[0]
    grid = first * np.geomspace(1, o["lambda_min_ratio"], o["nlambda"])
    return parity.fit(x, y, **o | {"lambdas": grid})


def clamped_at(bound):
    """Logistic regression whose gradient has clipped probabilities, by Newton steps."""

    def fit(x, y, *, family, alpha, lambdas, standardize):
        if family != "binomial":
            raise NotImplementedError
        path = parity.fit(x, y, family, alpha, lambdas, standardize)
        table, ones = path.coef(), np.column_stack([np.ones(len(x)), x])
        scale = np.append(0, moments(x, np.full(len(x), 1 / len(x)))[1])
        for lam, b in zip(lambdas, table, strict=True):
            z, s = ones[:, b != 0], scale[b != 0]
            for _ in range(30):
                p = 1 / (1 + np.exp(-ones @ b))
                slope = z.T @ (np.clip(p, bound, 1 - bound) - y) / len(y)
                hessian = (z.T * (p * (1 - p))) @ z / len(y)
                b[b != 0] -= np.linalg.solve(hessian, slope + lam * s * np.sign(b[b != 0]))
        return table[:, 0], table[:, 1:]

    return fit


def clipped_deviance(path, x, y, o):
    p = np.clip(path.predict(x, type="response"), 1e-5, 1 - 1e-5)
    deviance = -(y @ np.log(p) + (1 - y) @ np.log(1 - p))
    return 1 - deviance / -(y.sum() * np.log(y.mean()) + (1 - y).sum() * np.log(1 - y.mean()))


def cross_validating(change):
    """`change` takes a function that cross-validates with some options changed, and the options."""

    def fit(x, y, **o):
        return parity.fit(x, y, **o)

    def cv(x, y, **o):
        return change(lambda **changes: parity.cv(x, y, **o | changes), x, y, o)

    fit.cv = cv
    return fit


def folds_from_zero(cv, x, y, o):
    whole, errors = cv(), []
    fit = {k: v for k, v in o.items() if k in ("alpha", "nlambda", "lambda_min_ratio", "lambdas")}
    for fold in range(1, o["foldid"].max()):
        held = o["foldid"] == fold
        table = parity.fit(x[~held], y[~held], **fit).interpolate(whole.lambdas)
        errors.append(np.square(y[held, None] - table[:, 0] - x[held] @ table[:, 1:].T).mean(0))
    cvm, cvsd = np.mean(errors, axis=0), np.std(errors, axis=0, ddof=1) / len(errors) ** 0.5
    simplest = whole.lambdas[np.argmax(cvm <= (cvm + cvsd)[cvm.argmin()])]
    return replace(whole, cvm=cvm, cvsd=cvsd, lambda_1se=simplest)


def sd_of_y(x, y, o):
    return s_y(y, o) / s_y(y, o | {"intercept": True})


def at_the_defaults(x, y, *, lambdas, family, **_):
    return parity.fit(x, y, family, lambdas=lambdas)


def infinite_factors_as(value):
    return options_changed(
        penalty_factor=lambda x, y, o: np.where(
            np.isinf(o["penalty_factor"]), value, o["penalty_factor"]
        )
    )


_CANDY_CV = ("cv", "candy and alpha:1 and not fraction and not relax")
_SEPARABLE = ("contract", "wide-labels and predict")
_PATH = ("path", "candy and standardize:true and not s_fractions and alpha:1")
#: By the form that each must be given: a suite, a selector and the candidate.
FAULTS = {
    "ridge-scale/sd": (
        *("options", "mixed and intercept:false and alpha:0.5 and not object"),
        candidate(strengths(l2=sd_of_y)),
    ),
    "lambda-lookup/label": (
        *("contract", "(candy or mtcars) and predict"),
        path_with(lambdas=first_lambda_extrapolated),
    ),
    "lambda-lookup/stopping": (*_PATH, never_stopping),
    "ignored-option/all": (
        "options",
        "mixed and alpha:0.5 and weights and not object",
        at_the_defaults,
    ),
    "ignored-option/offset-broadcast": (
        *("options", "mixed and alpha:0.5 and offset and weights and not object"),
        lambda x, y, offset, **o: exact(x, y[0] - offset, **o),
    ),
    "penalty-factor/infinite-sum": (
        *("contract", "penalty_factor:x1_inf"),
        lambda x, y, **o: exact(x, y, **o | {"lambdas": 1e-14 * o["lambdas"]}),
    ),
    "penalty-factor/infinite-kept": (
        *("contract", "penalty_factor:x1_inf"),
        candidate(infinite_factors_as(1)),
    ),
    "probability-clamp/pmin": (*_SEPARABLE, clamped_at(1e-5)),
    "probability-clamp/pmin in the deviance": (*_SEPARABLE, path_with(dev_ratio=clipped_deviance)),
    "probability-clamp/pmin in predictions": (
        *_SEPARABLE,
        predicting(lambda p, _: np.clip(p, 1e-5, 1 - 1e-5)),
    ),
    "prediction/sigmoids": ("contract", "(iris or cell-types) and predict", predicting(sigmoids)),
    "prediction/link": ("contract", "birthwt and predict", predicting(lambda _, link: link)),
    "df/intercept": (*_PATH, path_with(df=lambda path, *_: path.df + 1)),
    "df/every-class": (
        *("contract", "iris"),
        path_with(df=lambda path, *_: np.count_nonzero(path.coefs, axis=(1, 2))),
    ),
    "dev-ratio/percent": (*_PATH, path_with(dev_ratio=lambda path, *_: 100 * path.dev_ratio)),
    "dev-ratio/r-squared": (
        *("contract", "birthwt and predict"),
        path_with(
            dev_ratio=lambda path, x, y, o: (
                1 - np.square(y[:, None] - path.predict(x, type="response")).mean(0) / y.var()
            )
        ),
    ),
    "cross-validation/shared-grid": (
        *_CANDY_CV,
        cross_validating(lambda cv, *_: cv(lambdas=cv().lambdas)),
    ),
    "cross-validation/fold-skipped": (*_CANDY_CV, cross_validating(folds_from_zero)),
    "cross-validation/one-se": (
        *_CANDY_CV,
        cross_validating(lambda cv, *_: replace(cv(), lambda_1se=cv().lambda_min)),
    ),
    "cross-validation/grouping": (*_CANDY_CV, cross_validating(lambda cv, *_: cv(grouped=False))),
}


def forms(report):
    choices = choose([case.diagnosis for case in report.failures])
    return {key for choice in choices for part in choice.parts for key in part.confirmed}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_of_a_port_is_one_finding(name):
    (suite, k, impl), key = FAULTS[name], name.split()[0]
    report = parity.check(suite, impl=impl, k=k)
    assert [finding.causes for finding in report.findings] == [key.split("/")[:1]], str(report)
    assert forms(report) == {key}, str(report)


def test_two_faults_with_one_cause_are_two_findings():
    both = cross_validating(lambda cv, *_: cv(lambdas=cv().lambdas, grouped=False))
    report = parity.check(_CANDY_CV[0], impl=both, k=_CANDY_CV[1])
    grouping, grid = (finding.title for finding in report.findings)
    assert "single rows" in grouping and "a path for each fold" in grid


def test_folds_shifted_by_a_row_are_found_on_own_data():
    impl = cross_validating(lambda cv, x, y, o: cv(foldid=np.roll(o["foldid"], 1)))
    data = {"data": FIXTURES / "data" / "mtcars.csv", "response": "mpg", "nfolds": 4}
    report = parity.check(impl=impl, alpha=1, standardize=True, **data)
    assert forms(report) == {"cross-validation/row-shifted"}


def test_a_fault_that_is_plain_to_see_lends_no_evidence_to_another():
    def noisy_coefs(path, *_):
        return path.coefs * np.random.default_rng(0).uniform(0.5, 1.5, path.coefs.shape)

    impl = path_with(lambdas=first_lambda_extrapolated, coefs=noisy_coefs)
    report = parity.check("contract", impl=impl, k="candy and predict")
    assert report.cases[0].causes == ["lambda-lookup", "unexplained"]


def test_a_real_fault_is_listed_before_convergence_however_few_its_cases():
    def loose(x, y, *, alpha, lambdas, standardize):
        fit = candidate(iterative(tol=1e-4))
        return fit(x, y, alpha=alpha, lambdas=lambdas * (1 + (alpha == 1)), standardize=standardize)

    report = parity.check(impl=loose, k="correlated and not scale and not shift")
    assert [finding.causes for finding in report.findings] == [["lambda-scale"], ["convergence"]]
    assert str(report).index("lambda-scale") < str(report).index("convergence (")


@pytest.mark.filterwarnings("ignore")
def test_saga_at_its_defaults_is_loose():
    from sklearn.linear_model import LogisticRegression

    def saga(x, y, *, family, alpha, lambdas, standardize):
        mean, sd = moments(x, np.full(len(x), 1 / len(x)))
        sd = sd if standardize else np.ones_like(sd)
        settings = {"l1_ratio": alpha, "solver": "saga", "random_state": 0}
        models = [LogisticRegression(C=1 / (lam * len(x)), **settings) for lam in lambdas]
        fits = [model.fit((x - mean) / sd, y) for model in models]
        coefs = np.array([fit.coef_[0] for fit in fits]) / sd
        return np.array([fit.intercept_[0] for fit in fits]) - coefs @ mean, coefs

    report = parity.check("binomial", impl=saga, k="birthwt and not lambdas:path", jobs=1)
    mismatches = [case for case in report.cases if case.verdict == "mismatch"]
    assert len(mismatches) > 5 and all(c.causes == ["convergence"] for c in mismatches), str(report)
