"""Self-contained HTML pages. A template in `templates/` extends base.html."""

import base64
import hashlib
from pathlib import Path

import jinja2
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


def render_page(template: str, script: str | None = None, **context: object) -> str:
    """`template` filled from `context`, whose strings stay text unless they are `Markup`.

    `script` names a file in `templates/`. The page's policy lets it alone run, and loads nothing.
    """
    code = (_TEMPLATES / script).read_text(encoding="utf-8") if script else ""
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    return _ENVIRONMENT.get_template(template).render(
        context, script=Markup(code), script_digest=digest
    )
