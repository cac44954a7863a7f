"""Reads beside `ray.data.read_parquet` on a started cluster, and a plan of a million files."""

import contextlib
import importlib
import logging
import os
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq

import loopback
import skipstone as ss
import skipstone.ray as sr

from . import data
from .harness import OURS, THREADS, Bench, Contender
from .memory import status_mib

if not loopback.is_confined():
    raise SystemExit(loopback.ADVICE)

from ray_cluster import col, ray, running

# Ray's defaults start eight footer actors and send one file's result at a time.
_FEW_ACTORS = {
    "RAY_DATA_PARQUET_FOOTER_NUM_ACTORS": "1",
    "RAY_DATA_PARQUET_FOOTER_BATCH_SIZE": "1000",
    "RAY_DATA_PARQUET_FOOTER_RESULT_BATCH_SIZE": "1000",
    "RAY_DATA_PARQUET_FOOTER_IO_CONCURRENCY": str(THREADS),
}
_MILLION = "planning a million files"


@contextlib.contextmanager
def _older_reader() -> Iterator[None]:
    with mock.patch.object(ray.data.DataContext.get_current(), "use_datasource_v2", False):
        yield


def _warm_workers() -> None:
    """Footer actors use up idle workers, and the next contender should not pay for new ones."""

    @ray.remote
    def load() -> None:
        for module in ("ray.data", "pyarrow.dataset", "pyarrow.parquet", "skipstone.ray._source"):
            importlib.import_module(module)
        time.sleep(0.2)  # So that each call gets a worker of its own.

    ray.get([load.remote() for _ in range(THREADS)])


def _contender(make: Callable[[], Any], settings: Callable[[], Any]) -> Contender:
    """The clock stops when all blocks are in the object store."""

    def run(first: int | None) -> Callable[[], pa.Table]:
        with settings():
            dataset = make()
            if first is not None:
                dataset = dataset.filter(expr=(col("id") >= first) & (col("id") < first + 1000))
            done = dataset.materialize()

        def rows() -> pa.Table:
            _warm_workers()
            return pa.concat_tables(b for b in ray.get(done.to_arrow_refs()) if len(b))

        return rows

    return run


def _contenders(folder: Path) -> dict[str, Contender]:
    def theirs(**options: Any) -> Callable[[], Any]:
        return lambda: ray.data.read_parquet(str(folder), **options)

    def ours() -> Any:
        return sr.read(ss.open(folder, context=ss.Context()))

    return {
        OURS: _contender(ours, contextlib.nullcontext),
        "read_parquet": _contender(theirs(), contextlib.nullcontext),
        "read_parquet, one footer actor": _contender(
            theirs(), lambda: mock.patch.dict(os.environ, _FEW_ACTORS)
        ),
        "read_parquet, V1": _contender(theirs(override_num_blocks=2 * THREADS), _older_reader),
    }


def _write_million(folder: Path) -> None:
    """A thousand small files under a thousand names each."""
    for number in range(1000):
        first = folder / f"{number:03d}" / "part-000.parquet"
        first.parent.mkdir()
        ids = pa.arange(number * 100, (number + 1) * 100)
        pq.write_table(pa.table({"id": ids, "text": ids.cast(pa.string())}), first)
        for copy in range(1, 1000):
            first.with_name(f"part-{copy:03d}.parquet").hardlink_to(first)


@contextlib.contextmanager
def _measured(step: str) -> Iterator[None]:
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, start = status_mib("VmRSS"), time.process_time()
    yield
    print(
        f"  {step}: the driver took {time.process_time() - start:.1f} s of CPU; its memory went "
        f"from {before:.0f} to {status_mib('VmRSS'):.0f} MiB, "
        f"with a peak of {status_mib('VmHWM'):.0f}",
        flush=True,
    )


def _plan_a_million(folder: Path) -> None:
    print(f"\n{_MILLION}", flush=True)
    with _measured("listing"):
        table = ss.open(folder, context=ss.Context())
    # Every footer is read, and every file is in the plan.
    dataset = sr.read(table, "id >= 0")
    source = dataset._logical_plan.dag.datasource
    with _measured("planning"):
        tasks = source.get_read_tasks(1, data_context=dataset.context)
    if sum(task.metadata.num_rows for task in tasks) != 100_000_000:
        raise SystemExit(f"{_MILLION}: the plan has lost rows")
    print(f"  {len(tasks)} read tasks; the driver read {table.context.stats.footers_read} footer")


def _first_id(chance: random.Random) -> int:
    return chance.randrange(data.ROWS - 1000)


def run(bench: Bench) -> None:
    big, many = data.big(bench.data), data.many(bench.data)
    with running([THREADS], object_store_bytes=4 << 30):
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        _warm_workers()
        if bench.wants(_MILLION):
            _plan_a_million(data.kept(bench.data / "million", _write_million))
        bench.compare(
            "Ray: 1,000-row id range in `many`",
            _contenders(many),
            target=5,
            files=many,
            draw=_first_id,
            rounds=5,
        )
        for folder in (big, many):
            name = f"Ray: full scan of `{folder.name}`"
            contenders = _contenders(folder)
            if folder == many:  # To save time: Ray's defaults are the slowest in both other cases.
                del contenders["read_parquet"]
            bench.compare(name, contenders, target=1, files=folder, rounds=3)
