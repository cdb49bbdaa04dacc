"""Files written in every format version open whole. Never regenerate them; add a folder instead."""

import json
from pathlib import Path

import pytest

import parity
from parity.report import json_file, json_text

FOLDERS = sorted(Path(__file__).with_name("stored").iterdir())
pytestmark = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def test_a_suite_keeps_its_ids_and_finds_its_recorded_answers(folder):
    report = parity.check(folder / "suite.toml", oracle="recorded", baseline=folder / "report.json")
    stored = json.loads((folder / "report.json").read_text(encoding="utf-8"))
    assert [case.id for case in report.cases] == [case["id"] for case in stored["cases"]]
    assert report.passed and report.summary.keys() == {"match"}


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_a_report_loses_nothing(folder, cli):
    file = folder / "report.json"
    again = json.loads(json_text.render(json_file.load(file)))
    assert holds(again, json.loads(file.read_text(encoding="utf-8")))
    done = cli("report", file)
    assert done.exit_code == 1 and "ridge-scale" in done.stdout


def test_a_comparison_of_two_models_loses_nothing(folder, cli):
    done = cli("report", folder / "diff.json", "--json", "again.json")
    assert done.exit_code == 1 and "sugarpercent is prepared differently" in done.stdout
    files = Path("again.json"), folder / "diff.json"
    assert holds(*(json.loads(file.read_text(encoding="utf-8")) for file in files))
