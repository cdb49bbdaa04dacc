"""Coefficients without names, as NumPy, Python, R and MATLAB print them, in the columns' order."""

import re
from collections.abc import Sequence

from parity.errors import InputError

NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
#: Python's wrappers and R's indices, which say nothing about the numbers.
_WRAPPERS = re.compile(r"np\.float\d+|(?:np\.)?array|,\s*dtype=\w+|,\s*shape=\([\d, ]*\)")
_R_INDEX = re.compile(r"^ *\[\d+,?\](?= +\S)(?! *\[)|\[,\d+\]", re.MULTILINE)
_LABEL = re.compile(r"^[A-Za-z][\w .]*[:=]", re.MULTILINE)
_LIST = re.compile(r"\[([^][]*)\]|([^][\n]+)")

#: The intercept, if there is one, and the slopes.
Fit = tuple[str | None, list[str]]


def lists_in(text: str) -> list[list[str]]:
    """Each bracketed list and each other line of numbers. Empty where the text holds any more."""
    text = _R_INDEX.sub("", _WRAPPERS.sub("", text.replace("−", "-")))
    text = _LABEL.sub("", text) if "[" in text else text
    found = [re.findall(r"[^\s,;()]+", "".join(parts)) for parts in _LIST.findall(text)]
    if any("..." in cells for cells in found) and "[" in text:
        raise InputError("the dots show that the printing was cut short; print it all")
    if all(NUMBER.fullmatch(cell) for cells in found for cell in cells):
        return [cells for cells in found if cells]
    return []


def fits_in(lists: Sequence[list[str]], p: int, k: int) -> list[Fit]:
    """One fit for each of k outputs, or with one output for each lambda."""
    sizes, flat = [len(cells) for cells in lists], [cell for cells in lists for cell in cells]
    for intercepts, slopes in ((lists[0], lists[1:]), (lists[-1], lists[:-1])):
        if len(intercepts) == k and [len(cells) for cells in slopes] == [p] * k:
            return list(zip(intercepts, slopes, strict=True))
    shapes: list[Sequence[Sequence[str]]] = [[flat]] * (k == 1)
    if len(set(sizes)) == 1:
        shapes += [lists, list(zip(*lists, strict=True))]
    for rows in shapes:
        if len(rows[0]) in (p, p + 1) and k in (1, len(rows)):
            return [(row[0] if len(row) > p else None, list(row[-p:])) for row in rows]
    each = f" for each of {k} outputs" * (k > 1)
    raise InputError(
        f"there are {len(flat):,} numbers without names, and the data have {p:,} terms; give "
        f"{p:,} slopes in the order of the columns{each}, after the intercept if there is one"
    )
