"""Zone maps and Bloom indexes, fresh and stale. The data itself is left without indexes."""

import datetime
import random
import shutil
import statistics
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import duckdb
import lance
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

import skipstone as ss

from . import data, first_engines
from .fresh import Fresh
from .harness import OURS, Bench, Contender, touch
from .lake import connect_ducklake
from .peers import Engines, Where, between

DAY_ROWS = 2000
_FIRST_DAY = datetime.date(2010, 1, 1)
PERCENTS = (100, 50, 10, 0)


def fresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def _write_lance(many: Path, indexes: dict[str, str], folder: Path) -> None:
    """Lance gets its own best layout of the same rows, not one fragment for each file."""
    dataset = lance.write_dataset(ds.dataset(many), folder)
    for column, kind in indexes.items():
        dataset.create_scalar_index(column, kind)


def _lance(folder: Path) -> Contender:
    touch(folder)
    dataset = lance.dataset(folder)
    return lambda where: dataset.to_table(filter=where.sql)


def _lance_copies(bench: Bench) -> dict[str, Path]:
    many = data.many(bench.data)
    indexes = {"ZONEMAP": {"id": "ZONEMAP"}, "BTREE": {"id": "BTREE", "user": "BTREE"}}
    return {
        f"Lance, {kind}": data.kept(
            bench.data / f"many-lance-{kind.lower()}", partial(_write_lance, many, columns)
        )
        for kind, columns in indexes.items()
    }


def _attach(connection: duckdb.DuckDBPyConnection, folder: Path) -> None:
    quoted = str(folder).replace("'", "''")
    options = f"DATA_PATH '{quoted}/', OVERRIDE_DATA_PATH true"
    connection.execute(f"ATTACH 'ducklake:sqlite:{quoted}/lake.db' AS l ({options})")


def _write_lake(name: str, files: Path, folder: Path) -> None:
    """A table of the files as they are. Its catalog's bounds are DuckDB's zone map."""
    with connect_ducklake() as connection:
        _attach(connection, folder)
        first = connection.read_parquet(str(min(files.glob("*.parquet"))))
        first.limit(0).create(f"l.{name}")
        connection.execute("CALL ducklake_add_data_files('l', ?, ?)", [name, f"{files}/*.parquet"])


def _against_peers(bench: Bench) -> None:
    many, copies = data.many(bench.data), _lance_copies(bench)
    index_dir = fresh(bench.data / "many-indexes")
    table = ss.open(many, index_dir=index_dir)
    for column, kind in (("id", "zonemap"), ("user", "bloom")):
        start = time.perf_counter()
        table.create_index(column, kind=kind)
        print(f"built the {kind} index on {column} in {time.perf_counter() - start:.2f} s")
    print(*table.indexes(), sep="\n")

    def id_range(chance: random.Random) -> Where:
        return between("id", chance.randrange(data.ROWS - 1000), 1000)

    def one_user(chance: random.Random) -> Where:
        rows = pq.read_table(chance.choice(table.files), columns=["user"])
        user = rows["user"][chance.randrange(len(rows))].as_py()
        return Where.of(f"user = {user}", lambda c: c("user") == user)

    ours = partial(Engines, many, warm=True, index_dir=index_dir)
    lake = connect_ducklake(warm=True)
    _attach(lake, data.kept(bench.data / "many-lake", partial(_write_lake, "rows", many)))
    bench.first(
        "1,000-row id range in `many`, zone map, first",
        {OURS: Fresh(partial(first_engines.ours_indexed, many, index_dir))}
        | {name: Fresh(partial(first_engines.lance, folder)) for name, folder in copies.items()},
        target=None,
        files=many,
        draw=lambda chance: id_range(chance).sql,
    )
    compare = partial(bench.compare, files=many, warm_ups=50, rounds=201)
    compare(
        "1,000-row id range in `many`, zone map, warm",
        {OURS: ours().scans()[OURS]} | {name: _lance(folder) for name, folder in copies.items()},
        target=8,
        draw=id_range,
    )
    compare(
        "`user = N` in `many`, Bloom index, warm",
        {OURS: ours().scans()[OURS], "Lance, BTREE": _lance(copies["Lance, BTREE"])},
        target=None,
        draw=one_user,
    )
    held = ours().table()
    top = "FROM l.rows WHERE {} ORDER BY id DESC LIMIT 100"
    compare(
        "the 100 greatest ids with `bucket < N` in `many`, zone map, warm",
        {
            OURS: lambda where: held.scan(where, order_by="id DESC", limit=100).to_arrow(),
            "DuckLake": lambda where: lake.execute(top.format(where)).to_arrow_table(),
        },
        target=None,
        draw=lambda chance: f"bucket < {chance.randint(90, 110)}",
        warm_ups=2,
        rounds=9,
        ordered=True,
    )


