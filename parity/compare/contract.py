"""What a port owes beyond its coefficients: glmnet's defaults, the same answer to the same call,
inputs left alone, and a refusal of what glmnet refuses."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from parity.candidates.answer import Answer, CandidateError, CandidateRaised, Unsupported
from parity.compare.distance import differences
from parity.compare.quantities import relative
from parity.compare.result import AGREEING
from parity.compare.solution import from_candidate
from parity.errors import InputError
from parity.model.invalid import INVALID
from parity.model.problem import Problem
from parity.model.queries import Queries
from parity.oracle.rpy2_fit import STOPPED
from parity.oracle.source import Reference

#: Each part of the contract, as `differing` names it, and the cause that a breach of it is given.
CAUSES = {
    "defaults": "default",
    "determinism": "not-deterministic",
    "inputs": "overwritten-input",
    "refusal": "not-refused",
}
_OTHER_VALUES: dict[str, tuple[Any, ...]] = {
    "alpha": (0.0, 0.5),
    "type_multinomial": ("grouped",),
    "cox_ties": ("efron",),
}


class Checked(NamedTuple):
    #: One of CAUSES.
    part: str
    #: What is wrong, if anything.
    breach: str | None = None


@dataclass(frozen=True, eq=False)
class Contract:
    """A case, and the candidate's first answer to it."""

    ask: Callable[[Problem, Queries], Answer]
    problem: Problem
    queries: Queries
    answer: Answer
    tolerance: float

    def check(self) -> Checked | None:
        """None where the case asks nothing more, or the candidate has no defaults to check."""
        match self.queries.check:
            case "repeat":
                return self._repeated()
            case "defaults":
                return self._defaults()
            case "c-order" | "fortran-order":
                return self._inputs()
        return None

    def refusal(self, reference: Reference) -> Checked:
        """The first answer was to the valid input, so an error now is owed to what was spoilt."""
        assert self.queries.invalid
        where, theirs = INVALID[self.queries.invalid].description, reference.answer
        if theirs.failure and theirs.failure.startswith(STOPPED):
            refusal = f"stops with {theirs.failure.removeprefix(STOPPED)!r}"
        elif np.isnan(theirs.lambdas).any():
            refusal = "gives NaN"
        else:
            raise Unsupported(f"this glmnet does not refuse input where {where}")
        try:
            if self.ask(self.problem, self.queries).failure:
                return Checked("refusal")
        except CandidateRaised:
            return Checked("refusal")
        return Checked("refusal", f"it returns a fit where {where}; glmnet {refusal}")

    def _inputs(self) -> Checked:
        if not self.answer.overwrote:
            return Checked("inputs")
        order = "Fortran" if self.queries.check == "fortran-order" else "C"
        return Checked(
            "inputs",
            f"it overwrites the caller's {' and '.join(self.answer.overwrote)}, with x in {order} "
            "order; work on a copy",
        )

    def _repeated(self) -> Checked:
        again = (self.ask(self.problem, self.queries) for _ in range(2))
        if (size := max(self._gap(self.answer, other) for other in again)) <= self.tolerance:
            return Checked("determinism")
        return Checked(
            "determinism",
            f"the candidate is not deterministic: the same call gave answers with a scaled "
            f"difference of {size:.2g}; fix its random seed, and keep no state between calls",
        )

    def _defaults(self) -> Checked | None:
        """Its answer with the unset options left out, against that with glmnet's filled in."""
        problem, cv = self.problem, self.queries.cv
        usual = problem.options.resolved(problem.n, problem.p) | (vars(cv) if cv else {})
        given = problem.options.changed().keys() | (cv.changed() if cv else {})
        unset = [name for name in usual if name not in given]
        together = self._without(*unset)
        if isinstance(together, Answer) and self._gap(self.answer, together) <= self.tolerance:
            return Checked("defaults") if together.omitted else None
        if (repeated := self._repeated()).breach:
            return repeated
        wrong, checked = [], False
        for name in unset:
            if isinstance(found := self._without(name), CandidateRaised):
                wrong.append(f"it fails when {name} is left at its default: {found}")
            elif found and found.omitted:
                checked = True
                if self._gap(self.answer, found) > self.tolerance:
                    wrong.append(
                        _sentence(name, self._default_of(name, found), usual[name], problem)
                    )
        if together and not wrong:
            wrong = ["its answer changes when all the options that are not set are left out"]
        return Checked("defaults", "; ".join(wrong) or None) if wrong or checked else None

    def _without(self, *names: str) -> Answer | CandidateRaised | None:
        """None where it needs them after all, as a function that takes **kwargs may."""
        try:
            return self.ask(self.problem, replace(self.queries, omit=names))
        except CandidateRaised as error:
            return error
        except Unsupported:
            return None

    def _default_of(self, name: str, without: Answer) -> Any:
        """The signature's, or else a value that gives the same answer when it is passed."""
        if without.omitted[name] is not None:
            return without.omitted[name]
        for value in self._guesses(name, without):
            with suppress(CandidateError, Unsupported, InputError):
                passed = self.ask(self.problem.with_options(**{name: value}), self.queries)
                if self._gap(without, passed) <= self.tolerance:
                    return value
        return None

    def _guesses(self, name: str, without: Answer) -> Iterator[Any]:
        options = self.problem.options.resolved(self.problem.n, self.problem.p)
        lambdas = without.arrays.get("lambdas", np.zeros(0))
        if isinstance(options.get(name), bool):
            yield not options[name]
        elif len(lambdas) > 2 and 0 < (step := lambdas[2] / lambdas[1]) < 1:
            if name == "lambda_min_ratio":
                yield float(f"{step ** (options['nlambda'] - 1):.6g}")
            if name == "nlambda":
                yield round(1 + np.log(options["lambda_min_ratio"]) / np.log(step))
        yield from _OTHER_VALUES.get(name, ())

    def _gap(self, first: Answer, second: Answer) -> float:
        """The largest difference between two answers, free of units. 1 for another shape."""
        a, b = first.arrays, second.arrays
        if {name: v.shape for name, v in a.items()} != {name: v.shape for name, v in b.items()}:
            return 1.0
        points = (from_candidate(self.problem, one, len(a["coefs"])) for one in (first, second))
        scores = [name for name in a if name.endswith(("lambdas", "cvm", "cvsd"))]
        sizes = [np.nanmax(relative(None, a[name], b[name]), initial=0) for name in scores]
        return float(max([differences(self.problem, *points).max(), *sizes]))


