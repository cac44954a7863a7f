"""The groups of options that verbs share. A verb takes a group by naming it as a parameter."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import skipstone as ss

from .._arguments import is_lake, refuse
from .._local_path import local_path
from .._progress import ProgressBar
from ..expressions import Selection
from .new_folders import removed_on_error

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
class Running:
    """What to run with."""

    memory: Annotated[
        str | None, Option("--memory", metavar="SIZE", help="The memory budget, such as 512MiB.")
    ] = None
    threads: Annotated[
        int | None, Option("--threads", metavar="N", help="Decoding threads. Default: every core.")
    ] = None
    stats: Annotated[
        bool, Option("--stats", help="Afterwards, tell standard error what was read.")
    ] = False

    @contextmanager
    def context(self) -> Iterator[ss.Context]:
        context = ss.Context(memory=self.memory, threads=self.threads)
        self._opened_for_schema = 0
        yield context
        if self.stats:
            sys.stdout.flush()
            opened = context.stats.data_files_opened - self._opened_for_schema
            print(replace(context.stats, data_files_opened=opened), file=sys.stderr)


@dataclass
class Connecting(Running):
    """How to reach a lake, and what to run with."""

    data_path: Annotated[
        str | None,
        Option("--data-path", metavar="FOLDER", help="A lake's data, if not where it records."),
    ] = None
    moved: Annotated[
        bool,
        Option("--moved", help="The lake has moved to --data-path, so writing there is right."),
    ] = False
    metadata_schema: Annotated[
        str | None,
        Option("--metadata-schema", metavar="NAME", help="The schema that holds a lake's catalog."),
    ] = None
    index_dir: Annotated[
        str | None,
        Option("--index-dir", metavar="FOLDER", help="The indexes, if not beside the data."),
    ] = None

    def open_lake(self, address: str, context: ss.Context, *, create: bool = False) -> ss.Lake:
        return ss.Lake(
            address,
            data_path=self.data_path,
            metadata_schema=self.metadata_schema,
            index_dir=self.index_dir,
            create=create,
            moved=self.moved,
            context=context,
        )

    @contextmanager
    def lake(self, address: str) -> Iterator[ss.Lake]:
        with self.context() as context:
            yield self.open_lake(address, context)

    @contextmanager
    def for_new_table(self, address: str, name: str, context: ss.Context) -> Iterator[ss.Lake]:
        """Makes the lake if need be. After an error, nothing that was made for the table stays."""
        lake = self.open_lake(address, context, create=True)
        folder = os.path.join(lake.data_path, *(name if "." in name else f"main.{name}").split("."))
        try:
            with removed_on_error(folder):
                yield lake
        except BaseException:
            with suppress(ss.Error):
                lake._discard()
            raise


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


def moment(option: str, text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise refuse(option, "a time such as '2026-01-31 12:00:00+01:00'", text) from None


def _may_be_table(source: str) -> bool:
    return bool(re.fullmatch(r"[\w.]+", source)) and not os.path.lexists(source)


def catalog_files(source: str) -> list[str]:
    """The file that holds a lake's catalog, if there is one: no output may replace it."""
    path = source.removeprefix("ducklake:").removeprefix("sqlite:").removeprefix("duckdb:")
    path = local_path(path)
    return [path] if is_lake(source) and os.path.isfile(path) else []


