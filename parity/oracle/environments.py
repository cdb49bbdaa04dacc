"""R environments: managed ones in the user's cache, and the user's own."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Coroutine
from dataclasses import dataclass
from pathlib import Path

from parity.errors import InputError, OracleUnavailable
from parity.files import cache_dir

DEFAULT_VERSION = "5.0"
SYSTEM = "system"
# Written last. Conda environments hold their own path and so cannot be renamed into place; one
# without this file is never used, and the next install replaces it.
_COMPLETE = "parity-complete"
_PACKAGES = ["python=3.12", "numpy", "scipy", "rpy2>=3.5", "r-base>=4.2", "r-mass"]


@dataclass(frozen=True)
class Environment:
    """An interpreter that can import rpy2, and the variables under which it finds glmnet."""

    python: Path
    variables: dict[str, str]


def check_version(version: str) -> str:
    """A glmnet version as R spells it, "latest", or "system"."""
    if version in (SYSTEM, "latest"):
        return version
    if not (parts := re.fullmatch(r"([0-9]+\.[0-9]+)(?:[-_.]([0-9]+))?", version)):
        raise InputError(
            f"{version!r} is not a glmnet version; give one such as 5.0, 4.1-10, latest or system"
        )
    return "-".join(filter(None, parts.groups()))


def environment(version: str) -> Environment:
    """The environment for this glmnet, installed first if need be."""
    if check_version(version) == SYSTEM:
        return Environment(Path(sys.executable), dict(os.environ))
    prefix = install(version)
    # The user's R libraries and start-up files could swap in another glmnet.
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("R_", "RPY2_", "PYTHON"))}
    ours = {
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
        "R_HOME": str(prefix / "lib" / "R"),
        "R_LIBS_USER": os.devnull,
        "R_PROFILE_USER": os.devnull,
        "R_ENVIRON_USER": os.devnull,
        "PYTHONNOUSERSITE": "1",
        "LANGUAGE": "en",
        "LC_ALL": "C.UTF-8",
        "OPENBLAS_NUM_THREADS": "1",
    }
    return Environment(prefix / "bin" / "python", kept | ours)


def installed() -> dict[str, Path]:
    """The complete managed environments, by glmnet version."""
    found = filter(_is_usable, sorted(_home().glob("glmnet-*")))
    return {prefix.name.removeprefix("glmnet-"): prefix for prefix in found}


def install(version: str) -> Path:
    """Install R, this glmnet and rpy2 from conda-forge if need be. Returns the prefix."""
    prefix = _prefix(version)
    if _is_usable(prefix):
        return prefix
    if sys.platform == "win32":
        raise OracleUnavailable(
            "parity cannot install R on Windows. Install R and glmnet yourself, and this package "
            "with its `r` extra, then pass --glmnet system."
        )
    from filelock import FileLock
    from rattler.exceptions import SolverError

    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{prefix}.lock"):
            if not _is_usable(prefix):
                _build(version, prefix)
    except SolverError as error:
        raise OracleUnavailable(
            f"conda-forge has no glmnet {version} for this system and R 4.2 or later, which parity "
            "needs. Choose a release from 4.1-2 on, or install this one in your own R and pass "
            "--glmnet system."
        ) from error
    except Exception as error:  # rattler's errors share no base class
        raise OracleUnavailable(
            f"cannot install R with glmnet {version} into {prefix}: {str(error).strip()}\n"
            "It needs conda-forge to be reachable and 2 GB of space. Set PARITY_CACHE_DIR to "
            f"install elsewhere and retry with `parity oracle install {version}`, "
            "or use your own R with --glmnet system."
        ) from error
    return prefix


def add(version: str, package: str) -> None:
    """Add an R package from conda-forge to a managed environment. Nothing in it is changed."""
    from filelock import FileLock

    prefix = install(version)
    marker = prefix / f"parity-has-{package}"
    try:
        with FileLock(f"{prefix}.lock"):
            if not marker.exists():
                print(f"Installing {package} into {prefix} (once)", file=sys.stderr)
                _run_to_end(_fetch(prefix, [f"r-{package}"]))
                marker.touch()
    except Exception as error:
        raise OracleUnavailable(
            f"cannot install {package} into {prefix}: {str(error).strip()}\n"
            "It needs conda-forge to be reachable. Or use your own R with --glmnet system."
        ) from error


def remove(version: str) -> bool:
    """Delete a managed environment. Returns whether there was one."""
    from filelock import FileLock

    prefix = _prefix(version)
    if not prefix.exists():
        return False
    try:
        with FileLock(f"{prefix}.lock"):
            (prefix / _COMPLETE).unlink(missing_ok=True)
            shutil.rmtree(prefix)
    except OSError as error:
        raise InputError(f"cannot remove {prefix}: {error}") from error
    return True


def _is_usable(prefix: Path) -> bool:
    """Whether it is complete, and still where it was installed. A CI cache may have moved it."""
    try:
        launcher = os.fsdecode((prefix / "bin" / "R").read_bytes())
        home = shlex.split(re.findall(r"^R_HOME_DIR=(.*)", launcher, re.MULTILINE)[0])[0]
        return (prefix / _COMPLETE).exists() and (prefix / "lib" / "R").samefile(home)
    except (OSError, IndexError, ValueError):
        return False


def _home() -> Path:
    return cache_dir() / "r"


def _prefix(version: str) -> Path:
    if check_version(version) == SYSTEM:
        raise InputError("system is your own R, which parity neither installs nor removes")
    return _home() / f"glmnet-{check_version(version)}"


async def _fetch(prefix: Path, specs: list[str]) -> None:
    """Install these packages, and keep those that are there as they are."""
    import rattler

    present = [rattler.PrefixRecord.from_path(f) for f in prefix.glob("conda-meta/*.json")]
    records = await rattler.solve(
        ["conda-forge"],
        [*specs, *(record.name.normalized for record in present)],
        pinned_packages=present,
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


def _build(version: str, prefix: Path) -> None:
    pin = "" if version == "latest" else "==" + check_version(version).replace("-", "_")
    print(f"Installing R and glmnet {version} into {prefix} (once; 400 MB)", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        _run_to_end(_fetch(prefix, [f"r-glmnet{pin}", *_PACKAGES]))
        _quote_paths(prefix)
        (prefix / _COMPLETE).touch()
    except BaseException:
        shutil.rmtree(prefix, ignore_errors=True)
        raise


def _run_to_end(work: Coroutine[None, None, None]) -> None:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(work)  # on this thread, where Ctrl-C cancels it
    with ThreadPoolExecutor(1) as pool:  # a notebook already has a loop on this one
        return pool.submit(asyncio.run, work).result()


def _quote_paths(prefix: Path) -> None:
    """R's launcher assigns its own paths unquoted, which breaks where they hold a space."""
    unquoted = re.compile(rf"^(\w+=)({re.escape(str(prefix))}\S*)$", re.MULTILINE)
    for launcher in (prefix / "bin" / "R", prefix / "lib" / "R" / "bin" / "R"):
        # It expands $SED unquoted too, so sed is left to PATH, where the environment's comes first.
        script = os.fsdecode(launcher.read_bytes()).replace(f"SED={prefix}/bin/sed", "SED=sed")
        launcher.write_bytes(os.fsencode(unquoted.sub(lambda m: m[1] + shlex.quote(m[2]), script)))
