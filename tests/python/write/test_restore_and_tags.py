"""Going back to a snapshot, and keeping one by name."""

import pyarrow as pa
import pytest
from our_lake import NOW, made_by_us, rows, stored

import skipstone as ss
import support


def inodes(lake):
    return {path.stat().st_ino for path in stored(lake) if "delete" not in path.name}


def test_replaced_files_come_back_uncopied_and_outlast_duckdbs_cleanup(shared_lake):
    ours = made_by_us(shared_lake)
    data = {"k": range(40), "p": [0, 1] * 20}
    table = ours.create_table("t", data, partition_by="bucket(2, k)")
    table.update({"p": 5}, "k != 7")
    table.update({"p": 1}, "k = 7")
    good, expected = table.snapshot_id, rows(table)
    ours.table("t").overwrite({"k": [1000]})
    before = inodes(shared_lake)
    result = table.restore(good)
    assert (result.rows_inserted, result.rows_deleted, len(result.row_ids)) == (40, 1, 0)
    assert (rows(table), inodes(shared_lake)) == (expected, before)
    kinds = table.changes(result.snapshot_id).to_arrow()["change_type"].to_pylist()
    assert kinds == ["delete"] + ["insert"] * 40
    assert rows(ours.table("t", snapshot=good + 1), "k") == [(1000,)]

    shared_lake.sql("CALL ducklake_expire_snapshots('l', older_than => now())")
    shared_lake.sql("CALL ducklake_cleanup_old_files('l', cleanup_all => true)")
    assert shared_lake.sql("SELECT p FROM t WHERE k = 7") == [(1,)]
    assert shared_lake.sql("SELECT count(*), min(k), max(k) FROM t") == [(40, 0, 39)]
    shared_lake.sql("INSERT INTO t VALUES (50, 0)")
    assert rows(shared_lake.assert_reads()) == [*expected, (41, 50, 0)]


def test_duckdbs_feed_does_not_bring_back_a_row_that_was_deleted_before(lake, ours):
    table = ours.create_table("t", {"k": [1, 2]})
    good = table.delete("k = 1").snapshot_id
    table.delete("true")
    made = table.restore(good).snapshot_id
    feed = lake.sql(f"SELECT change_type, rowid, k FROM table_changes('t', {made}, {made})")
    assert feed == [("insert", 1, 2)]


def test_only_the_rows_that_changed_are_copied(lake, ours):
    table = ours.create_table("t", {"k": range(1000), "v": [0] * 1000})
    lake.sql("INSERT INTO t VALUES (1000, 0), (1001, 0)")
    table.refresh()
    good, expected = table.snapshot_id, rows(table)
    table.delete("k IN (1, 1000)")
    table.update({"v": 1}, "k = 2")
    lake.sql("INSERT INTO t VALUES (1002, 0)")
    result = table.restore(good)
    assert (result.rows_inserted, result.rows_deleted, result.files_added) == (3, 2, 1)
    assert rows(lake.assert_reads()) == expected
    assert table.scan(f"snapshot_id = {result.snapshot_id}").count() == 3
    assert table.take([1000, 2])["k"].to_pylist() == [1000, 2]


def test_after_a_compaction_and_an_expiry(lake, ours):
    table = ours.create_table("t", {"k": range(10)})
    table.append({"k": range(10, 20)})
    expected = rows(table)
    assert ours.create_tag("good") == 2
    table.delete("k < 12")
    table.append({"k": [99]})
    table.compact()
    assert ours.expire(**NOW).snapshots == [0, 1, 3, 4]
    assert rows(ours.table("t", tag="good")) == expected
    table.restore(ours.tags()["good"])
    ours.drop_tag("good")
    assert ours.expire(**NOW).snapshots == [2, 5]
    assert rows(lake.assert_reads()) == expected
    with pytest.raises(ss.SnapshotExpired):
        table.restore(2)


def test_columns_come_back_too(lake, ours):
    lake.sql("CREATE TABLE t AS SELECT range::INT AS k, 'a' AS s, {'x': 1} AS n FROM range(30)")
    lake.sql("INSERT INTO t VALUES (30, 'inlined', NULL)")
    table = ours.table("t")
    good, schema, expected = table.snapshot_id, table.schema, rows(table)
    table.drop_column("s")
    table.rename_column("n", "s")
    table.add_column("w", pa.int8(), default=1)
    lake.sql("ALTER TABLE t ALTER k TYPE BIGINT; UPDATE t SET k = 1e12 WHERE k = 3")
    table.restore(good)
    assert (table.schema, rows(table)) == (schema, expected)
    lake.sql("INSERT INTO t VALUES (31, 'z', {'x': 2})")
    assert lake.values("SELECT k FROM t WHERE s = 'z'") == [31]
    lake.table().compact()
    assert rows(lake.assert_reads())[:-1] == expected


def test_what_cannot_be_restored(lake, ours):
    ours.create_table("other", {"k": [1]})
    table = ours.create_table("t", {"k": [1]})
    assert table.restore(2).snapshot_id == 2
    with pytest.raises(ss.CatalogError, match="does not exist at snapshot 1"):
        table.restore(1)
    with pytest.raises(ss.ArgumentError, match="no snapshot 9"):
        table.restore(9)
    lake.sql("ALTER TABLE t ADD p INT; ALTER TABLE t SET PARTITIONED BY (p)")
    with pytest.raises(ss.SchemaError, match='partitioned by the column "p"'):
        table.restore(2)


def test_a_registered_file_is_left_as_it_is(lake, ours, tmp_path):
    path = support.write(tmp_path / "outside.parquet", {"k": [1, 2]})
    table = ours.create_table("t", pa.schema({"k": pa.int64()}), files=path)
    table.delete("true")
    table.restore(1)
    assert (rows(lake.assert_reads()), path.stat().st_nlink) == ([(0, 1), (1, 2)], 1)


def test_the_names_of_tags(any_lake):
    any_lake.sql("CREATE TABLE t AS SELECT 1 AS k")
    ours = any_lake.open()
    assert ours.tags() == {}
    name = "it's; DROP TABLE ß"
    assert ours.create_tag(name, 0) == ours.create_tag(name, 0) == 0
    for call, message in [
        (lambda: ours.create_tag(name), "names snapshot 0 already"),
        (lambda: ours.create_tag(""), "needs a name"),
        (lambda: ours.create_tag("late", 7), "no snapshot 7"),
        (lambda: ours.drop_tag("none"), "no tag 'none'"),
        (lambda: ours.table("t", tag="none"), "no tag 'none'"),
        (lambda: ours.table("t", tag=name, snapshot=1), "not both"),
    ]:
        with pytest.raises(ss.ArgumentError, match=message):
            call()
    assert (ours.tags(), ours.expire(**NOW, dry_run=True).snapshots) == ({name: 0}, [])
