"""The commands purge and health."""

from typing import Annotated

import typer

from .._progress import ProgressBar
from .filtering import Filtering
from .lake import Address, TableName
from .opening import Connecting, Opening
from .options import Committing, Sources
from .report import AsJson, show
from .write import AllRows, DryRun, chosen_rows


def purge(
    *,
    address: Address,
    name: TableName,
    filtering: Filtering,
    all_rows: AllRows = False,
    dry_run: DryRun = False,
    delete_external: Annotated[
        bool,
        typer.Option("--delete-external", help="Also delete registered files outside the lake."),
    ] = False,
    as_json: AsJson = False,
    committing: Committing,
    connecting: Connecting,
) -> None:
    """Erase the rows that match from every snapshot, file and index. This cannot be undone.

    \b
    Examples:
      skipstone purge ducklake:sqlite:lake.db events --where "user = 'ada'" --dry-run
      skipstone purge ducklake:sqlite:lake.db events --where "user = 'ada'"
    """
    with connecting.lake(address) as lake:
        table = lake.table(name)
        chosen = chosen_rows(table, filtering, all_rows)
        with ProgressBar("purging"):
            result = table.purge(
                **chosen, dry_run=dry_run, delete_external=delete_external, **committing.options()
            )
        show(result, as_json)


def health(*, sources: Sources, as_json: AsJson = False, opening: Opening) -> None:
    """Show what upkeep a table needs, and the call that cures each problem.

    Exits with 3 if files are missing.

    \b
    Examples:
      skipstone health ducklake:sqlite:lake.db events
      skipstone health events/ --json
    """
    with opening.table(sources) as table:
        with ProgressBar("examining files"):
            found = table.health()
        show(found, as_json)
    if found.missing_files:
        raise typer.Exit(3)
