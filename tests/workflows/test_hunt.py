"""`parity hunt`: planted faults are found, shrunk and written down, with no false alarm."""

import json
import re
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import planted_faults
import pytest
from planted_faults import FAULTS, correct

import parity
from parity.compare.solution import Solution
from parity.data.suites import load_suites
from parity.model.certificate import certify
from parity.model.queries import Queries
from parity.oracle.source import Oracle
from parity.workflows.hunt.draw import EVERY_FAMILY, draw
from parity.workflows.hunt.examiner import Examiner
from parity.workflows.hunt.python_script import python_script
from parity.workflows.hunt.r_script import r_script
from parity.workflows.hunt.relations import RELATIONS
from parity.workflows.hunt.specimen import Specimen
from parity.workflows.hunt.suite_file import suite_files
from parity.workflows.hunt.support import learn
from parity.workflows.implementations import resolve

pytestmark = pytest.mark.usefixtures("cli")
PLANTED = planted_faults.__file__


@pytest.fixture
def one_r(live, monkeypatch):
    """Every hunt uses the R that is already running, and a busy machine cuts no shrinking short."""
    monkeypatch.setattr("parity.workflows.hunt.shrink.SECONDS", np.inf)
    monkeypatch.setattr(Oracle, "live", lambda _: (live().start(), live())[1])


def examiner(impl="builtin"):
    return Examiner(resolve(impl, "5.0").host(), Oracle(source="live"), 1e-6)


@pytest.fixture(scope="module")
def drawn():
    supports = learn(examiner().ask, EVERY_FAMILY)
    return [draw(np.random.default_rng([1, number]), supports) for number in range(300)]


def rich(drawn):
    """Small specimens that between them have every family and option."""
    seen, chosen = set(), []
    for s in sorted(drawn, key=lambda s: -len(s.options)):
        marks = {*s.options, (s.family, s.y.shape[1:] > (2,)), s.sparse}
        if s.x.size < 400 and len(s.x) > 4 * s.x.shape[1] and marks - seen:
            seen |= marks
            chosen.append(s)
    return chosen


def exit_of(script, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", [str(script), *arguments])
        patch.setattr(sys, "path", list(sys.path))
        try:
            runpy.run_path(str(script))
        except SystemExit as stop:
            return stop.code
    return None


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.__name__)
@pytest.mark.usefixtures("no_diagnosis")
def test_a_fault_that_core_misses_is_found_once_and_shrunk(fault, one_r):
    assert parity.check("core", impl=fault)
    hunt = parity.hunt(fault, cases=40 if fault is planted_faults.tied_times else 200, sample=0)
    assert not hunt and hunt.exit_status == 1
    (found,) = hunt.findings
    assert np.all(np.array(found.case.shape) <= FAULTS[fault])
    assert not parity.check(found.suite, impl=fault)
    assert parity.check(found.suite)
    assert "differs from glmnet" in exit_of(found.folder / "reproduce.py")
    assert exit_of(found.folder / "reproduce.py", "parity:fit") is None


def test_the_builtin_solver_passes_in_every_family(one_r):
    hunt = parity.hunt(cases=400, sample=0.02)
    assert hunt and hunt.cases == 400 and not Path("parity-hunt").exists()
    assert set(hunt.families) == set(EVERY_FAMILY)
    assert hunt.against_glmnet > 20 and hunt.related > 50
    assert hunt.counts["match"] + hunt.counts.get("equivalent", 0) > 380


