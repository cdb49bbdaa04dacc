"""The R expressions in a formula, such as log(x + 1): read into a tree, and never run as code."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from parity.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_TOKEN = re.compile(
    r"""\s*( (?:\d+\.?\d*|\.\d+) (?:[eE][-+]?\d+)? L?
           | `[^`]+` | "[^"\\]*" | '[^'\\]*' | (?:[^\W\d_]|\.)[\w.]*
           | [<>=!]= | %in% | [-+*/^:(),~=<>&|!] )""",
    re.VERBOSE,
)
_SYNTACTIC = re.compile(r"(?:[^\W\d_]|\.(?!\d))[\w.]*")
_SPACED = {"+", "-", "*", "=", "==", "!=", "<", "<=", ">", ">=", "&", "|", "%in%"}
#: Python's spelling of an R token. With these, the two languages give operators the same order.
_IN_PYTHON = {"^": "**", "&": "and", "|": "or", "!": "not", "%in%": "in"}
_LOGICALS = {"TRUE": True, "FALSE": False}
_OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^", ast.USub: "negative",
    ast.UAdd: "I", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">",
    ast.GtE: ">=", ast.And: "&", ast.Or: "|", ast.Not: "!", ast.In: "%in%",
}  # fmt: skip

#: What may be called on columns: NumPy's name for it, and how many arguments it takes.
FUNCTIONS = {
    "+": ("add", 2), "-": ("subtract", 2), "*": ("multiply", 2), "/": ("divide", 2),
    "^": ("power", 2), "negative": ("negative", 1), "<": ("less", 2), "<=": ("less_equal", 2),
    ">": ("greater", 2), ">=": ("greater_equal", 2), "==": ("equal", 2), "!=": ("not_equal", 2),
    "&": ("logical_and", 2), "|": ("logical_or", 2), "!": ("logical_not", 1), "%in%": ("isin", 2),
    "log": ("log", 1), "log2": ("log2", 1), "log10": ("log10", 1), "log1p": ("log1p", 1),
    "exp": ("exp", 1), "sqrt": ("sqrt", 1), "abs": ("abs", 1), "sin": ("sin", 1), "cos": ("cos", 1),
    "pmin": ("minimum", 2), "pmax": ("maximum", 2), "ifelse": ("where", 3),
}  # fmt: skip
#: The functions that take labels and logicals as they are. The others take numbers.
UNCONVERTED = ("==", "!=", "%in%", "ifelse", "&", "|", "!")


@dataclass(frozen=True)
class Column:
    name: str


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple[Expression, ...]
    keywords: Mapping[str, Expression] = field(default_factory=dict)

    def bound(self, *names: str) -> dict[str, Any]:
        """The arguments by name, for a function that has these, in this order."""
        unnamed = [name for name in names if name not in self.keywords]
        found = dict(zip(unnamed, self.arguments, strict=False)) | dict(self.keywords)
        if len(self.arguments) > len(unnamed) or found.keys() - names or names[0] not in found:
            raise InputError(f"{self.function}() takes {', '.join(names)} here")
        return found


#: A tuple is R's c() of constants.
Expression = Column | Call | float | bool | str | tuple[Any, ...]


def tokens(text: str) -> list[str]:
    found, at, text = [], 0, text.rstrip()
    while at < len(text):
        if not (token := _TOKEN.match(text, at)):
            raise InputError(f"cannot read it from {text[at:].strip()[:30]!r} on")
        found.append(token[1])
        at = token.end()
    return found


def is_name(token: str) -> bool:
    return token[0] == "`" or bool(_SYNTACTIC.fullmatch(token))


def quoted(name: str) -> str:
    """A column's name as R prints it."""
    return name if _SYNTACTIC.fullmatch(name) else f"`{name}`"


def deparse(words: Sequence[str]) -> str:
    """The tokens as R prints them, which is how it names a column of the model matrix."""
    parts = []
    for before, word in zip(["(", *words], words, strict=False):
        if is_name(word):
            word = quoted(word.strip("`"))
        elif word[0] in "'\"":
            word = f'"{word[1:-1]}"'
        elif _is_number(word):
            word = word if word.endswith("L") else _printed(float(word))
        elif word in _SPACED and before not in (*_SPACED, *"(,/^!"):
            word = f" {word} "
        parts.append(", " if word == "," else word)
    return "".join(parts)


