"""A handle on a table: the way in to scans and row lookups."""

import datetime
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Never, SupportsIndex, TypeAlias

import pyarrow as pa

from . import (
    _arguments,
    _arrow,
    _core,
    _extras,
    _filter,
    _html,
    _iceberg,
    _other_words,
    _row_ids,
    _saved_ids,
    _text,
    _writing,
)
from ._arguments import AnyPath
from ._table.alterations import Alterations
from ._table.indexes import Indexes
from ._table.upkeep import Upkeep
from ._table.writes import Writes
from .context import Context, StorageOptions, default_context, or_default
from .errors import ArgumentError
from .expressions import Columns, encode_columns
from .gather import Gather, Lookup
from .loader import Loader
from .reports import IndexCoverage, TableInfo
from .scan import Scan
from .shards import Shards

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation
    from polars import LazyFrame
    from pyarrow.compute import Expression

_Decoder: TypeAlias = Literal["tuned", "libparquet"]


class Table(Indexes, Writes, Alterations, Upkeep, _other_words.Advising):
    """One listing of Parquet files, or one version of a DuckLake, Lance, Delta or Iceberg table.

    It moves on only by its own writes and by `refresh()`. Each write is one snapshot, or changes
    nothing. Safe to share between threads and to use in a forked child. It pickles with its list of
    files but no password, and is unpickled into the default context.

    Every write takes a `message` for its snapshot, and a `commit_id`: if a write with that id has
    landed in the table before, it does nothing, and its result is `already_committed`.
    """

    _ADVICE = _other_words.TABLE

    def __init__(self, core: _core.Table, context: Context) -> None:
        super().__init__(core)
        self._context = context
        # Set where only a catalog that the engine does not know can tell what is current.
        self._reopen: Callable[[], Table] | None = None

    @property
    def format(self) -> str:
        """What holds the table: "parquet", "ducklake", "lance", "delta" or "iceberg"."""
        return self._core.format()

    @property
    def schema(self) -> pa.Schema:
        """The real columns, without `rowid`, `snapshot_id` and `filename`."""
        return _arrow.import_schema(self._core.schema())

    @property
    def columns(self) -> list[str]:
        """The names of the real columns."""
        return self.schema.names

    @property
    def files(self) -> list[str]:
        """The paths of the data files, as the `filename` column gives them."""
        return self._core.files()

    @property
    def snapshot_id(self) -> int | None:
        """The snapshot or version that this handle sees, or None for Parquet files."""
        return self._core.snapshot_id()

    @property
    def listing_id(self) -> str | None:
        """Stands for the files that row ids count over, if they are positions, or else is None.

        A `rowid` column carries it in its field's metadata, and `take()` checks it.
        """
        return self._core.listing_id()

    @property
    def context(self) -> Context:
        """The threads, memory budget and caches that it uses. Its `stats` count what was read."""
        return self._context

    def scan(
        self,
        where: "str | Expression | None" = None,
        *,
        params: Mapping[str, Any] | None = None,
        columns: Columns = None,
        limit: int | None = None,
        order_by: str | list[str] | None = None,
        ordered: bool = False,
        skip: bool = True,
        decoder: _Decoder = "tuned",
        **unknown: Never,
    ) -> Scan:
        """Checks a query against the schema, and reads nothing yet.

        Args:
            where: A SQL condition with DuckDB's meaning, or an Arrow expression with Arrow's.
            params: The value of each `$name` in the SQL of this scan. A list, set or array serves
                after IN, and as a vector.
            columns: Columns, struct fields such as "s.x", `rowid`, `filename` or a lake's
                `snapshot_id`. Default: every real column, as "*" among them stands for. A dict
                computes each column by SQL, as in {"id": "id", "total": "price * quantity"}. It
                may also end a list, as in ["*", {"total": "price * quantity"}].
            limit: Return any `limit` matching rows, or the first ones if there is an order.
            order_by: Such as "ts DESC, lower(name)", or a list of such keys. Nulls come last unless
                NULLS FIRST is given.
            ordered: Return rows in file order. Otherwise the order is unspecified.
            skip: False ignores all evidence, and reads and tests every row.
            decoder: "libparquet" decodes with Arrow's slower reference reader.
        """
        _other_words.refuse_options("scan", unknown)
        options = _scan_options(where, params, columns, limit, ordered, skip, decoder, order_by)
        return Scan(self._core.scan(options), self._context)

    def head(self, n: int = 5, *, columns: Columns = None) -> pa.Table:
        """The first `n` rows in file order. `columns` is as in `scan()`."""
        limit = _arguments.integer("n", n, least=0)
        return self.scan(columns=columns, limit=limit, ordered=True).to_arrow()

    def count(
        self,
        where: "str | Expression | None" = None,
        *,
        params: Mapping[str, Any] | None = None,
        progress: bool = False,
        **unknown: Never,
    ) -> int:
        """Short for `scan(where).count()`. `len(table)` counts all rows."""
        _other_words.refuse_options("count", unknown)
        return self.scan(where, params=params).count(progress=progress)

    def to_arrow(
        self, *, columns: Columns = None, progress: bool = False, **unknown: Never
    ) -> pa.Table:
        """Every row, in file order. The memory budget does not limit the result."""
        _other_words.refuse_options("to_arrow", unknown)
        return self.scan(columns=columns, ordered=True).to_arrow(progress=progress)

    def to_pandas(
        self, *, columns: Columns = None, progress: bool = False, **unknown: Never
    ) -> Any:
        """Every row, in file order, as `Scan.to_pandas()` gives them."""
        _other_words.refuse_options("to_pandas", unknown)
        return self.scan(columns=columns, ordered=True).to_pandas(progress=progress)

    def changes(
        self,
        start: int | datetime.datetime,
        end: int | datetime.datetime | None = None,
        where: "str | Expression | None" = None,
        *,
        params: Mapping[str, Any] | None = None,
        columns: Columns = None,
        limit: int | None = None,
        include_moved: bool = True,
        skip: bool = True,
    ) -> Scan:
        """A scan of what a range of a lake's snapshots inserted, deleted and updated.

        Its columns are `snapshot_id`, `rowid` and `change_type`, then the table's at `end`.
        The rows come in snapshot order, deletions first, so applying them in turn yields the table.
        The other arguments are as in `scan()`.

        Args:
            start: The first snapshot, or a time for the first one made at or after it. The scan is
                empty if that is the one after `end`.
            end: The last snapshot, or a time as in `Lake.table()`. Default: the handle's.
            include_moved: False leaves out the rows that a rewrite only moved to another file.
        """
        first = _writing.moment("start", start)
        last = _writing.moment("end", (self.snapshot_id or 0) if end is None else end)
        options = _scan_options(where, params, columns, limit, False, skip, "tuned")
        moved = _arguments.flag("include_moved", include_moved)
        return Scan(self._core.changes(first, last, options, moved), self._context)

    def take(
        self,
        row_ids: SupportsIndex | Iterable[Any] | pa.Table | pa.RecordBatch | Scan,
        *,
        columns: Iterable[str] | None = None,
        missing: Literal["error", "skip", "null"] = "error",
        listing_id: str | None = None,
        decoder: _Decoder = "tuned",
        **unknown: Never,
    ) -> pa.Table:
        """The rows with these ids, in the order asked and as often as asked.

        In a directory a row's id is its position over the files in path order, so it holds only
        as long as the listing does. In a lake it stays with its row; see `protect_row_ids()`.

        Args:
            row_ids: One id; or integers, in a list or in a numpy, Arrow, pandas or Polars array; or
                a scan, an Arrow table or a data frame with a `rowid` column. The first two bring
                their `listing_id` with them.
            columns: As in `scan()`.
            missing: For an id that names no row: raise RowIdError, leave it out, or give nulls.
            listing_id: The one that the ids were saved under. RowIdError if they no longer hold.
            decoder: As in `scan()`.
        """
        _other_words.refuse_options("take", unknown)
        ids, carried = _saved_ids.unwrap(row_ids)
        listing = carried if listing_id is None else listing_id
        return self._core.take(
            _row_ids.pack(ids),
            _arguments.column_names(columns),
            _arguments.choice("missing", missing, _core.Missing),
            _arguments.choice("decoder", decoder, _core.Decoder),
            None if listing is None else _arguments.text("listing_id", listing),
        )

    def to_duckdb(
        self,
        connection: "DuckDBPyConnection | None" = None,
        *,
        columns: Iterable[str] | None = None,
    ) -> "DuckDBPyRelation":
        """A lazy relation whose queries push their filters and columns down.

        Like a scan, it keeps the state that the handle has now.

        Args:
            connection: Default: DuckDB's default connection.
            columns: Whole columns, `rowid`, `filename` or `snapshot_id`. Default: the real columns.
        """
        _extras.require("duckdb", "duckdb")
        from ._hosts.duckdb import relation

        return relation(self, connection, columns)

    def to_polars(self, *, columns: Iterable[str] | None = None) -> "LazyFrame":
        """A LazyFrame in file order that pushes filters, columns and limits down.

        Like a scan, it keeps the state that the handle has now. `columns` is as in `to_duckdb()`.
        """
        _extras.require("polars", "polars")
        from ._hosts.polars import lazy_frame

        return lazy_frame(self, columns)

    def shards(self, column: str) -> Shards:
        """The files grouped by their one value, or their one bucket, of `column`.

        The result is false, and gives the reason, unless every file is proven to have just one.
        """
        return Shards._from(_core.shards(self._core, _arguments.text("column", column)))

    def gather(
        self,
        columns: Iterable[str] | None = None,
        *,
        where: "str | Expression | None" = None,
        params: Mapping[str, Any] | None = None,
        lookup: Lookup = "auto",
        expected_rows: int = 0,
    ) -> Gather:
        """For many takes of the same columns: it switches to one scan when that is cheaper.

        Args:
            columns: As in `scan()`.
            where: Rows that do not match are left out of each take.
            params: As in `scan()`.
            lookup: "take" never scans, and "scan" does at once if the memory budget allows.
            expected_rows: How many ids will come in all, if known. It can then switch sooner.
        """
        core = _core.Gather.make(
            self._core,
            _arguments.column_names(columns),
            _filter.encode(where, params),
            _arguments.choice("lookup", lookup, _core.Lookup),
            _arguments.integer("expected_rows", expected_rows, least=0),
        )
        return Gather(core)

    def loader(
        self,
        columns: Columns = None,
        where: "str | Expression | None" = None,
        *,
        params: Mapping[str, Any] | None = None,
        batch_size: int = 256,
        shuffle: bool = True,
        seed: int = 0,
        rank: int = 0,
        world_size: int = 1,
        **unknown: Never,
    ) -> Loader:
        """Record batches for training: in an epoch, each matching row is in one batch of one rank.

        It finds the rows at once, and reads their columns as it is iterated.

        Args:
            columns: As in `scan()`, and so are `where` and `params`.
            batch_size: The rows in a batch. An epoch's last batch or two may have fewer.
            shuffle: Draw each batch from the whole table. `seed` and the epoch fix the order.
            rank: Which of `world_size` processes this is. All get equally many batches.
        """
        _other_words.refuse_options("loader", unknown)
        core = _core.Loader.make(
            self.scan(where, params=params, columns=columns)._core,
            _arguments.integer("batch_size", batch_size, least=1),
            _arguments.flag("shuffle", shuffle),
            _arguments.integer("seed", seed, least=0),
            _arguments.integer("rank", rank, least=0),
            _arguments.integer("world_size", world_size, least=1),
        )
        return Loader(core)

    def info(self) -> TableInfo:
        """The table's size and layout. Reads every footer."""
        fields = self._core.info()
        fields["coverage"] = [IndexCoverage(**item) for item in fields["coverage"]]
        return TableInfo(**fields)

    def refresh(self) -> None:
        """Moves on to the present files and keeps the caches. Scans made earlier do not move."""
        if self._reopen is None:
            self._core.refresh()
        else:
            self._core = self._reopen()._core

    def _pinned(self) -> "Table":
        """A handle on the same state, which this one's refreshes and writes do not move."""
        return Table(self._core.pinned(), self._context)

    def __reduce__(self) -> tuple[Any, tuple[bytes]]:
        return _unpickle, (self._core.serialize(),)

    def __len__(self) -> int:
        return self.count()

    def __bool__(self) -> bool:
        """A handle is true even without rows, so `if table:` reads nothing."""
        return True

    def _extent(self) -> str:
        at = "" if self.snapshot_id is None else f" at snapshot {self.snapshot_id}"
        return f"of {_text.counted(len(self.files), 'file')}{at}"

    def __repr__(self) -> str:
        return f"<skipstone.Table {self._extent()}: {_text.column_list(self.schema)}>"

    def _repr_html_(self) -> str:
        hint = "head() gives its first rows, len() their number, and info() its layout."
        return _html.columns("Table", f"{self._extent()} ({self.format})", self.schema, hint)


