"""A DuckLake: tables of Parquet files, with their history in a SQL catalog."""

import datetime
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, Never

import pyarrow as pa

from . import _arguments, _core, _html, _other_words, _rows, _text, _writing
from .context import Context, StorageOptions, default_context, or_default
from .errors import ArgumentError, Error
from .reports import ExpireResult
from .table import Table

_QUOTED_PART = re.compile(rb'(?<![^.])"((?:[^"]|"")+)"(?![^.])')


class Lake(_other_words.Advising):
    """A DuckLake catalog. Each method asks it anew, and no connection stays open.

    Wherever a `snapshot` is optional, the default is the newest. It is an id, or a datetime for the
    last snapshot made at or before then; a datetime without a zone is in UTC.

    Safe to share between threads and to use in a forked child. It pickles without its password.

    Args:
        address: "ducklake:sqlite:FILE", "ducklake:postgres:DSN", or "ducklake:FILE" or a path for
            a SQLite or DuckDB file. A DuckDB file needs the duckdb package.
        data_path: The folder of the data files. Default: the one that the catalog records. Any
            other serves reads and indexing only, unless `moved` is given.
        metadata_schema: The schema that holds the catalog, if it is not the default one.
        index_dir: The folder of the tables' indexes. Default: beside each table's data.
        create: Make the lake unless it is there. A new catalog that is named only by its file is
            SQLite, and its data goes by default into a folder beside it.
        moved: The catalog, or the data at `data_path`, has moved and is no copy. The first write
            records the new places in the catalog, for all readers.
        storage_options: How to reach an object store, in place of the context's options.
        context: The threads, memory budget and caches to use. Default: the shared ones.
    """

    _ADVICE = _other_words.LAKE
    # Python would otherwise iterate by asking for the tables 0, 1 and so on.
    __iter__ = None

    def __init__(
        self,
        address: str | os.PathLike[str],
        *,
        data_path: str | os.PathLike[str] | None = None,
        metadata_schema: str | None = None,
        index_dir: str | os.PathLike[str] | None = None,
        create: bool = False,
        moved: bool = False,
        storage_options: StorageOptions | None = None,
        context: Context | None = None,
    ) -> None:
        self._context = or_default(context, storage_options)
        self._core = _core.Lake.open(
            _arguments.address(address),
            b"" if data_path is None else _arguments.path("data_path", data_path),
            b"" if metadata_schema is None else _arguments.text("metadata_schema", metadata_schema),
            b"" if index_dir is None else _arguments.path("index_dir", index_dir),
            _arguments.flag("create", create),
            _arguments.flag("moved", moved),
            self._context._core,
        )

    @property
    def address(self) -> str:
        """The catalog's address, without credentials."""
        return self._core.address()

    @property
    def data_path(self) -> str:
        """The folder of the data files."""
        return self._core.data_path()

    @property
    def context(self) -> Context:
        """The threads, memory budget and caches that its tables use."""
        return self._context

    def tables(self, *, snapshot: int | datetime.datetime | None = None) -> list[str]:
        """The names, in order. Those outside the schema `main` are "SCHEMA.TABLE"."""
        return self._core.tables(self._snapshot_id(snapshot))

    def table(
        self,
        name: str,
        *,
        snapshot: int | datetime.datetime | None = None,
        tag: str | None = None,
        **unknown: Never,
    ) -> Table:
        """A handle on the table as it is at `snapshot`, or at the one that `tag` names."""
        _other_words.refuse_options("table", unknown)
        if tag is not None:
            if snapshot is not None:
                raise ArgumentError("give a snapshot or a tag, not both")
            snapshot = self._core.snapshot_of_tag(_arguments.text("tag", tag))
        core = self._core.table(_arguments.text("name", name), self._snapshot_id(snapshot))
        return Table(core, self._context)

    def __getitem__(self, name: str) -> Table:
        return self.table(name)

    def __contains__(self, name: str) -> bool:
        """Names ignore ASCII case, and may be quoted or start with `main.`, as in `table()`."""
        known = {each.encode(errors="surrogateescape").lower() for each in self.tables()}
        wanted = _arguments.text("name", name).lower()
        if wanted in known or wanted.removeprefix(b"main.") in known:
            return True
        plain = _QUOTED_PART.sub(lambda part: part[1].replace(b'""', b'"'), wanted)
        return plain in known or plain.removeprefix(b"main.") in known

    def create_tag(self, name: str, snapshot: int | datetime.datetime | None = None) -> int:
        """Names a snapshot, which `expire()` then keeps, and returns its id."""
        return self._core.create_tag(_arguments.text("name", name), self._snapshot_id(snapshot))

    def tags(self) -> dict[str, int]:
        """Each tag's snapshot, by name."""
        return self._core.tags()

    def drop_tag(self, name: str) -> None:
        """Forgets the name, so that its snapshot can expire."""
        self._core.drop_tag(_arguments.text("name", name))

    def snapshots(self) -> pa.Table:
        """The snapshots that have not expired, oldest first, with their times and changes."""
        return self._core.snapshots()

    def create_table(
        self,
        name: str,
        schema_or_data: Any,
        *,
        partition_by: str | Iterable[str] | None = None,
        sort_by: str | Iterable[str] | None = None,
        layout: _writing.Layout = "lookup",
        protect_row_ids: bool = True,
        where: str | None = None,
        params: Mapping[str, Any] | None = None,
        unique_by: str | Iterable[str] | None = None,
        files: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None = None,
        commit_id: str | None = None,
        message: str | None = None,
        **unknown: Never,
    ) -> Table:
        """Makes a table, in one snapshot together with any rows.

        Args:
            name: "TABLE", or "SCHEMA.TABLE", which also makes the schema if it is new. A part in
                double quotes may hold a dot.
            schema_or_data: A pyarrow.Schema, or data as for `Table.append()`.
            partition_by: Each is "COLUMN", "year(COLUMN)", "month(COLUMN)", "day(COLUMN)",
                "hour(COLUMN)" or "bucket(N, COLUMN)".
            sort_by: Each is such as "ts" or "ts DESC NULLS FIRST".
            layout: "compact" gives smaller files and slower lookups.
            protect_row_ids: As `Table.protect_row_ids()`.
            where: Refuse data with a row that does not match, as `Table.overwrite()` does.
            params: The values of its parameters.
            unique_by: Refuse data in which this key is repeated or null, as `Table.merge()` does.
            files: With a schema: Parquet files to add, as `Table.register_files()` does.
            commit_id: If a call with this id has made the table, that table is returned.
            message: The snapshot's commit message.
        """
        _other_words.refuse_options("create_table", unknown)
        data = schema_or_data
        if files is not None and (unique_by is not None or not isinstance(data, pa.Schema)):
            raise ArgumentError("files goes with a schema, and not with data or unique_by")
        if where is not None and (files is not None or unique_by is not None):
            raise ArgumentError("give where, unique_by or files, but only one")
        matching = () if where is None else _writing.replaced(where, params)
        if isinstance(data, pa.Schema):
            data = pa.RecordBatchReader.from_batches(data, [])
        with _rows.stream(data) as rows:
            core = _core.create_table(
                self._core,
                _arguments.text("name", name),
                rows,
                _writing.names("partition_by", partition_by),
                _writing.names("sort_by", sort_by),
                _arguments.choice("layout", layout, _core.Layout),
                _arguments.flag("protect_row_ids", protect_row_ids),
                _writing.names("unique_by", unique_by),
                [] if files is None else _arguments.paths(files),
                _writing.options(commit_id, message),
                *matching,
            )
        return Table(core, self._context)

    def drop_table(
        self, name: str, *, commit_id: str | None = None, message: str | None = None
    ) -> int:
        """Returns the new snapshot. The table's files stay until its snapshots expire."""
        write = _writing.options(commit_id, message)
        return _core.drop_table(self._core, _arguments.text("name", name), write)

    def expire(
        self,
        *,
        older_than: datetime.timedelta | str | None = None,
        grace: datetime.timedelta | str | None = None,
        dry_run: bool = False,
        delete_external: bool = False,
        delete_orphans: bool = False,
    ) -> ExpireResult:
        """Removes old snapshots of all tables, and deletes the files that nothing needs any more.

        A period is a timedelta, or text such as "30d", in s, m (minutes), h, d or w.

        Args:
            older_than: Keep what is needed to read the lake as it was at any time in this period.
                Default: the lake's option `expire_older_than`, or else 7 days.
            grace: A file stays for this long after it was found to be unneeded, for the sake of
                running scans. A later call deletes it. Default: the lake's option
                `delete_older_than`, or else one day.
            dry_run: Change nothing, and report what would happen.
            delete_external: Also delete registered files outside the data path.
            delete_orphans: Also delete what this lake's crashed writers left in the data path.
        """
        fields = _core.expire(
            self._core,
            None if older_than is None else _writing.micros("older_than", older_than),
            None if grace is None else _writing.micros("grace", grace),
            _arguments.flag("dry_run", dry_run),
            _arguments.flag("delete_external", delete_external),
            _arguments.flag("delete_orphans", delete_orphans),
        )
        return ExpireResult(**fields)

    def _discard(self) -> None:
        """Removes the lake if this handle created it and nothing has been committed since."""
        self._core.discard()

    def _snapshot_id(self, snapshot: int | datetime.datetime | None) -> int | None:
        if snapshot is None:
            return None
        number, is_time = _writing.moment("snapshot", snapshot)
        return self._core.snapshot_at(number) if is_time else number

    def __getstate__(self) -> bytes:
        return self._core.serialize()

    def __setstate__(self, data: Any) -> None:
        self._context = default_context()
        self._core = _core.Lake.deserialize(data, self._context._core)

    def __repr__(self) -> str:
        return f"<skipstone.Lake {_text.printable(self.address)}>"

    def _repr_html_(self) -> str:
        try:
            return _html.lake(self.address, self.tables())
        except Error as error:
            return _html.lake(self.address, [], str(error))
