"""An adapter's own source as one flat script, with only the lines that a fit's options reach.

This is how `parity translate` prints the code that the adapters run, and no second copy of it.
parity/candidates/adapters/mapping.py states what it asks of that source.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from parity.candidates.adapters.mapping import Solve, reproduce
from parity.candidates.adapters.settings import Given

RESULTS = ("intercepts", "coefs")
_IMPORT = re.compile(r"^(?:import|from) .*", re.MULTILINE)


@dataclass(frozen=True)
class Script:
    imports: list[str]
    #: Reads x, y and the `inputs`, and sets the `RESULTS`.
    body: str
    #: The fields of `Given` that the body reads as variables.
    inputs: list[str]


def flatten(given: Given, solve: Solve) -> Script:
    """Raises NotImplementedError where the adapter would."""
    inlined = _Inliner(given, solve).function(reproduce, RESULTS)
    statements = [re.sub(r"\bscaled\.(?=\w)", "", text) for text in inlined]
    imports = {line for text in statements for line in _IMPORT.findall(text)}
    body = _IMPORT.sub("", "\n".join(_needed(statements)))
    inputs = []

    def spell(found: re.Match[str]) -> str:
        value = getattr(given, found[1])
        if value is None or isinstance(value, (bool, str)):
            return f'"{value}"' if isinstance(value, str) else str(value)
        inputs.append(found[1])
        return found[1]

    body = re.sub(r"\bgiven\.(\w+)", spell, body)
    return Script(sorted(imports), re.sub(r"\n{3,}", "\n\n", body).strip(), sorted(set(inputs)))


@dataclass(frozen=True)
class _Inliner:
    given: Given
    solve: Solve
    #: The function being read: its source, its module's names, and where its results go.
    source: str = ""
    names: Any = None
    targets: Sequence[str] = ()

    def function(self, function: Callable[..., Any], targets: Sequence[str]) -> Iterator[str]:
        source = inspect.getsource(function)
        names = {**function.__globals__, "solve": self.solve, "given": self.given}
        (definition,) = ast.parse(source).body
        assert isinstance(definition, ast.FunctionDef)
        return replace(self, source=source, names=names, targets=targets).block(definition.body)

    def block(self, body: list[ast.stmt]) -> Iterator[str]:
        for comments, node in self._reached(body):
            for text in self._statement(node):
                yield comments + text
                comments = ""
            if isinstance(node, ast.Return):
                return

    def _reached(self, body: list[ast.stmt], above: str = "") -> Iterator[tuple[str, ast.stmt]]:
        """The statements in the branches that are taken, each with the comments above it."""
        for node in body:
            comments, above = above + self._comments(node), ""
            if isinstance(node, ast.If) and _is_decided(node.test):
                taken = node.body if self._value(node.test) else node.orelse
                yield from self._reached(taken, comments)
            else:
                yield comments, node

    def _statement(self, node: ast.stmt) -> Iterator[str]:
        match node:
            case ast.Raise(ast.Call(ast.Name("NotImplementedError")) as refusal):
                raise self._value(refusal)
            case ast.Return(ast.Call(ast.Name(name), [ast.Name("given"), *_])):
                yield from self.function(self.names[name], self.targets)
            case ast.Assign([target], ast.Call(ast.Name(name), [ast.Name("given"), *_])):
                yield from self.function(self.names[name], list(map(self._text, _parts(target))))
            case ast.Return(ast.expr() as value):
                pairs = zip(self.targets, map(self._text, _parts(value)), strict=True)
                yield from (f"{result} = {text}" for result, text in pairs if result != text)
            case ast.For(body=body, orelse=[]) | ast.If(body=body, orelse=[]):
                inside = textwrap.indent("\n".join(self.block(body)), "    ")
                yield f"{self._text(node).splitlines()[0]}\n{inside}"
            case _:
                yield self._text(node)

    def _text(self, node: ast.stmt | ast.expr) -> str:
        """The source, with each conditional expression that the options decide resolved."""
        if isinstance(node, ast.stmt):
            lines = self.source.splitlines()[node.lineno - 1 : node.end_lineno]
            text = textwrap.dedent("\n".join(lines))
        else:
            text = self._segment(node)
        for part in ast.walk(node):
            if isinstance(part, ast.IfExp) and _is_decided(part.test):
                taken = part.body if self._value(part.test) else part.orelse
                text = text.replace(self._segment(part), self._segment(taken))
        return text

    def _segment(self, node: ast.expr) -> str:
        return ast.get_source_segment(self.source, node) or ""

    def _comments(self, node: ast.stmt) -> str:
        """The comment and empty lines just above a statement."""
        before = map(str.strip, reversed(self.source.splitlines()[: node.lineno - 1]))
        lines = list(takewhile(lambda line: line[:1] in ("#", ""), before))
        return "".join(f"{line}\n" for line in reversed(lines))

    def _value(self, node: ast.expr) -> Any:
        return eval(compile(ast.Expression(node), "<adapter>", "eval"), self.names)


def _is_decided(test: ast.expr) -> bool:
    return _names(test) == {"given"}


def _parts(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.Tuple) else [node]


def _names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _needed(statements: list[str]) -> list[str]:
    """Without the assignments that nothing goes on to read."""
    kept, read = [], set(RESULTS)
    for text in reversed(statements):
        tree = ast.parse(text)
        match tree.body:
            case [ast.Assign([target])] if not _names(target) & read:
                if text.startswith("\n"):  # the paragraph break stays
                    kept.append("")
            case _:
                kept.append(text)
                read |= _names(tree)
    return kept[::-1]
