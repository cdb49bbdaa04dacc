"""Baselines, known differences, shards and `[tool.parity]`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import parity
from parity.candidates.worker import import_file
from parity.data.suites import fixture
from parity.errors import InputError
from parity.report import json_file
from parity.report.merge import merge

pytestmark = pytest.mark.usefixtures("cli")
SOME = "warpbreaks and not scale:"


def solver(errors=None):
    """A candidate whose lambdas are off by errors[alpha]; None there means unsupported."""

    def fit(x, y, *, alpha, lambdas, standardize):
        if (error := (errors or {}).get(alpha, 0)) is None:
            raise NotImplementedError
        path = parity.fit(x, y, alpha=alpha, lambdas=lambdas * (1 + error), standardize=standardize)
        return path.intercepts, path.coefs

    return fit


def saved(report, name="before.json"):
    report.save(json=name)
    return name


@pytest.mark.parametrize(
    "before, now, change, passes",
    [
        (0, 0, "unchanged", True),
        (0, 0.01, "new", False),
        (0.01, 0.01, "unchanged", True),
        (0.01, 0.02, "worse", False),
        (0.01, -2, "worse", False),  # now an error
        (0.01, 0, "fixed", True),
        (0, None, "no-longer-run", False),
        (0.01, None, "no-longer-run", True),
        (None, 0.01, "new", False),
    ],
)
def test_changes_since_a_baseline(before, now, change, passes):
    baseline = saved(parity.check(impl=solver({0.5: before}), k=SOME))
    report = parity.check(impl=solver({0.5: now}), k=SOME, baseline=baseline)
    assert {case.change for case in report.cases if case.settings["alpha"] == 0.5} == {change}
    assert report.passed == passes


def test_a_case_that_is_gone_fails_unless_k_left_it_out():
    baseline = saved(parity.check(["core", "path"], k="warpbreaks"))
    assert parity.check("core", k="core/warpbreaks", baseline=baseline)
    report = parity.check("core", k="warpbreaks", baseline=baseline)
    assert not report and all(name.startswith("path/") for name in report.baseline.lost)


def test_comparing_fewer_quantities_than_the_baseline_fails():
    baseline = saved(parity.check(k=SOME))
    assert parity.check(impl=solver(), k=SOME, baseline=baseline).baseline.lost


@pytest.mark.parametrize(
    "error, entry, problem",
    [
        (0.01, {}, None),
        (0.01, {"max_diff": 0.1}, None),
        (0.01, {"max_diff": 1e-5}, "failing"),
        (-2, {"max_diff": 0.1}, "failing"),
        (0.01, {"select": f"{SOME} and alpha:0.5 and standardize:true"}, "failing"),
        (-2, {"error": "lambdas must"}, None),
        (-2, {"error": "out of memory"}, "failing"),
        (0.01, {"error": "lambdas must"}, "failing"),
        (0.01, {"error": "lambdas must", "max_diff": 0.1}, None),
        (0, {}, "stale"),
        (0, {"select": "no-such-case"}, "stale"),
        (0, {"select": "alpha:0.5"}, None),  # -k left out cases that may still differ
    ],
)
def test_known_differences(error, entry, problem):
    known = [{"select": f"{SOME} and alpha:0.5", "reason": "ticket 7"} | entry]
    report = parity.check(impl=solver({0.5: error}), k=SOME, known=known)
    assert report.passed if problem is None else problem in report.problems[0]


@pytest.mark.parametrize("entry", [{}, {"reason": " "}, {"reason": "r", "bound": 1}])
def test_a_known_difference_needs_a_reason_and_no_stray_key(entry):
    with pytest.raises(InputError):
        parity.check(known=[{"select": "candy"} | entry])


def test_defaults_come_from_pyproject_and_excuse_only_its_candidate(cli, monkeypatch):
    Path("mine.py").write_text(
        "def fit(x, y, alpha, lambdas):\n    return 0 * lambdas, 0 * lambdas[:, None] * x[0]"
    )
    Path("pyproject.toml").write_text(
        '[tool.parity]\nimpl = "mine.py:fit"\ntolerance = 1e-5\n'
        'known = [{ select = "warpbreaks", reason = "a start" }]'
    )
    Path("docs").mkdir()
    monkeypatch.chdir("docs")
    done = cli("check", "-k", SOME)
    assert done.exit_code == 0 and "known" in done.stdout and "tolerance 1e-05" in done.stdout
    Path("other.py").write_text(Path("../mine.py").read_text())
    assert cli("check", "-k", SOME, "--impl", "other.py:fit", "-j", 1).exit_code == 1


@pytest.mark.parametrize("spec", ["configured:fit", "configured.py:fit"])
def test_defaults_excuse_no_other_function(monkeypatch, spec):
    Path("configured.py").write_text(
        "def fit(x, y, alpha, lambdas):\n    return 0 * lambdas, 0 * lambdas[:, None] * x[0]"
    )
    Path("pyproject.toml").write_text(
        f'[tool.parity]\nimpl = "{spec}"\ntimeout = 5\n'
        'known = [{ select = "warpbreaks", reason = "a start" }]'
    )
    monkeypatch.setitem(sys.modules, "configured", None)
    assert parity.check(impl=import_file("configured", Path("configured.py").resolve()).fit, k=SOME)
    assert not parity.check(impl=solver({0.5: 0.01}), k=SOME)


def test_the_configured_baseline_is_not_about_your_own_data():
    saved(parity.check(k=SOME))
    Path("pyproject.toml").write_text('[tool.parity]\nbaseline = "before.json"')
    x, y, _ = fixture("warpbreaks")
    assert parity.check(x=x, y=y, alpha=1, standardize=True)


def test_an_empty_impl_is_not_the_built_in_solver(cli):
    done = cli("check", "--impl", "", "-k", SOME)
    assert done.exit_code == 2 and "unknown implementation" in done.stderr


def mislabelled(factor, label=1.00001, length=None):
    """A candidate with its coefficients times `factor`, and its stated lambdas times `label`."""

    def fit(x, y, *, alpha, lambdas, standardize):
        intercepts, coefs = solver()(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize)
        path = {"intercepts": intercepts, "coefs": coefs * factor, "lambdas": lambdas * label}
        return {name: values[:length] for name, values in path.items()}

    return fit


def test_a_known_difference_in_the_lambdas_bounds_the_coefficients_too():
    known = [{"select": SOME, "reason": "rounded lambdas", "max_diff": 1e-4}]
    assert parity.check(impl=mislabelled(1), k=SOME, known=known)
    assert not parity.check(impl=mislabelled(2), k=SOME, known=known)
    assert not parity.check(impl=mislabelled(1, length=1), k=SOME, known=known)


@pytest.mark.parametrize("fault", [{"factor": 2}, {"factor": 1, "length": 2}])
def test_a_larger_failure_in_the_baseline_hides_no_new_one_in_the_lambdas(fault):
    baseline = saved(parity.check(impl=mislabelled(**fault, label=1), k=SOME))
    assert parity.check(impl=mislabelled(**fault, label=1), k=SOME, baseline=baseline)
    assert not parity.check(impl=mislabelled(**fault), k=SOME, baseline=baseline)


@pytest.mark.usefixtures("no_diagnosis")
def test_a_failure_where_glmnet_has_no_answer_can_get_worse():
    def off_by(error):
        def fit(x, y, **options):
            path = parity.fit(x, y, **options)
            return path.intercepts, path.coefs * (1 + error)

        return fit

    cases = {"k": "veteran and efron and not lambdas:", "glmnet": "4.1-10"}
    baseline = saved(parity.check("cox", impl=off_by(1e-4), **cases))
    for error, change in (1e-4, "unchanged"), (1, "worse"):
        report = parity.check("cox", impl=off_by(error), baseline=baseline, **cases)
        assert {case.change for case in report.cases} == {change}


def test_fixing_a_known_difference_loses_no_coverage():
    known = [{"select": SOME, "reason": "rounded lambdas"}]
    baseline = saved(parity.check(impl=mislabelled(1), k=SOME, known=known))
    assert parity.check(impl=solver(), k=SOME, baseline=baseline)


@pytest.mark.parametrize(
    "arguments",
    [
        "check --json mine.toml",
        "check --impl mine.py:fit --html mine.py",
        "check --baseline before.json --markdown before.json",
        "report before.json --junit before.json",
        "report before.json --json out --markdown ./out",
    ],
)
def test_a_report_replaces_no_input_and_no_other_report(cli, arguments):
    saved(parity.check(k=SOME))
    Path("mine.toml").write_text('include = ["core"]')
    Path("mine.py").write_text("from parity import fit")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    assert cli(*arguments.split()).exit_code == 2
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_a_report_to_standard_output_keeps_the_log_that_it_goes_to():
    Path("log").write_text("earlier\n")
    code = "from parity.cli.main import main; main()"
    arguments = ["report", saved(parity.check(k=SOME)), "--junit", "/dev/stdout"]
    with Path("log").open("a") as log:
        subprocess.run([sys.executable, "-c", code, *arguments], stdout=log, check=True)
    text = Path("log").read_text()
    assert text.startswith("earlier\n<?xml") and "PASS" in text


def test_a_misspelt_default_is_refused(cli):
    Path("pyproject.toml").write_text("[tool.parity]\ntolerence = 1e-9")
    done = cli("check")
    assert done.exit_code == 2 and "tolerence" in done.stderr


def test_merged_shards_are_the_whole_run():
    options = {
        "impl": solver({0.5: 0.01, 0.1: None, 1: 0.3}),
        "k": SOME,
        "baseline": saved(parity.check(impl=solver(), k=SOME)),
        "known": [{"select": f"{SOME} and alpha:{a}", "reason": "r"} for a in (0, 1)],
    }
    shards = [saved(parity.check(shard=f"{k}/3", **options), f"{k}.json") for k in (3, 1, 2)]
    whole = parity.check(**options)
    assert merge([json_file.load(Path(name)) for name in shards]) == whole
    assert len(whole.problems) == 3


@pytest.mark.parametrize(
    "files, status, message",
    [
        ("a b", 0, ""),
        ("a", 2, "2/2 is missing"),
        ("a a b", 2, "twice"),
        ("a tighter", 2, "different runs"),
        ("a later", 2, "different runs"),
    ],
)
def test_report_takes_only_a_whole_run(cli, monkeypatch, files, status, message):
    saved(parity.check(k=SOME, shard="1/2"), "a")
    saved(parity.check(k=SOME, shard="2/2"), "b")
    saved(parity.check(k=SOME, shard="2/2", tolerance=1e-7), "tighter")
    monkeypatch.setenv("GITHUB_SHA", "another")
    saved(parity.check(k=SOME, shard="2/2"), "later")
    done = cli("report", *files.split())
    assert done.exit_code == status and message in done.stderr


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda text: text[: len(text) // 2], "not a whole parity report"),
        (lambda text: text.replace('"format":1', '"format":2'), "upgrade"),
        (
            lambda text: text.replace('"verdict":"mismatch","max', '"verdict":"match","max'),
            "edited",
        ),
        (lambda text: json.dumps(json.loads(text) | {"cases": [], "summary": {}}), "edited"),
        (lambda text: "[]", "not a whole parity report"),
    ],
)
def test_a_damaged_report_is_refused(cli, damage, message):
    file = Path(saved(parity.check(impl=solver({0.5: 0.01}), k=SOME)))
    assert cli("report", file).exit_code == 1
    file.write_text(damage(file.read_text()))
    for done in (cli("report", file), cli("check", "--baseline", file)):
        assert done.exit_code == 2 and message in done.stderr


def test_the_drift_between_two_glmnet_releases():
    report = parity.check(impl="glmnet@4.1-10", k=SOME, jobs=1)
    assert report.summary.keys() == {"match"}
