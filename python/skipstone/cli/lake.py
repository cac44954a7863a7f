"""The verbs that only lakes have: snapshots and changes."""

import functools
from typing import Annotated

from typer import Argument, Option

from .options import (
    Columns,
    Compute,
    Connecting,
    Filtering,
    Limit,
    NoSkip,
    catalog_files,
    selection,
)
from .output import Output

Address = Annotated[
    str,
    Argument(metavar="LAKE", help="ducklake:sqlite:FILE, ducklake:postgres:DSN or ducklake:FILE."),
]
TableName = Annotated[str, Argument(metavar="TABLE", help="TABLE or SCHEMA.TABLE.")]


def snapshots(*, address: Address, out: Output, connecting: Connecting) -> None:
    """List a lake's snapshots.

    \b
    Example:
      skipstone snapshots ducklake:sqlite:lake.db
    """
    with connecting.lake(address) as lake:
        rows = lake.snapshots()
        out.write(rows.schema, rows.to_batches(), inputs=catalog_files(address))


def changes(
    *,
    address: Address,
    name: TableName,
    start: Annotated[int, Argument(metavar="START", help="The first snapshot.")],
    end: Annotated[
        int | None, Argument(metavar="[END]", help="The last snapshot. Default: the newest.")
    ] = None,
    filtering: Filtering,
    columns: Columns = None,
    compute: Compute = None,
    limit: Limit = None,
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
        table = lake.table(name, snapshot=end)
        chosen = selection(columns, compute, table)
        query = filtering.apply(
            functools.partial(table.changes, start, end),
            columns=chosen,
            limit=limit,
            include_moved=not no_moved,
            skip=not no_skip,
        )
        with query.to_batches() as run:
            out.write(run.schema, run, inputs=[*table.files, *catalog_files(address)])
