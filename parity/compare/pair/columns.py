"""One model's columns among another's, and its coefficients on those others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lstsq
from scipy.spatial import KDTree

from parity.compare.pair.side import link_of
from parity.model.arrays import Array, Index, Mask

#: Standardised columns this close are one column, as after a pass through single precision.
_SAME = 1e-5
#: A recovered coefficient below this, scaled, is round-off about zero.
_ROUND_OFF = 1e-9


@dataclass(frozen=True, eq=False)
class Columns:
    """A design matrix on the training rows and the probes."""

    x: Array

    @cached_property
    def mean(self) -> Array:
        return self.x.mean(axis=0)

    @cached_property
    def varies(self) -> Mask:
        return np.ptp(self.x, axis=0) > 0

    @cached_property
    def scale(self) -> Array:
        return np.where(self.varies, self.x.std(axis=0), 1.0)

    @cached_property
    def z(self) -> Array:
        return (self.x - self.mean) / self.scale * self.varies

    def recover(self, link: Array, start: Array, unit: Array, enough: float) -> Array:
        """The coefficients, (K, 1 + p), that give these link values most nearly. Of several, those
        nearest to `start`, which is returned as it is where it comes within `enough`."""
        left = link - link_of(start, self.x)
        if np.abs(left / unit).max() <= enough:
            return start
        change = lstsq(self.z, left - left.mean(axis=0), 1e-9, lapack_driver="gelsy")[0].T
        slopes = start[:, 1:] + change / self.scale
        slopes[np.abs(slopes) * self.scale <= _ROUND_OFF * np.reshape(unit, (-1, 1))] = 0
        return np.column_stack([link.mean(axis=0) - slopes @ self.mean, slopes])


@dataclass(frozen=True, eq=False)
class Matching:
    """Column `own[i]` of one design is `shift[i] + factor[i] ·` column `common[i]` of the other."""

    own: Index
    common: Index
    factor: Array
    shift: Array
    #: The columns of each that vary and have no counterpart.
    only_own: Index
    only_common: Index
    width: int

    @classmethod
    def of(cls, own: Columns, common: Columns) -> "Matching":
        pairs = _pairs(own, common)
        mine, theirs = (np.array([pair[i] for pair in pairs], dtype=np.intp) for i in (0, 1))
        factor = np.array([pair[2] for pair in pairs]) * own.scale[mine] / common.scale[theirs]
        shift = own.mean[mine] - factor * common.mean[theirs]
        left = (
            np.setdiff1d(np.flatnonzero(c.varies), j) for c, j in ((own, mine), (common, theirs))
        )
        return cls(mine, theirs, factor, shift, next(left), next(left), common.x.shape[1])

    def carry(self, coefs: Array) -> Array:
        """Coefficients, (K, 1 + own), as (K, 1 + common), less those with no counterpart."""
        found, slopes = np.zeros((len(coefs), 1 + self.width)), coefs[:, 1 + self.own]
        found[:, 0], found[:, 1 + self.common] = (
            coefs[:, 0] + slopes @ self.shift,
            slopes * self.factor,
        )
        return found


def _pairs(own: Columns, common: Columns) -> list[tuple[int, int, float]]:
    """Columns that are equal once standardised, with their sign. A few random projections of each
    find the candidates, so that no p × p matrix is needed."""
    if own is common:
        return [(j, j, 1.0) for j in np.flatnonzero(own.varies).tolist()]
    directions = np.random.default_rng(0).normal(size=(len(own.x), 4)) / np.sqrt(len(own.x))
    tree, free, pairs = KDTree(common.z.T @ directions), common.varies.copy(), []
    for j, place in enumerate(own.z.T @ directions):
        near = (
            (k, s)
            for s in (1.0, -1.0)
            for k in sorted(tree.query_ball_point(s * place, 10 * _SAME))
        )
        for k, sign in near if own.varies[j] else ():
            if free[k] and np.abs(own.z[:, j] - sign * common.z[:, k]).max() <= _SAME:
                free[k] = False
                pairs.append((j, k, sign))
                break
    return pairs
