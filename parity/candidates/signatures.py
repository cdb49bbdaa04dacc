"""Which options a function takes, and which it has defaults for.

This runs in the candidate's interpreter, so it assumes Python 3.9.
"""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Callable
from functools import lru_cache
from typing import Any

Function = Callable[..., Any]


class Misnamed(Exception):
    """A parameter is nearly an option's name, so its cases would go unchecked."""


def select(
    named: frozenset[str] | None, options: dict[str, Any], needs: list[str]
) -> dict[str, Any]:
    """The `named` options, or all for None. Raises NotImplementedError if `needs` has another."""
    if named is None:
        return options
    missing = [name for name in needs if name not in named]
    if missing:
        raise NotImplementedError(f"it does not take {', '.join(missing)}")
    return {name: value for name, value in options.items() if name in named}


def parameters_of(function: Function, options: frozenset[str]) -> frozenset[str] | None:
    """The names in the signature, or None for **kwargs. Raises Misnamed."""
    read = _cached_parameters if inspect.isfunction(function) else _read_parameters
    return read(function, options)


def _read_parameters(function: Function, options: frozenset[str]) -> frozenset[str] | None:
    parameters = inspect.signature(function).parameters
    if any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        return None
    absent = {option.replace("_", ""): option for option in options.difference(parameters)}
    for name in (name for name in list(parameters)[2:] if name not in options):
        for close in difflib.get_close_matches(name.replace("_", "").lower(), absent, 1, 0.8):
            raise Misnamed(
                f"the function takes {name!r}, but the option is called {absent[close]!r}, so the "
                "cases that set it would not be checked. Rename the parameter; if it means "
                "something else, give it a less similar name"
            )
    return frozenset(parameters)


_cached_parameters = lru_cache(maxsize=8)(_read_parameters)


def defaults_of(function: Function, names: list[str]) -> dict[str, Any]:
    """Those of `names` that a call may leave out, each with its default if that is a scalar."""
    parameters = inspect.signature(function).parameters if names else {}
    found = {name: parameters[name].default if name in parameters else None for name in names}
    return {
        name: value if isinstance(value, (bool, int, float, str)) else None
        for name, value in found.items()
        if value is not inspect.Parameter.empty
    }
