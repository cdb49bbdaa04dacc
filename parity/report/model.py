"""The one Report that every command, test and the Python API share."""

from pathlib import Path

from parity.report import formats, terminal
from parity.report.results import Results

_File = str | Path | None


class Report(Results, frozen=True, kw_only=True):
    """Results that print and save themselves. True where the run passed, so `assert report` is
    safe."""

    def save(
        self, *, json: _File = None, markdown: _File = None, html: _File = None, junit: _File = None
    ) -> None:
        """Write these files, each whole or not at all."""
        files = {"json": json, "markdown": markdown, "html": html, "junit": junit}
        formats.write(self, {name: Path(file) for name, file in files.items() if file})

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<Report {self.headline}>"

    def __str__(self) -> str:
        return terminal.plain_text(self)
