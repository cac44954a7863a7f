"""Shuffled epochs and nearest neighbours against Lance, and a new column against a plain copy.

SKIPSTONE_BENCH_SCALE=0.01 runs it on a hundredth of the rows.
"""

import datetime
import importlib
import os
import random
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import skipstone as ss

from . import data
from .fresh import Fresh
from .harness import OURS, THREADS, Bench, Contender, connect_duckdb

_SCALE = float(os.environ.get("SKIPSTONE_BENCH_SCALE", "1"))
_FLOATS = 768
_IMAGE_BYTES = 100_000
_BATCH = 256


def _lake(folder: Path) -> ss.Lake:
    # Each is made in one folder and then renamed or copied.
    address, files = f"sqlite:{folder}/lake.db", folder / "data"
    return ss.Lake(address, data_path=files, create=True, moved=True, context=ss.Context())


def _lance(folder: Path) -> Any:
    import lance  # Not in a process that times another engine.

    return lance.dataset(folder / "t.lance")


def _rows(kind: str, count: int) -> pa.RecordBatchReader:
    step = 10_000 if kind == "vectors" else 500
    chance = np.random.default_rng(0)

    def batches() -> Iterator[pa.RecordBatch]:
        for first in range(0, count, step):
            ids = np.arange(first, min(first + step, count))
            if kind == "vectors":
                floats = chance.random(len(ids) * _FLOATS, np.float32) - 0.5
                values = pa.FixedSizeListArray.from_arrays(floats, _FLOATS)
            else:
                values = pa.array([chance.bytes(_IMAGE_BYTES) for _ in ids])
            yield pa.record_batch({"id": ids, "x": values})

    x = pa.list_(pa.float32(), _FLOATS) if kind == "vectors" else pa.binary()
    return pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64(), "x": x}), batches())


def _data(bench: Bench, kind: str, full_count: int) -> Path:
    """The same rows in a lake and in a Lance dataset, each as its writer likes them."""
    count = max(1, int(full_count * _SCALE))

    def write(folder: Path) -> None:
        import lance

        _lake(folder).create_table("t", _rows(kind, count))
        lance.write_dataset(_rows(kind, count), folder / "t.lance")

    return data.kept(bench.data / f"training-{kind}-{count}", write)


def _viewed(values: pa.Array, dtype: type) -> np.ndarray:
    """The numbers or offsets from the array's first on. `to_numpy()` would import pandas."""
    return np.frombuffer(values.buffers()[1], dtype)[values.offset :]


def _sampled_bytes(values: pa.Array) -> np.ndarray:
    if pa.types.is_fixed_size_list(values.type):
        return _viewed(values.flatten(), np.uint32)[_FLOATS - 1 :: _FLOATS][: len(values)] % 256
    ends = _viewed(values, np.int32)[1 : len(values) + 1]
    return np.frombuffer(values.buffers()[2], np.uint8)[ends - 1]


def _checked(batches: Iterable[pa.RecordBatch]) -> int:
    """A sum that changes if a row is lost, repeated or given another's value."""
    total = 0
    for batch in batches:
        ids = _viewed(batch["id"], np.int64)[: len(batch)]
        total += int((ids + 1) @ (_sampled_bytes(batch["x"]).astype(np.int64) + 1))
    return total


def _our_epoch(folder: Path) -> Contender:
    return lambda seed: _checked(_lake(folder).table("t").loader(batch_size=_BATCH, seed=seed))


def _lance_epoch(folder: Path, threads: int) -> Contender:
    importlib.import_module("lance")

    def epoch(seed: int) -> int:
        table = _lance(folder)
        order = np.random.default_rng(seed).permutation(table.count_rows())
        batches = np.split(order, range(_BATCH, len(order), _BATCH))

        def take(rows: np.ndarray) -> int:
            return _checked(table.take(rows).to_batches())

        if threads == 1:
            return sum(map(take, batches))
        with ThreadPoolExecutor(threads) as pool:
            return sum(pool.map(take, batches))

    return epoch


def _wants_either(bench: Bench, name: str) -> bool:
    return bench.wants(f"{name}, first") or bench.wants(f"{name}, warm")


