"""The verbs that make and drop a lake's tables, and change their columns."""

from typing import Annotated

import pyarrow as pa
from typer import Argument, Option

from .. import _arguments, _arrow, _core
from .._text import counted, printable
from ..errors import ArgumentError
from .given_values import given_value
from .lake import Address, TableName
from .options import Connecting
from .write import Layout, LayoutName, PartitionBy, SortBy

ColumnName = Annotated[str, Argument(metavar="COLUMN", help="The column's name.")]


def _column(text: str) -> "pa.Field[pa.DataType]":
    return _arrow.import_schema(_core.parse_column(_arguments.text("a column", text))).field(0)


def _say(snapshot: int | None, done: str) -> None:
    print(f"snapshot {snapshot}: {printable(done)}")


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
    connecting: Connecting,
) -> None:
    """Make an empty table, and the lake if need be.

    \b
    Types:
      bool, int8 to int64, uint8 to uint64, float32, float64, decimal(P,S)
      string, binary, uuid, json
      date, time, timestamp, timestamp[s], timestamp[ms], timestamp[ns], timestamptz
      list<TYPE>, map<KEY,VALUE>, struct<NAME:TYPE,...>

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
        table = lake.create_table(
            name,
            schema,
            partition_by=partition_by,
            sort_by=sort_by,
            layout=(layout or LayoutName.LOOKUP).value,
        )
    _say(table.snapshot_id, f"created {name} with {counted(len(fields), 'column')}")


def drop_table(*, address: Address, name: TableName, connecting: Connecting) -> None:
    """Drop a table. Earlier snapshots still have it, until they expire.

    \b
    Example:
      skipstone drop-table ducklake:sqlite:lake.db events
    """
    with connecting.lake(address) as lake:
        _say(lake.drop_table(name), f"dropped {name}")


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
    connecting: Connecting,
) -> None:
    """Add a column to a table. No data file is touched.

    \b
    Example:
      skipstone add-column ducklake:sqlite:lake.db events retries:int32 --default 0
    """
    field = _column(added)
    with connecting.lake(address) as lake:
        table = lake.table(name)
        value = None
        if default is not None:
            value = given_value("--default=", default, field.type, table.schema.names, {})
        result = table.add_column(field.name, field.type, default=value)
    _say(result.snapshot_id, f"added the column {field.name}")


def rename_column(
    *,
    address: Address,
    name: TableName,
    old: ColumnName,
    new: Annotated[str, Argument(metavar="NEW", help="Its new name.")],
    connecting: Connecting,
) -> None:
    """Give a column another name.

    \b
    Example:
      skipstone rename-column ducklake:sqlite:lake.db events retries attempts
    """
    with connecting.lake(address) as lake:
        result = lake.table(name).rename_column(old, new)
    _say(result.snapshot_id, f"renamed the column {old} to {new}")


def drop_column(
    *, address: Address, name: TableName, dropped: ColumnName, connecting: Connecting
) -> None:
    """Drop a column. Earlier snapshots still have it, until they expire.

    \b
    Example:
      skipstone drop-column ducklake:sqlite:lake.db events attempts
    """
    with connecting.lake(address) as lake:
        result = lake.table(name).drop_column(dropped)
    _say(result.snapshot_id, f"dropped the column {dropped}")
