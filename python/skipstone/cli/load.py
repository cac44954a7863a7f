"""The command that adds the rows of files to a table."""

import enum
import os
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument, Option

import skipstone as ss

from .._progress import ProgressBar
from .._text import counted, printable
from .filtering import Filtering
from .lake import Address, TableName
from .loading.options import TextOptions
from .opening import Connecting
from .options import Committing
from .write import AllRows, Layout, PartitionBy, SortBy, chosen_rows, layout_of


class NewColumns(enum.StrEnum):
    REFUSE = "refuse"
    ADD = "add"


class WhenMatched(enum.StrEnum):
    UPDATE = "update"
    DELETE = "delete"
    IGNORE = "ignore"


class WhenNotMatched(enum.StrEnum):
    INSERT = "insert"
    IGNORE = "ignore"


@dataclass
class Merging:
    """How rows meet those of the table that have their keys."""

    merge_on: Annotated[
        list[str] | None,
        Option("--merge-on", metavar="COLUMN", help="Update the rows that have the same key."),
    ] = None
    when_matched: Annotated[
        WhenMatched | None, Option("--when-matched", help="What happens to those rows instead.")
    ] = None
    when_not_matched: Annotated[
        WhenNotMatched | None,
        Option("--when-not-matched", help="Default: insert, unless matched rows are deleted."),
    ] = None
    condition: Annotated[
        str | None,
        Option("--condition", metavar="SQL", help="As in 'new.version > old.version'."),
    ] = None

    def options(self) -> dict[str, Any]:
        """Those that were given, but for the key."""
        return {k: str(v) for k, v in vars(self).items() if v is not None and k != "merge_on"}

    def inserts(self) -> bool:
        return self.when_not_matched == "insert" or not (
            self.when_not_matched or self.when_matched == "delete"
        )


def load(
    *,
    address: Address,
    name: TableName,
    files: Annotated[
        list[str] | None,
        Argument(
            metavar="FILE",
            help="Parquet files or folders, or Arrow, CSV or JSON files. With - or none, "
            "standard input.",
        ),
    ] = None,
    merging: Merging,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the rows that match --where, or --all.")
    ] = False,
    filtering: Filtering,
    all_rows: AllRows = False,
    register: Annotated[
        bool, Option("--register", help="Use Parquet files where they are, without copying.")
    ] = False,
    new_columns: Annotated[
        NewColumns,
        Option("--new-columns", help="What to do with columns and fields that the table lacks."),
    ] = NewColumns.REFUSE,
    partition_by: PartitionBy = None,
    sort_by: SortBy = None,
    layout: Layout = None,
    text: TextOptions,
    committing: Committing,
    connecting: Connecting,
) -> None:
    """Add the rows of files to a table, in one snapshot. Makes the lake and the table if need be.

    \b
    Examples:
      skipstone load ducklake:sqlite:lake.db events 2026-*.csv --sort-by ts
      skipstone load ducklake:sqlite:lake.db users changed.parquet --merge-on id
      skipstone load ducklake:sqlite:lake.db events day.csv --overwrite -w "day = '2026-01-31'"
      gunzip -c visits.jsonl.gz | skipstone load ducklake:sqlite:lake.db visits
    """
    from .loading.inputs import read_files  # Slow to import.

    merge_on, commit = merging.merge_on, committing.options()
    if register + bool(merge_on) + overwrite > 1:
        raise ss.ArgumentError("give --register, --merge-on or --overwrite, but only one")
    if merging.options() and not merge_on:
        raise ss.ArgumentError("--when-matched, --when-not-matched and --condition need --merge-on")
    if overwrite != bool(filtering.where or all_rows):
        raise ss.ArgumentError("--overwrite goes with --where, or with --all to mean every row")
    adds = new_columns is NewColumns.ADD
    if register and adds:
        raise ss.ArgumentError("--register adds no columns; add them first with add-column")
    if not files and os.path.isfile(name):
        raise ss.ArgumentError(f"{name} is a file; give the table's name before it")
    if not files and (sys.stdin is None or sys.stdin.isatty()):
        raise ss.ArgumentError("give a FILE, or send rows to standard input")
    files = files or ["-"]
    if register and "-" in files:
        raise ss.ArgumentError("--register needs Parquet files that stay, not standard input")
    with connecting.context() as context, ProgressBar("loading"), ExitStack() as stack:
        table = _existing(connecting, address, name, context)
        if table is not None and (landed := committing.landed(table)):
            print(landed)
            return
        if table is None and not merging.inserts():
            raise ss.ArgumentError(f"there is no table {name} whose rows could be changed")
        if table is not None and (partition_by or sort_by):
            raise ss.ArgumentError(f"--partition-by and --sort-by are for a new table, not {name}")
        rows = None
        if not register:
            schema = table.schema if table else None
            rows = read_files(
                files, text, schema, context, stack, same_columns=bool(merge_on), adds_columns=adds
            )
        outcome: object
        if table is None:
            data = ss.open(files, union_by_name=True, context=context).schema if register else rows
            where, params = filtering.joined(None)
            with connecting.for_new_table(address, name, context) as lake:
                outcome = committing.create(
                    lake,
                    name,
                    data,
                    partition_by=partition_by,
                    sort_by=sort_by,
                    layout=layout_of(layout) or "lookup",
                    where=where,
                    params=params,
                    unique_by=merge_on,
                    files=files if register else None,
                )
            if isinstance(outcome, ss.Table):
                count = counted(outcome.scan().count(), "row")
                outcome = f"snapshot {outcome.snapshot_id}: created {printable(name)} with {count}"
        elif register:
            outcome = table.register_files(files, **commit)
        elif merge_on:
            params = filtering.params()
            outcome = table.merge(
                rows,
                on=merge_on,
                params=params,
                new_columns=new_columns.value,
                **merging.options(),
                **commit,
            )
        elif overwrite:
            old = chosen_rows(table, filtering, all_rows)
            outcome = table.overwrite(
                rows, **old, layout=layout_of(layout), new_columns=new_columns.value, **commit
            )
        else:
            outcome = table.append(
                rows, layout=layout_of(layout), new_columns=new_columns.value, **commit
            )
    print(outcome)


def _existing(
    connecting: Connecting, address: str, name: str, context: ss.Context
) -> ss.Table | None:
    """No lake is made until the files have proven readable."""
    try:
        lake = connecting.open_lake(address, context)
    except (ss.CatalogError, ss.FileError, ss.MissingExtraError):
        return None  # If there is more to it than a missing lake, making it will tell.
    return lake.table(name) if name in lake else None
