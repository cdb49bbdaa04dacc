"""Where the project's own files live, and how files are written."""

from __future__ import annotations

import errno
import os
import secrets
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from parity.errors import InputError

_PACKAGE = Path(__file__).parent
# A wheel holds these folders inside the package; a checkout holds them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "r_scripts").is_dir() else _PACKAGE.parent
FIXTURES = _ROOT / "fixtures"
R_SCRIPTS = _ROOT / "r_scripts"


def cache_dir() -> Path:
    """The user's cache for this project; PARITY_CACHE_DIR overrides it."""
    from platformdirs import user_cache_path

    chosen = os.environ.get("PARITY_CACHE_DIR")
    return Path(chosen).absolute() if chosen else user_cache_path("glmnet-parity")


def as_utf8(text: str) -> str:
    """A file name in another encoding leaves characters that UTF-8 cannot hold. They are spelt."""
    return text.encode(errors="backslashreplace").decode()


def write_atomic(path: Path, content: bytes | str) -> None:
    """Replace `path` whole or not at all, whatever interrupts the write."""
    write_all({path: content})


def write_all(contents: Mapping[Path, bytes | str]) -> None:
    """No file is replaced until all of them have been written."""
    finish: dict[Path, Callable[[], object]] = {}
    try:
        with ExitStack() as drafts:
            for path, content in contents.items():
                data = as_utf8(content).encode() if isinstance(content, str) else content
                finish[path] = _prepare(path, data, drafts)
            for path in finish:
                finish[path]()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def _prepare(path: Path, data: bytes, drafts: ExitStack) -> Callable[[], object]:
    """Write a draft beside `path`, and return what puts it in place."""
    if path == Path("/dev/stdout"):  # which may lead to a log that the shell is appending to
        sys.stdout.flush()
        return partial(sys.stdout.buffer.write, data)
    if path.is_char_device() or path.is_fifo():  # these must be written, not replaced
        return partial(path.write_bytes, data)
    if (target := path.resolve()).is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    with draft.open("xb") as stream:
        drafts.callback(draft.unlink, missing_ok=True)
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    return partial(draft.replace, target)
