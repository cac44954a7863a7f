"""What a scan of a lake leaves unopened. Each answer is also held against the rows written."""

import os

import pyarrow.parquet as pq
import pytest

import skipstone as ss
from duck_lake import opened
from support import measured


def insert(lake, files, rows=100, first=0):
    """`id` counts up as `rowid` does."""
    lake.sql("CALL l.set_option('data_inlining_row_limit', 0)")
    lake.sql("CREATE TABLE IF NOT EXISTS t(id BIGINT, s VARCHAR, p STRUCT(x INT))")
    for start in range(first, first + files * rows, rows):
        values = f"SELECT i, 'v' || i, {{x: -i}} FROM range({start}, {start + rows}) r(i)"
        lake.sql(f"INSERT INTO t {values}")


def indexed(lake):
    lake.table().create_index("rowid")
    return lake.table()


def test_a_filename_opens_its_file_and_its_delete_file(lake):
    insert(lake, 63)
    lake.sql("DELETE FROM t WHERE id < 600 AND id % 10 = 0")
    name, plain = lake.values("SELECT filename FROM t WHERE id IN (301, 5001) ORDER BY id")
    assert opened(lake.table().scan()) == (63, 6, 6240)
    for where, expected in [
        (f"filename = '{name}'", (1, 1, 90)),
        (f"filename = '{plain}'", (1, 0, 100)),
        (f"filename IN ('{name}', '{plain}')", (2, 1, 190)),
        (f"filename LIKE '%{name[-30:-8]}%'", (1, 1, 90)),
        (f"filename <> '{name}'", (62, 5, 6150)),
        (f"filename = '{name}' OR id = 6000", (2, 1, 91)),
        (f"filename = '{name}' AND id = 6000", (0, 0, 0)),
        (f"NOT (filename <> '{name}' AND p.x > -6200)", (2, 1, 190)),
    ]:
        assert opened(lake.table().scan(where)) == expected, where


def test_snapshots_skip_before_and_after_compaction(lake):
    insert(lake, 8)
    assert opened(lake.table().scan("snapshot_id = 4")) == (1, 0, 100)
    lake.sql("CALL ducklake_merge_adjacent_files('l')")
    assert len(lake.table().files) == 1
    assert opened(lake.table().scan("snapshot_id = 99")) == (0, 0, 0)
    assert opened(lake.table().scan("snapshot_id = 4")) == (1, 0, 100)
    assert opened(lake.table(snapshot=3).scan("snapshot_id = 4")) == (0, 0, 0)


def test_snapshots_skip_row_groups_of_a_merged_file(lake):
    lake.sql("CALL l.set_option('parquet_row_group_size', 2048)")
    insert(lake, 8, rows=2048)
    lake.sql("CALL ducklake_merge_adjacent_files('l')")
    table = lake.table()
    assert (table.info().files, table.info().row_groups) == (1, 8)
    rows, stats = measured(table.scan("snapshot_id = 4", columns=["id"]))
    assert rows["id"].to_pylist() == list(range(4096, 6144))
    assert stats.pages_read == 1


def test_embedded_ids_skip_pages(lake):
    insert(lake, 4, rows=1000)
    lake.sql("UPDATE t SET s = 'new' WHERE id >= 1000")
    lake.sql("INSERT INTO t SELECT 4000, 'last', NULL FROM range(1000)")
    lake.sql("CALL ducklake_merge_adjacent_files('l')")
    # DuckDB writes no page index, so the merged file is written again with one.
    (path,) = lake.table().files
    options = {"write_page_index": True, "max_rows_per_page": 100, "use_dictionary": False}
    pq.write_table(pq.read_table(path), path, **options)
    lake.edit(
        "UPDATE ducklake_data_file SET footer_size = NULL, file_size_bytes = ?"
        " WHERE end_snapshot IS NULL",
        os.path.getsize(path),
    )
    table = lake.assert_reads()
    for where, count, pages in [("snapshot_id = 2", 1000, 10), ("rowid = 2345", 1, 2)]:
        rows, stats = measured(table.scan(where, columns=["id"]))
        assert (len(rows), stats.pages_read) == (count, pages), where


@pytest.mark.parametrize("index", [False, True])
def test_an_updated_row_is_found_under_its_old_id(lake, index):
    insert(lake, 1, rows=2)
    lake.sql("UPDATE t SET s = 'new'")
    assert lake.edit("SELECT row_id_start FROM ducklake_data_file WHERE end_snapshot IS NULL") == [
        (2,)
    ]
    table = indexed(lake) if index else lake.table()
    assert opened(table.scan("rowid = 0")) == (1, 0, 1)
    assert opened(table.scan("rowid = 2")) == (0, 0, 0)
    assert table.take([1, 0], columns=["id", "s"]).to_pydict() == {"id": [1, 0], "s": ["new"] * 2}