def test_the_command_reproduces_a_fault_of_state_in_new_processes(cli):
    taken = Path("out/seed-0-problem-3")
    taken.mkdir(parents=True)
    (taken / "finding.toml").write_text("mine")
    impl = f"{PLANTED}:stale_cache"
    done = cli("hunt", "--impl", impl, "--cases", 10, "--out", "out", "--json", "report.json")
    assert done.exit_code == 1 and "2 calls in a row" in done.output
    assert "disagree with each other on" in done.output
    assert (taken / "finding.toml").read_text() == "mine"
    assert json.loads(Path("report.json").read_text())["summary"]["mismatch"] == 1
    again = re.search(r"again +parity (.*)", done.output)[1].split()
    assert cli(*again, "--jobs", 4).exit_code == 1
    script = Path(again[1]).with_name("reproduce.py").absolute()
    run = subprocess.run([sys.executable, script], cwd="out", capture_output=True, text=True)
    assert run.returncode == 1 and "differs from glmnet in" in run.stderr


def test_a_seed_replays_whatever_the_jobs_or_the_time():
    def problems(**options):
        hunt = parity.hunt(correct, sample=0, **options)
        return [(case.id, case.shape, case.settings) for case in hunt.report.cases]

    timed = problems(seconds=0.3, seed=5)
    assert timed == problems(cases=len(timed), seed=5, jobs=3)
    assert problems(cases=10, seed=5) != problems(cases=10, seed=6)


def test_a_finding_replays_too(one_r):
    runs = [parity.hunt(planted_faults.square, cases=60, sample=0).findings[0] for _ in range(2)]
    first, second = ({f.name: f.read_text() for f in run.folder.iterdir()} for run in runs)
    assert first == second and runs[0].folder != runs[1].folder


def test_two_faults_are_two_findings_and_a_crash_is_one(one_r):
    def fit(x, y, *, alpha, lambdas, standardize, weights):
        if x.shape[1] == 2:
            raise IndexError(f"no room for {len(y)} rows")
        options = {"alpha": alpha, "lambdas": lambdas, "standardize": standardize}
        return planted_faults.zero_weights(x, y, weights=weights, **options)

    findings = parity.hunt(fit, cases=150, sample=0).findings
    assert sorted(found.case.verdict for found in findings) == ["error", "mismatch"]


def test_a_fault_of_one_family_is_not_shrunk_into_that_of_another(one_r):
    def fit(x, y, *, family, alpha, lambdas):
        path = parity.fit(x, y, family, alpha, lambdas * (2 if family == "binomial" else 1))
        return path.intercepts + (family == "gaussian"), path.coefs

    (found,) = parity.hunt(fit, family="binomial", cases=10, sample=0).findings
    assert found.case.settings["family"] == "binomial"


def test_one_cause_in_two_families_is_one_finding(one_r):
    def fit(x, y, *, family, lambdas):
        path = parity.fit(x, y, family, lambdas=lambdas * 2)
        return path.intercepts, path.coefs

    (found,) = parity.hunt(fit, family=["gaussian", "poisson"], cases=16, sample=0).findings
    assert found.case.causes == ["lambda-scale"]


@pytest.mark.parametrize("quantity", ["link", "gamma_0", "cvsd"])
def test_faults_in_predictions_relaxed_fits_and_cv_are_found(one_r, rscript, quantity):
    def fit(x, y, *, lambdas, relax):
        path = parity.fit(x, y, lambdas=lambdas, relax=relax)
        found = {"intercepts": path.intercepts, "coefs": path.coefs}
        if quantity == "link":
            found["predict"] = lambda x, s, type: path.predict(x, s, type) * 1.01
        if quantity == "gamma_0":
            found["interpolate"] = lambda s, gamma=1: path.interpolate(s, max(gamma, 0.1))
        return found

    def cv(x, y, *, lambdas, foldid):
        return replace(
            scores := parity.cv(x, y, lambdas=lambdas, foldid=foldid), cvsd=2 * scores.cvsd
        )

    fit.cv = cv if quantity == "cvsd" else None
    (found,) = parity.hunt(fit, cases=120, sample=0).findings
    assert quantity in found.case.differing and found.case.shape[1] == 1
    assert not parity.check(found.suite, impl=fit) and parity.check(found.suite)
    assert rscript((found.folder / "reproduce.R").read_text())


