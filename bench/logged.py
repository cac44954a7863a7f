"""The first query on Delta and Iceberg tables, against their libraries, DuckDB and Polars.

The logs and manifests are synthesised. Of a table's files only 1,000 exist, among the others in the
order of their ids, and the filters ask for rows of those. `LOGGED_SCALE=0.01` makes a smoke run.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import time
import uuid
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

import skipstone as ss

from . import logged_engines as engines
from .fresh import Fresh
from .logged_engines import Query
from .memory import BUDGET, status_mib
from .results import OURS

if TYPE_CHECKING:  # The process that plans must not load the peers, whose memory would count.
    from .harness import Bench

SCALE = float(os.environ.get("LOGGED_SCALE", "1"))
FEW, MANY, MOST = (round(files * SCALE) for files in (1000, 50_000, 500_000))
FILE_ROWS = 2000
# The table with deletion vectors.
LARGE_FILES, LARGE_ROWS = min(20, FEW), round(500_000 * SCALE)
KINDS = {"id": "long", "bucket": "long", "price": "double", "name": "string"}

PEERS = {
    "delta": {
        "deltalake": Fresh(engines.deltalake),
        "DuckDB": Fresh(partial(engines.duckdb, "delta")),
        "Polars": Fresh(partial(engines.polars, "deltalake")),
    },
    "iceberg": {
        "pyiceberg": Fresh(engines.pyiceberg),
        "DuckDB": Fresh(partial(engines.duckdb, "avro", "iceberg")),
        "Polars": Fresh(
            partial(engines.polars, "polars_iceberg", "pyiceberg.table", "pyiceberg.io.pyarrow")
        ),
    },
}


def _rows(file: int, count: int) -> pa.Table:
    chance = np.random.default_rng(file)
    return pa.table(
        {
            "id": np.arange(file * count, (file + 1) * count),
            "bucket": chance.integers(0, 1000, count),
            "price": chance.random(count),
            "name": pa.array(chance.integers(1000, 10_000, count)).cast(pa.string()),
        }
    )


def _bounds(file: int, count: int) -> list[dict[str, Any]]:
    return [
        dict(zip(KINDS, (file * count, 0, 0.0, "1000"), strict=True)),
        dict(zip(KINDS, ((file + 1) * count - 1, 999, 1.0, "9999"), strict=True)),
    ]


def _deleted(file: int, count: int) -> list[int]:
    return np.random.default_rng(file).choice(count, count // 20, replace=False).tolist()


def _real(files: int) -> range:
    first = max(files - FEW, 0) // 2
    return range(first, min(first + FEW, files))


def _write_delta(root: Path, files: int, rows: int, vectors: bool) -> Path:
    """One commit, or for more than FEW files a checkpoint."""
    from delta_logs import DeltaLog

    log = DeltaLog(root, KINDS, features=["deletionVectors"] if vectors else [])
    adds, real = [], _real(files)
    like = {"partitionValues": {}, "size": 50_000, "modificationTime": 1, "dataChange": True}
    for file in range(files):
        low, high = _bounds(file, rows)
        facts = {"numRecords": rows, "minValues": low, "maxValues": high}
        stats = json.dumps(facts | {"nullCount": dict.fromkeys(KINDS, 0)}, separators=(",", ":"))
        if file in real:
            adds.append(log.file(_rows(file, rows), stats))
        else:
            name = f"part-00000-{uuid.uuid4()}-c000.snappy.parquet"
            adds.append({"add": like | {"path": name, "stats": stats}})
    if vectors:
        adds = log.with_vectors([(add, _deleted(file, rows)) for file, add in enumerate(adds)])
    if files <= FEW:
        log.commit(*adds)
    else:
        log.checkpoint(adds)
        log.commit({"commitInfo": {"timestamp": 1}})
    return root


def _write_iceberg(root: Path, files: int, rows: int, vectors: bool) -> Path:
    """Unpartitioned, so that every manifest must be read. Each has at most 5,000 files."""
    from iceberg_files import IcebergFiles, bound

    table = IcebergFiles(root, KINDS, version=3 if vectors else 2)
    counts = {"value_counts": rows, "null_value_counts": 0}
    counts = {name: dict.fromkeys(range(1, len(KINDS) + 1), n) for name, n in counts.items()}
    like = {"content": 0, "file_format": "PARQUET", "partition": {}, "record_count": rows}
    like["file_size_in_bytes"] = 50_000
    low, high = (
        {number: bound(side[name], KINDS[name]) for number, name in enumerate(KINDS, 1)}
        for side in _bounds(0, rows)
    )
    entries, real = [], _real(files)
    for file in range(files):
        if file in real:
            entry = table.file(_rows(file, rows))
        else:
            entry = like | {"file_path": f"{root}/data/00000-0-{uuid.uuid4()}.parquet"}
        entry["lower_bounds"] = low | {1: bound(file * rows)}
        entry["upper_bounds"] = high | {1: bound((file + 1) * rows - 1)}
        entries.append(entry | counts)
    each = min(max(files // 10, 1), 5000)
    table.commit(*(entries[first : first + each] for first in range(0, files, each)))
    if vectors:
        table.commit(table.vectors([(of, _deleted(file, rows)) for file, of in enumerate(entries)]))
    return table.path


def _table(bench: "Bench", kind: str, files: int, rows: int, vectors: bool = False) -> str:
    """Iceberg records where it was written, so the table stays there, and is kept by a link."""
    from . import data

    name = f"{kind}-{files}-{rows}"

    def write(folder: Path) -> None:
        root = bench.data / "logged" / name
        shutil.rmtree(root, ignore_errors=True)
        writer = _write_delta if kind == "delta" else _write_iceberg
        (folder / "source").symlink_to(writer(root, files, rows, vectors))

    return str((data.kept(bench.data / name, write) / "source").readlink())


def _ids(files: int, count: int, chance: random.Random) -> range:
    real = _real(files)
    first = chance.randrange(real.start * FILE_ROWS, real.stop * FILE_ROWS - count)
    return range(first, first + count)


def _compare(bench: "Bench", kind: str, work: str, target: float, files: int, ids: int) -> None:
    """Without `ids`, a full scan of the table with deletion vectors."""
    name = f"{kind.title()}: {work}, first"
    if not bench.wants(name):
        return
    source = _table(bench, kind, files, FILE_ROWS if ids else LARGE_ROWS, vectors=not ids)

    def draw(chance: random.Random) -> Query:
        return Query(kind, source, _ids(files, ids, chance) if ids else None, "count" in work)

    folder = Path(source) if kind == "delta" else Path(source).parents[1]
    contenders = {OURS: Fresh(engines.ours), **PEERS[kind]}
    bench.first(name, contenders, target=target, files=folder, draw=draw, rounds=3)


def _plan(source: str) -> None:
    ids = _ids(MOST, 1000, random.Random(0))
    context = ss.Context(memory=BUDGET)
    before, start = status_mib("VmRSS"), time.perf_counter()
    tasks = ss.open(source, context=context).scan(Query("", "", ids).where).plan()
    rows = sum(task.read(context=context).num_rows for task in tasks)
    if rows != len(ids):
        raise SystemExit(f"the plan's tasks gave {rows} rows, not {len(ids)}")
    print(
        f"  {time.perf_counter() - start:.2f} s; the budget's peak was "
        f"{context.peak_memory / 2**20:.0f} MiB; resident memory rose from {before:.0f} to at most "
        f"{status_mib('VmHWM'):.0f} MiB"
    )


def run(bench: "Bench") -> None:
    sys.path.append(str(Path(__file__).parents[1] / "tests/python"))  # For the tests' writers.
    for kind in PEERS:
        _compare(bench, kind, f"1,000-id range among {FEW:,} files", 2, FEW, 1000)
        _compare(bench, kind, f"1,000-id range among {MANY:,} files", 5, MANY, 1000)
        _compare(bench, kind, "`count` of a 90% range", 10, FEW, FEW * FILE_ROWS * 9 // 10)
        _compare(bench, kind, "full scan, 5% deleted by vectors", 1.3, LARGE_FILES, 0)
        name = f"{kind.title()}: planning among {MOST:,} files within {BUDGET}"
        if bench.wants(name):
            source = _table(bench, kind, MOST, FILE_ROWS)
            print(f"\n{name}", flush=True)
            subprocess.run([sys.executable, "-m", __name__, source], check=True)


if __name__ == "__main__":
    _plan(sys.argv[1])
