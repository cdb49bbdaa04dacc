"""Numbers as reports write them, and users' text made safe for a terminal or a CI log."""

import re

# Control and direction-changing characters, and those that UTF-8 or XML cannot hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# GitHub runs a log line that starts with "::", and "##[" anywhere in one, as a workflow command.
_COMMAND = re.compile(r"(?<!\S):(?=:)|#(?=#\[)")


def printable(text: str) -> str:
    """`text` with control characters spelt out and workflow commands broken. Keeps line breaks."""
    spelt = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
    return _COMMAND.sub(lambda found: found[0] + "\\", spelt)


def one_line(text: str, width: int = 200) -> str:
    """`printable` text on one line of at most `width` characters."""
    line = printable(" ".join(text.split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(difference: float) -> str:
    """Two digits, with an exponent only where decimals would be hard to read."""
    plain = not difference or 1e-3 <= abs(difference) < 1e4
    return f"{float(f'{difference:.2g}'):g}" if plain else f"{difference:.1e}"
