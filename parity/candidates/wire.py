"""Messages between parity and a worker: JSON, followed by the raw bytes of its arrays.

Like worker.py and convention.py, this runs in the candidate's interpreter: Python 3.9 or later
with NumPy alone. Pickle would tie the two NumPy versions together.
"""

from __future__ import annotations

import json
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

_LENGTHS = struct.Struct("<QQ")
#: A worker prints this before each reply, so that its output can be told from the next request's.
END_OF_OUTPUT = b"\x1e"


def encode(message: dict[str, Any]) -> bytes:
    body = bytearray()

    def describe(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        start = len(body)
        body.extend(value.tobytes())
        return {"$array": [value.dtype.str, value.shape, value.size, start]}

    head = json.dumps(message, default=describe).encode()
    return b"".join((_LENGTHS.pack(len(head), len(body)), head, body))


def decode(read: Callable[[int], bytes]) -> dict[str, Any]:
    """Read one message. `read(count)` returns that many bytes, or fewer at the end."""
    lengths = read(_LENGTHS.size)
    if len(lengths) < _LENGTHS.size:
        raise EOFError
    head_length, body_length = _LENGTHS.unpack(lengths)
    head, body = read(head_length), read(body_length)

    def restore(item: dict[str, Any]) -> Any:
        if "$array" not in item:
            return item
        dtype, shape, size, start = item["$array"]
        return np.frombuffer(body, dtype, size, start).reshape(shape).copy()

    return dict(json.loads(head, object_hook=restore))
