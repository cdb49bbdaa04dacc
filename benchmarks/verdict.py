"""Time a verdict on real tables that are in no suite, and plant two small faults in each.

    python benchmarks/verdict.py [-k WORD]

The time is the wall clock of `parity check --data` for one case, start-up included. It is allowed
15 s plus five of default glmnet's own paths.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import solver_real

import parity
from parity.files import cache_dir
from parity.model.problem import Problem
from parity.oracle.environments import DEFAULT_VERSION, environment
from parity.oracle.live import LiveGlmnet


def lambda_off(x, y, *, family, alpha, lambdas):
    path = parity.fit(x, y, family, alpha, lambdas * 1.001)
    return path.intercepts, path.coefs


def flat_error(x, y, *, family, alpha, lambdas):
    """A scaled difference of 1e-3 at the last lambda, where it moves the predictions least."""
    path = parity.fit(x, y, family, alpha, lambdas)
    intercepts, coefs = path.intercepts.copy(), path.coefs.copy()
    last = coefs[-1] if coefs.ndim == 2 else coefs[-1, :, 0]
    used = np.flatnonzero(last)
    sd = x[:, used].std(axis=0)
    flattest = np.linalg.svd((x[:, used] - x[:, used].mean(axis=0)) / sd, False)[2][-1]
    step = 1e-3 * flattest / np.abs(flattest).max() / sd * (y.std() if family == "gaussian" else 1)
    last[used] += step
    intercepts.reshape(len(lambdas), -1)[-1, 0] -= (
        x[:, used].mean(axis=0) @ step * (family != "cox")
    )
    return intercepts, coefs


def row(real, glmnet, folder):
    x, y = real.data()
    began = time.perf_counter()
    glmnet.answer(Problem.build(x, y, **real.options))
    allowed = 15 + 5 * (time.perf_counter() - began)
    response = pd.DataFrame(y).add_prefix("y")
    pd.DataFrame(x).add_prefix("x").join(response).to_csv(folder / "table.csv", index=False)
    command = ["parity", "check", "--data", "table.csv", "--standardize", "--json", "report.json"]
    command += [f"--{name}={value}" for name, value in real.options.items()]
    command += [f"--response={name}" for name in response]
    began = time.perf_counter()
    subprocess.run(command, cwd=folder, capture_output=True)
    seconds = time.perf_counter() - began
    (case,) = json.loads((folder / "report.json").read_text())["cases"]
    (folder / "report.json").unlink()
    planted = (
        parity.check(x=x, y=y, impl=fault, standardize=True, **real.options).cases[0].verdict
        for fault in (lambda_off, flat_error)
    )
    size, times = f"{x.shape[0]:,} × {x.shape[1]:,}", (f"{seconds:.1f}", f"{allowed:.0f}")
    return [real.name, size, *times, case["verdict"], str(len(case["lambdas"])), *planted]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="α 0.5", help="only the rows whose name has these words")
    wanted, data = parser.parse_args().k, cache_dir() / "benchmark"
    solver_real.fetch(data, environment(DEFAULT_VERSION))
    print("| Table | Size | Seconds | Allowed | Verdict | Lambdas | λ 0.1% off | Flat error |")
    print("|---|--:|--:|--:|---|--:|---|---|")
    with (
        LiveGlmnet(DEFAULT_VERSION, tight=False) as glmnet,
        tempfile.TemporaryDirectory() as folder,
    ):
        glmnet.start()
        for real in solver_real.problems(data):
            if real.group != "real" and wanted in real.name:
                print("|", " | ".join(row(real, glmnet, Path(folder))), "|", flush=True)


if __name__ == "__main__":
    main()
