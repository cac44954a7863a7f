"""The command `aggregate`."""

import re
from typing import Annotated

from typer import Option

from .._progress import ProgressBar
from ..errors import ArgumentError
from .filtering import Filtering
from .opening import Opening, catalog_files
from .options import AllRows, NoSkip, Sources
from .output import Output


def aggregate(
    *,
    sources: Sources,
    aggregates: Annotated[
        list[str] | None,
        Option(
            "--aggregate",
            "-a",
            metavar="[NAME=]SQL",
            help="An expression over count, sum, avg, min and max. Default: count=count(*).",
        ),
    ] = None,
    group_by: Annotated[
        list[str] | None,
        Option("--group-by", "-g", metavar="[NAME=]SQL", help="A column or an expression."),
    ] = None,
    filtering: Filtering,
    all_rows: AllRows = False,
    no_skip: NoSkip = False,
    out: Output,
    opening: Opening,
) -> None:
    """Print counts, sums and extremes of the matching rows, for each group.

    \b
    Examples:
      skipstone aggregate events/ -g level
      skipstone aggregate events/ -a 'count(DISTINCT user)' -a 'top=max(amount)' -g day
      skipstone aggregate events/ -w "level = 'error'" -g 'large=amount > 50' -o errors.csv
    """
    with opening.table(sources) as table:
        where, params = filtering.joined(table.scan)
        query = table.scan(where or "", params=params, skip=not no_skip)
        columns = table.schema.names
        with ProgressBar("aggregating"):
            result = query.aggregate(
                _named(aggregates or ["count=count(*)"], []),
                group_by=_named(group_by or [], columns),
                sorted=True,
            )
        inputs = [*table.files, *catalog_files(sources[0])]
        most = out.screenful(unless=all_rows)
        out.write(result.schema, result.to_batches(), inputs=inputs, most=most)


def _named(texts: list[str], columns: list[str]) -> dict[str, str]:
    """An expression without a name is its own. `a = 1` has none, and `a=1` has."""
    named = {}
    for text in texts:
        if text in columns:
            name, sql = text, '"' + text.replace('"', '""') + '"'
        elif match := re.fullmatch(r"(\w+)=([^=].*)", text, re.DOTALL):
            name, sql = match.groups()
        else:
            name = sql = text
        if name in named:
            raise ArgumentError(f"the name {name!r} is given twice")
        named[name] = sql
    return named