def test_a_handle_remembers_the_footers_of_unrecorded_files(lake):
    insert(lake, 10)
    table = lake.table()
    assert "10 of 10 files have no record" in str(table.scan("rowid = 5").explain())
    table = lake.table()
    assert opened(table.scan("rowid = 5 AND id < 250")) == (3, 0, 1)
    assert opened(table.scan("rowid = 5")) == (8, 0, 1)
    table.context.clear_caches()
    assert opened(table.scan("rowid = 505")) == (1, 0, 1)

    insert(lake, 1, first=1000)
    table.refresh()
    table.context.clear_caches()
    assert opened(table.scan("rowid = 505")) == (2, 0, 1)


def test_recorded_ranges_skip_from_a_new_handle(any_lake):
    lake = any_lake
    insert(lake, 10)
    lake.sql("UPDATE t SET s = 'new' WHERE id IN (3, 990)")
    before = lake.newest()
    assert lake.table().create_index("rowid") == 11
    assert lake.table().create_index("rowid") == 0
    assert lake.newest() == before

    assert "no record" not in str(lake.table().scan("rowid = 5").explain())
    # The update file's ids reach from 3 to 990, and it is skipped all the same.
    assert opened(lake.table().scan("rowid = 505")) == (1, 0, 1)
    assert opened(lake.table().scan("rowid = 505 OR id = 1000 OR rowid > 5000")) == (1, 0, 1)
    assert opened(lake.table().scan("NOT (rowid < 400 OR rowid >= 600)")) == (2, 0, 200)
    ids = [*range(200, 300), *range(10_000, 300_000)]
    assert opened(lake.table().scan("rowid IN $ids", params={"ids": ids})) == (1, 0, 100)

    table = lake.table()
    assert table.take([505, 701])["id"].to_pylist() == [505, 701]
    assert table.context.stats.data_files_opened == 2

    insert(lake, 2, first=1000)
    assert "2 of 13 files have no record" in str(lake.table().scan("rowid = 5").explain())
    assert lake.table().create_index("rowid") == 2


def test_records_end_with_their_files(lake):
    insert(lake, 3)
    indexed(lake)
    lake.sql("CALL l.set_option('auto_compact', true, table_name => 't')")
    lake.sql("CALL ducklake_merge_adjacent_files('l')")
    assert lake.table().create_index("rowid") == 1
    assert lake.edit("SELECT count(*) FROM skipstone_row_ids_v1") == [(1,)]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE skipstone_row_ids_v1 SET ranges = '7-7', path = 'another.parquet'",
        "UPDATE skipstone_row_ids_v1 SET ranges = '7-7', file_size_bytes = 1",
        "UPDATE skipstone_row_ids_v1 SET ranges = '7-6'",
        "UPDATE skipstone_row_ids_v1 SET ranges = '7-7,'",
        "UPDATE skipstone_row_ids_v1 SET ranges = NULL",
        "ALTER TABLE skipstone_row_ids_v1 RENAME TO skipstone_row_ids_v2",
    ],
)
def test_a_record_that_does_not_fit_is_ignored(lake, damage):
    insert(lake, 1, rows=2)
    lake.sql("UPDATE t SET s = 'new'")
    indexed(lake)
    lake.edit(damage)
    assert opened(lake.table().scan("rowid = 0")) == (1, 0, 1)
    assert lake.table().create_index("rowid") == 1


def test_counts_subtract_deletes_without_opening_files(lake):
    insert(lake, 10)
    before = lake.newest()
    lake.sql("DELETE FROM t WHERE id % 10 = 0 AND id < 500")
    lake.sql("DELETE FROM t WHERE id % 10 = 1 AND id < 500")
    lake.sql("CALL l.set_option('data_inlining_row_limit', 10); DELETE FROM t WHERE id = 777")
    table = lake.table()
    assert (table.scan().count(), table.scan("id >= 100").count()) == (899, 819)
    assert table.context.stats.bytes_read == 0
    assert lake.table(snapshot=before).scan().count() == 1000
    assert lake.table(snapshot=before + 1).scan().count() == 950
    assert opened(lake.table().scan(limit=100, ordered=True)) == (2, 2, 100)


