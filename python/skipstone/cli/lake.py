"""The commands that only lakes have: snapshots, tags and changes."""

import functools
from datetime import datetime
from typing import Annotated

import pyarrow as pa
from typer import Argument, Option

from .._text import printable
from .filtering import Filtering
from .opening import Connecting, catalog_files, moment
from .options import AllRows, Columns, Compute, Limit, NoSkip, selection
from .output import Output

Address = Annotated[
    str,
    Argument(metavar="LAKE", help="ducklake:sqlite:FILE, ducklake:postgres:DSN or ducklake:FILE."),
]
TableName = Annotated[str, Argument(metavar="TABLE", help="TABLE or SCHEMA.TABLE.")]


TagName = Annotated[str, Argument(metavar="NAME", help="The tag's name.")]


def snapshot_or_time(option: str, text: str | None) -> int | datetime | None:
    if text is None:
        return None
    return int(text) if text.isascii() and text.isdigit() else moment(option, text)


def snapshots(*, address: Address, out: Output, connecting: Connecting) -> None:
    """List a lake's snapshots.

    \b
    Example:
      skipstone snapshots ducklake:sqlite:lake.db
    """
    with connecting.lake(address) as lake:
        rows = lake.snapshots()
        out.write(rows.schema, rows.to_batches(), inputs=catalog_files(address))


def tags(*, address: Address, out: Output, connecting: Connecting) -> None:
    """List a lake's tags.

    \b
    Example:
      skipstone tags ducklake:sqlite:lake.db
    """
    with connecting.lake(address) as lake:
        found = lake.tags()
        tags = pa.array(list(found), pa.string())
        snapshots = pa.array(list(found.values()), pa.int64())
        rows = pa.table({"tag": tags, "snapshot_id": snapshots})
        out.write(rows.schema, rows.to_batches(), inputs=catalog_files(address))


def create_tag(
    *,
    address: Address,
    name: TagName,
    snapshot: Annotated[
        str | None, Argument(metavar="[SNAPSHOT]", help="Its id, or a time. Default: the newest.")
    ] = None,
    connecting: Connecting,
) -> None:
    """Name a snapshot, which expire then keeps.

    \b
    Example:
      skipstone create-tag ducklake:sqlite:lake.db before-backfill
    """
    with connecting.lake(address) as lake:
        tagged = lake.create_tag(name, snapshot_or_time("SNAPSHOT", snapshot))
    print(f"snapshot {tagged} has the tag {printable(name)}")


def drop_tag(*, address: Address, name: TagName, connecting: Connecting) -> None:
    """Forget a tag, so that its snapshot can expire.

    \b
    Example:
      skipstone drop-tag ducklake:sqlite:lake.db before-backfill
    """
    with connecting.lake(address) as lake:
        lake.drop_tag(name)
    print(f"dropped the tag {printable(name)}")


def changes(
    *,
    address: Address,
    name: TableName,
    start: Annotated[str, Argument(metavar="START", help="The first snapshot, or a time.")],
    end: Annotated[
        str | None, Argument(metavar="[END]", help="The last one, or a time. Default: the newest.")
    ] = None,
    filtering: Filtering,
    columns: Columns = None,
    compute: Compute = None,
    limit: Limit = None,
    all_rows: AllRows = False,
    no_moved: Annotated[
        bool, Option("--no-moved", help="Leave out rows that a rewrite only moved to a new file.")
    ] = False,
    no_skip: NoSkip = False,
    out: Output,
    connecting: Connecting,
) -> None:
    """Print the rows that a range of snapshots inserted, deleted or updated.

    \b
    Examples:
      skipstone changes ducklake:sqlite:lake.db events 12
      skipstone changes ducklake:sqlite:lake.db events 12 20 -w "change_type = 'delete'" -c rowid
    """
    with connecting.lake(address) as lake:
        table = lake.table(name, snapshot=snapshot_or_time("END", end))
        chosen = selection(columns, compute, table)
        most = out.screenful(unless=all_rows or limit is not None)
        query = filtering.apply(
            functools.partial(table.changes, snapshot_or_time("START", start) or 0, None),
            columns=chosen,
            limit=limit if most is None else most + 1,
            include_moved=not no_moved,
            skip=not no_skip,
        )
        with query.to_batches() as run:
            inputs = [*table.files, *catalog_files(address)]
            out.write(run.schema, run, inputs=inputs, most=most, for_more="-n N, --all")
