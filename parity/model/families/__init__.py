"""The families, by the names that R gives them."""

from collections.abc import Callable
from typing import Any

from parity.errors import InputError
from parity.model.families.base import Family
from parity.model.families.gaussian import Gaussian
from parity.model.options import Options

FAMILIES: dict[str, Callable[[Any, int, Options], Family]] = {
    "gaussian": Gaussian,
    "gaussian()": Gaussian,
}


def bind(y: Any, n: int, options: Options) -> Family:
    """The family that `options` names, with y validated for it."""
    if options.family not in FAMILIES:
        raise InputError(f"unknown family {options.family!r}; choose from {', '.join(FAMILIES)}")
    return FAMILIES[options.family](y, n, options)
