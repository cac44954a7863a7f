"""Each engine as it answers one query in a new process. See `Fresh`.

Engines are imported in their functions, so that a process loads only the one that it times. Peers
may connect before the clock starts.
"""

import os
import pickle
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

_THREADS = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Query:
    """A scan of one table, or its aggregates."""

    folder: Path
    where: str | None = None
    columns: tuple[str, ...] = ()  # Or else all.
    aggregates: Mapping[str, str] = field(default_factory=dict)  # Grouped by the columns.
    polars: bytes = b""  # A pickle of the filter and the aggregates, as expressions.

    def sql(self, reader: str = "{}") -> str:
        """`reader` is the engine's way to name files."""
        shown = [*self.columns, *(f"{sql} AS {name}" for name, sql in self.aggregates.items())]
        source = reader.format(_files(self.folder))
        text = f"SELECT {', '.join(shown) or '*'} FROM {source} WHERE {self.where or 'true'}"
        return f"{text} GROUP BY {', '.join(self.columns)}" if self.aggregates else text


@dataclass(frozen=True)
class Statement:
    """A whole query for DuckDB."""

    sql: str
    tables: Mapping[str, Path]


def _files(folder: Path) -> str:
    return "'" + str(folder / "*.parquet").replace("'", "''") + "'"


def ours() -> Callable[[Query], Any]:
    import skipstone as ss

    def answer(query: Query) -> Any:
        table = ss.open(query.folder)
        if query.aggregates:
            return table.scan(query.where).aggregate(query.aggregates, group_by=query.columns)
        return table.scan(query.where, columns=query.columns or None).to_arrow()

    return answer


def ours_by_pool(*, slabs: bool, after: Query | None) -> Callable[[Query], Any]:
    """With its own pool for buffers or with Arrow's, and perhaps two seconds `after` a query."""
    if not slabs:
        os.environ["ARROW_DEFAULT_MEMORY_POOL"] = pa.default_memory_pool().backend_name
    answer = ours()
    if after:
        answer(after)
        time.sleep(2)
    return answer


def ours_indexed(folder: Path, index_dir: Path) -> Callable[[str], Any]:
    import skipstone as ss

    return lambda where: ss.open(folder, index_dir=index_dir).scan(where).to_arrow()


def lance(folder: Path) -> Callable[[str], Any]:
    import lance

    return lambda where: lance.dataset(folder).to_table(filter=where)


def _connect() -> Any:
    import duckdb

    settings = {"autoinstall_known_extensions": False, "preserve_insertion_order": False}
    connection = duckdb.connect(config=settings | {"threads": _THREADS})
    connection.execute("SET enable_progress_bar = false; SET enable_external_file_cache = false")
    connection.sql("SELECT 1").to_arrow_table()  # It imports more on its first result.
    return connection


def duckdb(*, into_table: bool) -> Callable[[Query], Any]:
    connection = _connect()

    def answer(query: Query) -> Any:
        if not into_table:
            return connection.sql(query.sql()).to_arrow_table()
        connection.execute(f"CREATE TEMP TABLE result AS {query.sql()}")
        return lambda: connection.sql("FROM result").to_arrow_table()

    return answer


def duckdb_statement(*, fed: bool) -> Callable[[Statement], Any]:
    """DuckDB reads the files itself, or is `fed` by Skipstone."""
    if fed:
        import skipstone as ss
        import skipstone._hosts.duckdb
    connection = _connect()

    def answer(statement: Statement) -> Any:
        for name, folder in statement.tables.items():
            if fed:
                ss.open(folder).to_duckdb(connection).create_view(name)
            else:
                connection.execute(f"CREATE VIEW {name} AS FROM {_files(folder)}")
        return connection.sql(statement.sql).to_arrow_table()

    return answer


def polars(engine: Any, parallel: Any) -> Callable[[Query], Any]:
    import polars as pl

    def answer(query: Query) -> Any:
        where, aggregates = pickle.loads(query.polars)
        frame = pl.scan_parquet(query.folder / "*.parquet", parallel=parallel)
        if where is not None:
            frame = frame.filter(where)
        if aggregates:
            return frame.group_by(query.columns).agg(**aggregates).collect(engine=engine)
        return frame.select(query.columns or pl.all()).collect(engine=engine)

    return answer


def datafusion() -> Callable[[Query], Any]:
    from datafusion import SessionConfig, SessionContext

    config = SessionConfig().with_target_partitions(_THREADS)
    for name in ["execution.parquet.pushdown_filters", "execution.parquet.reorder_filters"]:
        config = config.set(f"datafusion.{name}", "true")
    config = config.set("datafusion.sql_parser.parse_float_as_decimal", "true")
    context = SessionContext(config)

    def answer(query: Query) -> Any:
        context.register_parquet("files", str(query.folder))
        return context.sql(query.sql("files")).to_arrow_table()

    return answer


def chdb() -> Callable[[Query], Any]:
    from chdb.session import Session

    session = Session()
    session.query(f"SET max_threads = {_THREADS}, output_format_arrow_compression_method = 'none'")

    def answer(query: Query) -> Any:
        result = session.query(query.sql("file({}, Parquet)"), "Arrow")
        return lambda: pa.ipc.open_file(result.bytes()).read_all()

    return answer