def _scan_options(
    where: "str | Expression | None",
    params: Mapping[str, Any] | None,
    columns: Columns,
    limit: int | None,
    ordered: bool,
    skip: bool,
    decoder: _Decoder,
    order_by: str | list[str] | None = None,
) -> "_core._ScanOptions":
    if isinstance(order_by, list | tuple):
        if not all(isinstance(key, str) for key in order_by):
            raise _arguments.refuse("order_by", 'SQL, such as ["ts DESC", "id"]', order_by)
        order_by = "\n, ".join(order_by)  # A key may end in a comment.
    if order_by == "":
        raise _arguments.refuse("order_by", "one or more columns", order_by)
    names, computed = encode_columns(columns)
    if params and not (isinstance(where, str) or computed or order_by):
        raise ArgumentError('params= needs SQL that may use it; for aggregates, give where="true"')
    return (
        _filter.encode(where, params),
        names,
        None if limit is None else _arguments.integer("limit", limit, least=0),
        _arguments.flag("ordered", ordered),
        _arguments.flag("skip", skip),
        _arguments.choice("decoder", decoder, _core.Decoder),
        b"" if order_by is None else _arguments.text("order_by", order_by),
        computed,
    )


def _unpickle(data: bytes) -> Table:
    context = default_context()
    return Table(_core.Table.deserialize(data, context._core), context)


