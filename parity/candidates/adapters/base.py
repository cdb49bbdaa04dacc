"""What an adapter declares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple


class Limit(NamedTuple):
    """A limit or defect of the package, which the report lists as a known difference."""

    select: str
    reason: str
    #: The largest difference that is accepted, or else words from the error that is.
    bound: float | str


@dataclass(frozen=True)
class Adapter:
    #: The name that pip installs.
    distribution: str
    #: The oldest release that the adapter is known to work with.
    oldest: str
    #: A candidate, by the calling convention.
    fit: Callable[..., Any]
    known: tuple[Limit, ...] = ()
