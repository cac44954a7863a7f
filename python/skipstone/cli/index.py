"""The command that creates, refreshes, drops and lists indexes."""

import dataclasses
import json
from typing import Annotated, Literal

from typer import Argument, Option

import skipstone as ss

from .._arguments import is_lake
from .._progress import ProgressBar
from .._text import aligned, counted, printable, size
from .opening import Opening
from .options import Source
from .report import AsJson


def index(
    *,
    source: Source,
    names: Annotated[
        list[str] | None,
        Argument(metavar="COLUMN", help="A lake's table, then the columns to index."),
    ] = None,
    kind: Annotated[
        Literal["zonemap", "bloom"] | None,
        Option("--kind", help="zonemap (the default) for ranges, bloom for = and IN."),
    ] = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Default: COLUMN_KIND.")
    ] = None,
    zone_rows: Annotated[
        int | None, Option("--zone-rows", metavar="N", help="Rows in a zone. Default: 8192.")
    ] = None,
    rate: Annotated[
        float | None,
        Option("--false-positive-rate", metavar="P", help="Of a Bloom index. Default: 0.001."),
    ] = None,
    files: Annotated[
        list[str] | None,
        Option("--file", metavar="PATH", help="Cover only this file. May be repeated."),
    ] = None,
    refresh: Annotated[
        bool, Option("--refresh", help="Make every index cover every file, and tidy up.")
    ] = False,
    drop: Annotated[str | None, Option("--drop", metavar="NAME", help="Remove an index.")] = None,
    as_json: AsJson = False,
    opening: Opening,
) -> None:
    """Create, refresh or drop indexes, and list them.

    Only files that an index does not cover yet are read. The column rowid stands for a record, in a
    lake's catalog, of the row ids that each file holds.

    \b
    Examples:
      skipstone index events/ ts
      skipstone index events/ user --kind bloom --index-dir /var/indexes/events
      skipstone index events/ --refresh
      skipstone index ducklake:sqlite:lake.db events rowid
    """
    table_name = (names or [])[: 1 if is_lake(source) else 0]
    columns = (names or [])[len(table_name) :]
    if bool(columns) + refresh + (drop is not None) > 1:
        raise ss.ArgumentError("give columns, --refresh or --drop, but only one of them")
    if not columns and any(value is not None for value in (kind, name, zone_rows, rate, files)):
        raise ss.ArgumentError("give a column for the index that the options describe")
    if name is not None and len(columns) > 1:
        raise ss.ArgumentError("--name names one index, so give one column")

    with opening.table([source, *table_name]) as table:
        done = []
        for column in columns:
            with ProgressBar("indexing") as bar:
                count = table.create_index(
                    column,
                    kind=kind,
                    name=name,
                    zone_rows=zone_rows,
                    false_positive_rate=rate,
                    files=files,
                    progress=bar.set_files,
                )
            done.append(_outcome(table, column, count))
        if refresh:
            with ProgressBar("indexing") as bar:
                count = table.refresh_indexes(progress=bar.set_files)
            done.append(f"refreshed, with {counted(count, 'file')} to read, counted for each index")
        if drop is not None:
            table.drop_index(drop)
            done.append(f"dropped {printable(drop)}")
        indexes = table.indexes()
        if as_json:
            print(json.dumps({"indexes": list(map(dataclasses.asdict, indexes))}))
        else:
            print(*(done + _listing(indexes) or ["no indexes"]), sep="\n")


def _outcome(table: ss.Table, column: str, count: int) -> str:
    real = {name.lower() for name in table.schema.names}
    if column.lower() in {"rowid", "_rowid"} - real:
        return f"recorded the row ids of {counted(count, 'file')}"
    return f"indexed {printable(column)} in {counted(count, 'new file')}"


def _listing(indexes: list[ss.IndexInfo]) -> list[str]:
    rows = [
        [
            printable(each.name),
            printable(each.column) or "(not in the table)",
            each.kind,
            f"{each.files_covered:,} of {each.files_total:,}",
            size(each.bytes),
        ]
        for each in indexes
    ]
    heading = ["index", "column", "kind", "files covered", "size"]
    return aligned([heading, *rows], text_columns=3) if rows else []
