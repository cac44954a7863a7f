"""Skipstone, DuckDB, Polars and pyarrow.dataset on one folder of Parquet files.

Each peer appears once for each of its settings that can be the fastest.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

import skipstone as ss

from .harness import OURS, Contender, connect_duckdb


@dataclass
class Where:
    """One filter, in each engine's own terms."""

    sql: str
    polars: pl.Expr
    arrow: pc.Expression

    @staticmethod
    def of(sql: str, build: Callable[[Callable[[str], Any]], Any]) -> "Where":
        return Where(sql, build(pl.col), build(pc.field))


def between(column: str, low: int, count: int) -> Where:
    sql = f"{column} >= {low} AND {column} < {low + count}"
    return Where.of(sql, lambda c: (c(column) >= low) & (c(column) < low + count))


class Engines:
    """Warm engines hold their handles and cache metadata. Cold ones start anew on every call."""

    def __init__(self, folder: Path, *, warm: bool, index_dir: Path | None = None) -> None:
        self._index_dir = index_dir
        self._folder = folder
        self._duckdb = connect_duckdb(
            parquet_metadata_cache=warm,
            enable_external_file_cache=warm,
            preserve_insertion_order=False,
        )
        self._glob = str(folder / "*.parquet")
        self._warm = warm
        self._held: dict[str, Any] = {}

    def _handle(self, name: str, make: Callable[[], Any]) -> Any:
        if not self._warm:
            return make()
        if name not in self._held:
            self._held[name] = make()
        return self._held[name]

    def table(self) -> ss.Table:
        return self._handle(
            "ours", lambda: ss.open(self._folder, index_dir=self._index_dir, context=ss.Context())
        )

    def frame(self, parallel: Any = "auto") -> pl.LazyFrame:
        return self._handle(parallel, lambda: pl.scan_parquet(self._glob, parallel=parallel))

    def dataset(self) -> ds.Dataset:
        def make() -> ds.Dataset:
            dataset = ds.dataset(self._folder, format="parquet")
            if self._warm:
                for fragment in dataset.get_fragments():
                    fragment.ensure_complete_metadata()
            return dataset

        return self._handle("arrow", make)

    def sql(self, columns: str, where: Where | None, tail: str = "") -> str:
        source = "'" + self._glob.replace("'", "''") + "'"
        return f"SELECT {columns} FROM {source} WHERE {where.sql if where else 'true'} {tail}"

    def duckdb_to_arrow(self, query: str) -> pa.Table:
        return self._duckdb.execute(query).to_arrow_table()

    def duckdb_to_table(self, query: str) -> Callable[[], pa.Table]:
        self._duckdb.execute(f"CREATE TEMP TABLE result AS {query}")

        def fetch() -> pa.Table:
            result = self.duckdb_to_arrow("FROM result")
            self._duckdb.execute("DROP TABLE result")
            return result

        return fetch

    def scans(
        self, columns: list[str] | None = None, *, limit: int | None = None
    ) -> dict[str, Contender]:
        """Each takes a Where, or None for all rows."""
        listed = ", ".join(columns or ["*"])
        tail = "" if limit is None else f"LIMIT {limit}"

        def ours(where: Where | None) -> pa.Table:
            sql = where and where.sql
            return self.table().scan(where=sql, columns=columns, limit=limit).to_arrow()

        def polars(parallel: str, engine: Any, where: Where | None) -> pl.DataFrame:
            frame = self.frame(parallel).filter(where.polars) if where else self.frame(parallel)
            frame = frame.select(columns or pl.all())
            return (frame if limit is None else frame.head(limit)).collect(engine=engine)

        def arrow(where: Where | None) -> pa.Table:
            options = {"columns": columns, "filter": where and where.arrow}
            if limit is None:
                return self.dataset().to_table(**options)
            return self.dataset().head(limit, batch_readahead=0, fragment_readahead=0, **options)

        return {
            OURS: ours,
            "DuckDB": lambda w: self.duckdb_to_arrow(self.sql(listed, w, tail)),
            "DuckDB, into a table": lambda w: self.duckdb_to_table(self.sql(listed, w, tail)),
            "Polars": partial(polars, "auto", "in-memory"),
            "Polars, streaming": partial(polars, "auto", "streaming"),
            "Polars, prefiltered": partial(polars, "prefiltered", "streaming"),
            "pyarrow": arrow,
        }

    def counts(self) -> dict[str, Contender]:
        """Each takes a Where."""

        def polars(engine: Any, where: Where) -> int:
            return self.frame().filter(where.polars).select(pl.len()).collect(engine=engine).item()

        return {
            OURS: lambda w: self.table().scan(where=w.sql).count(),
            "DuckDB": lambda w: self.duckdb_to_arrow(self.sql("count(*)", w))[0][0].as_py(),
            "Polars": partial(polars, "in-memory"),
            "Polars, streaming": partial(polars, "streaming"),
            "pyarrow": lambda w: self.dataset().count_rows(filter=w.arrow),
        }

    def takes(self, *, single: bool) -> dict[str, Contender]:
        """Each takes a list of row numbers. In `events` the id is the row number, so peers may use
        it, and they need not keep the order asked."""

        def by_id(rows: list[int]) -> Where:
            return Where(f"id IN ({', '.join(map(str, rows))})", pl.lit(True), pc.scalar(True))

        def by_row_index(rows: list[int]) -> pl.DataFrame:
            frame = self.frame().with_row_index().filter(pl.col("index").is_in(rows))
            return frame.drop("index").collect()

        contenders: dict[str, Contender] = {
            OURS: lambda rows: self.table().take(rows),
            "DuckDB, by id": lambda rows: self.duckdb_to_arrow(self.sql("*", by_id(rows))),
            "Polars, by id": lambda rows: self.frame().filter(pl.col("id").is_in(rows)).collect(),
            "Polars, row index": by_row_index,
            "pyarrow, by id": lambda rows: self.dataset().to_table(
                filter=pc.field("id").isin(rows)
            ),
        }
        if single:
            contenders["Polars, slice"] = lambda rows: self.frame().slice(rows[0], 1).collect()
        else:  # It reads every row before the last one asked, which is hopeless for one row.
            contenders["pyarrow, take"] = lambda rows: self.dataset().take(rows)
        return contenders
