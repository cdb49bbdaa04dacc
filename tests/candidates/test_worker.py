import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from parity.candidates.answer import CandidateError, CandidateTimeout
from parity.candidates.hosts import Worker
from parity.errors import InputError
from parity.model.problem import Problem
from parity.oracle.environments import environment

X = np.random.default_rng(0).normal(size=(3000, 8))  # larger than a pipe's buffer
CANDIDATE = """
import ctypes, os, subprocess, sys, time
import numpy as np

def fit(x, y, *, alpha, lambdas):
    if alpha == 0.5:
        {fault}
    return np.array([y.sum()]), x[-1:]
"""


def problem(alpha):
    return Problem.build(X, X[:, 0], alpha=alpha, lambdas=[1.0])


def candidate(tmp_path, fault):
    file = tmp_path / "my sólver.py"
    file.write_text(CANDIDATE.format(fault=fault))
    return f"{file}:fit"


@pytest.mark.parametrize(
    "fault, message",
    [
        ("ctypes.string_at(0)", "signal 11"),
        ("print('last words', flush=True); os._exit(0)", "status 0.*last words"),
        ("sys.exit(0)", "SystemExit"),
        ("raise KeyError('oops')", r"KeyError: 'oops' \(my sólver.py, line 7\)"),
        ("input()", "EOFError"),
        ("os.fork() and os._exit(3); time.sleep(60)", "status 3"),
    ],
)
def test_a_fault_costs_one_case(tmp_path, fault, message):
    with Worker(candidate(tmp_path, fault)) as worker:
        with pytest.raises(CandidateError, match=message):
            worker.answer(problem(0.5))
        assert worker.answer(problem(1.0)).coefs.tolist() == X[-1:].tolist()


@pytest.mark.parametrize("fault", ["time.sleep(60)", "while True: print('x' * 1000)"])
def test_a_hang_times_out(tmp_path, fault):
    with Worker(candidate(tmp_path, fault), timeout=0.5) as worker:
        with pytest.raises(CandidateTimeout):
            worker.answer(problem(0.5))
        worker.timeout = 60
        assert worker.answer(problem(1.0)).intercepts == pytest.approx([X[:, 0].sum()])


def test_a_flood_of_output_does_not_reach_the_answer(tmp_path):
    with Worker(candidate(tmp_path, "os.write(1, b'x' * 20_000_000)")) as worker:
        assert worker.answer(problem(0.5)).coefs.tolist() == X[-1:].tolist()


def test_another_interpreter_needs_no_parity(tmp_path):
    bare = environment("5.0")
    with Worker(candidate(tmp_path, "pass"), bare.python, env=bare.variables) as worker:
        assert worker.answer(problem(1.0)).coefs.tolist() == X[-1:].tolist()


@pytest.mark.parametrize(
    "target, python, message",
    [
        ("no_such_module:fit", None, "No module named"),
        ("math:nothing", None, "has no attribute"),
        ("math:pi", None, "not a function"),
        ("math:sin", "/no/such/python", "No such file"),
    ],
)
def test_what_cannot_load_is_bad_input(target, python, message):
    with Worker(target, python) as worker, pytest.raises(InputError, match=message):
        worker.start()


def running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.mark.parametrize("suites", [["core"], ["core", "real"]], ids=["threads", "processes"])
@pytest.mark.parametrize("how, status", [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_no_process_outlives_the_run(tmp_path, how, status, suites):
    pids = tmp_path / "pids"
    pids.mkdir()
    fault = (
        "both = os.getpid(), subprocess.Popen(['sleep', '99']).pid; "
        f"[open(f'{pids}/{{pid}}', 'w') for pid in both]; time.sleep(99)"
    )
    impl = candidate(tmp_path, fault)
    command = [Path(sys.executable).with_name("parity"), "check", "--impl", impl, "-j", "2"]
    with subprocess.Popen(
        [*command, *suites, "-k", "alpha:0.5 and standardize:true or real/"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        assert eventually(lambda: len(list(pids.iterdir())) == 4)
        os.kill(run.pid, how)
        assert b"Traceback" not in run.stderr.read()
    assert run.returncode == status
    assert eventually(lambda: not any(running(file.name) for file in pids.iterdir()))


def test_an_error_shows_its_traceback_and_what_was_printed(cli):
    Path("mine.py").write_text(
        "def helper(alpha):\n    print('step', alpha)\n    return 1 / int(alpha)\n"
        "def fit(x, y, *, alpha, lambdas):\n    helper(alpha)"
    )
    k = "longley and standardize:true and not scale: and not shift"
    done = cli("check", "--impl", "mine.py:fit", "-k", k, "-j", 1, "-v", "--json", "r.json")
    assert "line 3, in helper" in done.stdout and "convention.py" not in done.stdout
    for case in json.loads(Path("r.json").read_text())["cases"]:
        assert case["output"] == f"step {case['settings']['alpha']}"
        assert ("line 5, in fit" in case["traceback"]) == (case["settings"]["alpha"] < 1)


def test_a_hang_shows_what_was_printed(tmp_path):
    with Worker(candidate(tmp_path, "print('sweep 1'); time.sleep(60)")) as worker:
        worker.answer(problem(1.0))
        worker.timeout = 1
        with pytest.raises(CandidateTimeout) as caught:
            worker.answer(problem(0.5))
    assert caught.value.output == "sweep 1"
