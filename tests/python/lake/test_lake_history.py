"""Snapshots, deletes, row ids and the change feed, through maintenance."""

import datetime

import pytest

import skipstone as ss
from support import ids

CLEAN_UP = "CALL ducklake_cleanup_old_files('l', cleanup_all => true)"
MERGE = f"CALL ducklake_merge_adjacent_files('l'); {CLEAN_UP}"


def fill(lake, files=3, rows=100):
    """The table is made in snapshot 1, and each file in one of the next."""
    lake.sql("CREATE TABLE t(id BIGINT, s VARCHAR)")
    for first in range(0, files * rows, rows):
        lake.sql(f"INSERT INTO t SELECT i, 'old' FROM range({first}, {first + rows}) r(i)")


def expire(lake, *snapshots):
    lake.sql(f"CALL ducklake_expire_snapshots('l', versions => {list(snapshots)})")
    lake.sql(CLEAN_UP)


def test_snapshots_by_id_and_by_time(any_lake):
    any_lake.sql("SET TimeZone = 'America/St_Johns'")
    fill(any_lake)
    any_lake.sql(MERGE)
    expected = any_lake.values("SELECT snapshot_time FROM l.snapshots() ORDER BY snapshot_id")
    lake = any_lake.open()
    listed = lake.snapshots()
    assert listed["snapshot_id"].to_pylist() == list(range(6))
    assert listed["snapshot_time"].to_pylist() == expected
    assert listed["changes"][2].as_py() == "inserted_into_table:1"

    tick = datetime.timedelta(microseconds=1)
    naive = expected[3].astimezone(datetime.UTC).replace(tzinfo=None)
    for when, snapshot in [(3, 3), (expected[3], 3), (expected[3] - tick, 2), (naive, 3)]:
        table = lake.table("t", snapshot=when)
        assert (table.snapshot_id, ids(table.scan())) == (
            snapshot,
            list(range(100 * snapshot - 100)),
        )
    with pytest.raises(ss.ArgumentError, match="no snapshot is as old"):
        lake.table("t", snapshot=expected[0] - tick)
    with pytest.raises(ss.ArgumentError, match="no snapshot 6; the newest is 5"):
        lake.table("t", snapshot=6)
    with pytest.raises(ss.CatalogError, match="no table 't' at snapshot 0"):
        lake.table("t", snapshot=0)


def test_a_handle_moves_only_by_refresh_and_follows_a_rename(lake):
    fill(lake)
    table = lake.table()
    scan = table.scan()
    lake.sql("DELETE FROM t WHERE id >= 50; ALTER TABLE t RENAME TO u; CREATE TABLE t(x INT)")
    assert (table.snapshot_id, table.scan().count()) == (4, 300)
    table.refresh()
    assert (table.snapshot_id, table.scan().count(), scan.count()) == (7, 50, 300)
    lake.sql("DROP TABLE u")
    with pytest.raises(ss.CatalogError, match="dropped"):
        table.refresh()


@pytest.mark.parametrize("where", ["id % 1000 = 3", "id % 3 = 0", "id BETWEEN 100 AND 140000"])
def test_deletion_vectors(lake, where):
    """The three filters make Roaring's three kinds of container."""
    lake.sql("CALL l.set_option('write_deletion_vectors', true)")
    fill(lake, files=1, rows=150_000)
    lake.sql(f"DELETE FROM t WHERE {where}")
    assert lake.edit("SELECT format FROM ducklake_delete_file") == [("puffin",)]
    assert ids(lake.table().scan()) == lake.values("SELECT id FROM t ORDER BY 1")
    assert lake.table(snapshot=2).scan().count() == 150_000
    lake.sql("DELETE FROM t WHERE id < 50; DELETE FROM t WHERE id = 149999")
    assert ids(lake.table().scan()) == lake.values("SELECT id FROM t ORDER BY 1")
    assert [lake.table().scan().count()] == lake.values("SELECT count(id) FROM t")


