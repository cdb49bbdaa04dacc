"""The suites beyond the Gaussian ones: the solver passes them, and planted faults do not."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import parity
from parity.compare.comparison import compare
from parity.compare.standard import Standard
from parity.compare.verdict import judge
from parity.data.suites import load_suites
from parity.oracle.defects import CATALOGUE, applicable
from parity.oracle.source import Oracle
from parity.workflows import builtin

FAMILIES = ["binomial", "poisson", "multinomial", "mgaussian", "cox", "family-objects"]
SUITES = [*FAMILIES, "sparse", "cv", "glmnet-defects"]
# Two Gamma fits without an intercept, on which glmnet's reweighting cycles and says so.
CYCLING = "family-objects/mixed-amounts"
pytestmark = pytest.mark.usefixtures("no_diagnosis")


def test_all_has_every_suite():
    cases = load_suites(["all"])
    assert len(cases) >= 3000
    assert {case.suite for case in cases} == {
        "core",
        "options",
        "path",
        *SUITES,
        "real",
        "large",
        "contract",
    }


@pytest.mark.parametrize("suite", SUITES)
def test_the_solver_passes_on_the_recordings(suite):
    report = parity.check(suite, oracle="recorded", tolerance=1e-7, jobs=1)
    assert report.passed, str(report)
    assert report.summary.keys() <= {"match", "equivalent", "glmnet-off"}
    assert suite == "glmnet-defects" or not any(case.finished for case in report.cases)
    if suite != "glmnet-defects":  # a fault in our call to R would show as a failure of glmnet's
        failed = [case.id for case in report.cases if "glmnet failed" in (case.excuse or "")]
        assert all(name.startswith(CYCLING) for name in failed) and len(failed) <= 2


@pytest.mark.parametrize("suite", SUITES)
def test_the_solver_passes_on_the_older_glmnet(suite):
    shard = None if suite == "glmnet-defects" else "1/7"
    report = parity.check(suite, glmnet="4.1-10", tolerance=1e-7, shard=shard, jobs=1)
    assert report.passed, str(report)
    assert report.summary["match"] > len(report.cases) / 2


def faulty(change):
    """The solver, after `change` has edited the response and the options."""

    def fit(x, y, **options):
        changes = change(y, options)
        return parity.fit(x, changes.pop("y", y), **options | changes)

    return fit


def assert_caught(suite, k, impl):
    report = parity.check(suite, impl=impl, k=k, oracle="recorded", jobs=1)
    assert report.cases and not report.passed
    assert report.summary.keys() == {"mismatch"}, report.summary


@pytest.mark.parametrize("suite", FAMILIES)
@pytest.mark.parametrize(
    "change",
    [
        lambda y, o: {"alpha": 0.5001},
        lambda y, o: {"weights": np.sqrt(o["weights"])},
        lambda y, o: {"offset": 0.999 * o["offset"]},
    ],
    ids=["alpha", "weights", "offset"],
)
def test_small_faults_are_caught_in_every_family(suite, change):
    assert_caught(suite, "alpha:0.5 and weights:uneven and offset: and lambda_fr", faulty(change))


@pytest.mark.parametrize(
    ("suite", "k", "change"),
    [
        ("binomial", "esoph and alpha:0.9", lambda y, o: {"y": y[:, ::-1]}),
        ("poisson", "quine and alpha:0.9", lambda y, o: {"y": y + 0.01}),
        ("multinomial", "mixed and alpha:0.9", lambda y, o: {"y": 2 - y}),
        ("multinomial", "alpha:0.9 and :grouped", lambda y, o: {"type_multinomial": "ungrouped"}),
        ("mgaussian", "alpha:0.9 and response:true", lambda y, o: {"standardize_response": False}),
        ("cox", "alpha:0.9 and efron", lambda y, o: {"cox_ties": "breslow"}),
        ("cox", "celltype", lambda y, o: {"strata": None}),
        ("cox", "heart and alpha:0.9", lambda y, o: {"y": y[:, 1:]}),
        ("family-objects", "birthwt and probit", lambda y, o: {"family": "binomial()"}),
        ("family-objects", "theta_1.25", lambda y, o: {"family": "negative.binomial(1.3)"}),
        ("sparse", "weights:counts and standardize:false", lambda y, o: {"weights": None}),
    ],
)
def test_each_familys_own_faults_are_caught(suite, k, change):
    assert_caught(suite, k, faulty(change))


def with_results(edit_fit=None, edit_cv=None):
    def fit(x, y, **options):
        return (edit_fit or (lambda path: path))(builtin.fit(x, y, **options))

    fit.cv = lambda x, y, **options: (edit_cv or (lambda cv: cv))(parity.cv(x, y, **options))
    return fit


@pytest.mark.parametrize(
    ("k", "edit"),
    [
        ("insurance", lambda cv: replace(cv, cvm=cv.cvm * 1.00001)),
        ("insurance", lambda cv: replace(cv, cvsd=cv.cvsd * np.sqrt(2 / 3))),
        ("candy and alpha:1 and folds", lambda cv: replace(cv, lambda_1se=cv.lambda_min)),
        ("mixed-labels and auc", lambda cv: replace(cv, lambda_min=cv.lambdas[cv.cvm.argmin()])),
        ("relax and folds", lambda cv: replace(cv, relaxed=replace(cv.relaxed, gamma_min=0.3))),
    ],
)
def test_faults_in_cross_validation_are_caught(k, edit):
    assert_caught("cv", k, with_results(edit_cv=edit))


def slightly_off(edit_fit=lambda path: path, edit_cv=None):
    return with_results(lambda path: edit_fit(replace(path, coefs=path.coefs * 1.0001)), edit_cv)


@pytest.mark.parametrize(
    ("suite", "k", "edits"),
    [
        ("cv", "insurance", {"edit_cv": lambda cv: replace(cv, cvm=cv.cvm * 2)}),
        ("cv", "insurance", {"edit_cv": lambda cv: replace(cv, cvm=cv.cvm * np.nan)}),
        ("core", "warpbreaks and alpha:0.5", {"edit_fit": lambda p: replace(p, df=p.df + 1)}),
        ("binomial", "birthwt and predict", {"edit_fit": lambda path: swap_classes(path)}),
    ],
)
def test_accepting_a_small_difference_accepts_no_large_one_behind_it(suite, k, edits, tmp_path):
    known = [{"select": k, "reason": "loose", "max_diff": 1e-3}]
    parity.check(suite, impl=slightly_off(), k=k).save(json=tmp_path / "before.json")
    for accepted in ({"known": known}, {"baseline": tmp_path / "before.json"}):
        assert parity.check(suite, impl=slightly_off(), k=k, **accepted)
        assert not parity.check(suite, impl=slightly_off(**edits), k=k, **accepted)


@pytest.mark.parametrize("suite", ["path", *SUITES])
def test_glmnets_own_coefficients_imply_the_rest_of_its_answer(suite):
    oracle = Oracle(source="recorded")
    for case in load_suites([suite])[::3]:
        problem, queries = case.load()
        reference = oracle.reference(problem, queries, case.origin)
        if not (reference.answer.failure or reference.defects):
            failed = replace(reference, answer=replace(reference.answer, failure="planted"))
            failed = replace(failed, default=None)
            found = judge(compare(Standard.of(problem, failed, 1e-6), reference.answer, queries))
            assert found.verdict == "glmnet-off", (case.id, found)


def test_a_relaxed_fit_that_is_not_refitted_is_caught():
    impl = with_results(edit_fit=lambda path: replace(path, relaxed=path))
    assert_caught("cv", "relax and not folds", impl)


def test_a_candidate_cannot_skip_cross_validation_by_reporting_a_failure():
    impl = with_results(edit_cv=lambda cv: {"failure": "too hard"})
    assert parity.check("cv", impl=impl, k="insurance", jobs=1).summary.keys() == {"error"}


def test_a_candidate_without_cross_validation_is_unsupported():
    report = parity.check("cv", impl=parity.fit, k="insurance", jobs=1)
    assert report.summary.keys() == {"unsupported"}


def swap_classes(path):
    path.family.classes = path.family.classes[::-1]
    return path


def test_swapped_predicted_classes_are_caught():
    assert_caught("binomial", "birthwt and predict", with_results(edit_fit=swap_classes))


def shifted(by):
    """Add `by(coefs)` to all of a column's coefficients, which no prediction can see."""

    def edit(path):
        return replace(path, intercepts=path.intercepts + 3, coefs=path.coefs + by(path.coefs))

    return with_results(edit_fit=edit)


