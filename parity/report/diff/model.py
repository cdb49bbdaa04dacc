"""What `parity.diff` returns."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from parity.errors import InputError
from parity.files import write_atomic
from parity.report.diff import render
from parity.report.diff.audit import FORMAT, Audit
from parity.report.formats import require_safe

_File = str | Path | None


class Diff(Audit, frozen=True, kw_only=True):
    """Two models compared. It is true where they agree, so `assert parity.diff(...)` is safe."""

    def save(
        self, *, json: _File = None, markdown: _File = None, html: _File = None, junit: _File = None
    ) -> None:
        """Write these files, each whole or not at all."""
        given = {"json": json, "markdown": markdown, "html": html, "junit": junit}
        files: Mapping[str, Path] = {name: Path(file) for name, file in given.items() if file}
        require_safe(files)
        for name, path in files.items():
            write_atomic(path, render.RENDERERS[name](self))

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<Diff {self.headline}>"

    def __str__(self) -> str:
        return render.plain_text(self)


class _Heading(msgspec.Struct):
    kind: str = ""
    format: int = FORMAT


def load_diff(path: Path) -> Diff | None:
    """None for any file that does not say that it is a comparison of two models."""
    try:
        content = path.read_text(encoding="utf-8-sig")
        heading = msgspec.json.decode(content, type=_Heading)
    except (OSError, ValueError, RecursionError):
        return None
    if heading.kind != "diff":
        return None
    if heading.format != FORMAT:
        raise InputError(f"{path} has format {heading.format}; upgrade glmnet-parity")
    try:
        return msgspec.json.decode(content, type=Diff)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not a whole parity report: {error}") from None
