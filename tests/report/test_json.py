"""The JSON report: its schema, and what becomes of one from a stranger."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
from report_examples import HOSTILE, eventful, passing, with_text

import parity
from parity.errors import InputError
from parity.report import formats, html, json_file, json_text, junit, markdown, terminal
from parity.report.merge import merge

DOCS = Path(__file__).parents[2] / "docs"
PUBLISHED = json.loads((DOCS / "report.schema.json").read_text())
FORMATS = ("json", "markdown", "html", "junit")


def test_the_published_schema_is_current():
    assert json_file.schema() == PUBLISHED, "run: ci/with-env ci/refresh-docs schema"


def test_the_manual_describes_every_field():
    described = set(re.findall(r"`([\w.]+)`", (DOCS / "reports.md").read_text(encoding="utf-8")))
    fields = {name for part in PUBLISHED["$defs"].values() for name in part["properties"]}
    assert fields <= described


def test_the_schema_takes_real_reports_and_no_broken_one():
    validator = jsonschema.Draft202012Validator(PUBLISHED)
    validator.check_schema(PUBLISHED)
    for report in (parity.check("path", k="warpbreaks", shard="1/9"), passing(), eventful()):
        saved = json.loads(json_text.render(report))
        validator.validate(saved)
    assert not validator.is_valid(saved | {"format": 2})
    assert not validator.is_valid(saved | {"cases": [saved["cases"][0] | {"verdict": "fine"}]})
    assert not validator.is_valid(saved | {"cases": [saved["cases"][0] | {"settings": {}}]})


def test_a_saved_report_renders_as_the_run_did(cli):
    formats.write(eventful(), {name: Path(f"run.{name}") for name in FORMATS})
    done = cli("report", "run.json", *(f"--{name}=saved.{name}" for name in FORMATS))
    assert done.exit_code == 1
    for name in FORMATS:
        assert Path(f"saved.{name}").read_bytes() == Path(f"run.{name}").read_bytes()


def test_no_string_of_a_report_becomes_a_workflow_command(cli):
    formats.write(with_text(eventful(), HOSTILE[-1]), {"json": Path("fork.json")})
    done = cli("report", "fork.json", "-v", "--markdown", "comment.md")
    assert done.exit_code == 1
    for text in (done.output, Path("comment.md").read_text(encoding="utf-8")):
        assert not re.search(r"^\s*::|##\[|[\x00\x1b\r]", text, re.MULTILINE)


def oddities(value, seen, place=()):
    """Copies of `value` with one part odd but well typed. Each kind of place is tried once."""
    if isinstance(value, dict):
        for key, item in value.items():
            if place[-1:] == ("settings",) and key not in seen:
                seen.add(key)
                yield {name: kept for name, kept in value.items() if name != key}
                yield from (value | {key: odd} for odd in ("text", 10**400))
            yield from (value | {key: odd} for odd in oddities(item, seen, (*place, key)))
        return
    if value is not None and (place, type(value)) not in seen:
        seen.add((place, type(value)))
        if isinstance(value, list):
            yield from (value[:-1], value * 2, [])
        else:
            yield from ODD.get(type(value), ())
    for i, item in enumerate(value if isinstance(value, list) else ()):
        yield from ([*value[:i], odd, *value[i + 1 :]] for odd in oddities(item, seen, (*place, 0)))


ODD = {str: ("", "x" * 100_000), int: (-1, 0, 1, 10**400), float: (0.0, -1.7e308, 1.7e308)}


def test_odd_content_is_rendered_or_refused(tmp_path):
    file, refused, rendered = tmp_path / "fork.json", 0, 0
    for content in oddities(json.loads(json_text.render(eventful())), set()):
        file.write_text(json.dumps(content))
        try:
            report = merge([json_file.load(file)])
        except InputError:
            refused += 1
            continue
        assert len(markdown.render(report)) < 60_000
        assert html.render(report) and junit.render(report) and terminal.plain_text(report, True)
        rendered += 1
    assert refused > 20 and rendered > 50


@pytest.mark.parametrize("change", [{"settings": {}}, {"diffs": []}, {"lambdas": [1.0]}])
def test_a_case_that_cannot_be_drawn_is_named(cli, change):
    saved = json.loads(json_text.render(passing()))
    saved["cases"][3] |= change
    Path("fork.json").write_text(json.dumps(saved))
    done = cli("report", "fork.json")
    assert done.exit_code == 2 and saved["cases"][3]["id"] in done.stderr