def test_a_position_in_two_stores_of_deletes_is_deleted_once(lake):
    # DuckDB 1.5.5 miscounts in the first state, and returns rows twice in the second.
    fill(lake, files=1)
    lake.sql("DELETE FROM t WHERE id = 90; DELETE FROM t WHERE id < 50")
    lake.edit(
        "INSERT INTO ducklake_inlined_delete_1 SELECT file_id, 7, 4 FROM ducklake_inlined_delete_1"
    )
    for _ in range(2):
        table = lake.table()
        assert ids(table.scan()) == [*range(50, 90), *range(91, 100)]
        assert table.scan().count() == 49
        lake.edit("CREATE TABLE IF NOT EXISTS twin AS SELECT * FROM ducklake_delete_file")
        lake.edit("UPDATE twin SET delete_file_id = delete_file_id + 100")
        lake.edit("INSERT INTO ducklake_delete_file SELECT * FROM twin")


def test_nan_is_not_hidden_by_a_files_bounds(lake):
    # DuckDB 1.5.5 skips this file.
    lake.sql("CREATE TABLE t AS SELECT if(range = 3, 'nan'::DOUBLE, 4) AS x FROM range(20)")
    table = lake.table()
    assert [table.scan(where).count() for where in ("x <> 4", "x > 5", "x <= 4")] == [1, 1, 19]


def test_time_travel_past_a_rewrite_that_tightened_the_table_statistics(lake):
    # DuckDB 1.5.5 answers from the statistics of the present.
    fill(lake, files=1)
    lake.sql("DELETE FROM t WHERE id >= 20")
    lake.sql("CALL ducklake_rewrite_data_files('l', delete_threshold => 0)")
    assert ids(lake.table(snapshot=2).scan("id > 97")) == [98, 99]
    assert ids(lake.table().changes(3, 3, "id > 97 AND snapshot_id = 3")) == [98, 99]


def test_take_follows_rows_and_obeys_missing(any_lake):
    lake = any_lake
    fill(lake)
    for change in [
        "UPDATE t SET s = 'inlined' WHERE id = 1",
        "UPDATE t SET s = 'file' WHERE id % 7 = 0",
        "DELETE FROM t WHERE id = 2",
        "MERGE INTO t USING (SELECT 299 AS id) USING (id) WHEN MATCHED THEN UPDATE SET s = 'm'",
    ]:
        lake.sql(change)
    expected = {"id": [299, 7, 1, 7, 150], "s": ["m", "file", "inlined", "file", "old"]}
    for maintenance in [
        "flush_inlined_data('l')",
        "rewrite_data_files('l', delete_threshold => 0)",
        None,
    ]:
        table = lake.table()
        assert table.take(expected["id"]).to_pydict() == expected
        assert table.take([2, 3, 300, -1], missing="null")["id"].to_pylist() == [
            None,
            3,
            None,
            None,
        ]
        assert table.take([2, 3, 300], missing="skip")["id"].to_pylist() == [3]
        with pytest.raises(ss.RowIdError, match="2"):
            table.take([3, 2])
        if maintenance:
            lake.sql(f"CALL ducklake_{maintenance}")
    assert lake.table(snapshot=4).take([1, 2])["s"].to_pylist() == ["old", "old"]


def test_huge_row_ids_from_an_update_of_uncommitted_rows(lake):
    fill(lake, files=1)
    lake.sql(
        "BEGIN; INSERT INTO t SELECT i, 'a' FROM range(100, 200) r(i);"
        "UPDATE t SET s = 'b' WHERE id >= 150; COMMIT"
    )
    rowid = lake.values("SELECT rowid FROM t WHERE id = 170")[0]
    assert rowid >= 10**18
    table = lake.assert_reads()
    table.create_index("rowid")
    assert lake.table().take([rowid])["id"].to_pylist() == [170]


@pytest.mark.parametrize("protect", [False, True])
def test_protected_row_ids_survive_a_checkpoint(any_lake, protect):
    lake = any_lake
    fill(lake)
    lake.sql("ALTER TABLE t SET SORTED BY (id DESC)")
    table = lake.table()
    table.create_index("rowid")
    lake.sql("CALL l.set_option('auto_compact', true, table_name => 't')")
    table = lake.table()
    if protect:
        table.protect_row_ids()
        table.protect_row_ids()
    assert ("not protected" in str(table.info())) != protect
    assert ("not protected" in str(lake.table().info())) != protect
    lake.sql("CHECKPOINT l")
    # Either way we agree with DuckDB, so nothing recorded has outlived its file.
    expected = lake.values("SELECT id FROM t ORDER BY rowid")
    assert lake.table().take(range(300))["id"].to_pylist() == expected
    assert (expected == list(range(300))) == protect


