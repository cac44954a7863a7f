"""How time and memory grow at ten times the usual files, columns and rows.

Each job runs cold, in a process of its own, since resident memory's peak can only rise.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import skipstone as ss

from . import data
from .memory import status_mib

if TYPE_CHECKING:  # A job must not load the peers, whose memory would count.
    from .harness import Bench

_FILE_ROWS = 100
_WIDE_FILES, _WIDE_ROWS = 2, 1000
_GROUP_ROWS = 100_000
_ENOUGH_SECONDS = 3  # A job that has taken this long gets no more rounds.


def _events(first: int, count: int) -> pa.Table:
    buckets = np.random.default_rng(first).integers(0, 1000, count, dtype=np.int32)
    return pa.table({"id": np.arange(first, first + count), "bucket": buckets})


def _write_files(files: int, folder: Path) -> None:
    for number in range(files):
        pq.write_table(_events(number * _FILE_ROWS, _FILE_ROWS), folder / f"{number:05d}.parquet")


def _write_columns(columns: int, folder: Path) -> None:
    chance = np.random.default_rng(0)
    for number in range(_WIDE_FILES):
        values = {"id": np.arange(number * _WIDE_ROWS, (number + 1) * _WIDE_ROWS)}
        values |= {f"c{i}": 2 * chance.integers(0, 500_000, _WIDE_ROWS) for i in range(1, columns)}
        pq.write_table(pa.table(values), folder / f"{number}.parquet", row_group_size=500)


def _write_rows(rows: int, folder: Path) -> None:
    schema = _events(0, 0).schema
    with pq.ParquetWriter(folder / "0.parquet", schema, write_page_index=True) as writer:
        for first in range(0, rows, _GROUP_ROWS):
            writer.write_table(_events(first, _GROUP_ROWS))


@dataclass
class _Input:
    table: ss.Table
    rows: int
    scratch: Path


def _expect(found: int, rows: int) -> None:
    if found != rows:
        raise SystemExit(f"the answer has {found} rows, and should have {rows}")


def _stream(scan: ss.Scan) -> int:
    return sum(batch.num_rows for batch in scan.to_batches())


def _id_range(given: _Input) -> None:
    columns = given.table.schema.names[:2]
    _expect(_stream(given.table.scan("id >= 950 AND id < 1050", columns=columns)), 100)


def _full_scan(given: _Input) -> None:
    _expect(_stream(given.table.scan()), given.rows)


def _take(given: _Input) -> None:
    rows = random.Random(0).sample(range(given.rows), given.rows // 1000)
    _expect(len(given.table.take(rows)), len(rows))


def _listed_ids(given: _Input) -> None:
    ids = pa.arange(0, given.rows, 1000)
    _expect(_stream(given.table.scan("id IN $ids", params={"ids": ids})), len(ids))


def _greatest(given: _Input) -> None:
    _expect(_stream(given.table.scan(order_by="bucket DESC", limit=100)), 100)


def _index(given: _Input) -> None:
    given.table.create_index("id")
    _id_range(given)


def _test_each_column(given: _Input) -> None:
    """The values are even, so every row passes, and statistics cannot show it."""
    where = " AND ".join(f"{name} <> 500001" for name in given.table.schema.names)
    _expect(_stream(given.table.scan(where)), given.rows)


def _copy_to_lake(given: _Input) -> None:
    address = f"ducklake:sqlite:{given.scratch}/lake.db"
    lake = ss.Lake(address, data_path=given.scratch / "data", create=True, context=ss.Context())
    _expect(_stream(lake.create_table("copy", given.table.scan()).scan()), given.rows)


_JOBS = {
    "100-row id range, 2 columns": _id_range,
    "full scan, streamed": _full_scan,
    "take of 0.1% of the rows": _take,
    "`id IN` a list of 0.1% of the rows": _listed_ids,
    "the 100 greatest buckets": _greatest,
    "building a zone map, then the range": _index,
    "a test of every column": _test_each_column,
    "copying into a lake, then a full scan": _copy_to_lake,
}


@dataclass
class _Shape:
    usual: int
    write: Callable[[int, Path], None]
    rows: Callable[[int], int]
    jobs: list[Callable[[_Input], None]]


_SHAPES = {
    "files": _Shape(
        5000, _write_files, lambda files: files * _FILE_ROWS, [_id_range, _full_scan, _take, _index]
    ),
    "columns": _Shape(
        1000,
        _write_columns,
        lambda _: _WIDE_FILES * _WIDE_ROWS,
        [_id_range, _full_scan, _take, _test_each_column, _copy_to_lake],
    ),
    "rows": _Shape(
        data.ROWS,
        _write_rows,
        lambda rows: rows,
        [_id_range, _full_scan, _take, _listed_ids, _greatest, _index],
    ),
}


def _work(job: str, folder: Path, rows: int, rounds: int) -> tuple[float, float]:
    """The median seconds, and by how many MiB the first round raised resident memory."""
    before = status_mib("VmRSS")
    seconds, peaks = [], []
    while len(seconds) < rounds and sum(seconds) < _ENOUGH_SECONDS:
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            start = time.perf_counter()
            table = ss.open(folder, index_dir=Path(scratch, "indexes"), context=ss.Context())
            _JOBS[job](_Input(table, rows, Path(scratch)))
            seconds.append(time.perf_counter() - start)
            peaks.append(status_mib("VmHWM"))
            del table
    return statistics.median(seconds), peaks[0] - before


def _measure(bench: "Bench", kind: str, size: int, job: str) -> tuple[float, float]:
    from .harness import touch

    shape = _SHAPES[kind]
    folder = data.kept(bench.data / f"scaling-{size}-{kind}", partial(shape.write, size))
    touch(folder)
    arguments = json.dumps([job, str(folder), shape.rows(size), bench.rounds or 5])
    command = [sys.executable, "-m", __name__, arguments]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[1]))


def run(bench: "Bench") -> None:
    print("\n| Grows | Work | ms | At 10x | Growth | MiB | At 10x | Growth |")
    print("| --- " * 8 + "|")
    for kind, shape in _SHAPES.items():
        for name, job in _JOBS.items():
            if job not in shape.jobs or not bench.wants(f"{kind}: {name}"):
                continue
            (seconds, mib), (more_seconds, more_mib) = (
                _measure(bench, kind, size, name) for size in (shape.usual, 10 * shape.usual)
            )
            print(
                f"| {shape.usual:,} {kind} | {name} | {1000 * seconds:.1f} "
                f"| {1000 * more_seconds:.1f} | {more_seconds / seconds:.1f}x "
                f"| {mib:.0f} | {more_mib:.0f} | {more_mib / mib:.1f}x |",
                flush=True,
            )


if __name__ == "__main__":
    job, folder, rows, rounds = json.loads(sys.argv[1])
    print(json.dumps(_work(job, Path(folder), rows, rounds)))
