"""Recorded glmnet answers. docs/oracle.md describes the file."""

import hashlib
import io
import json
import math
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from parity.candidates.answer import Answer
from parity.errors import InputError
from parity.files import FIXTURES, write_atomic
from parity.model.arrays import is_sparse
from parity.model.problem import Problem
from parity.model.queries import Queries

FORMAT = 1
DEFAULT = "/default"


@dataclass(frozen=True, eq=False)
class Recording:
    #: "glmnet" and "r".
    versions: dict[str, str]
    #: By `key`, and those at glmnet's default convergence by `key` + DEFAULT.
    answers: dict[str, Answer]


def key(problem: Problem, queries: Queries) -> str:
    """A hash of everything that glmnet is given.

    Stored files depend on this staying the same. Defaults are left out, so a new option or query
    changes no existing key.
    """
    digest = hashlib.sha256()
    x = problem.x
    parts = {"x": x, "y": problem.y, **problem.options.changed()}
    if is_sparse(x):
        parts |= {"x": x.data, "x.rows": x.indices, "x.starts": x.indptr, "x.shape": x.shape}
    parts |= {"s": queries.s, "predict": " ".join(queries.predict) or None}
    parts["invalid"] = queries.invalid
    if queries.cv:
        parts |= {f"cv.{name}": value for name, value in queries.cv.changed().items()}
    for name, value in sorted(parts.items()):
        if isinstance(value, str):
            digest.update(f"{name}={value};".encode())
        elif value is not None:
            array = np.asarray(value, dtype="<f8")
            digest.update(f"{name}{array.shape};".encode())
            digest.update(array.tobytes())
    return digest.hexdigest()[:32]


def path_for(origin: Path, version: str) -> Path:
    """Where the answers to the suite or test file `origin` are kept."""
    folder = FIXTURES if origin.parent == FIXTURES / "suites" else origin.parent
    return folder / "references" / f"{origin.stem}.glmnet-{version}.zip"


def load(path: Path) -> Recording | None:
    if not path.exists():
        return None
    damaged = f"the recording {path} is damaged or was edited; delete it and record again"
    try:
        with zipfile.ZipFile(path) as archive:
            index = json.loads(text := archive.read("index.json"))
            if index["format"] != FORMAT:
                raise InputError(
                    f"the recording {path} has format {index['format']}, and this release reads "
                    f"format {FORMAT}; upgrade glmnet-parity"
                )
            values = archive.read("values.f64")
            if archive.read("sha256") != _checksum(text, values):
                raise InputError(damaged)
        return _unpack(index, np.frombuffer(values, dtype="<f8"))
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, LookupError,
            TypeError, ValueError) as error:  # fmt: skip
        raise InputError(f"{damaged} ({error})") from None


def save(path: Path, recording: Recording) -> None:
    entries: dict[str, dict[str, Any]] = {}
    values = bytearray()
    for name, answer in sorted(recording.answers.items()):
        shapes = {field: array.shape for field, array in answer.arrays.items()}
        entries[name] = {"shapes": shapes, "notes": answer.notes, "failure": answer.failure}
        entries[name] |= {"thresh": answer.thresh} if answer.thresh else {}
        for array in answer.arrays.values():
            values += array.astype("<f8").tobytes()
    text = json.dumps({"format": FORMAT, **recording.versions, "answers": entries}).encode()
    members = {"index.json": text, "values.f64": values, "sha256": _checksum(text, bytes(values))}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in members.items():  # a bare ZipInfo carries no timestamp
            archive.writestr(zipfile.ZipInfo(name), bytes(data), zipfile.ZIP_DEFLATED)
    write_atomic(path, content.getvalue())


def _checksum(index: bytes, values: bytes) -> bytes:
    return hashlib.sha256(index + values).hexdigest().encode()


def _unpack(index: dict[str, Any], values: Any) -> Recording:
    answers, start = {}, 0
    for name, entry in index["answers"].items():
        arrays = {}
        for field, shape in entry["shapes"].items():
            end = start + math.prod(shape)
            arrays[field], start = values[start:end].reshape(shape), end
        notes, thresh = tuple(entry["notes"]), entry.get("thresh")
        answers[name] = Answer(arrays, notes, entry["failure"], thresh=thresh)
    return Recording({name: index[name] for name in ("glmnet", "r")}, answers)
