"""Functions in `where`: their answers against DuckDB's, and what they skip by the counters."""

import datetime
import pickle

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import skipstone as ss
from skipstone import _expr, _filter
from skipstone._hosts.tree import null
from support import cold, connect, ids, measured, write

ROWS = 4000
START = datetime.datetime(1969, 1, 1)


@pytest.fixture(scope="module")
def rows():
    times = [START + datetime.timedelta(hours=7 * i) for i in range(ROWS)]
    return pa.table(
        {
            "id": range(ROWS),
            "ts": times,
            "price": [i / 4 for i in range(ROWS)],
            "text": [None if i % 10 == 0 else "n/a" if i % 3 else str(i % 7) for i in range(ROWS)],
            "known": [i % 3 == 0 for i in range(ROWS)],
            "s": [{"x": i, "pad": str(i)} for i in range(ROWS)],
        }
    )


@pytest.fixture(scope="module")
def folder(rows, tmp_path_factory):
    """Four files of five row groups of four pages."""
    root = tmp_path_factory.mktemp("functions")
    for part, city in enumerate(["Oslo", "Lima", "Rome", "Riga"]):
        path = root / f"part={part}" / f"city={city}" / "0.parquet"
        options = {"row_group_size": 200, "max_rows_per_page": 50, "write_page_index": True}
        write(path, rows.slice(1000 * part, 1000), **options)
    return root


def new_lake(root):
    return ss.Lake(f"ducklake:sqlite:{root}/catalog.db", data_path=root / "data", create=True)


def by_duckdb(rows, where):
    with connect() as db:
        db.register("stored", rows)
        db.execute(
            "CREATE TABLE t AS SELECT *, id // 1000 AS part, "
            "['Oslo', 'Lima', 'Rome', 'Riga'][id // 1000 + 1] AS city FROM stored"
        )
        return [row[0] for row in db.sql(f"SELECT id FROM t WHERE {where} ORDER BY id").fetchall()]


def work(folder, where):
    """What a scan reads, and what each level of evidence decides."""
    scan = cold(folder).scan(where, columns=["id"])
    stats = measured(scan)[1]
    return stats.data_files_opened, stats.pages_read, scan.explain().levels


@pytest.mark.parametrize(
    ("where", "plain"),
    [
        ("ts::DATE = '1969-12-31'", "ts >= '1969-12-31' AND ts < '1970-01-01'"),
        ("year(ts) = 1970", "ts >= '1970-01-01' AND ts < '1971-01-01'"),
        ("extract(year FROM ts::DATE) + 1 > 1972", "ts >= '1972-01-01'"),
        ("NOT year(ts) BETWEEN 1970 AND 1971", "ts < '1970-01-01' OR ts >= '1972-01-01'"),
        ("date_trunc('month', ts) = '1970-03-01'", "ts >= '1970-03-01' AND ts < '1970-04-01'"),
        ("ts + INTERVAL 7 DAY < '1969-03-08'", "ts < '1969-03-01'"),
        ("ts > TIMESTAMP '1972-02-01' - INTERVAL 1 MONTH", "ts > '1972-01-01'"),
        ("epoch(ts) < -30000000", "ts < '1969-01-18 18:40'"),
        ("TIMESTAMP '1972-02-08' - ts < INTERVAL 7 DAY", "ts > '1972-02-01'"),
        ("substr(s.pad, 1, 2) = '12'", "s.pad LIKE '12%'"),
        ("id + 1 < 121", "id < 120"),
        ("100 - id > -20", "id < 120"),
        ("id * 2 IN (10, 11, 5000)", "id IN (5, 2500)"),
        ("id // 100 BETWEEN 12 AND 13", "id BETWEEN 1200 AND 1399"),
        ("id + 1 = 7 OR id - 1 = 3000", "id IN (6, 3001)"),
        ("floor(price) = 300", "price >= 300 AND price < 301"),
        ("s['x'] + 1 = 78", "s.x = 77"),
        ("part + 1 = 3", "part = 2"),
        ("part % 2 = 1", "part IN (1, 3)"),
        ("lower(city) = 'lima'", "city = 'Lima'"),
        ("city ILIKE 'r%'", "city IN ('Rome', 'Riga')"),
        ("city || part = 'Rome2'", "city = 'Rome' AND part = 2"),
        ("starts_with(city, 'Ri')", "city LIKE 'Ri%'"),
    ],
)
def test_a_function_skips_as_the_plain_test_does(rows, folder, where, plain):
    expected = by_duckdb(rows, where)
    assert 0 < len(expected) < ROWS
    for skip in (True, False):
        assert ids(ss.open(folder).scan(where, skip=skip)) == expected
    assert ss.open(folder).scan(where).count() == len(expected)
    assert work(folder, where) == work(folder, plain)


