"""Problems on which glmnet cannot converge tightly, so that its answer is finished."""

import time
from dataclasses import replace

import numpy as np
import pytest

import parity
from parity.candidates.hosts import InProcess
from parity.cli import progress
from parity.compare.comparison import compare
from parity.compare.standard import Standard
from parity.compare.verdict import judge
from parity.data.suites import load_suites
from parity.files import FIXTURES
from parity.model.families import known
from parity.oracle.source import Oracle
from parity.workflows import builtin

pytestmark = pytest.mark.usefixtures("no_diagnosis")


@pytest.mark.parametrize("suite, shard", [(s, f"{k}/2") for s in ("real", "large") for k in (1, 2)])
def test_the_solver_passes_on_the_recordings(suite, shard):
    report = parity.check(suite, oracle="recorded", shard=shard, jobs=1)
    assert report.passed, str(report)
    assert report.summary["match"] >= len(report.cases) - 2


def test_real_has_every_family():
    families = {known(case.settings["family"]).name for case in load_suites(["real"])}
    assert families >= {"gaussian", "binomial", "poisson", "multinomial", "mgaussian", "cox"}


def high_lambda(x, y, **options):
    path = parity.fit(x, y, **options | {"lambdas": options["lambdas"] * 1.001})
    return path.intercepts, path.coefs


def along_the_flattest_direction(x, y, **options):
    path = parity.fit(x, y, **options)
    active = path.coefs[-1] != 0
    sd = x[:, active].std(axis=0)
    flattest = np.linalg.eigh(np.corrcoef(x[:, active].T))[1][:, 0]
    change = 1e-3 * flattest / np.abs(flattest).max() / sd * path.family.eta_unit
    path.coefs[-1, active] += change
    path.intercepts[-1] -= x[:, active].mean(axis=0) @ change
    return path.intercepts, path.coefs


@pytest.mark.parametrize("impl", [high_lambda, along_the_flattest_direction])
@pytest.mark.parametrize("k", ["meats", "cells", "ames"])
def test_a_small_fault_fails(impl, k):
    report = parity.check("real", impl=impl, k=f"{k} and alpha:0.5 and standardize:true")
    assert report.summary == {"mismatch": 1}


def test_a_table_of_near_duplicate_columns_gets_a_verdict_at_every_lambda():
    table = {
        "data": FIXTURES / "data" / "meats.csv",
        "response": "water",
        "drop": ["fat", "protein"],
    }
    report = parity.check(**table, alpha=1, standardize=True)
    (case,) = report.cases
    assert case.verdict == "match" and len(case.diffs) == 8 and case.finished.moved.coefs > 0.1


def test_an_answer_with_more_residual_than_its_thresh_implies_is_not_finished():
    (case,) = (c for c in load_suites(["real"]) if c.id == "real/ames/alpha:0.5/standardize:true")
    problem, queries = case.load()
    reference = Oracle().reference(problem, queries, case.origin)
    arrays = reference.answer.arrays  # as if glmnet minimised another objective than ours
    other = replace(reference.answer, arrays=arrays | {"coefs": arrays["coefs"] * 1.01})
    standard = Standard.of(problem, replace(reference, answer=other), 1e-6)
    found = judge(compare(standard, InProcess(builtin.fit).answer(problem)))
    assert (found.verdict, found.excuse) == ("glmnet-off", None)


def test_what_follows_from_finished_coefficients_is_checked():
    def fit(x, y, **options):
        path = parity.fit(x, y, **options)
        return replace(path, dev_ratio=path.dev_ratio + 1e-4)

    (case,) = parity.check("real", impl=fit, k="meats and alpha:0.5").cases
    assert case.finished and case.differing == ["dev_ratio"]


def test_long_work_shows_the_time_left(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_FOR", 0.01)
    monkeypatch.setattr(progress, "_LOG_EVERY", 0.01)
    with progress.progress("Checking", guess=600) as update:
        shown = ""
        for done, wanted in ((0, "0 of 4 cases, "), (1, "1 of 4 cases, ")):
            update(done, 4)
            while wanted not in shown:
                time.sleep(0.01)
                shown += capsys.readouterr().err
    assert "about 10 min left" in shown and shown.endswith(" left\n")
