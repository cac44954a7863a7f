"""The list of commands, and the parsing of a command line."""

import dataclasses
import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any

import typer

from .. import __version__
from ..errors import ArgumentError
from . import aggregate, define, demo, graph, index, lake, load, read, report, upkeep, write

_COMMANDS: list[Callable[..., None]] = [
    demo.demo,
    read.head,
    report.schema,
    read.scan,
    read.count,
    aggregate.aggregate,
    read.take,
    read.epoch,
    report.explain,
    report.info,
    report.verify,
    index.index,
    load.load,
    write.delete,
    write.update,
    write.restore,
    write.compact,
    write.expire,
    upkeep.health,
    upkeep.purge,
    define.create_table,
    define.drop_table,
    define.add_column,
    define.rename_column,
    define.drop_column,
    define.widen_column,
    define.rename_table,
    define.set_partitioning,
    define.set_sorting,
    lake.snapshots,
    lake.tags,
    lake.create_tag,
    lake.drop_tag,
    lake.changes,
    graph.graph,
]

# Typer quotes arguments that it did not expect, and one may be a misplaced connection string.
_PASSWORD = re.compile(r"(password\s*=|://).*", re.IGNORECASE | re.DOTALL)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"skipstone {__version__}")
        raise typer.Exit


def _skipstone(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Scans and row lookups on Parquet, Lance and lakehouse tables that read only what they need.

    \b
    Examples:
      skipstone demo
      skipstone scan events/ --where "level = 'error'" --limit 10
      skipstone take events/ 7 3 7

    \b
    Exit codes:
      0  success
      1  verify found evidence that lies
      2  a wrong option, filter, query, column or schema
      3  a file, catalog, table or snapshot cannot be read or written
      4  a row id names no row
      5  any other failure
      6  another writer changed the table first; nothing was written
      130, 141, 143  ended by Ctrl-C, a closed pipe, SIGTERM
    """


def _with_groups_spread(command: Callable[..., None]) -> Callable[..., None]:
    """Lets commands share options: Typer sees the fields of each parameter that is a dataclass."""
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)

    def spread(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{f.name: values.pop(f.name) for f in dataclasses.fields(group)})
        command(**values)

    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])
    vars(spread)["__signature__"] = signature
    spread.__annotations__ = {each.name: each.annotation for each in parameters}
    return spread


def dispatch(args: list[str]) -> int:
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_skipstone)
    for command in _COMMANDS:
        name = command.__name__.replace("_", "-")
        app.command(name, help=inspect.getdoc(command))(_with_groups_spread(command))
    program = typer.main.get_command(app)
    # Typer's own main() would echo arguments unescaped, and has other exit codes.
    try:
        with program.make_context("skipstone", args or ["--help"]) as context:
            program.invoke(context)
    except typer.Exit as done:
        return done.exit_code
    except typer.TyperException as error:
        path = getattr(getattr(error, "ctx", None), "command_path", "skipstone")
        message = _PASSWORD.sub(r"\1***", error.format_message())
        raise ArgumentError(f"{message} (see '{path} --help')") from None
    return 0
