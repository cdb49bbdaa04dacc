"""Hunt each planted fault through the command, and print a Markdown table.

    python benchmarks/hunt.py [--seeds N]

Each time is that of the whole command, from start-up to the written finding, at its default
budget. CPU time counts the candidate's process and R's too.
"""

import argparse
import json
import resource
import runpy
import subprocess
import tempfile
import time
from pathlib import Path

PLANTED = Path(__file__).resolve().parents[1] / "tests" / "planted_faults.py"


def hunted(name: str, seed: int) -> dict[str, float]:
    command = ["parity", "hunt", "--impl", f"{PLANTED}:{name}", "--seed", str(seed)]
    cpu, wall = _cpu(), time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*command, "--json", "report.json"], cwd=folder, capture_output=True)
        cases = json.loads(Path(folder, "report.json").read_text())["cases"]
    found = [case for case in cases if case["verdict"] in ("mismatch", "error")]
    if not found:
        raise SystemExit(f"{name} was not found with seed {seed}")
    return {
        "first seen in problem": int(found[0]["id"].rpartition(":")[2]),
        "findings": len(found),
        "rows": found[0]["shape"][0],
        "columns": found[0]["shape"][1],
        "CPU seconds": _cpu() - cpu,
        "wall seconds": time.perf_counter() - wall,
    }


def _cpu() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1, help="report the worst of this many")
    seeds = range(parser.parse_args().seeds)
    for number, fault in enumerate(runpy.run_path(str(PLANTED))["FAULTS"]):
        runs = [hunted(fault.__name__, seed) for seed in seeds]
        if not number:
            print(f"| Fault | {' | '.join(runs[0])} |\n|---|{'--:|' * len(runs[0])}")
        worst = (f"{max(run[key] for run in runs):.0f}" for key in runs[0])
        print(f"| {fault.__doc__} | {' | '.join(worst)} |", flush=True)


if __name__ == "__main__":
    main()
