"""What a set of forms costs in one case, where a package's convention may account for several."""

from collections.abc import Iterable
from functools import cached_property

from parity.compare.causes import conventions
from parity.compare.causes.candidate_fit import CandidateFit
from parity.compare.causes.catalogue import FORMS, MULTIPLIERS
from parity.compare.causes.conventions import Convention
from parity.compare.causes.interface import COMMON

#: Within a convention: the cost of each of its forms, and of each that is absent.
_EACH, _ABSENT = 0.1, 1.5


class Costs:
    def __init__(self, fit: CandidateFit, offered: Iterable[str]) -> None:
        """`offered` are the keys of the changes that would make a difference to the case."""
        problem, package = fit.problem, fit.hints.package
        alpha, acting = problem.options.alpha, set(offered)
        idle = {"r"} if alpha == 1 or problem.family.ridge_scale == 1 else set()
        idle |= set() if fit.has_lambdas else {"m"} if 0 < alpha < 1 else {"m", "c", "r"}
        acting |= {m.form.key for m in MULTIPLIERS if m.constant not in idle}
        self._conventions = conventions.applying(problem.family.spec.name, alpha, acting, package)
        likely = conventions.BY_INTERCEPT.get(fit.hints.intercept_name)
        self._conventions.sort(key=lambda one: (one.cost, one.package != likely))
        self._entry = 0.0 if package else COMMON
        self._known: dict[frozenset[str], dict[str, float]] = {}

    @cached_property
    def cheap(self) -> frozenset[str]:
        """The forms that are part of some convention."""
        return frozenset().union(*(convention.allowed for convention in self._conventions))

    @cached_property
    def _sets(self) -> set[tuple[frozenset[str], frozenset[str], float]]:
        return {(one.keys, one.allowed, one.cost) for one in self._conventions}

    def of(self, keys: frozenset[str]) -> dict[str, float]:
        """Each form's share of the least cost."""
        if keys not in self._known:
            best = own = {key: FORMS[key].cost for key in sorted(keys)}
            for needed, allowed, extra in self._sets:
                if inside := keys & allowed:
                    total = self._entry + extra + _EACH * len(inside) + _ABSENT * len(needed - keys)
                    shares = own | dict.fromkeys(inside, total / len(inside))
                    best = min(
                        best,
                        shares,
                        key=lambda costs: (round(sum(costs.values()), 9), *costs.values()),
                    )
            self._known[keys] = best
        return self._known[keys]

    def total(self, keys: frozenset[str]) -> float:
        return sum(self.of(keys).values())

    def followed(self, keys: frozenset[str]) -> list[Convention]:
        """The conventions that have just these forms, those of how the fit ended apart."""
        return [
            convention
            for convention in self._conventions
            if convention.keys <= keys and keys & convention.allowed
            if all(FORMS[key].incidental for key in keys - convention.allowed)
        ]
