"""Choosing one account for each case, so that the run as a whole needs the fewest mistakes."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from msgspec.structs import replace

from parity.compare.causes import convergence, penalty_factor, weights
from parity.compare.causes.catalogue import FORMS
from parity.compare.causes.explanation import Diagnosis, Explanation
from parity.compare.causes.multipliers import Reading, readings
from parity.compare.causes.twists import Form

UNEXPLAINED = "unexplained"
#: Signs of looseness that noise can show by chance count only if they are in this share of the
#: cases with no exact account, and of all cases.
_QUORUM, _FLUKES = 0.25, 0.05
#: How far past the largest KKT residual of a surely loose case another may be.
_REACH = 3.0
#: Spare equations that a loose fit needs, since it need not satisfy any exactly.
_LOOSE_SPARE = 3
_MOST_READINGS = 16
#: An account that leaves this share of the difference stands, even if the rest has no explanation.
_NEAR, _NEAR_IF_VOUCHED = 0.01, 0.2
#: A form gives way to those that this many times more cases need.
_OUTNUMBERED = 10
_MULTIPLYING = (
    ("weights", "weight", weights.NUMBER),
    ("penalty_factor", "raw_factors", penalty_factor.NUMBER),
)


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
        unproved = found.loose == "small" and found.share > _NEAR
        return not unproved and spare >= (_LOOSE_SPARE if found.loose else 1)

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


def choose(diagnoses: Sequence[Diagnosis], cleared: Collection[str] = ()) -> list[Choice]:
    """A form's cost is shared by the cases that can use it. The order of cases does not matter.

    `cleared` has "weights" or "penalty_factor" where some case without that option matches.
    """
    options = _credible([list(_options(diagnosis)) for diagnosis in diagnoses])
    strong = [[option for option in own if option.confirmed] for own in options]
    support = Counter(key for own in strong for key in {k for o in own for k in o.costs})
    picks = _without_needless(strong, [_cheapest(own, support) for own in strong], support)
    used = Counter(key for pick in picks if pick for key in pick.costs)
    picks = [_vouched(own, pick, used) for own, pick in zip(options, picks, strict=True)]
    for option, constant, form in _MULTIPLYING:
        picks = _blaming(picks, constant, form) if option in cleared else picks
    return [Choice(pick, tuple(own)) for pick, own in zip(picks, strong, strict=True)]


def _blaming(picks: list[Option | None], constant: str, form: Form) -> list[Option | None]:
    """A multiplier of lambda that acts only where an option is given is that option's fault."""
    renamed = {}
    for i, pick in enumerate(picks):
        if pick and pick.reading and pick.explanation.strengths and "lambda-scale" in pick.causes:
            if getattr(pick.explanation.strengths.constants, constant) is None:
                return picks
            renamed[i] = Option(pick.explanation, pick.reading.renamed("lambda-scale", form))
    return [renamed.get(i, pick) for i, pick in enumerate(picks)]


def _vouched(own: Sequence[Option], pick: Option | None, used: Mapping[str, int]) -> Option | None:
    """An option that other cases vouch for, if this one has no pick or a rare one."""
    if not pick:
        return _cheapest([o for o in own if all(used[key] for key in o.forms)], used)
    rarest = min(used[key] for key in pick.forms)
    needed = 2 if rarest == 1 else _OUTNUMBERED * rarest
    better = _cheapest([o for o in own if all(used[key] >= needed for key in o.costs)], used)
    fluke = pick.explanation.loose and rarest == 1 and max(used.values()) >= _OUTNUMBERED
    return better or (None if fluke else pick)


def _options(diagnosis: Diagnosis) -> Iterator[Option]:
    for found in diagnosis.explanations:
        if FORMS.keys() >= set(found.forms):
            for reading in (
                islice(readings(found.strengths), _MOST_READINGS) if found.strengths else (None,)
            ):
                if (option := Option(found, reading)).forms:
                    yield option


def _credible(options: list[list[Option]]) -> list[list[Option]]:
    """Where the run does not bear out a fit's looseness, only a near one stays, without it."""
    signs = [{o.explanation.loose for o in own if o.confirmed} - {"small"} for own in options]
    doubtful = [own for own in signs if None not in own]
    quorum = sum(map(bool, doubtful)) >= max(_QUORUM * len(doubtful), _FLUKES * len(options))
    sure = {"glmnet", "single-precision"}
    sure |= {"sweep", "stuck", "weak-directions", "warned"} if quorum else set()
    seen = [o.explanation.kkt for own in options for o in own if o.explanation.loose in sure]
    reach = min(_REACH * max(seen), convergence.LARGEST_KKT) if quorum and seen else -1.0

    def kept(own: list[Option]) -> Iterator[Option]:
        for option in own:
            found = option.explanation
            # With no sign to go by, a convention must at least remove most of the difference.
            if found.loose == "small" and len(option.forms) > 1 and found.share > 0.5:
                continue
            if found.loose in (None, *sure) or found.kkt <= reach:
                yield option
            elif found.share <= _NEAR_IF_VOUCHED and found.spare >= 2 * _LOOSE_SPARE:
                spare = found.spare if found.share <= _NEAR else 0
                yield Option(replace(found, loose=None, spare=spare), option.reading)

    return [[option for option in kept(own) if option.forms] for own in options]


def _cheapest(options: Sequence[Option], support: Mapping[str, int]) -> Option | None:
    def shared_cost(option: Option) -> float:
        return sum(cost / max(support[key], 1) for key, cost in option.costs.items())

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
