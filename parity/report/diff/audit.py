"""What a comparison of two models stores, and the sections in which every format shows it."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from parity.compare.pair.result import Compared, Difference, ModelSummary, Predictions, Source
from parity.report.text import count, size

FORMAT = 1


class Audit(Compared, frozen=True, kw_only=True):
    kind: Literal["diff"]
    format: int
    #: The release of glmnet-parity.
    parity: str
    #: Empty where anything was in memory.
    command: list[str]
    data: Source
    new_data: Source | None

    @property
    def passed(self) -> bool:
        return self.outcome != "differ"

    @property
    def exit_status(self) -> int:
        return 0 if self.passed else 1

    @property
    def headline(self) -> str:
        """The verdict in one line. It holds no user's text."""
        largest = max((each.largest for each in self.predictions), default=0)
        parts = [f"predictions differ by up to {size(largest)}"]
        if self.classes:
            changed = sum(each.labels_changed or 0 for each in self.predictions)
            total = sum(each.count for each in self.predictions)
            parts.append(f"{changed:,} of {total:,} class labels change")
        if self.passed and self.harmless:
            parts.append(
                f"{count(len(self.harmless), 'difference')} in preprocessing with no effect"
            )
        return f"{'PASS' if self.passed else 'FAIL'}: {self.reason} ({'; '.join(parts)})"


@dataclass(frozen=True)
class Section:
    """All its texts are plain, and may quote a user's."""

    title: str
    paragraphs: list[str] = field(default_factory=list)
    #: The first row is the heading. After the first column, cells are numbers where `numeric`.
    rows: list[list[str]] = field(default_factory=list)
    numeric: bool = True


def sections(
    audit: Audit, most_terms: int | None = None, most_rows: int | None = None
) -> list[Section]:
    """With `most_terms`, only that many reasons and coefficients are shown, the largest first."""
    found = [
        Section("Why they differ", _reasons(audit.differences, most_terms)),
        Section("Notes", [*audit.notes, *_harmless(audit)]),
        _models(audit),
        *(_predictions(audit, each, most_rows) for each in audit.predictions),
        _coefficients(audit, most_terms),
        Section("Record", rows=[["What", "Value"], *_record(audit)], numeric=False),
    ]
    return [section for section in found if section.paragraphs or section.rows]


def _reasons(differences: list[Difference], most: int | None) -> list[str]:
    rest = [] if most is None else differences[max(most, 1) :]
    shown = list(map(_sentence, differences[: len(differences) - len(rest)]))
    columns = ", ".join(dict.fromkeys(name for each in rest for name in each.columns))
    return [
        *shown,
        *[f"And {len(rest):,} more" + f", in {columns}" * bool(columns) + "."] * bool(rest),
    ]


def _sentence(difference: Difference) -> str:
    doubt = "" if difference.confirmed or difference.cause == "unexplained" else "Not confirmed: "
    return f"{doubt}{difference.text}" + (f" Fix: {difference.fix}" if difference.fix else "")


def _harmless(audit: Audit) -> Iterator[str]:
    for difference in audit.harmless[:5]:
        yield f"{difference.text} Their coefficients are 0, so it would matter only in a refit."
    if more := [name for difference in audit.harmless[5:] for name in difference.columns]:
        yield f"The same holds for {', '.join(dict.fromkeys(more))}."


def _models(audit: Audit) -> Section:
    def row(name: str, model: ModelSummary) -> list[str]:
        off = model.from_optimum
        errors = [size(off.coefs), size(off.predictions)] if off else ["", ""]
        return [name, _number(model.lambda_), _number(model.alpha), *errors]

    named = list(zip("AB", audit.models, strict=True))
    heading = ["Model", "lambda", "alpha", "Coefficient error", "Prediction error"]
    lines = [f"{name} is {model.label} ({model.kind}). {model.standing}" for name, model in named]
    if any(model.from_optimum for model in audit.models):
        lines.append(
            f"The errors below are scaled, and from the optimum of {audit.coding}'s problem."
        )
    return Section(f"Models: {audit.family}", lines, [heading, *(row(*each) for each in named)])


def _predictions(audit: Audit, found: Predictions, most: int | None) -> Section:
    what = "Predictions"
    if audit.classes:
        what = (
            f"Probabilities of {audit.classes[1]}" if len(audit.classes) == 2 else "Probabilities"
        )
    elif audit.family == "cox":
        what = "Risks relative to the average row"
    text = f"{what} differ by up to {size(found.largest)} (root mean square {size(found.rms)})."
    if found.labels_changed is not None:
        text += f" The class changes in {count(found.labels_changed, 'row')}."
    if found.unpredicted:
        text += f" Left out for want of a prediction: {count(found.unpredicted, 'row')}."
    rows = [
        [f"{w.row} {w.output}".strip(), _number(w.a), _number(w.b), size(abs(w.a - w.b))]
        for w in found.worst[:most]
    ]
    title = f"Predictions on {count(found.count, f'{found.rows} row')}"
    return Section(title, [text], [["Row", "A", "B", "Difference"], *rows] if rows else [])


def _coefficients(audit: Audit, most: int | None) -> Section:
    shown, whose = audit.coefficients, f"{audit.coding}'s"
    text = f"All {len(shown):,}, on {whose} columns."
    if most is not None and len(shown) > most:
        text = f"The {most:,} of {len(shown):,} that differ most, on {whose} columns."
        shown = sorted(shown, key=lambda c: -c.difference)[:most]
    rows = [
        [c.term, _number(c.a), _number(c.b), _number(c.optimum), size(c.difference)] for c in shown
    ]
    return Section(
        "Coefficients", [text], [["Term", "A", "B", "Optimum", "Scaled difference"], *rows]
    )


def _record(audit: Audit) -> Iterator[list[str]]:
    for name, source in (("Data", audit.data), ("New data", audit.new_data)):
        if source:
            yield [name, f"{source.label}, {count(source.rows, 'row')}"]
            yield [f"{name} SHA-256", source.sha256]
    for name, model in zip("AB", audit.models, strict=True):
        yield [f"{name} SHA-256", model.sha256 or "none, as it cannot be pickled"]
        if model.versions:
            yield [f"{name} was run by", ", ".join(f"{k} {v}" for k, v in model.versions.items())]
    settings = f"tolerance {audit.tolerance:g}, precision {audit.precision}"
    yield ["Compared by", f"glmnet-parity {audit.parity}, {settings}"]
    if audit.command:
        yield ["Command", shlex.join(audit.command)]


def _number(value: float | None) -> str:
    return "" if value is None else f"{value + 0.0:.7g}"
