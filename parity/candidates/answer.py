"""Requests to an implementation, and its answers, as the rest of parity sees them."""

from dataclasses import dataclass, field
from typing import Any

from parity.errors import InputError
from parity.files import as_utf8
from parity.model.arrays import Array, is_sparse
from parity.model.invalid import spoilt
from parity.model.problem import Problem
from parity.model.queries import Queries


class Unsupported(Exception):
    """The implementation cannot express the case."""


class CandidateError(Exception):
    """The implementation raised, crashed, or returned something unusable."""

    def __init__(self, message: str, traceback: str = "", output: str = "") -> None:
        """`output` is the end of what it printed."""
        super().__init__(message)
        self.traceback, self.output = traceback, output


class CandidateRaised(CandidateError):
    """The implementation itself raised or reported an error, as it should on invalid input."""


class CandidateTimeout(CandidateError):
    """The implementation did not answer in time."""


@dataclass(frozen=True, eq=False)
class Answer:
    """What an implementation returned, in the public shapes and not yet validated."""

    #: "intercepts" and "coefs", and whichever of "lambdas", "dev_ratio" and the like it gave.
    arrays: dict[str, Array]
    notes: tuple[str, ...] = ()
    #: Set where the implementation itself says that it failed, as glmnet does through jerr.
    failure: str | None = None
    #: Why it gave no relaxed fit or CV scores, where it declined those after fitting.
    declined: str | None = None
    #: glmnet's `thresh`, where a tight one was out of reach.
    thresh: float | None = None
    #: The arguments that it changed in place.
    overwrote: tuple[str, ...] = ()
    #: The options that were left out, each with its signature's default if that is a plain value.
    omitted: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_reply(cls, reply: dict[str, Any]) -> "Answer":
        if "misnamed" in reply:
            raise InputError(as_utf8(reply["misnamed"]))
        if "unsupported" in reply:
            raise Unsupported(as_utf8(reply["unsupported"]))
        if "error" in reply:
            texts = (as_utf8(reply.get(name, "")) for name in ("error", "traceback", "output"))
            raise (CandidateRaised if reply.get("raised") else CandidateError)(*texts)
        notes, declined = tuple(map(as_utf8, reply["notes"])), reply.get("declined")
        return cls(
            reply["arrays"],
            notes,
            reply["failure"],
            declined and as_utf8(declined),
            overwrote=tuple(reply.get("overwrote", ())),
            omitted=reply.get("omitted", {}),
        )

    @property
    def lambdas(self) -> Array:
        return self.arrays["lambdas"]

    @property
    def intercepts(self) -> Array:
        return self.arrays["intercepts"]

    @property
    def coefs(self) -> Array:
        return self.arrays["coefs"]


def request(problem: Problem, queries: Queries) -> dict[str, Any]:
    """The request that `convention.call` takes."""
    x, options = problem.x, problem.options
    if is_sparse(x):
        x = {"data": x.data, "indices": x.indices, "indptr": x.indptr, "shape": x.shape}
    needs = list(options.changed())
    if options.lambdas is None and "nlambda" not in needs:
        needs.append("nlambda")
    folds = queries.cv and {"options": vars(queries.cv), "needs": list(queries.cv.changed())}
    message = {
        "x": x,
        "y": problem.y,
        "options": options.resolved(problem.n, problem.p) | {"exclude": list(options.exclude)},
        "needs": needs,
        "queries": vars(queries) | {"cv": folds},
    }
    return spoilt(message, queries.invalid) if queries.invalid else message