def test_a_finding_names_its_cause(one_r):
    def fit(x, y, *, alpha, lambdas, standardize):
        halved = lambdas / 2 if x.shape[1] % 2 else lambdas
        return correct(x, y, alpha=alpha, lambdas=halved, standardize=standardize)

    hunt = parity.hunt(fit, cases=20, sample=0)
    assert [found.case.causes for found in hunt.findings] == [["lambda-scale"]]
    assert [finding.causes for finding in hunt.report.findings] == [["lambda-scale"]]


def test_a_wrong_summary_is_found_in_the_first_problems(one_r):
    def fit(x, y, *, alpha, lambdas, standardize):
        intercepts, coefs = correct(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize)
        return {"intercepts": intercepts, "coefs": coefs, "df": 1 + (coefs != 0).sum(axis=1)}

    assert parity.hunt(fit, cases=3, sample=0).findings[0].case.worst.term == "df"


def test_only_what_the_candidate_takes_is_drawn():
    def fit(x, y, *, family, alpha, lambdas, weights):
        if family not in ("gaussian", "poisson") or (family == "poisson" and alpha > 0):
            raise NotImplementedError
        x = np.asarray(x, dtype=float)  # which raises on a sparse x
        return parity.fit(x, y, family, alpha, lambdas, weights=weights)

    hunt = parity.hunt(fit, cases=100, sample=0)
    assert hunt and set(hunt.families) == {"gaussian", "poisson"}
    assert "unsupported" not in hunt.counts
    assert any("weights" in case.settings for case in hunt.report.cases)


def test_a_hunt_that_compared_nothing_fails():
    def picky(x, y, *, alpha, lambdas, standardize):
        if x.shape != (30, 3):  # it takes the probes, and nothing else
            raise NotImplementedError
        return correct(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize)

    for hunt in (parity.hunt(correct, family="cox", cases=5), parity.hunt(picky, cases=5)):
        assert hunt.exit_status == 1 and str(hunt).endswith("nothing was compared with glmnet")


def test_a_missing_oracle_is_exit_3(cli, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("PARITY_CACHE_DIR", "file/cache")
    assert cli("hunt", "--family", "gaussian", "--cases", 5).exit_code == 3
    with pytest.raises(parity.OracleUnavailable):
        parity.hunt(planted_faults.lone_column, cases=100, sample=0)


@pytest.mark.parametrize(
    "flag, value, named",
    [
        ("--cases", 0, "cases"),
        ("--seconds", "nan", "seconds"),
        ("--seed", -1, "seed"),
        ("--sample", 2, "sample"),
        ("--family", "gauss", "unknown family"),
        ("--out", f"{PLANTED}/out", "not a writable folder"),
    ],
)
def test_bad_usage_is_refused(cli, flag, value, named):
    done = cli("hunt", flag, value)
    assert done.exit_code == 2 and named in done.output


def test_the_screen_sees_through_a_small_residual_on_collinear_columns(one_r):
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 40))
    options = {"alpha": 1.0, "standardize": True, "lambdas": np.zeros(1)}
    specimen = Specimen(np.column_stack([a, a + 0.01 * b]), a + noise, options)

    def drifting(x, y, *, alpha, lambdas, standardize):
        intercepts, coefs = correct(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize)
        drift = 1e-4 * np.linalg.svd(x - x.mean(axis=0))[2][-1]
        return intercepts - drift @ x.mean(axis=0), coefs + drift

    examined = examiner(drifting).examine(specimen)
    assert examined.fields["candidate"].kkt < 1e-8 and examined.failed


def test_a_difference_that_double_precision_cannot_decide_is_no_finding(one_r):
    def refusing(x, y, *, family, alpha, lambdas):
        raise ArithmeticError

    x = np.arange(12.0)[:, None]
    options = {"family": "binomial", "alpha": 1.0, "lambdas": np.zeros(1)}
    separated, mixed = (Specimen(x, 1.0 * y, options) for y in (x[:, 0] > 5, x[:, 0] % 2))
    assert examiner(refusing).examine(separated).verdict == "undecided"
    assert examiner(refusing).examine(mixed).failed


