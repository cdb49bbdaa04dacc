"""A case's id and readable settings, from the values that define it."""

import hashlib
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from parity.data.case import Setting
from parity.model.options import DEFAULTS

_ALWAYS = {"family": "gaussian", "alpha": 1.0, "standardize": True, "scale": 1.0}
_DEFAULTS = DEFAULTS | _ALWAYS
_DEFAULTS |= {"scale_lambda": True, "shift": 0.0, "one_hot": False, "sparse": False}
_LONGEST = 32


def settings_of(choice: Mapping[str, Any]) -> dict[str, Setting]:
    """Family, alpha, standardize and response_scale, and whatever else is not at its default."""
    shown = {key: _setting(value) for key, value in (_ALWAYS | dict(choice)).items()}
    return {
        "response_scale" if key == "scale" else key: value
        for key, value in shown.items()
        if key in _ALWAYS or value != _DEFAULTS.get(key)
    }


def case_id(suite: str, fixture: str, settings: Mapping[str, Setting]) -> str:
    """An id that pytest's -k accepts and a shell leaves alone. It depends on no other case."""
    parts = [_slug(suite), _slug(fixture)]
    for key, value in settings.items():
        name = "scale" if key == "response_scale" else key
        if name not in ("family", "scale") or value != _ALWAYS[name]:
            parts.append(f"{name}:{_slug(_text(value))}")
    return "/".join(parts)


def _setting(value: Any) -> Setting:
    if isinstance(value, (bool, int, float, str)):
        return value
    text = _text(value)
    if len(text) <= _LONGEST:
        return text
    return f"{text[: _LONGEST - 9]}...{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def _text(value: Any) -> str:
    if isinstance(value, (bool, np.bool_)):
        return str(value).lower()
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, (int, str)) or np.isscalar(value):
        return str(value)
    if isinstance(value, Mapping):
        return ",".join(f"{name}={_text(item)}" for name, item in value.items())
    return ",".join(_text(item) for item in value)


@lru_cache(maxsize=1024)
def _slug(text: str) -> str:
    plain = text.replace("()", "-object").removesuffix(")")
    return re.sub(r"[^-+.\w]+", "_", plain, flags=re.ASCII)