def test_equally_good_multinomial_fits_are_no_false_alarm():
    to_lower_median = shifted(lambda coefs: -np.sort(coefs, axis=2)[..., 1:2])
    k = "cell-types and alpha:1"
    assert parity.check("multinomial", impl=to_lower_median, k=k).summary == {"equivalent": 2}


def test_a_shift_that_the_penalty_can_see_is_caught():
    impl = shifted(lambda coefs: 1e-5 * coefs.any(axis=2, keepdims=True))
    assert_caught("multinomial", "housing and alpha:1 and not lambdas:", impl)


def test_no_defect_excuses_a_candidate_that_is_not_optimal():
    def nudge(path):
        return replace(path, coefs=path.coefs * 1.0001, intercepts=path.intercepts * 1.0001)

    report = parity.check("glmnet-defects", impl=with_results(edit_fit=nudge), jobs=1)
    assert report.summary.keys() == {"mismatch"}


def test_a_defect_excuses_no_drift_that_is_too_flat_for_the_certificate():
    def drift(path):  # across the classes, at the last lambda, where the penalty is faint
        coefs = path.coefs.copy()
        coefs[-1, 3] += 1e-6
        return replace(path, coefs=coefs)

    k = "mixed-classes and grouped"
    assert parity.check("glmnet-defects", k=k, tolerance=1e-7)
    report = parity.check("glmnet-defects", impl=with_results(drift), k=k, tolerance=1e-7)
    assert report.summary == {"mismatch": 1} and report.cases[0].candidate.kkt < 1e-9


def test_every_catalogued_defect_is_documented_and_has_a_case():
    page = (Path(__file__).parents[2] / "docs" / "glmnet-defects.md").read_text(encoding="utf-8")
    problems = [case.load()[0] for case in load_suites(["glmnet-defects"])]
    assert all(f"### {defect.name}\n" in page for defect in CATALOGUE)
    without = {(d.name, d.mended) for d in CATALOGUE if not any(map(d.applies, problems))}
    # These need a matrix of over 50 million entries.
    assert without == {("cox-uncentred", None), ("sparse-large-mean", None)}


@pytest.mark.parametrize("version, old", [("4.1-2", True), ("4.1-8", True), ("5.1", False)])
def test_a_defect_holds_for_a_range_of_releases(version, old):
    (case,) = (
        c
        for c in load_suites(["cox"])
        if c.id == "cox/veteran/family:cox/alpha:1/standardize:true/cox_ties:efron"
    )
    names = {defect.name for defect in applicable(case.load()[0], version)}
    assert ("cox-no-efron" in names, "cox-runaway" in names) == (old, not old)
