"""The options that commands share. A command takes a dataclass of them as one parameter."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

from typer import Argument, Option

import skipstone as ss

from ..expressions import Selection

Sources = Annotated[
    list[str],
    Argument(
        metavar="SOURCE",
        help="Parquet files, directories or quoted globs; a Lance, Delta or Iceberg table; or "
        "a lake, such as "
        "ducklake:sqlite:lake.db, and then a table.",
    ),
]

Source = Annotated[
    str, Argument(metavar="SOURCE", help="A file, a directory, a quoted glob or a lake.")
]

Limit = Annotated[
    int | None, Option("--limit", "-n", metavar="N", help="Stop at this many matching rows.")
]

AllRows = Annotated[bool, Option("--all", help="On a terminal, do not stop after a screenful.")]

OrderBy = Annotated[
    str | None, Option("--order-by", metavar="ORDER", help='Sort the rows, as in "ts DESC, id".')
]

NoSkip = Annotated[
    bool, Option("--no-skip", help="Ignore all evidence, and read and test every row.")
]

Columns = Annotated[
    list[str] | None,
    Option(
        "--columns",
        "-c",
        metavar="A,B",
        help="Columns, struct fields, rowid or filename. Default: '*', every real column.",
    ),
]


def column_names(columns: list[str] | None, table: ss.Table) -> list[str] | None:
    """Splits at commas, except inside double quotes or in the whole name of a column."""
    if columns is None:
        return None
    known = set(table.schema.names)
    return [name for text in columns for name in ([text] if text in known else _split(text))]


Compute = Annotated[
    list[str] | None,
    Option("--compute", metavar="NAME=SQL", help="Add a column, as in 'total=price * quantity'."),
]


def selection(columns: list[str] | None, compute: list[str] | None, table: ss.Table) -> Selection:
    pairs = [assignment("--compute", text) for text in compute or []]
    computed = {name.strip(): text for name, text in pairs}
    if len(computed) < len(pairs):
        raise ss.ArgumentError("give each --compute a name of its own")
    return Selection(column_names(columns, table), computed)


def _split(text: str) -> list[str]:
    names, quoted = [""], False
    for character in text:
        quoted ^= character == '"'
        if character == "," and not quoted:
            names.append("")
        else:
            names[-1] += character
    return [name.strip() for name in names]


@dataclass
class Committing:
    """What a write's snapshot is known by."""

    commit_id: Annotated[
        str | None,
        Option("--commit-id", metavar="ID", help="Do nothing if a write with this id has landed."),
    ] = None
    message: Annotated[
        str | None, Option("--message", "-m", metavar="TEXT", help="The snapshot's commit message.")
    ] = None

    def options(self) -> dict[str, Any]:
        return asdict(self)

    def landed(self, table: ss.Table) -> ss.WriteResult | None:
        """What a write would give without doing anything, if its id has landed."""
        snapshot = None if self.commit_id is None else table.find_commit(self.commit_id)
        return None if snapshot is None else ss.WriteResult(snapshot, 0, 0, 0, 0, 0, 0, True)

    def create(self, lake: ss.Lake, name: str, data: Any, **more: Any) -> ss.Table | ss.WriteResult:
        """The new table, or else the result of the write that has made it under this id."""
        earlier = [] if self.commit_id is None else lake.snapshots()["snapshot_id"].to_pylist()
        table = lake.create_table(name, data, **more, **self.options())
        landed = self.landed(table) if table.snapshot_id in earlier else None
        return table if landed is None else landed


def assignment(option: str, text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise ss.ArgumentError(f"{option} takes NAME=VALUE, not {text!r}")
    return name.removeprefix("$"), value