def test_a_held_handle_finds_its_rows_in_merged_files(lake):
    fill(lake)
    table = lake.table(snapshot=3)
    feed = table.changes(3, 3)
    lake.sql(MERGE)
    assert ids(table.scan()) == list(range(200))
    assert ids(table.scan("rowid >= 198")) == [198, 199]
    assert table.scan("id > 149").count() == 50
    assert table.take([150, 250], missing="skip")["id"].to_pylist() == [150]
    assert ids(feed) == list(range(100, 200))
    assert table.info().files == 1
    assert table.scan("id > 149").explain().rows_to_read > 0
    assert sum(len(task.read()) for task in table.scan().plan()) == 200

    lake.sql("INSERT INTO t SELECT i, 'new' FROM range(300, 400) r(i);" + MERGE)
    assert ids(table.scan()) == list(range(200))
    assert table.snapshot_id == 3


def test_files_that_go_after_rows_were_returned_are_an_error(lake):
    lake.sql("CREATE TABLE t(id BIGINT, k BIGINT); ALTER TABLE t SET PARTITIONED BY (k)")
    for _ in range(2):
        lake.sql("INSERT INTO t SELECT i, i % 20 FROM range(2000000) r(i)")
    context = ss.Context(memory="4MiB", threads=1)
    run = ss.Lake(lake.address, context=context).table("t").scan().to_batches()
    next(run)
    lake.sql(MERGE)
    with pytest.raises(ss.FileError, match="vanished"):
        run.read_all()


def test_a_handle_on_an_expired_snapshot_says_so(lake):
    fill(lake)
    table = lake.table(snapshot=2)
    lake.sql("DELETE FROM t")
    expire(lake, 2, 3, 4)
    for read in (table.scan().to_arrow, lambda: table.take([0]), lambda: lake.table(snapshot=2)):
        with pytest.raises(ss.SnapshotExpired, match=r"snapshot 2 has expired.* is 5"):
            read()
    table.refresh()
    assert table.scan().count() == 0


def test_a_file_that_the_catalog_still_lists_must_exist(lake):
    fill(lake)
    table = lake.table()
    (lake.folder / table.files[1]).unlink()
    with pytest.raises(ss.FileError, match=table.files[1]):
        table.scan().to_arrow()


def test_the_feed_can_leave_out_moved_rows(lake):
    fill(lake, files=2)
    lake.sql("DELETE FROM t WHERE id < 50")
    lake.sql("CALL ducklake_rewrite_data_files('l', delete_threshold => 0)")
    lake.sql("UPDATE t SET s = 'new' WHERE id = 60")
    plain = lake.copy("feed", "FROM l.table_changes('t', 1, 6)")
    table = lake.table()
    assert table.changes(5, 5).count() == 100
    lake.assert_same(table.changes(1).to_arrow(), f"FROM {plain}")
    kept = table.changes(1, include_moved=False).to_arrow()
    lake.assert_same(kept, f"FROM {plain} WHERE snapshot_id <> 5")


def test_the_feed_refuses_a_range_with_lost_changes(lake):
    fill(lake)
    lake.sql("DELETE FROM t WHERE id < 100; INSERT INTO t VALUES (-1, 'new')")
    expire(lake, 0, 1, 2, 4)
    table = lake.table()
    for start, message in [
        (2, "2 has expired"),
        (3, "snapshot 4, between"),
        (5, "start the changes at 6"),
    ]:
        with pytest.raises(ss.SnapshotExpired, match=message):
            table.changes(start)
    assert ids(table.changes(3, 3)) == list(range(100, 200))
    assert ids(table.changes(6)) == [-1]
    assert ids(table.changes(6, 5)) == []  # As a reader who is up to date asks.
    with pytest.raises(ss.ArgumentError, match="after their end"):
        table.changes(6, 3)


def test_real_columns_keep_the_names_of_meta_columns(lake):
    lake.sql("CREATE TABLE t AS SELECT -range AS rowid, 'mine' AS change_type FROM range(20)")
    table = lake.table()
    assert table.create_index("_rowid") == 1
    assert table.changes(1, where="_rowid = 3").to_arrow().to_pylist() == [
        {
            "snapshot_id": 1,
            "_rowid": 3,
            "_change_type": "insert",
            "rowid": -3,
            "change_type": "mine",
        }
    ]
    with pytest.raises(ss.ArgumentError, match="cannot index rowid"):
        table.create_index("rowid", kind="rowid")
