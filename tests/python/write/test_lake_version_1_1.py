"""What DuckLake 1.1 changes, for readers and writers."""

import datetime as dt

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from our_lake import NOW, rows, stored

import skipstone as ss
from lake.version_1_1 import in_catalog, inlined_tables, upgrade, upgraded

SOME_OF_EACH = """
    CREATE TABLE t AS SELECT range AS k, 'file' AS s FROM range(30);
    INSERT INTO t VALUES (30, 'a'), (31, 'b'), (32, 'c'), (33, 'd');
    DELETE FROM t WHERE k IN (2, 31)"""


def test_every_verb_works_and_duckdb_agrees(any_lake):
    lake = any_lake
    lake.sql(SOME_OF_EACH)
    before = lake.newest()
    past = rows(lake.table())
    with upgraded(lake):
        table = lake.table()
        assert rows(table) == past
        assert table.take([32, 3])["s"].to_pylist() == ["c", "file"]
        table.append({"k": [40], "s": ["new"]})
        table.delete("k IN (3, 30)")
        table.update({"s": "changed"}, "k = 32")
        feed = table.changes(before + 1, columns=["k", "change_type"]).to_arrow().to_pylist()
        assert sorted((row["k"], row["change_type"]) for row in feed) == [
            (3, "delete"),
            (30, "delete"),
            (32, "update_postimage"),
            (32, "update_preimage"),
            (40, "insert"),
        ]
        table.add_column("n", pa.int64(), default=5)
        table.rename_column("s", "text")
        table.compact(rewrite=True)
        assert rows(lake.table(snapshot=before)) == past
        lake.open().create_table("other", {"x": [1]})
        lake.open().expire(**NOW)
        now = rows(lake.table())
    assert [row[1] for row in now] == [0, 1, *range(4, 30), 32, 33, 40]
    assert lake.sql("SELECT rowid, * FROM t ORDER BY 1") == now
    lake.sql("INSERT INTO t VALUES (50, 'inlined', 6)")
    assert lake.assert_reads().scan().count() == len(now) + 1


def test_a_handle_follows_a_migration(lake):
    lake.sql(SOME_OF_EACH)
    table = lake.table()
    upgrade(lake)
    table.delete("k = 33")
    assert rows(table, "k")[-2:] == [(30,), (32,)]


@pytest.mark.parametrize("name", ["row_id", "begin_snapshot", "end_snapshot"])
def test_the_old_names_of_inlined_columns_are_the_users(lake, name):
    lake.sql(
        "CREATE TABLE t (k BIGINT); INSERT INTO t VALUES (0), (1), (1000); "
        "DELETE FROM t WHERE k = 0"
    )
    upgrade(lake)
    lake.edit(f"ALTER TABLE {inlined_tables(lake)[0]} RENAME k TO {name}")
    lake.edit("UPDATE ducklake_column SET column_name = ?", name)
    lake.open().expire(**NOW)
    table = lake.table()
    assert rows(table) == [(1, 1), (2, 1000)]
    table.add_column("n", pa.int8())
    columns = lake.edit("SELECT name FROM pragma_table_info(?)", inlined_tables(lake)[-1])
    assert [column for (column,) in columns][2:] == ["_ducklake_end_snapshot", name, "n"]
    table.delete(f"{name} = 1")
    table.compact()
    assert rows(table) == [(2, 1000, None)]


def test_reserved_names_are_refused(lake, ours):
    ours.create_table("t", {"k": [1], "s": [{"_ducklake_field": 1}]})
    upgrade(lake)
    table = lake.table()
    for attempt in (
        lambda: lake.open().create_table("u", {"_DuckLake_x": [1]}),
        lambda: table.add_column("_ducklake_row_id", pa.int8()),
        lambda: table.rename_column("k", "_ducklake_k"),
    ):
        with pytest.raises(ss.SchemaError, match="reserves"):
            attempt()
    table.append({"k": [2]})


