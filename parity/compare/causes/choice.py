"""Choosing one account for each case, so that the run as a whole needs the fewest mistakes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from parity.compare.causes import convergence
from parity.compare.causes.catalogue import FORMS
from parity.compare.causes.explanation import Diagnosis, Explanation
from parity.compare.causes.multipliers import Reading, readings

UNEXPLAINED = "unexplained"
#: Signs of looseness that noise can show by chance count only if this share of cases has a sign.
_QUORUM = 0.25
#: How far past the largest KKT residual of a surely loose case another may be.
_REACH = 3.0
#: Spare equations that a loose fit needs, since it need not satisfy any exactly.
_LOOSE_SPARE = 3


@dataclass(frozen=True)
class Option:
    """An explanation with its strengths named."""

    explanation: Explanation
    reading: Reading | None

    @cached_property
    def forms(self) -> tuple[str, ...]:
        named = self.reading.values if self.reading else ()
        sign = self.explanation.loose
        loose = [(convergence.DEFAULT if sign == "glmnet" else convergence.LOOSE).key] * bool(sign)
        return tuple(dict.fromkeys([*self.explanation.forms, *named, *loose]))

    @cached_property
    def causes(self) -> tuple[str, ...]:
        return tuple(sorted({FORMS[key].cause for key in self.forms}))

    @cached_property
    def costs(self) -> dict[str, float]:
        """By form. A fitted number is paid for once more, unless other cases have the same."""
        costs = {key: FORMS[key].cost for key in self.forms}
        for key in self.reading.fitted if self.reading else ():
            costs[f"{key}={self.value(key):.3g}"] = 0.5
        return costs

    @cached_property
    def confirmed(self) -> bool:
        """Whether the case has equations to spare. If not, other cases must vouch for its forms."""
        found = self.explanation
        spare = found.spare - (len(self.reading.fitted) if self.reading else 0)
        return found.loose != "small" and spare >= (_LOOSE_SPARE if found.loose else 1)

    def value(self, key: str) -> float | None:
        return self.reading.values.get(key) if self.reading else None


@dataclass(frozen=True)
class Choice:
    #: None where the case is unexplained.
    chosen: Option | None
    options: tuple[Option, ...] = ()

    @property
    def causes(self) -> list[str]:
        return list(self.chosen.causes) if self.chosen else [UNEXPLAINED]


def choose(diagnoses: Sequence[Diagnosis]) -> list[Choice]:
    """A form's cost is shared by the cases that can use it. The order of cases does not matter."""
    options = _credible([list(_options(diagnosis)) for diagnosis in diagnoses])
    strong = [[option for option in own if option.confirmed] for own in options]
    support = Counter(key for own in strong for key in {k for o in own for k in o.costs})
    picks = _without_needless(strong, [_cheapest(own, support) for own in strong], support)
    used = Counter(key for pick in picks if pick for key in pick.costs)
    choices = []
    for own, firm, pick in zip(options, strong, picks, strict=True):
        # What other cases vouch for is better than what this case alone has a use for.
        if not pick or any(used[key] == 1 for key in pick.forms):
            others = used - Counter(pick.costs.keys() if pick else ())
            vouched = [o for o in own if all(others[k] for k in (o.costs if pick else o.forms))]
            pick = _cheapest(vouched, used) or pick
        choices.append(Choice(pick, tuple(firm)))
    return choices


def _options(diagnosis: Diagnosis) -> Iterator[Option]:
    for found in diagnosis.explanations:
        if FORMS.keys() >= set(found.forms):
            for reading in readings(found.strengths) if found.strengths else (None,):
                if (option := Option(found, reading)).forms:
                    yield option


def _credible(options: list[list[Option]]) -> list[list[Option]]:
    """Where the run does not bear out a fit's looseness, only a near one stays, without it."""
    signs = [{o.explanation.loose for o in own if o.confirmed} for own in options]
    doubtful = [own for own in signs if None not in own]
    quorum = sum(map(bool, doubtful)) >= _QUORUM * len(doubtful)
    sure = {"glmnet", "sweep", "single-precision", *(["weak-directions"] if quorum else [])}
    seen = [o.explanation.kkt for own in options for o in own if o.explanation.loose in sure]
    reach = min(_REACH * max(seen), convergence.LARGEST_KKT) if quorum and seen else -1.0

    def kept(own: list[Option]) -> Iterator[Option]:
        for option in own:
            found = option.explanation
            if found.loose in (None, *sure) or found.kkt <= reach:
                yield option
            elif found.near and found.spare >= 2 * _LOOSE_SPARE:
                yield Option(replace(found, loose=None), option.reading)

    return [[option for option in kept(own) if option.forms] for own in options]


def _cheapest(options: Sequence[Option], support: Mapping[str, int]) -> Option | None:
    def shared_cost(option: Option) -> tuple[bool, float]:
        cost = sum(cost / max(support[key], 1) for key, cost in option.costs.items())
        return option.explanation.loose == "small", cost

    return min(options, key=shared_cost, default=None)


def _without_needless(
    options: Sequence[Sequence[Option]], picks: list[Option | None], support: Mapping[str, int]
) -> list[Option | None]:
    """Drop each form, rarest first, whose cases can all do with the forms that others need."""
    used = Counter(key for pick in picks if pick for key in pick.forms)
    for key in sorted(used, key=lambda key: (used[key], -FORMS[key].cost, key)):
        rest = {other for pick in picks if pick for other in pick.costs} - {key}
        instead = {
            i: _cheapest([o for o in options[i] if rest.issuperset(o.costs)], support)
            for i, pick in enumerate(picks)
            if pick and key in pick.forms
        }
        if all(instead.values()):
            picks = [instead.get(i, pick) for i, pick in enumerate(picks)]
    return picks
