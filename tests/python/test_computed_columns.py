"""Columns that a scan or an update computes."""

import datetime as dt
import pickle
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import skipstone as ss
from support import cold, connect, measured, write

ROWS = pa.table(
    {
        "id": range(3000),
        "price": pa.array([Decimal(i % 97) / 4 for i in range(3000)], pa.decimal128(9, 2)),
        "quantity": pa.array([i % 7 or None for i in range(3000)], pa.int32()),
        "level": [("info", "Warn", "error")[i % 3] for i in range(3000)],
        "s": [{"x": i, "y": f"row {i}"} for i in range(3000)],
    }
)
COLUMNS = {
    "id": "id",
    "total": "price * quantity",
    "level": "level",
    "loud": "upper(level)",
    "twice": "s.x * 2",
    "one": "1",
}


@pytest.fixture
def table(tmp_path):
    return cold(write(tmp_path / "rows.parquet", ROWS, row_group_size=1000))


@pytest.fixture
def lake_table(tmp_path):
    return ss.Lake(tmp_path / "lake.db", create=True).create_table("t", ROWS)


def by_duckdb(columns, tail):
    listed = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
    return connect().from_arrow(ROWS).query("t", f"SELECT {listed} FROM t {tail}").to_arrow_table()


@pytest.mark.parametrize("where", ["true", "level = 'Warn'", "id BETWEEN 990 AND 1010", "id < 0"])
def test_values_and_types_are_duckdbs_also_through_tasks(table, where):
    expected = by_duckdb(COLUMNS, f"WHERE {where}")
    scan = table.scan(where, columns=COLUMNS, ordered=True)
    assert scan.schema == expected.schema
    assert scan.to_arrow() == expected
    assert scan.count() == len(expected)
    tasks = [pickle.loads(pickle.dumps(task)) for task in scan.plan()]
    assert [row for task in tasks for row in task.read().to_pylist()] == expected.to_pylist()


def test_only_the_columns_that_are_used_are_read(table):
    plain = measured(cold(table.files).scan(columns=["s.x"]))[1]
    assert measured(cold(table.files).scan(columns={"n": "s.x + s.x"}))[1] == plain
    rows, stats = measured(table.scan(columns={"n": "$n + 1"}, params={"n": 1}))
    assert (rows["n"].to_pylist(), stats.pages_read) == ([2] * 3000, 0)


def test_a_row_that_the_filter_drops_cannot_fail(table):
    columns = {"small": "id::TINYINT"}
    assert len(table.scan("id % 1000 = id AND id + 0 < 128", columns=columns).to_arrow()) == 128
    with pytest.raises(ss.FilterError, match="128"):
        table.scan("id <= 128", columns=columns).to_arrow()


def test_the_present_is_fixed_when_the_scan_is_made(table):
    before = dt.datetime.now(dt.UTC)
    scan = table.scan(columns={"at": "now()"})
    after = dt.datetime.now(dt.UTC)
    (task,) = pickle.loads(pickle.dumps(scan.plan()))
    (instant,) = {*scan.to_arrow()["at"].to_pylist(), *task.read()["at"].to_pylist()}
    assert before <= instant <= after


def test_wrong_columns_are_refused_before_reading(table):
    with pytest.raises(ss.FilterError, match="lower"):
        table.scan(columns={"x": "lowr(level)"})
    with pytest.raises(ss.Error, match="price"):
        table.scan(columns={"x": "prise + 1"})
    with pytest.raises(ss.ArgumentError, match="the SQL for 'x'"):
        table.scan(columns={"x": 1})


@pytest.mark.parametrize("limit", [None, 7])
@pytest.mark.parametrize(
    "order",
    [
        "total DESC NULLS FIRST, id",
        "-total, id DESC",
        "lower(level), twice % 11, id",
        "quantity, total, -id",
        "id DESC",
        "id + 1 DESC",
    ],
)
def test_an_order_may_compute_and_name_computed_columns(table, order, limit):
    columns = COLUMNS | {"id": "-id"}
    tail = f"WHERE quantity IS DISTINCT FROM 3 ORDER BY {order} LIMIT {limit or 'ALL'}"
    scan = table.scan("quantity IS DISTINCT FROM 3", columns=columns, order_by=order, limit=limit)
    assert scan.to_arrow() == by_duckdb(columns, tail)


@pytest.mark.parametrize("kind", [pa.list_(pa.float32()), pa.list_(pa.float32(), 16)])
def test_nearest_neighbours_are_exact_and_fetch_only_the_winners(tmp_path, kind):
    chance = np.random.default_rng(0)
    vectors, wanted = chance.random((2000, 16), np.float32), chance.random(16, np.float32)
    images = [chance.bytes(2000) for _ in vectors]
    rows = pa.table({"id": range(2000), "v": pa.array(list(vectors), kind), "image": images})
    options = {"use_dictionary": False, "write_page_index": True, "max_rows_per_page": 10}
    path = write(tmp_path / "vectors.parquet", rows, row_group_size=500, **options)
    scan = cold(path).scan(order_by="array_distance(v, $q)", params={"q": wanted}, limit=5)
    found, stats = measured(scan)
    best = np.argsort(np.linalg.norm(vectors - wanted, axis=1))[:5]
    assert found["id"].to_pylist() == list(best)
    assert found["image"].to_pylist() == [images[i] for i in best]
    assert stats.bytes_read < path.stat().st_size / 5


def test_a_change_feed_computes_in_order(lake_table):
    first = lake_table.delete("id = 5").snapshot_id
    lake_table.delete("id = 2")
    feed = lake_table.changes(first, columns={"what": "change_type || ' ' || id"})
    assert feed.to_arrow()["what"].to_pylist() == ["delete 5", "delete 2"]


def test_the_command_line_adds_computed_columns(cli, table):
    options = ["-w", "id = 4", "--compute", "n=quantity * $k::INT", "-p", "k=3"]
    assert cli("scan", *table.files, "-c", "level", *options).out == "level,n\nWarn,12\n"
    assert cli("scan", *table.files, *options).out.startswith("id,price,quantity,level,s,n\n")
    assert "two columns" in cli("scan", *table.files, "--compute", "id=id + 1").err


def test_an_update_computes_from_the_old_values(lake_table):
    values = {"id": ss.sql("quantity"), "quantity": ss.sql("id + $k"), "level": "set"}
    assert lake_table.update(values, "id % 1000 = 3", params={"k": 1}).rows_updated == 3
    rows = lake_table.take([3, 1003, 4], columns=["id", "quantity", "level"])
    assert rows.to_pydict() == {
        "id": [3, 2, 4],
        "quantity": [4, 1004, 4],
        "level": ["set", "set", "Warn"],
    }


@pytest.mark.parametrize(
    ("column", "sql"), [("quantity", "id * 1000000"), ("quantity", "id / 2"), ("price", "level")]
)
def test_an_update_that_would_change_a_computed_value_writes_nothing(lake_table, column, sql):
    snapshot = lake_table.snapshot_id
    with pytest.raises(ss.SchemaError, match=column):
        lake_table.update({column: ss.sql(sql)}, "true")
    lake_table.refresh()
    assert lake_table.snapshot_id == snapshot
    assert lake_table.scan(ordered=True).to_arrow().to_pylist() == ROWS.to_pylist()


def test_a_list_parameter_keeps_its_order(table):
    scan = table.scan(columns={"v": "$v"}, params={"v": [1, 0.5, 2, None, 0.25]}, limit=1)
    assert scan.to_arrow()["v"].to_pylist() == [[1, 0.5, 2, None, 0.25]]
