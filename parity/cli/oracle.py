"""parity oracle install | list | remove"""

from typing import Annotated

import typer

from parity.errors import InputError
from parity.oracle import environments

Version = Annotated[str, typer.Argument(help="A glmnet version, such as 5.0 or 4.1-10, or latest.")]


def install(version: Version = environments.DEFAULT_VERSION) -> None:
    """Install R, glmnet and rpy2 into your cache. Live checks do this by themselves."""
    from parity.oracle.live import LiveGlmnet

    prefix = environments.install(version)
    with LiveGlmnet(version) as glmnet:
        glmnet.start()
        print(f"glmnet {glmnet.versions['glmnet']} on R {glmnet.versions['r']} is at {prefix}")


def show() -> None:
    """List the installed environments."""
    found = environments.installed()
    for version, prefix in found.items():
        print(f"glmnet {version:8} {prefix}")
    if not found:
        print("None installed. Run `parity oracle install`, or any live check.")


def remove(version: Version) -> None:
    """Delete an environment."""
    if not environments.remove(version):
        raise InputError(f"glmnet {version} is not installed; see `parity oracle list`")
    print(f"Removed glmnet {version}")
