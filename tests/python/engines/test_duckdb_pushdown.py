"""Every shape of filter on every type through `to_duckdb()`, against DuckDB reading the file."""

import datetime as dt
import math
import uuid
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

from support import cold, connect, write

DUCKDB_1 = duckdb.__version__.startswith("1.")
FLOATS = [-math.inf, -0.0, 0.0, 0.5, math.nan]
DECIMALS = [Decimal("-1.5"), Decimal("0.0"), Decimal("7.5")]
INSTANTS = ["'1970-01-01 00:00:00.000001'", "'1970-01-01'", "'9999-12-31 23:59:59.999999'"]
NANOSECONDS = ["'1970-01-01 00:00:00.000001001'", "'1970-01-01 00:00:00.000001'", "'1970-01-01'"]
# The values, and three literals.
COLUMNS = {
    "bool": (pa.array([False, True]), ["true", "false", "true"]),
    "int8": (pa.array([-128, 0, 127], pa.int8()), ["-128", "127", "300"]),
    "uint32": (pa.array([0, 7, 2**32 - 1], pa.uint32()), [str(2**32 - 1), "7", "0"]),
    "uint64": (pa.array([0, 2**63, 2**64 - 1], pa.uint64()), [str(2**63), str(2**64 - 1), "1"]),
    "float16": (pa.array(FLOATS, pa.float16()), ["0", "0.1", "'-inf'"]),
    "float32": (pa.array([*FLOATS, 0.1], pa.float32()), ["0.1", "'-0.0'", "'nan'"]),
    "float64": (pa.array(FLOATS), ["0.5", "0", "'inf'"]),
    "decimal": (pa.array(DECIMALS, pa.decimal128(4, 1)), ["-1.5", "7.5", "0.01"]),
    "long decimal": (pa.array(DECIMALS, pa.decimal128(38, 1)), ["-1.5", "7.5", "3"]),
    "string": (pa.array(["", "a\0b", "é"]), ["'é'", "''", "'a'"]),
    "coded": (pa.array(["b", "a", "c"]).dictionary_encode(), ["'b'", "'c'", "'x'"]),
    "json": (pa.array(["1", "[]"], pa.json_()), ["'1'", "'[]'", "'2'"]),
    "binary": (pa.array([b"", b"\0", b"\xff"]), ["'\\xff'", "'\\x00'", "'a'"]),
    "fixed": (pa.array([b"ab", b"\xff\0"], pa.binary(2)), ["'ab'", "'a'", "'\\xff\\x00'"]),
    "uuid": (
        pa.array([uuid.UUID(int=n).bytes for n in (1, 2**127)], pa.uuid()),
        [f"'{uuid.UUID(int=n)}'" for n in (2**127, 1, 2)],
    ),
    "date": (
        pa.array([dt.date.min, dt.date(2026, 1, 1), dt.date.max]),
        ["'9999-12-31'", "'0001-01-01'", "'2026-01-02'"],
    ),
    "time ms": (
        pa.array([0, 1, 2], pa.time32("ms")),
        ["'00:00:00.001'", "'00:00:00.0015'", "'0:0'"],
    ),
    "time ns": (
        pa.array([0, 1, 1000], pa.time64("ns")),
        ["'00:00:00.000000001'", "'00:00:00.000001'", "'12:00'"],
    ),
    "timestamp": (pa.array([-1, 0, 1, 253402300799999999], pa.timestamp("us")), INSTANTS),
    "timestamp ns": (pa.array([0, 1000, 1001], pa.timestamp("ns")), NANOSECONDS),
    "instant ms": (pa.array([-1, 0, 1], pa.timestamp("ms", "UTC")), INSTANTS),
    "instant ns": (pa.array([0, 1000, 1001], pa.timestamp("ns", "Asia/Tokyo")), NANOSECONDS),
    "list": (pa.array([[], [None], [1]]), ["[1]", "[]", "[2]"]),
    "struct": (pa.array([{"a": None}, {"a": 1}]), ["{a: 1}", "{a: 2}", "{a: NULL}"]),
}
SHAPES = [
    *(f"{{x}} {operator} {{a}}" for operator in ("=", "<>", "<", "<=", ">", ">=")),
    "{x} >= {b} AND {x} <= {a}",
    "{x} IN ({a}, {b})",
    "{x} IN ({a}, {c}, NULL)",
    "{x} NOT IN ({a}, {b})",
    "{x} NOT IN ({b}, {c}) OR id = 0",
    "{x} IN ({a}, {b}, {c}) OR {x} IS NULL",
    "{x} IS NULL",
    "{x} IS NOT NULL AND id > 0",
    "{x} < {b} OR {x} = {a}",
    "NOT ({x} = {c} OR id = 1)",
    "{x} IS DISTINCT FROM {a}",
]


