"""How R spells a family: a name such as "binomial", or a call such as binomial(link=probit)."""

import re
from dataclasses import dataclass
from functools import lru_cache
from math import inf

from parity.errors import InputError

_CALL = re.compile(r"(?:(?:stats|MASS)::)?([\w.]+)\((.*)\)")
_DEFAULT_LINKS = {
    "gaussian": "identity",
    "binomial": "logit",
    "quasibinomial": "logit",
    "Gamma": "inverse",
}


@dataclass(frozen=True)
class FamilySpec:
    """A family as data, so that R never evaluates the user's text."""

    #: glmnet's name for the family, or the R function that makes the family object.
    name: str
    #: The link of a family object; None for a family given by name.
    link: str | None = None
    #: The negative binomial's fixed shape.
    theta: float | None = None

    def __str__(self) -> str:
        """The one spelling that is stored, shown and passed to candidates."""
        if self.link is None:
            return self.name
        arguments = [] if self.theta is None else [f"theta={self.theta!r}".removesuffix(".0")]
        if self.link != _DEFAULT_LINKS.get(self.name, "log"):
            arguments.append(f"link={self.link}")
        return f"{self.name}({','.join(arguments)})"


@lru_cache(maxsize=64)
def parse_family(text: str) -> FamilySpec:
    """Read a family, with arguments by name or position and the link quoted or not, as R does."""
    call = _CALL.fullmatch("".join(text.split()))
    if not call:
        return FamilySpec(text.strip())
    name = call[1]
    shaped = name == "negative.binomial"
    given = _arguments(text, call[2], ["theta", "link"] if shaped else ["link"])
    link = given.get("link", _DEFAULT_LINKS.get(name, "log")).strip("'\"")
    return FamilySpec(name, link, _theta(text, given.get("theta", "")) if shaped else None)


def _arguments(text: str, inside: str, names: list[str]) -> dict[str, str]:
    items = [item.rpartition("=") for item in inside.split(",") if item]
    given = {name: value for name, _, value in items if name}
    unnamed = [value for name, _, value in items if not name]
    given.update(zip([name for name in names if name not in given], unnamed, strict=False))
    if len(given) != len(items) or not given.keys() <= set(names):
        raise InputError(f"family {text!r} takes only {' and '.join(names)}")
    return given


def _theta(text: str, value: str) -> float:
    try:
        theta = float(value.removesuffix("L"))
    except ValueError:
        theta = 0.0
    if not 0 < theta < inf:
        raise InputError(f"family {text!r} needs a positive theta: negative.binomial(theta=3)")
    return theta