def test_nested_schemas(any_lake):
    lake = any_lake
    lake.sql("""CREATE SCHEMA sales; CREATE SCHEMA a; CREATE SCHEMA b; CREATE SCHEMA "sales.eu";
        CREATE TABLE t AS SELECT 0 AS k; CREATE TABLE a.t AS SELECT 1 AS k;
        CREATE TABLE b.t AS SELECT 2 AS k; CREATE TABLE "sales.eu".t AS SELECT 3 AS k""")
    upgrade(lake)
    move = "UPDATE ducklake_schema SET parent_schema_id = 1, schema_name = '{}' WHERE path = '{}/'"
    in_catalog(lake, move.format("main", "a"), move.format("eu", "b"))
    ours = lake.open()
    names = ["t", "sales.main.t", "sales.eu.t", '"sales.eu".t']
    assert sorted(ours.tables()) == sorted(names)
    assert [rows(ours.table(name), "k") for name in names] == [[(0,)], [(1,)], [(2,)], [(3,)]]
    for name, logged in [("sales.eu.u", '"sales"."eu"."u"'), ('"sales.eu".u', '"sales.eu"."u"')]:
        ours.create_table(name, {"k": [4]})
        assert f"created_table:{logged}" in ours.snapshots()["changes"][-1].as_py()
        assert name in ours.tables()
    ours.drop_table("sales.main.t")
    assert rows(ours.table("t"), "k") == [(0,)]


def test_exactness_does_not_outlive_its_bound(lake):
    lake.sql("CREATE TABLE t AS SELECT 'm' || range AS s FROM range(20)")
    upgrade(lake)
    lake.edit("UPDATE ducklake_table_column_stats SET min_is_exact = 1, max_is_exact = 1")
    lake.table().append({"s": ["z" * 1000]})
    assert lake.edit("SELECT max_is_exact FROM ducklake_table_column_stats") == [(None,)]


def test_columns_whose_bounds_are_not_wanted(lake):
    lake.sql("CREATE TABLE t (k BIGINT, s STRUCT(a TEXT, b TEXT), n BIGINT)")
    lake.edit("INSERT INTO ducklake_metadata VALUES ('skip_stats_columns', '2,5', 'table', 1)")
    lake.table().append({"k": [1], "s": [{"a": "x", "b": None}], "n": [2]})
    assert lake.edit(
        "SELECT column_id, min_value, max_value, null_count FROM ducklake_file_column_stats"
    ) == [(1, "1", "1", 0), (3, None, None, 0), (4, None, None, 1), (5, None, None, 0)]
    assert lake.edit("SELECT column_id FROM ducklake_table_column_stats") == [(1,)]
    assert lake.sql("SELECT k FROM t WHERE n = 2") == [(1,)]


def test_a_field_is_null_where_its_struct_is(lake, ours):
    """DuckDB 2 skips files on these counts and bounds."""
    hidden = pa.StructArray.from_arrays(
        [pa.array([1, 99, None])], ["a"], mask=pa.array([False, True, False])
    )
    ours.create_table("t", pa.table({"s": hidden}))
    assert lake.edit(
        "SELECT min_value, max_value, value_count, null_count FROM ducklake_file_column_stats"
    ) == [("1", "1", 1, 2)]


@pytest.mark.parametrize(
    ("transform", "values"),
    [
        ("epoch_year", [-1, 0, 50]),
        ("epoch_month", [-1, 0, 600]),
        ("epoch_day", [-1, 0, 18263]),
        ("epoch_hour", [-1, 0, 438315]),
    ],
)
def test_epoch_transforms(lake, ours, transform, values):
    times = [dt.datetime(1969, 12, 31, 23, 59), dt.datetime(1970, 1, 1), dt.datetime(2020, 1, 2, 3)]
    with pytest.raises(ValueError, match=r"1\.0"):
        ours.create_table("t", {"ts": times}, partition_by=f"{transform}(ts)")
    upgrade(lake)
    table = ours.create_table("t", {"ts": times}, partition_by=f"{transform}(ts)")
    found = lake.edit("SELECT partition_value FROM ducklake_file_partition_value")
    assert sorted(int(value) for (value,) in found) == values
    assert {path.parent.name for path in stored(lake)} == {f"{transform}={v}" for v in values}
    assert table.scan("ts >= '2020-01-01'").count() == 1