@pytest.fixture(scope="module")
def connection():
    with connect() as connection:
        connection.execute("SET TimeZone = 'UTC'")
        yield connection


@pytest.mark.parametrize("x", ["x", "s.x"])
@pytest.mark.parametrize("kind", COLUMNS)
def test_the_answer_is_that_of_the_file(kind, x, connection, tmp_path):
    values, (a, b, c) = COLUMNS[kind]
    if DUCKDB_1 and (kind in ("time ns", "list", "struct") or (kind, x) == ("uint64", "s.x")):
        pytest.skip("DuckDB 1.5 lacks some of these filters, or cannot hand them over")
    values = values.take([*range(len(values)), None, 0])
    absent = pa.array([False] * (len(values) - 1) + [True])
    struct = pa.StructArray.from_arrays([values], ["x"], mask=absent)
    data = {"id": range(len(values)), "x": values, "s": struct}
    path = write(tmp_path / "a.parquet", data, row_group_size=1)
    cold(path).to_duckdb(connection).create_view("ours")
    connection.execute(f"CREATE OR REPLACE TABLE theirs AS FROM '{path}'")
    for shape in SHAPES:
        where = shape.format(x=x, a=a, b=b, c=c)
        # As a value, the condition is neither pushed down nor used to skip.
        verdicts = connection.execute(f"SELECT id, {where} FROM theirs").fetchall()
        found = connection.execute(f"SELECT id FROM ours WHERE {where}").fetchall()
        assert found == [(row,) for row, passes in verdicts if passes], where


def test_a_list_of_whole_structs(connection, tmp_path):
    table = cold(write(tmp_path / "a.parquet", {"s": [{"a": 1}, {"a": 2}, None]}))
    assert table.to_duckdb(connection).filter("s IN ({a: 2}, {a: 7})").fetchall() == [({"a": 2},)]


@pytest.mark.skipif(DUCKDB_1, reason="DuckDB 1.5 keeps these filters to itself")
@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("n NOT IN (0, 5)", [1]),
        ("n IS NULL", [3]),
        ("s IS NULL", [3]),
        ("l IS NOT NULL", [0]),
        ("n = 1 OR f = 2", [1, 2]),
        ("f IN (0, 7)", [0]),
        ("s.day IN ('9999-12-31', '2000-01-01')", [2]),
        ("price > 2", [2]),
        (f"top IN ({2**64 - 1}, 7)", [0]),
    ],
)
def test_what_only_duckdb_2_hands_over_skips(where, rows, connection, tmp_path):
    days = [dt.date.min, dt.date(2026, 1, 1), dt.date.max]
    data = {
        "id": range(4),
        "n": [0, 1, 5, None],
        "f": [-0.0, 1, 2, 3],
        "s": [*({"day": day} for day in days), None],
        "l": [[1], None, None, None],
        "price": [*DECIMALS, None],
        "top": pa.array([2**64 - 1, 1, 2, 3], pa.uint64()),
    }
    table = cold(write(tmp_path / "a.parquet", data, row_group_size=1))
    found = table.to_duckdb(connection).filter(where).select("id").fetchall()
    assert found == [(row,) for row in rows]
    # The filter's columns may be read everywhere, but `id` only where a row passes.
    filtered = cold(tmp_path)
    filtered.scan(where, columns=["id"]).to_arrow()
    assert table.context.stats.pages_read == filtered.context.stats.pages_read
