"""Applying a change feed in the order given yields the table."""

import random

import pyarrow as pa
import pytest
from our_lake import NOW, made_by_us, rows

import skipstone as ss
import support

GONE = ("delete", "update_preimage")


def replay(changes, mirror=None, key="k"):
    """The rows that the changes leave. Each must fit the rows that the earlier ones left."""
    mirror = dict(mirror or {})
    assert changes["snapshot_id"].to_pylist() == sorted(changes["snapshot_id"].to_pylist())
    for row in changes.to_pylist():
        if row["change_type"] in GONE:
            assert mirror.pop(row[key]) == (row["k"], row["v"])
        else:
            assert row[key] not in mirror
            mirror[row[key]] = row["k"], row["v"]
    return sorted(mirror.values())


def streamed(scan):
    return pa.Table.from_batches(list(scan.to_batches()), scan.schema)


def by_tasks(scan):
    return pa.concat_tables(task.read() for task in scan.plan(task_bytes=2000))


def every(step, first, end):
    return f"k IN ({', '.join(map(str, range(first, end, step)))})"


def shuffle(table, seed, keys=600):
    """Deletes, updates and brings back scattered rows."""
    chance = random.Random(seed)
    table.append({"k": range(keys), "v": ["first" * 100] * keys})
    for step in range(12):
        where = every(7, chance.randrange(7), keys)
        verb = chance.choice(["delete", "update", "merge"])
        if verb == "delete":
            table.delete(where)
        elif verb == "update":
            table.update({"v": f"set {step}"}, where)
        else:
            some = chance.sample(range(keys), 50)
            table.merge({"k": some, "v": [f"merged {step}"] * 50}, on="k")


SCHEMA = pa.schema({"k": pa.int64(), "v": pa.string()})


@pytest.mark.parametrize("memory", ["64MiB", "1MiB"])
@pytest.mark.parametrize("shape", [{}, {"partition_by": "bucket(3, k)", "sort_by": "v"}])
def test_changes_come_in_order(lake, ours, shape, memory):
    shuffle(ours.create_table("t", SCHEMA, **shape), seed=len(shape))
    for _ in range(2):
        table = made_by_us(lake, memory=memory).table("t")
        feed = table.changes(1)
        for read in (ss.Scan.to_arrow, streamed, by_tasks):
            assert replay(read(feed)) == replay(read(feed), key="rowid") == rows(table, "k", "v")
        assert (
            replay(streamed(table.changes(1, where="k < 99")))
            == rows(table, "k", "v")[: table.scan("k < 99").count()]
        )
        all_changes = feed.to_arrow()
        assert streamed(feed) == by_tasks(feed) == all_changes
        assert table.changes(1, limit=700).to_arrow() == all_changes.slice(0, 700)
        assert streamed(table.changes(1, columns=["v"])) == all_changes.select(["v"])
        ours.table("t").compact(deleted_share=0)


def test_sorting_stays_within_the_budget(lake, ours):
    table = ours.create_table("t", {"k": range(4000), "v": [f"{k:04}" * 1000 for k in range(4000)]})
    for rest in range(10):
        table.delete(every(10, rest, 4000))
    context = ss.Context(memory="8MiB", threads=2)
    feed = ss.Lake(lake.address, context=context).table("t").changes(2)
    keys = [key for batch in feed.to_batches() for key in batch["k"].to_pylist()]
    assert keys == sorted(range(4000), key=lambda key: key % 10)
    assert context.peak_memory <= 8 << 20


def test_a_transaction_of_duckdb_deletes_before_it_inserts(lake):
    lake.sql("CREATE TABLE t AS SELECT range AS k, 'old' AS v FROM range(50)")
    lake.sql("""
        BEGIN; DELETE FROM t WHERE k < 30; INSERT INTO t SELECT range, 'new' FROM range(30);
        DELETE FROM t WHERE k < 15; COMMIT;
        INSERT INTO t VALUES (1, 'inlined'); UPDATE t SET v = 'again' WHERE k IN (1, 40);
        DELETE FROM t WHERE k = 1; INSERT INTO t VALUES (1, 'back')""")
    table = lake.table()
    assert replay(table.changes(1).to_arrow()) == rows(table, "k", "v")
    assert table.changes(2, 2).count() == 30 + 15


def test_a_stream_goes_on_in_the_files_of_a_compaction(ours):
    table = ours.create_table("t", SCHEMA)
    shuffle(table, seed=3)
    feed = table.changes(1)
    table.compact(deleted_share=0)
    ours.expire(grace=NOW["grace"])
    assert replay(streamed(feed)) == replay(feed.to_arrow()) == rows(table, "k", "v")


