"""What graphs report about themselves. str() of a plan is safe to print on a terminal."""

from dataclasses import dataclass

import pyarrow as pa

from . import _core, _html
from ._text import counted
from .reports import Stats


@dataclass(frozen=True)
class GraphStep:
    """One step of a query. `rows_reached` and `rows`, before and after its conditions, are None
    unless it has run. `lookups` says how it gets each variable's properties: "memory", "take",
    "scan", "take, then scan" or "take, scan refused"."""

    description: str
    estimated_rows: int
    rows_reached: int | None
    rows: int | None
    lookups: dict[str, str]


@dataclass(frozen=True)
class GraphPlan:
    """The steps of a query, from `Graph.explain()`. Print it."""

    steps: list[GraphStep]

    def __str__(self) -> str:
        return _core.plan_text(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return _html.graph_plan(self, "Plan", f"of {counted(len(self.steps), 'step')}", [])


@dataclass(frozen=True)
class GraphProfile(GraphPlan):
    """A query's result, with what each step did and what was read."""

    result: pa.Table
    stats: Stats

    def __str__(self) -> str:
        return f"{super().__str__()}\n{self.stats}"

    __repr__ = __str__

    def _repr_html_(self) -> str:
        rows = f"with {counted(self.result.num_rows, 'row')} in its result"
        return _html.graph_plan(self, "Profile", rows, str(self.stats).splitlines())


@dataclass(frozen=True)
class GraphTableInfo:
    """One table of a graph. The two labels are None for nodes. A relationship with a null end, or
    a dangling one that is no node's key, matches nothing. `rows_saved` were not read, since
    the saved index has them."""

    name: str
    from_label: str | None
    to_label: str | None
    rows: int
    null_ends: int
    dangling_ends: int
    bytes_held: int
    rows_saved: int
