"""The earlier calls that a fault needs, where the candidate keeps state between them."""

from collections.abc import Iterator, Sequence

import numpy as np

from parity.workflows.hunt.shrink import Calls
from parity.workflows.hunt.specimen import Specimen

_REPEATS = (2, 30, 300)


def sequences(history: Sequence[Specimen]) -> Iterator[Calls]:
    """Ways to call with a specimen, simplest first. `history` is what really came before it.

    The forerunners are made from the specimen, so that they shrink along with it.
    """
    yield lambda s: [s]
    yield lambda s: [s.but(x=s.x[::-1] * 2 + 1), s]
    yield lambda s: [s.rows(np.arange(len(s.x))[::-1]).but(x=s.x), s]
    yield lambda s: [s.but(alpha=0.5 if s.options["alpha"] == 1 else 1.0), s]
    yield lambda s: [s.but(standardize=not s.options["standardize"]), s]
    yield lambda s: [s.but(lambdas=s.options.get("lambdas", np.ones(1)) / 8), s]
    yield lambda s: [s.rows(np.arange(len(s.x) + 1) % len(s.x)), s]
    yield lambda s: [s.columns(np.arange(s.x.shape[1] + 1) % s.x.shape[1]), s]
    yield lambda s: [*history[-1:], s]
    for times in _REPEATS:
        yield lambda s, times=times: [s] * times  # type: ignore[misc]
    yield lambda s: [s] * (len(history) + 1)
    yield lambda s: [*history[-30:], s]
    yield lambda s: [*history, s]
