"""Each verb: its result, what it reads, and what DuckDB makes of it."""

import datetime as dt
import resource
import time
import warnings

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from our_lake import NOW, made_by_us, rows, stored

import skipstone as ss
import support


def numbers(start, stop):
    return {"k": list(range(start, stop)), "v": [f"v{k}" for k in range(start, stop)]}


def test_a_new_lake_is_sqlite_with_a_folder_beside_it(tmp_path):
    path = str(tmp_path / "new/lake.db")
    table = ss.Lake(path, create=True).create_table("t", numbers(0, 1))
    assert table.files[0].startswith(f"{path}.files/main/t/")
    again = ss.Lake(path, create=True)
    assert (again.address, again.tables()) == (f"ducklake:sqlite:{path}", ["t"])
    with pytest.raises(ss.ArgumentError, match="taken"):
        again.create_table("T", numbers(0, 1))


def test_partitions_and_order(shared_lake):
    times = [dt.datetime(1969, 12, 31, 23) + dt.timedelta(hours=i % 2) for i in range(40)]
    data = numbers(0, 40) | {"ts": [*times[:-1], None], "odd": [i % 4 > 1 for i in range(40)]}
    table = made_by_us(shared_lake).create_table(
        "t", data, partition_by=["year(ts)", "hour(ts)", "bucket(3, k)", "odd"], sort_by="k DESC"
    )
    for path in table.files:
        keys = pq.ParquetFile(path).read()["k"].to_pylist()
        assert keys == sorted(keys, reverse=True)
    assert any("/year=1969/hour=23/" in path for path in table.files)
    table.update({"k": 99}, "k = 5")
    for key in (0, 7, 22, 39, 99):
        assert shared_lake.values(f"SELECT count(*) FROM t WHERE k = {key}") == [1]
    assert support.measured(table.scan("k = 7 AND odd"))[1].data_files_opened <= 2
    before = rows(table)
    table.rename_column("k", "key")
    shared_lake.sql("INSERT INTO t SELECT key + 100, v, ts, odd FROM t")
    table.compact()
    assert rows(shared_lake.assert_reads())[:40] == before
    with pytest.raises(ss.SchemaError, match="partitioned"):
        table.drop_column("odd")


def test_many_partitions_stream_within_the_budget(lake):
    def allocated():
        return pa.total_allocated_bytes() + ss._core._allocated()[0]

    ours = made_by_us(lake, memory="8MiB")
    peaks, start = [], allocated()

    def batches():
        for number in range(60):
            peaks.append(allocated() - start)
            keys = pa.arange(number * 20_000, (number + 1) * 20_000)
            yield pa.record_batch({"k": keys, "v": keys.cast(pa.string())})

    schema = pa.schema({"k": pa.int64(), "v": pa.string()})
    reader = pa.RecordBatchReader.from_batches(schema, batches())
    table = ours.create_table("t", reader, partition_by="bucket(100, k)")
    assert max(*peaks, ours.context.peak_memory) <= 8 << 20
    assert len(table.files) == 100
    assert lake.sql("SELECT count(DISTINCT k), count(DISTINCT rowid) FROM t") == [(1_200_000,) * 2]


def test_names_and_values_stay_text(shared_lake):
    name, column = "../x'; DROP TABLE ducklake_table; --\"", '../"c" $1'
    values = ["..", "../../up", "/abs", "", "NULL", "x" * 999, "it's", None]
    ours = made_by_us(shared_lake)
    table = ours.create_table(name, {column: values}, partition_by=[column], sort_by=[column])
    table.merge({column: ["..", "new"]}, on=column)
    table.compact()
    assert {row[0] for row in table.scan().to_arrow().to_pandas().dropna().values} == {
        *values[:-1],
        "new",
    }
    root = (shared_lake.folder / "data").resolve()
    assert all(root in path.resolve().parents for path in shared_lake.folder.rglob("*.parquet"))
    assert shared_lake.values('SELECT count(*) FROM "' + name.replace('"', '""') + '"') == [9]


def test_columns_come_and_go(lake, ours):
    table = ours.create_table("t", numbers(0, 1))
    table.add_column("n", pa.int32(), default=7)
    table.append({"k": [1]})
    table.drop_column("v")
    table.add_column("v", pa.float64())
    table.append({"k": [2], "n": [0], "v": [0.5]})
    table.compact(rewrite=True, layout="compact")
    assert rows(lake.assert_reads()) == [(0, 0, 7, None), (1, 1, 7, None), (2, 2, 0, 0.5)]
    assert rows(ours.table("t", snapshot=1)) == [(0, 0, "v0")]
    ours.drop_table("t")
    with pytest.raises(ss.ConflictError, match="dropped"):
        table.append({"k": [3]})
    assert lake.sql("FROM duckdb_tables() WHERE database_name = 'l'") == []
    ours.expire(**NOW)
    assert stored(lake) == []


