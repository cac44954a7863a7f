"""The benchmarks' tables. Each is written once, from a fixed seed, and kept."""

import fcntl
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

ROWS = 10_000_000
WIDE_ROWS = 200_000
_BLOCK = 1_000_000


def kept(folder: Path, write: Callable[[Path], None]) -> Path:
    """`folder`, filled by `write` unless an earlier run finished doing so."""
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(folder.name + ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Another run may be writing it.
        if not folder.exists():
            print(f"writing {folder.name} ...", flush=True)
            unfinished = folder.with_name(folder.name + ".unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            write(unfinished)
            unfinished.rename(folder)
    return folder


def _events_block(block: int) -> pa.Table:
    chance = np.random.default_rng(block)
    ids = pa.array(np.arange(block * _BLOCK, (block + 1) * _BLOCK))
    tokens = pa.py_buffer(chance.bytes(12 * _BLOCK).hex().encode())
    token = pa.Array.from_buffers(pa.binary(24), _BLOCK, [None, tokens]).cast(pa.string())
    number = pc.utf8_lpad(ids.cast(pa.string()), 10, "0")
    countries = pa.array([f"country-{i:03d}" for i in range(200)])
    return pa.table(
        {
            "id": ids,
            "user": chance.integers(0, 2**40, _BLOCK),
            "bucket": chance.integers(0, 1000, _BLOCK, dtype=np.int32),
            "amount": chance.random(_BLOCK) * 1000,
            "country": countries.take(chance.integers(0, 200, _BLOCK)),
            "url": pc.binary_join_element_wise("https://example.com/item", number, token, "/"),
        }
    )


def events() -> pa.Table:
    return pa.concat_tables(_events_block(block) for block in range(ROWS // _BLOCK))


def _write_events(folder: Path, files: int) -> None:
    table, rows = events(), ROWS // files
    for number in range(files):
        pq.write_table(
            table.slice(number * rows, rows),
            folder / f"part-{number:04d}.parquet",
            row_group_size=250_000,
            write_page_index=True,
        )


def big(data: Path) -> Path:
    return kept(data / "big", lambda folder: _write_events(folder, 10))


def many(data: Path) -> Path:
    return kept(data / "many", lambda folder: _write_events(folder, 5000))


def _write_wide(folder: Path) -> None:
    chance = np.random.default_rng(0)
    rows = WIDE_ROWS // 100
    for number in range(100):
        columns = {"id": np.arange(number * rows, (number + 1) * rows)}
        columns |= {f"c{i}": chance.integers(0, 1000, rows) for i in range(1, 1000)}
        pq.write_table(
            pa.table(columns), folder / f"part-{number:03d}.parquet", row_group_size=rows // 4
        )


def wide(data: Path) -> Path:
    return kept(data / "wide", _write_wide)
