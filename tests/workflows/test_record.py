import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

import parity
from parity.data.suites import bundled_suites, load_suites
from parity.model.problem import Problem
from parity.model.queries import Queries
from parity.oracle import recordings
from parity.workflows.record import same_answer

SUITE = """
format = 1
[fixtures.mine]
file = "mine.csv"
response = "y"
[[grid]]
fixture = "mine"
alpha = [0.5, 1]
"""
RECORDING = Path("references/suite.glmnet-5.0.zip")


@pytest.fixture
def recorded(cli):
    Path("mine.csv").write_text("y,a,b\n1,2,3\n2,1,5\n4,4,4\n3,7,1\n9,5,8\n")
    Path("suite.toml").write_text(SUITE)
    assert "written" in cli("record", "suite.toml", "-j", 1).stdout


@pytest.mark.parametrize("suite", [name for name in bundled_suites() if name != "all"])
def test_bundled_recordings_are_what_live_r_gives(live, suite):
    cases = load_suites([suite])
    stored = recordings.load(recordings.path_for(cases[0].origin, "5.0")).answers
    loaded = {recordings.key(*case.load()): case for case in cases}
    valid = {key for key, case in loaded.items() if "invalid" not in case.settings}
    assert stored.keys() == loaded.keys() | {key + recordings.DEFAULT for key in valid}
    for key in loaded.keys() - valid:  # invalid input is put to default glmnet alone
        assert same_answer(stored[key], live(tight=False).answer(*loaded.pop(key).load()))
    step = {"core": 1, "options": 1, "path": 1, "glmnet-defects": 1, "real": 14, "large": 8}
    for key, case in list(loaded.items())[:: step.get(suite, 5)]:
        for tight, old in ((True, stored[key]), (False, stored[key + recordings.DEFAULT])):
            if tight or not old.failure:  # without a restatement, glmnet can hang
                new = live(tight=tight).answer(*case.load())
                # Where glmnet gives up, how far it got depends on rounding or on the time.
                gave_up = (new.failure and old.failure) or new.thresh != old.thresh
                assert same_answer(old, new) or (tight and gave_up), case.id


def test_recording_again_changes_nothing(cli, recorded):
    before = RECORDING.read_bytes()
    assert "unchanged" in cli("record", "suite.toml", "-j", 1).stdout
    assert RECORDING.read_bytes() == before
    assert parity.check("suite.toml").oracle.source == "recorded"


@pytest.mark.parametrize(
    "file, old, new", [("mine.csv", "9,5", "9,6"), ("suite.toml", "0.5", "0.6")]
)
def test_an_edit_never_meets_a_stale_answer(cli, recorded, file, old, new):
    Path(file).write_text(Path(file).read_text().replace(old, new))
    refused = cli("check", "suite.toml", "--oracle", "recorded")
    assert refused.exit_code == 3 and "parity record" in refused.stderr
    report = parity.check("suite.toml")
    assert report.passed and "live" in report.oracle.source


def rewrite(member, edit):
    with zipfile.ZipFile(RECORDING) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(RECORDING, "w") as archive:
        for name, content in (members | {member: edit(members[member])}).items():
            archive.writestr(name, content)


def test_a_damaged_recording_is_refused(cli, recorded):
    whole = RECORDING.read_bytes()
    for damage, message in [
        (lambda: RECORDING.write_bytes(whole[:200]), "damaged"),
        (lambda: rewrite("values.f64", lambda data: bytes(8) + data[8:]), "edited"),
        (
            lambda: rewrite("index.json", lambda t: t.replace(b'"format": 1', b'"format": 2')),
            "upgrade",
        ),
    ]:
        RECORDING.write_bytes(whole)
        damage()
        done = cli("check", "suite.toml")
        assert done.exit_code == 2 and message in done.stderr


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_keeps_the_old_recording(cli, recorded, monkeypatch, fault):
    def fail(_):
        raise fault

    before = RECORDING.read_bytes()
    Path("suite.toml").write_text(SUITE.replace("0.5", "0.6"))
    monkeypatch.setattr(os, "fsync", fail)
    assert cli("record", "suite.toml", "-j", 1).exit_code in (2, 130)
    assert RECORDING.read_bytes() == before and list(RECORDING.parent.iterdir()) == [RECORDING]


def test_the_key_tells_every_input_apart():
    x, y = np.arange(12.0).reshape(4, 3) ** 2, np.arange(4.0)
    problems = [Problem.build(x, y), Problem.build(x + 1e-13, y), Problem.build(x, -y)]
    options = {"alpha": 0.5, "standardize": False, "intercept": False, "weights": y, "offset": -y}
    options |= {"exclude": [0], "dfmax": 0, "pmax": 0, "lower_limits": 0, "upper_limits": 0}
    problems += [Problem.build(x, y, **{name: value}) for name, value in options.items()]
    keys = [recordings.key(problem, Queries()) for problem in problems]
    keys += [recordings.key(problems[0], q) for q in (Queries(s=y), Queries(predict=("link",)))]
    assert len(set(keys)) == len(keys)
