"""`Table.to_duckdb()`, against DuckDB's answers on a table of its own."""

import contextlib
import datetime as dt
import json
import math
import os
import random
import re
import uuid

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pytest

import random_filters
import random_tables
import skipstone as ss
from skipstone._hosts import duckdb as adapter
from skipstone._hosts.source import Source
from support import TRAPS, cold, connect, run_python, write

CASES = json.loads((TRAPS / "cases.json").read_text())
SEEDS = range(int(os.environ.get("SKIPSTONE_SEEDS", "40")))
DUCKDB_1 = duckdb.__version__.startswith("1.")
# Filters on which DuckDB 1.5 fails before it asks any Arrow source, by their error.
HOST_FAILURES = {
    "DISTINCT_FROM can't be an Arrow Scan": "u IS DISTINCT FROM 1 OR u > 7",
    'Unimplemented type "TIME_NS"': "s.clock > '12:00'",
    "too large to convert": f"u IN (1, {2**63})",
    "Expected bytes, got a 'datetime.date'": "d IN ('0044-03-15 (BC)', '1970-01-01')",
}


def failing_in_duckdb_1(message):
    return pytest.raises(duckdb.Error, match=message) if DUCKDB_1 else contextlib.nullcontext()


class Pair:
    """`t` is a Skipstone table in one DuckDB, and a native table in one that skips nothing."""

    def __init__(self):
        self.ours, self.theirs = connect(), connect()
        self.theirs.execute("PRAGMA disable_optimizer")
        self.set("TimeZone", "UTC")

    def set(self, name, value):
        for connection in (self.ours, self.theirs):
            connection.execute(f"SET {name} = '{value}'")

    def load(self, table, data):
        table.to_duckdb(self.ours, columns=data.column_names).create_view("t")
        data = data.combine_chunks()  # DuckDB misreads some slices.
        kinds = [pa.float32() if kind == pa.float16() else kind for kind in data.schema.types]
        self.theirs.register(
            "data", data.cast(pa.schema(zip(data.schema.names, kinds, strict=True)))
        )
        self.theirs.execute("CREATE OR REPLACE TABLE t AS FROM data")

    def write(self, folder, **columns):
        """One row in each row group, so that the statistics decide as much as they can."""
        data = pa.table(columns)
        data = data.add_column(0, "id", pa.arange(0, len(data)))
        self.load(ss.open(write(folder / "a.parquet", data, row_group_size=1)), data)

    def answer(self, query):
        as_text = f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ({query})"
        found = self.ours.execute(as_text).fetchall()
        assert found == self.theirs.execute(as_text).fetchall(), query
        return found

    def ids(self, where):
        return [int(n) for (n,) in self.answer(f"SELECT id FROM t WHERE {where} ORDER BY id")]


@pytest.fixture(scope="module")
def pair():
    both = Pair()
    with both.ours, both.theirs:
        yield both


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_trap(case, pair):
    table = ss.open(TRAPS / case["table"], union_by_name=True)
    pair.load(table, table.scan(skip=False, ordered=True).to_arrow())
    assert pair.ids(case["where"]) == case["ids"]
    pair.answer(f"SELECT count(*) FROM t WHERE {case['where']}")


@pytest.mark.parametrize("seed", SEEDS)
def test_random_filters(seed, tmp_path, pair):
    rng = random.Random(f"duckdb {seed}")
    made = random_tables.make(rng, tmp_path)
    names = [field.name for field in made.data.schema if not pa.types.is_decimal256(field.type)]
    pair.load(ss.open(tmp_path), made.data.select(names))
    pair.answer("FROM t")
    for _ in range(20):
        where = random_filters.sql(rng, made.kinds, depth=rng.choice([0, 1, 3]))
        try:
            pair.ids(where)
        except duckdb.Error as error:
            assert DUCKDB_1 and re.search("|".join(HOST_FAILURES), str(error)), where


