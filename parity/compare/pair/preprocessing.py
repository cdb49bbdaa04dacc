"""Where two models prepare the table differently, by the table's own column names."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from parity.compare.pair.pair import Pair
from parity.compare.pair.result import Difference
from parity.compare.pair.side import Side, link_of, predicted
from parity.model.arrays import Array, Index, Mask
from parity.saved.model import CannotPredict, Values

#: Tracing columns back to the table asks a model for at most this many cells.
_CELLS = 3_000_000
_MOST_TRACED, _MOST_LISTED = 60, 4


def listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_LISTED + 1:
        return f"{', '.join(names[:_MOST_LISTED])} and {len(names) - _MOST_LISTED} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def other_columns(pair: Pair) -> tuple[list[Difference], list[Difference]]:
    """The columns that only one model has: first where a coefficient is not zero, then the rest."""
    matching = pair.expressed[pair.other.name].matching
    if matching is None:
        return [], []
    groups: dict[tuple[str, ...], dict[str, list[str]]] = defaultdict(lambda: {"A": [], "B": []})
    effect: dict[tuple[str, ...], float] = defaultdict(float)
    for side, only in ((pair.lead, matching.only_common), (pair.other, matching.only_own)):
        assert side.model.coefs is not None and side.sample.design is not None
        # One that is constant in the training rows can never be fitted.
        constant = np.ptp(side.sample.design[: len(pair.table.frame), only], axis=0) == 0
        only = only[~constant | side.model.coefs[:, 1 + only].any(axis=0)]
        sizes = np.abs(side.model.coefs[:, 1 + only]).max(axis=0) * side.sample.design[:, only].std(
            axis=0
        )
        order = np.argsort(-sizes, kind="stable")
        for j, size, origin in zip(
            only[order], sizes[order], sources(pair, side, only[order]), strict=True
        ):
            groups[origin][side.name].append(side.model.terms[j])
            effect[origin] = max(effect[origin], size)
    found = {o: _described(o, **groups[o]) for o in sorted(groups, key=lambda o: -effect[o])}
    matter = [difference for origin, difference in found.items() if effect[origin]]
    return matter, [difference for origin, difference in found.items() if not effect[origin]]


def _described(origin: tuple[str, ...], A: list[str], B: list[str]) -> Difference:
    subject = "Some columns are"
    if origin:
        subject = f"{listed(origin)} {'are' if origin[1:] else 'is'}"
    has = [f"{name} has {listed(terms)}" for name, terms in (("A", A), ("B", B)) if terms]
    text = f"{has[0]}, and {'B' if A else 'A'} has nothing like it"
    if A and B:
        text = f"{has[0]}, and {has[1]}, with values that differ by more than their units"
    return Difference("preprocessing", f"{subject} prepared differently: {text}.", list(origin))


def sources(pair: Pair, side: Side, columns: Index) -> list[tuple[str, ...]]:
    """For each of a side's own columns, those of the table that it is made from."""
    design, family = side.sample.design, pair.table.outcome.options["family"]
    assert design is not None

    def own(rows: pd.DataFrame) -> Array:
        made = side.model.evaluate(rows, family).design
        assert made is not None
        return made

    traced = columns[: min(_MOST_TRACED, _CELLS // (3 * pair.sample.shape[1] ** 2))]
    moves = _moves(pair.sample, own, design, traced) / design[:, traced].std(axis=0)[:, None]
    found = [tuple(pair.sample.columns[row > 1e-9]) for row in moves]
    return found + [()] * (len(columns) - len(traced))


def _moves(
    sample: pd.DataFrame, function: Callable[[pd.DataFrame], Array], values: Array, outputs: Index
) -> Array:
    """How far each of a function's `outputs` moves from its most unusual value when one cell of
    that row is taken from another row, (outputs, the table's columns)."""
    width, rng, origins, donors = sample.shape[1], np.random.default_rng(0), [], []
    for column in values[:, outputs].T:
        origins.append(int(np.abs(column - np.median(column)).argmax()))
        away = np.abs(column - column[origins[-1]])
        donors.append([away.argmax(), *rng.choice(np.flatnonzero(away > 0), 2)])
    if not origins:
        return np.zeros((0, width))
    swapped = np.tile(np.eye(width, dtype=bool), (3 * len(outputs), 1))
    own, others = np.repeat(origins, 3 * width), np.repeat(np.ravel(donors), width)
    rows = {
        name: column.array[np.where(swapped[:, j], others, own)]
        for j, (name, column) in enumerate(sample.items())
    }
    try:
        found = function(pd.DataFrame(rows))
    except CannotPredict:
        return np.zeros((len(outputs), width))
    which = np.repeat(outputs, 3 * width)
    change = np.abs(found[np.arange(len(own)), which] - values[own, which])
    return np.nan_to_num(change, nan=0).reshape(len(outputs), 3, width).max(axis=1)


def other_form(pair: Pair, side: Side) -> Difference:
    """For a side that is not linear in the common columns, and shows no column that says why."""
    own, family = pair.expressed[side.name], pair.table.outcome.options["family"]
    row = int(own.misfit.argmax())
    where = (
        f"row {row + 1}" if row < len(pair.table.frame) else "a row mixed from the table's cells"
    )
    text = (
        f"{side.name} is not a linear model on the common columns: no coefficients give its "
        f"predictions, and the nearest miss by {own.misfit[row]:.2g}, scaled, in {where}."
    )

    def misfit(rows: pd.DataFrame) -> Array:
        x = pair.lead.model.evaluate(rows, family).design
        x = pair.table.coded.coding.apply(rows) if x is None else x
        return side.model.evaluate(rows, family).link @ side.turn.T - link_of(own.coefs, x)

    if 3 * pair.sample.shape[1] ** 2 > _CELLS:
        return Difference("preprocessing", text)
    values = side.sample.link @ side.turn.T - link_of(own.coefs, pair.columns.x)
    (moves,) = _moves(pair.sample, misfit, values, np.abs(values).max(axis=0).argmax()[None])
    most = [str(pair.sample.columns[j]) for j in np.argsort(-moves) if moves[j] > moves.max() / 3]
    return Difference(
        "preprocessing", text + f" The miss moves most with {listed(most)}." if most else text, most
    )


def on_new_rows(pair: Pair) -> Iterator[Difference]:
    """Rows that one model refuses, or does not treat as it treats the training rows."""
    if pair.new is None:
        return
    a, b = (side.new for side in pair.sides)
    if not (isinstance(a, Values) and isinstance(b, Values)):
        for side in (side for side in pair.sides if isinstance(side.new, str)):
            text = f"{side.name} cannot predict the new rows: {side.new}."
            yield unusual(pair, text, np.ones(len(pair.new), dtype=bool), ranges=False)
        return
    for side, own, rival in zip(pair.sides, (a, b), (b, a), strict=True):
        if (lacking := ~predicted(own) & predicted(rival)).any():
            text = (
                f"{side.name} gives no prediction for {_rows(lacking)}, and the other model does."
            )
            yield unusual(pair, text, lacking)
        misfit = pair.misfit_on_new(side)
        fits = pair.expressed[side.name].misfit.max() <= pair.tolerance
        if fits and misfit is not None and (apart := misfit > 10 * pair.tolerance).any():
            text = f"The models prepare the training rows alike, but not {_rows(apart)}."
            yield unusual(pair, text, apart)


def unusual(pair: Pair, text: str, where: Mask, ranges: bool = True) -> Difference:
    """A difference in some new rows, with what those rows have that the training rows do not."""
    assert pair.new is not None
    found = {}
    for name in (name for name in pair.table.others if name in pair.new):
        seen, column = pair.table.frame[name], pair.new[name]
        novel = ~column.isin(seen.unique()).to_numpy()
        if seen.dtype.kind in "iuf" and column.dtype.kind in "iuf" and seen.nunique() > 10:
            novel &= (column.isna() | (ranges & ~column.between(seen.min(), seen.max()))).to_numpy()
        if (novel & where).any():
            value = column.iloc[int((novel & where).argmax())]
            shown = (
                "missing" if pd.isna(value) else f"{value:g}" if isinstance(value, float) else value
            )
            found[name] = (novel & where).sum() / (novel | where).sum(), f"{name} is {shown}"
    best = max((overlap for overlap, _ in found.values()), default=0)
    columns = [name for name, (overlap, _) in found.items() if overlap >= best / 2]
    if columns:
        text += f" Unlike in any training row, {listed([found[name][1] for name in columns])}."
    return Difference("new-rows", text, columns)


def _rows(where: Mask) -> str:
    rows = [str(i + 1) for i in np.flatnonzero(where)]
    return f"new row{'s' * (len(rows) > 1)} {listed(rows)}"