def test_a_bloom_filter_is_asked_through_a_function(events):
    key = 23_456 * 7919 % 40_009
    assert ids(ss.open(events).scan(f"2 * key + 1 = {2 * key + 1}")) == [23_456]
    assert work(events, f"2 * key + 1 = {2 * key + 1}") == work(events, f"key = {key}")


@pytest.mark.parametrize("indexed", [False, True])
def test_a_lakes_evidence_is_used_through_a_function(rows, tmp_path, indexed):
    lake = new_lake(tmp_path)
    table = lake.create_table("t", rows.schema, partition_by=["year(ts)"])
    table.append(rows)
    if indexed:
        table.create_index("ts", kind="zonemap")
    where = "ts::DATE = '1970-06-01'"
    assert ids(table.scan(where)) == by_duckdb(rows, where)
    levels = table.scan(where).explain().levels
    assert levels == table.scan("ts >= '1970-06-01' AND ts < '1970-06-02'").explain().levels
    assert sum(level.skipped for level in levels if level.unit == "files") == 3


@pytest.mark.parametrize(
    "where",
    [
        "known AND text::INT > 3",
        "text <> 'n/a' AND text::INT > 3",
        "NOT known OR text::INT > 3",
        "CASE WHEN known THEN text::INT END = 2",
        "CASE text WHEN 'n/a' THEN 0 ELSE text::INT END = 2",
        "id % 5 <> 0 AND 4000 // (id % 5) > 1500",
        "hour(ts) = 7 AND id + price > 100",
        "text IN (lower('N/A'), id::VARCHAR)",
        "id IN [part, 77, NULL]",
        "(id + 9999999999999999000) // 10000000000000000000 = 0",
    ],
)
def test_tests_that_cannot_skip_and_their_guards(rows, folder, where):
    for skip in (True, False):
        assert ids(ss.open(folder).scan(where, skip=skip)) == by_duckdb(rows, where)


@pytest.mark.parametrize("where", ["text::INT > 3", "id + 9223372036854775800 > 0"])
def test_a_value_that_fails_is_a_filter_error(folder, where):
    with pytest.raises(ss.FilterError, match=r"'n/a'|verflow"):
        ss.open(folder).scan(where).to_arrow()


def test_a_wide_decimal_takes_a_sign(folder):
    assert ids(ss.open(folder).scan("price - 1 < -0.5::DECIMAL(50, 2)")) == [0, 1]


def test_an_unknown_function_is_pointed_at(folder):
    with pytest.raises(ss.FilterError, match=r'did you mean "lower"\? \(at position 12 '):
        ss.open(folder).scan("id > 1 AND lowr(text) = 'a'")


def test_now_is_fixed_when_the_scan_is_made(tmp_path):
    table = ss.open(write(tmp_path / "t.parquet", {"id": range(1000)}))
    scan = table.scan("id = microsecond(now()) % 1000 AND current_date = now()::DATE")
    [first] = ids(scan)
    for _ in range(3):
        [task] = scan.plan()
        assert pickle.loads(pickle.dumps(task)).read()["id"].to_pylist() == [first]


def test_a_tree_is_a_filter_and_travels(folder):
    column, call = _expr.column, _expr.call
    tree = call(
        "and",
        call(
            "in", call("+", column("s", "x"), _expr.literal(1)), _expr.list_of(pa.array([4, 5, 9]))
        ),
        call("ieee_less", call("cast", column("price"), null(pa.float32())), _expr.literal(2.0)),
        _expr.Expr.opaque(_filter.serialize(pc.bit_wise_and(pc.field("id"), 1) == 1)),
    )
    [task] = ss.open(folder).scan(pickle.loads(pickle.dumps(tree))).plan()
    assert pickle.loads(pickle.dumps(task)).read()["id"].to_pylist() == [3]


def test_a_tree_that_is_too_tall_is_refused(folder):
    tree = _expr.column("known")
    for _ in range(5000):
        tree = _expr.call("not", tree)
    with pytest.raises(ss.FilterError, match="nests more than"):
        ss.open(folder).scan(tree)


def test_functions_choose_the_rows_of_a_write(tmp_path):
    lake = new_lake(tmp_path)
    rows = pa.table({"id": range(100), "text": ["n/a", *map(str, range(1, 100))]})
    table = lake.create_table("t", rows.schema)
    table.append(rows)
    table.delete("upper(text) = 'N/A'")
    # The deleted row is still in the file and in its dictionary, and must not be cast.
    table.update({"text": "0"}, "text::INT % 2 = 1")
    table.delete("text::INT = 0")
    assert ids(table.scan()) == list(range(2, 100, 2))


def test_the_command_line_takes_functions(cli, folder):
    assert cli("count", folder, "--where", "city ILIKE 'l%' AND id % 10 = 0").out == "100\n"
