"""The commands that make and drop a lake's tables, and change their columns and keys."""

from typing import Annotated

import pyarrow as pa
from typer import Argument, Option

from .. import _arguments, _arrow, _core
from .._progress import ProgressBar
from .._text import counted, printable
from ..errors import ArgumentError
from ..expressions import sql
from ..reports import WriteResult
from .given_values import given_value
from .lake import Address, TableName
from .opening import Connecting
from .options import Committing
from .write import Layout, LayoutName, PartitionBy, SortBy

ColumnName = Annotated[str, Argument(metavar="COLUMN", help="The column's name.")]
Keys = Annotated[list[str] | None, Argument(metavar="KEY...", help="As for create-table.")]
NoKeys = Annotated[bool, Option("--none", help="No keys, in place of KEY.")]


def _column(text: str) -> "pa.Field[pa.DataType]":
    return _arrow.import_schema(_core.parse_column(_arguments.text("a column", text))).field(0)


def _say(snapshot: int | None, done: str) -> None:
    print(f"snapshot {snapshot}: {printable(done)}")


def _report(result: WriteResult, done: str) -> None:
    if result.already_committed:
        print(result)
    else:
        _say(result.snapshot_id, done)


def create_table(
    *,
    address: Address,
    name: TableName,
    columns: Annotated[list[str], Argument(metavar="NAME:TYPE...", help="The columns, in order.")],
    not_null: Annotated[
        list[str] | None, Option("--not-null", metavar="COLUMN", help="Refuse nulls in a column.")
    ] = None,
    partition_by: PartitionBy = None,
    sort_by: SortBy = None,
    layout: Layout = None,
    committing: Committing,
    connecting: Connecting,
) -> None:
    """Make an empty table, and the lake if need be.

    \b
    Types:
      bool, int8 to int64, uint8 to uint64, float32, float64, decimal(P,S)
      string, binary, uuid, json
      date, time, timestamp, timestamp[s], timestamp[ms], timestamp[ns], timestamptz
      list<TYPE>, map<KEY,VALUE>, struct<NAME:TYPE,...>, and vectors such as float32[768]

    \b
    Examples:
      skipstone create-table ducklake:sqlite:lake.db users id:int64 name:string --not-null id
      skipstone create-table ducklake:sqlite:lake.db events ts:timestamptz 'tags:list<string>' \\
        --partition-by 'year(ts)' --partition-by 'month(ts)' --sort-by ts
    """
    fields = list(map(_column, columns))
    required = {each.lower() for each in not_null or []}
    if unknown := required - {field.name.lower() for field in fields}:
        raise ArgumentError(f"--not-null names {min(unknown)!r}, which is none of the columns")
    schema = pa.schema(field.with_nullable(field.name.lower() not in required) for field in fields)
    with connecting.context() as context, connecting.for_new_table(address, name, context) as lake:
        made = committing.create(
            lake,
            name,
            schema,
            partition_by=partition_by,
            sort_by=sort_by,
            layout=(layout or LayoutName.LOOKUP).value,
        )
    if isinstance(made, WriteResult):
        print(made)
    else:
        _say(made.snapshot_id, f"created {name} with {counted(len(fields), 'column')}")


def drop_table(
    *, address: Address, name: TableName, committing: Committing, connecting: Connecting
) -> None:
    """Drop a table. Earlier snapshots still have it, until they expire.

    \b
    Example:
      skipstone drop-table ducklake:sqlite:lake.db events
    """
    with connecting.lake(address) as lake:
        _say(lake.drop_table(name, **committing.options()), f"dropped {name}")


def add_column(
    *,
    address: Address,
    name: TableName,
    added: Annotated[str, Argument(metavar="NAME:TYPE", help="As for create-table.")],
    default: Annotated[
        str | None,
        Option(
            "--default", metavar="VALUE", help="For the rows that lack the column. As for --set."
        ),
    ] = None,
    value: Annotated[
        str | None,
        Option("--value", metavar="SQL", help="Compute it for the rows that the table has."),
    ] = None,
    committing: Committing,
    connecting: Connecting,
) -> None:
    """Add a column to a table. Only --value writes data files.

    \b
    Examples:
      skipstone add-column ducklake:sqlite:lake.db events retries:int32 --default 0
      skipstone add-column ducklake:sqlite:lake.db events size:int64 --value 'length(message)'
    """
    field = _column(added)
    with connecting.lake(address) as lake:
        table = lake.table(name)
        given = None
        if default is not None:
            given = given_value("--default=", default, field.type, table.schema.names, {})
        computed = None if value is None else sql(value)
        with ProgressBar("adding"):
            result = table.add_column(
                field.name, field.type, default=given, value=computed, **committing.options()
            )
    _report(result, f"added the column {field.name}")


