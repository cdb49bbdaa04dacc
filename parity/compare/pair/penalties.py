"""The penalty that each model puts on each common column, in glmnet's terms."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from parity.compare.pair.pair import Pair
from parity.compare.pair.preprocessing import listed, sources
from parity.compare.pair.r_choices import clamped
from parity.compare.pair.result import Difference
from parity.compare.pair.side import Side
from parity.model.arrays import Array, Index

_SAME = 1e-6


@dataclass(frozen=True, eq=False)
class Penalties:
    """Of a side that states its problem, on the columns that it shares with the lead."""

    side: Side
    #: Each column's place among the side's own and among the lead's.
    own: Index
    common: Index
    #: The weights of |β| and β²/2 on the side's own column, for each unit of λα and λ(1 − α) in the
    #: lead's problem, (2, columns); and the side's own weights in those units.
    per_unit: Array
    parts: Array

    @classmethod
    def of(cls, pair: Pair, side: Side) -> "Penalties | None":
        lead, problem, matching = (
            pair.lead.problem,
            side.problem,
            pair.expressed[side.name].matching,
        )
        if not (lead and problem and matching) or problem.options.lambdas is None:
            return None
        if side.model.slack is not None and side is not pair.lead:  # a file states no settings
            return None
        half = lead.with_options(alpha=0.5).penalty
        used = (half.l1[matching.common] > 0) & ~lead.moments.constant[matching.common]
        own, common, factor = matching.own[used], matching.common[used], matching.factor[used]
        per_unit = 2 * np.array([half.l1[common] * np.abs(factor), half.l2[common] * factor**2])
        weights = problem.options.lambdas[0] * np.array([problem.penalty.l1, problem.penalty.l2])
        return cls(side, own, common, per_unit, weights[:, own] / per_unit) if used.any() else None

    @cached_property
    def usual(self) -> int | None:
        """A column with the penalty that most have. None where no two have the same."""
        totals = [f"{total:.5g}" for total in self.parts.sum(axis=0)]
        ((commonest, times),) = Counter(totals).most_common(1)
        return totals.index(commonest) if times > 1 or len(totals) == 1 else None

    @property
    def settings(self) -> tuple[float, float] | None:
        """Its lambda and alpha."""
        if self.usual is None:
            return None
        l1, l2 = self.parts[:, self.usual].tolist()
        return l1 + l2, l1 / (l1 + l2) if l1 else 0.0


def other_penalty(pair: Pair) -> Iterator[Difference]:
    found = Penalties.of(pair, pair.other)
    if not found:
        return
    options = pair.problem.options
    assert options.lambdas is not None
    wanted, totals = float(options.lambdas[0]), found.parts.sum(axis=0)
    agreeing = np.isclose(totals, wanted, _SAME, 0)
    settings = None if agreeing.any() else found.settings
    coefs = np.abs([own.coefs[:, 1 + found.common] for own in pair.expressed.values()]).max(
        axis=(0, 1)
    )
    if (
        odd := ~np.isclose(totals, settings[0] if settings else wanted, 1e-4, 0) & (coefs > 0)
    ).any():
        yield _other_scale(pair, found, np.flatnonzero(odd), settings[0] if settings else wanted)
    column = int(agreeing.argmax()) if agreeing.any() else found.usual
    if column is not None:
        parts = wanted * np.array([options.alpha, 1 - options.alpha])
        if not np.allclose(found.parts[:, column], parts, _SAME, _SAME * wanted):
            yield _other_strength(pair, found, column, parts)


def _other_scale(pair: Pair, found: Penalties, odd: Index, usual: float) -> Difference:
    totals = found.parts.sum(axis=0)
    with np.errstate(all="ignore"):
        odd = odd[np.argsort(-np.abs(np.log(totals[odd] / usual)))]
    origins = sources(pair, pair.other, found.own[odd])
    terms = [pair.problem.names[j] for j in found.common[odd]]
    columns = list(dict.fromkeys(c for o, t in zip(origins, terms, strict=True) for c in o or [t]))
    own, lead = pair.other.name, pair.lead.name
    text = (
        f"{listed(columns)} {'are' if columns[1:] else 'is'} scaled or weighted differently. In "
        f"glmnet's terms, {own} penalises {terms[0]} with lambda {totals[odd[0]]:.4g}, "
        f"not {usual:.4g}."
    )
    fix = ""
    if pair.problem.options.standardize and pair.problem.options.penalty_factor is None:
        fix = (
            f"{lead} standardises every column, dummies included. Make that {own}'s last step "
            "before the fit."
        )
    return Difference("column-scale", text, columns, fix)


def _other_strength(pair: Pair, found: Penalties, column: int, wanted: Array) -> Difference:
    side, (l1, l2) = pair.other, found.parts[:, column].tolist()
    lambda_, alpha = wanted.sum(), pair.problem.options.alpha
    text = (
        f"The penalties differ. In glmnet's terms {pair.lead.name} has lambda {lambda_:.7g} and "
        f"alpha {alpha:.7g}, and {side.name} has lambda {l1 + l2:.7g} and alpha "
        f"{l1 / (l1 + l2) if l1 else 0:.7g}."
    )
    setting = f"lambda {lambda_:.12g} and alpha {alpha:.12g}"
    if strengths := side.model.strengths:
        own = wanted * found.per_unit[:, column]
        total = own.sum() * (pair.problem.family.total_weight if strengths.summed else 1)
        value = total if strengths.parameter == "alpha" else 1 / total if total else np.inf
        setting = f"{strengths.parameter}={value:.12g}"
        if total and ((own > 0).tolist() != [l1 > 0, l2 > 0] or own.all()):
            setting += f", l1_ratio={own[0] / own.sum():.12g}"
    text = " ".join(filter(None, [text, *map(clamped, pair.sides)]))
    return Difference("lambda", text, fix=f"Refit {side.name} with {setting}.")
