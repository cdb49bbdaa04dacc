"""Failures read as a few findings, whatever the order or division of the run."""

import pytest
from faulty_candidates import DOUBLE_LAMBDA, NO_SCALING, TEXTBOOK_RIDGE, candidate

import parity
from parity.compare.causes import diagnose
from parity.compare.findings import pool
from parity.report.merge import merge

CANDY = "candy and not scale and not shift"
NAIVE = """
import numpy as np

def each(fit, lambdas):
    found = np.array([fit(lam) for lam in lambdas])
    return found[:, 0], found[:, 1:]

def scikit(make, x, y, lambdas):
    models = (make(lam).fit(x, y) for lam in lambdas)
    return each(lambda m: np.append(m.intercept_, m.coef_), models)

def elastic_net(x, y, *, alpha, lambdas, standardize):
    from sklearn.linear_model import ElasticNet
    return scikit(lambda lam: ElasticNet(alpha=lam, l1_ratio=alpha), x, y, lambdas)

def ridge(x, y, *, alpha, lambdas, standardize):
    from sklearn.linear_model import Ridge
    return scikit(lambda lam: Ridge(alpha=lam), x, y, lambdas)

def logistic(x, y, *, family, alpha, lambdas, standardize):
    from sklearn.linear_model import LogisticRegression
    return scikit(lambda lam: LogisticRegression(C=1 / lam), x, y, lambdas)

def statsmodels(x, y, *, alpha, lambdas, standardize):
    import statsmodels.api as sm
    model = sm.OLS(y, sm.add_constant(x))
    return each(lambda lam: model.fit_regularized(alpha=lam, L1_wt=alpha).params, lambdas)
"""


@pytest.fixture(scope="module")
def naive():
    return parity.check(impl=candidate(NO_SCALING, TEXTBOOK_RIDGE), k=CANDY)


def test_each_cause_is_one_finding_with_its_pattern_and_constant(naive):
    ridge, scale = naive.findings
    assert (ridge.causes, ridge.pattern) == (["ridge-scale"], "only when alpha < 1")
    assert (scale.causes, scale.pattern) == (["column-scale"], "only when standardize is on")
    assert "scale of y" in ridge.title and "14.6275" in ridge.title and "s_y" in ridge.objective
    assert "reproduces your numbers to" in ridge.evidence and "cannot tell" not in ridge.evidence


def test_each_case_has_just_the_causes_that_act_in_it(naive):
    for case in naive.cases:
        acting = {
            "column-scale": case.settings["standardize"],
            "ridge-scale": case.settings["alpha"] < 1,
        }
        assert case.causes == [cause for cause in acting if acting[cause]]


def test_pooling_is_idempotent_and_ignores_order(naive):
    assert pool(naive.cases) == (naive.cases, naive.findings)
    assert pool(naive.cases[::-1])[0] == naive.cases[::-1]


def test_merged_shards_settle_what_one_shard_cannot():
    double, k = candidate(DOUBLE_LAMBDA), "warpbreaks and standardize:false and not scale"
    whole = parity.check(impl=double, k=k)
    shards = [
        parity.check(impl=double, k=k, shard=f"{i + 1}/{len(whole.cases)}")
        for i in range(len(whole.cases))
    ]
    assert "cannot tell it from" in shards[0].findings[0].evidence
    assert merge(shards).findings == whole.findings
    assert "cannot tell" not in whole.findings[0].evidence


def test_a_crash_in_the_diagnosis_changes_no_verdict(naive, monkeypatch):
    monkeypatch.setattr(diagnose, "Search", lambda *_: 1 / 0)
    report = parity.check(impl=candidate(NO_SCALING, TEXTBOOK_RIDGE), k=CANDY)
    assert report.summary == naive.summary
    assert [finding.causes for finding in report.findings] == [["unexplained"]]


def test_errors_that_differ_only_in_numbers_are_one_finding():
    def broken(x, y, **options):
        raise ValueError(f"no convergence on {len(x)} rows at alpha {options['alpha']}")

    (finding,) = parity.check(impl=broken, k="not scale").findings
    assert (finding.verdict, finding.pattern) == ("error", "in every case")


@pytest.mark.parametrize("options", [{"lambda_min_ratio": 0.02}, {"nlambda": 7}])
def test_another_sequence_of_lambdas_is_a_lookup(options):
    def other(x, y, **given):
        return parity.fit(x, y, **given | options)

    report = parity.check("path", impl=other, k="warpbreaks")
    assert [finding.causes for finding in report.findings] == [["lambda-lookup"]]


def test_glmnet_with_another_column_order_is_merely_loose(glmnet):
    def fit(x, y, *, alpha, lambdas, standardize):
        options = {"alpha": alpha, "lambdas": lambdas, "standardize": standardize}
        path = glmnet(x[:, ::-1], y, tight=False, **options)
        return path.intercepts, path.coefs[:, ::-1]

    report = parity.check(impl=fit, k="not scale and not shift")
    assert [finding.causes for finding in report.findings] == [["convergence"]]


@pytest.mark.parametrize(
    "function, suite, k, expected",
    [
        ("elastic_net", "core", CANDY, "column-scale convergence ridge-scale"),
        ("ridge", "core", "alpha:0 and not scale", "column-scale lambda-scale ridge-scale"),
        ("logistic", "binomial", "birthwt and alpha:0", "column-scale convergence lambda-scale"),
        (
            "statsmodels",
            "core",
            "warpbreaks and alpha:0.5 and not scale and not one_hot",
            "column-scale intercept ridge-scale",
        ),
    ],
)
def test_naive_calls_to_real_packages(function, suite, k, expected, package_python, tmp_path):
    (tmp_path / "naive.py").write_text(NAIVE)
    python = package_python("statsmodels" if function == "statsmodels" else "sklearn")
    impl = f"{tmp_path / 'naive.py'}:{function}"
    report = parity.check(suite, impl=impl, python=python, k=k, jobs=1)
    assert sorted(c for finding in report.findings for c in finding.causes) == expected.split()
