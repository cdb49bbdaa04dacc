"""glmnet's options, in the form that the mapping and the adapters branch on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from parity.model.arrays import Array, is_sparse
from parity.model.spelling import parse_family

_PER_COLUMN = {"penalty_factor": 1, "lower_limits": -np.inf, "upper_limits": np.inf}
_DEFAULTS: dict[str, Any] = {
    "alpha": 1.0,
    "standardize": True,
    "intercept": True,
    "standardize_response": False,
    "type_multinomial": "ungrouped",
    "cox_ties": "breslow",
    **dict.fromkeys(("weights", "offset", "strata")),
    **_PER_COLUMN,
}
#: The options that say nothing more once the lambdas are given.
_OF_THE_PATH = ("nlambda", "lambda_min_ratio", "dfmax", "pmax", "relax")
_LOSSES = {"quasibinomial": "binomial", "quasipoisson": "poisson"}


@dataclass(frozen=True, eq=False)
class Given:
    """A per-column option is one number where every column has its default."""

    #: The family's name, without "quasi", which changes no coefficient. "probit" and "cloglog"
    #: stand for the binomial with that link.
    loss: str
    theta: float | None
    #: True for R's family objects.
    is_object: bool
    sparse: bool
    #: The columns of y; 0 for a vector.
    y_columns: int
    #: For the multinomial, the number of classes.
    classes: int
    #: True where a binomial row can count as partly a success.
    fractional: bool
    #: True where the penalty factors go into the column scales, for a package that has none.
    folded: bool

    alpha: float
    lambdas: Array
    standardize: bool
    intercept: bool
    weights: Any
    offset: Any
    penalty_factor: Any
    lower_limits: Any
    upper_limits: Any
    exclude: list[int]
    standardize_response: bool
    type_multinomial: str
    cox_ties: str
    strata: Any

    @classmethod
    def read(cls, x: Any, y: Array, options: dict[str, Any], takes_factors: bool = True) -> Given:
        """`options` are as the calling convention passes them, but any may be left out."""
        if unknown := options.keys() - {*_DEFAULTS, *_OF_THE_PATH, "family", "lambdas", "exclude"}:
            raise TypeError(f"unknown option {min(unknown)!r}")
        options = {name: value for name, value in options.items() if value is not None}
        if "lambdas" not in options:
            raise NotImplementedError("it does not choose glmnet's lambda sequence")
        if options.get("relax") or options.get("pmax", np.inf) < x.shape[1]:
            raise NotImplementedError("it has no relax, dfmax or pmax")
        spec = parse_family(options.get("family", "gaussian"))
        loss = spec.link if spec.link in ("probit", "cloglog") else spec.name
        kept = {name: options.get(name, default) for name, default in _DEFAULTS.items()}
        for name in options.keys() & {"weights", "offset", *_PER_COLUMN}:
            kept[name] = np.asarray(kept[name], dtype=np.float64)
        kept.update({k: usual for k, usual in _PER_COLUMN.items() if np.all(kept[k] == usual)})
        kept["intercept"] &= loss != "cox"
        factors, one_term = kept["penalty_factor"], kept["alpha"] in (0, 1)
        return cls(
            loss=_LOSSES.get(loss, loss),
            theta=spec.theta,
            is_object=spec.link is not None,
            sparse=is_sparse(x),
            y_columns=y.shape[1] if y.ndim > 1 else 0,
            classes=y.shape[1] if y.ndim > 1 else int(y.max()) + 1,
            fractional=y.ndim > 1 or not np.isin(y, (0, 1)).all(),
            folded=not takes_factors
            and one_term
            and np.ndim(factors) > 0
            and bool(factors.min() > 0),
            lambdas=np.atleast_1d(np.asarray(options["lambdas"], dtype=np.float64)),
            exclude=list(options.get("exclude", ())),
            **kept,
        )

    @property
    def least_squares(self) -> bool:
        return self.loss in ("gaussian", "mgaussian")

    @property
    def two_classes(self) -> bool:
        return self.loss in ("binomial", "probit", "cloglog")

    @property
    def several_outputs(self) -> bool:
        return self.loss in ("mgaussian", "multinomial")

    @property
    def needs_offset(self) -> bool:
        """Least squares needs none: the mapping takes the offset off the response."""
        return self.offset is not None and not self.least_squares

    @property
    def needs_factors(self) -> bool:
        return np.ndim(self.penalty_factor) > 0 and not self.folded

    @property
    def limited(self) -> bool:
        return bool(np.isfinite(self.lower_limits).any() or np.isfinite(self.upper_limits).any())

    @property
    def positive(self) -> bool:
        """Whether the only limit is that no coefficient is negative."""
        return not (np.any(self.lower_limits) or np.isfinite(self.upper_limits).any())
