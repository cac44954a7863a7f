"""Compacting a part of a table, following its feed, and the command line for pipelines."""

import datetime

import pytest
from our_lake import NOW, rows, stored

import skipstone as ss
import support


def test_compacting_some_partitions_and_a_dry_run(lake, ours):
    table = ours.create_table("t", {"p": [1, 2]}, partition_by="p")
    for _ in range(2):
        table.append({"p": [1, 2]})
    files, before = stored(lake), rows(table)
    plan = table.compact(where="p = $p", params={"p": 1}, dry_run=True, commit_id="job")
    assert str(plan) == "dry run at snapshot 3: would replace 3 files by about 1"
    assert (stored(lake), ours.table("t").snapshot_id) == (files, 3)
    done = table.compact(where="p = 1", commit_id="job")
    assert (done.files_removed, done.files_added) == (plan.files_removed, plan.files_added)
    assert sorted("p=1" in path for path in table.files) == [False, False, False, True]
    assert rows(lake.assert_reads()) == before


def test_the_feed_from_a_time_and_for_a_reader_who_is_up_to_date(ours):
    table = ours.create_table("t", {"k": [1]})
    table.append({"k": [2]})
    table.delete("k = 1")
    times = ours.snapshots()["snapshot_time"].to_pylist()
    tick = datetime.timedelta(microseconds=1)

    def made(*span):
        return table.changes(*span).to_arrow()["snapshot_id"].to_pylist()

    assert made(times[2]) == made(times[1] + tick) == [2, 3]
    assert made(times[0] - tick, times[2]) == [1, 2]
    assert made(times[3], 1) == []
    ours.expire(**NOW)
    assert made(4) == made(times[3] + tick) == []
    assert (table.changes(4).count(), table.changes(4).plan()) == (0, [])
    with pytest.raises(ss.ArgumentError, match="no snapshot 5"):
        made(5)
    with pytest.raises(ss.SnapshotExpired):
        made(times[2])


@pytest.mark.parametrize(
    "meanwhile",
    [
        "SELECT 1",
        "INSERT INTO t SELECT 7 FROM range(20)",
        "INSERT INTO t VALUES (7)",
        "INSERT INTO other VALUES (7)",
        "DELETE FROM t WHERE k = 1",
        "BEGIN; INSERT INTO t FROM range(100, 200); DELETE FROM t WHERE k % 2 AND k > 99; COMMIT",
        "ALTER TABLE t ADD w INT",
        "ALTER TABLE t RENAME TO u",
        "CALL ducklake_merge_adjacent_files('l')",
    ],
)
def test_after_an_append_a_handle_is_as_a_new_one(lake, ours, meanwhile):
    """It fetches only the new files from the catalog, if nothing else can have changed."""
    ours.create_table("other", {"k": [0]})
    table = ours.create_table("t", {"k": [0, 1]}, protect_row_ids=False)
    table.append({"k": [2]})
    lake.sql(meanwhile)
    table.append({"k": [3]})
    new = lake.assert_reads("u" if "RENAME" in meanwhile else "t")
    assert (rows(table), table.files, table.schema) == (rows(new), new.files, new.schema)
    assert table.scan().count() == len(rows(new))


def test_the_command_line(cli, tmp_path):
    address = f"ducklake:sqlite:{tmp_path}/lake.db"
    first = support.write(tmp_path / "a.parquet", {"k": [1, 2], "n": [1, 1]})
    second = support.write(tmp_path / "b.parquet", {"k": [2, 3], "n": [2, 0]})
    merge = ["load", "t", second, "--merge-on", "k"]
    for (verb, *args), said in [
        (["load", "t", first, "--commit-id", "a", "-m", "why"], "1: created t"),
        (["load", "t", first, "--commit-id", "a"], "1 has this commit id"),
        (["create-tag", "good"], "snapshot 1 has the tag good"),
        ([*merge, "--condition", "new.n > old.n + $by", "-p", "by=1"], "2: inserted 1 row, added"),
        ([*merge, "--when-matched", "delete"], "3: deleted 2 rows"),
        (["load", "t", second, "--overwrite", "-w", "k > 1"], "4: inserted 2 rows"),
        (["compact", "t", "-w", "k > 0", "--dry-run"], "would replace 2 files"),
        (["drop-column", "t", "n", "--commit-id", "b"], "5: dropped"),
        (["drop-column", "t", "n", "--commit-id", "b"], "5 has this commit id"),
        (["count", "t", "--tag", "good"], "2\n"),
        (["restore", "t", "--tag", "good"], "6: inserted 1 row, deleted 2 rows"),
        (["changes", "t", "2000-01-01", "1", "-c", "k"], "k\n1\n2\n"),
        (["tags"], "good,1"),
        (["drop-tag", "good"], "dropped the tag good"),
        (["snapshots"], "why"),
    ]:
        assert said in cli(verb, address, *args).out
    assert cli("changes", address, "t", "7", "-c", "k").out == "k\n"
    for verb, *args in [
        ["load", "t", second, "--overwrite"],
        ["load", "t", second, "--overwrite", "-w", "k = 2"],
        ["load", "t", second, "--condition", "true"],
        ["load", "new", second, "--merge-on", "k", "--when-matched", "delete"],
        ["restore", "t"],
        ["changes", "t", "yesterday"],
    ]:
        assert cli(verb, address, *args).code == 2
    assert rows(ss.Lake(address).table("t")) == [(0, 1, 1), (1, 2, 1)]
