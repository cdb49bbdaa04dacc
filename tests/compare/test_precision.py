"""The verdicts `faithful` and `loose`: glmnet's default convergence, and fits as good as it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import parity
from parity.data.suites import fixture
from parity.model.problem import Problem
from parity.oracle import recordings

X, Y, NAMES = fixture("candy")
# Whole paths, at one scale. A lone small lambda has too faint a penalty for a fault to show.
SOME = "not (scale: or lambdas:)"
pytestmark = pytest.mark.usefixtures("no_diagnosis")


def descent(multiplier=1.0, ddof=0, thresh=1e-7):
    """Cyclic coordinate descent from the last column to the first, with glmnet's stopping rule."""

    def fit(x, y, *, alpha, lambdas, standardize):
        varies = np.ptp(x, axis=0) > 0
        sd = np.where(varies, x.std(axis=0), 1)
        z, target = (x - x.mean(axis=0)) / sd * varies, (y - y.mean()) / y.std()
        unit = (x.std(axis=0, ddof=ddof) if standardize else 1) / sd
        gram, gradient = z.T @ z / len(y), z.T @ target / len(y)
        b, rows = np.zeros(len(sd)), []
        for lam in lambdas * multiplier / y.std():
            l1, l2, largest = lam * alpha * unit, lam * (1 - alpha) * unit**2, np.inf
            while largest >= thresh:
                largest = 0
                for j in np.flatnonzero(varies)[::-1]:
                    free = gradient[j] + b[j]
                    step = np.sign(free) * max(abs(free) - l1[j], 0) / (1 + l2[j]) - b[j]
                    b[j] += step
                    gradient -= gram[j] * step
                    largest = max(largest, step**2)
            rows.append(b * y.std() / sd)
        return y.mean() - np.array(rows) @ x.mean(axis=0), np.array(rows)

    return fit


def test_another_column_order_passes_as_loose_and_only_on_request():
    report = parity.check(impl=descent(), precision="glmnet")
    assert report and report.summary["loose"] > 350
    assert "as precise as default glmnet" in str(report)
    assert not parity.check(impl=descent(), k="candy")


@pytest.mark.parametrize(
    "impl, k",
    [
        (descent(multiplier=1.03), SOME),
        (descent(multiplier=0.97), SOME),
        (descent(ddof=1), f"{SOME} and standardize:true"),
        (descent(multiplier=1.001, thresh=1e-20), "candy and alpha:0.5 and " + SOME),
        (descent(thresh=1e-3), "correlated and alpha:0.5"),
    ],
    ids=["3% high", "3% low", "n-1", "exact for another lambda", "too loose"],
)
def test_the_same_solver_with_a_fault_fails_every_case(impl, k):
    assert parity.check(impl=impl, k=k, precision="glmnet").summary.keys() == {"mismatch"}


def test_on_thousands_of_rows_the_divisor_still_shows():
    run = {"k": "ames and alpha:0", "precision": "glmnet"}
    assert parity.check("real", impl=descent(), **run).summary == {"loose": 1}
    assert not parity.check("real", impl=descent(ddof=1), **run)


def test_precision_is_an_option_of_the_command_and_of_the_configuration(cli):
    impl = f"{__file__}:correct"
    arguments = ["check", "--impl", impl, "-k", "warpbreaks and alpha:1", "-j", 1]
    assert cli(*arguments).exit_code == 1
    assert " loose" in cli(*arguments, "--precision", "glmnet", "--json", "r.json").stdout
    assert '"--precision","glmnet"' in Path("r.json").read_text()
    Path("pyproject.toml").write_text('[tool.parity]\nprecision = "glmnet"')
    assert cli(*arguments).exit_code == 0
    with pytest.raises(parity.InputError, match="precision must be exact or glmnet"):
        parity.check(precision="loose")


correct = descent()


@pytest.mark.parametrize("suite", ["core", "path", "multinomial", "cox", "cv"])
def test_default_glmnet_is_faithful(suite):
    report = parity.check(suite, impl="glmnet-default", shard="1/5", jobs=1)
    assert report.summary["faithful"] > len(report.cases) / 2
    assert all("shape (0,)" in case.message for case in report.failures)  # it returned nothing