def _is_number(token: str) -> bool:
    return token.lstrip(".")[:1].isdigit()


def _printed(number: float) -> str:
    """R writes whichever form is shorter."""
    fixed = np.format_float_positional(number, 15, fractional=False, trim="-")
    scientific = np.format_float_scientific(number, 14, trim="-")
    return min(fixed, scientific, key=len)


def parse(words: Sequence[str]) -> Expression:
    """Python's parser builds the tree. It sees only operators, and a stand-in for each operand."""
    source = (
        _IN_PYTHON.get(word, word) if word in (*_SPACED, *"/^(),!:~") else f"_{i}"
        for i, word in enumerate(words)
    )
    try:
        return _tree(ast.parse(" ".join(source), mode="eval").body, words)
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError(f"cannot read {deparse(words)[:80]}") from None


def _tree(node: ast.expr, words: Sequence[str]) -> Expression:
    def call(operator: ast.AST, *operands: ast.expr) -> Expression:
        if type(operator) not in _OPERATORS:
            raise SyntaxError
        return _call(_OPERATORS[type(operator)], [_tree(part, words) for part in operands], {})

    match node:
        case ast.Name(place):
            return _operand(words[int(place[1:])])
        case ast.BinOp(left, operator, right):
            return call(operator, left, right)
        case ast.UnaryOp(sign, operand):
            return call(sign, operand)
        case ast.Compare(left, [comparison], [right]):
            return call(comparison, left, right)
        case ast.BoolOp(joint, [*rest, last]):
            return call(joint, ast.BoolOp(joint, rest) if rest[1:] else rest[0], last)
        case ast.Call(ast.Name(place), arguments, keywords) if all(k.arg for k in keywords):
            named = {words[int(str(k.arg)[1:])]: _tree(k.value, words) for k in keywords}
            return _call(words[int(place[1:])], [_tree(a, words) for a in arguments], named)
    raise SyntaxError


def _operand(word: str) -> Expression:
    if _is_number(word):
        return float(word.removesuffix("L"))
    if word[0] in "'\"":
        return word[1:-1]
    return _LOGICALS[word] if word in _LOGICALS else Column(word.strip("`"))


def _call(function: str, arguments: list[Expression], keywords: dict[str, Any]) -> Expression:
    found = Call(function, tuple(arguments), keywords)
    if function == "I":
        return found.bound("x")["x"]
    if function == "c" and not any(isinstance(item, (Call, Column)) for item in arguments):
        return found.arguments
    if function == "negative" and isinstance(arguments[0], float):
        return -arguments[0]
    if function == "log" and "base" in (given := found.bound("x", "base")):
        return Call("/", (Call("log", (given["x"],)), Call("log", (given["base"],))))
    return found


def columns_in(expression: Expression) -> Iterator[str]:
    if isinstance(expression, Column):
        yield expression.name
    elif isinstance(expression, Call):
        for part in expression.arguments:
            yield from columns_in(part)
        for name, part in expression.keywords.items():
            if part not in (Column("T"), Column("F")) or name == "x":
                yield from columns_in(part)


def evaluate(expression: Expression, frame: pd.DataFrame) -> Any:
    """An array with a value for each row, or a constant."""
    if isinstance(expression, Column):
        return frame[expression.name].to_numpy()
    if not isinstance(expression, Call):
        return expression
    name, count = FUNCTIONS.get(expression.function, ("", 0))
    if not name:
        known = ", ".join(name for name in FUNCTIONS if name.isalnum() and name != "negative")
        raise InputError(
            f"{expression.function}() is not available here. A formula can use arithmetic, "
            f"comparisons, I, {known}; and, around a whole term, "
            "factor, ordered, relevel, poly and scale. Add anything else to the table as a column"
        )
    if len(expression.arguments) != count or expression.keywords:
        raise InputError(f"{expression.function}() takes {count} unnamed argument(s) here")
    values = [evaluate(part, frame) for part in expression.arguments]
    try:
        if expression.function not in UNCONVERTED:
            values = [np.asarray(value, dtype=np.float64) for value in values]
        with np.errstate(all="ignore"):
            return getattr(np, name)(*values)
    except (TypeError, ValueError):
        used = ", ".join(map(repr, dict.fromkeys(columns_in(expression))))
        raise InputError(f"{expression.function} needs numbers, and is given {used}") from None