def test_a_delete_skips_files_and_drops_matched_ones_unread(lake, ours):
    table = ours.create_table("t", numbers(0, 100))
    for start in (100, 200):
        table.append(numbers(start, start + 100))
    table = lake.table()
    result = table.delete("k >= $from", params={"from": 150})
    assert (result.rows_deleted, result.files_removed) == (150, 1)
    assert table.context.stats.data_files_opened == 1
    assert table.delete("k = 170").snapshot_id == result.snapshot_id
    assert lake.sql("SELECT count(*), max(k) FROM t") == [(150, 149)]
    with pytest.raises(ss.ArgumentError, match="every row"):
        table.delete(" ")


def test_merge(lake, ours):
    ours.create_table("t", numbers(0, 4) | {"n": [5, 6, 7, 8]})
    lake.sql("INSERT INTO t VALUES (4, 'inlined', 9)")
    table = lake.table()
    result = table.merge({"k": [9, 4, 1], "v": ["new", "four", "one"]}, on="k")
    assert (result.rows_updated, result.rows_deleted, result.row_ids) == (2, 0, range(5, 6))
    assert table.merge({"k": [0, 2], "n": [7, 5]}, on=["k", "n"]).rows_updated == 0
    assert [rows(lake.assert_reads())[i] for i in (1, 4, 5)] == [
        (1, 1, "one", 6),
        (4, 4, "four", 9),
        (5, 9, "new", None),
    ]
    for keys, message in ([[3, 1, 3], "k = '3' more than once"], [[1, None], "null"]):
        with pytest.raises(ss.ArgumentError, match=message):
            table.merge({"k": keys}, on="k")


def test_registering(lake, ours, tmp_path):
    data = numbers(0, 3) | {"l": [[{"a": 1}], [], None], "k": pa.array([0, 1, 2], pa.int8())}
    path = support.write(tmp_path / "outside/day=2026-01-02/a.parquet", data)
    schema = {"day": pa.date32(), "v": pa.string(), "k": pa.int64(), "l": pa.array(data["l"]).type}
    table = ours.create_table("t", pa.schema(schema), partition_by="day")
    assert table.register_files(tmp_path / "outside").row_ids == range(3)
    assert (table.files, stored(lake)) == ([str(path)], [])
    assert rows(lake.assert_reads())[0] == (0, dt.date(2026, 1, 2), "v0", 0, [{"a": 1}])
    assert lake.sql("SELECT min(k), max(k) FROM t") == [(0, 2)]
    for bad, message in [
        ({"k": [0.5]}, "cannot hold"),
        ({"extra": [1]}, "extra"),
        ({"day": [dt.date.min, dt.date.max]}, "several partitions"),
    ]:
        with pytest.raises(ss.SchemaError, match=message):
            table.register_files(support.write(tmp_path / "bad.parquet", bad))
    with pytest.raises(ss.ArgumentError, match="already"):
        table.register_files(path)

    before = rows(table)
    table.compact(rewrite=True)
    assert (ours.expire(**NOW).files_external, path.exists()) == ([str(path)], True)
    assert ours.expire(**NOW, delete_external=True).files_deleted == [str(path)]
    assert (rows(lake.assert_reads()), path.exists()) == (before, False)


@pytest.mark.parametrize("change", ["DELETE FROM t", "UPDATE t SET v = 'x'"])
def test_the_feed_does_not_miss_an_inlined_row_that_expiry_removed(lake, ours, change):
    table = ours.create_table("t", numbers(0, 1))
    lake.sql(f"INSERT INTO t VALUES (1, 'v1'); {change} WHERE k = 1")
    table.refresh()
    assert table.changes(table.snapshot_id).count() > 0
    ours.expire(**NOW)
    with pytest.raises(ss.SnapshotExpired, match="may be gone"):
        table.changes(table.snapshot_id).count()


