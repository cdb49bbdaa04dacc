"""The names that R, tidymodels, pandas, patsy and scikit-learn give to the same term."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from parity.data.dataset import Dataset
from parity.errors import InputError
from parity.model.columns import column
from parity.model.problem import INTERCEPT

_INTERCEPTS = ("intercept", "xintercept", "const", "constant", "cons", "bias", "a0", "b0")
#: A ColumnTransformer's prefix, factor( or C( around a variable, patsy's [T., and a level's .0
_WRAPPING = re.compile(r"^\w+?__|^(?:as\.factor|factor|C)\(|\[T\.|\.0(?=\]?$)")
#: A name that is only a position, such as 0, x1, V2 or x[, 3].
_POSITION = re.compile(r"(?:[xXvV]_?|feature_?|\[)?(\d{1,9})\]?")


@dataclass(frozen=True)
class Term:
    """A variable, and for a factor one of its levels, the baseline included."""

    variable: str
    level: str = ""

    def __str__(self) -> str:
        return self.variable + self.level


class _Unknown(InputError):
    """Its message is worked out only if it is shown, since that is slow among many terms."""

    def __str__(self) -> str:
        name, names = self.args[0][:100], self.args[1]
        close = get_close_matches(name, names, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"they are {', '.join(names[:12])}"
        return f"{name!r} is not one of the data's terms; {hint}"


class TermNames:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset, coding = dataset, dataset.coding
        self._exact = {INTERCEPT: Term(INTERCEPT)}
        self._loose: dict[str, set[Term]] = defaultdict(set)
        for variable in coding.variables:
            for level in coding.levels.get(variable, ("",)):
                term = Term(variable, level)
                if not level or level != coding.levels[variable][0]:  # a baseline is not a column
                    self._exact[str(term)] = term
                spellings = [f"{variable}_{level}", f"{variable}_X{level}"] if level else [variable]
                for spelling in [*spellings, *[variable] * (level == "TRUE")]:
                    self._loose[_key(spelling)].add(term)

    def knows(self, name: str) -> bool:
        with suppress(InputError):
            return bool(self.find(name))
        return False

    def learn(self, names: Iterable[str]) -> None:
        """Take in unknown names that make sense together: positions, or the terms behind a prefix,
        as lm(y ~ x) puts the matrix's name before each."""
        every = list(dict.fromkeys(names))
        if not (unknown := [name for name in every if not self.knows(name)]):
            return
        places = [int(found[1]) for name in unknown if (found := _POSITION.fullmatch(name))]
        columns, count = self.in_order(), len(unknown)
        if sorted(places) in (list(range(count)), list(range(1, count + 1))):
            if count == len(every) == len(columns) + 1:
                columns = [Term(INTERCEPT), *columns]
            if count == len(columns):
                first = min(places)
                self._exact |= {n: columns[i - first] for n, i in zip(unknown, places, strict=True)}
                return
        if count == len(columns) == 1 and _key(unknown[0]) == "x":
            self._exact[unknown[0]] = columns[0]
        for length in range(1, min(len(unknown[0]), 100)):
            prefix = unknown[0][:length]
            shared = (name.startswith(prefix) and self.knows(name[length:]) for name in unknown)
            if (count > 1 or _key(prefix) == "x") and all(shared):
                self._exact |= {name: self.find(name[length:]) for name in unknown}
                return

    def in_order(self) -> list[Term]:
        """The columns of x."""
        coding = self._dataset.coding
        first = 0 if coding.one_hot else 1
        levels = {name: own[first:] for name, own in coding.levels.items()}
        return [Term(name, level) for name in coding.variables for level in levels.get(name, [""])]

    def find(self, name: str) -> Term:
        """The term with this name, or else with a name that differs only in spelling."""
        if name in self._exact:
            return self._exact[name]
        for key in (_key(name), _key(_WRAPPING.sub("", name))):
            found = self._loose.get(key) or self._indicator(key)
            if len(found) > 1:
                raise InputError(f"{name!r} could be {' or '.join(sorted(map(str, found)))}")
            if found:
                return next(iter(found))
            if key in _INTERCEPTS:
                return Term(INTERCEPT)
        if name.endswith(("…", "~")):  # as a tibble shortens it
            stem = _key(name)
            found = {
                term for key, own in self._loose.items() if key.startswith(stem) for term in own
            }
            if len(found) == 1:
                return found.pop()
        raise _Unknown(name, self._dataset.names)

    def _indicator(self, key: str) -> set[Term]:
        """A column of 0s and 1s, which the other side took for a logical or a factor."""
        stem = re.sub(r"(?:true|x?1)$", "", key)
        coding, x = self._dataset.coding, self._dataset.x
        return {
            term
            for term in self._loose.get(stem, ())
            if term.level == "TRUE"
            or (not term.level and np.isin(column(x, coding.positions(str(term))[0]), (0, 1)).all())
        }


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
