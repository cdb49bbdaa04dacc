"""Stand-ins for GitHub: its REST API on loopback, and a runner for composite actions."""

import glob
import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import yaml

ROOT = Path(__file__).parents[1]
BOT = "github-actions[bot]"
WRITER, READER = "may-write", "read-only"  # tokens


class Api(HTTPServer):
    """The repository org/solver, with pull request 7 from the branch fix of `owner`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.head, self.owner, self.comments, self.outage = "a" * 40, "org", [], False
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)

    def add(self, login, body):
        user = login and {"login": login}
        self.comments.append({"id": len(self.comments), "user": user, "body": body})

    def variables(self):
        return {
            "GITHUB_API_URL": f"http://127.0.0.1:{self.server_port}",
            "GITHUB_SERVER_URL": "https://github.invalid",
            "GITHUB_REPOSITORY": "org/solver",
            "GITHUB_RUN_ID": "1",
            "no_proxy": "127.0.0.1",
        }

    def pull_request(self):
        return {"pull_request": {"number": 7, "head": {"sha": self.head}}}

    def workflow_run(self):
        head = {"head_sha": self.head, "head_branch": "fix"}
        origin = {"head_repository": {"owner": {"login": self.owner}}, "pull_requests": []}
        return {"workflow_run": {"id": 99, **head, **origin}}

    def answer(self, method, path, query, token, body):
        pull = self.pull_request()["pull_request"]
        if self.outage:
            return 502, {}
        if token not in ((WRITER, READER) if method == "GET" else (WRITER,)):
            return (403 if token == READER else 401), {}
        if body and len(body["body"]) > 65_536:
            return 422, {}
        match method, path.removeprefix("/repos/org/solver/").split("/"):
            case "GET", ["pulls"]:
                return 200, [pull] * (query["head"] == f"{self.owner}:fix")
            case "GET", ["pulls", "7"]:
                return 200, pull
            case "GET", ["issues", "7", "comments"]:
                return 200, self.comments
            case "POST", ["issues", "7", "comments"]:
                self.add(BOT, body["body"])
                return 201, self.comments[-1]
            case "PATCH", ["issues", "comments", number]:
                self.comments[int(number)] |= body
                return 200, self.comments[int(number)]
        return 404, {}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url, size = urlsplit(self.path), int(self.headers.get("Content-Length", 0))
        query, body = dict(parse_qsl(url.query)), size and json.loads(self.rfile.read(size))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        status, reply = self.server.answer(self.command, url.path, query, token, body)
        self.send_response(status)
        if isinstance(reply, list):
            each, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
            if len(reply) > page * each:
                self.send_header("Link", f'<{url.path}?page={page + 1}>; rel="next"')
            reply = reply[(page - 1) * each : page * each]
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_):
        pass


def evaluate(expression, context):
    """The part of GitHub's expression language that the actions use."""

    def lookup(found):
        value = context
        for key in found[0].split("."):
            value = value.get(key, "") if value else ""
        return repr(value)

    python = expression.replace("&&", "and").replace("||", "or")
    python = re.sub(r"\b(?:inputs|steps|github|runner)\.[\w.-]+", lookup, python)
    return eval(python, {"format": str.format})


def expand(text, context):
    def shown(value):
        return json.dumps(value) if isinstance(value, bool) else str(value)

    return re.sub(r"\$\{\{(.*?)\}\}", lambda found: shown(evaluate(found[1], context)), shown(text))


