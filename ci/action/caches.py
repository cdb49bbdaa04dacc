"""Print the path, key prefix and key of each cache, as a step's outputs.

A prefix says where a cache is valid, and restores the newest. The key adds what it holds, so it
is saved again only after a run has added something. It is empty where there is nothing to save.
"""

import hashlib
import os
import platform
from importlib.metadata import version
from pathlib import Path

from llvmlite import binding

import parity
from parity.files import cache_dir
from parity.oracle import environments

PACKAGE = Path(parity.__file__).parent


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def describe(name: str, folder: Path, pattern: str, *valid_for: object) -> None:
    prefix = f"glmnet-parity-{name}-{digest(platform.system(), platform.machine(), valid_for)}-"
    held = sorted(path.name for path in folder.glob(pattern))
    print(f"{name}-path={folder / pattern}")
    print(f"{name}-prefix={prefix}")
    print(f"{name}-key={prefix + digest(held) if held else ''}")


def main() -> None:
    # Numbered versions only, as a cached "latest" would stop being so. With the arguments in the
    # key, a check that needs no R does not fetch another's.
    recipe = Path(environments.__file__).read_bytes()
    describe("r", cache_dir() / "r", "glmnet-[0-9]*", recipe, os.environ["PARITY_ARGS"])
    # Numba knows a source file by its content, so its files hold after a fresh install. They stay
    # beside the source: NUMBA_CACHE_DIR would also keep the candidate's own kernels, which Numba
    # does not recompile when a function that they call in another file changes.
    describe(
        "kernels",
        PACKAGE,
        "**/*.nb[ic]",
        [file.read_bytes() for file in sorted(PACKAGE.glob("solver/kernels/*.py"))],
        [platform.python_version(), version("numba"), version("numpy"), version("scipy")],
        [binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()],
    )


if __name__ == "__main__":
    main()
