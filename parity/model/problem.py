"""A validated glmnet problem: minimise family.loss(η) + penalty, with η = offset + β₀ + xβ."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from parity.model import families
from parity.model.arrays import Array, Matrix
from parity.model.columns import FAR, Moments, as_matrix, moments, shifted
from parity.model.families.base import Family
from parity.model.families.least_squares import LeastSquares
from parity.model.options import Options, require_offset_shape, validate
from parity.model.penalty import Penalty, glmnet_penalty

INTERCEPT = "(Intercept)"


@dataclass(frozen=True, eq=False)
class Problem:
    """Data, options and the objective that they define.

    Inside the package, intercepts are (L, K) and coefficients (L, K, p) for every family; `stack`
    and `unstack` convert from and to the public shapes. `dataclasses.replace(problem, penalty=...)`
    states another objective on the same data, which the solver and the certificate both follow.
    """

    x: Matrix
    names: tuple[str, ...]
    options: Options
    family: Family
    moments: Moments
    penalty: Penalty

    @classmethod
    def build(cls, x: Any, y: Any, names: Sequence[str] | None = None, **given: Any) -> "Problem":
        """Validate a numeric matrix, a response and any of `Options`."""
        x, names = as_matrix(x, names)
        n = x.shape[0]
        options = validate(given, n, names)
        family = families.bind(y, n, options)
        require_offset_shape(options, n, len(family.outputs))
        columns = moments(x, family.w, names)
        return cls(x, names, options, family, columns, glmnet_penalty(options, family, columns))

    def with_options(self, **changes: Any) -> "Problem":
        """glmnet's problem on the same data, with some options changed."""
        return Problem.build(self.x, self.y, self.names, **self.options.changed() | changes)

    @property
    def n(self) -> int:
        return int(self.x.shape[0])

    @property
    def p(self) -> int:
        return int(self.x.shape[1])

    @property
    def k(self) -> int:
        return len(self.family.outputs) or 1

    @property
    def y(self) -> Array:
        return self.family.y

    @property
    def intercept(self) -> bool:
        return self.options.intercept and self.family.has_intercept

    @cached_property
    def centre(self) -> Array:
        """What can be taken off each column for free: its mean, where a shift in η is absorbed."""
        absorbed = self.options.intercept or not self.family.has_intercept
        return self.moments.mean if absorbed else np.zeros(self.p)

    @cached_property
    def spread(self) -> Array:
        """Each column's root mean square about `centre`; a constant column's size, or 1."""
        mean = self.moments.mean
        rms = np.hypot(self.moments.sd, mean - self.centre)
        return np.where(rms > 0, rms, np.where(mean != 0, np.abs(mean), 1.0))

    @cached_property
    def near_zero(self) -> tuple[Matrix, Array]:
        """x − centre, as a matrix and what is still to be taken off its columns.

        The matrix is x itself, unless a centre is so large that products with x would lose digits.
        """
        shift = np.where(np.abs(self.centre) > FAR * self.spread, self.centre, 0.0)
        return shifted(self.x, shift) if shift.any() else self.x, self.centre - shift

    @cached_property
    def centred_response(self) -> tuple[Family, Array | None, Array]:
        """The family, an offset (K, n) and an origin (K,), where the loss is that family's at
        offset + (β₀ − origin) + xβ.

        Least squares has its offset and its mean taken off y, so that a y far from 0 keeps its
        digits. Every other family is as given.
        """
        family, offset, origin = self.family, self.options.offset, np.zeros(self.k)
        offset = None if offset is None else offset.T.reshape(self.k, self.n)
        if not isinstance(family, LeastSquares):
            return family, offset, origin
        targets = family.targets if offset is None else family.targets - offset
        for _ in range(2 * self.intercept):  # the second pass takes off the rounding error
            mean = targets @ family.w
            targets, origin = targets - mean[:, None], origin + mean
        return family.restated(targets, family.weights), None, origin

    def fingerprint(self) -> Array:
        """A sum of each column that depends on the order of the rows, in units of its size."""
        probe = np.sqrt(np.arange(1.0, self.n + 1))
        probe -= np.floor(probe)
        return probe @ self.x / (self.n * (self.spread + np.abs(self.centre)))

    def stack(self, intercepts: Array, coefs: Array) -> tuple[Array, Array]:
        """Public shapes to (L, K) and (L, K, p)."""
        if self.family.outputs:
            return intercepts, coefs.transpose(0, 2, 1)
        return intercepts[:, None], coefs[:, None]

    def unstack(self, intercepts: Array, coefs: Array) -> tuple[Array, Array]:
        """(L, K) and (L, K, p) to the public shapes."""
        if self.family.outputs:
            return intercepts, coefs.transpose(0, 2, 1)
        return intercepts[:, 0], coefs[:, 0]

    def centred_times(self, coefs: Array) -> Array:
        """(x − centre) β, (L, K, n)."""
        (x, centre), flat = self.near_zero, coefs.reshape(-1, self.p)
        if 8 * len(used := np.flatnonzero(flat.any(axis=0))) < self.p:  # worth gathering
            x, centre, flat = x[:, used], centre[used], flat[:, used]
        product = np.ascontiguousarray(flat @ x.T)
        product -= (flat @ centre)[:, None]
        return product.reshape(len(coefs), self.k, self.n)

    def centred_transposed_times(self, rows: Array) -> Array:
        """(x − centre)ᵀ r, (L, K, p), for r of shape (L, K, n)."""
        (x, centre), flat = self.near_zero, rows.reshape(-1, self.n)
        product = np.ascontiguousarray(flat @ x)
        product -= flat.sum(axis=1)[:, None] * centre
        return product.reshape(len(rows), self.k, self.p)

    def eta(self, intercepts: Array, coefs: Array) -> Array:
        """The linear predictor, (L, K, n), offset included; centred where there is no intercept
        in the likelihood."""
        eta = self.centred_times(coefs)
        if self.family.has_intercept:
            eta += (intercepts + coefs @ self.centre)[..., None]
        if self.options.offset is not None:
            eta += self.options.offset.T
        return eta
