"""Fixtures that are too large to ship, and so are generated on first use.

Recordings are keyed by the bits of a problem. The numbers therefore come from `RandomState`, whose
stream NumPy keeps fixed, through integer arithmetic alone.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from parity.data.recipe import Source
from parity.data.suite_format import Fixture

if TYPE_CHECKING:
    import pandas as pd


class _Design(NamedTuple):
    rows: int
    columns: int
    #: The columns that the response depends on.
    signals: int
    #: The percentage of entries that are drawn; the others are zero.
    density: int = 100


_DESIGNS = {
    "large-wide": _Design(150, 1500, signals=30),
    "large-tall": _Design(1500, 450, signals=450),
    "large-sparse": _Design(2000, 1200, signals=200, density=2),
}
_RESPONSES = {
    "gaussian": ["y"],
    "binomial": ["label"],
    "poisson": ["count"],
    "multinomial": ["class"],
    "mgaussian": ["y", "y2", "y3"],
    "cox": ["time", "status"],
}


def generated_fixtures() -> Iterator[tuple[str, Source]]:
    """Each design with each family's response, under names such as "large-wide-cox"."""
    every = list(dict.fromkeys(name for names in _RESPONSES.values() for name in names))
    for name, design in _DESIGNS.items():
        for family, response in _RESPONSES.items():
            fixture = Fixture("", response, family=family, drop=every)
            yield f"{name}-{family}", Source(fixture, partial(_table, design))


def _table(design: _Design) -> pd.DataFrame:
    import pandas as pd

    random, (n, p, signals, density) = np.random.RandomState(0), design

    def draw(limit: int, *shape: int) -> np.ndarray:
        return random.randint(-limit, limit + 1, shape, dtype=np.int64)

    own = draw(100, n, p + 1)
    x = (2 * own[:, 1:] + own[:, :-1] + draw(100, n, 1)) * (
        random.randint(0, 100, (n, p)) < density
    )
    signal = x[:, :signals] @ draw(5, signals, 3)
    y = 100 * signal // (np.abs(signal).sum() // signal.size) + draw(100, n, 3)
    responses = {
        "y": y[:, 0] / 100,
        "y2": y[:, 1] / 100,
        "y3": y[:, 2] / 100,
        "label": (y[:, 0] > 0) * 1,
        "count": np.maximum(y[:, 0] + 150, 0) // 50,
        "class": y.argmax(axis=1),
        "time": 1 + (y[:, 0].max() - y[:, 0]) // 4,
        "status": (draw(2, n) < 2) * 1,
    }
    predictors = pd.DataFrame(x / 100, columns=[f"x{j + 1}" for j in range(p)])
    return pd.concat([predictors, pd.DataFrame(responses)], axis=1)