def open(
    source: AnyPath | Iterable[AnyPath] | _iceberg.CatalogTable,
    *,
    version: int | None = None,
    tag: str | None = None,
    schema: pa.Schema | None = None,
    union_by_name: bool = False,
    index_dir: AnyPath | None = None,
    storage_options: StorageOptions | None = None,
    context: Context | None = None,
) -> Table:
    """Opens Parquet files, or a Lance, Delta or Iceberg table.

    Among Parquet files, directories named `key=value` become columns.

    Args:
        source: A file, a directory, a glob, or a list of those. Each may start with `~`, or be
            an s3:// or file:// URI. Or else one table's folder, an Iceberg metadata file, or a
            pyiceberg table. The data files of such a table, or of a DuckLake, are refused.
        version: Which version of a table, or id of an Iceberg snapshot. Default: the current one.
        tag: The same, by the name of a tag or of an Iceberg branch.
        schema: The table's columns. Default: the first file's, and the partition columns.
        union_by_name: Read every footer, and join the columns of all the files.
        index_dir: The folder of this table's indexes. Default: `_skipstone/NAME` beside its folder.
        storage_options: How to reach an object store, in place of the context's options.
        context: The threads, memory budget and caches to use. Default: the shared ones.
    """
    if schema is not None and not hasattr(schema, "__arrow_c_schema__"):
        raise _arguments.refuse("schema", "a pyarrow.Schema", schema)
    if _iceberg.is_table(source) and context is None and storage_options is None:
        storage_options = _iceberg.storage_options(source)
    context = or_default(context, storage_options)
    union = _arguments.flag("union_by_name", union_by_name)
    folder = b"" if index_dir is None else _arguments.path("index_dir", index_dir)
    number = None if version is None else _arguments.integer("version", version, least=0)
    name = None if tag is None else _arguments.text("tag", tag)
    paths = _arguments.paths(
        _iceberg.metadata_file(source) if _iceberg.is_table(source) else source
    )
    core = _core.Table.open(paths, schema, union, folder, context._core, number, name)
    table = Table(core, context)
    if _iceberg.is_table(source):
        branch = tag if tag is not None and _iceberg.is_branch(source, tag) else None
        table._reopen = lambda: open(
            _iceberg.refreshed(source), tag=branch, index_dir=index_dir, context=context
        )
    return table
