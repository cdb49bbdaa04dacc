"""The workflow files, checked with actionlint and ShellCheck from conda-forge."""

import asyncio
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import rattler
import yaml
from github_stand_in import ROOT

WORKFLOWS = [*ROOT.glob(".github/workflows/*.yml"), *ROOT.glob("ci/examples/github*.yml")]
ACTIONS = list(ROOT.glob("ci/*/action.yml"))


@pytest.fixture(scope="module")
def actionlint(tmp_path_factory):
    """actionlint(text) is its complaints about that workflow, in a project with our actions."""
    tools, project = tmp_path_factory.mktemp("tools"), tmp_path_factory.mktemp("project")

    async def install():
        machine = rattler.VirtualPackage.detect()
        wanted = ["actionlint>=1.7.12", "shellcheck"]
        records = await rattler.solve(["conda-forge"], wanted, virtual_packages=machine)
        await rattler.install(records, tools, show_progress=False)

    asyncio.run(install())
    shutil.copytree(ROOT / "ci", project / "ci")
    for folder in (".git", ".github/workflows"):
        (project / folder).mkdir(parents=True)

    def lint(text):
        (project / ".github/workflows/it.yml").write_text(text)
        command = [tools / "bin/actionlint", "-shellcheck", tools / "bin/shellcheck"]
        done = subprocess.run(command, cwd=project, capture_output=True, text=True)
        return done.stdout + done.stderr

    return lint


def local(workflow):
    return re.sub(r"OWNER/glmnet-parity/(\S+)@COMMIT", r"./\1", workflow.read_text())


def as_workflow(action):
    """actionlint does not read an action's steps, but it reads them in a reusable workflow."""
    spec = yaml.safe_load(action.read_text())
    inputs = {name: {"type": "string"} for name in spec["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": spec["runs"]["steps"]}
    return yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"it": job}})


def test_actionlint_passes_every_workflow_and_action(actionlint):
    assert len(WORKFLOWS) >= 6 and len(ACTIONS) == 2
    for text in (*map(local, WORKFLOWS), *map(as_workflow, ACTIONS)):
        assert actionlint(text) == ""


def test_actionlint_sees_planted_faults(actionlint):
    workflow, action = local(ROOT / "ci/examples/github.yml"), ROOT / "ci/action/action.yml"
    assert "arguments" in actionlint(workflow.replace("args:", "arguments:"))
    assert "SC2086" in actionlint(as_workflow(action).replace('>>"$GITHUB_OUTPUT"', ">>$OUT"))


def test_actions_are_pinned_and_no_expression_is_in_a_script():
    for file in (*WORKFLOWS, *ACTIONS):
        spec = yaml.safe_load(local(file))
        for job in spec["jobs"].values() if "jobs" in spec else [spec["runs"]]:
            for step in job["steps"]:
                assert re.fullmatch(r"\./.*|.*@[0-9a-f]{40}", step.get("uses", "./")), file
                assert "${{" not in step.get("run", ""), file


def test_the_gitlab_script_writes_its_artifacts(cli):
    job = yaml.safe_load((ROOT / "ci/examples/gitlab-ci.yml").read_text())["parity"]
    [script] = job["script"]
    words = shlex.split(script.replace("mypackage.glmnet:fit", "builtin -k warpbreaks"))
    assert cli(*words[1:]).exit_code == 0
    artifacts = [*job["artifacts"]["paths"], job["artifacts"]["reports"]["junit"]]
    assert all(Path(name).stat().st_size for name in artifacts)