def _epoch(bench: Bench, what: str, kind: str, count: int, target: float) -> None:
    name = f"a shuffled epoch of {count:,} {what}"
    if not _wants_either(bench, name):
        return
    folder = _data(bench, kind, count)
    makers: dict[str, Callable[[], Contender]] = {
        OURS: partial(_our_epoch, folder),
        "pylance": partial(_lance_epoch, folder, 1),
        "pylance, takes on all threads": partial(_lance_epoch, folder, THREADS),
    }
    _both(bench, name, makers, target, folder, lambda chance: chance.getrandbits(31), rounds=2)


def _our_nearest(folder: Path) -> Contender:
    return lambda q: (
        _lake(folder)
        .table("t")
        .scan(order_by="array_cosine_distance(x, $q)", params={"q": q}, columns=["id"], limit=10)
        .to_arrow()
    )


def _lance_nearest(folder: Path, batch_size: int | None = None) -> Contender:
    importlib.import_module("lance")

    def nearest(q: Any) -> pa.Table:
        search = {"column": "x", "q": q, "k": 10, "metric": "cosine", "use_index": False}
        options = {"columns": ["id", "_distance"], "nearest": search, "batch_size": batch_size}
        return _lance(folder).to_table(**options).select(["id"])

    return nearest


def _duckdb_nearest(folder: Path) -> Contender:
    connection = connect_duckdb()
    query = f"SELECT id FROM '{folder}/data/**/*.parquet' "
    query += f"ORDER BY array_cosine_distance(x::FLOAT[{_FLOATS}], ?::FLOAT[{_FLOATS}]) LIMIT 10"
    return lambda q: connection.execute(query, [q.tolist()]).to_arrow_table()


def _nearest(bench: Bench) -> None:
    name = f"the nearest 10 of 1,000,000 vectors of {_FLOATS} floats"
    if not _wants_either(bench, name):
        return
    folder = _data(bench, "vectors", 1_000_000)
    makers: dict[str, Callable[[], Contender]] = {
        OURS: partial(_our_nearest, folder),
        "pylance": partial(_lance_nearest, folder),
        "pylance, batches of 1,024": partial(_lance_nearest, folder, 1024),
        "DuckDB": partial(_duckdb_nearest, folder),
    }

    def draw(chance: random.Random) -> Any:
        return np.random.default_rng(chance.getrandbits(31)).random(_FLOATS, np.float32) - 0.5

    _both(bench, name, makers, 2, folder, draw, rounds=3)


def _both(
    bench: Bench,
    name: str,
    makers: dict[str, Callable[[], Contender]],
    target: float,
    folder: Path,
    draw: Callable[[random.Random], Any],
    rounds: int,
) -> None:
    """Warm, the process has run the case before, and still opens the table anew."""
    fresh = {who: Fresh(make) for who, make in makers.items()}
    options: dict[str, Any] = {"target": target, "files": folder, "draw": draw, "rounds": rounds}
    finalists = bench.first(f"{name}, first", fresh, **options) or makers
    bench.compare(f"{name}, warm", {who: makers[who]() for who in finalists}, **options)


def _new_column(bench: Bench) -> None:
    name = "a float column beside 1 GB of images"
    if not bench.wants(name):
        return
    source = _data(bench, "images", 10_000)
    with tempfile.TemporaryDirectory(dir=bench.data) as scratch:
        folder, copy = Path(scratch, "lake"), Path(scratch, "copy")
        shutil.copytree(source, folder, ignore=shutil.ignore_patterns("t.lance"))
        os.sync()
        lake = _lake(folder)
        table = lake.table("t")
        rows = table.scan().count()

        def add(_: None) -> Callable[[], int]:
            table.add_column("score", pa.float32(), value=ss.sql("id / 4"))

            def check_and_undo() -> int:
                right = table.scan("score * 4 = id").count()
                table.drop_column("score")
                lake.expire(older_than=datetime.timedelta(0), grace=datetime.timedelta(0))
                return right

            return check_and_undo

        def copy_files(_: None) -> Callable[[], int]:
            copy.mkdir()
            for path in table.files:
                with open(shutil.copy(path, copy), "rb") as file:
                    os.fsync(file.fileno())  # As a commit does.
            return lambda: shutil.rmtree(copy) or rows

        contenders = {OURS: add, "copying the files": copy_files}
        bench.compare(name, contenders, target=1 / 1.5, files=folder, rounds=3)


def run(bench: Bench) -> None:
    _epoch(bench, f"vectors of {_FLOATS} floats", "vectors", 100_000, target=3)
    _epoch(bench, "images of 100 kB", "images", 10_000, target=1.2)
    _nearest(bench)
    _new_column(bench)
