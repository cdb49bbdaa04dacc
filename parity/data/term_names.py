"""The names that R, tidymodels, pandas, patsy and scikit-learn give to the same term."""

import re
from collections import defaultdict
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


@dataclass(frozen=True)
class Term:
    """A variable, and for a factor one of its levels, the baseline included."""

    variable: str
    level: str = ""

    def __str__(self) -> str:
        return self.variable + self.level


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
        names = self._dataset.names
        close = get_close_matches(name[:100], names, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"they are {', '.join(names[:12])}"
        raise InputError(f"{name[:100]!r} is not one of the data's terms; {hint}")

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