def day(number: int) -> datetime.date:
    return _FIRST_DAY + datetime.timedelta(days=number)


def _write_days(files: int, folder: Path) -> None:
    for number in range(files):
        ids = pa.arange(number * DAY_ROWS, (number + 1) * DAY_ROWS)
        rows = pa.table({"id": ids, "day": pa.repeat(day(number), DAY_ROWS)})
        pq.write_table(rows, folder / f"part-{number:04d}.parquet")


def stale_tables(bench: Bench, files: int) -> dict[str, Callable[[Path], ss.Table]]:
    """For each kind of table with one date per file: what opens it, cold, with an index folder."""
    days = data.kept(bench.data / f"days-{files}", partial(_write_days, files))
    lake = data.kept(bench.data / f"days-{files}-lake", partial(_write_lake, "days", days))
    touch(days)
    address = f"ducklake:sqlite:{lake}/lake.db"
    return {
        "directory": lambda at: ss.open(days, index_dir=at, context=ss.Context()),
        "lake": lambda at: ss.Lake(address, index_dir=at, context=ss.Context()).table("days"),
    }


def _probe_in_turns(
    tables: dict[str, Callable[[], ss.Table]], files: int, rounds: int
) -> dict[str, float]:
    """Each table's median seconds for a date from the later half, which no stale index covers."""
    chance = random.Random(files)
    seconds: dict[str, list[float]] = {who: [] for who in tables}
    for _ in range(2 + rounds):
        for who in chance.sample(list(tables), len(tables)):
            number = chance.randrange(files // 2, files)
            where = f"day = '{day(number)}'"
            start = time.perf_counter()
            rows = tables[who]().scan(where=where).to_arrow()
            seconds[who].append(time.perf_counter() - start)
            if (
                not rows["id"]
                .combine_chunks()
                .equals(pa.arange(number * DAY_ROWS, (number + 1) * DAY_ROWS))
            ):
                raise SystemExit(f"{who}: the answer to {where} is wrong")
    return {who: statistics.median(times[2:]) for who, times in seconds.items()}


def _stale_rows(bench: Bench, kind: str, files: int, opened: Callable[[Path], ss.Table]) -> None:
    folder = fresh(bench.data / "days-indexes")
    cold = {"none": partial(opened, folder / "none")}
    for percent in PERCENTS:
        cold[f"{percent}%"] = partial(opened, folder / str(percent))
        table = cold[f"{percent}%"]()
        table.create_index("day", files=table.files[: files * percent // 100])
    for warm in (False, True):
        tables = {who: cache(make) if warm else make for who, make in cold.items()}
        rounds = bench.rounds or (301 if warm else 15 if files > 1000 else 61)
        medians = _probe_in_turns(tables, files, rounds)
        base, most = ("100%", 2) if warm or kind == "lake" else ("none", 1.1)
        worst = max(medians[f"{percent}%"] for percent in PERCENTS) / medians[base]
        times = " | ".join(f"{1000 * median:.2f}" for median in medians.values())
        print(
            f"| {kind}, {files:,} files, {'warm' if warm else 'cold'} | {times} "
            f"| {worst:.2f}x of {base} | {most}x{'' if worst <= most else ', missed'} |",
            flush=True,
        )


def run(bench: Bench) -> None:
    if bench.only != "stale":
        _against_peers(bench)
    if not bench.wants("stale"):
        return
    tables = {files: stale_tables(bench, files) for files in (300, 5000)}
    print("\n| Table, ms | No index | 100% | 50% | 10% | 0% | Worst | At most |")
    print("| --- | --- | --- | --- | --- | --- | --- | --- |")
    for files, kinds in tables.items():
        for kind, opened in kinds.items():
            _stale_rows(bench, kind, files, opened)
