import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csc_array

import parity
from parity.candidates import case_files
from parity.candidates.answer import CandidateError, CandidateTimeout, Unsupported
from parity.candidates.command import Command
from parity.errors import InputError
from parity.model.problem import Problem
from parity.model.queries import CvOptions, Queries
from parity.oracle import environments

EXAMPLES = Path(__file__).parents[2] / "examples" / "protocol"
X = np.array([[1, 0], [0, 1 / 3], [2, 5e-324], [3, 0]])
Y = np.array([0.1, 2, 3, 5])

# `body` runs for each case; `done` signals, and `case` counts from 1.
PROGRAM = """
import os, shutil, sys, time
from pathlib import Path
print("starting", end="")
print("parity-protocol 1 takes {takes}", flush=True)
for case, line in enumerate(sys.stdin, start=1):
    folder = Path(line.rstrip("\\n"))
    result = folder / "result.csv"
    done = lambda: print("parity-done", folder, flush=True)
    {body}
"""
ANSWER = "result.write_text(f'1,{case},{os.getpid()},3'); done()"


def parse_result(content, width):
    return case_files.parse_table(content, width, "result.csv", "")


def problem(x=X, **options):
    return Problem.build(x, Y, **{"lambdas": [1.0], **options})


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Hosts a program. Every test also shows that no temporary file is left."""
    scratch = tmp_path / "scrätch space"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    hosts = []

    def host(body, takes="lambdas", timeout=30):
        script = tmp_path / f"my program {len(hosts)}.py"
        script.write_text(PROGRAM.format(body=body, takes=takes))
        hosts.append(Command("cmd:" + shlex.join([sys.executable, "-S", str(script)]), timeout))
        return hosts[-1]

    yield host
    for running in hosts:
        running.close()
    assert not list(scratch.iterdir())


def perl(script):
    return "cmd:" + shlex.join(["perl", str(script)])


def test_the_perl_example_passes_core():
    report = parity.check(impl=perl(EXAMPLES / "elastic_net.pl"), jobs=1)
    assert report and set(report.summary) == {"match", "equivalent"}


def test_the_r_example_passes_core_and_declines_other_options():
    rscript = environments.environment("5.0").python.with_name("Rscript")
    impl = "cmd:" + shlex.join([str(rscript), "--vanilla", str(EXAMPLES / "elastic_net.R")])
    report = parity.check(["core", "options"], impl=impl, jobs=1)
    assert report
    declined = [case for case in report.cases if case.verdict == "unsupported"]
    assert {case.suite for case in declined} == {"options"}
    assert {"it does not take offset", "only the Gaussian family is written"} <= {
        case.message for case in declined
    }
    assert any("weights" in case.id and case.verdict == "match" for case in report.cases)


def test_a_fault_in_a_program_fails_the_run(cli, tmp_path):
    source = (EXAMPLES / "elastic_net.pl").read_text()
    (tmp_path / "fit.pl").write_text(source.replace("$norm / sqrt @_", "$norm / sqrt $#_"))
    assert cli("check", "--impl", "cmd:perl fit.pl", "-k", "candy and alpha:0.5").exit_code == 1


def test_one_process_answers_many_cases(program):
    host = program(ANSWER)
    first, second = host.answer(problem()), host.answer(problem())
    assert [first.intercepts[0], second.intercepts[0]] == [1, 2]
    assert first.coefs.tolist() == second.coefs.tolist()


def test_the_program_gets_what_it_declares_at_full_precision(program, tmp_path):
    takes = "family lambdas standardize weights lower_limits exclude sparse"
    host = program(f"shutil.copytree(folder, f'{tmp_path}/{{case}}'); {ANSWER}", takes)
    host.answer(problem(standardize=False, lower_limits=[-np.inf, 0]))
    files = {path.stem: path.read_text() for path in (tmp_path / "1").iterdir()}
    assert np.array_equal(np.loadtxt(files.pop("x").splitlines(), delimiter=","), X)
    assert np.array_equal(np.loadtxt(files.pop("y").splitlines()), Y)
    assert files == {
        "family": "gaussian\n",
        "lambdas": "1\n",
        "standardize": "0\n",
        "lower_limits": "-Infinity\n0\n",
    }
    host.answer(problem(csc_array(X)))
    rows, columns, values = np.loadtxt(tmp_path / "2" / "x_entries.csv", delimiter=",").T
    assert (tmp_path / "2" / "x_shape.csv").read_text() == "4\n2\n"
    assert np.array_equal(csc_array((values, (rows.astype(int), columns.astype(int)))).toarray(), X)


def test_several_outputs_come_one_after_another(program):
    host = program("result.write_text('1, 10,11,12, 20,21,22'); done()", "family lambdas")
    answer = host.answer(Problem.build(X, np.c_[Y, -Y], family="mgaussian", lambdas=[1]))
    assert answer.intercepts.tolist() == [[10, 20]]
    assert answer.coefs.tolist() == [[[11, 21], [12, 22]]]


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ((problem(alpha=0.5),), "does not take alpha"),
        ((problem(lambdas=None),), "does not take nlambda"),
        ((problem(csc_array(X)),), "does not take sparse"),
        ((problem(), Queries(cv=CvOptions(np.array([1, 2, 3, 1])))), "does not take cv"),
    ],
)
def test_what_it_does_not_declare_is_unsupported(program, case, reason):
    with pytest.raises(Unsupported, match=reason):
        program(ANSWER).answer(*case)


@pytest.mark.parametrize(
    "noise",
    [
        "print('1,9,9,9'); print('reading', folder, flush=True); time.sleep(0.1)",
        "print('parity-done', flush=True); print('parity-done /x-0', flush=True); time.sleep(0.1)",
        "sys.stdout.buffer.write(bytes(range(256)) * 9999); sys.stderr.write('e' * 999_999)",
        *(f"print('.' * {length}, end='')" for length in (1, 65_530, 3_000_000)),
    ],
)
def test_stray_output_changes_nothing(program, noise):
    host = program(f"{noise}; {ANSWER}")
    assert [host.answer(problem()).intercepts[0] for _ in range(2)] == [1, 2]


def test_an_earlier_result_is_never_taken_for_the_next(program):
    host = program("case == 2 or result.write_text(f'1,{case},0,0'); done(); done()")
    assert host.answer(problem()).intercepts[0] == 1
    with pytest.raises(CandidateError, match=r"wrote no file result\.csv"):
        host.answer(problem())
    assert host.answer(problem()).intercepts[0] == 3


@pytest.mark.parametrize(
    ("body", "kind", "message"),
    [
        ("(folder / 'unsupported.txt').write_text('no ridge'); done()", Unsupported, "no ridge"),
        (f"(folder / 'error.txt').write_text('singular'); {ANSWER}", CandidateError, "singular"),
        ("sys.exit('out of ideas')", CandidateError, "status 1.*out of ideas"),
        ("result.write_text('1,2,3,4'); time.sleep(99)", CandidateTimeout, "no answer within"),
        ("os.mkfifo(result); done()", CandidateError, "no file"),
        ("shutil.rmtree(folder); done()", CandidateError, "no file"),
        ("result.touch(); os.truncate(result, 1 << 34); done()", CandidateError, "too long"),
        ("result.write_text('1,2,3'); done()", CandidateError, "line 1 .* 3 numbers, not 4"),
        ("result.write_text('a,b,c,d\\n1,2,3,4'); done()", CandidateError, "'a'.*no header"),
        ("result.write_text('\\n1,2,NA,4'); done()", CandidateError, "line 2 .* 'NA'"),
    ],
)
def test_a_failure_costs_one_case(program, body, kind, message):
    branches = f"if (folder / 'lambdas.csv').read_text() == '2\\n': {body}\n    else: {ANSWER}"
    host = program(branches, timeout=1 if kind is CandidateTimeout else 30)
    with pytest.raises(kind, match=message):
        host.answer(problem(lambdas=[2]))
    assert host.answer(problem()).coefs[0, 1] == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cmd:"], "name a program"),
        (["cmd:perl 'open"], "No closing quotation"),
        (["cmd:./absent"], "No such file"),
        (["cmd:perl -e 1"], "did not print and flush `parity-protocol 1 takes"),
        (["cmd:echo parity-protocol 2 takes lambdas"], "speaks protocol 2"),
        (["cmd:echo parity-protocol 1 takes lambda"], "declares 'lambda'"),
        (["cmd:perl -e 1", "--python", sys.executable], "--python does not apply"),
        (["cmd:echo $(touch made); touch made"], "did not print"),
    ],
)
def test_a_program_that_cannot_start_is_bad_usage(cli, arguments, message):
    done = cli("check", "--impl", *arguments)
    assert (done.exit_code, list(Path().iterdir())) == (2, [])
    assert message in done.stderr


def test_an_unusable_temporary_folder_is_named(program, monkeypatch, tmp_path):
    host = program(ANSWER)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(InputError, match="temporary folder"):
        host.answer(problem())


TABLES = arrays(
    float, st.tuples(st.integers(1, 4), st.just(4)), elements=st.floats(allow_nan=False)
)
PIECES = [b"1", b"-2.5e-3", b",", b" ", b"\n", b"\r", b"\0", b"\xff", b"nan", b'"', b"e", b";"]


@given(TABLES, st.sampled_from([",", ", ", " ", "\t"]), st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_fuzz_any_table_reads_back_exactly(table, separator, ending):
    text = ending.join(separator.join(map(repr, row)) for row in table.tolist())
    assert parse_result(text.encode("utf-8-sig"), 4).tobytes() == table.tobytes()


@given(st.binary() | st.lists(st.sampled_from(PIECES), max_size=40).map(b"".join))
def test_fuzz_any_bytes_give_a_table_or_a_short_message(content):
    try:
        table = parse_result(content, 2)
    except ValueError as error:
        assert "result.csv" in str(error) and len(str(error)) < 600
    else:
        assert table.shape[1:] == (2,) and len(table)


@given(TABLES, st.data())
def test_fuzz_a_lost_or_extra_field_never_shifts_the_numbers(table, data):
    rows = [list(map(repr, row)) for row in table.tolist()]
    row, at = data.draw(st.sampled_from(rows)), data.draw(st.integers(0, 3))
    row[at : at + 1] = data.draw(st.sampled_from([[], [""], [row[at], "0"], [row[at], ""]]))
    with pytest.raises(ValueError, match="line"):
        parse_result("\n".join(map(",".join, rows)).encode(), 4)


WHOLE = """
import sys, numpy as np, parity
from pathlib import Path
print("parity-protocol 1 takes family lambdas interpolate predict cv", flush=True)
for line in sys.stdin:
    folder = Path(line.rstrip("\\n"))
    has = lambda name: (folder / f"{name}.csv").exists()
    read = lambda name, ndmin=1: np.loadtxt(folder / f"{name}.csv", delimiter=",", ndmin=ndmin)
    words = lambda name: (folder / f"{name}.csv").read_text().split()
    def write(name, *parts):
        table = np.column_stack([np.reshape(part, (len(part), -1)) for part in parts])
        if name != sys.argv[2]:
            off = 1e-3 * (name == sys.argv[1])
            np.savetxt(folder / f"{name}.csv", table + off, "%.17g", ",")
    fit = dict(x=read("x", 2), y=read("y"), family=words("family")[0], lambdas=read("lambdas"))
    path = parity.fit(**fit)
    write("result", path.lambdas, np.moveaxis(path.coef(), 1, -1))
    write("dev_ratio", path.dev_ratio)
    if has("s"):
        write("interpolated", read("s"), np.moveaxis(path.interpolate(read("s")), 1, -1))
    for kind in words("predict") if has("predict") else []:
        write(kind, np.moveaxis(path.predict(read("newx", 2), path.lambdas, kind), -1, 0))
    if has("foldid"):
        cv = parity.cv(**fit, foldid=read("foldid").astype(int))
        write("cv", cv.lambdas, cv.cvm, cv.cvsd)
        write("cv_choice", [cv.lambda_min], [cv.lambda_1se])
    print("parity-done", folder, flush=True)
