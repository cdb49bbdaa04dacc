"""An R formula, as its response and its terms.

formulaic works out the terms. It would run a variable as Python, so it is only ever shown a
stand-in for each, and `expressions` reads the variables.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from parity.data import expressions
from parity.data.expressions import Call, Column, Expression
from parity.data.limits import MAX_COLUMNS
from parity.errors import InputError

MAX_LENGTH = 100_000


@dataclass(frozen=True)
class Formula:
    #: By R's name for each: one response, the columns in Surv() or cbind(), or none.
    responses: Mapping[str, Expression]
    #: By R's name for each, in the order of their first mention.
    variables: Mapping[str, Expression]
    #: The variables that each term multiplies, in R's order.
    terms: tuple[tuple[str, ...], ...]
    #: False after `- 1`, which gives the first factor a dummy for every level.
    intercept: bool = True

    @classmethod
    def additive(cls, columns: Sequence[str]) -> "Formula":
        return cls({}, {name: Column(name) for name in columns}, tuple((c,) for c in columns))

    @property
    def columns(self) -> list[str]:
        """The table's columns that the terms use."""
        found = (c for part in self.variables.values() for c in expressions.columns_in(part))
        return list(dict.fromkeys(found))


def parse_formula(text: str, columns: Sequence[str], taken: Sequence[str] = ()) -> Formula:
    """`.` stands for the `columns` that are neither `taken` nor in the response."""
    try:
        if not isinstance(text, str) or len(text) > MAX_LENGTH:
            raise InputError(f"it must be text of at most {MAX_LENGTH:,} characters")
        words = expressions.tokens(text)
        if words.count("~") != 1:
            raise InputError('it needs one ~, as in "y ~ a * b + log(c)"')
        responses = _responses(words[: words.index("~")])
        used = {c for part in responses.values() for c in expressions.columns_in(part)}
        rest = [c for c in columns if c not in used and c not in taken]
        variables: dict[str, Expression] = {}
        terms, intercept = _terms(words[words.index("~") + 1 :], rest, variables)
        _require_columns([*responses.values(), *variables.values()], columns)
    except InputError as error:
        raise InputError(f"formula: {error}") from None
    terms = [term for term in terms if len(term) > 1 or term[0] not in responses]
    if not terms:
        raise InputError("formula: it has no predictor")
    kept = {name for term in terms for name in term}
    variables = {name: part for name, part in variables.items() if name in kept}
    return Formula(responses, variables, tuple(terms), intercept)


def _responses(words: list[str]) -> dict[str, Expression]:
    if not words:
        return {}
    found = expressions.parse(words)
    if not (isinstance(found, Call) and found.function in ("Surv", "cbind")):
        return {found.name if isinstance(found, Column) else expressions.deparse(words): found}
    parts = (*found.arguments, *found.keywords.values())
    return {p.name if isinstance(p, Column) else f"y{k + 1}": p for k, p in enumerate(parts)}


def _terms(
    words: list[str], dot: Sequence[str], variables: dict[str, Expression]
) -> tuple[list[tuple[str, ...]], bool]:
    """The terms, and whether there is an intercept. It fills in `variables`."""
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    places: dict[str, int] = {}

    def stand_in(name: str, expression: Expression) -> str:
        variables.setdefault(name, expression)
        return f"v{places.setdefault(name, len(places))}"

    parts = []
    for group in _groups(words):
        if group == ["."]:
            parts.append(_sum([stand_in(expressions.quoted(c), Column(c)) for c in dot]))
        elif group[0] in ("offset", "strata") and group[1:]:
            raise InputError(f"give {group[0]}() as a column, with --{group[0]}")
        elif expressions.is_name(group[0]):
            parts.append(stand_in(expressions.deparse(group), expressions.parse(group)))
        elif group[0] in "+-*/:^()" or group[0].isdigit():
            parts.append(group[0])
        else:
            raise InputError(f"{group[0]} cannot join terms; use + - * : / ^, or put it in I()")
    parser, algebra = DefaultFormulaParser(), " ".join(parts)
    try:
        if _most_terms(parser.get_ast(algebra)) > 3 * MAX_COLUMNS:
            raise InputError(f"it expands past the limit of {MAX_COLUMNS:,} terms")
        found = parser.get_terms(algebra).root
    except (FormulaicError, RecursionError, SyntaxError, StopIteration):
        raise InputError(f"cannot read the terms {' '.join(words)[:80]}") from None
    names = list(places)
    factors = [[factor.expr for factor in term.factors] for term in found]
    if any(f[0] != "v" for term in factors if term != ["1"] for f in term):
        raise InputError("a number is not a term; put arithmetic in I()")
    ordered = (sorted(int(f[1:]) for f in term) for term in factors if term != ["1"])
    terms = dict.fromkeys(tuple(names[i] for i in term) for term in sorted(ordered, key=len))
    return list(terms), ["1"] in factors


def _groups(words: list[str]) -> Iterator[list[str]]:
    """Each token alone, but a call whole."""
    start = 0
    while start < len(words):
        end, depth = start + 1, 0
        if expressions.is_name(words[start]) and words[end : end + 1] == ["("]:
            for end in range(start + 2, len(words) + 1):
                depth += (words[end - 1] == "(") - (words[end - 1] == ")")
                if not depth:
                    break
        yield words[start:end]
        start = end


def _sum(names: list[str]) -> str:
    """In halves, since formulaic copies the left side at every +."""
    if not names:
        raise InputError("there is no column left for . to stand for")
    half = len(names) // 2
    return f"({_sum(names[:half])} + {_sum(names[half:])})" if half else names[0]


def _most_terms(node: Any) -> float:
    """How many products formulaic would go through to expand its syntax tree."""
    total = 0.0
    while hasattr(node, "operator") and node.operator.symbol in "+-":  # a long sum is a deep tree
        total += sum(map(_most_terms, node.args[1:]))
        node = node.args[0]
    if not hasattr(node, "operator"):
        return total + 1
    if node.operator.symbol in ("^", "**"):
        power = float(getattr(node.args[1], "token", "1").lstrip("v"))
        return total + min(_most_terms(node.args[0]), 1e9) ** min(power, 30) + power
    sizes = [_most_terms(part) for part in node.args]
    if node.operator.symbol == ":":
        return total + math.prod(sizes)
    return total + sum(sizes) + (math.prod(sizes) if node.operator.symbol == "*" else 0)


def _require_columns(parts: Sequence[Expression], columns: Sequence[str]) -> None:
    known = set(columns)
    for name in (name for part in parts for name in expressions.columns_in(part)):
        if name not in known:
            close = get_close_matches(name, columns, n=1)
            hint = f"; did you mean {expressions.quoted(close[0])}?" if close else ""
            raise InputError(f"the table has no column {name!r}{hint}")