@pytest.mark.parametrize("compacted", [False, True])
def test_the_cost_does_not_grow_with_the_number_of_deletes(lake, ours, compacted):
    def costs(name, deletes):
        table = ours.create_table(name, {"k": range(48_000)}, layout="compact")
        first = table.snapshot_id + 1
        for rest in range(deletes):
            table.delete(every(4 * deletes, 4 * rest, 48_000))
        if compacted:
            context = ss.Context(threads=2)
            ss.Lake(lake.address, context=context).table(name).compact()
            assert context.stats.delete_files_opened <= 4
        found, stats = support.measured(lake.table(name).changes(first))
        assert sorted(found["k"].to_pylist()) == list(range(0, 48_000, 4))
        return stats

    few, many = costs("few", 4), costs("many", 24)
    assert many.delete_files_opened <= 4
    assert many.pages_read <= 1.5 * few.pages_read


def test_folded_delete_files_keep_the_past(shared_lake):
    ours = made_by_us(shared_lake)
    table = ours.create_table("t", {"k": range(100)})
    stale = {}
    for step in range(10):
        if step == 6:
            shared_lake.sql("DELETE FROM t WHERE k >= 80")
            table.refresh()
        table.delete(f"k = {step}")
        stale[table.snapshot_id] = ours.table("t"), range(step + 1, 100 if step < 6 else 80)
    ours.expire(grace=NOW["grace"])
    for snapshot, (handle, keys) in stale.items():
        expected = [(key,) for key in keys]
        assert rows(handle, "k") == rows(ours.table("t", snapshot=snapshot), "k") == expected
        assert shared_lake.sql(f"SELECT k FROM t AT (VERSION => {snapshot}) ORDER BY k") == expected
        assert table.changes(snapshot, snapshot).to_arrow()["k"].to_pylist() == [keys[0] - 1]


REPLACEMENTS = {
    "drop": "DROP TABLE t; CREATE TABLE t AS {new}",
    "replace": "CREATE OR REPLACE TABLE t AS {new}",
    "swap": """CREATE TABLE next AS {new} UNION ALL SELECT 'gone', 77;
        DELETE FROM next WHERE k = 77; ALTER TABLE t RENAME TO old; ALTER TABLE next RENAME TO t;
        INSERT INTO old VALUES (9, 'x')""",
    "twice": "CREATE OR REPLACE TABLE t AS FROM t; DROP TABLE t; CREATE TABLE t AS {new}",
}


@pytest.mark.parametrize("how", REPLACEMENTS)
def test_the_feed_covers_a_replaced_table(lake, how):
    lake.sql("""
        CREATE TABLE t AS SELECT range AS k, 'old' AS w FROM range(40);
        ALTER TABLE t RENAME w TO v; INSERT INTO t VALUES (50, 'inlined');
        CREATE SCHEMA other; CREATE TABLE other.t AS SELECT 1 AS k""")
    seen = lake.table()
    before = {k: (k, v) for k, v in rows(seen, "k", "v")}
    lake.sql("DELETE FROM t WHERE k = 3; DROP TABLE other.t")
    lake.sql(REPLACEMENTS[how].format(new="SELECT 'new' AS v, range::INT AS k FROM range(20)"))
    lake.sql("UPDATE t SET v = 'later' WHERE k = 2")
    table = lake.table()
    for read in (ss.Scan.to_arrow, streamed, by_tasks):
        assert replay(read(table.changes(seen.snapshot_id + 1)), before) == rows(table, "k", "v")
        assert replay(read(table.changes(0)), key="rowid") == rows(table, "k", "v")
    assert table.changes(seen.snapshot_id + 1, where="k = 50 AND v = 'inlined'").count() % 2 == 1


def test_a_renamed_table_is_followed(lake):
    lake.sql("CREATE TABLE a AS SELECT 1 AS k; ALTER TABLE a RENAME TO t")
    assert lake.table().changes(0).to_arrow()["snapshot_id"].to_pylist() == [1]


@pytest.mark.parametrize("count", [1, 20])
def test_a_replaced_table_is_read_in_the_columns_of_its_successor(lake, count):
    lake.sql(f"""
        CREATE TABLE t AS SELECT {{a: 1, b: 'x'}} AS s, [1] AS l, 'text' AS c, 0 AS gone
        FROM range({count});
        ALTER TABLE t ADD d INTEGER DEFAULT 5;
        CREATE OR REPLACE TABLE t(d BIGINT, c INT, L INT8[], s STRUCT(b TEXT, z INT, a INT8));
        ALTER TABLE t ADD fresh INTEGER DEFAULT 7""")
    table = lake.table()
    with pytest.raises(ss.SchemaError, match=r"column c is int32, and was string.*start the ch"):
        table.changes(3).to_arrow()
    found = table.changes(3, columns=["s", "L", "d", "fresh"]).to_arrow().to_pylist()
    assert found == [{"s": {"b": "x", "z": None, "a": 1}, "L": [1], "d": 5, "fresh": None}] * count


def test_the_feed_does_not_miss_a_replaced_table_that_expiry_removed(lake, ours):
    ours.create_table("t", {"k": [1]})
    lake.sql("CREATE OR REPLACE TABLE t AS SELECT 2 AS k")
    ours.expire(**NOW)
    with pytest.raises(ss.SnapshotExpired, match="may be gone"):
        ours.table("t").changes(2)
