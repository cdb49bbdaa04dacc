"""What a candidate supports, learnt by asking it small, plain problems."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from parity.candidates.answer import Answer, CandidateError, Unsupported
from parity.workflows.hunt.responses import FORMS, response
from parity.workflows.hunt.specimen import Specimen

Ask = Callable[[Specimen], Answer]

_N, _P = 30, 3
_OPTIONS: dict[str, Any] = {
    "intercept": False,
    "weights": 1.0 + np.arange(_N) % 3,
    "penalty_factor": np.array([1.0, 2.0, 0.5]),
    "lower_limits": np.full(_P, -0.25),
    "upper_limits": np.full(_P, 0.25),
    "exclude": np.array([False, True, False]),
}
_BY_FAMILY: dict[str, dict[str, Any]] = {
    "mgaussian": {"standardize_response": True},
    "multinomial": {"type_multinomial": "grouped"},
    "cox": {"cox_ties": "efron", "strata": np.arange(_N) % 2},
}


@dataclass(frozen=True)
class Support:
    family: str
    #: The pairs (alpha, standardize) that it takes. 0.5 stands for every alpha between 0 and 1.
    bases: tuple[tuple[float, bool], ...]
    #: The options that it takes; "path" for glmnet's own lambdas; and the forms of input,
    #: "sparse" and "table" (y with counts or start times).
    features: frozenset[str] = frozenset()
    #: What it offers beyond coefficients: "relax", "folds", "s" and each type of prediction.
    offers: frozenset[str] = frozenset()


def learn(ask: Ask, families: Sequence[str]) -> list[Support]:
    """The families that the candidate takes, each with its options."""
    found = []
    for family in families:
        plain, bases = _plain(family), []
        for alpha, standardize in product((0.5, 1.0, 0.0), (True, False)):
            try:
                ask(plain.but(alpha=alpha, standardize=standardize))
            except Unsupported:
                continue
            except CandidateError:  # the hunt will meet this at once, and each try may be a hang
                return [Support(family, ((alpha, standardize),))]
            bases.append((alpha, standardize))
        if bases:
            base = plain.but(alpha=bases[0][0], standardize=bases[0][1])
            found.append(Support(family, tuple(bases), _features(ask, base), _offers(ask, base)))
    return found


def _plain(family: str, table: bool = False) -> Specimen:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(_N, _P))
    y = response(rng, family, x, table, plain=True)
    return Specimen(x, y, {"family": family, "lambdas": np.array([0.1, 0.05])})


def _features(ask: Ask, base: Specimen) -> frozenset[str]:
    problem = base.problem
    offset = np.squeeze(np.linspace(-0.5, 0.5, _N * problem.k).reshape(_N, -1))
    options = _OPTIONS | _BY_FAMILY.get(base.family, {}) | {"offset": offset}
    if not problem.family.has_intercept:
        del options["intercept"]
    probes = {name: base.but(**{name: value}) for name, value in options.items()}
    probes["path"] = base.but(lambdas=None, nlambda=5, lambda_min_ratio=0.1)
    probes["dfmax"] = probes["path"].but(dfmax=2)
    forms = {"sparse": base.but(sparse=True)}
    if problem.family.spec.name in FORMS:
        forms["table"] = base.but(y=_plain(base.family, table=True).y)
    # No signature can decline a form of input, so there an error counts as declining it.
    return frozenset(
        name
        for name, probe in (probes | forms).items()
        if _takes(ask, probe, despite_error=name in probes)
    )


def _offers(ask: Ask, base: Specimen) -> frozenset[str]:
    problem = base.problem
    kinds = problem.family.predictions(np.zeros((1, problem.k, problem.n)))
    probes = {kind: (kind, base.but(predict=(kind,))) for kind in kinds}
    probes["s"] = "interpolated", base.but(s=np.array([0.07]))
    probes["relax"] = "gamma_0", base.but(relax=True)
    probes["folds"] = "cvm", base.but(folds=3)

    def gives(quantity: str, probe: Specimen) -> bool:
        try:
            return quantity in ask(probe).arrays
        except Unsupported:
            return False
        except CandidateError:
            return True

    return frozenset(name for name, probe in probes.items() if gives(*probe))


def _takes(ask: Ask, probe: Specimen, despite_error: bool) -> bool:
    try:
        ask(probe)
    except Unsupported:
        return False
    except CandidateError:
        return despite_error
    return True
