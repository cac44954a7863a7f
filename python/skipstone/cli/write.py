"""The commands that write: delete, update, restore, compact and expire."""

import enum
from typing import Annotated, Any

import pyarrow as pa
from typer import Argument, Option

import skipstone as ss

from .._progress import ProgressBar
from .._text import counted, printable, size
from .._writing import duration
from .filtering import Filtering
from .given_values import given_value
from .lake import Address, TableName, snapshot_or_time
from .opening import Connecting
from .options import Committing, assignment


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
DryRun = Annotated[bool, Option("--dry-run", help="Only say what would be done.")]


def layout_of(name: LayoutName | None) -> Any:
    return name and name.value


def chosen_rows(table: ss.Table, filtering: Filtering, all_rows: bool) -> Any:
    """The arguments `where` and `params`."""
    if all_rows == bool(filtering.where):
        raise ss.ArgumentError("give either --where, or --all to mean every row")
    where, params = filtering.joined(table.scan)
    return {"where": where or "true", "params": params}


def _forecast(action: str, table: ss.Table, rows: Any, committing: Committing) -> object:
    """What a dry run prints, for the `chosen_rows`."""
    if landed := committing.landed(table):
        return landed
    count = counted(table.count(**rows, progress=True), "row")
    return f"dry run at snapshot {table.snapshot_id}: would {action} {count}"


def delete(
    *,
    address: Address,
    name: TableName,
    filtering: Filtering,
    all_rows: AllRows = False,
    dry_run: DryRun = False,
    committing: Committing,
    connecting: Connecting,
) -> None:
    """Delete the rows that match.

    \b
    Example:
      skipstone delete ducklake:sqlite:lake.db events --where "ts < '2026-01-01'"
    """
    with connecting.lake(address) as lake:
        table = lake.table(name)
        rows = chosen_rows(table, filtering, all_rows)
        if dry_run:
            print(_forecast("delete", table, rows, committing))
            return
        with ProgressBar("deleting"):
            result = table.delete(**rows, **committing.options())
        print(result)


def update(
    *,
    address: Address,
    name: TableName,
    values: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="COLUMN=VALUE",
            help="SQL as in --where, or a bare word, which is read as the column's type.",
        ),
    ] = None,
    nulls: Annotated[
        list[str] | None, Option("--set-null", metavar="COLUMN", help="Make a column null.")
    ] = None,
    filtering: Filtering,
    all_rows: AllRows = False,
    dry_run: DryRun = False,
    committing: Committing,
    connecting: Connecting,
) -> None:
    """Give new values to the rows that match. They keep their row ids.

    \b
    Examples:
      skipstone update ducklake:sqlite:lake.db events --set level=info --where "rowid = 7"
      skipstone update ducklake:sqlite:lake.db events --set "message='(none)'" --set user=NULL --all
      skipstone update ducklake:sqlite:lake.db events --set "level=upper(level)" --where "id < 9"
    """
    pairs = [assignment("--set", text) for text in values or []]
    # With a space before the sign, as in SQL, the one behind it is not a part of the value either.
    pairs = [(c.strip(), text.strip()) if c.endswith(" ") else (c, text) for c, text in pairs]
    pairs += [(column, "NULL") for column in nulls or []]
    if not pairs or len(dict(pairs)) < len(pairs):
        raise ss.ArgumentError("give --set or --set-null, once for each column to change")
    params = filtering.params()
    with connecting.lake(address) as lake:
        table = lake.table(name)
        types = {field.name.lower(): field.type for field in table.schema}
        names, changes = table.schema.names, {}
        for given, text in pairs:
            column = given if given.lower() in types else given.strip('"').replace('""', '"')
            kind = types.get(column.lower(), pa.null())
            changes[column] = given_value(f"{given}=", text, kind, names, params, table)
        rows = chosen_rows(table, filtering, all_rows)
        if dry_run:
            # It checks the columns and values, and an update of no rows commits nothing.
            table.update(changes, "false", params=rows["params"])
            print(_forecast("update", table, rows, committing))
            return
        with ProgressBar("updating"):
            result = table.update(changes, **rows, **committing.options())
        print(result)


def restore(
    *,
    address: Address,
    name: TableName,
    snapshot: Annotated[
        str | None, Argument(metavar="[SNAPSHOT]", help="Its id, or a time as for --at.")
    ] = None,
    tag: Annotated[
        str | None, Option("--tag", metavar="NAME", help="The snapshot's tag, in its place.")
    ] = None,
    committing: Committing,
    connecting: Connecting,
) -> None:
    """Give a table the rows and columns that it had at a snapshot, in a new one.

    \b
    Examples:
      skipstone restore ducklake:sqlite:lake.db events 12
      skipstone restore ducklake:sqlite:lake.db events --tag before-backfill
    """
    if (snapshot is None) == (tag is None):
        raise ss.ArgumentError("give either a SNAPSHOT or --tag")
    with connecting.lake(address) as lake, ProgressBar("restoring"):
        then = lake.table(name, snapshot=snapshot_or_time("SNAPSHOT", snapshot), tag=tag)
        result = lake.table(name).restore(then.snapshot_id or 0, **committing.options())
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
    filtering: Filtering,
    dry_run: DryRun = False,
    committing: Committing,
    connecting: Connecting,
) -> None:
    """Join small files and rewrite heavily deleted ones. Rows keep their ids.

    \b
    Examples:
      skipstone compact ducklake:sqlite:lake.db events --rewrite
      skipstone compact ducklake:sqlite:lake.db events --where "day = '2026-01-31'" --dry-run
    """
    with connecting.lake(address) as lake:
        table = lake.table(name)
        where, params = filtering.joined(table.scan)
        with ProgressBar("compacting"):
            result = table.compact(
                where=where,
                params=params,
                dry_run=dry_run,
                rewrite=rewrite,
                deleted_share=deleted_share,
                layout=layout_of(layout),
                **committing.options(),
            )
        print(result)


def expire(
    *,
    address: Address,
    older_than: Annotated[
        str | None,
        Option(
            "--older-than",
            metavar="AGE",
            help="Keep the history of this long. Default: the lake's own option, or 7d.",
        ),
    ] = None,
    grace: Annotated[
        str | None,
        Option(
            "--grace",
            metavar="AGE",
            help="Keep unneeded files for this long. Default: the lake's own option, or 1d.",
        ),
    ] = None,
    dry_run: DryRun = False,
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
            older_than=None if older_than is None else duration("--older-than", older_than),
            grace=None if grace is None else duration("--grace", grace),
            dry_run=dry_run,
            delete_external=delete_external,
            delete_orphans=delete_orphans,
        )
    for path in result.files_deleted if dry_run else []:
        print(printable(path))
    actions = ("would expire", "delete") if dry_run else ("expired", "deleted")
    print(
        f"{actions[0]} {counted(len(result.snapshots), 'snapshot')} and {actions[1]} "
        f"{counted(len(result.files_deleted), 'file')} ({size(result.bytes_freed)})"
    )
    if result.files_waiting:
        print(f"kept {counted(len(result.files_waiting), 'file')} for the grace period")
    if result.files_external:
        count = counted(len(result.files_external), "file")
        print(f"kept {count} outside the data path; --delete-external deletes those too")
