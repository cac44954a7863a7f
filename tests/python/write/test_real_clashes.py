"""A write from an old handle commits, unless later commits have touched the rows that it finds."""

import os

import pyarrow as pa
import pytest
from our_lake import NOW, made_by_us, rows
from test_write_processes import FORK, ended, started

import skipstone as ss

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

# Each finds the keys 10 and 101, and would find 105. 101 is inlined.
WHERE = "k IN (10, 101, 105)"
GIVEN = {"k": [10, 101, 105], "v": [7, 7, 7]}
WRITES = {
    "delete": (lambda t: t.delete(WHERE), {10: None, 101: None}),
    "update": (lambda t: t.update({"v": 7}, WHERE), {10: 7, 101: 7}),
    "merge": (lambda t: t.merge(GIVEN, on="k"), {10: 7, 101: 7, 105: 7}),
    "merge of nothing": (lambda t: t.merge(GIVEN, on="k", when_matched="ignore"), {105: 7}),
    "overwrite": (lambda t: t.overwrite(GIVEN, WHERE), {10: 7, 101: 7, 105: 7}),
}
# Steps by DuckDB, or on a new handle.
HARMLESS = {
    "rows around": [lambda t: t.append({"k": [-1, 999]}), "INSERT INTO t VALUES (200, 1)"],
    "neighbours": [lambda t: t.delete("k IN (11, 100)"), "DELETE FROM t WHERE k IN (9, 102)"],
    "many neighbours": ["UPDATE t SET v = 1 WHERE k BETWEEN 20 AND 60"],
    "compaction": [lambda t: t.append({"k": [300]}), lambda t: t.delete("k = 3"), ss.Table.compact],
    "flush": ["CALL ducklake_flush_inlined_data('l')"],
    "a match that came and went": [lambda t: t.append({"k": [105]}), lambda t: t.delete("k = 105")],
    "new column": [lambda t: t.add_column("w", pa.int8(), default=1)],
}
CLASHES = {
    "new match": [lambda t: t.append({"k": [105]})],
    "inlined match": ["INSERT INTO t VALUES (105, 1)"],
    "compacted match": [lambda t: t.append({"k": [105]}), ss.Table.compact],
    "deleted": ["DELETE FROM t WHERE k = 10"],
    "inlined and deleted": [lambda t: t.delete("k = 101")],
    "updated away": [lambda t: t.update({"k": 500}, "k = 10")],
    "updated away and compacted": [lambda t: t.update({"k": 500}, "k = 10"), ss.Table.compact],
    "renamed": [lambda t: t.rename_column("v", "w")],
    "hidden row id": [lambda t: t.add_column("rowid", pa.int8())],
}


def handles_from_before(lake, ours, steps, grace=None):
    """One table for each write, since making a lake is what takes time."""
    handles = {}
    for number, verb in enumerate(WRITES):
        name = f"t{number}"
        ours.create_table(name, {"k": range(100), "v": [0] * 100})
        lake.sql(f"INSERT INTO {name} VALUES (100, 0), (101, 0), (102, 0)")
        handles[verb] = name, ours.table(name)
        for step in steps:
            if callable(step):
                step(ours.table(name))
            else:
                lake.sql(step.replace(" t ", f" {name} "))
    ours.expire(older_than=NOW["older_than"], grace=grace)
    return handles


@pytest.mark.parametrize("meanwhile", HARMLESS)
def test_commits_that_cannot_have_touched_it(lake, ours, meanwhile):
    for verb, (name, old) in handles_from_before(lake, ours, HARMLESS[meanwhile]).items():
        write, effect = WRITES[verb]
        before = dict(rows(ours.table(name), "k", "v"))
        write(old)
        expected = {k: v for k, v in (before | effect).items() if k not in effect or v is not None}
        assert rows(lake.assert_reads(name), "k", "v") == sorted(expected.items()), verb
        assert rows(old) == rows(ours.table(name))


@pytest.mark.parametrize("meanwhile", CLASHES)
def test_commits_that_have(lake, ours, meanwhile):
    for verb, (name, old) in handles_from_before(lake, ours, CLASHES[meanwhile]).items():
        newest = ours.table(name).snapshot_id
        with pytest.raises(ss.ConflictError, match="nothing was written"):
            WRITES[verb][0](old)
        assert ours.table(name).snapshot_id == newest


