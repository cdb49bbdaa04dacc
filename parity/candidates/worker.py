"""The process that hosts a candidate: `python worker.py module:function` or `file.py:function`.

It runs under any Python 3.9 or later that has NumPy; parity need not be installed there.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import importlib.util
import os
import sys
from pathlib import Path
from typing import Any


def import_file(name: str, path: Path) -> Any:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def load(target: str) -> Any:
    source, _, name = target.rpartition(":")
    if source.endswith(".py"):
        path = Path(source).resolve()
        sys.path.insert(0, str(path.parent))
        found = import_file("candidate" if path.stem in sys.modules else path.stem, path)
    else:
        if not source.startswith(
            "parity."
        ):  # the user's files must not shadow an adapter's imports
            sys.path.insert(0, str(Path.cwd()))
        found = importlib.import_module(source)
    for part in name.split("."):
        found = getattr(found, part)
    if not callable(found):
        raise TypeError(f"{name} is not a function")
    return found


def serve(function: Any, request: dict[str, Any]) -> dict[str, Any]:
    """For a function that is no candidate, and has requests and replies of its own."""
    try:
        return dict(function(request))
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}".removeprefix("RRuntimeError: ")}


def main(target: str) -> None:
    gc.set_threshold(10_000)  # or large imports spend a quarter of their time in the collector
    # The pipes move to private descriptors, out of reach of what the candidate prints or reads.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr  # which is not buffered, so a crash or a hang loses none of it
    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
    import_file("parity", here.parent / "__init__.py")
    from parity.candidates import convention, wire

    def reply(message: dict[str, Any]) -> None:
        with contextlib.suppress(OSError, ValueError):  # the candidate may have closed it
            sys.stderr.flush()
            os.write(2, wire.END_OF_OUTPUT)
        replies.write(wire.encode(message))
        replies.flush()

    # Bytecode is matched by size and whole seconds, so it could outlive a quick edit to the source.
    sys.dont_write_bytecode = True
    try:
        fit = load(target)
        about = getattr(fit, "versions", None)
        reply({"versions": about() if callable(about) else {}})
    except (Exception, SystemExit) as error:
        return reply({"error": convention.describe_error(error)})
    while requests.peek(1):
        request = wire.decode(requests.read)
        reply(
            serve(fit, request) if hasattr(fit, "takes_requests") else convention.call(fit, request)
        )
    return None


if __name__ == "__main__":
    main(sys.argv.pop())
