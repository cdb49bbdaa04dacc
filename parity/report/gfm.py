"""Users' text in GitHub's and GitLab's Markdown.

Both sites find mentions, issue references and emoji codes after parsing, when a backslash no
longer helps. They leave code alone, so all but ordinary words and numbers go in code spans.
"""

import itertools
import re
from collections.abc import Iterable

from parity.report.text import one_line, printable

_LETTERS = r"[A-Za-z\u0080-\U0010ffff]++"
_ORDINARY = re.compile(
    rf"""\(?
    (?! [0-9a-fA-F]{{7,}}\b | (?i:www) )                  # would be linked
    (?: {_LETTERS} (?:['-]{_LETTERS})*+ [0-9]?            # but not GH-12, a.b or a_b
      | -?[0-9]++ (?:[.,/-][0-9]++)*+ (?:e[-+][0-9]++)? %?
      | [-+=/] | [<>]=? )
    \)? [.,;:?]?""",
    re.VERBOSE,
)
_FENCE = re.compile(r"^ *```", re.MULTILINE)
_COMMAND_WIDTH = 1500


def prose(text: str, width: int = 600) -> str:
    """`text` as it reads. It must follow a space and our own words, never start a line."""
    runs = itertools.groupby(one_line(text, width).split(), lambda w: bool(_ORDINARY.fullmatch(w)))
    return " ".join(" ".join(words) if plain else _quoted(" ".join(words)) for plain, words in runs)


def _quoted(words: str) -> str:
    """A code span, with the sentence's own punctuation left outside it."""
    opening = "(" if words.startswith("(") and ")" not in words else ""
    inner = words.removeprefix(opening).rstrip(".,;" if "(" in words[len(opening) :] else ".,;)")
    return opening + _span(inner) + words[len(opening + inner) :] if inner.strip() else _span(words)


def code(text: str, width: int = 200) -> str:
    """`text` as a code span. Not for a table, where a pipe would end the cell."""
    return _span(one_line(text, width) or " ")


def _span(text: str) -> str:
    # The shortest delimiter that will do, since GitHub ignores one of more than 80 backticks.
    taken = set(map(len, re.findall("`+", text)))
    ticks = "`" * next(length for length in itertools.count(1) if length not in taken)
    return f"{ticks} {text} {ticks}" if taken else f"{ticks}{text}{ticks}"


def shell(command: str) -> str:
    """A fenced block for a command from `shlex.join`, whose quotes keep it from closing a fence."""
    line = printable(command.replace("\n", "\\n"))
    if len(line) > _COMMAND_WIDTH:  # cut short, it would run something else
        line = "# The command is too long to show; see run.command in the JSON report."
    return f"```sh\n{line}\n```" if line else ""


def fenced(language: str, text: str) -> str:
    """A block of code. A line that could close its fence becomes a comment."""
    lines = _FENCE.sub(r"# \g<0>", printable(text))
    if len(lines) > _COMMAND_WIDTH:  # cut short, it would be other code
        lines = "# This is too long to show; see the HTML report."
    return f"```{language}\n{lines}\n```"


def folded(summary: str, body: str) -> str:
    """`summary` is HTML, so it must hold no user's text."""
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>" if body else ""


def blocks(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts))
