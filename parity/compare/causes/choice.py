"""Which causes are confirmed, and which are only probable.

The rule: an explanation's score is the cost of its forms less the digits of its evidence, and "no
known cause" scores 0. A cause is confirmed if the best explanation has it and reproduces the
candidate, and every explanation without it is at least MARGIN digits worse, which is odds of 100
to 1. Against "no known cause", a fault's digits count without their credit. The other causes of
the best explanation are probable.

In a run, the cases inform each other's costs. Each case that confirms a cause by itself has one
vote, which it shares by their odds among the explanations that predict the same numbers. A form
with k votes from the n other cases that could have it costs −log₁₀((10^−cost + k) / (1 + n)). Votes
and costs are updated in turn, as in the EM algorithm.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from math import fsum, log10

from parity.compare.causes.catalogue import FORMS, MINOR
from parity.compare.causes.explanation import Diagnosis, Explanation
from parity.compare.causes.stored import explanations

UNEXPLAINED = "unexplained"
MARGIN = 2.0
_ROUNDS = 8
_Cost = Callable[[str, float], float]


@dataclass(frozen=True)
class Choice:
    #: None where nothing does better than "no known cause".
    best: Explanation | None = None
    #: The keys of its forms that are confirmed, and of those whose cause at least is.
    confirmed: tuple[str, ...] = ()
    of_confirmed_cause: tuple[str, ...] = ()
    #: The explanations within the margin: those that are another fit, and the same by other names.
    rivals: tuple[Explanation, ...] = ()
    aliases: tuple[Explanation, ...] = ()
    #: The choice for what differs besides the coefficients, if they are wrong too.
    besides: "Choice | None" = None

    @property
    def parts(self) -> list["Choice"]:
        return [self, self.besides] if self.besides else [self]

    @property
    def causes(self) -> list[str]:
        keys = [key for part in self.parts for key in part.of_confirmed_cause]
        return _causes(keys if self.of_confirmed_cause else [*keys, UNEXPLAINED])

    @property
    def probable(self) -> list[str]:
        every = _causes([key for part in self.parts if part.best for key in part.best.forms])
        return [cause for cause in every if cause not in self.causes]


def _causes(keys: Sequence[str]) -> list[str]:
    """By name, but with a real fault before a want of precision."""
    return sorted({cause_of(key) for key in keys}, key=lambda cause: (cause in MINOR, cause))


def cause_of(key: str) -> str:
    return key.partition("/")[0]


def choose(diagnoses: Sequence[Diagnosis], cleared: Collection[str] = ()) -> list[Choice]:
    """The order of the cases does not matter. `cleared` are options without which no case fails."""
    firsts = _pooled([explanations(one.explanations) for one in diagnoses], cleared)
    seconds = _pooled([explanations(one.besides) for one in diagnoses], cleared)
    return [replace(a, besides=b) if b.best else a for a, b in zip(firsts, seconds, strict=True)]


def _pooled(options: Sequence[Sequence[Explanation]], cleared: Collection[str]) -> list[Choice]:
    alone = [_choice(own, lambda _, cost: cost) for own in options]
    if len(options) < 2:
        return alone
    asking = Counter(key for own in options for key in {k for one in own for k in one.forms})

    # The forms that compete in one case are counted out of the same number of cases.
    totals = [max((asking[k] for one in own for k in one.forms), default=1) for own in options]

    def pooled(own: dict[str, float], total: int, votes: dict[str, float]) -> _Cost:
        def cost_of(key: str, cost: float) -> float:
            others = max(votes[key] - own.get(key, 0), 0)
            if FORMS[key].option in cleared and others > 0:
                return 0.0
            return -log10((10**-cost + others) / total)

        return cost_of

    costs: list[_Cost] = [lambda _, cost: cost] * len(options)
    for _ in range(_ROUNDS):
        cast = list(map(_votes, alone, costs))
        votes = {key: fsum(own.get(key, 0) for own in cast) for key in asking}
        costs = [pooled(own, total, votes) for own, total in zip(cast, totals, strict=True)]
    return list(map(_choice, options, costs))


def _votes(choice: Choice, cost_of: _Cost) -> dict[str, float]:
    """For each form that a case confirms by itself, under any of its names."""
    votes: dict[str, float] = defaultdict(float)
    if choice.best and choice.confirmed:
        named = (choice.best, *choice.aliases)
        scores = [_score(one, cost_of) for one in named]
        odds = [10 ** (min(scores) - score) for score in scores]
        for one, share in zip(named, odds, strict=True):
            for key in set(one.forms) - (set(choice.best.forms) - set(choice.confirmed)):
                votes[key] += share / sum(odds)
    return votes


def _score(one: Explanation, cost_of: _Cost) -> float:
    costs = (cost_of(key, one.costs.get(key, FORMS[key].cost)) for key in one.forms)
    return round(sum(costs) - (one.digits or 0), 6)


def _is_idle(score: float, one: Explanation) -> bool:
    """Whether it names faults that neither reproduce the numbers nor earn their cost."""
    return _is_real(one) and not one.reproduces and score + one.credit >= 0


def _is_real(one: Explanation) -> bool:
    return any(cause_of(key) not in MINOR for key in one.forms)


def _choice(options: Sequence[Explanation], cost_of: _Cost) -> Choice:
    scored = sorted(((_score(one, cost_of), one) for one in options), key=lambda pair: pair[0])
    if scored and _is_idle(*scored[0]):
        scored = [pair for pair in scored if not _is_idle(*pair)]
    if not scored or scored[0][0] >= 0 or not scored[0][1].forms:
        return Choice()
    (least, best), rest = scored[0], scored[1:]
    same = [one.same_fit == best.same_fit and one.loose == best.loose for _, one in rest]
    aliases = [one for (_, one), alias in zip(rest, same, strict=True) if alias]
    rivals = [
        one for (s, one), alias in zip(rest, same, strict=True) if not alias and s < least + MARGIN
    ]
    explained = best.reproduces or (
        best.loose not in (None, "glmnet") and all(r.loose for r in rivals)
    )
    clear = explained and least + best.credit * _is_real(best) <= -MARGIN
    sure = [key for key in best.forms if clear and key not in best.doubtful]
    forms = [key for key in sure if all(key in one.forms for one in rivals)]
    causes = [key for key in sure if all(cause_of(key) in map(cause_of, r.forms) for r in rivals)]
    return Choice(best, tuple(forms), tuple(causes), tuple(rivals), tuple(aliases))
