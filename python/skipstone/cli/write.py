"""The verbs that write: load, delete, update, compact and expire."""

import datetime
import enum
import re
from typing import Annotated, Any

from typer import Argument, Option

import skipstone as ss

from .._arguments import refuse
from .._text import counted, printable, size
from .inputs import read_files
from .lake import Address, TableName
from .options import Connecting, Filtering, assignment
from .progress import ProgressBar
from .text_files import TextOptions


class LayoutName(enum.StrEnum):
    LOOKUP = "lookup"
    COMPACT = "compact"


Layout = Annotated[
    LayoutName | None,
    Option("--layout", help="Lay files out for fast lookups, or for size. Default: the table's."),
]
PartitionBy = Annotated[
    list[str] | None,
    Option("--partition-by", metavar="KEY", help="For a new table: COLUMN, day(COLUMN), ..."),
]
SortBy = Annotated[
    list[str] | None,
    Option("--sort-by", metavar="KEY", help="For a new table: COLUMN or 'COLUMN DESC'."),
]
AllRows = Annotated[bool, Option("--all", help="Every row, in place of --where.")]


def _layout(name: LayoutName | None) -> Any:
    return name and name.value


def _existing(lake: ss.Lake, name: str) -> ss.Table | None:
    known = {each.lower() for each in lake.tables()}
    found = name.lower() in known or name.lower().removeprefix("main.") in known
    return lake.table(name) if found else None


def load(
    *,
    address: Address,
    name: TableName,
    files: Annotated[
        list[str],
        Argument(metavar="FILE", help="Parquet files or folders, or Arrow, CSV or JSON files."),
    ],
    merge_on: Annotated[
        list[str] | None,
        Option("--merge-on", metavar="COLUMN", help="Update the rows that have the same key."),
    ] = None,
    register: Annotated[
        bool, Option("--register", help="Use Parquet files where they are, without copying.")
    ] = False,
    partition_by: PartitionBy = None,
    sort_by: SortBy = None,
    layout: Layout = None,
    text: TextOptions,
    connecting: Connecting,
) -> None:
    """Add the rows of files to a table, in one snapshot. Makes the lake and the table if need be.

    \b
    Examples:
      skipstone load ducklake:sqlite:lake.db events 2026-*.csv --sort-by ts
      skipstone load ducklake:sqlite:lake.db users changed.parquet --merge-on id
    """
    if register and merge_on:
        raise ss.ArgumentError("give --register or --merge-on, not both")
    with connecting.lake(address, create=True) as lake, ProgressBar("loading"):
        table = _existing(lake, name)
        if table is not None and (partition_by or sort_by):
            raise ss.ArgumentError(f"--partition-by and --sort-by are for a new table, not {name}")
        schema = table.schema if table else None
        rows = None if register else read_files(files, text, schema, lake.context)
        outcome: object
        if table is None:
            table = lake.create_table(
                name,
                ss.open(files, union_by_name=True).schema if register else rows,
                partition_by=partition_by,
                sort_by=sort_by,
                layout=_layout(layout) or "lookup",
                unique_by=merge_on,
                files=files if register else None,
            )
            count = counted(table.scan().count(), "row")
            outcome = f"snapshot {table.snapshot_id}: created {printable(name)} with {count}"
        elif register:
            outcome = table.register_files(files)
        elif merge_on:
            outcome = table.merge(rows, on=merge_on)
        else:
            outcome = table.append(rows, layout=_layout(layout))
    print(outcome)


def _chosen_rows(table: ss.Table, filtering: Filtering, all_rows: bool) -> Any:
    """The arguments `where` and `params`."""
    if all_rows == bool(filtering.where):
        raise ss.ArgumentError("give either --where, or --all to mean every row")
    where, params = filtering.joined(table.scan)
    return {"where": where or "true", "params": params}


def delete(
    *,
    address: Address,
    name: TableName,
    filtering: Filtering,
    all_rows: AllRows = False,
    connecting: Connecting,
) -> None:
    """Delete the rows that match.

    \b
    Example:
      skipstone delete ducklake:sqlite:lake.db events --where "ts < '2026-01-01'"
    """
    with connecting.lake(address) as lake:
        table = lake.table(name)
        with ProgressBar("deleting"):
            result = table.delete(**_chosen_rows(table, filtering, all_rows))
        print(result)


