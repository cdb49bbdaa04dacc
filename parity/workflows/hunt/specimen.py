"""A problem as plain numbers, which can be cut down and written to files."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from parity.data.recipe import dealt_folds
from parity.errors import InputError
from parity.model.arrays import Array
from parity.model.options import penalties
from parity.model.problem import Problem
from parity.model.queries import Queries

BY_ROW = ("weights", "offset", "strata")
BY_COLUMN = ("penalty_factor", "lower_limits", "upper_limits", "exclude")
#: What is asked beyond the fit, under the keys of a suite.
QUERIES = ("s", "predict", "folds")
_IN_Y_UNITS = ("lambdas", "s", "offset", "lower_limits", "upper_limits")


@dataclass(frozen=True, eq=False)
class Specimen:
    x: Array
    y: Array
    #: As for `parity.fit`, except that `exclude` is a mask, so that it is cut with the columns.
    #: Any of QUERIES may be here too.
    options: dict[str, Any]
    sparse: bool = False

    @cached_property
    def problem(self) -> Problem:
        """Raises InputError where these numbers are not a valid problem."""
        x, options = self.x, {k: v for k, v in self.options.items() if k not in QUERIES}
        if self.sparse:
            from scipy.sparse import csc_array

            x = csc_array(x)
        if "exclude" in options:
            options["exclude"] = np.flatnonzero(options["exclude"]).tolist()
        return Problem.build(x, self.y, [f"x{j + 1}" for j in range(x.shape[1])], **options)

    @property
    def queries(self) -> Queries:
        s = penalties("s", self.options["s"]) if "s" in self.options else None
        predict = tuple(self.options.get("predict", ()))
        return Queries(s, predict, dealt_folds(len(self.x), self.options))

    @property
    def asks_more(self) -> bool:
        """Whether more than coefficients are asked for, which only glmnet can confirm."""
        return not self.options.keys().isdisjoint({"relax", *QUERIES})

    @property
    def is_valid(self) -> bool:
        try:
            return bool(self.problem and self.queries)
        except InputError:
            return False

    @property
    def family(self) -> str:
        return str(self.options.get("family", "gaussian"))

    def but(self, **changes: Any) -> "Specimen":
        """With x, y or options changed. None removes an option."""
        data = {name: changes.pop(name) for name in ("x", "y", "sparse") if name in changes}
        options = {k: v for k, v in (self.options | changes).items() if v is not None}
        return replace(self, options=options, **data)

    def rows(self, kept: Any) -> "Specimen":
        cut = {name: self.options[name][kept] for name in BY_ROW if name in self.options}
        return self.but(x=self.x[kept], y=self.y[kept], **cut)

    def columns(self, kept: Any) -> "Specimen":
        cut = {name: self.options[name][kept] for name in BY_COLUMN if name in self.options}
        return self.but(x=np.ascontiguousarray(self.x[:, kept]), **cut)

    def with_response_times(self, factor: float) -> "Specimen":
        """With y scaled, and all that is in its units."""
        scaled = {name: self.options[name] * factor for name in _IN_Y_UNITS if name in self.options}
        return self.but(y=self.y * factor, **scaled)

    def numbers(self) -> dict[str, Array]:
        """Every real number in it, by name."""
        parts = {"x": self.x, "y": self.y, **self.options}
        return {k: np.asarray(v) for k, v in parts.items() if np.asarray(v).dtype.kind == "f"}

    def with_numbers(self, numbers: dict[str, Array]) -> "Specimen":
        return self.but(**{k: v if v.ndim else float(v) for k, v in numbers.items()})

    def key(self) -> bytes:
        """Equal for equal specimens."""
        parts = {"x": self.x, "y": self.y, "sparse": self.sparse, **self.options}.items()
        stated = (f"{k}{np.shape(v)}".encode() + np.asarray(v).tobytes() for k, v in parts)
        return hashlib.sha256(b"".join(stated)).digest()


def rounded(values: Any, digits: int) -> Array:
    """To significant digits, so that each prints as short as it looks."""
    flat = [float(f"{value:.{digits}g}") for value in np.ravel(values).tolist()]
    return np.reshape(flat, np.shape(values)) + 0.0
