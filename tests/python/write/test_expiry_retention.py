"""Which snapshots and files an expiry keeps, and what it leaves in indexes."""

import datetime as dt
import os
import sqlite3
from contextlib import closing

import pyarrow as pa
import pytest
from our_lake import NOW, rows, stored

import skipstone as ss
from support import write

SECRET = "zoe@example.com"


def date_back(lake, *days):
    """Makes snapshot n as old as the nth of `days`."""
    for snapshot, age in enumerate(days):
        time = f"{dt.datetime.now(dt.UTC) - dt.timedelta(days=age):%F %T}+00"
        lake.edit(
            "UPDATE ducklake_snapshot SET snapshot_time = ? WHERE snapshot_id = ?", time, snapshot
        )


def set_option(lake, key, value):
    lake.edit("INSERT INTO ducklake_metadata VALUES (?, ?, NULL, NULL)", key, value)


def holding_the_secret(folder):
    return [path for path in folder.rglob("*.seg") if SECRET.encode() in path.read_bytes()]


@pytest.fixture
def history(lake, ours):
    """Snapshots 0 to 4."""
    table = ours.create_table("t", {"k": [0]})
    for value in (1, 2, 3):
        table.update({"k": value}, "true")
    date_back(lake, 400, 100, 20, 3, 0)
    return ours


def test_the_snapshot_that_was_current_at_the_cutoff_stays(history):
    assert history.expire(grace=dt.timedelta(0)).snapshots == [0, 1]
    then = dt.datetime.now(dt.UTC) - dt.timedelta(days=6)
    assert rows(history.table("t", snapshot=then), "k") == [(1,)]


def test_a_writer_whose_clock_was_behind_costs_no_needed_snapshot(lake, history):
    date_back(lake, 400, 10, 20, 3, 0)
    then = dt.datetime.now(dt.UTC) - dt.timedelta(days=6)
    before = rows(history.table("t", snapshot=then))
    assert history.expire(grace=dt.timedelta(0)).snapshots == [0, 2]
    assert rows(history.table("t", snapshot=then)) == before


@pytest.mark.parametrize(
    ("period", "expired"),
    [
        ("2 years", []),
        ("1 year", []),
        ("3 months", [0]),
        ("3 Months 20 days", []),
        ("2 weeks", [0, 1]),
        ("14d", [0, 1]),
        ("1.5 days", [0, 1, 2]),
        ("2 days 48:00:00", [0, 1]),
        ("600 hours", [0]),
        ("100000000 years", []),
        ("", [0, 1]),
    ],
)
def test_the_lakes_own_retention_holds(lake, history, period, expired):
    set_option(lake, "expire_older_than", period)
    assert history.expire().snapshots == expired


@pytest.mark.parametrize("period", ["soon", "-3 days", "3 dais", "1 day ago"])
def test_a_retention_that_is_no_period_expires_nothing(lake, history, period):
    set_option(lake, "expire_older_than", period)
    with pytest.raises(ss.CatalogError, match="expire_older_than"):
        history.expire()
    assert history.expire(older_than=dt.timedelta(days=50)).snapshots == [0]


@pytest.mark.parametrize(("period", "deleted"), [("0 seconds", 3), ("1 week", 0)])
def test_the_lakes_own_grace_holds(lake, history, period, deleted):
    lake.sql(f"CALL l.set_option('delete_older_than', '{period}')")
    assert len(history.expire(older_than=dt.timedelta(0)).files_deleted) == deleted


