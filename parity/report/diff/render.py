"""A comparison of two models in each format."""

import html as entities
import re
import textwrap
from collections.abc import Callable
from xml.etree import ElementTree

import msgspec

from parity.report import gfm
from parity.report.diff.audit import Audit, Section, sections
from parity.report.text import one_line

#: GitHub refuses a comment of 65,536 characters.
_COMMENT = 60_000
_UNCUT = 100_000


def plain_text(audit: Audit, verbose: bool = False) -> str:
    """The last line is the verdict, and any cause comes just before it."""
    shown = sections(audit) if verbose else sections(audit, 8, 3)
    shown.sort(
        key=lambda section: {"Record": 0, "Notes": 2, "Why they differ": 3}.get(section.title, 1)
    )
    return "\n\n".join([*map(_plain, shown), audit.headline])


def _plain(section: Section) -> str:
    lines = [
        textwrap.fill(
            one_line(text, _UNCUT),
            100,
            initial_indent="  ",
            subsequent_indent="    ",
            break_on_hyphens=False,
            break_long_words=False,
        )
        for text in section.paragraphs
    ]
    rows = [[one_line(cell, _UNCUT) for cell in row] for row in section.rows[not section.numeric :]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *others in rows:
        cells = map(str.rjust, others, widths[1:]) if section.numeric else others
        lines.append("  ".join(["", first.ljust(widths[0]), *cells]).rstrip())
    return "\n".join([one_line(section.title), *lines])


def markdown(audit: Audit) -> str:
    """With every coefficient, or as many as a comment can hold."""
    most = len(audit.coefficients)
    while True:
        text = gfm.blocks([f"## {audit.headline}", *map(_markdown, sections(audit, most))]) + "\n"
        if len(text) <= _COMMENT or not most:
            return text
        most = min(most - 1, most * _COMMENT // len(text))


def _markdown(section: Section) -> str:
    lines = ["| " + " | ".join(map(_cell, row)) + " |" for row in section.rows]
    if lines:
        lines.insert(
            1, "|---|" + ("--:|" if section.numeric else "---|") * (len(section.rows[0]) - 1)
        )
    items = "\n".join(f"- {gfm.prose(text, 1500)}" for text in section.paragraphs)
    return gfm.blocks([f"### {gfm.prose(section.title)}", items, "\n".join(lines)])


def _cell(text: str) -> str:
    """Anything but plain words and numbers is code, with its punctuation as entities."""
    if re.fullmatch(r"[-+.e\d]{0,20}|[A-Za-z ]*(SHA-256)?", text):
        return text
    escaped = re.sub(
        r"[|\\`*_~\[\]$]", lambda c: f"&#{ord(c[0])};", entities.escape(one_line(text, 1500))
    )
    return f"<code>{escaped}</code>"


def html(audit: Audit) -> str:
    from parity.report.page import render_page

    return render_page("diff.html", audit=audit, sections=sections(audit))


def json(audit: Audit) -> bytes:
    return msgspec.json.format(msgspec.json.encode(audit), indent=1) + b"\n"


def junit(audit: Audit) -> bytes:
    totals = {"name": "glmnet-parity", "tests": "1", "failures": str(int(not audit.passed))}
    root = ElementTree.Element("testsuites", totals)
    name = one_line(" against ".join(model.label for model in audit.models))
    case = ElementTree.SubElement(
        ElementTree.SubElement(root, "testsuite", totals), "testcase", classname="diff", name=name
    )
    if not audit.passed:
        failure = ElementTree.SubElement(case, "failure", message=audit.headline)
        failure.text = plain_text(audit).replace(
            "[[", "[ ["
        )  # which CI would read as an attachment
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True) + b"\n"


RENDERERS: dict[str, Callable[[Audit], str | bytes]] = {
    "json": json,
    "markdown": markdown,
    "html": html,
    "junit": junit,
}
