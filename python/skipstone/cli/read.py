"""The commands that read rows: scan, head, count, take and epoch."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from .._arguments import is_lake
from .._local_path import local_path
from .._progress import ProgressBar
from ..errors import ArgumentError, warn
from . import ids
from .filtering import Filtering
from .opening import Opening, catalog_files
from .options import (
    AllRows,
    Columns,
    Compute,
    Limit,
    NoSkip,
    OrderBy,
    Source,
    Sources,
    column_names,
    selection,
)
from .output import Output


def scan(
    *,
    sources: Sources,
    filtering: Filtering,
    columns: Columns = None,
    compute: Compute = None,
    limit: Limit = None,
    all_rows: AllRows = False,
    order_by: OrderBy = None,
    ordered: Annotated[
        bool, Option("--ordered", help="Give rows in file order, and with --limit the first ones.")
    ] = False,
    no_skip: NoSkip = False,
    out: Output,
    opening: Opening,
) -> None:
    """Print the rows that match a filter.

    \b
    Examples:
      skipstone scan events/ -w "level = 'error'" -c rowid,message -n 10
      skipstone scan events/ -w "level = 'error'" --order-by 'ts DESC' -n 100
      skipstone scan events/ -c id --compute 'hour=hour(ts)' --order-by 'length(message) DESC' -n 5
      skipstone scan events/ -w 'day >= $since' -p since=2026-01-15 -o recent.parquet
      skipstone scan 'logs/*.parquet' -w 'id IN $ids' --param-json ids=@ids.json -f jsonl
      skipstone scan ducklake:sqlite:lake.db events --snapshot 12 -w "rowid < 100"
    """
    with opening.table(sources, every_column=out.is_file and not columns) as table:
        chosen = selection(columns, compute, table)
        most = out.screenful(unless=all_rows or limit is not None)
        query = filtering.apply(
            table.scan,
            columns=chosen,
            limit=limit if most is None else most + 1,
            order_by=order_by,
            ordered=ordered,
            skip=not no_skip,
        )
        with query.to_batches() as run:
            inputs = [*table.files, *catalog_files(sources[0])]
            out.write(run.schema, run, inputs=inputs, most=most, for_more="-n N, --all")


def head(
    *,
    sources: Sources,
    filtering: Filtering,
    columns: Columns = None,
    limit: Annotated[int, Option("--limit", "-n", metavar="N", help="How many rows.")] = 10,
    out: Output,
    opening: Opening,
) -> None:
    """Print a table's first rows.

    \b
    Examples:
      skipstone head events/
      skipstone head ducklake:sqlite:lake.db events -n 3 -c id,message
    """
    scan(
        sources=sources,
        filtering=filtering,
        columns=columns,
        limit=limit,
        ordered=True,
        out=out,
        opening=opening,
    )


def count(
    *,
    sources: Sources,
    filtering: Filtering,
    limit: Limit = None,
    no_skip: NoSkip = False,
    opening: Opening,
) -> None:
    """Print how many rows match a filter.

    \b
    Examples:
      skipstone count events/
      skipstone count events/ -w "id BETWEEN 1000 AND 899999" --stats
    """
    with opening.table(sources) as table:
        query = filtering.apply(table.scan, limit=limit, skip=not no_skip)
        print(query.count(progress=True))


def take(
    *,
    source: Source,
    row_ids: Annotated[
        list[str] | None,
        Argument(
            metavar="ID", help="A lake's table, then row ids. With no ids or --ids, standard input."
        ),
    ] = None,
    ids_file: Annotated[
        str | None,
        Option(
            "--ids",
            metavar="FILE",
            help="Read ids from a file, or - for standard input: one on each line, "
            "a JSON array, or any output of scan that has a rowid column.",
        ),
    ] = None,
    columns: Columns = None,
    missing: Annotated[
        Literal["error", "skip", "null"],
        Option("--missing", help="What to do with an id that names no row."),
    ] = "error",
    out: Output,
    opening: Opening,
) -> None:
    """Print the rows with given ids, in the order asked.

    \b
    Examples:
      skipstone take events/ 7 3 7
      skipstone take ducklake:sqlite:lake.db events 7 3 7
      skipstone take events/ --ids ids.txt --missing skip -o rows.csv
      skipstone scan events/ -w "level = 'error'" -c rowid | skipstone take events/
    """
    arguments = row_ids or []
    names = 1 if is_lake(source) else 0
    ids_file = ids_file and local_path(ids_file)
    sources = [source, *arguments[:names]]
    with opening.table(sources, every_column=out.is_file and not columns) as table:
        wanted = _wanted_ids(arguments[names:], ids_file)
        if len(wanted) == 0:
            warn("the input holds no row ids")
        with ProgressBar("reading"):
            rows = table.take(wanted, columns=column_names(columns, table), missing=missing)
        inputs = [*table.files, *catalog_files(source), *filter(None, [ids_file])]
        out.write(rows.schema, rows.to_batches(), inputs=inputs)


def epoch(
    *,
    sources: Sources,
    filtering: Filtering,
    columns: Columns = None,
    compute: Compute = None,
    seed: Annotated[int, Option("--seed", metavar="N", help="With --epoch, fixes the order.")] = 0,
    number: Annotated[int, Option("--epoch", metavar="N", help="Which epoch, from 0.")] = 0,
    batch_size: Annotated[
        int, Option("--batch-size", metavar="N", help="The rows in a batch.")
    ] = 256,
    rank: Annotated[int, Option("--rank", metavar="N", help="Whose share to give, from 0.")] = 0,
    world_size: Annotated[
        int, Option("--world-size", metavar="N", help="How many ranks share the epoch.")
    ] = 1,
    start: Annotated[
        int, Option("--batches-done", metavar="N", help="Resume after this many batches.")
    ] = 0,
    no_shuffle: Annotated[bool, Option("--no-shuffle", help="Keep the table's order.")] = False,
    all_rows: AllRows = False,
    out: Output,
    opening: Opening,
) -> None:
    """Print each matching row once, shuffled over the whole table, as a training loader does.

    Give all ranks, and a run that resumes, the same options and the same --snapshot or --tag.

    \b
    Examples:
      skipstone epoch events/ --seed 7 -o shuffled.parquet
      skipstone epoch ducklake:sqlite:lake.db events --snapshot 1 --rank 0 --world-size 4 -f jsonl
    """
    with opening.table(sources, every_column=out.is_file and not columns) as table:
        where, params = filtering.joined(table.scan)
        loader = table.loader(
            selection(columns, compute, table),
            where,
            params=params,
            batch_size=batch_size,
            shuffle=not no_shuffle,
            seed=seed,
            rank=rank,
            world_size=world_size,
        )
        loader.set_epoch(number)
        loader.load_state_dict(loader.state_dict(batches_done=start))
        inputs = [*table.files, *catalog_files(sources[0])]
        out.write(loader.schema, loader, inputs=inputs, most=out.screenful(unless=all_rows))


def _wanted_ids(arguments: list[str], file: str | None) -> Any:
    if arguments and file is not None:
        raise ArgumentError("give row ids as arguments or with --ids, not both")
    if arguments and arguments != ["-"]:
        return ids.from_arguments(arguments)
    if file is not None and file != "-":
        return ids.from_file(Path(file).read_bytes(), file)
    if sys.stdin is None or (not arguments and file is None and sys.stdin.isatty()):
        raise ArgumentError("give row ids as arguments, with --ids, or on standard input")
    return ids.from_file(sys.stdin.buffer.read(), "standard input")
