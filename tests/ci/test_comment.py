"""The sticky comment, against a stand-in for GitHub's API."""

import json
import runpy

import pytest
from github_stand_in import BOT, READER, ROOT, WRITER, Api

MARKER = "<!-- glmnet-parity: parity -->"


@pytest.fixture
def api():
    with Api() as server:
        yield server


@pytest.fixture
def comment(api, tmp_path, monkeypatch):
    def run(text, event=None, token=WRITER, name="parity"):
        (tmp_path / "report.md").write_text(text, encoding="utf-8")
        (tmp_path / "event.json").write_text(json.dumps(event or api.pull_request()))
        ours = {"NAME": name, "FOLDER": str(tmp_path), "TOKEN": token, "AUTHOR": BOT}
        variables = api.variables() | {f"PARITY_{key}": value for key, value in ours.items()}
        for key, value in (variables | {"GITHUB_EVENT_PATH": f"{tmp_path}/event.json"}).items():
            monkeypatch.setenv(key, value)
        runpy.run_path(str(ROOT / "ci" / "action" / "comment.py"), run_name="__main__")
        return [found["body"].split()[0] for found in api.comments]

    return run


def test_each_check_keeps_one_comment(api, comment):
    assert comment("❌") == ["❌"]
    assert comment("other", name="cox") == ["❌", "other"]
    assert comment("✅") == ["✅", "other"]
    assert api.head in api.comments[0]["body"] and "/actions/runs/1)" in api.comments[0]["body"]


def test_it_finds_its_comment_on_a_later_page(api, comment):
    for _ in range(230):
        api.add("someone", "chat")
    comment("first")
    assert comment("second") == ["chat"] * 230 + ["second"]


def test_it_edits_no_comment_that_is_not_its_own(api, comment):
    api.add("someone", f"copied {MARKER}")
    api.add(None, f"deleted {MARKER}")
    comment(f"quoting `{MARKER}`", name="cox")
    assert comment("ours") == ["copied", "deleted", "quoting", "ours"]


def test_a_read_only_token_gets_a_notice(comment, capsys):
    assert comment("report", token=READER) == []
    assert capsys.readouterr().out.startswith("::notice::")


def test_any_other_refusal_is_reported(api, comment):
    with pytest.raises(SystemExit, match="403"):
        comment("report", api.workflow_run(), token=READER)
    api.outage = True
    with pytest.raises(SystemExit, match="502"):
        comment("report")


@pytest.mark.parametrize("event", [Api.pull_request, Api.workflow_run])
def test_a_slow_run_does_not_overwrite_a_later_commit(api, comment, event):
    earlier, api.head = event(api), "b" * 40
    comment("later", event(api))
    assert comment("earlier", earlier) == ["later"]


def test_a_fork_reaches_only_its_own_pull_request(api, comment):
    api.owner = "another-fork"
    event, api.owner = api.workflow_run(), "fork"
    assert comment("report", event) == []
