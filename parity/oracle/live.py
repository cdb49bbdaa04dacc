"""Live R glmnet, in a worker."""

from parity.candidates.hosts import DEFAULT_TIMEOUT, Worker
from parity.errors import OracleUnavailable
from parity.oracle.environments import DEFAULT_VERSION, SYSTEM, environment

# rpy2 starts R three times, so packages are left for fit.R to load. Packages come compiled, and a
# larger heap spares the collector most of its passes over the Matrix package.
_QUICK = {"R_DEFAULT_PACKAGES": "utils", "R_ENABLE_JIT": "0", "R_NSIZE": "3M"}


class LiveGlmnet(Worker):
    """glmnet at tight convergence, or with `tight=False` at its defaults."""

    def __init__(
        self, version: str = DEFAULT_VERSION, tight: bool = True, timeout: float = DEFAULT_TIMEOUT
    ) -> None:
        found = environment(version)
        target = f"parity.oracle.rpy2_fit:{'tight' if tight else 'default'}"
        variables = found.variables if version == SYSTEM else found.variables | _QUICK
        super().__init__(target, found.python, timeout, variables)
        self._version = version

    def _load_error(self, reason: str) -> Exception:
        version = self._version
        remedy = (
            "Install glmnet in your R and this package with its `r` extra, and put R on PATH or "
            "set R_HOME. Or leave out --glmnet system, to have parity install an R of its own."
            if version == SYSTEM
            else f"Run `parity oracle remove {version}`, and it is installed afresh on next use."
        )
        return OracleUnavailable(f"cannot start R glmnet ({version}): {reason}\n{remedy}")
