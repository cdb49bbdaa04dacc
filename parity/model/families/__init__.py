"""The families, by the names that R gives them."""

from collections.abc import Callable
from typing import Any

from parity.errors import InputError
from parity.model.families.base import Family
from parity.model.families.binomial import Logit, Probit
from parity.model.families.cloglog import Cloglog
from parity.model.families.cox import Cox
from parity.model.families.gamma import Gamma
from parity.model.families.gaussian import Gaussian
from parity.model.families.mgaussian import MultiGaussian
from parity.model.families.multinomial import Multinomial
from parity.model.families.negative_binomial import NegativeBinomial
from parity.model.families.poisson import Poisson
from parity.model.options import Options
from parity.model.spelling import FamilySpec, parse_family

#: By name and link. Every loss here is convex, so that a KKT point is the optimum.
FAMILIES: dict[tuple[str, str | None], Callable[[Any, int, Options], Family]] = {
    ("gaussian", None): Gaussian,
    ("binomial", None): Logit,
    ("poisson", None): Poisson,
    ("multinomial", None): Multinomial,
    ("mgaussian", None): MultiGaussian,
    ("cox", None): Cox,
    ("gaussian", "identity"): Gaussian,
    ("binomial", "logit"): Logit,
    ("binomial", "probit"): Probit,
    ("binomial", "cloglog"): Cloglog,
    ("quasibinomial", "logit"): Logit,
    ("poisson", "log"): Poisson,
    ("quasipoisson", "log"): Poisson,
    ("Gamma", "log"): Gamma,
    ("negative.binomial", "log"): NegativeBinomial,
}

_ONLY_FOR = {
    "standardize_response": "mgaussian",
    "type_multinomial": "multinomial",
    "cox_ties": "cox",
    "strata": "cox",
}


def known(family: str) -> FamilySpec:
    """The family that this text names. Refuses one that is not in `FAMILIES`."""
    spec = parse_family(family)
    if (spec.name, spec.link) not in FAMILIES:
        choices = ", ".join(str(FamilySpec(*key)) for key in FAMILIES)
        choices = choices.replace("negative.binomial()", "negative.binomial(theta=...)")
        raise InputError(f"unknown family {family!r}; choose from {choices}")
    return spec


def bind(y: Any, n: int, options: Options) -> Family:
    """The family that `options` names, with y validated for it."""
    spec = known(options.family)
    for name in options.changed():
        if _ONLY_FOR.get(name, options.family) != options.family:
            raise InputError(
                f"{name} applies only to family {_ONLY_FOR[name]!r}, not {options.family!r}"
            )
    return FAMILIES[spec.name, spec.link](y, n, options)
