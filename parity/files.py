"""Where the project's own files live, and how files are written."""

from __future__ import annotations

import os
import secrets
import sys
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


def write_atomic(path: Path, content: bytes | str) -> None:
    """Replace `path` whole or not at all, whatever interrupts the write."""
    data = content.encode() if isinstance(content, str) else content
    try:
        if path == Path("/dev/stdout"):  # which may lead to a log that the shell is appending to
            sys.stdout.flush()
            sys.stdout.buffer.write(data)
            return
        if path.is_char_device() or path.is_fifo():  # these must be written, not replaced
            path.write_bytes(data)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
        try:
            with draft.open("xb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
