"""Selecting cases by id, for -k and for known differences."""

import re
from collections.abc import Callable, Sequence

from parity.errors import InputError

MAX_WORDS = 100
_Test = Callable[[str], bool]


def select(expression: str, ids: Sequence[str]) -> list[str]:
    """The ids that `expression` picks, in order.

    A whole id picks that case alone. Otherwise words are joined by `and`, `or`, `not` and
    brackets. A word matches anywhere in the id, in any letter case, except that `key:value` must
    match the whole value: `alpha:0` does not pick `alpha:0.5`.
    """
    if expression in ids:
        return [expression]
    test = _Parser(expression).parse()
    return [name for name in ids if test(name)]


class _Parser:
    def __init__(self, expression: str) -> None:
        self._expression = expression
        self._words: list[str] = re.findall(r"[()]|[^\s()]+", expression)[::-1]
        if len(self._words) > MAX_WORDS:
            raise InputError(f"a selector may have at most {MAX_WORDS} words and brackets")

    def parse(self) -> _Test:
        test = self._any()
        if self._words:
            raise self._error("'and' or 'or'")
        return test

    def _any(self) -> _Test:
        tests = [self._all()]
        while self._accept("or"):
            tests.append(self._all())
        return lambda name: any(test(name) for test in tests)

    def _all(self) -> _Test:
        tests = [self._one()]
        while self._accept("and"):
            tests.append(self._one())
        return lambda name: all(test(name) for test in tests)

    def _one(self) -> _Test:
        if self._accept("not"):
            inner = self._one()
            return lambda name: not inner(name)
        if self._accept("("):
            inner = self._any()
            if not self._accept(")"):
                raise self._error("')'")
            return inner
        if not self._words or self._words[-1] in (")", "and", "or"):
            raise self._error("a word")
        word = self._words.pop()
        ending = "(?![^/])" if re.search(r":[^/]+$", word) else ""
        pattern = re.compile(re.escape(word) + ending, re.IGNORECASE)
        return lambda name: pattern.search(name) is not None

    def _accept(self, word: str) -> bool:
        found = bool(self._words) and self._words[-1] == word
        if found:
            self._words.pop()
        return found

    def _error(self, wanted: str) -> InputError:
        where = f"before {self._words[-1]!r}" if self._words else "at the end"
        return InputError(
            f"cannot read the selector {self._expression!r}: expected {wanted} {where}"
        )
