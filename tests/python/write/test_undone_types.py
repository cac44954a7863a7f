"""A restore can bring back a type that does not hold the values written in between."""

import datetime as dt

import pyarrow as pa
import pytest
from our_lake import rows

import skipstone as ss

NOON = dt.datetime(2026, 3, 1, 12)


def inserted(feed):
    found = feed.to_arrow().to_pylist()
    return sorted(row["x"] for row in found if row["change_type"] == "insert")


@pytest.mark.parametrize(
    ("narrow", "wide", "small", "large"),
    [
        ("INTEGER", "BIGINT", 2, 2**40),
        ("INTEGER", "DOUBLE", 2, 1.6),
        ("DATE", "TIMESTAMP", NOON.date(), NOON),
    ],
)
def test_the_feed_and_a_purge_see_the_values_as_written(lake, ours, narrow, wide, small, large):
    lake.sql(f"CREATE TABLE t (x {narrow}); INSERT INTO t VALUES ('{small}')")
    before = lake.newest()
    lake.sql(f"ALTER TABLE t ALTER x TYPE {wide}; INSERT INTO t VALUES ('{large}')")
    table = ours.table("t")
    between = table.append({"x": [large]}).snapshot_id
    widened = table.schema.field("x").type
    table.restore(before)
    assert inserted(table.changes(before + 1)) == [large, large]
    assert table.changes(before + 1, where=f"x = '{large}'").count() == 4
    assert table.changes(table.snapshot_id).schema.field("x").type == widened
    last = table.append({"x": [small]}).snapshot_id
    assert table.changes(last).schema.field("x") == table.schema.field("x")

    assert table.purge(f"x = '{small}'").rows_purged == 2
    table.compact()
    assert rows(ours.table("t", snapshot=between), "x") == [(large,), (large,)]
    assert table.purge(f"x = '{large}'::{wide}").rows_purged == 2
    assert lake.sql(f"FROM t AT (VERSION => {between})") == []


def test_a_purge_tests_each_row_in_its_own_type(ours):
    narrow = pa.struct({"a": pa.float32()})
    table = ours.create_table("t", {"s": pa.array([{"a": 0.1}], narrow)})
    table.widen_column("s", pa.struct({"a": pa.float64()}))
    between = table.append([{"s": {"a": 0.1}}, {"s": {"a": 0.100000001}}]).snapshot_id
    table.restore(1)
    assert table.purge("s.a = 0.1").rows_purged == 2
    assert rows(ours.table("t", snapshot=between), "s") == [({"a": 0.100000001},)]


def test_a_column_that_no_type_holds_is_refused_in_the_feed(ours):
    table = ours.create_table("t", {"k": [0], "x": pa.array([1], pa.int32())})
    for wide, value in (pa.int64(), 2**53 + 1), (pa.float64(), 0.5):
        table.widen_column("x", wide)
        table.append({"k": [1], "x": [value]})
        table.restore(1)
    with pytest.raises(ss.SchemaError, match="no type holds both"):
        table.changes(1).to_arrow()
    assert len(table.changes(1, where="change_type = 'insert'", columns=["k"]).to_arrow()) == 3
    assert table.purge(f"x = {2**53}").rows_purged == 0
    assert table.purge(f"x = {2**53 + 1} OR x = 0.5").rows_purged == 2
