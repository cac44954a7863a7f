"""Compaction takes the rows and deletes that DuckDB has inlined out of the catalog."""

import contextlib

import duckdb
import pytest
from our_lake import NOW, made_by_us, rows, stored

import skipstone as ss

SMALL_WRITES = """
    INSERT INTO t VALUES (100, 'a'), (101, 'b'), (NULL, 'c'); INSERT INTO t VALUES (102, 'd');
    UPDATE t SET v = 'e' WHERE k = 100; DELETE FROM t WHERE k = 101;
    DELETE FROM t WHERE k = 7; UPDATE t SET v = 'f' WHERE k IN (8, 100)"""


def numbers(count):
    return {"k": range(count), "v": [f"v{k}" for k in range(count)]}


def past(duck, last):
    """Every snapshot up to `last` as we and DuckDB both read it, and the feed."""
    states = []
    lake = duck.open()
    for snapshot in range(1, last + 1):
        table = lake.table("t", snapshot=snapshot)
        found = table.scan(columns=["rowid", "snapshot_id", *table.schema.names]).to_arrow()
        states.append(found.sort_by("rowid"))
    for snapshot, found in enumerate(states, 1):
        query = f"SELECT rowid, snapshot_id, * FROM t AT (VERSION => {snapshot})"
        duck.assert_same(found, f"FROM {duck.copy('earlier', query)}")
    return states, sorted(map(str, duck.table().changes(1, last).to_arrow().to_pylist()))


def left_in_catalog(duck):
    catalog = "__ducklake_metadata_l"
    names = duck.values(f"SELECT table_name FROM {catalog}.ducklake_inlined_data_tables")
    left = sum(len(duck.sql(f"FROM {catalog}.{name}")) for name in names)
    with contextlib.suppress(duckdb.CatalogException):
        left += len(duck.sql(f"FROM {catalog}.ducklake_inlined_delete_1"))
    return left


def assert_flushes(duck, **options):
    last = duck.newest()
    before = past(duck, last)
    assert left_in_catalog(duck) > 0
    table = duck.table()
    result = table.compact(**options)
    assert (result.snapshot_id, result.rows_inserted, result.rows_updated) == (last + 1, 0, 0)
    assert left_in_catalog(duck) == 0
    assert past(duck, last) == before
    assert table.changes(last + 1).count() == 0
    assert table.compact(**options).snapshot_id == last + 1
    now = before[0][-1]
    assert table.take(now["rowid"]) == now.drop_columns(["rowid", "snapshot_id"])
    assert [table.scan().count()] == duck.values("SELECT count(*) FROM t") == [len(now)]
    return duck.assert_reads()


@pytest.mark.parametrize(
    ("any_lake", "shape"),
    [
        ("duckdb", {}),
        ("sqlite", {"partition_by": "bucket(3, k)"}),
        ("postgres", {"partition_by": "v", "sort_by": "k DESC"}),
    ],
    indirect=["any_lake"],
)
def test_rows_keep_their_ids_and_their_past(any_lake, shape):
    any_lake.newest()
    any_lake.open().create_table("t", numbers(12), **shape)
    any_lake.sql(SMALL_WRITES)
    assert_flushes(any_lake)
    any_lake.sql("INSERT INTO t VALUES (103, 'g'); UPDATE t SET v = 'h' WHERE k = 102")
    assert any_lake.sql("SELECT v FROM t WHERE k = 102") == [("h",)]
    table = assert_flushes(any_lake)
    assert len(set(rows(table, "rowid"))) == 15
    any_lake.open().expire(**NOW)
    assert list(map(str, stored(any_lake))) == sorted(table.files)


def test_inlined_deletes_leave_a_file_that_stays(shared_lake):
    table = made_by_us(shared_lake).create_table("t", numbers(200))
    table.delete("k = 1")
    shared_lake.sql("DELETE FROM t WHERE k = 2; DELETE FROM t WHERE k = 0")
    assert assert_flushes(shared_lake).files == table.files
    shared_lake.sql("DELETE FROM t WHERE k = 3; DELETE FROM t WHERE k >= 180")
    shared_lake.table().delete("k = 4")
    states, _ = past(shared_lake, shared_lake.newest())
    assert [len(state) for state in states] == [200, 199, 198, 197, 197, 196, 176, 175]