@pytest.mark.parametrize(
    ("where", "rows", "most_files", "most_pages"),
    [
        ("id BETWEEN 4010 AND 4014", 5, 10, 2),
        ("id IN (7, 39000)", 2, 10, 4),
        ("id < 3 OR id > 39997", 5, 10, 4),
        ("part = 3 AND text >= 'event 1200' AND text < 'event 1201'", 10, 1, 2),
        ("part = 3 AND text LIKE 'event 1200%'", 10, 1, 2 if DUCKDB_1 else 40),
        ("key = 7919", 1, 10, 12),
        ("rowid = 77 AND bucket % 2 = 1", 1, 1, 2),
    ],
)
def test_filters_skip(events, where, rows, most_files, most_pages):
    table = cold(events)
    with connect() as connection:
        relation = table.to_duckdb(connection, columns=["rowid", *table.schema.names])
        before = table.context.stats
        assert len(relation.filter(where).select("text").fetchall()) == rows
    read = table.context.stats - before
    assert read.data_files_opened <= most_files
    assert read.pages_read <= most_pages


def test_only_the_columns_of_the_query_are_read(events):
    table = cold(events)
    with connect() as connection:
        t = table.to_duckdb(connection)  # noqa: F841
        assert connection.sql("SELECT sum(bucket), max(part) FROM t").fetchall() == [(1_980_000, 9)]
    assert table.context.stats.pages_read == 400


def test_a_limit_ends_the_scan(endless):
    table = cold(endless)
    with connect() as connection:
        assert table.to_duckdb(connection).select("id").limit(3).fetchall() == [(0,), (1,), (2,)]
    assert table.context.stats.data_files_opened < 200


def test_a_view_column_does_not_stop_the_pushdown(tmp_path):
    texts = pa.array(["a", "b"], pa.string_view())
    lists = pa.array([[b"a"], [b"b"]], pa.list_(pa.binary_view()))
    table = cold(write(tmp_path / "a.parquet", {"s": texts, "l": lists}, row_group_size=1))
    assert table.schema.field("s").type == pa.string_view()
    with connect() as connection:
        assert table.to_duckdb(connection).filter("s = 'b'").fetchall() == [("b", [b"b"])]
        before = table.context.stats
        assert table.to_duckdb(connection).filter("s = 'c'").fetchall() == []
    assert (table.context.stats - before).pages_read == 0


@pytest.mark.parametrize("kind", [pa.float16(), pa.float32(), pa.float64()])
def test_nan_is_highest_and_zeros_are_equal(tmp_path, pair, kind):
    pair.write(tmp_path, f=pa.array([-0.0, 0.0, 5.0, math.inf, math.nan, None], kind))
    assert pair.ids("f > 5") == [3, 4]
    assert pair.ids("f IN (0, 'nan', 7)") == [0, 1, 4]
    assert pair.ids("f <= 'nan'") == [0, 1, 2, 3, 4]
    assert pair.ids("f BETWEEN 1 AND 'nan'") == [2, 3, 4]
    for operator in ("=", "<>", "<", "<=", ">", ">="):
        for value in ("'nan'", "'-0.0'", "'inf'"):
            pair.ids(f"f {operator} {value}")
            pair.ids(f"f {operator} {value} OR f = 5")


def test_at_most_nan_is_an_error_where_duckdb_leaves_its_column_in_doubt(tmp_path, pair):
    pair.write(tmp_path, f=[1.0, None, None], s=[{"g": 1.0}, {"g": None}, {"g": 2.0}])
    assert pair.ids("s.g <= 'nan'") == [0, 2]
    assert len(pair.answer("FROM t WHERE f <= 'nan' AND id < 2")) == 1
    with failing_in_duckdb_1("write IS NOT NULL"):
        pair.answer("FROM t WHERE f <= 'nan'")


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Kolkata"])
def test_timestamps_compare_as_duckdb_sees_them(tmp_path, pair, unit, zone):
    ticks = [sign * n for sign in (-1, 1) for n in (0, 1, 999, 1000, 1001, 1999, 2000)]
    pair.write(tmp_path, ts=pa.array([*ticks, None], pa.timestamp(unit, zone)))
    starts = ["1969-12-31 23:59:59.999999", "1969-12-31 23:59:59.9995", "1970-01-01 00:00:00"]
    for text in (
        *starts,
        *(f"1970-01-01 00:00:00.{end}" for end in ("000001", "000000001", "001")),
    ):
        for operator in ("=", "<>", "<", "<=", ">", ">="):
            pair.ids(f"ts {operator} '{text}'")
        pair.ids(f"ts IN ('{text}', '2020-01-01')")
    assert len(pair.ids("ts <= 'infinity' AND ts > '-infinity'")) == len(ticks)


