"""The Spark data source beside Spark's own Parquet reader, on one started local session."""

import itertools
import random
import statistics
import time
from functools import partial
from typing import Any

import pyarrow as pa

import local_spark  # It refuses to start Spark outside scripts/loopback-only.

from . import data, indexes
from .harness import OURS, THREADS, Bench
from .peers import between


def _id_range(bench: Bench, spark: Any) -> None:
    many = data.many(bench.data)
    path = str(many)

    def id_range(chance: random.Random) -> str:
        return between("id", chance.randrange(data.ROWS - 1000), 1000).sql

    def ours(where: str) -> pa.Table:
        return spark.read.load(path, "skipstone", pushdown=True).filter(where).toArrow()

    # Spark's reader lists the files once, outside the clock. Ours does so for every query.
    listed = spark.read.parquet(path)
    bench.compare(
        "1,000-row id range in `many`, in Spark",
        {OURS: ours, "spark.read.parquet": lambda where: listed.filter(where).toArrow()},
        target=3,
        files=many,
        draw=id_range,
        rounds=5,
    )


def _stale_row(bench: Bench, spark: Any, kind: str, files: int) -> None:
    """A date from the later half, which no stale index covers, with each coverage in turn."""
    opened = indexes.stale_tables(bench, files)[kind]
    folder = indexes.fresh(bench.data / "days-indexes-spark")
    for percent in indexes.PERCENTS:
        table = opened(folder / str(percent))
        table.create_index("day", files=table.files[: files * percent // 100])
    load = partial(spark.read.load, str(bench.data / f"days-{files}"), "skipstone")
    if kind == "lake":
        address = f"ducklake:sqlite:{bench.data}/days-{files}-lake/lake.db"
        load = partial(spark.read.load, address, "skipstone", table="days")

    chance = random.Random(files)
    seconds: dict[int, list[float]] = {percent: [] for percent in indexes.PERCENTS}
    for _ in range(1 + (bench.rounds or 5)):
        for percent in chance.sample(indexes.PERCENTS, len(seconds)):
            number = chance.randrange(files // 2, files)
            start = time.perf_counter()
            frame = load(pushdown=True, index_dir=str(folder / str(percent)))
            rows = frame.filter(f"day = DATE '{indexes.day(number)}'").toArrow()
            seconds[percent].append(time.perf_counter() - start)
            first = number * indexes.DAY_ROWS
            if rows["id"].to_pylist() != list(range(first, first + indexes.DAY_ROWS)):
                raise SystemExit(f"{kind}, {percent}%: the rows of day {number} are wrong")
    medians = [statistics.median(times[1:]) for times in seconds.values()]
    worst = max(medians) / medians[0]
    times = " | ".join(f"{1000 * median:.0f}" for median in medians)
    goal = "2x" if worst <= 2 else "2x, missed"
    print(f"| {kind}, {files:,} files | {times} | {worst:.2f}x | {goal} |", flush=True)


def run(bench: Bench) -> None:
    with local_spark.session(THREADS) as spark:
        print(f"Spark {spark.version}, local[{THREADS}]")
        if bench.only != "stale":
            _id_range(bench, spark)
        if bench.wants("stale"):
            print("\n| Through Spark, ms | 100% | 50% | 10% | 0% | Worst | At most |")
            print("| --- | --- | --- | --- | --- | --- | --- |")
            for files, kind in itertools.product((300, 5000), ("directory", "lake")):
                _stale_row(bench, spark, kind, files)
