"""A fitted path: coefficients at each lambda, and what can be read off them."""

import io
import pickle
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from parity.errors import InputError
from parity.model import display
from parity.model.arrays import Array, Matrix, finite, is_sparse, require_rows
from parity.model.families.base import Family
from parity.model.options import choice, gammas, penalties

#: As in glmnet, a smaller gamma counts as this, which keeps the support of the penalised fit.
MIN_GAMMA = 1e-5


@dataclass(frozen=True, eq=False, repr=False)
class CoefPath:
    """Solutions at L lambdas, for p columns. Multinomial and mgaussian add an axis of K outputs.

    The methods take `s`, the lambdas to answer at: one number, or several in any order. Without
    `s` they answer at every lambda of the path. After relax=True, `gamma` mixes the penalised
    coefficients with 1 − gamma of the `relaxed` ones.
    """

    lambdas: Array  # (L,), decreasing
    intercepts: Array  # (L,) or (L, K); zeros for Cox
    coefs: Array  # (L, p) or (L, p, K), on the original scale
    dev_ratio: Array  # (L,), the share of the null deviance that is explained
    df: NDArray[np.int64]  # (L,), the number of columns with a nonzero coefficient
    names: tuple[str, ...]  # (p,)
    family: Family
    has_offset: bool
    #: Solves the same problem at other decreasing lambdas. A fold's path has none, nor a pickle.
    refit: Callable[[Array], "CoefPath"] | None
    #: What glmnet holds in place of the first intercepts and coefs, where that is not the optimum.
    first_knot: tuple[Array, Array] | None = None
    #: Codes new data as the training data were coded.
    encode: Callable[[Any], Any] = field(default=np.asarray)
    #: With relax=True: at each lambda, the unpenalised fit on the columns that are nonzero there.
    relaxed: "CoefPath | None" = None
    #: Whether a pickle of it holds the training rows, which only `refit` needs.
    pickles_rows: bool = False

    @property
    def classes(self) -> tuple[Any, ...]:
        """The class labels. Of two, "link" and "response" are for the second."""
        return self.family.classes

    def with_training_rows(self) -> "CoefPath":
        """The same path, but its pickle holds the training rows, so it can solve at any lambda."""
        return replace(self, pickles_rows=True)

    def without_training_rows(self) -> "CoefPath":
        """The same path as its pickle holds it."""
        relaxed = self.relaxed and self.relaxed.without_training_rows()
        family = _without_rows(self.family)
        return replace(self, refit=None, family=family, relaxed=relaxed, pickles_rows=False)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.pickles_rows:
            return pickle.loads, (_whole_pickle(self),)
        return _restored, (vars(self.without_training_rows()),)

    def __deepcopy__(self, memo: dict[int, Any]) -> "CoefPath":
        return _restored(deepcopy(vars(self), memo))

    def __copy__(self) -> "CoefPath":
        return replace(self)

    def __str__(self) -> str:
        return display.path_table(self)

    def plot(self, xvar: str = "lambda", ax: Any = None) -> Any:
        """Each coefficient against "lambda", "norm" or "dev", as R plots it. Returns the axes."""
        return display.plot_path(self, xvar, ax)

    def named_coef(self, s: ArrayLike | None = None, gamma: float = 1.0) -> Any:
        """`coef` with R's row names: a Series, or a DataFrame with a column for each lambda and
        class. As in R, a Cox model has no intercept."""
        lambdas = None if _is_scalar(s) else self._lambdas(s)
        return display.named(self, self.coef(s, gamma), lambdas)

    def __repr__(self) -> str:
        return (
            f"CoefPath({len(self.lambdas)} lambdas from {self.lambdas[0]:.4g} to "
            f"{self.lambdas[-1]:.4g}, {len(self.names)} columns)"
        )

    def coef(self, s: ArrayLike | None = None, gamma: float = 1.0) -> Array:
        """The optimum at s, intercept first: (p + 1, [K]), or (S, p + 1, [K]) for several."""
        wanted = self._lambdas(s)
        rows = np.minimum(np.searchsorted(-self.lambdas, -wanted), len(self.lambdas) - 1)
        found = _joined(self.intercepts[rows], self.coefs[rows])
        if (missing := self.lambdas[rows] != wanted).any():
            if self.refit is None:
                raise InputError(self._off_grid(wanted[missing][0]))
            found[missing] = self.refit(np.unique(wanted[missing])[::-1]).coef(wanted[missing])
        return self._mixed(found[0] if _is_scalar(s) else found, gamma, lambda path: path.coef(s))

    def interpolate(self, s: ArrayLike | None = None, gamma: float = 1.0) -> Array:
        """R's `coef(fit, s=s)`: linear in lambda between the knots, and clamped beyond them."""
        above, below, share = neighbours(self.lambdas, self._lambdas(s))
        share = share.reshape(-1, *[1] * (self.coefs.ndim - 1))
        found = self._knots(above) * share + self._knots(below) * (1 - share)
        found = found[0] if _is_scalar(s) else found
        return self._mixed(found, gamma, lambda path: path.interpolate(s))

    def predict(
        self,
        x: Any,
        s: ArrayLike | None = None,
        type: str = "link",
        offset: Any = None,
        gamma: float = 1.0,
    ) -> NDArray[Any]:
        """Predictions from the optimum at s: (n, [K]), or (n, [K], S) for several, as in R.

        `type` is "link", "response" or, for the families that classify, "class".
        """
        x = self._matrix(x)
        eta = linear_predictor(x, self.coef(self._lambdas(s), gamma))
        eta += self._offset(offset, x.shape[0], eta.shape[1])
        with np.errstate(over="ignore"):
            found = self.family.predictions(eta)
        values = found[choice("type", type, list(found))].T
        if type == "class":
            values = np.asarray(self.family.classes)[values]
        if type == "class" or not self.family.outputs:
            values = values[:, 0]
        return values[..., 0] if _is_scalar(s) else values

    def _mixed(self, own: Array, gamma: float, read: Callable[["CoefPath"], Array]) -> Array:
        (gamma,) = gammas([gamma])
        if gamma == 1:
            return own
        if self.relaxed is None:
            raise InputError("gamma below 1 needs a fit made with relax=True")
        gamma = max(gamma, MIN_GAMMA)
        return gamma * own + (1 - gamma) * read(self.relaxed)

    def _off_grid(self, s: float) -> str:
        above, below, _ = neighbours(self.lambdas, np.array([s]))
        nearest = " or ".join(map(repr, dict.fromkeys(self.lambdas[[*above, *below]].tolist())))
        return (
            f"lambda {s:g} is not on this path, which is kept without its training rows and so "
            f"cannot solve there. Use one of its lambdas, such as {nearest}; "
            "or interpolate(s), as R does; or fit with that lambda in lambdas; or pickle "
            "path.with_training_rows()"
        )

    def _lambdas(self, s: ArrayLike | None) -> Array:
        return self.lambdas if s is None else penalties("s", s)

    def _knots(self, rows: NDArray[np.intp]) -> Array:
        knots = _joined(self.intercepts[rows], self.coefs[rows])
        if self.first_knot is not None:
            knots[rows == 0] = _joined(*self.first_knot)
        return knots

    def _matrix(self, x: Any) -> Matrix:
        if is_sparse(x):
            x = x.tocsc()
            finite("x", x.data)
        else:
            x = finite("x", self.encode(x))
        if x.ndim != 2 or x.shape[1] != len(self.names):
            raise InputError(
                f"x must have the fit's {len(self.names)} columns, not shape {x.shape}"
            )
        return x

    def _offset(self, offset: Any, n: int, k: int) -> Array | float:
        if offset is None and self.has_offset:
            raise InputError("the fit had an offset, so predictions need one too")
        if offset is None:
            return 0.0
        if not self.has_offset:
            raise InputError("the fit had no offset, so predictions cannot have one")
        values = finite("offset", offset)
        require_rows("offset", values, n)
        if values.size != n * k:
            raise InputError(f"offset must have {k} per row, but has shape {values.shape}")
        return values.reshape(n, k).T


