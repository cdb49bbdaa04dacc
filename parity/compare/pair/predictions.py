"""Two models' predictions, row by row."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from parity.compare.pair.pair import Pair
from parity.compare.pair.result import Difference, Predictions, RowDifference
from parity.compare.pair.side import Side, predicted
from parity.compare.result import storable
from parity.model.arrays import Array, Index
from parity.saved.model import Values

_WORST_ROWS = 10


def compared(pair: Pair) -> list[Predictions]:
    a, b = pair.sides
    found = [_of_rows(pair, "training", a.training, b.training)]
    if isinstance(a.new, Values) and isinstance(b.new, Values):
        found.append(_of_rows(pair, "new", a.new, b.new))
    return found


def other_labels(pair: Pair) -> Iterator[Difference]:
    """A model whose classes or probabilities do not follow from its link, as glmnet's do."""
    for side in pair.sides:
        sets = {"training": side.training, "new": side.new, "recombined": side.sample}
        found = [
            d
            for rows, v in sets.items()
            if isinstance(v, Values)
            for d in _own_rules(side.name, rows, v, pair.tolerance)
        ]
        yield from {difference.cause: difference for difference in found[::-1]}.values()


def _own_rules(name: str, rows: str, values: Values, tolerance: float) -> Iterator[Difference]:
    known = predicted(values)
    if (
        values.labels is not None
        and (odd := known & (values.labels != _likeliest(values.link))).any()
    ):
        text = (
            f"{name} does not choose the most probable class in {odd.sum():,} of the {rows} rows, "
            f"such as row {odd.argmax() + 1}. It has a threshold of its own."
        )
        yield Difference("threshold", text)
    if (gap := values.probability_gap) is not None and (odd := known & (gap > tolerance)).any():
        text = (
            f"{name}'s probabilities are up to {gap[odd].max():.2g} from the logistic or softmax "
            f"of its scores, which is what glmnet returns, as in {rows} row {odd.argmax() + 1}."
        )
        yield Difference("probabilities", text)


def _of_rows(pair: Pair, rows: Literal["training", "new"], a: Values, b: Values) -> Predictions:
    family, both = pair.problem.family, np.flatnonzero(predicted(a) & predicted(b))
    each = list(zip(pair.sides, (a, b), strict=True))
    links = [pair.link(side, values)[both] for side, values in each]
    with np.errstate(all="ignore"):
        first, second = (family.mean(link.T[None])[0].T for link in links)
        change = np.nan_to_num(np.abs(first - second), nan=0)
        rms = float(np.sqrt(np.square(change).mean())) if both.size else 0.0
    labels = [_labels(side, values)[both] for side, values in each]
    worst = [
        RowDifference(
            int(both[i]) + 1,
            storable(first[i, k]),
            storable(second[i, k]),
            *family.outputs[k : k + 1],
        )
        for i in np.argsort(-change.max(axis=1), kind="stable")[:_WORST_ROWS]
        for k in [int(change[i].argmax())]
    ]
    return Predictions(
        rows=rows,
        count=len(both),
        unpredicted=len(a.link) - len(both),
        largest=storable(change.max(initial=0)),
        rms=storable(rms),
        scaled=storable(pair.gap(*links).max(initial=0)),
        labels_changed=int((labels[0] != labels[1]).sum()) if family.classes else None,
        worst=worst,
    )


def _likeliest(link: Array) -> Index:
    return link.argmax(axis=1) if link.shape[1] > 1 else (link[:, 0] > 0).astype(np.intp)


def _labels(side: Side, values: Values) -> Index:
    """By position among the common classes."""
    own = _likeliest(values.link) if values.labels is None else values.labels
    if len(side.turn) > 1:
        return side.turn.argmax(axis=0)[own]
    return own if side.turn[0, 0] > 0 else 1 - own
