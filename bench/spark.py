"""The connector beside Spark's own Parquet reader, on one started local session.

SKIPSTONE_BENCH_SCALE=0.01 shrinks the bucketed tables, for a smoke run.
"""

import os
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

import local_spark  # It refuses to start Spark outside scripts/loopback-only.
import skipstone as ss

from . import data, indexes, lance, tpch
from .harness import OURS, THREADS, Bench, touch
from .peers import between

PEER = "spark.read.parquet"
_BUCKETED_ROWS = int(data.ROWS * float(os.environ.get("SKIPSTONE_BENCH_SCALE", "1")))

# Takes the round's argument and then the tables, and gives a DataFrame.
Query = Callable[..., Any]


def _id_range(chance: random.Random) -> str:
    """In the later half, which no stale index covers."""
    return between("id", chance.randrange(data.ROWS // 2, data.ROWS - 1000), 1000).sql


def _write_few(folder: Path) -> None:
    ids = random.Random(0).sample(range(data.ROWS), 1000)
    pq.write_table(
        pa.table({"id": ids, "kind": [n % 100 for n in range(1000)]}), folder / "a.parquet"
    )


def _write_bucketed(folder: Path) -> None:
    lake = ss.Lake(f"ducklake:sqlite:{folder}/lake.db", create=True)
    rows = data.events()[:_BUCKETED_ROWS]
    for name, column in (("a", "bucket"), ("b", "user")):
        lake.create_table(name, rows.select(["id", column]), partition_by="bucket(16, id)")


class _Suite:
    """Both sides list their files before the clock starts."""

    def __init__(self, bench: Bench, spark: Any) -> None:
        self._bench = bench
        self._spark = spark

    def _load(self, source: object, **options: object) -> Any:
        return self._spark.read.load(str(source), "skipstone", **options)

    def _race(self, name: str, query: Query, sides: dict[str, list[Any]], **how: Any) -> None:
        def contender(frames: list[Any]) -> Callable[[Any], pa.Table]:
            return lambda argument: query(argument, *frames).toArrow()

        contenders = {who: contender(frames) for who, frames in sides.items()}
        self._bench.compare(name, contenders, **{"rounds": 5, "warm_ups": 2} | how)

    def on_folders(
        self, name: str, query: Query, *made: Callable[[Path], Path], **how: Any
    ) -> None:
        if not self._bench.wants(name):
            return
        folders = [make(self._bench.data) for make in made]
        sides = {
            OURS: [self._load(folder) for folder in folders],
            PEER: [self._spark.read.parquet(str(folder)) for folder in folders],
        }
        self._race(name, query, sides, files=folders[0], **how)

    def bucketed_join(self, name: str) -> None:
        if not self._bench.wants(name):
            return
        folder = data.kept(self._bench.data / f"bucketed-{_BUCKETED_ROWS}", _write_bucketed)
        address = f"ducklake:sqlite:{folder}/lake.db"
        # The folder was renamed once it was whole.
        place = {"data_path": str(folder / "lake.db.files")}
        lake = ss.Lake(address, data_path=place["data_path"])
        sides = {
            OURS: [self._load(address, table=table, **place) for table in "ab"],
            PEER: [self._spark.read.parquet(*lake.table(table).files) for table in "ab"],
        }

        def query(_: None, a: Any, b: Any) -> Any:
            return a.hint("merge").join(b, "id").selectExpr("sum(bucket)", "max(`user`)")

        self._race(name, query, sides, files=folder, target=1.5, rounds=3, warm_ups=1)

    def _indexed_files(self, percent: int) -> Callable[[], Any]:
        many = data.many(self._bench.data)
        index_dir = indexes.fresh(self._bench.data / f"many-indexes-spark-{percent}")
        table = ss.open(many, index_dir=index_dir)
        table.create_index("id", files=table.files[: len(table.files) * percent // 100])
        return lambda: self._load(many, index_dir=str(index_dir))

    def _indexed_fragments(self, percent: int) -> Callable[[], Any]:
        folder = lance.dataset(self._bench, "events", 5000, percent)
        touch(folder)
        return lambda: self._load(folder)

    def stale(self) -> None:
        """Here each query opens its table, as one of a catalog or a view does."""
        kinds = {"files": self._indexed_files, "Lance fragments": self._indexed_fragments}
        for kind, indexed in kinds.items():
            name = f"id range in 5,000 {kind}, 10% indexed against all, in Spark"
            if self._bench.wants(name):
                self._race(
                    name,
                    lambda where, load: load().filter(where),
                    {OURS: [indexed(10)], "Skipstone, all indexed": [indexed(100)]},
                    files=data.many(self._bench.data),
                    target=1 / 1.5,
                    draw=_id_range,
                    rounds=11,
                )


def run(bench: Bench) -> None:
    with local_spark.session(THREADS) as spark:
        print(f"Spark {spark.version}, local[{THREADS}]")
        suite = _Suite(bench, spark)
        suite.on_folders(
            "a sum over all of `big`, in Spark",
            lambda _, table: table.selectExpr("bigint(sum(amount))"),
            data.big,
            target=1.2,
            warm_ups=5,
        )
        suite.on_folders(
            "TPC-H Q6, in Spark",
            lambda q6, table: table.filter(q6.sql).selectExpr("sum(l_extendedprice * l_discount)"),
            lambda root: tpch.generated(root, "lineitem"),
            target=1.5,
            draw=tpch.q6,
        )
        suite.on_folders(
            "1,000-row id range in `many`, in Spark",
            lambda where, table: table.filter(where),
            data.many,
            target=15,
            draw=_id_range,
            rounds=3,
            warm_ups=1,
        )
        suite.on_folders(
            "a small filtered table joined to `many` on `id`, in Spark",
            lambda kind, many, few: many.join(few.filter(f"kind = {kind}"), "id"),
            data.many,
            lambda root: data.kept(root / "few", _write_few),
            target=5,
            draw=lambda chance: chance.randrange(100),
            rounds=3,
            warm_ups=1,
        )
        suite.bucketed_join("a join of two bucketed tables of 10M rows, in Spark")
        suite.stale()
