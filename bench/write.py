"""Lookups in the lakes that Skipstone writes, against Lance; and appends, against DuckDB."""

import random
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import duckdb
import lance
import numpy as np
import pyarrow as pa

import skipstone as ss

from . import data
from .harness import OURS, Bench, Contender
from .lake import connect_ducklake

_VECTORS = 100_000
_AS_LIST = pa.field("embedding", pa.list_(pa.float32()))
_TAKES = {1: (8, 201), 1000: (2, 15), 100_000: (1.5, 5)}  # By rows: the target, and the rounds.


def _lake(folder: Path) -> ss.Lake:
    # Each is made in one folder and then renamed or copied.
    return ss.Lake(f"sqlite:{folder}/lake.db", data_path=folder / "data", create=True, moved=True)


def _duckdb_on(folder: Path) -> duckdb.DuckDBPyConnection:
    connection = connect_ducklake()
    connection.execute(
        f"ATTACH 'ducklake:sqlite:{folder}/lake.db' AS l (DATA_PATH '{folder}/data/'); USE l"
    )
    return connection


def _vectors() -> pa.Table:
    values = np.random.default_rng(0).standard_normal(768 * _VECTORS, dtype=np.float32)
    vectors = pa.FixedSizeListArray.from_arrays(pa.array(values), 768)
    return pa.table({"id": np.arange(_VECTORS), "embedding": vectors})


def _write_lance(folder: Path, rows: pa.Table) -> None:
    lance.write_dataset(rows, folder / "t", data_storage_version="2.2", enable_stable_row_ids=True)


def _write_duckdb(folder: Path, rows: pa.Table) -> None:
    with _duckdb_on(folder) as connection:
        connection.register("given", rows.cast(rows.schema.set(1, _AS_LIST)))
        connection.execute("SET preserve_insertion_order = true; CREATE TABLE t AS FROM given")


def _changed_copy(source: Path, change: Callable[[ss.Table], object]) -> Callable[[Path], None]:
    def write(folder: Path) -> None:
        shutil.copytree(source, folder, dirs_exist_ok=True)
        change(_lake(folder).table("t"))

    return write


def _ours(folder: Path) -> Contender:
    table = _lake(folder).table("t")
    print(f"{folder.name}: {table.info().bytes / 1e6:.0f} MB")
    return table.take


def _lance(folder: Path) -> dict[str, Contender]:
    dataset = lance.dataset(folder / "t")
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    print(f"{folder.name}: {size / 1e6:.0f} MB, written by pylance {lance.__version__}")
    return {"lance, by position": dataset.take, "lance, by row id": dataset._take_rows}


def _takes(
    bench: Bench, name: str, contenders: dict[str, Contender], rows: int, files: Path, aim: bool
) -> None:
    for count, (target, rounds) in _TAKES.items():
        if count >= rows:
            continue

        def draw(chance: random.Random, count: int = count) -> list[int]:
            return chance.sample(range(rows), count)

        if bench.wants(title := f"take {count:,} of {name}"):
            for take in contenders.values():  # Warm: every file's metadata has been used.
                for _ in range(2):
                    take(list(range(0, rows, rows // 100)))
        bench.compare(
            title,
            contenders,
            target=target if aim else None,
            files=files,
            draw=draw,
            rounds=rounds,
            ordered=True,
        )


def _events(bench: Bench) -> None:
    root = bench.data / "lookups"
    lake = data.kept(root / "lake", lambda folder: _lake(folder).create_table("t", data.events()))
    peer = data.kept(root / "lance", lambda folder: _write_lance(folder, data.events()))
    _takes(bench, "events", {OURS: _ours(lake)} | _lance(peer), data.ROWS, root, aim=True)

    def update(table: ss.Table) -> None:
        # To the values that they have, so that both tables give the same answers.
        table.update({"id": ss.sql("id")}, "bucket < 10")

    updated = data.kept(root / "updated", _changed_copy(lake, update))
    contenders = {OURS: _ours(updated), "skipstone, before the update": _ours(lake)}
    _takes(bench, "updated events", contenders, data.ROWS, root, aim=False)


def _embeddings(bench: Bench) -> None:
    root = bench.data / "vectors"
    theirs = data.kept(root / "duckdb", lambda folder: _write_duckdb(folder, _vectors()))
    ours = data.kept(root / "rewritten", _changed_copy(theirs, lambda t: t.compact(rewrite=True)))
    peer = data.kept(root / "lance", lambda folder: _write_lance(folder, _vectors()))

    def as_lists(take: Contender) -> Contender:
        def run(ids: list[int]) -> Callable[[], pa.Table]:
            found = take(ids)
            return lambda: found.cast(found.schema.set(1, _AS_LIST))

        return run

    contenders = {OURS: _ours(ours), "skipstone, on DuckDB's files": _ours(theirs)} | _lance(peer)
    contenders = {who: as_lists(take) for who, take in contenders.items()}
    _takes(bench, "embeddings", contenders, _VECTORS, root, aim=False)


def _appends(bench: Bench) -> None:
    if not bench.wants(name := "append events"):
        return
    rows = data.events()
    with tempfile.TemporaryDirectory(dir=bench.data) as scratch:
        ours = _lake(Path(scratch, "ours")).create_table("t", rows.schema)
        Path(scratch, "theirs").mkdir()
        theirs = _duckdb_on(Path(scratch, "theirs"))
        theirs.register("given", rows)
        theirs.execute("CREATE TABLE t AS FROM given LIMIT 0")

        def insert(_: object, keep_order: bool) -> int:
            theirs.execute(f"SET preserve_insertion_order = {keep_order}")
            return theirs.execute("INSERT INTO t FROM given").fetchall()[0][0]

        contenders = {
            OURS: lambda _: ours.append(rows).rows_inserted,
            "duckdb": lambda _: insert(_, True),
            "duckdb, in any order": lambda _: insert(_, False),
        }
        bench.compare(name, contenders, target=1, files=Path(scratch), rounds=3)


def run(bench: Bench) -> None:
    if "append" not in bench.only:
        if "embeddings" not in bench.only:
            _events(bench)
        if "events" not in bench.only:
            _embeddings(bench)
    _appends(bench)
