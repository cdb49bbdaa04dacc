"""The main job, end to end."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import parity
from parity.files import FIXTURES

CANDY = ["--data", FIXTURES / "data" / "candy.csv", "--response", "winpercent"]
GAUSSIAN_SUITES = ["core", "options", "path"]


@pytest.mark.parametrize("glmnet", ["5.0", "4.1-10"])
@pytest.mark.parametrize("suite", GAUSSIAN_SUITES)
def test_the_solver_agrees_with_live_glmnet(suite, glmnet):
    report = parity.check(suite, oracle="live", glmnet=glmnet, tolerance=1e-8, jobs=1)
    assert report.passed, str(report)
    assert (report.oracle.source, report.oracle.glmnet) == ("live", glmnet)
    assert report.summary.keys() <= {"match", "equivalent", "glmnet-off"}
    assert all("glmnet defect" in case.excuse for case in report.cases if case.excuse)


def test_the_main_job_needs_no_r(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PARITY_CACHE_DIR", str(tmp_path / "empty"))
    done = cli("check", "--json", "report.json")
    assert done.exit_code == 0 and "recorded" in done.stdout
    assert len(done.stdout.splitlines()) <= 24 and not (tmp_path / "empty" / "r").exists()
    saved = json.loads(Path("report.json").read_text())
    assert saved["format"] == 1 and saved["summary"]["match"] >= 400
    assert saved["oracle"].items() >= {"source": "recorded", "glmnet": "5.0"}.items()
    assert saved["cases"][0].keys() >= {"id", "settings", "verdict", "max_diff", "causes"}


def exact(x, y, alpha, lambdas, standardize, **options):
    path = parity.fit(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize, **options)
    return path.intercepts, path.coefs


def n_minus_1(x, y, *, alpha, lambdas, standardize):
    scale = np.where(standardize & (np.ptp(x, axis=0) > 0), x.std(axis=0, ddof=1), 1)
    intercepts, coefs = exact(x / scale, y, alpha, lambdas, False)
    return intercepts, coefs / scale


def no_response_scaling(x, y, *, alpha, lambdas, standardize):
    return exact(x, y, alpha, lambdas, standardize, family="gaussian()")


def lambda_error(x, y, *, alpha, lambdas, standardize):
    return exact(x, y, alpha, lambdas * 1.0001, standardize)


def swapped_columns(x, y, *, alpha, lambdas, standardize):
    intercepts, coefs = exact(x, y, alpha, lambdas, standardize)
    return intercepts, coefs[:, [1, 0, *range(2, x.shape[1])]]


def not_a_number(x, y, *, alpha, lambdas, standardize):
    intercepts, coefs = exact(x, y, alpha, lambdas, standardize)
    coefs[-1, -1] = np.nan
    return intercepts, coefs


@pytest.mark.parametrize(
    "fault, verdict, affected",
    [
        (n_minus_1, "mismatch", lambda settings: settings["standardize"]),
        (no_response_scaling, "mismatch", lambda settings: settings["alpha"] < 1),
        (lambda_error, "mismatch", lambda settings: True),
        (swapped_columns, "mismatch", lambda settings: True),
        (not_a_number, "error", lambda settings: True),
    ],
)
@pytest.mark.usefixtures("no_diagnosis")
def test_a_planted_fault_fails_just_where_it_acts(fault, verdict, affected):
    report = parity.check(impl=fault, k="candy and not scale_lambda")
    assert not report and report.exit_status == 1
    for case in report.cases:
        assert case.verdict == (verdict if affected(case.settings) else "match"), case.id


def test_the_rerun_command_shows_the_failure_side_by_side(cli):
    failed = cli(
        "check", "--impl", f"{__file__}:lambda_error", "-k", "mtcars and alpha:0.5", "-j", 1
    )
    assert failed.exit_code == 1
    command = next(line for line in failed.stdout.splitlines() if " parity check " in line)
    again = cli(*shlex.split(command)[1:])
    assert again.exit_code == 1 and "1 of 1 case failing" in again.stdout
    assert again.stdout.count("(Intercept)") >= 3 and "KKT residual" in again.stdout


def unsupported(x, y, **options):
    raise NotImplementedError("not yet")


def test_a_run_that_compares_nothing_fails(cli):
    assert parity.check(impl=unsupported, k="candy").problems == [
        "nothing was compared with glmnet"
    ]
    done = cli("check", "-k", "no-such-case")
    assert done.exit_code == 1 and "nothing was compared" in done.stdout


def test_a_candidate_that_only_hangs_is_given_up_on(cli):
    Path("slow.py").write_text("import time\ndef fit(x, y, **options): time.sleep(99)")
    report = parity.check(impl="slow.py:fit", timeout=0.1, jobs=1)
    assert report.summary == {"error": len(report.cases)}
    assert sum("no answer within" in case.message for case in report.cases) == 3


def test_results_do_not_depend_on_jobs():
    one, two = (parity.check(impl=f"{__file__}:n_minus_1", k="mtcars", jobs=j) for j in (1, 2))
    assert one == two


@pytest.mark.parametrize("arguments", [["--impl", f"{__file__}:n_minus_1", "-k", "mtcars"], []])
@pytest.mark.parametrize("threshold", ["_MUCH", "_SLOW"], ids=["from the start", "taking over"])
def test_processes_give_the_report_of_one_job(cli, monkeypatch, arguments, threshold):
    monkeypatch.setattr(f"parity.workflows.run.{threshold}", 0)
    for jobs in (1, 2):
        cli("check", *arguments, "-j", jobs, "--json", f"{jobs}.json")
    assert Path("1.json").read_text() == Path("2.json").read_text()


def test_jobs_share_their_patience(cli):
    Path("slow.py").write_text("import time\ndef fit(x, y, **options): time.sleep(99)")
    cli("check", "--impl", "slow.py:fit", "--timeout", 0.1, "-j", 3, "--json", "report.json")
    cases = json.loads(Path("report.json").read_text())["cases"]
    assert 3 <= sum("no answer within" in case["message"] for case in cases) <= 5


@pytest.mark.parametrize(
    "code, message",
    [
        ("import no_such_package", "No module named 'no_such_package'"),
        ("import os\ndef fit(x, y, **options): os.kill(os.getppid(), 9)", "process was killed"),
    ],
)
def test_a_process_that_cannot_go_on_ends_the_run(cli, monkeypatch, code, message):
    monkeypatch.setattr("parity.workflows.run._MUCH", 0)
    Path("mine.py").write_text(code)
    done = cli("check", "--impl", "mine.py:fit", "-j", 2)
    assert done.exit_code == 2 and message in done.stderr and "Traceback" not in done.stderr


def test_a_users_table_is_swept_against_live_r(cli):
    done = cli("check", *CANDY, "--json", "report.json")
    assert done.exit_code == 0 and "(live)" in done.stdout and "baseline FALSE" in done.stderr
    assert json.loads(Path("report.json").read_text())["summary"] == {"match": 6}


def test_the_rerun_command_keeps_the_users_table(cli):
    impl = f"{__file__}:lambda_error"
    failed = cli(
        "check", *CANDY, "--drop", "bar", "--lambda", 1, "--no-standardize", "--impl", impl
    )
    command = next(line for line in failed.stdout.splitlines() if " parity check " in line)
    again = cli(*shlex.split(command)[1:])
    assert "1 of 1 case failing" in again.stdout and "barTRUE" not in again.stdout


def test_arrays_and_frames_can_be_checked():
    frame = pd.read_csv(FIXTURES / "data" / "warpbreaks.csv")
    assert parity.check(data=frame, response="breaks", alpha=0.5, jobs=1).summary == {"match": 2}
    x, y = frame.drop(columns="breaks"), frame["breaks"]
    assert not parity.check(x=x, y=y, impl=lambda_error, alpha=0.5, standardize=True)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["no-such-suite"], "no-such-suite"),
        (["mine.py:fit"], "use --impl"),
        (["--impl", "nonsense"], "unknown implementation"),
        (["--impl", "missing.py:fit"], "no file missing.py"),
        (["--impl", "x" * 300 + ".py:fit"], "too long"),
        (["--tolerance", "nan"], "tolerance"),
        (["--tolerance", "inf"], "tolerance"),
        (["--timeout", "0"], "timeout"),
        (["--shard", "0/2"], "shard"),
        (["--glmnet", "five"], "not a glmnet version"),
        (["--alpha", "0.5"], "--data"),
        (["core", *CANDY], "not both"),
        (["--baseline", "missing.json"], "missing.json"),
    ],
)
def test_bad_usage_is_exit_2(cli, arguments, message):
    done = cli("check", *arguments)
    assert done.exit_code == 2 and message in done.stderr


@pytest.mark.parametrize(
    "rows, extra, message",
    [
        ("1,2,1\n2,NaN,1\n4,1,2\n", [], "'a'"),
        ("1,2,1\n2,Inf,1\n4,1,2\n", [], "'a'"),
        ("1,2,1\n1,3,1\n1,1,2\n", [], "constant"),
        ("1,2,1\n2,3,-1\n4,1,2\n", ["--weights", "b"], "weights"),
    ],
)
def test_bad_data_names_its_cause(cli, rows, extra, message):
    Path("bad.csv").write_text("out,a,b\n" + rows)
    done = cli("check", "--data", "bad.csv", "--response", "out", *extra)
    assert done.exit_code == 2 and message in done.stderr.splitlines()[-1]


def overstated(factor):
    def fit(x, y, **options):
        path = parity.fit(x, y, **options)
        return replace(path, coefs=path.coefs * factor, dev_ratio=path.dev_ratio * 100)

    return fit


@pytest.mark.parametrize(
    "suite, k, factor, words",
    [
        ("core", "warpbreaks and alpha:1", 1.0001, "; dev_ratio by"),
        ("glmnet-defects", "awkward-survival and spike", 1, ", and should be 0."),
        ("glmnet-defects", "awkward-survival and spike", 1.0001, "its values are no guide"),
        ("core", "candyy", 1, "-k selects no case"),
    ],
)
def test_a_failure_says_what_it_was_measured_against(suite, k, factor, words):
    assert words in str(parity.check(suite, impl=overstated(factor), k=k))


def test_a_masked_coefficient_is_no_answer():
    def fit(x, y, *, alpha, lambdas, standardize):
        path = parity.fit(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize)
        return path.intercepts, np.ma.masked_greater(path.coefs, -np.inf)

    report = parity.check(impl=fit, k="warpbreaks and not scale:")
    assert not report and "masked" in report.failures[0].message


def test_an_error_that_is_not_unicode_can_be_saved(tmp_path):
    def fit(x, y, *, alpha, lambdas, standardize):
        raise OSError(b"caf\xe9".decode(errors="surrogateescape"))

    parity.check(impl=fit, k="warpbreaks and not scale:").save(json=tmp_path / "report.json")
    assert "caf\\udce9" in json.loads((tmp_path / "report.json").read_text())["cases"][0]["message"]


@pytest.mark.filterwarnings("error")
def test_coefficients_that_diverged_fail_without_a_warning():
    def fit(x, y, *, alpha, lambdas, standardize):
        return np.full(len(lambdas), 1e308), np.full((len(lambdas), x.shape[1]), -1e308)

    assert parity.check(impl=fit, k="warpbreaks and not scale:").summary.keys() == {"mismatch"}