def test_the_settings_of_the_connection_count(tmp_path):
    pair = Pair()
    pair.set("TimeZone", "America/New_York")
    pair.set("default_collation", "nocase")
    hours = pa.array([4 * 3600, 5 * 3600], pa.timestamp("s", "UTC"))
    pair.write(tmp_path, ts=hours, s=["a", "B"])
    assert pair.ids("ts >= '1970-01-01'") == [1]
    assert pair.ids("ts IN ('1970-01-01', '1980-01-01')") == [1]
    assert pair.ids("s = 'b'") == pair.ids("s > 'A'") == pair.ids("s IN ('b', 'x')") == [1]


def test_in_lists_that_python_cannot_hold(tmp_path, pair):
    days = pa.array([2**31 - 1, -800_000, 0], pa.date32())
    pair.write(tmp_path, d=days)
    assert pair.ids("d IN ('infinity', '1970-01-01')") == [0, 2]
    assert pair.ids("d IN (DATE '1970-01-01' - 800000, DATE '1970-01-01' - 900000)") == [1]


@pytest.mark.parametrize(("message", "where"), HOST_FAILURES.items())
def test_what_duckdb_cannot_hand_over(tmp_path, pair, message, where):
    nested = pa.array([{"clock": 1}], pa.struct({"clock": pa.time64("ns")}))
    pair.write(tmp_path, u=pa.array([1], pa.uint64()), d=[dt.date.min], s=nested)
    with failing_in_duckdb_1(message):
        pair.ids(where)


def test_only_columns_that_need_it_are_disguised(tmp_path, pair):
    top, low = (pa.array([first, 1, 2], pa.uint64()) for first in (2**64 - 1, 2**63 - 1))
    clock = pa.array([1, 86_399_999_999_999, None], pa.time64("ns"))
    pair.write(tmp_path, top=top, low=low, clock=clock)
    pair.answer("SELECT *, typeof(top), typeof(clock) FROM t")
    assert pair.ids("clock > '12:00'") == [1]
    assert pair.ids(f"top IN ({2**64 - 1}, 7)") == [0]
    table = cold(tmp_path)
    assert table.to_duckdb(pair.ours).filter("low = 1").select("low").fetchall() == [(1,)]
    assert table.context.stats.pages_read == 1


@pytest.mark.parametrize(
    ("values", "where"),
    [
        (pa.array([1, 2, None], pa.decimal128(15, 2)), "x > 1"),
        (pa.array([bytes(16), b"a" * 16, None], pa.uuid()), f"x > '{uuid.UUID(int=1)}'"),
        (pa.array([{"a": 1, "l": [1]}, {"a": 2, "l": None}, None]), "x.a = 2"),
        (pa.array([[1], [2], [3]], pa.list_(pa.int8(), 1)), "x = [2] OR x = [7]"),
        (pa.array([1, 2, None], pa.duration("s")), "x > INTERVAL 1 SECOND"),
    ],
    ids=["decimal", "uuid", "struct", "array", "interval"],
)
def test_filters_on_types_that_the_arrow_scan_cannot_take(tmp_path, pair, values, where):
    pair.write(tmp_path, x=values)
    pair.answer("SELECT x, typeof(x) FROM t")
    assert pair.answer(f"SELECT id FROM t WHERE {where} LIMIT 1") == [("1",)]
    assert pair.ids(f"({where}) AND id IN (1, 3, 5, 7, 9, 11, 13)") == [1]


def test_slices_of_nested_structs(tmp_path, pair):
    """A small budget cuts a batch, and with it the struct that the filter has read."""
    numbers = range(20_000)
    data = {
        "s": [{"t": {"y": n}} for n in numbers],
        "wide": [str(n) * 100 for n in numbers],
    }
    path = write(tmp_path / "a.parquet", data, use_dictionary=False)
    table = ss.open(path, context=ss.Context(memory="1MiB"))
    scan = table.scan("s IS NOT NULL", ordered=True, skip=False)
    assert any(batch["s"].offset for batch in scan.to_batches())
    expected = [(n, n) for n in numbers]
    query = "s.t.y, wide[:length(wide) // 100]::BIGINT"
    assert pair.ours.from_arrow(scan).select(query).fetchall() == expected
    assert table.to_duckdb(pair.ours).select(query).fetchall() == expected


