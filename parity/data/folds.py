"""The folds of a cross-validation, from a user's column or at random."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from parity.data.dataset import Dataset
from parity.errors import InputError
from parity.model.arrays import per_row
from parity.model.queries import CvOptions

_OPTIONS = ("foldid", "nfolds", "seed", "type_measure", "alignment", "grouped")


def folds_of(dataset: Dataset, options: dict[str, Any]) -> CvOptions | None:
    """The cross-validation that the data or `options` ask for. Its options are taken out."""
    given = {name: options.pop(name) for name in _OPTIONS if name in options}
    if dataset.foldid is not None:
        given["foldid"] = dataset.foldid
    if given.keys() & {"foldid", "nfolds"}:
        return folds(dataset.x.shape[0], **given)
    if given:
        raise InputError(
            f"{next(iter(given))} is for cross-validation, so give foldid or nfolds too"
        )
    return None


def folds(
    n: int,
    foldid: ArrayLike | None = None,
    nfolds: int = 10,
    seed: int = 0,
    type_measure: str = "default",
    alignment: str = "lambda",
    grouped: bool = True,
) -> CvOptions:
    if not isinstance(grouped, (bool, np.bool_)):
        raise InputError(f"grouped must be True or False, not {grouped!r}")
    ids = _dealt(n, nfolds, seed) if foldid is None else _numbered(foldid, n)
    return CvOptions(ids, type_measure, alignment, bool(grouped))


def _dealt(n: int, nfolds: int, seed: int) -> NDArray[np.int64]:
    if not isinstance(nfolds, Integral) or not 3 <= nfolds <= n:
        raise InputError(f"nfolds must be a whole number from 3 to the {n} rows, not {nfolds!r}")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number, not {seed!r}")
    return np.random.default_rng(seed).permutation(n) % nfolds + 1


def _numbered(foldid: ArrayLike, n: int) -> NDArray[np.int64]:
    values = per_row("foldid", foldid, n)
    if (bad := (values < 0) | (values % 1 != 0)).any():
        row = bad.argmax()
        raise InputError(f"foldid must hold whole numbers, but row {row + 1} has {values[row]:g}")
    folds, codes = np.unique(values, return_inverse=True)
    if len(folds) < 3:
        raise InputError(f"foldid must have at least 3 folds, not {len(folds)}")
    return codes.astype(np.int64) + 1
