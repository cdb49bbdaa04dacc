"""parity.check"""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from parity.data.dataset import Dataset, read_dataset
from parity.data.sweep import sweep
from parity.errors import InputError
from parity.report.model import Report
from parity.workflows.plan import Plan, Settings
from parity.workflows.run import run

_DATA_OPTIONS = ("weights", "offset", "strata", "family", "levels", "one_hot", "formula")
TABLE_OPTIONS = ("response", "factor", "ordered", "drop", *_DATA_OPTIONS)


def check(
    suites: str | Path | Sequence[str | Path] = (), *, detail: int = 0, **options: Any
) -> Report:
    """Compare an implementation with glmnet. The Report is true where the run passed.

    What to check is one of:

    - `suites`: bundled names or TOML files. The default is "core".
    - `data=`, a file or a DataFrame, with `response` and the command's other DATA options.
    - `x=` and `y=`, as for `parity.fit`.

    On your own data, any option of `parity.fit` may follow; `alpha`, `lambdas` and `standardize`
    are swept unless given. With `foldid` or `nfolds`, cross-validation is compared too.

    How to check it: `impl` (a function, or a name as for --impl), `python`, `timeout`, `tolerance`,
    `precision`, `oracle`, `oracle_timeout`, `glmnet`, `jobs`, `baseline`, `known`, `k` and `shard`.
    Each falls back on `[tool.parity]`. `detail` keeps that many coefficient paths for matching
    cases too.
    """
    return run(plan_check(suites, options), detail)


def plan_check(suites: str | Path | Sequence[str | Path], options: dict[str, Any]) -> Plan:
    if callable(suites):
        raise InputError("the first argument names suites; pass your function as impl=")
    names = [str(suites)] if isinstance(suites, (str, Path)) else [str(name) for name in suites]
    rest = dict(options)
    settings = Settings(**{f.name: rest.pop(f.name) for f in fields(Settings) if f.name in rest})
    if dataset := own_dataset(rest):
        if names:
            raise InputError("give suites or your own data, not both")
        return Plan(settings, sweep(dataset, rest.pop("alpha", None), **rest), [])
    if rest:
        raise InputError(f"{', '.join(rest)}: unknown, or of use only with data= or with x= and y=")
    return Plan(settings, None, names)


def own_dataset(options: dict[str, Any]) -> Dataset | None:
    """The user's data, if `options` name any. The options that do are taken out."""
    if "data" in options:
        table = {name: options.pop(name) for name in TABLE_OPTIONS if name in options}
        if isinstance(options.get("foldid"), str):
            table["foldid"] = options.pop("foldid")
        return read_dataset(options.pop("data"), table.pop("response", None), **table)
    if "x" in options and ("y" in options or "formula" in options):
        given = {name: options.pop(name) for name in _DATA_OPTIONS if name in options}
        return Dataset.from_arrays(options.pop("x"), options.pop("y", None), **given)
    return None
