"""Turning a function into a subcommand."""

import inspect
import sys
import traceback
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

import typer

from parity.errors import ParityError
from parity.report.text import printable

_OWN_FAULT = 4


def register(group: typer.Typer, name: str, command: Callable[..., None]) -> None:
    """Add a subcommand whose expected errors end in a message and their exit status.

    A parameter whose type is a dataclass stands for that class's fields, so that several commands
    can share a set of options.
    """
    declared = inspect.signature(command).parameters
    sets: dict[str, Any] = {
        n: p.annotation for n, p in declared.items() if is_dataclass(p.annotation)
    }
    members = {n: inspect.signature(kind).parameters for n, kind in sets.items()}

    def guarded(**given: Any) -> None:
        try:
            shared = {n: sets[n](**{field: given.pop(field) for field in members[n]}) for n in sets}
            command(**given, **shared)
        except BrokenPipeError:
            raise  # Typer ends quietly on `parity ... | head`
        except (ParityError, OSError) as error:
            print(f"error: {printable(str(error))}", file=sys.stderr)
            raise typer.Exit(getattr(error, "status", ParityError.status)) from None
        except (typer.Exit, typer.BadParameter):
            raise
        except Exception:  # Python's own status, 1, would read as a discrepancy
            traceback.print_exc()
            print("error: parity itself failed, so there is no verdict", file=sys.stderr)
            raise typer.Exit(_OWN_FAULT) from None

    flat = [p for n in declared for p in members.get(n, {n: declared[n]}).values()]
    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
    vars(guarded)["__signature__"] = signature
    guarded.__annotations__ = {p.name: p.annotation for p in flat}
    group.command(name, help=inspect.getdoc(command))(guarded)
