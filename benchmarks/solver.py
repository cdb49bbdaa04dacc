"""Times `parity.fit` and `parity.cv` beside R glmnet and three Python peers, and prints Markdown.

    python benchmarks/solver.py [-k TEXT] [--no-peers] [--seed N]

Every side runs on one thread, with the same BLAS settings. R, the peers and the real data are
installed on first use. It exits with 1 if one of our paths is not certified optimal.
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
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse
from solver_peers import PEERS, fastest
from solver_problems import problems
from solver_real import ALPHAS, SETS, fetch

import parity
from parity.files import cache_dir
from parity.model.certificate import OPTIMAL, certify
from parity.model.problem import Problem
from parity.oracle.environments import DEFAULT_VERSION, environment

HERE = Path(__file__).parent
PACKAGES = {"glmnet-rs": "glmnet-rs", "adelie": "adelie", "scikit-learn": "sklearn"}
DATA = cache_dir() / "benchmark"


class Timing(NamedTuple):
    seconds: float
    kkt: float

    @property
    def shown(self):
        milliseconds = 1000 * self.seconds
        return f"{milliseconds:,.0f}" if milliseconds >= 100 else f"{milliseconds:.3g}"

    def __str__(self):
        return f"{self.shown} ({self.kkt:.0e})".replace("e-0", "e-")


def ours(spec):
    """Our timing, the lambdas, and the memory."""
    x, y = spec.data()

    def run():
        if spec.cv:
            return parity.cv(x, y, foldid=spec.foldid, **spec.options).fit
        return parity.fit(x, y, **spec.options)

    run()  # compiles or loads the kernels
    seconds, path = fastest(run)
    problem = Problem.build(x, y, **spec.options)
    kkt = certify(problem, path.lambdas, *problem.stack(path.intercepts, path.coefs)).kkt.max()
    memory = "" if spec.group in SETS else extra_memory(run, x)
    return Timing(seconds, kkt), path.lambdas, memory


def extra_memory(run, x):
    """The peak beyond x and the result, and the size of x, in megabytes."""
    tracemalloc.start()
    result = run().coefs.nbytes
    extra = tracemalloc.get_traced_memory()[1] - result
    tracemalloc.stop()
    size = x.data.nbytes + x.indices.nbytes if issparse(x) else x.nbytes
    return f"{extra / 1e6:.1f} / {size / 1e6:.1f}"


def run_peer(peer, folder, seed):
    if peer == "glmnet":
        found = environment(DEFAULT_VERSION)
        python, variables = found.python, found.variables
    else:
        command = [sys.executable, HERE.parent / "ci" / "package-python", PACKAGES[peer]]
        python, variables = subprocess.check_output(command, text=True).strip(), None
    command = [python, HERE / "solver_peers.py", peer, folder, str(seed), DATA]
    subprocess.run(command, env=variables, check=True)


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


def summary(results):
    ratios = {}
    for spec, own, _, peers in results:
        ratios.setdefault(spec.group, []).append(peers["glmnet"].seconds / own.seconds)
    rows = [
        [
            group,
            len(each),
            f"{geometric_mean(each):.1f}",
            f"{min(each):.2g}",
            sum(r < 1 for r in each),
        ]
        for group, each in ratios.items()
    ]
    return table(
        ["Speed over glmnet", "Fits", "Geometric mean", "Worst", "Slower than glmnet"], rows
    )


def real_table(results):
    """A row for each data set, and a column for each alpha."""
    rows = {}
    for spec, own, _, peers in results:
        theirs = peers["glmnet"]
        if (name := spec.name.rpartition(", ")[0]) not in rows:
            rows[name] = [name, "{:,} × {:,}".format(*spec.data()[0].shape)]
        rows[name].append(f"{own.shown} / {theirs.shown} = {theirs.seconds / own.seconds:.1f}")
    return table(["Data", "Shape", *(f"α {alpha:g}" for alpha in ALPHAS)], rows.values())


def synthetic_table(results):
    rows, shown = [], [peer for peer in PEERS if any(peer in each[-1] for each in results)]
    for spec, own, memory, peers in results:
        ratio = f"{peers['glmnet'].seconds / own.seconds:.1f}"
        rows.append([spec.name, own, *(peers.get(peer, "") for peer in shown), ratio, memory])
    return table(["Problem", "parity", *shown, "× glmnet", "Extra MB / x"], rows)


def report(results):
    print(summary(results))
    for group in SETS:
        if some := [each for each in results if each[0].group == group]:
            print(f"\n{group.capitalize()}: our milliseconds / glmnet's = our speed over it.\n")
            print(real_table(some))
    if some := [each for each in results if each[0].group not in SETS]:
        print("\nMilliseconds of CPU time, with the relative KKT residual in brackets.\n")
        print(synthetic_table(some))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("-k", default="", metavar="TEXT", help="only this in the name or group")
    parser.add_argument("--no-peers", action="store_true", help="glmnet alone")
    parser.add_argument("--seed", type=int, default=0, help="random problems, and glmnet alone")
    arguments = parser.parse_args()
    specs = problems(arguments.seed, DATA)
    numbers = [n for n, spec in enumerate(specs) if arguments.k in f"{spec.group}: {spec.name}"]
    if not numbers:
        parser.error(f"no problem is named with {arguments.k!r}")
    if any(specs[number].group in SETS for number in numbers):
        fetch(DATA, environment(DEFAULT_VERSION))
    with tempfile.TemporaryDirectory() as name:
        folder, own = Path(name), {}
        for number in numbers:
            print(f"parity: {specs[number].name}", file=sys.stderr)
            timing, lambdas, memory = ours(specs[number])
            own[number] = timing, memory
            np.save(folder / f"{number}.npy", lambdas)
        for peer in ["glmnet"] if arguments.no_peers or arguments.seed else PEERS:
            print(peer, file=sys.stderr)
            run_peer(peer, folder, arguments.seed)
        report([(specs[n], *own[n], peer_timings(specs[n], n, folder)) for n in numbers])
    return int(any(timing.kkt > OPTIMAL for timing, _ in own.values()))


if __name__ == "__main__":
    sys.exit(main())
