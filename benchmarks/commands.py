"""Time the commands and the pytest plugin as a user runs them, and print a Markdown table.

    python benchmarks/commands.py [-k WORD]

Each time is the wall clock of a whole process, start-up included: the best of three, or one run
where it is cold or long. Cold means with no compiled kernels. R is installed beforehand.
"""

import argparse
import json
import os
import shlex
import subprocess
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

import parity
from parity.candidates import wire
from parity.candidates.answer import request
from parity.data.suites import load_suites
from parity.oracle.convergence import attempts
from parity.oracle.environments import DEFAULT_VERSION, environment

CANDIDATES = """
import parity

def right(x, y, *, alpha, lambdas, standardize, error=1.0):
    path = parity.fit(x, y, alpha=alpha, lambdas=lambdas * error, standardize=standardize)
    return path.intercepts, path.coefs

def wrong(x, y, *, alpha, lambdas, standardize):
    return right(x, y, alpha=alpha, lambdas=lambdas, standardize=standardize, error=0.5)
"""
TENFOLD = f"""
format = 1
[[grid]]
fixture = ["candy", "mtcars", "warpbreaks", "correlated", "scales", "rare-dummy", "constant"]
alpha = {np.linspace(0, 1, 101).round(2).tolist()}
standardize = [true, false]
scale = [1, 0.001, 1000]
"""
# One call to glmnet for each case, converged as the oracle's first attempt is. It builds no case,
# reads back no result, and makes no second fit at default convergence.
RPY2_LOOP = """
import sys
from parity.candidates import convention, wire
from parity.oracle import rpy2_fit as fit

with open(sys.argv[1], "rb") as requests:
    while requests.peek(1):
        case = wire.decode(requests.read)
        x, control = convention.as_matrix(case["x"]), case["control"]
        fit._run("fit_glmnet", fit._prepared(x, case["y"], case["options"], control), control)
"""
LIVE_SUITES = ["core", "options", "path", "binomial", "poisson", "cox"]
PLUGIN = (
    "from parity.pytest_plugin import parity_tests\ntest_parity = parity_tests('builtin', {!r})"
)
SMALL, LARGE = (f"--data {name}.csv --response y" for name in ("small", "large"))
#: By name: the command at the usual size, and at ten times that.
COMMANDS = {
    "`--help`": ("parity --help", None),
    "`check`, recorded": ("parity check", "parity check tenfold.toml"),
    "`check`, a candidate in a worker": (
        "parity check --impl candidates.py:right",
        "parity check tenfold.toml --impl candidates.py:right",
    ),
    "the same with every case failing and diagnosed": (
        "parity check --impl candidates.py:wrong",
        "parity check tenfold.toml --impl candidates.py:wrong",
    ),
    "`check`, live": ("parity check --oracle live", "parity check tenfold.toml --oracle live"),
    "`check real`, recorded": ("parity check real", None),
    "`check all`, recorded": ("parity check all", None),
    "pytest plugin": ("pytest -q test_core.py", "pytest -q test_tenfold.py"),
    "`report`, every format": tuple(
        f"parity report {name}.json --markdown a.md --html a.html --junit a.xml"
        for name in ("core", "tenfold")
    ),
    "`fit`": tuple(f"parity fit {data} --out fit.csv" for data in (SMALL, LARGE)),
    "`check --data`": tuple(f"parity check {data}" for data in (SMALL, LARGE)),
    "`explain`": tuple(
        f"parity explain --data {n}.csv --response y --coef {n}-fit.csv" for n in ("small", "large")
    ),
    "`translate`": tuple(f"parity translate {d} --lambda 0.1 --to sklearn" for d in (SMALL, LARGE)),
    "`study`": tuple(f"parity study {data} --html a.html" for data in (SMALL, LARGE)),
    "`hunt`": ("parity hunt --cases 200", "parity hunt --cases 2000"),
}


def once(command: str, **variables: str) -> float:
    began = time.perf_counter()
    done = subprocess.run(shlex.split(command), env=os.environ | variables, capture_output=True)
    if done.returncode != ("wrong" in command):
        raise SystemExit(f"{command} exited with {done.returncode}\n{done.stderr.decode()}")
    return time.perf_counter() - began


def warm(command: str) -> float:
    first = once(command)
    return min(first, once(command), once(command)) if first < 8 else min(first, once(command))


def prepare() -> None:
    Path("candidates.py").write_text(CANDIDATES)
    Path("tenfold.toml").write_text(TENFOLD)
    Path("test_core.py").write_text(PLUGIN.format("core"))
    Path("test_tenfold.py").write_text(PLUGIN.format("tenfold.toml"))
    rng = np.random.default_rng(0)
    for name, rows in (("small", 1_000), ("large", 10_000)):
        frame = pd.DataFrame(rng.normal(size=(rows, 20))).add_prefix("x")
        frame["group"] = rng.choice(list("abcd"), rows)
        frame["y"] = frame["x0"] - frame["x1"] + rng.normal(size=rows)
        frame.to_csv(f"{name}.csv", index=False)
        once(f"parity fit --data {name}.csv --response y --lambda 0.1 --out {name}-fit.csv")
    once("parity record tenfold.toml")
    once("parity check --json core.json")
    once("parity check tenfold.toml --json tenfold.json")


def throughput() -> str:
    small, large = (
        len(json.loads(Path(f"{n}.json").read_text())["cases"]) for n in ("core", "tenfold")
    )
    default, single = (
        (large - small) / (warm(f"parity check tenfold.toml {jobs}") - warm("parity check"))
        for jobs in ("", "--jobs 1")
    )
    return (
        f"Recorded checks: {default:,.0f} cases a second, or {single:,.0f} with `--jobs 1`, "
        f"from runs of {small} and {large:,}."
    )


def live_against_a_loop() -> str:
    cases, r = load_suites(LIVE_SUITES), environment(DEFAULT_VERSION)
    Path("loop.py").write_text(RPY2_LOOP)
    with Path("cases.bin").open("wb") as file:
        for problem, queries in (case.load() for case in cases):
            control = asdict(attempts(problem, DEFAULT_VERSION)[0].control)
            file.write(wire.encode(request(problem, queries) | {"control": control}))
    variables = r.variables | {"PYTHONPATH": str(Path(parity.__file__).parents[1])}
    began = time.perf_counter()
    subprocess.run([r.python, "loop.py", "cases.bin"], env=variables, check=True)
    loop = time.perf_counter() - began
    ours = warm(f"parity check {' '.join(LIVE_SUITES)} --oracle live")
    return (
        f"`check --oracle live`: {ours:.1f} s for {len(cases):,} cases. A plain rpy2 loop that "
        f"only fits them takes {loop:.1f} s: a ratio of {ours / loop:.2f}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", help="only the rows whose name has this word")
    wanted = parser.parse_args().k
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        prepare()
        print("| Seconds | Cold | Warm | Warm, ten times the size |\n|---|--:|--:|--:|")
        for number, (name, (usual, tenfold)) in enumerate(COMMANDS.items()):
            if wanted in name:
                cold = once(usual, NUMBA_CACHE_DIR=f"{folder}/kernels-{number}")
                large = f"{warm(tenfold):.1f}" if tenfold else ""
                print(f"| {name} | {cold:.2f} | {warm(usual):.2f} | {large} |", flush=True)
        for line in (throughput, live_against_a_loop):
            if wanted in line.__name__:
                print(f"\n{line()}", flush=True)


if __name__ == "__main__":
    main()
