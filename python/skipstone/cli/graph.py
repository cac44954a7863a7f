"""The command that queries a graph."""

import sys
from typing import Annotated, Literal

from typer import Argument, Option

from .._local_path import local_path
from .._progress import ProgressBar
from ..errors import ArgumentError
from ..gather import Lookup
from ..graph import Graph, _Untyped
from ..graph_reports import GraphProfile
from .filtering import Parameters
from .opening import Running, catalog_files
from .options import AllRows
from .output import Output


def graph(
    *,
    file: Annotated[str, Argument(metavar="FILE", help="The JSON file that declares the graph.")],
    query: Annotated[str | None, Argument(metavar="[QUERY]", help="Read-only openCypher.")] = None,
    parameters: Parameters,
    mode: Annotated[
        Literal["lazy", "memory"],
        Option("--mode", help="Read properties from the files, or load them."),
    ] = "lazy",
    lookup: Annotated[
        Lookup, Option("--lookup", help="Make hops take their targets, or scan for them.")
    ] = "auto",
    explain: Annotated[
        bool, Option("--explain", help="Print the plan, and do not run the query.")
    ] = False,
    profile: Annotated[
        bool, Option("--profile", help="Afterwards, tell standard error what each step did.")
    ] = False,
    save_index: Annotated[
        bool,
        Option("--save-index", help="First store keys and adjacency, for later runs."),
    ] = False,
    all_rows: AllRows = False,
    out: Output,
    running: Running,
) -> None:
    """Run a Cypher query on tables that form a graph.

    \b
    Examples:
      skipstone graph graph.json 'MATCH (s:Stop) RETURN s.name LIMIT 5'
      skipstone graph graph.json 'MATCH (:Stop {id: $id})-[:link]-(s) RETURN s' -p id=7 --profile
      skipstone graph graph.json --save-index
    """
    if explain and (profile or out.output or out.format):
        raise ArgumentError(
            "--explain runs nothing, so it takes no --profile, --output or --format"
        )
    if query is None and (not save_index or explain or profile or out.output or out.format):
        raise ArgumentError("give a QUERY to run, or only --save-index")
    params = parameters.params(as_text=_Untyped)
    with running.context() as context:
        with ProgressBar("saving" if query is None else "matching"):
            ask, tables, lake_address = Graph._load(file, mode, False, context)
            if save_index:
                ask.save_index()
            if query is None:
                return
            report = (ask.explain if explain else ask.profile)(query, params=params, lookup=lookup)
        if not isinstance(report, GraphProfile):
            print(report)
            return
        inputs = [local_path(file), *catalog_files(lake_address)]
        inputs += [path for table in tables for path in table.files]
        most = out.screenful(unless=all_rows)
        out.write(report.result.schema, report.result.to_batches(), inputs=inputs, most=most)
        if profile:
            sys.stdout.flush()
            print(report, file=sys.stderr)