def _restored(fields: dict[str, Any]) -> CoefPath:
    return CoefPath(**fields)


def _without_rows(family: Family) -> Family:
    """All of a family that prediction needs. The rest is the response and the weights."""
    lean = object.__new__(type(family))
    vars(lean).update({n: getattr(family, n) for n in ("spec", "is_object", "outputs", "classes")})
    return lean


def _whole_pickle(path: CoefPath) -> bytes:
    """With the rows of every path that it refers to, as a relaxed one does."""

    class Whole(pickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            return (_restored, (vars(value),)) if isinstance(value, CoefPath) else NotImplemented

    Whole(stream := io.BytesIO()).dump(path)
    return stream.getvalue()


def linear_predictor(x: Matrix, table: Array) -> Array:
    """β₀ + xβ, (S, K, n), for coefficients (S, p + 1, [K]) with the intercept first."""
    n, p = x.shape
    coefs = table.reshape(len(table), p + 1, -1).transpose(0, 2, 1)
    return (coefs[..., 1:].reshape(len(table) * coefs.shape[1], p) @ x.T).reshape(
        len(table), -1, n
    ) + coefs[..., :1]


def neighbours(grid: Array, s: Array) -> tuple[NDArray[np.intp], NDArray[np.intp], Array]:
    """Where each s lies on a decreasing grid: the knots above and below, and the first's share."""
    below = np.minimum(np.searchsorted(-grid, -s), len(grid) - 1)
    above = np.maximum(below - 1, 0)
    gap = grid[above] - grid[below]
    return above, below, np.clip((s - grid[below]) / np.where(gap > 0, gap, np.inf), 0, 1)


def _joined(intercepts: Array, coefs: Array) -> Array:
    return np.concatenate([intercepts[:, None], coefs], axis=1)


def _is_scalar(s: ArrayLike | None) -> bool:
    return s is not None and np.ndim(s) == 0
