"""What a table says of its health, and what writes say of themselves."""

import contextlib
import json
import logging
import os
import re
import sqlite3
import subprocess
import sys

from our_lake import rows, stored

import skipstone as ss
import support


def kinds(table):
    return [finding.kind for finding in table.health().findings]


def test_each_cure_cures(lake, ours):
    table = ours.create_table("t", {"k": range(100)})
    table.create_index("k")
    assert kinds(table) == []
    lake.sql("INSERT INTO t FROM range(100, 200); INSERT INTO t VALUES (200), (201)")
    lake.sql("DELETE FROM t WHERE k < 30; DELETE FROM t WHERE k = 150")
    table.refresh()
    health = table.health()
    assert (health.files, health.rows, health.small_files) == (2, 171, 2)
    assert (health.deleted_rows, health.deleted_share) == (31, 0.155)
    assert (health.inlined_rows, health.inlined_deletes, health.files_heavily_deleted) == (2, 1, 1)
    assert kinds(table) == ["small_files", "deleted_rows", "inlined_rows", "index_coverage"]
    for finding in reversed(health.findings):
        eval(f"table.{finding.cure}")
        assert finding.kind not in kinds(table)
    assert kinds(table) == []


def test_files_of_different_partitions_cannot_be_joined(ours):
    table = ours.create_table("t", {"p": [1, 2, 3]}, partition_by="p")
    assert table.health().small_files == 0
    table.append({"p": [1]})
    assert table.health().small_files == 2


def test_missing_files(cli, lake, ours):
    table = ours.create_table("t", {"k": [1]})
    [lost] = stored(lake)
    table.append({"k": [2]})
    lost.unlink()
    health = table.health()
    assert (health.missing_files, health.rows) == ([str(lost)], 1)
    shown = cli("health", lake.address, "t", "--json")
    assert (shown.code, json.loads(shown.out)["findings"][0]["kind"]) == (3, "missing_files")
    eval("table." + health.findings[0].cure.split(": ", 1)[1])
    assert (kinds(table), rows(table, "k")) == ([], [(2,)])
    assert re.search("problems +none", cli("health", lake.address, "t").out)


def test_files_that_maintenance_has_replaced_are_not_missing(ours):
    table = ours.create_table("t", {"k": [1, 2]})
    ours.table("t").purge("k = 1")
    assert kinds(table) == []


def test_a_directory(tmp_path):
    paths = [support.write(tmp_path / f"t/{k}.parquet", {"k": [k, k]}) for k in range(3)]
    table = ss.open(tmp_path / "t")
    assert (table.health().rows, table.health().small_files) == (6, 3)
    paths[2].unlink()
    assert table.health().findings[0].cure == "refresh()"


def test_bytes_written(lake, ours):
    before = ours.context.stats
    table = ours.create_table("t", {"k": range(100)})
    table.delete("k = 1")
    table.create_index("k")
    written = ours.context.stats - before
    files = [path for path in (lake.folder / "data").rglob("*") if path.is_file()]
    assert written.bytes_written == sum(map(os.path.getsize, files))
    assert "; wrote " in str(written)


def test_commits_and_waits_are_logged(lake, ours, caplog):
    table = ours.create_table("t", {"k": [1]})
    hold = (
        "import sqlite3, sys, time; catalog = sqlite3.connect(sys.argv[1]); "
        "catalog.execute('BEGIN IMMEDIATE'); print(flush=True); sys.stdin.read(); time.sleep(1)"
    )
    command = [sys.executable, "-c", hold, lake.folder / "lake.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        holder.stdin.close()
        with caplog.at_level(logging.INFO, "skipstone"):
            result = table.append({"k": [2]}, commit_id="job-1")
    waited, committed = caplog.messages
    assert re.fullmatch(r"waited \d+ ms for the catalog's lock, to write to t", waited)
    assert committed == f"committed snapshot {result.snapshot_id} to t, with the commit id job-1"


def test_retries_are_logged(lake, ours, caplog):
    table = ours.create_table("t", {"k": [1]})
    with contextlib.closing(sqlite3.connect(lake.folder / "lake.db")) as catalog:
        catalog.execute(
            "CREATE TRIGGER refuse BEFORE INSERT ON ducklake_snapshot "
            "BEGIN SELECT RAISE(ABORT, 'not today'); END"
        )
    with caplog.at_level(logging.INFO, "skipstone"), contextlib.suppress(ss.CatalogError):
        table.append({"k": [2]})
    retries = [message for message in caplog.messages if "not today" in message]
    assert len(retries) == 4
    assert retries[0].startswith("committing to t again after try 1: ")
