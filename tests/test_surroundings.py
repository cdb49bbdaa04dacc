"""The command where its surroundings misbehave."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from parity.files import FIXTURES

PARITY = Path(sys.executable).with_name("parity")
REPORTS = ["--json", "r.json", "--markdown", "r.md", "--html", "r.html", "--junit", "r.xml"]
pytestmark = pytest.mark.usefixtures("cli")


@pytest.mark.parametrize(
    "name, variables",
    [
        (os.fsdecode(b"caf\xe9"), {}),
        ("café", {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}),
    ],
    ids=["not UTF-8", "an ASCII locale"],
)
def test_any_file_name_gets_its_verdict_and_reports(name, variables):
    shutil.copy(FIXTURES / "data" / "warpbreaks.csv", f"{name}.csv")
    Path(f"{name}.py").write_text("from parity.workflows.builtin import fit")
    data = ["--data", f"{name}.csv", "--response", "breaks", "--alpha", "1", "--standardize"]
    command = [PARITY, "check", *data, "--impl", f"{name}.py:fit", *REPORTS]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert all("caf" in Path(file).read_text(encoding="utf-8") for file in REPORTS[1::2])


@pytest.mark.parametrize("blocked", ["folder", "file/r.xml"])
def test_no_report_is_replaced_unless_all_can_be(cli, blocked):
    Path("folder").mkdir()
    for name in ("file", "r.json"):
        Path(name).write_text("earlier")
    done = cli("check", "-k", "longley", "--json", "r.json", "--junit", blocked)
    assert done.exit_code == 2 and f"cannot write {blocked}" in done.stderr
    assert Path("r.json").read_text() == "earlier" and len(list(Path().iterdir())) == 3


@pytest.mark.parametrize("error", [EOFError, KeyError])
def test_our_own_fault_is_not_a_discrepancy(cli, monkeypatch, error):
    def fail(*_):
        raise error("planted")

    monkeypatch.setattr("parity.compare.verdict.judge", fail)
    done = cli("check", "-k", "longley")
    assert (
        done.exit_code == 4 and "parity itself failed" in done.stderr and "planted" in done.stderr
    )


def test_a_wide_table_is_read_under_a_cap_on_memory():
    values = np.random.default_rng(0).normal(size=(100, 5000)).round(4)
    pd.DataFrame(values).add_prefix("x").to_csv("wide.csv", index=False)
    done = subprocess.run(
        [PARITY, "fit", "--data", "wide.csv", "--response", "x0", "--lambda", "0.2"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (6 * 10**9,) * 2),
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
