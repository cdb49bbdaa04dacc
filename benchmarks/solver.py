"""Times `parity.fit` and `parity.cv` beside R glmnet and three Python peers, and prints Markdown.

    python benchmarks/solver.py [-k TEXT] [--quick] [--seed N]

Every side runs on one thread, with the same BLAS settings. R and the peers are installed on first
use. It exits with 1 if one of our paths is not certified optimal.
"""

# ruff: noqa: E402
import os

# BLAS reads these when it loads. A forced core type would hold every side to an older processor.
for _name in ("OPENBLAS", "OMP", "MKL", "RAYON"):
    os.environ[f"{_name}_NUM_THREADS"] = "1"
for _name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_name, None)

import argparse
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path
from typing import NamedTuple

import numpy as np
from solver_peers import PEERS, fastest
from solver_problems import problems

import parity
from parity.model.certificate import OPTIMAL, certify
from parity.model.problem import Problem
from parity.oracle.environments import DEFAULT_VERSION, environment

HERE = Path(__file__).parent
PACKAGES = {"glmnet-rs": "glmnet-rs", "adelie": "adelie", "scikit-learn": "sklearn"}
TARGETS = {"Gaussian": 5, "other families": 2.5, "sparse": 2.5, "CV, tall": 10, "CV, wide": 3}


class Timing(NamedTuple):
    seconds: float
    kkt: float

    def __str__(self):
        milliseconds = 1000 * self.seconds
        shown = f"{milliseconds:,.0f}" if milliseconds >= 100 else f"{milliseconds:.3g}"
        return f"{shown} ({self.kkt:.0e})".replace("e-0", "e-")


def ours(spec):
    """Our timing, the lambdas, and the peak memory beyond x and the result, in megabytes."""
    x, y = spec.data()

    def run():
        if spec.cv:
            return parity.cv(x, y, foldid=spec.foldid, **spec.options).fit
        return parity.fit(x, y, **spec.options)

    run()  # compiles or loads the kernels
    seconds, path = fastest(run)
    tracemalloc.start()
    result = run().coefs.nbytes
    extra = (tracemalloc.get_traced_memory()[1] - result) / 1e6
    tracemalloc.stop()
    problem = Problem.build(x, y, **spec.options)
    kkt = certify(problem, path.lambdas, *problem.stack(path.intercepts, path.coefs)).kkt.max()
    size = (x.data.nbytes + x.indices.nbytes if spec.density else x.nbytes) / 1e6
    return Timing(seconds, kkt), path.lambdas, f"{extra:.1f} / {size:.1f}"


def run_peer(peer, folder, seed):
    if peer == "glmnet":
        found = environment(DEFAULT_VERSION)
        python, variables = found.python, found.variables
    else:
        command = [sys.executable, HERE.parent / "ci" / "package-python", PACKAGES[peer]]
        python, variables = subprocess.check_output(command, text=True).strip(), None
    subprocess.run(
        [python, HERE / "solver_peers.py", peer, folder, str(seed)], env=variables, check=True
    )


def peer_timings(spec, number, folder):
    timings = {}
    problem = Problem.build(*spec.data(), **spec.options)
    for peer in PEERS:
        if (file := folder / f"{number}-{peer}.npz").exists():
            with np.load(file) as found:
                scores = certify(problem, found["lambdas"], found["intercepts"], found["coefs"])
                timings[peer] = Timing(float(found["seconds"]), scores.kkt.max())
    return timings


def table(header, rows):
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def report(results):
    rows, ratios = [], {}
    for spec, own, memory, peers in results:
        ratio = peers["glmnet"].seconds / own.seconds
        ratios.setdefault(spec.group, []).append(ratio)
        others = [timing.seconds for peer, timing in peers.items() if peer != "glmnet"]
        against_peers = f"{min(others) / own.seconds:.1f}" if others else ""
        times = [peers.get(peer, "") for peer in PEERS]
        rows.append([spec.name, own, *times, f"{ratio:.1f}", against_peers, memory])
    summary = [
        [group, len(each), f"{np.exp(np.log(each).mean()):.1f}", TARGETS[group], f"{min(each):.1f}"]
        for group, each in ratios.items()
    ]
    print(table(["Speed over glmnet", "Problems", "Geometric mean", "Target", "Worst"], summary))
    print("\nMilliseconds of CPU time, with the relative KKT residual in brackets.\n")
    ends = ["× glmnet", "× best peer", "Extra MB / x"]
    print(table(["Problem", "parity", *PEERS, *ends], rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("-k", default="", metavar="TEXT", help="only problems named with this")
    parser.add_argument("--quick", action="store_true", help="small problems, and glmnet alone")
    parser.add_argument("--seed", type=int, default=0, help="random problems, and glmnet alone")
    arguments = parser.parse_args()
    specs = problems(arguments.seed)
    numbers = [
        number
        for number, spec in enumerate(specs)
        if arguments.k in spec.name and not (arguments.quick and spec.n * spec.p > 500_000)
    ]
    if not numbers:
        parser.error(f"no problem is named with {arguments.k!r}")
    with tempfile.TemporaryDirectory() as name:
        folder, own = Path(name), {}
        for number in numbers:
            print(f"parity: {specs[number].name}", file=sys.stderr)
            timing, lambdas, memory = ours(specs[number])
            own[number] = timing, memory
            np.save(folder / f"{number}.npy", lambdas)
        for peer in ["glmnet"] if arguments.quick or arguments.seed else PEERS:
            print(peer, file=sys.stderr)
            run_peer(peer, folder, arguments.seed)
        report([(specs[n], *own[n], peer_timings(specs[n], n, folder)) for n in numbers])
    return int(any(timing.kkt > OPTIMAL for timing, _ in own.values()))


if __name__ == "__main__":
    sys.exit(main())
