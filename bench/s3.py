"""Parquet files in MinIO, behind a proxy that delays every request by 20 ms."""

import os
import random
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.fs

import s3_server
import skipstone as ss

from . import data
from .harness import OURS, Bench, Contender, connect_duckdb
from .peers import Where, between

_DELAY_SECONDS = 0.02
# Our default, which each peer is given too.
_IN_FLIGHT = 64


def _fill(program: str, bench: Bench, folder: Path) -> None:
    with s3_server.running(program, folder) as store:
        store.files.create_dir("data")
        store.upload(data.big(bench.data), "s3://data/big")
        store.upload(data.many(bench.data), "s3://data/many")
        _ours(store, "many", index_dir="s3://data/many-indexes").create_index("id")


def _ours(store: s3_server.Store, name: str, index_dir: str | None = None) -> ss.Table:
    context = ss.Context(storage_options=store.options)
    return ss.open(f"s3://data/{name}", index_dir=index_dir, context=context)


def _cold_scans(
    store: s3_server.Store, name: str, index_dir: str | None = None
) -> dict[str, Contender]:
    """Each takes a Where, or None for all rows."""
    glob = f"s3://data/{name}/*.parquet"
    settings = {"enable_external_file_cache": False, "preserve_insertion_order": False}
    duck = store.admit(connect_duckdb(threads=_IN_FLIGHT, **settings))
    options = {f"aws_{key}": value for key, value in store.options.items()}
    files = pyarrow.fs.S3FileSystem(
        access_key=s3_server.KEY,
        secret_key=s3_server.SECRET,
        region=store.options["region"],
        endpoint_override=store.options["endpoint_url"],
    )

    def duckdb(where: Where | None) -> pa.Table:
        return duck.execute(
            f"FROM '{glob}' WHERE {where.sql if where else 'true'}"
        ).to_arrow_table()

    def polars(where: Where | None) -> pl.DataFrame:
        frame = pl.scan_parquet(glob, storage_options=options | {"aws_allow_http": "true"})
        return (frame.filter(where.polars) if where else frame).collect(engine="streaming")

    def arrow(where: Where | None) -> pa.Table:
        dataset = ds.dataset(f"data/{name}", filesystem=files, format="parquet")
        return dataset.to_table(filter=where and where.arrow, fragment_readahead=_IN_FLIGHT)

    return {
        OURS: lambda where: _ours(store, name, index_dir).scan(where and where.sql).to_arrow(),
        "DuckDB": duckdb,
        "Polars": polars,
        "pyarrow": arrow,
    }


def _compare(
    bench: Bench,
    store: s3_server.Store,
    name: str,
    contenders: dict[str, Contender],
    target: float | None,
    draw: Callable[[random.Random], Any] = lambda _: None,
) -> None:
    traffic: dict[str, list[tuple[int, int]]] = {}

    def counted(who: str, argument: Any) -> Any:
        store.proxy.forget()
        result = contenders[who](argument)
        requests = store.proxy.requests
        received = sum(request.response_bytes for request in requests)
        traffic.setdefault(who, []).append((len(requests), received))
        return result

    bench.compare(
        name,
        {who: partial(counted, who) for who in contenders},
        target=target,
        files=bench.data / "s3",
        draw=draw,
        rounds=3,
    )
    for who, runs in traffic.items():
        requests, received = (statistics.median_low(column) for column in zip(*runs, strict=True))
        print(f"  {who:<34} {requests:,} requests, {received / 1e6:,.1f} MB")


def run(bench: Bench) -> None:
    program = s3_server.find_program()
    if program is None:
        raise SystemExit(s3_server.ADVICE)
    for variable in ("CONCURRENCY_BUDGET", "MAX_CONCURRENT_SCANS", "ROW_GROUP_PREFETCH_SIZE"):
        os.environ[f"POLARS_{variable}"] = str(_IN_FLIGHT)
    io_threads = pa.io_thread_count()
    pa.set_io_thread_count(_IN_FLIGHT)

    def id_range(chance: random.Random) -> Where:
        return between("id", chance.randrange(data.ROWS - 1000), 1000)

    folder = data.kept(bench.data / "s3", partial(_fill, program, bench))
    with s3_server.running(program, folder) as store:
        store.proxy.delay = _DELAY_SECONDS
        compare = partial(_compare, bench, store)
        indexed = _cold_scans(store, "many", "s3://data/many-indexes")
        compare("S3: 1,000-row id range in `many`, indexed, cold", indexed, 10, id_range)
        compare("S3: 1,000-row id range in `big`, cold", _cold_scans(store, "big"), None, id_range)
        compare("S3: full scan of `big`, cold", _cold_scans(store, "big"), None)
    pa.set_io_thread_count(io_threads)