class Runner:
    """Runs the steps of an action. Caches and artifacts outlive a job, in folders under `home`."""

    def __init__(self, home, python, api):
        self.home, self.python, self.api = home, python, api
        self.temp, self.caches, self.saves = home / "temp", {}, []
        self.quota_spent = False

    def job(self, action, workspace, event, token=WRITER, **given):
        """Whether the action passed. Its log and job summary are left as attributes."""
        shutil.rmtree(self.temp, ignore_errors=True)
        self.temp.mkdir(parents=True)
        self.log, summary, payload = "", self.temp / "summary", self.temp / "event.json"
        payload.write_text(json.dumps(event))
        summary.touch()
        spec = yaml.safe_load((ROOT / "ci" / action / "action.yml").read_text())
        github = {"token": token, "event": event, "event_name": next(iter(event), "push")}
        context = {"github": github, "runner": {"temp": str(self.temp)}, "steps": {}}
        defaults = {name: expand(it["default"], context) for name, it in spec["inputs"].items()}
        context["inputs"] = defaults | given
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("GITHUB", "PYTHON"))}
        variables = inherited | self.api.variables()
        variables |= {
            "PATH": f"{self.python.parent}{os.pathsep}{os.environ['PATH']}",
            "GITHUB_ACTION_PATH": str(ROOT / "ci" / action),
            "GITHUB_EVENT_PATH": str(payload),
            "GITHUB_STEP_SUMMARY": str(summary),
            "RUNNER_TEMP": str(self.temp),
        }
        passed = all(self._step(it, context, workspace, variables) for it in spec["runs"]["steps"])
        self.summary = summary.read_text(encoding="utf-8")
        return passed

    def _step(self, step, context, workspace, variables):
        def table(key):
            return {name: expand(value, context) for name, value in step.get(key, {}).items()}

        if not evaluate(step.get("if", "True"), context):
            return True
        if "uses" in step:
            stand_in = getattr(self, re.sub("[/-]", "_", step["uses"].split("@")[0]))
            outputs = stand_in(table("with"))
        elif step.get("id") == "install" and self.installed():  # once is enough; it takes seconds
            outputs = {"python": str(self.python)}
        else:
            folder = workspace / expand(step.get("working-directory", "."), context)
            outputs = self._bash(step["run"], folder, variables | table("env"))
        context["steps"][step.get("id")] = {
            "outputs": outputs,
            "outcome": "failure" if outputs is None else "success",
        }
        return outputs is not None or step.get("continue-on-error", False)

    def _bash(self, script, folder, variables):
        output = self.temp / "output"
        output.write_text("")
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
            cwd=folder,
            env=variables | {"GITHUB_OUTPUT": str(output)},
            capture_output=True,
            text=True,
        )
        self.log += done.stdout + done.stderr
        lines = output.read_text().splitlines()
        return None if done.returncode else dict(line.split("=", 1) for line in lines)

    def installed(self):
        return next(self.python.parents[1].glob("lib/*/site-packages/parity"), None)

    def artifact(self, name):
        return self.home / "artifacts" / name

    def actions_upload_artifact(self, given):
        if self.quota_spent:
            return None
        shutil.rmtree(self.artifact(given["name"]), ignore_errors=True)
        shutil.copytree(given["path"], self.artifact(given["name"]))
        return {}

    def actions_download_artifact(self, given):
        found = list(self.artifact("").glob(given.get("name") or given["pattern"]))
        for folder in found:
            shutil.copytree(folder, given["path"], dirs_exist_ok=True)
        return {} if found or "pattern" in given else None

    def actions_cache_save(self, given):
        store = Path(tempfile.mkdtemp(dir=self.home))
        found = map(Path, glob.glob(given["path"], recursive=True))  # noqa: PTH207
        files = [file for top in found for file in (top, *top.rglob("*")) if file.is_file()]
        copies = {file: shutil.copy2(file, store / str(i)) for i, file in enumerate(files)}
        self.caches[given["key"], given["path"]] = copies
        self.saves.append(given["key"])
        return {}

    def actions_cache_restore(self, given):
        for (key, path), copies in reversed(self.caches.items()):
            if key.startswith(given["restore-keys"]) and path == given["path"]:
                for file, copy in copies.items():
                    file.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(copy, file)
                return {"cache-matched-key": key}
        return {}