def test_a_file_of_the_table_is_known_through_a_link(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    lake = ss.Lake(str(tmp_path / "lake.db"), data_path=tmp_path / "link", create=True)
    table = lake.create_table("t", numbers(0, 3))
    with pytest.raises(ss.ArgumentError, match="already"):
        table.register_files(tmp_path / "real")


def test_the_name_of_a_compacted_file_is_used_again(ours, tmp_path):
    path = support.write(tmp_path / "in/part.parquet", numbers(0, 3))
    table = ours.create_table("t", pq.read_schema(path), files=path)
    table.compact(rewrite=True)
    time.sleep(0.05)  # Change times are coarse.
    support.write(path, numbers(3, 6))
    with pytest.warns(ss.SkipstoneWarning, match="changed since it left the lake"):
        assert ours.expire(**NOW, delete_external=True).files_deleted == []
    table.register_files(path)
    assert rows(table, "k") == [(k,) for k in range(6)]

    table.compact(rewrite=True)
    with pytest.raises(ss.ArgumentError, match="already"):
        table.register_files(path)


@pytest.mark.parametrize("sort_by", [None, "k DESC"])
def test_compaction_keeps_ids_snapshots_and_history(lake, ours, sort_by):
    table = ours.create_table("t", numbers(0, 30), sort_by=sort_by)
    table.update({"v": "x"}, "k = 0")
    table.append(numbers(30, 60))
    table.delete("k BETWEEN 10 AND 19")
    last = table.delete("k = 40").snapshot_id

    def history():
        states = [ours.table("t", snapshot=n) for n in range(1, last + 1)]
        feed = table.changes(1, last).to_arrow().to_pylist()
        return [rows(each, "rowid", "snapshot_id", "k", "v") for each in states], sorted(
            map(str, feed)
        )

    before = history()
    result = table.compact()
    assert (result.files_added, result.files_removed, len(table.files)) == (1, 3, 1)
    assert history() == before
    assert rows(table, "rowid", "snapshot_id", "k", "v") == before[0][-1]
    assert table.changes(result.snapshot_id).count() == 0
    for number, expected in enumerate(before[0], 1):
        query = f"SELECT rowid, snapshot_id, k, v FROM t AT (VERSION => {number}) ORDER BY 1"
        assert lake.sql(query) == expected
    assert table.compact().snapshot_id == result.snapshot_id
    ours.expire(**NOW)
    assert list(map(str, stored(lake))) == table.files


@pytest.mark.parametrize("protected", [True, False])
def test_duckdbs_checkpoint_keeps_the_ids_of_our_updates(lake, ours, protected):
    table = ours.create_table("t", {"k": [1]}, protect_row_ids=protected)
    table.update({"k": 2}, "true")
    table.append({"k": [3]})
    lake.sql("CHECKPOINT")
    table = lake.assert_reads()
    assert rows(table) == [(0, 2), (1, 3)]
    assert len(table.files) == (2 if protected else 1)


# Each letter is a delete: Ours, DuckDB's Inlined or to a File, or ours of All that is left.
@pytest.mark.parametrize("order", ["IO", "OIO", "IOO", "FIO", "OIFO", "OOIO", "OIOIO", "OIA", "IA"])
def test_duckdb_can_flush_its_deletes_over_ours(shared_lake, order):
    ours = made_by_us(shared_lake)
    ours.create_table("t", numbers(0, 200), protect_row_ids=False)
    live, expected = set(range(200)), {}
    for number, who in enumerate(order):
        low, high = {"A": (0, 200), "F": (100, 150)}.get(who, (number, number + 1))
        where = f"k >= {low} AND k < {high}"
        if who in "OA":
            assert ours.table("t").delete(where).rows_deleted == len(live & {*range(low, high)})
        else:
            shared_lake.sql(f"DELETE FROM t WHERE {where}")
        live -= {*range(low, high)}
        expected[shared_lake.newest()] = [(key,) for key in sorted(live)]

    for step in ("SELECT 1", "CALL ducklake_flush_inlined_data('l')"):
        shared_lake.sql(step)
        before = 200
        for snapshot, keys in expected.items():
            assert shared_lake.sql(f"SELECT k FROM t AT (VERSION => {snapshot}) ORDER BY k") == keys
            assert rows(ours.table("t", snapshot=snapshot), "k") == keys
            assert ours.table("t").changes(snapshot, snapshot).count() == before - len(keys)
            before = len(keys)


def test_commits_extend_indexes(ours, tmp_path):
    table = ours.create_table("t", numbers(0, 10))
    table.create_index("v", kind="bloom")
    for write, files in [(lambda: table.append(numbers(10, 20)), 2), (table.compact, 1)]:
        write()
        assert table.indexes()[0].files_covered == len(table.files) == files
    for segment in (tmp_path / "data").rglob("_skipstone/**/*"):
        if segment.is_file():
            segment.write_bytes(b"rot")
    with warnings.catch_warnings(action="ignore"):
        assert table.append(numbers(20, 30)).rows_inserted == 10
        assert ours.table("t").scan("v IN ('v5', 'v25')").count() == 2


@pytest.mark.parametrize(
    ("write", "uncovered", "found"),
    [
        (lambda t: t.append({"k": range(30_000, 60_000)}), 1, [(5, 5), (40_005, 40_005)]),
        (lambda t: t.merge({"k": range(10, 60_000)}, on="k"), 1, [(5, 5), (40_005, 40_005)]),
        (lambda t: t.compact(layout="compact", rewrite=True), 1, [(5, 5)]),
    ],
)
def test_a_commit_stands_if_its_index_step_fails(lake, ours, write, uncovered, found):
    table = ours.create_table("t", {"k": range(30_000)})
    table.create_index("k", kind="bloom", zone_rows=1)
    # There is room for the data and the catalog, but not for a filter for each row.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (table.indexes()[0].bytes // 2, limits[1]))
    try:
        with pytest.warns(ss.SkipstoneWarning, match="the commit stands.*too large"):
            snapshot = write(table).snapshot_id
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert snapshot == table.snapshot_id == lake.newest() == 2
    for handle in (table, lake.assert_reads()):
        index = handle.indexes()[0]
        assert index.files_total - index.files_covered == uncovered
        matches = handle.scan("k IN (5, 40005)", columns=["rowid", "k"], ordered=True).to_arrow()
        assert list(zip(*matches.to_pydict().values(), strict=True)) == found
    assert not list(lake.folder.rglob("*.tmp"))
    assert table.refresh_indexes() == uncovered


def test_a_take_reads_few_of_the_ids_that_a_file_embeds(lake, ours):
    table = ours.create_table("t", {"k": range(100_000), "n": range(100_000)})
    table.delete("k BETWEEN 500 AND 30000")
    table.update({"n": -1}, "k IN (7, 70000)")
    table.compact()
    table = lake.table()
    assert len(table.files) == 1

    def pages_for(row_id):
        before = table.context.stats.pages_read
        expected = [] if 500 <= row_id <= 30_000 else [row_id]
        assert table.take([row_id], columns=["k"], missing="skip")["k"].to_pylist() == expected
        return table.context.stats.pages_read - before

    # One page of ids, and one of values. The catalog's ranges leave out the deleted ids.
    assert [pages_for(row_id) for row_id in (0, 7, 600, 50_000, 70_000)] == [2, 2, 0, 2, 2]
    # When the lookups have cost a part of it, the whole column is read, once.
    pages = [pages_for(row_id) for row_id in range(40_000, 90_000, 1000)]
    assert sum(count > 100 for count in pages) == 1
    assert pages[-20:] == [1] * 20


@pytest.mark.parametrize("sort_by", ["k DESC", "part", "scattered"])
def test_takes_find_embedded_ids_in_any_order(lake, ours, sort_by):
    keys = range(60_000)
    data = {
        "k": keys,
        "part": [k % 3 for k in keys],
        "scattered": [k * 7919 % 60_013 for k in keys],
    }
    table = ours.create_table("t", pa.table(data).schema, sort_by=sort_by)
    for start in range(0, 60_000, 6000):
        table.append(pa.table(data).slice(start, 6000))
    table.compact()
    table.delete("k BETWEEN 100 AND 199")
    by_id = dict(lake.sql("SELECT rowid, k FROM t"))
    table = lake.table()
    for first in range(0, 60_100, 457):
        table.context.clear_caches()
        ids = [first, first + 1, first + 511]
        found = table.take(ids, columns=["k"], missing="null")["k"].to_pylist()
        assert found == [by_id.get(each) for each in ids]


def test_rewriting_duckdbs_files(lake):
    lake.sql("CREATE TABLE t AS SELECT i AS k, md5(i::VARCHAR) AS v FROM range(20000) r(i)")
    table = lake.table()
    before = rows(table, "rowid", "snapshot_id", "v")
    assert any("rewrite=True" in note for note in table.info().notes)
    assert table.compact().files_removed == 0
    assert table.compact(rewrite=True).files_removed == 1
    assert not any("rewrite=True" in note for note in table.info().notes)
    assert rows(lake.assert_reads(), "rowid", "snapshot_id", "v") == before
    assert table.compact(rewrite=True).files_removed == 0


def test_expiry(lake, ours):
    table = ours.create_table("t", numbers(0, 5))
    old = table.files
    table.update({"v": "x"}, "true")
    assert ours.expire().snapshots == []
    planned = ours.expire(**NOW, dry_run=True)
    assert (planned.snapshots, planned.files_deleted) == ([0, 1], old)
    assert len(rows(ours.table("t", snapshot=1))) == 5
    waiting = ours.expire(older_than=dt.timedelta(0))
    assert (waiting.files_deleted, waiting.files_waiting, len(stored(lake))) == ([], old, 2)
    assert ours.expire(**NOW).files_deleted == old
    assert list(map(str, stored(lake))) == lake.assert_reads().files


def test_expiry_spares_a_write_under_way(lake):
    ours = made_by_us(lake, memory="1MiB")
    table = ours.create_table("t", {"k": [0]})
    orphan = support.write(lake.folder / "data/main/t/ducklake-crashed.parquet", {"k": [1]})

    def batches():
        yield from [pa.record_batch({"k": range(30_000)})] * 3
        assert len(stored(lake)) == 3
        with pytest.warns(ss.SkipstoneWarning, match="under way"):
            assert ours.expire(**NOW, delete_orphans=True).files_deleted == []

    table.append(pa.RecordBatchReader.from_batches(table.schema, batches()))
    assert ours.expire(**NOW).files_deleted == []
    assert ours.expire(**NOW, delete_orphans=True).files_deleted == [str(orphan)]
    assert len(rows(table)) == 90_001


@pytest.mark.parametrize(
    "other",
    [
        "DELETE FROM t WHERE k = 0",
        "DELETE FROM t WHERE k BETWEEN 0 AND 39",
        "INSERT INTO t VALUES (0, 'inlined')",
        "INSERT INTO t FROM t",
        "UPDATE t SET v = 'x' WHERE k = 0",
    ],
)
def test_conflicts(lake, ours, other):
    table = ours.create_table("t", numbers(0, 100), protect_row_ids=False)
    seen = table.append(numbers(100, 200)).snapshot_id
    lake.sql(other)
    lake.release()
    files = stored(lake)
    for stale in [table, ours.table("t", snapshot=seen)]:
        with pytest.raises(ss.ConflictError, match="nothing was written"):
            stale.update({"v": "lost"}, "k = 0")
    assert stored(lake) == files
    # The checks do not depend on the log of changes.
    ours.expire(older_than=dt.timedelta(0))
    with pytest.raises(ss.ConflictError, match="nothing was written"):
        table.delete("k = 0")
    table.append(numbers(0, 1))
    assert table.delete("k = 0").rows_deleted >= 1
    lake.assert_reads()


@pytest.mark.parametrize(
    "other",
    [
        "DELETE FROM t WHERE k = 1",
        "DELETE FROM t WHERE k BETWEEN 20 AND 39",
        "UPDATE t SET v = 'x' WHERE k = 150",
        "CALL ducklake_merge_adjacent_files('l', 't')",
        "ALTER TABLE t ADD COLUMN n INTEGER",
    ],
)
def test_a_commit_that_left_the_rows_alone_is_no_conflict(lake, ours, other):
    table = ours.create_table("t", numbers(0, 100), protect_row_ids=False)
    table.append(numbers(100, 200))
    lake.sql(other)
    others = lake.sql("FROM t WHERE k > 0 ORDER BY k")
    lake.release()
    assert table.update({"v": "kept"}, "k = 0").rows_updated == 1
    assert lake.sql("SELECT v FROM t WHERE k = 0") == [("kept",)]
    assert lake.sql("FROM t WHERE k > 0 ORDER BY k") == others
    lake.assert_reads()


def test_changes_to_different_files_do_not_conflict(ours):
    table = ours.create_table("t", numbers(0, 10))
    table.append(numbers(10, 20))
    ours.table("t").delete("k = 15")
    table.delete("k = 5")
    assert table.scan().count() == 18


@pytest.mark.parametrize("verb", [lambda t: t.delete("k = 1"), lambda t: t.compact()])
def test_duckdbs_open_transaction_sees_our_conflict(postgres_lake, verb):
    table = made_by_us(postgres_lake).create_table("t", numbers(0, 50))
    table.append(numbers(50, 60))
    postgres_lake.sql("BEGIN; DELETE FROM t WHERE k = 1")
    verb(table)
    with pytest.raises(Exception, match="conflict"):
        postgres_lake.sql("COMMIT")