def test_an_unknown_transform_stops_only_writes_of_rows(lake, ours):
    ours.create_table("t", {"k": [1, 2]}, partition_by="k")
    lake.edit("UPDATE ducklake_partition_column SET transform = 'truncate(4)'")
    table = lake.table()
    assert table.scan("k = 1").count() == 1
    with pytest.raises(ss.SchemaError, match=r"truncate\(4\)"):
        table.append({"k": [3]})


def test_nanoseconds_with_a_zone(lake):
    lake.sql("""CREATE TABLE t (k INT, ts TIMESTAMP_NS);
        INSERT INTO t VALUES (0, '1970-01-01 00:00:00.000000001')""")
    lake.edit("UPDATE ducklake_column SET column_type = 'timestamptz_ns' WHERE column_id = 2")
    kind = pa.timestamp("ns", "UTC")
    table = lake.table()
    table.append(pa.table({"k": [1], "ts": pa.array([2], kind)}))
    table.add_column("n", pa.int8())
    table.compact(rewrite=True)
    assert table.scan(order_by="k").to_arrow()["ts"].combine_chunks() == pa.array([1, 2], kind)
    assert table.scan("ts > '1970-01-01 00:00:00.000000001+00'").count() == 1
    assert all(pq.read_schema(path).field("ts").type == kind for path in table.files)


def test_columns_of_nulls(lake):
    lake.sql(
        """CREATE TABLE t (k BIGINT, x INT, l INT[]); INSERT INTO t VALUES (0, NULL, [NULL])"""
    )
    upgrade(lake)
    lake.edit("UPDATE ducklake_column SET column_type = 'null' WHERE column_type = 'int32'")
    table = lake.table()
    assert table.schema.types[1:] == [pa.null(), pa.list_(pa.field("element", pa.null()))]
    table.append({"k": [1], "x": [None], "l": [[None, None]]})
    table.append({"k": [2]})
    table.update({"k": 3}, "k = 2")
    with pytest.raises(ss.SchemaError, match='"x"'):
        table.append({"k": [4], "x": [1]})
    expected = [(0, None, [None]), (1, None, [None, None]), (3, None, None)]
    assert rows(table, "k", "x", "l") == expected
    assert table.scan("x IS NULL").count() == 3

    table.add_column("n", pa.int8())
    of_nulls = "FROM ducklake_column WHERE column_type = 'null'"
    lake.edit(f"CREATE TABLE later AS SELECT * {of_nulls}")
    lake.edit("UPDATE later SET column_type = 'json', begin_snapshot = ?", table.snapshot_id)
    lake.edit(
        "UPDATE ducklake_column SET end_snapshot = ? WHERE column_type = 'null'", table.snapshot_id
    )
    lake.edit("INSERT INTO ducklake_column SELECT * FROM later")
    table = lake.table()
    assert table.schema.field("x").type == pa.json_()
    assert rows(table, "k", "x", "l") == expected
    table.compact(rewrite=True)
    assert rows(table, "k", "x", "l") == expected


def test_inlined_variants_cost_only_their_readers(lake):
    lake.sql("""CREATE TABLE t (k BIGINT, v BLOB, s STRUCT(a INT, v BLOB));
        INSERT INTO t VALUES (1, '\\x01\\x00\\x00\\x0C\\xFF', (7, '\\x01\\x00\\x00\\x0C\\xFF'))""")
    upgrade(lake)
    lake.edit("UPDATE ducklake_column SET column_type = 'variant' WHERE column_type = 'blob'")
    table = lake.table()
    table.add_column("n", pa.int8())
    assert rows(table, "k", "s.a") == [(1, 7)]
    assert rows(table, "v") == [("-1",)]
    with pytest.raises(ss.SchemaError, match=r"s\.v .*variant"):
        table.scan().to_arrow()
    kinds = lake.edit(
        "SELECT type FROM pragma_table_info(?) WHERE name = 'v'", inlined_tables(lake)[-1]
    )
    assert kinds == [("BLOB",)]
