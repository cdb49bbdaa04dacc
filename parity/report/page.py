"""Self-contained HTML pages. A template in `templates/` extends base.html."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import jinja2
import msgspec
from markupsafe import Markup

from parity.report.text import printable

_TEMPLATES = Path(__file__).with_name("templates")
_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_TEMPLATES),
    autoescape=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def render_page(
    template: str, scripts: Sequence[str] = (), data: object = None, **context: object
) -> str:
    """`template` filled from `context`, whose strings stay text unless they are `Markup`.

    `scripts` name files in `templates/`, which run as one and get `data`. The page's policy lets
    nothing else run, and loads nothing.
    """
    files = (_TEMPLATES / f"{name}.js" for name in ("dom", "plot", *scripts))
    code = "\n".join(file.read_text(encoding="utf-8") for file in files)
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    # With "<" escaped, nothing in the JSON can end its script element.
    encoded = msgspec.json.encode(data).decode().replace("<", "\\u003c")
    return _ENVIRONMENT.get_template(template).render(
        context, script=Markup(code), script_digest=digest, data=Markup(encoded)
    )


def rounded(values: Iterable[float], digits: int) -> list[float]:
    """Fewer digits halve the page. NaN, and what rounds up to Inf, are written as null."""
    spec = f".{digits}g"
    return [float(format(value, spec)) for value in values]
