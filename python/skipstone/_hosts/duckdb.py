"""A table as a DuckDB relation. DuckDB hands filters only to a pyarrow Dataset."""

from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from .. import _arguments, _arrow, _core, _expr, _filter
from .source import Source

if TYPE_CHECKING:
    from ..table import Table

_DUCKDB_1 = duckdb.__version__.startswith("1.")
_HOST = _core.Host.duckdb_1 if _DUCKDB_1 else _core.Host.duckdb_2

_Restore = Callable[[duckdb.Expression], duckdb.Expression]


def or_default(connection: duckdb.DuckDBPyConnection | None) -> duckdb.DuckDBPyConnection:
    if connection is None:
        return duckdb.default_connection()
    if not isinstance(connection, duckdb.DuckDBPyConnection):
        raise _arguments.refuse("connection", "a DuckDB connection", connection)
    return connection


def relation(
    table: "Table", connection: duckdb.DuckDBPyConnection | None, columns: Iterable[str] | None
) -> duckdb.DuckDBPyRelation:
    connection = or_default(connection)
    source = Source(table, columns, _HOST)
    restores: dict[int, _Restore] = {}
    for index, field in enumerate(source.host_schema):
        if _DUCKDB_1 and (disguise := _disguise(source, field)):
            kind, restores[index] = disguise
            source.host_schema = source.host_schema.set(index, field.with_type(kind))
    scan = connection.from_arrow(_Dataset(source))
    # With the alias, a name is taken whole.
    alias, shown = scan.alias, []
    for index, name in enumerate(scan.columns[1:]):
        column = duckdb.ColumnExpression(alias, name)
        if index in restores:
            column = restores[index](column)
        # DuckDB calls a column without a name after its place, which the added one has moved.
        shown.append(column.alias(name if source.schema.field(index).name else f"v{index}"))
    return scan.project(*shown)


def _disguise(source: Source, field: Any) -> tuple[Any, _Restore] | None:
    """For a column whose filters DuckDB must keep: the type it travels as, and how to restore it.

    DuckDB 1.5 fails to hand over filters on nanosecond times, and IN lists of the top uint64s.
    """
    call, first = duckdb.FunctionExpression, duckdb.ConstantExpression(1)
    ours = source.schema.field(field.name).type
    # If one still reaches the scan, DuckDB miscounts the columns and invalidates its database.
    if pa.types.is_decimal(ours):
        # Of one number, `greatest` copies nothing.
        return None if _takes_filters(ours) else (field.type, lambda x: call("greatest", x))
    if not _takes_filters(field.type):
        return field.type, lambda x: call("list_extract", call("list_value", x), first)
    if field.type == pa.time64("ns"):
        return pa.int64(), lambda x: call("make_timestamp_ns", x).cast(duckdb.sqltype("TIME_NS"))
    if field.type == pa.uint64():
        top = _expr.call("greater_equal", _expr.column(field.name), _expr.literal(2**63))
        where: Any = _core.translate_host_filter(source.view(), top)[0]
        if source.table.scan(where, columns=[], limit=1).count():
            return pa.decimal128(20, 0), lambda x: x.cast(duckdb.sqltype("UBIGINT"))
    return None


def _takes_filters(kind: Any) -> bool:
    """Whether DuckDB's Arrow scan does."""
    if pa.types.is_struct(kind):
        return all(_takes_filters(field.type) for field in kind)
    if pa.types.is_decimal(kind):
        return bool(kind.precision > 18)
    others = (pa.types.is_nested, pa.types.is_duration, pa.types.is_interval, pa.types.is_null)
    return kind != pa.uuid() and not any(test(kind) for test in others)


class _Dataset(ds.Dataset):
    """Has no native dataset behind it, so it must never reach a user.

    To count rows, DuckDB asks for the first column. So that is one of nulls, which reads nothing.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        taken = {name.lower() for name in source.schema.names}
        blank = next(name for n in range(len(taken) + 1) if (name := f"row#{n}") not in taken)
        self._schema = source.host_schema.insert(0, pa.field(blank, pa.bool_()))

    @property
    def schema(self) -> pa.Schema:
        return self._schema

    def scanner(self, columns: Any = None, filter: Any = None) -> Any:  # type: ignore[override]
        source, asked = self._source, columns or self._schema.names
        names = [name for name in asked if name != self._schema.field(0).name]
        # For `SELECT *`, DuckDB asks for the filter's columns first.
        everything = sorted(names) == sorted(source.schema.names)
        stream = _core.stream_for_duckdb(
            source.view(),
            _HOST,
            None if filter is None else _filter.serialize(filter),
            _arguments.column_names(names) or [],
            _arguments.column_names(source.columns(source.schema.names if everything else names)),
            pa.schema([self._schema.field(name) for name in asked]),
        )
        return SimpleNamespace(to_reader=lambda: _arrow.import_stream(stream))


def _absent(self: _Dataset) -> NoReturn:
    raise AttributeError("this dataset serves only DuckDB's scans")


# What it inherits would crash the interpreter.
for _name in dir(ds.Dataset):
    if not _name.startswith("__") and _name not in vars(_Dataset):
        setattr(_Dataset, _name, property(_absent))