def test_a_dry_run_writes_nothing_and_tells_what_a_real_one_does(lake, ours, tmp_path):
    outside = write(tmp_path / "in/a.parquet", {"k": [1, 2, 3]})
    for name in ("dropped", "kept"):
        ours.create_table(name, pa.schema({"k": pa.int64()}), files=outside)
    ours.table("dropped").delete("k = 1")
    ours.create_table("t", {"k": [1, 2, 3]}).delete("k = 1")
    ours.table("t").delete("true")
    ours.drop_table("dropped")
    write(tmp_path / "data/main/t/ducklake-crashed.parquet", {"k": [1]})
    options = NOW | {"delete_orphans": True, "delete_external": True}
    with closing(sqlite3.connect(tmp_path / "lake.db")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        files = stored(lake)
        planned = ours.expire(**options, dry_run=True)
        assert stored(lake) == files
    assert ours.expire(**options) == planned
    assert (len(planned.files_deleted), outside.exists()) == (4, True)


@pytest.mark.parametrize("finisher", ["Skipstone", "DuckDB"])
def test_a_file_that_a_sweep_has_claimed_cannot_be_registered(lake, ours, tmp_path, finisher):
    path = write(tmp_path / "data/a.parquet", {"k": [1]})
    schema = pa.schema({"k": pa.int64()})
    ours.create_table("old", schema, files=path)
    ours.drop_table("old")
    assert ours.expire(older_than=dt.timedelta(0)).files_waiting == [str(path)]
    # As a sweep leaves it while it deletes, or when it is killed.
    lake.edit(
        "UPDATE ducklake_files_scheduled_for_deletion SET data_file_id = data_file_id + ?", 2**62
    )
    with pytest.raises(ss.ConflictError, match="being deleted"):
        ours.create_table("new", schema, files=path)
    if finisher == "DuckDB":
        lake.sql("CALL ducklake_cleanup_old_files('l', cleanup_all => true)")
    else:
        assert ours.expire(**NOW).files_deleted == [str(path)]
    assert not path.exists()
    assert lake.edit("SELECT * FROM ducklake_files_scheduled_for_deletion") == []


@pytest.mark.parametrize("elsewhere", [False, True])
@pytest.mark.parametrize("leaving", ["table", "column", "field", "rows", "table, by DuckDB"])
def test_what_has_expired_leaves_the_indexes(lake, ours, tmp_path, leaving, elsewhere):
    ours = ss.Lake(lake.address, index_dir=tmp_path / "indexes" if elsewhere else None)
    table = ours.create_table("t", {"k": [1], "mail": [SECRET], "s": [{"a": 1, "mail": SECRET}]})
    table.append({"k": [2], "mail": ["ann"], "s": [{"a": 2, "mail": "ann"}]})
    table.create_index("k")
    table.create_index("s.mail" if leaving == "field" else "mail")
    if leaving == "column":
        table.drop_column("mail")
    elif leaving == "field":
        lake.sql("ALTER TABLE t DROP COLUMN s.mail")
    elif leaving == "rows":
        table.delete("k = 1")
    else:
        ours.drop_table("t")
    ours.expire()
    assert holding_the_secret(tmp_path)
    if leaving == "table, by DuckDB":
        lake.sql("CALL ducklake_expire_snapshots('l', older_than => now())")
    lake.release()
    ours.expire(**NOW)
    assert not holding_the_secret(tmp_path)
    if leaving.startswith("table"):
        assert not list(tmp_path.rglob("*.seg"))
    else:
        indexes = ours.table("t").indexes()
        assert len(indexes) == (2 if leaving == "rows" else 1)
        assert all(index.files_covered == index.files_total > 0 for index in indexes)


def test_an_index_outlives_all_its_files(ours):
    table = ours.create_table("t", {"k": [1]})
    table.create_index("k", zone_rows=7)
    table.delete("true")
    ours.expire(**NOW)
    table.append({"k": [2]})
    assert [(index.zone_rows, index.files_covered) for index in table.indexes()] == [(7, 1)]


def test_expiry_removes_what_a_killed_index_build_left(ours, tmp_path):
    ours.create_table("t", {"k": [1]}).create_index("k")
    (segment,) = tmp_path.rglob("*.seg")
    old, new = (segment.with_name(f"{name}.seg.tmp") for name in ("old", "new"))
    old.touch()
    new.touch()
    os.utime(old, (0, 0))
    ours.expire()
    assert (old.exists(), new.exists(), segment.exists()) == (False, True, True)
