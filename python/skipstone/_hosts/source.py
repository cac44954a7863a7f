"""The part of a table that a host is given."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import pyarrow as pa

from .. import _text
from ..errors import ArgumentError
from . import types
from .conditions import Conditions

if TYPE_CHECKING:
    from ..scan import Scan
    from ..table import Table

_META = {mark + name for name in ("rowid", "snapshot_id", "filename") for mark in ("", "_")}


class Source:
    """Some whole columns of one state of a table, in the types that a host takes."""

    def __init__(
        self, table: "Table", columns: Iterable[str] | None, host: str, rule: types.Rule
    ) -> None:
        self.table = table._pinned()
        self._chosen = columns is not None
        self.schema = self.table.scan(columns=columns).schema
        if not self.schema.names:
            raise ArgumentError(f"{host} needs at least one column")
        unused = _META | set(self.table.schema.names)
        for name in self.schema.names:
            if name not in unused:
                raise ArgumentError(
                    f'{host} takes whole columns, each once, so not "{_text.printable(name)}"'
                )
            unused.remove(name)
        self.host_schema = types.host_schema(self.schema, host, rule)

    def conditions(self) -> Conditions:
        return Conditions(self.schema, self.host_schema)

    def columns(self, names: list[str]) -> list[str] | None:
        """For a scan. A host names all columns where its user named none.

        Only a scan that names none refuses a file whose further columns it would leave out.
        """
        return None if not self._chosen and names == self.schema.names else names

    def host_schema_of(self, names: list[str]) -> pa.Schema:
        return pa.schema([self.host_schema.field(name) for name in names])

    def batches(self, scan: "Scan") -> Iterator[pa.RecordBatch]:
        schema = self.host_schema_of(scan.schema.names)
        as_they_are = schema.equals(scan.schema)
        with scan.to_batches() as run:
            for batch in run:
                yield batch if as_they_are else types.conform(batch, schema)
