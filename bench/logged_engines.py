"""Each engine as it answers one query on a Delta or Iceberg table, in a new process.

Engines are imported in their functions, so that a process loads only the one that it times.
"""

import importlib.resources
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa


@dataclass(frozen=True)
class Query:
    format: str
    source: str  # A Delta table's folder, or an Iceberg table's metadata file.
    ids: range | None = None
    counts: bool = False

    @property
    def where(self) -> str | None:
        return self.ids and f"id >= {self.ids.start} AND id < {self.ids.stop}"

    def sql(self, table: str) -> str:
        shown = "count(*)" if self.counts else "*"
        return f"SELECT {shown} FROM {table} WHERE {self.where or 'true'}"

    def answer(self, rows: pa.Table) -> pa.Table | int:
        return rows[0][0].as_py() if self.counts else rows


Engine = Callable[[Query], Any]


def ours() -> Engine:
    import skipstone as ss

    def run(query: Query) -> Any:
        scan = ss.open(query.source).scan(query.where)
        return scan.count() if query.counts else scan.to_arrow()

    return run


def duckdb(*extensions: str) -> Engine:
    import duckdb

    settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    connection = duckdb.connect(config=settings | {"threads": len(os.sched_getaffinity(0))})
    connection.execute("SET enable_progress_bar = false; SET preserve_insertion_order = false")
    for name in extensions:
        folder = importlib.resources.files(f"duckdb_extension_{name}") / "extensions"
        connection.load_extension(str(folder / f"v{duckdb.__version__}/{name}.duckdb_extension"))

    def run(query: Query) -> Any:
        sql = query.sql(f"{query.format}_scan(?)")
        return query.answer(connection.execute(sql, [query.source]).to_arrow_table())

    return run


def polars(*modules: str) -> Engine:
    import polars as pl

    for name in modules:
        importlib.import_module(name)

    def run(query: Query) -> Any:
        frame = getattr(pl, f"scan_{query.format}")(query.source)
        if query.ids:
            frame = frame.filter(pl.col("id") >= query.ids.start, pl.col("id") < query.ids.stop)
        return frame.select(pl.len()).collect().item() if query.counts else frame.collect()

    return run


def deltalake() -> Engine:
    from deltalake import DeltaTable, QueryBuilder

    def run(query: Query) -> Any:
        rows = QueryBuilder().register("t", DeltaTable(query.source)).execute(query.sql("t"))
        return query.answer(pa.table(rows))

    return run


def pyiceberg() -> Engine:
    importlib.import_module("pyiceberg.io.pyarrow")
    from pyiceberg.table import StaticTable

    def run(query: Query) -> Any:
        scan = StaticTable.from_metadata(query.source).scan(query.where or "true")
        return scan.count() if query.counts else scan.to_arrow()

    return run
