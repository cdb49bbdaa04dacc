"""The penalty and the limits, on the original scale of x."""

from dataclasses import dataclass

import numpy as np

from parity.errors import InputError
from parity.model.arrays import Array, Mask
from parity.model.columns import Moments
from parity.model.families.base import Family
from parity.model.options import Options


@dataclass(frozen=True, eq=False)
class Penalty:
    """λ Σⱼ [ l1ⱼ ‖Cⱼ‖ + l2ⱼ ‖Cⱼ‖₂² / 2 ], subject to lowerⱼ ≤ βⱼₖ ≤ upperⱼ.

    Cⱼ is predictor j's K coefficients over the family's `penalty_unit`. ‖·‖ is the sum of absolute
    values, or the Euclidean norm where the family is `grouped`. Each field is (p,). A column that
    is excluded or constant has both limits at 0.
    """

    l1: Array
    l2: Array
    lower: Array
    upper: Array

    def per_lambda(self, family: Family, coefs: Array) -> Array:
        """The penalty over λ, (L,), for coefficients (L, K, p)."""
        c = coefs / np.reshape(family.penalty_unit, (-1, 1))
        squares = np.square(c).sum(axis=1)
        norms = np.sqrt(squares) if family.grouped else np.abs(c).sum(axis=1)
        return norms @ self.l1 + squares @ self.l2 / 2


def left_out(options: Options, moments: Moments) -> tuple[Mask, Mask]:
    """The excluded columns, and those together with the constant ones."""
    excluded = np.zeros(len(moments.sd), dtype=bool)
    if options.exclude:
        excluded[list(options.exclude)] = True
    if options.penalty_factor is not None:
        excluded |= options.penalty_factor == np.inf
    return excluded, excluded | moments.constant


def penalty_factors(options: Options, family: Family, moments: Moments) -> Array:
    """v: the factors as glmnet uses them, rescaled to sum to p.

    An excluded column counts as 1 in that sum, as does a constant one under a family object.
    Negative factors count as 0.
    """
    if options.penalty_factor is None:
        return np.ones(len(moments.sd))
    excluded, unused = left_out(options, moments)
    v = np.where(unused if family.is_object else excluded, 1, np.maximum(options.penalty_factor, 0))
    if not v.any():
        raise InputError("penalty_factor must have a positive value")
    return v * (len(v) / v.sum())


def glmnet_penalty(options: Options, family: Family, moments: Moments) -> Penalty:
    """l1ⱼ = vⱼ α sⱼ and l2ⱼ = vⱼ (1−α) sⱼ² / ridge_scale.

    With standardize, sⱼ is the standard deviation about the mean, even without an intercept.
    Otherwise it is 1.
    """
    _, unused = left_out(options, moments)
    if unused.all():
        raise InputError("every column of x is constant or excluded")
    v = penalty_factors(options, family, moments)
    s = moments.sd if options.standardize else 1.0
    lower = -np.inf if options.lower_limits is None else options.lower_limits
    upper = np.inf if options.upper_limits is None else options.upper_limits
    return Penalty(
        l1=v * s * options.alpha,
        l2=v * s * s * ((1 - options.alpha) / family.ridge_scale),
        lower=np.where(unused, 0.0, lower),
        upper=np.where(unused, 0.0, upper),
    )
