"""Keep one comment on a pull request up to date, from a pull_request or a workflow_run job."""

import itertools
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

TIMEOUT = 30  # seconds


def call(method: str, path: str, body: dict[str, str] | None = None) -> tuple[Any, bool]:
    """The API's reply about this repository, and whether it has a next page."""
    request = Request(
        f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}",
        json.dumps(body).encode() if body else None,
        {"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
        method=method,
    )
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['PARITY_TOKEN']}")
    with urlopen(request, timeout=TIMEOUT) as reply:
        return json.load(reply), 'rel="next"' in reply.headers.get("Link", "")


def every(path: str, **query: str) -> Iterator[dict[str, Any]]:
    for page in itertools.count(1):
        items, more = call("GET", f"{path}?{urlencode(query | {'per_page': 100, 'page': page})}")
        yield from items
        if not more:
            return


def subject(event: dict[str, Any]) -> tuple[list[dict[str, Any]], str, int | str]:
    """The pull requests that the run may be of, as they are now; its commit; and its id.

    A workflow_run event lists no pull request for a fork, and the artifact could name any, so they
    are looked up by the branch that GitHub says was run.
    """
    if run := event.get("workflow_run"):
        head = f"{run['head_repository']['owner']['login']}:{run['head_branch']}"
        return list(every("pulls", state="open", head=head)), run["head_sha"], run["id"]
    pull = event["pull_request"]
    now, _ = call("GET", f"pulls/{pull['number']}")
    return [now], pull["head"]["sha"], os.environ["GITHUB_RUN_ID"]


def publish(number: int, text: str) -> None:
    """Anyone can copy the marker into a comment, so ours is known by its author too."""
    marker = f"<!-- glmnet-parity: {os.environ['PARITY_NAME']} -->"
    body = {"body": f"{text}\n\n{marker}"}
    for comment in every(f"issues/{number}/comments"):
        author = (comment["user"] or {}).get("login", "")  # a deleted account has none
        ours = author.lower() == os.environ["PARITY_AUTHOR"].lower()
        if ours and comment["body"].rstrip().endswith(marker):
            call("PATCH", f"issues/comments/{comment['id']}", body)
            return
    call("POST", f"issues/{number}/comments", body)


def main() -> None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    report = Path(os.environ["PARITY_FOLDER"], "report.md").read_text(encoding="utf-8")
    site = f"{os.environ['GITHUB_SERVER_URL']}/{os.environ['GITHUB_REPOSITORY']}"
    try:
        pulls, commit, run = subject(event)
        link = f"[log and full reports]({site}/actions/runs/{run})"
        for pull in pulls:
            if pull["head"]["sha"] == commit:  # a slow run must not overwrite a later commit's
                publish(pull["number"], f"{report.rstrip()} <sub>· {commit} · {link}</sub>")
    except OSError as error:
        if isinstance(error, HTTPError) and error.code == 403 and "workflow_run" not in event:
            print(
                "::notice::No comment, as the token may not write one; the report is in the job "
                "summary. Grant pull-requests: write, or for forks add the workflow_run job."
            )
        else:
            sys.exit(f"::warning::Cannot comment on the pull request: {error}")


if __name__ == "__main__":
    main()