@dataclass
class Opening(Connecting):
    """How to open a table."""

    snapshot: Annotated[
        int | None,
        Option("--snapshot", metavar="ID", help="Read this snapshot or version."),
    ] = None
    tag: Annotated[
        str | None,
        Option("--tag", metavar="NAME", help="Read the snapshot that has this tag."),
    ] = None
    at: Annotated[
        str | None,
        Option(
            "--at",
            metavar="TIME",
            help="Read a lake as of a time, such as '2026-01-31 12:00'; by default in UTC.",
        ),
    ] = None
    union_by_name: Annotated[
        bool, Option("--union-by-name", help="Join the columns of all files, not just the first.")
    ] = False

    def wanted_snapshot(self, lake: ss.Lake) -> int | datetime | None:
        if self.tag is not None:
            if self.at is not None or self.snapshot is not None:
                raise ss.ArgumentError("give --tag, --snapshot or --at, but only one")
            if self.tag not in (tags := lake.tags()):
                raise ss.ArgumentError(f"the lake has no tag {self.tag!r}")
            return tags[self.tag]
        if self.at is None:
            return self.snapshot
        if self.snapshot is not None:
            raise ss.ArgumentError("give --snapshot or --at, not both")
        return moment("--at", self.at)

    def table(
        self, sources: list[str], *, every_column: bool = False
    ) -> AbstractContextManager[ss.Table]:
        """`every_column` also looks for the columns that only later files have."""
        if is_lake(sources[0]):
            return self._lake_table(*sources)
        return self._files(sources, self.union_by_name or every_column)

    @contextmanager
    def _lake_table(self, address: str, *names: str) -> Iterator[ss.Table]:
        if len(names) != 1:
            raise ss.ArgumentError(
                "give one table's name after the lake, and quote an address that has spaces; "
                "'skipstone info LAKE' lists the tables"
            )
        if self.union_by_name:
            raise ss.ArgumentError(
                "--union-by-name is not for lakes, whose catalog has the columns"
            )
        with self.lake(address) as lake:
            with ProgressBar("opening"):
                table = lake.table(names[0], snapshot=self.wanted_snapshot(lake))
            yield table

    @contextmanager
    def _files(self, sources: list[str], union_by_name: bool) -> Iterator[ss.Table]:
        for name in ("at", "data_path", "moved", "metadata_schema"):
            if getattr(self, name) is not getattr(Opening, name):
                raise ss.ArgumentError(f"--{name.replace('_', '-')} is only for lakes")
        for source in sources[1:]:
            if re.fullmatch(r"[^/*?[]*[<=>'][^/*?[]*", source) and not os.path.lexists(source):
                raise ss.ArgumentError(f"there is no file {source!r}; a filter follows --where")
        with self.context() as context:
            if len(sources) == 2 and _may_be_table(sources[1]):
                ss.open(sources[0], context=context)  # A catalog is then called what it is.
            with ProgressBar("opening"):
                table = ss.open(
                    sources,
                    version=self.snapshot,
                    tag=self.tag,
                    union_by_name=union_by_name,
                    index_dir=self.index_dir,
                    context=context,
                )
            # Their footers still count, but the query would count the files a second time.
            self._opened_for_schema = context.stats.data_files_opened
            yield table


@dataclass
class Filtering:
    """A filter and its parameters."""

    where: Annotated[
        list[str] | None,
        Option("--where", "-w", metavar="FILTER", help="A SQL condition. If repeated, all apply."),
    ] = None
    param: Annotated[
        list[str] | None,
        Option(
            "--param",
            "-p",
            metavar="NAME=TEXT",
            help="The value of $NAME, read as the type of the column that it is compared with.",
        ),
    ] = None
    param_json: Annotated[
        list[str] | None,
        Option(
            "--param-json",
            metavar="NAME=JSON",
            help="The value of $NAME as JSON, such as a list for IN. NAME=@FILE reads a file.",
        ),
    ] = None

    def apply(self, scan: Callable[..., ss.Scan], **options: Any) -> ss.Scan:
        where, params = self.joined(scan)
        has_sql = where or options.get("order_by") or getattr(options.get("columns"), "computed", 0)
        if params and not has_sql:
            raise ss.ArgumentError("parameters need a --where that uses them")
        return scan(where, params=params, **options)

    def joined(self, scan: Callable[..., ss.Scan]) -> tuple[str | None, dict[str, Any]]:
        """One filter for all the --where, which `scan` checks, and its parameters."""
        filters = self.where or []
        if not all(text.strip() for text in filters):
            raise ss.ArgumentError("--where is empty; leave it out to match every row")
        # Each part must be a filter on its own, or its parentheses could reach into the next.
        params = parameters(self.param, self.param_json)
        if len(filters) > 1:
            for text in filters:
                scan(text, params=params)
            filters = [" AND ".join(f"({text}\n)" for text in filters)]
        return filters[0] if filters else None, params


def parameters(as_text: list[str] | None, as_json: list[str] | None) -> dict[str, Any]:
    """The values that --param and --param-json give."""
    pairs: list[tuple[str, Any]] = [assignment("--param", text) for text in as_text or []]
    for given in as_json or []:
        name, text = assignment("--param-json", given)
        pairs.append((name, _json_value(name, text)))
    params: dict[str, Any] = {}
    for name, value in pairs:
        if name in params:
            raise ss.ArgumentError(f"parameter ${name} is given twice")
        params[name] = value
    return params


def assignment(option: str, text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise ss.ArgumentError(f"{option} takes NAME=VALUE, not {text!r}")
    return name.removeprefix("$"), value


def _json_value(name: str, text: str) -> Any:
    document = Path(local_path(text[1:])).read_bytes() if text.startswith("@") else text
    try:
        return json.loads(document, parse_float=Decimal)
    except (ValueError, RecursionError) as error:
        raise ss.ArgumentError(f"the value of ${name} is not JSON: {error}") from None
