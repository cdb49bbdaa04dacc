"""Cutting a failing specimen down for as long as it fails in the same way."""

import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from parity.errors import InputError
from parity.workflows.hunt import moves
from parity.workflows.hunt.examiner import Examined, Examiner
from parity.workflows.hunt.specimen import Specimen

#: From a specimen to the calls that show its fault: itself, after any that must come first.
Calls = Callable[[Specimen], Sequence[Specimen]]

#: A slow candidate's finding is left as small as it has become by then.
SECONDS = 20.0
#: A specimen with more distinct numbers than this keeps them as they are.
_MOST_NUMBERS = 60
_CUTS = (moves.fewer_options, moves.fewer_lambdas, moves.fewer_columns, moves.fewer_rows)


def symptom(examined: Examined) -> str:
    """What went wrong, less what varies from case to case: of an exception, its type and place."""
    message = re.sub(r"(?s): .*?(?=( \([^(]*, line \d+\))?$)", "", examined.fields["message"])
    kind = [examined.verdict, *examined.fields.get("differing", [])[:1]]
    return f"{kind} " + re.sub(r"(?<!line )-?\b\d[-+.\de]*", "#", message)


class Shrinker:
    """`steps` holds each simpler specimen that failed, as confirmed by glmnet."""

    def __init__(self, examiner: Examiner, calls: Calls, start: Examined) -> None:
        self._examiner, self.calls, self._symptom = examiner, calls, symptom(start)
        # A difference that dwindled to the tolerance would make a poor bug report.
        self._least = min((start.fields.get("max_diff") or 0) / 2, 10 * examiner.tolerance)
        # The error bound would pass a wrong df, and an answer that glmnet misses.
        verdict, compared = start.fields["verdict"], start.fields.get("compared")
        self._unscreened = verdict != "error" and (verdict, compared) != ("mismatch", ["coefs"])
        self._deadline = time.monotonic() + SECONDS
        self._tried = {start.specimen.key(): True}
        self._conditions = moves.conditions(start.specimen)
        self.steps = [start.specimen]

    def recurs_afresh(self) -> bool:
        """Whether the first specimen fails in a candidate that has been asked nothing else."""
        self._examiner.host.close()
        return self._shown_by(self.steps[0])

    def simplify(self) -> Specimen:
        self._exhaust(moves.fewer_options)
        return self.steps[-1]

    def cut(self) -> Specimen:
        self._settle(_CUTS)
        if self._advance(moves.fresh_starts):
            self._settle(_CUTS)
        return self.steps[-1]

    def round(self) -> None:
        self._settle((moves.plainer_numbers, *_CUTS))
        for _ in range(2):  # a plainer number can let an earlier one become plainer
            numbers = self.steps[-1].numbers().items()
            distinct = [(name, value) for name, values in numbers for value in np.unique(values)]
            for name, value in distinct if len(distinct) <= _MOST_NUMBERS else ():
                self._advance(partial(moves.plainer_value, name, value))
            self._settle(_CUTS)

    def _settle(self, some: Sequence[moves.Move]) -> None:
        while sum([self._exhaust(move) for move in some]):
            pass

    def _exhaust(self, move: moves.Move) -> int:
        taken = 0
        while self._advance(move):
            taken += 1
        return taken

    def _advance(self, move: moves.Move) -> bool:
        with suppress(InputError):  # a move that needs lambdas, on a problem with no scale for them
            for proposal in move(self.steps[-1]):
                if time.monotonic() > self._deadline:
                    break
                if proposal.key() not in self._tried and self._fails(proposal):
                    self.steps.append(proposal)
                    return True
        return False

    def _fails(self, specimen: Specimen) -> bool:
        if (key := specimen.key()) not in self._tried:
            self._tried[key] = time.monotonic() < self._deadline and self._shown_by(specimen)
        return self._tried[key]

    def _shown_by(self, specimen: Specimen) -> bool:
        fair = specimen.is_valid and moves.conditions(specimen) <= self._conditions
        return fair and self.has_symptom(specimen)

    def has_symptom(self, specimen: Specimen) -> bool:
        if not all(call.is_valid for call in self.calls(specimen)):
            return False
        examined = (self._examiner.examine(c, self._unscreened) for c in self.calls(specimen))
        return any(
            found.failed
            and symptom(found) == self._symptom
            and (found.fields.get("max_diff") or 0) >= self._least
            for found in examined
        )
