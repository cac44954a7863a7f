"""The part of a table that a host is given."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from .. import _arguments, _arrow, _core, _text
from ..errors import ArgumentError
from ..scan import Scan
from ..table import Table, _scan_options

_NAMES = dict(zip(_core.Host, ["DuckDB", "DuckDB", "Polars"], strict=True))


def host_schema(schema: pa.Schema, host: _core.Host) -> pa.Schema:
    return _arrow.import_schema(_core.host_schema(schema, host))


def conform(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Casts by position. Only nanoseconds may be lost, by rounding towards zero."""
    if batch.schema.equals(schema):
        return batch
    return _arrow.import_batch(*_core.cast_for_host(batch, schema))


def spelled(columns: Iterable[str] | None) -> list[str] | None:
    """The names, checked and in a list."""
    encoded = _arguments.column_names(columns)
    return None if encoded is None else [name.decode(errors="surrogateescape") for name in encoded]


def scan_with(
    table: Table,
    where: "_core._Filter",
    columns: list[str] | None,
    limit: int | None,
    ordered: bool,
) -> Scan:
    """Unlike a user's filter, this one may have both SQL and what a host has pushed down."""
    options: Any = where, *_scan_options(None, None, columns, limit, ordered, True, "tuned")[1:]
    return Scan(table._core.scan(options), table.context)


class Source:
    """Columns or fields of structs, of one state of a table, in the types that a host takes."""

    def __init__(self, table: Table, columns: Iterable[str] | None, host: _core.Host) -> None:
        self.table = table._pinned()
        if isinstance(columns, Mapping):
            raise _arguments.refuse("columns", "a list of names", columns)
        self._asked = spelled(columns)
        self.schema = self.table.scan(columns=self._asked).schema
        names = self.schema.names
        if not names:
            raise ArgumentError(f"{_NAMES[host]} needs at least one column")
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise ArgumentError(
                f'{_NAMES[host]} takes each column once, and "{_text.printable(twice)}" is repeated'
            )
        self.host_schema = host_schema(self.schema, host)

    def view(self) -> tuple[Any, pa.Schema, pa.Schema]:
        """For the engine's translation of filters."""
        return self.table._core, self.schema, self.host_schema

    def columns(self, names: list[str]) -> list[str] | None:
        """For a scan. A host names all columns where its user named none, or said "*".

        Only a scan that does the same refuses a file whose further columns it would leave out.
        """
        wants_all = self._asked is None or "*" in self._asked
        return self._asked if wants_all and names == self.schema.names else names

    def batches(self, scan: Scan) -> Iterator[pa.RecordBatch]:
        schema = pa.schema([self.host_schema.field(name) for name in scan.schema.names])
        with scan.to_batches() as run:
            for batch in run:
                yield conform(batch, schema)
