"""The built-in solver as a candidate: the public functions, called as anyone else's would be."""

from typing import Any

import parity


def fit(x: Any, y: Any, **options: Any) -> Any:
    return parity.fit(x, y, **options)


def _cv(x: Any, y: Any, **options: Any) -> Any:
    return parity.cv(x, y, **options)


fit.cv = _cv  # type: ignore[attr-defined]
