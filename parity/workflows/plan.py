"""What a check will run: the caller's settings over the user's defaults, and the cases."""

import hashlib
import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_args

import msgspec

from parity.candidates.signatures import Function
from parity.compare.known import Known, KnownDifferences
from parity.compare.result import Precision
from parity.compare.selector import select
from parity.compare.verdict import DEFAULT_TOLERANCE
from parity.data.case import Case
from parity.errors import InputError
from parity.model.options import choice
from parity.oracle import recordings
from parity.oracle.environments import DEFAULT_VERSION, check_version
from parity.oracle.source import ORACLE_TIMEOUT, Oracle, Source
from parity.report import json_file
from parity.report.results import Run
from parity.workflows import config, implementations
from parity.workflows.checker import Checker, Patience

MAX_JOBS = 256
_COMMIT_VARIABLES = ("GITHUB_SHA", "CI_COMMIT_SHA")


@dataclass(frozen=True)
class Settings:
    """How to run, as the command's options name it. None leaves it to `[tool.parity]`."""

    impl: str | Function | None = None
    python: str | Path | None = None
    timeout: float | None = None
    tolerance: float | None = None
    precision: Precision | None = None
    oracle: Source | None = None
    oracle_timeout: float | None = None
    glmnet: str | None = None
    jobs: int | None = None
    baseline: str | Path | None = None
    known: Sequence[Known] | None = None
    k: str | None = None
    shard: str | None = None


class Plan:
    def __init__(
        self, settings: Settings, cases: Sequence[Case] | None, arguments: Sequence[str]
    ) -> None:
        """Without `cases`, `arguments` are suites. With them, they are how to name their data."""
        defaults = config.applicable(config.load(), settings.impl, own_data=cases is not None)
        whole = cases is None and set(defaults.suites) <= set(arguments or defaults.suites)
        self.settings = chosen = _validated(_over(settings, defaults))
        self.tolerance = DEFAULT_TOLERANCE if chosen.tolerance is None else chosen.tolerance
        self.precision: Precision = chosen.precision or "exact"
        self.glmnet = check_version(chosen.glmnet or DEFAULT_VERSION)
        self.implementation = implementations.resolve(
            implementations.BUILTIN if chosen.impl is None else chosen.impl,
            self.glmnet,
            str(chosen.python) if chosen.python else None,
            chosen.timeout,
        )
        self.baseline = json_file.load(Path(chosen.baseline)) if chosen.baseline else None
        if cases is None:
            from parity.data.suites import load_suites

            arguments = list(arguments or defaults.suites or ["core"])
            cases = load_suites(arguments)
        self.listed = [case.id for case in cases]
        self.known = [
            KnownDifferences(chosen.known or (), self.listed, whole),
            KnownDifferences(self.implementation.known, self.listed, whole=False),
        ]
        picked = set(self.listed if chosen.k is None else select(chosen.k, self.listed))
        selected = [case for case in cases if case.id in picked]
        shard = None if chosen.shard is None else _shard(chosen.shard)
        self.cases = selected[shard[0] - 1 :: shard[1]] if shard else selected
        release = version("glmnet-parity")
        samples = {(case.suite, case.fixture): case for case in selected}
        self._samples = {name: _sample(case) for name, case in samples.items()}
        self.run = Run(
            parity=release,
            impl=self.implementation.title,
            tolerance=self.tolerance,
            precision=self.precision,
            command=["parity", "check", *arguments, *self.flags()] if arguments else [],
            selector=chosen.k,
            shard=shard,
            size=len(selected),
            fingerprint=self._fingerprint(release, selected),
        )
        self._patience = Patience()

    def oracle(self, source: Source | None, timeout: float = ORACLE_TIMEOUT) -> Oracle:
        """`timeout` holds where the user has set none."""
        return Oracle(self.glmnet, source, self.settings.oracle_timeout or timeout)

    def checker(self, detail: int = 0) -> Checker:
        sides = self.implementation.host(), self.oracle(self.settings.oracle)
        return Checker(*sides, self.tolerance, self.precision, detail, self._patience)

    def entries(self, case: Case) -> int:
        """About how many entries the case's x has."""
        return self._samples[case.suite, case.fixture][1]

    def flags(self) -> list[str]:
        """The options that name the candidate and the oracle, as a command takes them."""
        given = vars(self.settings) | {"impl": self.settings.impl and self.implementation.label}
        names = ("impl", "python", "timeout", "tolerance", "precision", "oracle", "glmnet")
        return [word for n in names if given[n] is not None for word in (f"--{n}", str(given[n]))]

    def _fingerprint(self, release: str, selected: Sequence[Case]) -> str:
        files = [self.implementation.source, self.settings.baseline]
        files += dict.fromkeys(case.origin for case in selected)
        parts = (
            release,
            [
                self.implementation.title,
                self.tolerance,
                self.precision,
                self.glmnet,
                list(self.settings.known or ()),
            ],
            [os.environ.get(name) for name in _COMMIT_VARIABLES],
            [case.id for case in selected],
            [key for key, _ in self._samples.values()],
            [Path(file).read_bytes() for file in files if file and Path(file).is_file()],
        )
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _sample(case: Case) -> tuple[str, int]:
    problem, queries = case.load()
    return recordings.key(problem, queries), problem.n * problem.p


def _over(settings: Settings, defaults: config.Config) -> Settings:
    chosen: dict[str, Any] = {
        f.name: getattr(defaults, f.name, None) if (v := getattr(settings, f.name)) is None else v
        for f in fields(Settings)
    }
    return Settings(**chosen)


def _validated(settings: Settings) -> Settings:
    if settings.tolerance is not None and not 0 < settings.tolerance < 1:
        raise InputError(f"tolerance must be above 0 and below 1, not {settings.tolerance}")
    for name in ("timeout", "oracle_timeout"):
        if (seconds := getattr(settings, name)) is not None and not 0 < seconds < math.inf:
            raise InputError(f"{name} must be a positive number of seconds, not {seconds}")
    if settings.jobs is not None and not 1 <= settings.jobs <= MAX_JOBS:
        raise InputError(f"jobs must be from 1 to {MAX_JOBS}, not {settings.jobs}")
    if settings.precision is not None:
        choice("precision", settings.precision, get_args(Precision))
    if settings.oracle is not None:
        choice("oracle", settings.oracle, ("recorded", "live"))
    try:
        return replace(settings, known=msgspec.convert(settings.known or [], list[Known]))
    except msgspec.ValidationError as error:
        raise InputError(f"known: {error}") from None


def _shard(text: str) -> tuple[int, int]:
    parts = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise InputError(f"shard must be K/N with K from 1 to N, such as 2/4, not {text!r}")
    return int(parts[1]), int(parts[2])