@pytest.mark.parametrize("name", ["intercepts", "coefs", "dev_ratio", "df", "lambdas"])
def test_a_fault_beside_default_glmnets_numbers_fails(live, name):
    def fit(x, y, **options):
        arrays = live(tight=False).answer(Problem.build(x, y, **options)).arrays
        arrays[name][-1] += 1 if name == "df" else 1e-4
        return arrays

    assert parity.check(impl=fit, k="candy and " + SOME).summary.keys() == {"mismatch"}


@pytest.mark.parametrize("name, small, large", [("cvm", 1.0005, 1.02), ("cvsd", 1.0005, 1.1)])
def test_cv_scores_may_be_as_loose_as_glmnets_and_no_more(tmp_path, name, small, large):
    (suite := tmp_path / "cv.toml").write_text(
        'format = 1\n[[grid]]\nfixture = "rotterdam"\nfolds = 5\nlambda_fractions = [0.5, 0.3]'
    )

    def with_scores(factor):
        def fit(x, y, **options):
            return parity.fit(x, y, **options)

        def cv(x, y, **options):
            return replace(
                found := parity.cv(x, y, **options), **{name: getattr(found, name) * factor}
            )

        fit.cv = cv
        return parity.check(suite, impl=fit, precision="glmnet").summary

    assert (with_scores(small), with_scores(large)) == ({"loose": 1}, {"mismatch": 1})


def test_a_loose_path_must_still_end_by_glmnets_rules():
    def fit(x, y, **options):
        path = parity.fit(x, y, **options)
        return {name: getattr(path, name)[:-1] for name in ("lambdas", "intercepts", "coefs")}

    report = parity.check("path", impl=fit, k="candy and alpha:1", precision="glmnet")
    assert report.summary.keys() <= {"mismatch", "error"}


def test_every_rendering_says_how_far_default_glmnet_is(glmnet, tmp_path):
    report = parity.check(k="core/candy/alpha:1/standardize:true")
    (case,) = report.cases
    loose, exact = (glmnet(X, Y, tight=t, lambdas=case.lambdas) for t in (False, True))
    change = loose.coefs - exact.coefs
    assert case.default_glmnet.coefs == pytest.approx(np.abs(change * X.std(0)).max() / Y.std())
    rms = (change @ X.T).std(axis=1).max() / Y.std()
    assert case.default_glmnet.predictions == pytest.approx(rms)
    report.save(markdown=tmp_path / "r.md", html=tmp_path / "r.html")
    for text in (str(report), *(file.read_text() for file in tmp_path.iterdir())):
        assert "At its default convergence, glmnet is up to" in text


def test_a_recording_without_default_answers_says_so_and_starts_no_r():
    suite = Path(__file__).parents[1] / "stored" / "format-1" / "suite.toml"
    stored = recordings.load(recordings.path_for(suite, "5.0")).answers
    assert not any(key.endswith(recordings.DEFAULT) for key in stored)
    report = parity.check(suite, oracle="recorded", precision="glmnet")
    assert report and "parity record" in str(report)


@pytest.mark.parametrize("own_path", [False, True])
def test_explain_passes_default_glmnets_numbers(glmnet, own_path):
    fit = glmnet(X, Y, tight=False, lambdas=None if own_path else [0.05])
    terms = ["(Intercept)", *(f"V{j + 1}" for j in range(len(NAMES)))]
    coef = dict(zip(terms, [fit.intercepts[-1], *fit.coefs[-1]], strict=True))
    assert parity.explain(coef, x=X, y=Y, lambdas=fit.lambdas[-1]).summary == {"faithful": 1}


def test_a_loose_fit_of_labelled_classes_is_held_to_its_own_predictions():
    def fit(x, y, **options):
        path = parity.fit(x, y, **options)
        return replace(path, intercepts=path.intercepts + 1e-5, dev_ratio=None)

    report = parity.check("binomial", impl=fit, k="esoph and predict:", precision="glmnet")
    assert report.summary.keys() == {"loose"} and "class" in report.cases[0].compared