def test_odd_names_and_types(tmp_path, pair):
    columns = {
        "a": [1, 2],
        "A": [2, 1],
        'say "hi".x': [3, 4],
        "": [5, 6],
        "uuid": pa.array([uuid.UUID(int=n).bytes for n in (1, 2**127)], pa.uuid()),
        "fixed": pa.array([b"ab", b"\xff\x00"], pa.binary(2)),
        "json": pa.array(["1", "[]"], pa.json_()),
        "short": pa.array([1, 2], pa.decimal32(5, 2)),
        "clock": pa.array([dt.time(1), dt.time(2)], pa.time32("ms")),
        "coded": pa.array(["x", None]).dictionary_encode(),
    }
    pair.write(tmp_path, **columns)
    pair.answer("FROM t")
    for where in (
        *("a = 1", "A_1 = 2", '"say ""hi"".x" = 3', "v4 = 5", f"uuid < '{uuid.UUID(int=5)}'"),
        *("fixed < 'b'", "json = '1'", "short < 1.5", "clock < '01:00:00.0001'", "coded = 'x'"),
    ):
        assert pair.ids(where) == [0]


def test_joins_and_long_filters(events, pair):
    table = ss.open(events)
    pair.load(table, table.scan(ordered=True).to_arrow())
    assert len(pair.answer("FROM t a JOIN t b ON a.key = b.id WHERE a.id < 5 ORDER BY a.id")) == 5
    assert len(pair.ids(" OR ".join(f"id = {7 * n}" for n in range(1500)))) == 1500


def test_the_keys_of_a_join_skip_where_duckdb_passes_them_on(tmp_path):
    keys = [-0.0, 1.0, 2.0, 3.0, math.nan, None]
    table = cold(write(tmp_path / "a.parquet", {"f": keys}, row_group_size=1))
    with connect(disabled_optimizers="join_order,build_side_probe_side") as connection:
        table.to_duckdb(connection).create_view("t")
        connection.execute("CREATE TABLE k AS FROM (VALUES (0::DOUBLE), (2), ('nan')) k(f)")
        assert str(connection.sql("SELECT t.f FROM t JOIN k USING (f)").fetchall()) == str(
            [(-0.0,), (2.0,), (math.nan,)]
        )
    assert (table.context.stats.pages_read < len(keys)) == DUCKDB_1  # DuckDB 2 passes none on.


def test_arrow_evaluates_what_is_not_translated(tmp_path):
    table = ss.open(write(tmp_path / "a.parquet", {"i": [1, 2, 3, 4], "f": [9, 9, math.nan, 0]}))
    dataset = adapter._Dataset(Source(table, None, adapter._HOST))
    where = (pc.field("f") > 5) & (pc.field("i") * 2 > 2)
    assert dataset.scanner(["i"], where).to_reader().read_all()["i"].to_pylist() == [2, 3]
    for name in set(dir(ds.Dataset)) - set(dir(object)) - {"schema", "scanner"}:
        assert name.startswith("__") or not hasattr(dataset, name)


def test_a_relation_keeps_its_listing(tmp_path):
    table = ss.open(write(tmp_path / "a.parquet", {"id": [1]}).parent)
    with connect() as connection:
        relation = table.to_duckdb(connection, columns=["id", "filename"])
        write(tmp_path / "b.parquet", {"id": [2]})
        table.refresh()
        assert relation.fetchall() == [(1, table.files[0])]
        (tmp_path / "a.parquet").unlink()
        with pytest.raises(duckdb.Error, match=r"a\.parquet"):
            relation.select("id").fetchall()


def test_refusals(tmp_path):
    huge = pa.array([1], pa.decimal256(50, 0))
    table = ss.open(write(tmp_path / "a.parquet", {"s": [{"x": 1}], "huge": huge}))
    with pytest.raises(ss.SchemaError, match=r'DuckDB has no type for .* column "huge"'):
        table.to_duckdb()
    for columns in (["s", "s"], []):
        with pytest.raises(ss.ArgumentError, match="DuckDB"):
            table.to_duckdb(columns=columns)
    with pytest.raises(ss.ArgumentError, match="a DuckDB connection"):
        table.to_duckdb("my.db")


def test_exit_with_a_query_under_way(endless):
    code = """
        import sys, skipstone as ss
        reader = ss.open(sys.argv[1]).to_duckdb().to_arrow_reader(10)
        print(len(reader.read_next_batch()))
    """
    assert run_python(code, endless) == "10"
