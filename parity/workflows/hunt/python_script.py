"""A finding as a Python script that holds its data and glmnet's answer."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from parity.compare.distance import coefficient_units
from parity.compare.standard import Standard
from parity.model.problem import Problem
from parity.oracle.source import Reference
from parity.workflows.hunt.specimen import Specimen
from parity.workflows.hunt.suite_file import SUITE, literal

_HEAD = '''\
"""A problem found by parity hunt. This fails for as long as the implementation is wrong on it.

To try another implementation, give it as an argument: file.py:function or module:function.
"""

import functools
import importlib
import inspect
import pathlib
import runpy
import sys

import numpy as np
from numpy import array, inf
'''
_LOAD = """\
source, _, name = (sys.argv[1] if sys.argv[1:] else IMPLEMENTATION).rpartition(":")
is_file = source.endswith(".py")
sys.path.insert(0, str(pathlib.Path(source).parent) if is_file else FOLDER)
found = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
fit = functools.reduce(getattr, name.split(".")[1:], found[name.split(".")[0]])
named = inspect.signature(fit).parameters
takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in named.values())


def call(x, y, **options):
    result = fit(x, y, **{k: v for k, v in options.items() if takes_all or k in named})
    if isinstance(result, (tuple, list)) and not hasattr(result, "coefs"):
        return {"intercepts": result[0], "coefs": result[1]}
    return result if isinstance(result, dict) else {k: getattr(result, k, None) for k in GLMNET}

"""
_COMPARE = """\
differing = []
for name, (expected, allowed) in GLMNET.items():
    if result.get(name) is not None:
        ours = result[name]
        ours = np.asarray(ours.toarray() if hasattr(ours, "toarray") else ours, dtype=float)
        print(f"{name}, glmnet:\\n{expected}\\n{name}, implementation:\\n{ours}\\n")
        if ours.shape != expected.shape or not (np.abs(ours - expected) <= allowed).all():
            differing.append(name)
if differing:
    sys.exit(f"differs from glmnet in: {', '.join(differing)}")
print("agrees with glmnet")
"""
_THROUGH_PARITY = '''\
"""A problem found by parity hunt. This fails for as long as the implementation is wrong on it."""

import pathlib
import sys

import parity

report = parity.check(pathlib.Path(__file__).with_name({suite!r}), **{settings!r})
print(report)
sys.exit(report.exit_status)
'''


def through_parity(**settings: Any) -> str:
    """For an implementation that is not a Python function, or a finding beyond coefficients."""
    given = {k: str(v) if isinstance(v, Path) else v for k, v in settings.items() if v is not None}
    return _THROUGH_PARITY.format(suite=SUITE, settings=given)


def python_script(
    calls: Sequence[Specimen], reference: Reference, target: str, folder: str, tolerance: float
) -> str:
    """The last call is compared. `folder` is where the module in `target` may be found."""
    problem = calls[-1].problem
    lines = [_HEAD + "from scipy.sparse import csc_matrix\n" * any(c.sparse for c in calls)]
    lines += [f"IMPLEMENTATION = {target!r}", f"FOLDER = {folder!r}"]
    lines += ["# glmnet's answer, and the difference that is allowed.", "GLMNET = {"]
    for name, (values, allowed) in _expected(problem, reference, tolerance).items():
        lines.append(f'    "{name}": ({_value(values)}, {_value(allowed)}),')
    lines += ["}", "", _LOAD]
    for _, equal in groupby(calls, Specimen.key):
        specimen, *repeats = equal
        loop = f"for _ in range({len(repeats) + 1}):\n    " if repeats else ""
        lines.append(f"{loop}result = call(\n{_arguments(specimen)})")
    return "\n".join([*lines, "", "np.set_printoptions(precision=12)", _COMPARE])


def _expected(problem: Problem, reference: Reference, tolerance: float) -> dict[str, Any]:
    """The tolerance, in each quantity's own units."""
    theirs = Standard.of(problem, reference, tolerance).points
    slopes = tolerance / np.broadcast_to(coefficient_units(problem), (problem.k, problem.p))
    level = tolerance * problem.family.eta_unit + slopes @ np.abs(problem.moments.mean)
    values = problem.unstack(theirs.intercepts, theirs.coefs)
    allowed = (part[0] for part in problem.unstack(level[None], slopes[None]))
    found = dict(zip(("intercepts", "coefs"), zip(values, allowed, strict=True), strict=True))
    found["lambdas"] = theirs.lambdas, tolerance * theirs.lambdas
    arrays = {} if reference.answer.thresh else reference.answer.arrays
    return found | {k: (arrays[k], tolerance) for k in ("dev_ratio", "df") if k in arrays}


def _arguments(specimen: Specimen) -> str:
    problem = specimen.problem
    options = problem.options.resolved(problem.n, problem.p)
    options["exclude"] = list(problem.options.exclude)
    x = f"csc_matrix({_value(specimen.x)})" if specimen.sparse else _value(specimen.x)
    texts = {"x": x, "y": _value(problem.y)} | {k: _value(v) for k, v in options.items()}
    return "".join(f"    {name}={text},\n" for name, text in texts.items())


def _value(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return repr(value.item() if isinstance(value, np.generic) else value)
    return f"array({_nested(value)}{', float' * (value.dtype.kind == 'f')})"


def _nested(values: Any) -> str:
    return f"[{', '.join(map(_nested, values))}]" if np.ndim(values) else literal(values)