def rename_column(
    *,
    address: Address,
    name: TableName,
    old: ColumnName,
    new: Annotated[str, Argument(metavar="NEW", help="Its new name.")],
    committing: Committing,
    connecting: Connecting,
) -> None:
    """Give a column another name.

    \b
    Example:
      skipstone rename-column ducklake:sqlite:lake.db events retries attempts
    """
    with connecting.lake(address) as lake:
        result = lake.table(name).rename_column(old, new, **committing.options())
    _report(result, f"renamed the column {old} to {new}")


def drop_column(
    *,
    address: Address,
    name: TableName,
    dropped: ColumnName,
    committing: Committing,
    connecting: Connecting,
) -> None:
    """Drop a column. Earlier snapshots still have it, until they expire.

    \b
    Example:
      skipstone drop-column ducklake:sqlite:lake.db events attempts
    """
    with connecting.lake(address) as lake:
        result = lake.table(name).drop_column(dropped, **committing.options())
    _report(result, f"dropped the column {dropped}")


def widen_column(
    *,
    address: Address,
    name: TableName,
    widened: Annotated[str, Argument(metavar="NAME:TYPE", help="As for create-table.")],
    committing: Committing,
    connecting: Connecting,
) -> None:
    """Give a column a wider number type, or a struct more fields.

    A type with more fractional digits rewrites the rows.

    \b
    Examples:
      skipstone widen-column ducklake:sqlite:lake.db events retries:int64
      skipstone widen-column ducklake:sqlite:lake.db users 'address:struct<country:string>'
    """
    field = _column(widened)
    with connecting.lake(address) as lake:
        result = lake.table(name).widen_column(field.name, field.type, **committing.options())
    _report(result, f"widened the column {field.name}")


def rename_table(
    *,
    address: Address,
    name: TableName,
    new: Annotated[str, Argument(metavar="NEW", help="Its new name, in the same schema.")],
    committing: Committing,
    connecting: Connecting,
) -> None:
    """Give a table another name.

    \b
    Example:
      skipstone rename-table ducklake:sqlite:lake.db events old_events
    """
    with connecting.lake(address) as lake:
        schema, dot, _ = name.rpartition(".")
        renamed = (schema + dot).removeprefix("main.") + new
        landed = committing.landed(lake.table(renamed)) if renamed in lake.tables() else None
        result = landed or lake.table(name).rename(new, **committing.options())
    _report(result, f"renamed {name} to {new}")


def _keys(keys: list[str] | None, none: bool) -> list[str]:
    if none == bool(keys):
        raise ArgumentError("give either keys, or --none")
    return keys or []


def set_partitioning(
    *,
    address: Address,
    name: TableName,
    keys: Keys = None,
    none: NoKeys = False,
    committing: Committing,
    connecting: Connecting,
) -> None:
    """Partition a table's later writes by other keys. New buckets also rewrite its rows.

    \b
    Example:
      skipstone set-partitioning ducklake:sqlite:lake.db events 'year(ts)' 'month(ts)'
    """
    with connecting.lake(address) as lake, ProgressBar("partitioning"):
        result = lake.table(name).set_partitioning(_keys(keys, none), **committing.options())
    _report(result, f"{name} is partitioned by {', '.join(keys or ['nothing'])}")


def set_sorting(
    *,
    address: Address,
    name: TableName,
    keys: Keys = None,
    none: NoKeys = False,
    committing: Committing,
    connecting: Connecting,
) -> None:
    """Sort a table's later writes and compactions by other keys.

    \b
    Example:
      skipstone set-sorting ducklake:sqlite:lake.db events level 'ts DESC'
    """
    with connecting.lake(address) as lake:
        result = lake.table(name).set_sorting(_keys(keys, none), **committing.options())
    _report(result, f"{name} is sorted by {', '.join(keys or ['nothing'])}")
