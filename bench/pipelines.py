"""Merges against deltalake, Lance and DuckLake; and small appends as a table gains files.

SKIPSTONE_BENCH_SCALE=0.01 makes a smoke run.
"""

import os
import random
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import deltalake
import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import skipstone as ss

from .harness import OURS, Bench, Contender
from .lake import connect_ducklake

_SCALE = float(os.environ.get("SKIPSTONE_BENCH_SCALE", "1"))
_ROWS, _KEYS, _APPENDS = (int(_SCALE * count) for count in (10_000_000, 10_000, 10_000))
_WINDOW = 40  # The appends whose median stands for one.


def _rows(ids: np.ndarray, version: int) -> pa.Table:
    chance = np.random.default_rng(version)
    users = pa.array([f"user-{number}" for number in range(10_000)])
    return pa.table(
        {
            "id": ids,
            "version": np.full(len(ids), version),
            "amount": chance.random(len(ids)),
            "user": users.take(chance.integers(0, len(users), len(ids))),
        }
    )


def _merging(merge: Callable[[pa.Table], object], read: Callable[[], pa.Table]) -> Contender:
    """Its answer is the rows that have the given version, read after the clock has stopped."""

    def run(given: pa.Table) -> Callable[[], pa.Table]:
        merge(given)

        def answer() -> pa.Table:
            found = read()
            found = found.filter(pc.equal(found["version"], given["version"][0]))
            return found.cast(given.schema)

        return answer

    return run


def _ours(folder: Path, rows: pa.Table) -> Contender:
    table = ss.Lake(f"sqlite:{folder}/ours.db", create=True).create_table("t", rows)
    return _merging(
        lambda given: table.merge(given, on="id"), lambda: table.scan("version > 0").to_arrow()
    )


def _delta(folder: Path, rows: pa.Table) -> Contender:
    deltalake.write_deltalake(folder / "delta", rows)
    table = deltalake.DeltaTable(folder / "delta")

    def merge(given: pa.Table) -> None:
        begun = table.merge(given, "t.id = s.id", source_alias="s", target_alias="t")
        begun.when_matched_update_all().when_not_matched_insert_all().execute()

    return _merging(merge, lambda: table.to_pyarrow_table(filters=[("version", ">", 0)]))


def _lance(folder: Path, rows: pa.Table, *, indexed: bool = False) -> Contender:
    table = lance.write_dataset(rows, folder / ("indexed.lance" if indexed else "plain.lance"))
    if indexed:
        table.create_scalar_index("id", "BTREE")

    def merge(given: pa.Table) -> None:
        begun = table.merge_insert("id")
        begun.when_matched_update_all().when_not_matched_insert_all().execute(given)

    return _merging(merge, lambda: table.to_table(filter="version > 0"))


def _ducklake(folder: Path, rows: pa.Table) -> Contender:
    duck = connect_ducklake(warm=True)
    duck.execute(f"ATTACH 'ducklake:sqlite:{folder}/duck.db' AS l (DATA_PATH '{folder}/duck/')")
    duck.register("given", rows)
    duck.execute("CREATE TABLE l.t AS FROM given")

    def merge(given: pa.Table) -> None:
        duck.register("given", given)
        duck.execute(
            "MERGE INTO l.t USING given USING (id) "
            "WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT"
        )

    return _merging(merge, lambda: duck.execute("FROM l.t WHERE version > 0").to_arrow_table())


def _merges(bench: Bench, folder: Path) -> None:
    if not bench.wants(name := f"merge {_KEYS:,} scattered keys into {_ROWS:,} rows"):
        return
    rows = _rows(np.arange(_ROWS), 0)
    makers: dict[str, Callable[[Path, pa.Table], Contender]] = {
        OURS: _ours,
        "deltalake": _delta,
        "lance": _lance,
        "lance, with an index on the key": partial(_lance, indexed=True),
        "ducklake": _ducklake,
    }
    contenders = {who: make(folder, rows) for who, make in makers.items()}
    del rows

    def draw(chance: random.Random) -> pa.Table:
        ids = chance.sample(range(_ROWS + _ROWS // 10), _KEYS)  # About a tenth are new.
        return _rows(np.array(ids), chance.randrange(1, 2**31))

    bench.compare(name, contenders, target=2, files=folder, draw=draw, rounds=5)


def _appends(bench: Bench, folder: Path) -> None:
    """Two tables take turns at the end, so that both meet the disk in the same mood."""
    if not bench.wants(name := f"the {_APPENDS:,}th append of 10 rows"):
        return
    print(f"\n{name}", flush=True)
    rows = _rows(np.arange(10), 0)
    counts = {OURS: _APPENDS, "skipstone, the 100th": 100}
    tables, seconds = {}, {who: [] for who in counts}
    for who, count in counts.items():
        lake = ss.Lake(f"sqlite:{folder}/{len(tables)}.db", create=True)
        tables[who] = lake.create_table("t", rows.schema)
        for _ in range(count - _WINDOW // 2):
            tables[who].append(rows)
    for _ in range(_WINDOW):
        for who, table in tables.items():
            start = time.perf_counter()
            table.append(rows)
            seconds[who].append(time.perf_counter() - start)
    for who, table in tables.items():
        if table.scan().count() != len(rows) * (counts[who] + _WINDOW // 2):
            raise SystemExit(f"{name}: {who} has lost rows")
    bench.record(name, seconds, target=round(1 / 1.5, 2))


def run(bench: Bench) -> None:
    bench.data.mkdir(parents=True, exist_ok=True)
    for case in (_merges, _appends):
        with tempfile.TemporaryDirectory(dir=bench.data) as scratch:
            case(bench, Path(scratch))
