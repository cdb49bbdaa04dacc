"""Bundled adapters: each makes one third-party package answer glmnet's question.

An adapter runs in the candidate's interpreter, so it imports NumPy alone until it is called. It
restates the problem and tightens tolerances. Every coefficient comes from the package.
"""

from importlib import import_module

from parity.candidates.adapters.base import Adapter

NAMES = ("sklearn", "statsmodels", "glum", "skglm", "adelie", "glmstar", "glmnet-rs")


def module_name(name: str) -> str:
    return f"{__name__}.{name.replace('-', '_')}"


def adapter(name: str) -> Adapter:
    return import_module(module_name(name)).ADAPTER
