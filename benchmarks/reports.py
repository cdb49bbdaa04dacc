"""CPU time to render every format for 10,000 cases.

    ci/with-env python benchmarks/reports.py

The cases are real results under new ids. Most fail and all keep their coefficient paths, which is
the most work. The standard library's JSON encoder on the same report is the yardstick.
"""

import itertools
import json
import time
from importlib import import_module

import msgspec
from msgspec.structs import replace

import parity
from parity.report.formats import RENDERERS
from parity.report.model import Report

CASES = 10_000


def textbook(x, y, *, alpha, lambdas, standardize):
    options = {"alpha": alpha, "lambdas": lambdas, "standardize": standardize}
    return parity.fit(x, y, family="gaussian()", **options)


def enlarged(report: Report) -> Report:
    copies = zip(range(CASES), itertools.cycle(report.cases))
    cases = [replace(case, id=f"{case.id}/copy:{i}") for i, case in copies]
    return Report.assemble(replace(report.run, size=CASES), report.oracle, cases)


def timed(name: str, render, report: Report) -> float:
    start = time.process_time()
    size = len(render(report))
    seconds = time.process_time() - start
    print(f"{name:12}{seconds:6.2f} s{size / 1e6:8.2f} MB")
    return seconds


def main() -> None:
    report = enlarged(parity.check("core", impl=textbook, detail=12))
    print(report.headline)
    total = sum(timed(name, import_module(at).render, report) for name, at in RENDERERS.items())
    yardstick = timed("json.dumps", json.dumps, msgspec.to_builtins(report))
    print(f"every format: {total:.2f} s, {total / yardstick:.2f} times json.dumps")


if __name__ == "__main__":
    main()
