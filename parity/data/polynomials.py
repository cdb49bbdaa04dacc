"""Orthogonal polynomials as R makes them: `contr.poly` for ordered factors, and `poly()`."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from parity.model.arrays import Array

#: With more levels, round-off decides what `contr.poly` returns, so nothing can reproduce it.
MAX_ORDERED_LEVELS = 36
#: The default tolerance of R's qr(), which moves a column with less than this left to the end.
_NEGLIGIBLE = 1e-7


def contrast_names(levels: int) -> tuple[str, ...]:
    return (".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, levels)))[: levels - 1]


@cache
def contrasts(levels: int) -> Array:
    """(levels, levels − 1): the powers of the centred scores, made orthonormal.

    From 23 levels on, R finds some powers negligible, and its last columns are no longer
    polynomials but the rest of a Householder basis. A penalised fit depends on that, so it is kept.
    """
    powers = np.vander(np.arange(levels) - (levels - 1) / 2, increasing=True)
    powers /= np.linalg.norm(powers, axis=0)
    kept: list[int] = []
    for j in range(levels):
        if abs(np.linalg.qr(powers[:, [*kept, j]]).R[-1, -1]) >= _NEGLIGIBLE:
            kept.append(j)
    order = [*kept, *(j for j in range(levels) if j not in kept)]
    basis = np.linalg.qr(powers[:, kept], "complete").Q
    return (basis * np.sign(np.diag(np.linalg.qr(powers[:, order]).R)))[:, 1:]


@dataclass(frozen=True)
class Poly:
    """R's `poly(x, degree)`, as the three-term recurrence that the training rows fix.

    With P₋₁ = 0 and P₀ = 1, Pₖ₊₁ = (x − centreₖ) Pₖ − (squaresₖ / squaresₖ₋₁) Pₖ₋₁, and column k is
    Pₖ / √squaresₖ.
    """

    centres: tuple[float, ...]  # (degree,)
    squares: tuple[float, ...]  # (degree + 1,), each polynomial's sum of squares

    @classmethod
    def learn(cls, x: Array, degree: int) -> "Poly":
        found = cls((), (float(len(x)),))
        last = np.ones(len(x))
        for _ in range(degree):
            centres = (*found.centres, float(x @ last**2 / found.squares[-1]))
            last = cls(centres, (*found.squares, 1.0)).columns(x)[:, -1]
            found = cls(centres, (*found.squares, float(last @ last)))
        return found

    def columns(self, x: Any) -> Any:
        """(n, degree)."""
        return np.column_stack(self.of(x))

    def of(self, x: Any) -> list[Any]:
        """Each column, where x is an array or a NumPy polynomial."""
        found: list[Any] = [0, 1]
        for k, centre in enumerate(self.centres):
            found.append(
                (x - centre) * found[-1] - self.squares[k] / self.squares[k - 1] * found[-2]
            )
        return [p / np.sqrt(size) for p, size in zip(found[2:], self.squares[1:], strict=True)]