def test_rows_that_are_all_deleted_leave_too(lake):
    lake.sql("CREATE TABLE t(k INT); INSERT INTO t VALUES (1), (2); DELETE FROM t")
    assert assert_flushes(lake).files == []


def test_older_rows_keep_their_columns_and_join_the_present_buckets(shared_lake):
    made_by_us(shared_lake)
    shared_lake.sql("""
        CREATE TABLE t(k INTEGER, gone TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');
        ALTER TABLE t DROP gone; ALTER TABLE t ALTER k TYPE BIGINT; ALTER TABLE t RENAME k TO id;
        ALTER TABLE t ADD day INTEGER DEFAULT 5; INSERT INTO t VALUES (4, 6);
        DELETE FROM t WHERE id = 2; ALTER TABLE t SET PARTITIONED BY (day, bucket(4, id));
        INSERT INTO t VALUES (5, 6)""")
    table = assert_flushes(shared_lake)
    for key, day in [(1, 5), (3, 5), (4, 6), (5, 6)]:
        where = f"id = {key} AND day = {day}"
        assert shared_lake.sql(f"FROM t WHERE {where}") == [(key, day)]
        assert table.scan(where).count() == 1
    shared_lake.sql("INSERT INTO t SELECT range, 5 FROM range(10, 50); CHECKPOINT")
    assert shared_lake.assert_reads().scan().count() == 44


def test_a_bucketed_table_can_be_aligned_again(lake, ours):
    ours.create_table("t", numbers(20), partition_by="bucket(4, k)")
    lake.sql(SMALL_WRITES)
    table = lake.table()
    table.compact()
    assert len(ss.align(table.scan(), table.scan(), on="k")) >= 4


def test_values_of_every_kind_stay_as_they_were(shared_lake):
    made_by_us(shared_lake)
    shared_lake.sql("""
        CREATE TABLE t AS SELECT true AS b, 255::UTINYINT AS u, 18446744073709551615::UBIGINT AS w,
            0.1::FLOAT AS f, 'nan'::DOUBLE AS n, -1.50::DECIMAL(30, 2) AS d, 'it''s' AS s,
            '\\x00\\xFF'::BLOB AS bytes, '{"a": 1}'::JSON AS j, uuid() AS id,
            'infinity'::DATE AS day,
            TIMESTAMP_NS '2026-01-02 03:04:05.123456789' AS ns, TIMESTAMP_S '1900-01-01' AS secs,
            TIMESTAMPTZ '2026-01-02 03:04:05+02' AS tz, TIME '01:02:03.4' AS clock,
            ['a, b', NULL] AS l, {x: 1, y: [2]} AS st, MAP {'k': 1} AS m;
        INSERT INTO t (b) VALUES (NULL)""")
    before = shared_lake.sql("SELECT COLUMNS(*)::TEXT FROM t ORDER BY rowid")
    assert shared_lake.table().compact().files_added == 1
    assert shared_lake.sql("SELECT COLUMNS(*)::TEXT FROM t ORDER BY rowid") == before
    shared_lake.assert_reads()


@pytest.mark.parametrize("value", ["170141183460469231731687303715884105727", "INTERVAL 1 DAY"])
def test_rows_that_no_file_can_hold_stay(lake, value):
    lake.sql(f"CREATE TABLE t AS SELECT {value} AS x")
    before = lake.sql("FROM t")
    with pytest.warns(ss.SkipstoneWarning, match="stay in the catalog"):
        assert lake.table().compact().files_added == 0
    assert lake.sql("FROM t") == before


def test_an_open_delete_of_duckdb_conflicts(postgres_lake):
    table = made_by_us(postgres_lake).create_table("t", numbers(2))
    postgres_lake.sql("INSERT INTO t VALUES (5, 'x'); BEGIN; DELETE FROM t WHERE k = 5")
    table.compact()
    with pytest.raises(Exception, match=r"(?i)conflict"):
        postgres_lake.sql("COMMIT")
    assert rows(postgres_lake.assert_reads(), "k") == [(0,), (1,), (5,)]
