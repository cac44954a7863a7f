"""Looking up a stream of row ids: by takes while they are cheap, and after one scan once not."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import pyarrow as pa

from . import _arrow, _core, _row_ids, _text
from .errors import ArgumentError

Lookup: TypeAlias = Literal["auto", "take", "scan"]


@dataclass(frozen=True)
class GatherReport:
    """What a gather has done. `rows_scanned` is None unless it has scanned."""

    takes: int
    rows_taken: int
    rows_scanned: int | None
    bytes_held: int
    scan_refused: bool


class Gather:
    """From `Table.gather()`. Threads may share it, and all count toward one switch to a scan.

    Scanned rows are held against the memory budget until `close()`, or the end of a `with` block.
    """

    def __init__(self, core: _core.Gather) -> None:
        self._state: _core.Gather | GatherReport = core
        self._schema = _arrow.import_schema(core.schema())

    @property
    def schema(self) -> pa.Schema:
        """The columns of each take."""
        return self._schema

    @property
    def report(self) -> GatherReport:
        """What it has done so far."""
        state = self._state
        return state if isinstance(state, GatherReport) else GatherReport(**state.report())

    def take(self, row_ids: Iterable[Any]) -> pa.Table:
        """The matching rows with these ids, in the order asked. An unknown id raises RowIdError."""
        state = self._state
        if isinstance(state, GatherReport):
            raise ArgumentError("this gather is closed")
        return state.take(_row_ids.pack(row_ids))

    def close(self) -> None:
        """Gives the scanned rows back to the memory budget. `report` remains."""
        self._state = replace(self.report, bytes_held=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<skipstone.Gather: {_text.column_list(self.schema)}>"