def update(
    *,
    address: Address,
    name: TableName,
    values: Annotated[
        list[str] | None,
        Option("--set", metavar="COLUMN=TEXT", help="A new value, read as the column's type."),
    ] = None,
    nulls: Annotated[
        list[str] | None, Option("--set-null", metavar="COLUMN", help="Make a column null.")
    ] = None,
    filtering: Filtering,
    all_rows: AllRows = False,
    connecting: Connecting,
) -> None:
    """Give new values to the rows that match. They keep their row ids.

    \b
    Example:
      skipstone update ducklake:sqlite:lake.db events --set level=info --where "rowid = 7"
    """
    pairs: list[tuple[str, str | None]] = [assignment("--set", text) for text in values or []]
    pairs += [(column, None) for column in nulls or []]
    if not pairs or len(dict(pairs)) < len(pairs):
        raise ss.ArgumentError("give --set or --set-null, once for each column to change")
    with connecting.lake(address) as lake:
        table = lake.table(name)
        with ProgressBar("updating"):
            result = table.update(dict(pairs), **_chosen_rows(table, filtering, all_rows))
        print(result)


def compact(
    *,
    address: Address,
    name: TableName,
    rewrite: Annotated[
        bool, Option("--rewrite", help="Also rewrite every file that is not in the layout.")
    ] = False,
    deleted_share: Annotated[
        float,
        Option("--deleted-share", metavar="0..1", help="Rewrite a file once so much is deleted."),
    ] = 0.2,
    layout: Layout = None,
    connecting: Connecting,
) -> None:
    """Join small files and rewrite heavily deleted ones. Rows keep their ids.

    \b
    Example:
      skipstone compact ducklake:sqlite:lake.db events --rewrite
    """
    with connecting.lake(address) as lake:
        with ProgressBar("compacting"):
            result = lake.table(name).compact(
                rewrite=rewrite, deleted_share=deleted_share, layout=_layout(layout)
            )
        print(result)


def _duration(option: str, text: str) -> datetime.timedelta:
    match = re.fullmatch(r"([0-9]{1,8})([smhd])|0", text)
    if not match:
        raise refuse(option, "a length of time such as 30s, 15m, 12h or 7d", text)
    unit = {"m": 60, "h": 3600, "d": 86400}.get(match[2], 1)
    return datetime.timedelta(seconds=int(match[1] or 0) * unit)


def expire(
    *,
    address: Address,
    older_than: Annotated[
        str, Option("--older-than", metavar="AGE", help="Expire snapshots of at least this age.")
    ] = "7d",
    grace: Annotated[
        str, Option("--grace", metavar="AGE", help="Keep unneeded files for this long.")
    ] = "1d",
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be done.")] = False,
    delete_external: Annotated[
        bool, Option("--delete-external", help="Also delete registered files outside the lake.")
    ] = False,
    delete_orphans: Annotated[
        bool, Option("--delete-orphans", help="Also delete what crashed writers left behind.")
    ] = False,
    connecting: Connecting,
) -> None:
    """Remove a lake's old snapshots, and delete the files that nothing needs any more.

    \b
    Example:
      skipstone expire ducklake:sqlite:lake.db --older-than 30d --dry-run
    """
    with connecting.lake(address) as lake:
        result = lake.expire(
            older_than=_duration("--older-than", older_than),
            grace=_duration("--grace", grace),
            dry_run=dry_run,
            delete_external=delete_external,
            delete_orphans=delete_orphans,
        )
    for path in result.files_deleted if dry_run else []:
        print(printable(path))
    verbs = ("would expire", "delete") if dry_run else ("expired", "deleted")
    print(
        f"{verbs[0]} {counted(len(result.snapshots), 'snapshot')} and {verbs[1]} "
        f"{counted(len(result.files_deleted), 'file')} ({size(result.bytes_freed)})"
    )
    if result.files_waiting:
        print(f"kept {counted(len(result.files_waiting), 'file')} for the grace period")
    if result.files_external:
        count = counted(len(result.files_external), "file")
        print(f"kept {count} outside the data path; --delete-external deletes those too")
