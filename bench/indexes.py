"""Zone maps and Bloom indexes, fresh and stale. The data itself is left without indexes."""

import datetime
import importlib.resources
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

from . import data
from .harness import OURS, Bench, Contender, connect_duckdb, touch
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

    compare = partial(bench.compare, files=many)
    engines = partial(Engines, many, index_dir=index_dir)
    compare(
        "1,000-row id range in `many`, indexed, cold",
        engines(warm=False).scans(),
        target=10,
        draw=id_range,
    )
    compare(
        "1,000-row id range in `many`, indexed, warm",
        {OURS: engines(warm=True).scans()[OURS]}
        | {name: _lance(folder) for name, folder in copies.items()},
        target=10,
        draw=id_range,
        warm_ups=50,
        rounds=201,
    )
    compare(
        "the 100 greatest ids with `bucket < 100` in `many`, indexed, warm",
        engines(warm=True).greatest("id", 100),
        target=20,
        draw=lambda _: Where.of("bucket < 100", lambda c: c("bucket") < 100),
        rounds=5,
        ordered=True,
    )
    compare(
        "`user = N` in `many`, Bloom index, warm",
        engines(warm=True).scans(),
        target=50,
        draw=one_user,
    )
    compare(
        "`user = N` in `many`, Bloom index, warm, beside Lance",
        {OURS: engines(warm=True).scans()[OURS], "Lance, BTREE": _lance(copies["Lance, BTREE"])},
        target=None,
        draw=one_user,
        warm_ups=50,
        rounds=201,
    )


def day(number: int) -> datetime.date:
    return _FIRST_DAY + datetime.timedelta(days=number)


def _write_days(files: int, folder: Path) -> None:
    for number in range(files):
        ids = pa.arange(number * DAY_ROWS, (number + 1) * DAY_ROWS)
        rows = pa.table({"id": ids, "day": pa.repeat(day(number), DAY_ROWS)})
        pq.write_table(rows, folder / f"part-{number:04d}.parquet")


def _write_lake(days: Path, folder: Path) -> None:
    connection = connect_duckdb()
    for name in ("ducklake", "sqlite_scanner"):
        package = importlib.resources.files(f"duckdb_extension_{name}") / "extensions"
        connection.load_extension(str(package / f"v{duckdb.__version__}/{name}.duckdb_extension"))
    quoted = str(folder).replace("'", "''")
    connection.execute(f"ATTACH 'ducklake:sqlite:{quoted}/lake.db' AS l (DATA_PATH '{quoted}/')")
    connection.execute("CREATE TABLE l.days (id BIGINT, day DATE)")
    connection.execute("CALL ducklake_add_data_files('l', 'days', ?)", [f"{days}/*.parquet"])
    connection.close()


def stale_tables(bench: Bench, files: int) -> dict[str, Callable[[Path], ss.Table]]:
    """For each kind of table with one date per file: what opens it, cold, with an index folder."""
    days = data.kept(bench.data / f"days-{files}", partial(_write_days, files))
    lake = data.kept(bench.data / f"days-{files}-lake", partial(_write_lake, days))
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
