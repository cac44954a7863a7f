"""Ctrl-C ends a catalog statement that would never end, and the file is free afterwards."""

import contextlib
import sqlite3

import duckdb
import pytest

from support import run_python

ENDLESS = """
    ALTER TABLE ducklake_snapshot RENAME TO kept;
    CREATE VIEW ducklake_snapshot AS SELECT * FROM kept WHERE snapshot_id >= (
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT 1 - i FROM n) SELECT min(i) FROM n)
"""
PROGRAM = """
    import fcntl, os, signal, sys, threading, duckdb, skipstone as ss
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for _ in range(2):
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            ss.Lake(sys.argv[1]).tables()
        except KeyboardInterrupt:
            with open(sys.argv[1], "r+") as file:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            print("interrupted")
"""


@pytest.mark.parametrize("kind", ["lake", "duckdb_lake"])
def test_ctrl_c_ends_an_endless_view(request, kind):
    lake = request.getfixturevalue(kind)
    lake.sql("CREATE TABLE t (id INT)")
    lake.release()
    path = lake.address.rpartition(":")[2]
    with contextlib.closing((sqlite3 if kind == "lake" else duckdb).connect(path)) as catalog:
        for statement in ENDLESS.split(";"):
            catalog.execute(statement)
    assert run_python(PROGRAM, path).split() == ["interrupted"] * 2