def test_statistics_load_once_and_only_for_the_filter(lake):
    insert(lake, 5)
    table = indexed(lake)
    scans = [table.scan(where) for where in ("id = 7", "rowid = 7", "p.x = -7")]
    assert [opened(scan) for scan in scans] == [(1, 0, 1)] * 3
    (lake.folder / "lake.db").unlink()
    assert [opened(scan) for scan in scans] == [(1, 0, 1)] * 3
    with pytest.warns(ss.SkipstoneWarning, match="skipping fewer files"):
        assert opened(table.scan("s = 'v307'")) == (5, 0, 1)


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM ducklake_file_column_stats",
        "UPDATE ducklake_file_column_stats SET min_value = 'x', max_value = NULL",
        "UPDATE ducklake_file_column_stats SET min_value = '9', max_value = '8'",
        "UPDATE ducklake_data_file SET path = 'another.parquet';"
        "UPDATE ducklake_file_column_stats SET min_value = '-1', max_value = '-1'",
    ],
)
def test_statistics_that_are_not_the_listed_files_prove_nothing(lake, change):
    insert(lake, 3)
    table = lake.table()
    for statement in change.split(";"):
        lake.edit(statement)
    assert opened(table.scan("id = 207")) == (3, 0, 1)


def test_a_new_column_has_its_default_in_old_files(lake):
    insert(lake, 3)
    lake.sql("ALTER TABLE t ADD COLUMN z INT DEFAULT 3; INSERT INTO t(id, z) VALUES (-1, 4)")
    assert opened(lake.table().scan("z = 4")) == (1, 0, 1)
    assert opened(lake.table().scan("z = 3")) == (3, 0, 300)


@pytest.mark.parametrize("transform", ["x", "bucket(8, x)"])
@pytest.mark.parametrize(
    "value",
    [
        "(i - 9)::TINYINT",
        "i::UBIGINT",
        "(i / 10 - 1)::FLOAT",
        "(i / 10)::DOUBLE",
        "(i / 4 - 2)::DECIMAL(9, 2)",
        "'é=/' || i",
        "encode(chr(0) || i)",
        "md5(i::VARCHAR)::UUID",
        "DATE '1969-12-25' + i::INT",
        "(TIMESTAMP '2024-01-01' + INTERVAL (i) HOUR)::TIMESTAMP_S",
        "(TIMESTAMP '2024-01-01' + INTERVAL (i) HOUR)::TIMESTAMP_NS",
        "TIMESTAMPTZ '2024-01-01' + INTERVAL (i) HOUR",
    ],
)
def test_partition_values_skip_without_statistics(lake, transform, value):
    lake.sql(f"CREATE TABLE t AS SELECT {value} AS x FROM range(0) r(i)")
    lake.sql(f"ALTER TABLE t SET PARTITIONED BY ({transform})")
    lake.sql(f"INSERT INTO t SELECT {value} FROM range(16) r(i) UNION ALL SELECT NULL")
    texts = lake.values("SELECT x::VARCHAR FROM t WHERE x IS NOT NULL")
    lake.edit("DELETE FROM ducklake_file_column_stats")
    table = lake.table()
    assert len(table.files) > 4
    for where in ["x IS NULL", *(f"x = '{text}'" for text in texts)]:
        assert opened(table.scan(where)) == (1, 0, 1), where


def test_each_file_is_judged_under_its_own_partition_spec(lake):
    # DuckDB 1.5.5 loses rows here, since it drops every file that lacks the bucket.
    insert(lake, 1)
    for first, keys in [(100, "bucket(4, id)"), (200, "bucket(3, id)"), (300, "bucket(2, s)")]:
        lake.sql(f"ALTER TABLE t SET PARTITIONED BY ({keys})")
        insert(lake, 1, first=first)
    table = lake.table()
    assert table.info().partition_columns == ["bucket(2) of s"]
    for wanted in range(0, 400, 7):
        files, _, rows = opened(table.scan(f"id = {wanted}"))
        assert rows == 1
        assert files == 1 or wanted >= 300


def test_a_filtered_change_feed_opens_only_its_files(lake):
    insert(lake, 60)
    for where in ["id >= 1000 AND id < 1300", "snapshot_id IN (7, 20, 33)"]:
        assert opened(lake.table().changes(1, where=where)) == (3, 0, 300)
    assert opened(lake.table().changes(1, where="change_type = 'delete'")) == (0, 0, 0)
    lake.sql("DELETE FROM t WHERE id % 2 = 0")
    assert opened(lake.table().changes(lake.newest(), where="id < 300")) == (3, 3, 150)
    assert opened(indexed(lake).changes(1, where="rowid < 300")) == (3, 3, 450)
