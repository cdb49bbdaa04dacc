"""Run parity, write the job summary, and leave its status and files as the step's outputs.

With PARITY_SAVED, the JSON reports in that folder are merged in place of running a check. The step
itself succeeds, so that a failing run is still uploaded, commented on and cached.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

# -P keeps a folder named parity in the working directory from standing in for the installed one.
PARITY = [sys.executable, "-P", "-c", "from parity.cli.main import main; main()"]
FILES = {
    "json": "report.json",
    "markdown": "report.md",
    "html": "report.html",
    "junit": "report.xml",
}
REASONS = {2: "bad usage or input", 3: "R glmnet is unavailable", 4: "a fault in parity"}


def command() -> list[str]:
    if saved := os.environ.get("PARITY_SAVED"):
        found = sorted(Path(saved).glob("*.json")) or [Path(saved, FILES["json"])]
        return ["report", *map(str, found)]
    try:
        given = shlex.split(os.environ["PARITY_ARGS"])
    except ValueError as error:
        sys.exit(f"::error::cannot read args: {error}")
    shard = os.environ["PARITY_SHARD"]
    return ["check", *given, *(["--shard", shard] if shard else [])]


def append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)


def main() -> None:
    name, shard = os.environ["PARITY_NAME"], os.environ.get("PARITY_SHARD", "")
    if not re.fullmatch(r"[\w.]+(-[\w.]+)*", name) or not re.fullmatch(r"(\d+/\d+)?", shard):
        sys.exit("::error::name takes letters, digits, dots and hyphens, and shard is K/N")
    artifact = f"{name}-shard-{shard.partition('/')[0]}" if shard else name
    folder = Path(tempfile.mkdtemp(dir=os.environ["RUNNER_TEMP"]))
    # Shards are downloaded into one folder, so their files need names of their own.
    prefix = f"{artifact}-" if shard else ""
    files = {kind: folder / f"{prefix}{file}" for kind, file in FILES.items()}
    outputs = [f"--{kind}={file}" for kind, file in files.items()]
    status = subprocess.run([*PARITY, *command(), *outputs]).returncode
    if status not in (0, 1) or not files["markdown"].exists():
        reason = REASONS.get(status, "parity stopped early")
        text = f"### ❌ FAIL: no report ({reason})\n\nSee the log of the job.\n"
        files["markdown"].write_text(text, encoding="utf-8")
        status = status if status in REASONS else 4
    report = files["markdown"].read_text(encoding="utf-8")
    if status:  # the first line of a report holds no user's text
        print(f"::error title=glmnet-parity::{report.splitlines()[0].removeprefix('### ❌ ')}")
    append("GITHUB_STEP_SUMMARY", report)
    append("GITHUB_OUTPUT", f"status={status}\nfolder={folder}\nartifact={artifact}\n")


if __name__ == "__main__":
    main()