def test_a_compaction_whose_old_files_are_gone(lake, ours):
    steps = [lambda t: t.append({"k": [300]}), ss.Table.compact]
    for verb, (name, old) in handles_from_before(lake, ours, steps, NOW["grace"]).items():
        write, effect = WRITES[verb]
        before = dict(rows(ours.table(name), "k", "v"))
        write(old)
        expected = {k: v for k, v in (before | effect).items() if k not in effect or v is not None}
        assert rows(lake.assert_reads(name), "k", "v") == sorted(expected.items()), verb


@pytest.mark.parametrize("meanwhile", ["compacted match", "updated away and compacted"])
def test_a_clash_is_found_though_the_old_files_are_gone(lake, ours, meanwhile):
    for verb, (_, old) in handles_from_before(lake, ours, CLASHES[meanwhile], NOW["grace"]).items():
        with pytest.raises(ss.ConflictError):
            WRITES[verb][0](old)


def test_a_purged_row_is_a_clash(ours):
    old = ours.create_table("t", {"k": [1, 2]})
    ours.table("t").purge("k = 1")
    with pytest.raises(ss.ConflictError):
        old.merge({"k": [1]}, on="k")


def test_a_file_that_is_dropped_unread_keeps_the_rows_that_joined_it(ours):
    old = ours.create_table("t", {"k": [1, 2]})
    other = ours.table("t")
    other.append({"k": [8]})
    other.compact()
    assert old.delete("k < 5").rows_deleted == 2
    assert rows(old) == [(2, 8)]


def test_later_files_that_their_statistics_rule_out_are_not_opened(lake, ours):
    ours.create_table("t", {"k": [1, 2]})
    old = lake.table()
    for k in range(10, 15):
        ours.table("t").append({"k": [k]})
    old.delete("k = 1")
    assert old.context.stats.data_files_opened == 1


def test_only_an_update_of_sql_values_runs_again(any_lake):
    any_lake.sql("CREATE TABLE t AS SELECT 1 AS k, 0 AS n, 0 AS m")
    ours = any_lake.open()
    old, other = ours.table("t"), ours.table("t")
    other.update({"n": 10}, "true")
    other.append({"k": [1], "n": [20]})
    with pytest.raises(ss.ConflictError):
        old.update({"n": ss.sql("n + 1"), "m": 1}, "k = 1")
    stale = ours.table("t", snapshot=old.snapshot_id)
    assert old.update({"n": ss.sql("n + 1")}, "k = 1").rows_updated == 2
    assert stale.update({"n": ss.sql("n + 1")}, "n = 0").rows_updated == 0
    assert rows(any_lake.assert_reads(), "n") == [(11,), (21,)]
    ours.drop_table("t")
    with pytest.raises(ss.ConflictError, match="dropped"):
        old.update({"n": ss.sql("n + 1")}, "true")


def test_eight_counters_beside_a_steady_appender(shared_lake):
    """The appender's bounds always include the counter's key, so only its rows clear it."""
    times = int(
        os.environ.get("SKIPSTONE_INCREMENTS", 100 if "sqlite" in shared_lake.address else 5)
    )
    ours = made_by_us(shared_lake)
    ours.create_table("t", {"k": range(5, 25), "n": [0] * 20})
    done, appended = FORK.Event(), FORK.Value("q", 0, lock=False)

    def count_up(own):
        table = ours.table("t")
        for _ in range(times):
            assert table.update({"n": ss.sql("n + 1")}, "k = 5").rows_updated == 1
        table.update({"n": -1}, f"k = {own}")  # It would not run again.

    def append():
        table = ours.table("t")
        while not done.wait(0.02):
            appended.value += table.append({"k": [0, 99], "n": [0, 0]}).rows_inserted

    appender = started(append)
    codes = [ended(each) for each in [started(count_up, 10 + own) for own in range(8)]]
    done.set()
    assert [*codes, ended(appender)] == [0] * 9
    table = ours.table("t")
    assert table.take([0]).to_pylist() == [{"k": 5, "n": 8 * times}]
    assert (table.scan("n = -1").count(), table.scan().count()) == (8, 20 + appended.value)
    assert shared_lake.sql("SELECT sum(n) FROM t") == [(8 * times - 8,)]