def test_a_path_that_glmnet_ends_by_counting_dust_is_no_finding(one_r):
    a = np.array([0.2786366470866341, 2.1888446443663057, 1.6347105352572004])
    options = {"nlambda": 6, "dfmax": 1}
    specimen = Specimen(np.column_stack([a, 2 * a]), np.array([0.0, 0, 1]), options)
    assert not examiner().examine(specimen, sampled=True).failed


@pytest.mark.parametrize("name", RELATIONS)
def test_each_relation_carries_an_optimum_to_an_optimum(name, drawn):
    rng, asker = np.random.default_rng(0), examiner()
    plain = [s for s in drawn if "lambdas" in s.options and s.options["lambdas"].min() > 0]
    twins = [(s, twin) for s in plain if (twin := RELATIONS[name](rng, s))][:25]
    assert twins
    for specimen, twin in twins:
        answer = asker.ask(specimen)
        stacked = specimen.problem.stack(answer.intercepts, answer.coefs)
        expected = twin.expected(Solution(answer.lambdas, *stacked))
        assert certify(twin.specimen.problem, *vars(expected).values()).kkt.max() < 1e-8


def test_the_written_files_state_the_same_problem(drawn, rscript, one_r):
    specimens, oracle = rich(drawn), Oracle()
    references = [oracle.reference(s.problem, Queries()) for s in specimens]
    for number, (specimen, reference) in enumerate(zip(specimens, references, strict=True)):
        for name, text in suite_files([specimen]).items():
            Path(name).write_text(text)
        problem, _ = load_suites(["finding.toml"])[0].load()
        np.testing.assert_array_equal(problem.y, specimen.problem.y)
        np.testing.assert_equal(vars(problem.options), vars(specimen.problem.options))
        assert type(problem.x) is type(specimen.problem.x)
        assert not (problem.x != specimen.problem.x).sum()
        Path(f"{number}.R").write_text(r_script(problem, "5.0"))
        if examiner().examine(specimen, sampled=True).fields["verdict"] == "match":
            Path("r.py").write_text(python_script([specimen], reference, "parity:fit", ".", 1e-6))
            assert exit_of("r.py") is None
    code = f"""for (i in 1:{len(specimens)} - 1) {{
        capture.output(source(paste0(i, ".R")))
        cat(sprintf("%.17g", tail(fit$dev.ratio, 1)), "")
    }}"""
    for printed, reference in zip(rscript(code).split(), references, strict=True):
        if not reference.answer.failure:
            assert float(printed) == pytest.approx(
                reference.answer.arrays["dev_ratio"][-1], abs=1e-6
            )


def test_a_hang_is_a_finding_but_slowness_on_a_large_problem_is_not(one_r, monkeypatch):
    Path("sleepy.py").write_text(
        "import time, numpy as np\n"
        "def fit(x, y, *, alpha, lambdas, standardize):\n"
        "    time.sleep(1000 * (len(y) == 4))\n"
        "    return np.zeros(len(lambdas)), np.zeros((len(lambdas), x.shape[1]))\n"
    )
    options = {"alpha": 1.0, "standardize": True, "lambdas": np.ones(1)}
    hanging = Specimen(np.eye(4)[:, :1], np.arange(4.0), options)
    monkeypatch.setattr("parity.workflows.hunt.search.draw", lambda *_: hanging)
    monkeypatch.setattr("parity.workflows.hunt.search._LARGE", 1)
    monkeypatch.setattr("parity.workflows.hunt.run.LARGE_TIMEOUT", 0.05)
    assert parity.hunt("sleepy.py:fit", cases=1).counts == {"undecided": 1}
    monkeypatch.setattr("parity.workflows.hunt.shrink.SECONDS", 0)
    (found,) = parity.hunt("sleepy.py:fit", cases=9, timeout=0.5).findings
    assert "no answer within" in found.case.message and found.problems == (1,)
