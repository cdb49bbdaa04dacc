"""One comparison to make."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from parity.model.problem import Problem
from parity.model.queries import Queries

Setting = bool | int | float | str


@dataclass(frozen=True, eq=False)
class Case:
    #: Stable and readable, such as "core/candy/alpha:0.5/standardize:true/scale:1000".
    id: str
    suite: str
    fixture: str
    #: What reports show and group by. Always has family, alpha, standardize and response_scale.
    settings: dict[str, Setting]
    #: Builds the problem on demand, so that listing a large suite holds no copies of its data.
    load: Callable[[], tuple[Problem, Queries]] = field(repr=False)
    #: The suite file that defined the case, bundled or not. None for a user's own table.
    origin: Path | None = None
    #: True where one process must be given the suite's cases, in order.
    in_order: bool = False
