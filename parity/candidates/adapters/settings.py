"""glmnet's options, in the form that the mapping and the adapters branch on."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from parity.model.arrays import Array, is_sparse
from parity.model.spelling import parse_family

_PER_COLUMN = {"penalty_factor": 1, "lower_limits": -np.inf, "upper_limits": np.inf}
_LOSSES = {"quasibinomial": "binomial", "quasipoisson": "poisson"}


@dataclass(frozen=True, eq=False)
class Given:
    """An option that is absent, or at its default for every column, is None."""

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
    def read(cls, x: Any, y: Array, options: dict[str, Any], takes_factors: bool) -> "Given":
        """`options` holds every option, as the calling convention passes them."""
        if options["lambdas"] is None:
            raise NotImplementedError("it does not choose glmnet's lambda sequence")
        if options["relax"] or options["pmax"] < x.shape[1]:
            raise NotImplementedError("it has no relax, dfmax or pmax")
        spec = parse_family(options["family"])
        loss = spec.link if spec.link in ("probit", "cloglog") else spec.name
        kept = {f.name: options[f.name] for f in fields(cls) if f.name in options}
        kept.update({k: None for k, default in _PER_COLUMN.items() if (kept[k] == default).all()})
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
            folded=not takes_factors and one_term and factors is not None and factors.min() > 0,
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
        return self.penalty_factor is not None and not self.folded

    @property
    def limited(self) -> bool:
        return self.lower_limits is not None or self.upper_limits is not None

    @property
    def positive(self) -> bool:
        """Whether the only limit is that no coefficient is negative."""
        lower = self.lower_limits
        return self.upper_limits is None and lower is not None and not lower.any()