"""


@pytest.mark.parametrize(
    "wrong, missing, failing",
    [
        ("", "", set()),
        ("response", "cv_choice", {"response", "error"}),
        ("interpolated", "", {"interpolated"}),
        ("cv", "link", {"cv_lambdas", "error"}),
    ],
)
def test_a_program_is_checked_on_predictions_and_cv(tmp_path, wrong, missing, failing):
    (script := tmp_path / "whole.py").write_text(WHOLE)
    impl = "cmd:" + shlex.join([sys.executable, str(script), wrong, missing])
    k = "(candy or cell-types) and (predict: or folds: and repeat)"
    report = parity.check("contract", impl=impl, k=k, jobs=1)
    assert {(case.differing or [case.verdict])[0] for case in report.failures} == failing
    if not failing:
        compared = {name for case in report.cases for name in case.compared}
        assert compared >= {"interpolated", "link", "response", "class", "cvsd", "dev_ratio"}


def test_an_error_comes_with_what_the_program_printed(program):
    fail = "print('step', case); (folder / 'error.txt').write_text('singular'); done()"
    host = program(fail)
    for case in (1, 2):
        with pytest.raises(CandidateError) as caught:
            host.answer(problem())
        assert caught.value.output == f"step {case}"


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_no_folder_outlives_a_killed_run(tmp_path, monkeypatch, how):
    (script := tmp_path / "slow.py").write_text(
        PROGRAM.format(takes="lambdas", body="time.sleep(99)")
    )
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))

    def eventually(wanted):
        deadline = time.monotonic() + 60
        while any(scratch.glob("parity-*/lambdas.csv")) != wanted and time.monotonic() < deadline:
            time.sleep(0.05)
        return any(scratch.glob("parity-*/lambdas.csv")) == wanted

    impl = "cmd:" + shlex.join([sys.executable, str(script)])
    with subprocess.Popen(
        [Path(sys.executable).with_name("parity"), "check", "--impl", impl]
    ) as run:
        assert eventually(True)
        run.send_signal(how)
    assert eventually(False)