def _sentence(name: str, own: Any, usual: Any, problem: Problem) -> str:
    plain = isinstance(usual, (bool, int, float, str))
    glmnet = f"glmnet's is {usual!r}" if plain else "glmnet's does nothing"
    if name in ("lambda_min_ratio", "dfmax", "pmax"):
        glmnet += f" for {problem.n:,} rows and {problem.p:,} columns"
    ours = "changes the answer" if own is None else f"is {own!r}"
    return f"its default {name} {ours}, and {glmnet}"


def with_check(found: dict[str, Any], checked: Checked) -> dict[str, Any]:
    """The fields of a CaseResult, with a part of the contract. A breach comes first, and whatever
    else fails is kept, so that accepting the breach accepts nothing more."""
    found = found | {"compared": [*found.get("compared", ()), checked.part]}
    if not checked.breach:
        return found
    differing = found.get("differing", [])
    others = {differing[0]: found["max_diff"], **found["other_diffs"]} if differing else {}
    if not (differing or found["verdict"] in AGREEING or found["excuse"]):
        differing = ["coefs"]
    return found | {
        "verdict": "mismatch",
        "message": checked.breach,
        "causes": [CAUSES[checked.part]],
        "differing": [checked.part, *differing],
        "other_diffs": {name: size for name, size in others.items() if name != "coefs"},
        "max_diff": 1.0,
        "worst": None,
        "excuse": None,
    }
