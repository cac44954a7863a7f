"""The commands that report on a table or a filter: explain, schema, info and verify."""

import dataclasses
import json
import sys
from typing import Annotated, Any

import pyarrow as pa
import typer

from .._arguments import is_lake
from .._progress import ProgressBar
from .._text import aligned, column_types, printable
from ..errors import FileError
from .filtering import Filtering
from .opening import Opening, catalog_files
from .options import Columns, Compute, Limit, NoSkip, OrderBy, Sources, selection
from .sink import destination

_WIDEST_NAME = 48

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]


def show(report: Any, as_json: bool, **more: Any) -> None:
    print(json.dumps(dataclasses.asdict(report) | more) if as_json else report)


def explain(
    *,
    sources: Sources,
    filtering: Filtering,
    columns: Columns = None,
    compute: Compute = None,
    limit: Limit = None,
    order_by: OrderBy = None,
    no_skip: NoSkip = False,
    svg: Annotated[
        str | None, typer.Option("--svg", metavar="FILE", help="Also draw it as a picture.")
    ] = None,
    as_json: AsJson = False,
    opening: Opening,
) -> None:
    """Show what a scan would skip, without reading any rows.

    \b
    Example:
      skipstone explain events/ -w "id BETWEEN 1000 AND 1999" -c message
    """
    with opening.table(sources) as table:
        query = filtering.apply(
            table.scan,
            columns=selection(columns, compute, table),
            limit=limit,
            order_by=order_by,
            skip=not no_skip,
        )
        with ProgressBar("reading the evidence"):
            explanation = query.explain()
        if svg is not None:
            title = "; ".join(filtering.where or ["Every row"])
            with destination(svg, [*table.files, *catalog_files(sources[0])]) as file:
                file.write(explanation.to_svg(title=title).encode())
        show(explanation, as_json)


def _columns(schema: pa.Schema) -> list[dict[str, str]]:
    return [{"name": field.name, "type": str(field.type)} for field in schema]


def _columns_text(schema: pa.Schema) -> str:
    rows = [["column", "type"], *map(list, column_types(schema))]
    # One long name must not push every type to the right.
    lines = iter(aligned([row for row in rows if len(row[0]) <= _WIDEST_NAME], text_columns=2))
    return "\n".join(next(lines) if len(row[0]) <= _WIDEST_NAME else "  ".join(row) for row in rows)


def schema(*, sources: Sources, as_json: AsJson = False, opening: Opening) -> None:
    """Show a table's columns and their types.

    \b
    Examples:
      skipstone schema events/
      skipstone schema ducklake:sqlite:lake.db events --json
    """
    with opening.table(sources) as table:
        found = table.schema
        print(json.dumps({"columns": _columns(found)}) if as_json else _columns_text(found))


def _list_tables(address: str, as_json: bool, opening: Opening) -> None:
    with opening.lake(address) as lake:
        names = lake.tables(snapshot=opening.wanted_snapshot(lake))
        if as_json:
            print(json.dumps({"lake": lake.address, "data_path": lake.data_path, "tables": names}))
            return
        rows = [["lake", lake.address], ["data path", lake.data_path]]
        rows += [["" if i else "tables", name] for i, name in enumerate(names or ["none"])]
        print(*aligned([[key, printable(value)] for key, value in rows], text_columns=2), sep="\n")


def info(*, sources: Sources, as_json: AsJson = False, opening: Opening) -> None:
    """Show a table's size, layout and columns, or list a lake's tables.

    \b
    Examples:
      skipstone info events/
      skipstone info ducklake:sqlite:lake.db
    """
    if len(sources) == 1 and is_lake(sources[0]):
        _list_tables(sources[0], as_json, opening)
        return
    with opening.table(sources) as table:
        with ProgressBar("reading footers"):
            found = table.info()
        show(found, as_json, columns=_columns(table.schema))
        if not as_json:
            print(f"\n{_columns_text(table.schema)}")


def verify(
    *, sources: Sources, filtering: Filtering, as_json: AsJson = False, opening: Opening
) -> None:
    """Check every file's checksums, and a filter's skipping against every row.

    Names each file that is missing or damaged, and exits with 3. Names each file, row group or run
    of pages whose evidence lied, and exits with 1.

    \b
    Example:
      skipstone verify events/ -w "amount > 99.5"
    """
    with opening.table(sources) as table:
        query = filtering.apply(table.scan)
        try:
            with ProgressBar("reading every row"):
                verification = query.verify()
        except FileError as error:
            lines = f"error: {error}".split("\n")  # One for each file.
            print(*map(printable, lines), sep="\n", file=sys.stderr)
            raise typer.Exit(3) from None
        show(verification, as_json)
    if not verification.ok:
        raise typer.Exit(1)
