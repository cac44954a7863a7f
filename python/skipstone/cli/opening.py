"""The options that say how to reach a lake or a table, and opening it by them."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated

from typer import Option

import skipstone as ss

from .._arguments import is_lake, refuse
from .._local_path import local_path
from .._progress import ProgressBar
from .new_folders import removed_on_error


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
        Option("--moved", help="The catalog, or the data at --data-path, has moved for good."),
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
