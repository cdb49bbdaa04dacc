"""The examples in the README and the docs run, and their links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import msgspec
import pytest

from parity.oracle import environments
from parity.workflows.config import Config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# Removing an R that other tests use would break them, and the full runs take minutes.
NOT_RUN = re.compile(r"oracle remove|check all|--cases \d{4}")
PYPROJECT = "# pyproject.toml\n"  # a block that starts so is added to the reader's, in its turn
PACKAGE_PYTHON = re.compile(r"~/envs/([\w-]+)/bin/python|\$\(ci/with-env ci/package-python (\S+)\)")

# What the pages take for granted: the reader's own solver and data.
MYSOLVER = """
import parity

def path(x, y, mixing, penalties, scale):
    return parity.fit(x, y, alpha=mixing, lambdas=penalties, standardize=scale)

def fit(x, y, *, alpha, lambdas, standardize):
    return path(x, y, alpha, lambdas, standardize)
"""
FRAME = """
import numpy as np, pandas as pd, parity
frame = pd.read_csv("fixtures/data/warpbreaks.csv")
y = frame.pop("breaks")
x = pd.get_dummies(frame, drop_first=True, dtype=float).to_numpy()
new_rows = frame[:3]
"""
GIVEN = {
    "tables.md": FRAME,
    "explain.md": FRAME + "x = pd.DataFrame({'sugar': x[:, 0]})",
    "ci.md": FRAME + "load_our_data = lambda: (x, y)",
}


@pytest.fixture
def reader(cli):
    for name in ("fixtures", "examples"):
        Path(name).symlink_to(ROOT / name)
    shutil.copy("fixtures/data/candy.csv", "candy.csv")
    shutil.copy("fixtures/data/mtcars.csv", "cars.csv")
    for name in ("mysolver.py", "mine.py", "solver.py"):
        Path(name).write_text(MYSOLVER)
    for name in ("fit.csv", "fit.txt"):
        table = ["--data", "candy.csv", "--response", "winpercent"]
        cli("fit", *table, "--alpha", 0.5, "--lambda", 1, "--out", name)


def run_python(code, page, scope):
    if named := re.match(r"# (\w+\.py)\n", code):
        Path(named[1]).write_text(code)
    elif page.name == "ci.md":
        Path("test_page.py").write_text(GIVEN[page.name] + "\nfrom mysolver import fit\n" + code)
        done = subprocess.run(
            [sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout
    else:
        exec(code, scope)


def run_shell(code, cli, package_python):
    """A block that shows its output, after `$`, must print those lines; `…` stands for the rest."""
    lines = code.replace("\\\n", " ").splitlines()
    commands = [
        line.removeprefix("$ ") for line in lines if re.match(r"(\$ )?(ci/with-env )?parity ", line)
    ]
    for command in commands:
        if NOT_RUN.search(command):
            continue
        command = command.replace("~/envs/mysolver/bin/python", sys.executable)
        command = PACKAGE_PYTHON.sub(lambda m: package_python(m[1] or m[2]), command)
        words = shlex.split(command.partition(" > ")[0].partition("parity ")[2], comments=True)
        if words[0] == "check" and "--python" in words:
            words += ["-k", "warpbreaks and not scale"]
        done = cli(
            *words, *(["--cases", "30"] if words[0] == "hunt" and "--cases" not in words else [])
        )
        assert done.exit_code == ("FAIL" in code), f"{command}\n{done.output}"
        shown = [line for line in lines if code.startswith("$ ") and not line.startswith("$ ")]
        parts = [part for line in shown for part in line.split("…")]
        assert not [part for part in parts if plain(part) not in plain(done.output)], done.output


def apply_diff(code):
    """The first line names the file, and the lines that it removes are all together."""
    header, *lines = code.splitlines(keepends=True)
    file = Path(header.removeprefix("--- ").strip())
    old, new = ("".join(line[1:] for line in lines if line[0] == sign) for sign in "-+")
    assert file.read_text().count(old) == 1
    file.write_text(file.read_text().replace(old, new))


def plain(text):
    """Without the differences that are mere rounding, which vary between machines."""
    return " ".join(re.sub(r"\d\.\de-(09|1\d)", "tiny", text).split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, cli, reader, package_python, rscript):
    scope = {}
    exec(GIVEN.get(page.name, ""), scope)
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    for code in (code for language, code in blocks if language == "toml"):
        if code.startswith(PYPROJECT):
            continue
        if settings := tomllib.loads(code).get("tool"):
            assert msgspec.convert(settings["parity"], Config)
        else:
            Path("mine.toml").write_text(code)
    for language, code in blocks:
        if language == "python":
            run_python(code, page, scope)
        elif language == "r" and page.name == "move-a-model.md":
            environments.add("5.0", "tidymodels")
            rscript(code)
        elif language == "diff":
            apply_diff(code)
        elif language == "toml" and code.startswith(PYPROJECT):
            with Path("pyproject.toml").open("a") as file:
                file.write(code)
        elif language in ("sh", "console"):
            run_shell(code, cli, package_python)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_resolve(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[2:] if f"docs/{page.name}" not in readme] == []
