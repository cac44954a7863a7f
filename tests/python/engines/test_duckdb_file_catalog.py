"""A catalog in a DuckDB file, reached through whichever DuckDB comes first on the path.

DuckDB 2 has no DuckLake extension to install, so the other side is always the DuckDB of the
environment, in a process of its own.
"""

import datetime as dt
import json
import subprocess
import sys

import duckdb
import pyarrow as pa
import pytest

import skipstone as ss
from support import PATIENCE_SECONDS, ids, run_python

pytestmark = pytest.mark.filterwarnings("error")

DUCKLAKE = """
import duckdb, importlib.resources, json, sys
settings = {"autoinstall_known_extensions": False, "allow_unsigned_extensions": True}
with duckdb.connect(config=settings) as connection:
    folder = importlib.resources.files("duckdb_extension_ducklake") / "extensions"
    connection.load_extension(str(folder / f"v{duckdb.__version__}/ducklake.duckdb_extension"))
    connection.execute(f"ATTACH 'ducklake:{sys.argv[1]}' AS l; USE l; SET TimeZone = 'UTC'")
    print(json.dumps(connection.execute(sys.argv[2]).fetchall()))
"""
VALUES = [
    "1.25::DECIMAL(5,2)",
    "'nan'::FLOAT",
    "18446744073709551615::UBIGINT",
    "'a''b'",
    "'\\x00\\xff'::BLOB",
    "'{\"a\": 1}'::JSON",
    "'00000000-0000-0000-0000-000000000007'::UUID",
    "'infinity'::DATE",
    "'01:02:03.000004'::TIME",
    "'2026-01-01 00:00:00.000000001'::TIMESTAMP_NS",
    "'2026-01-01 00:00:00+02'::TIMESTAMPTZ",
    "INTERVAL '1 month 2 days 3 seconds'",
    "[1, NULL]",
    "{x: [true], y: 'z'}",
    "MAP {'k': 2}",
]


def in_ducklake(path, statements):
    command = [sys.executable, "-E", "-c", DUCKLAKE, path, statements]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def path(tmp_path):
    """20 rows in a file, of which the catalog deletes one, and 2 rows in the catalog."""
    path = tmp_path / "lake.ducklake"
    values = ", ".join(f"{value} AS c{number}" for number, value in enumerate(VALUES))
    in_ducklake(
        path,
        f"""CREATE TABLE t AS SELECT range AS id FROM range(20);
            INSERT INTO t VALUES (20), (21);
            DELETE FROM t WHERE id = 3;
            CREATE TABLE kinds AS SELECT range AS id, {values} FROM range(20);
            INSERT INTO kinds SELECT 20, {values}""",
    )
    return path


def test_inlined_rows_read_as_those_of_a_file(path):
    table = ss.Lake(f"ducklake:{path}").table("kinds")
    rows = table.scan("id >= 19", columns=["filename", *table.schema.names], order_by="id")
    rows = rows.to_arrow()
    assert [name.endswith(".parquet") for name in rows["filename"].to_pylist()] == [True, False]
    for column in rows.columns[2:]:
        assert column.null_count == 0
        assert column[:1].equals(column[1:]) or str(column.to_pylist()) == "[nan, nan]"


def test_duckdb_goes_on_after_our_writes(path):
    lake = ss.Lake(f"ducklake:{path}")
    table = lake.table("t")
    first = table.snapshot_id
    table.add_column("note", pa.string(), default="it's")
    table.append({"id": [22]})
    table.update({"note": "new"}, "id IN (0, 20)")
    table.delete("id BETWEEN 1 AND 19")
    table.compact()
    table.create_index("rowid")
    assert ids(table.changes(first + 1, where="change_type = 'insert'")) == [22]
    assert ids(lake.table("t", snapshot=first).scan("id < 5")) == [0, 1, 2, 4]
    assert lake.table("t", snapshot=dt.datetime.now(dt.UTC)).snapshot_id == table.snapshot_id
    lake.create_table("ours", {"id": [7]})
    assert lake.expire(older_than=dt.timedelta(0), grace=dt.timedelta(0)).snapshots
    query = "INSERT INTO t (id) FROM ours; SELECT id, note FROM t ORDER BY id"
    expected = [[0, "new"], [7, "it's"], [20, "new"], [21, "it's"], [22, "it's"]]
    assert in_ducklake(path, query) == expected
    assert ids(lake.table("t").scan()) == [row[0] for row in expected]


def test_a_file_that_duckdb_holds_is_said_to_be_locked(path):
    lake = ss.Lake(f"ducklake:{path}")
    program = """
        import sys, skipstone as ss
        try:
            ss.Lake(sys.argv[1])
        except ss.CatalogError as error:
            print(error)
    """
    with duckdb.connect(path):
        with pytest.raises(ss.CatalogError, match="it is locked"):
            lake.tables()
        assert "it is locked" in run_python(program, lake.address)
    assert lake.tables() == ["kinds", "t"]


def test_a_view_in_the_catalog_reads_no_other_file(path, tmp_path):
    (tmp_path / "names.csv").write_text("snapshot_id\n1\n")
    with duckdb.connect(path) as catalog:
        catalog.execute("DROP TABLE ducklake_snapshot")
        catalog.execute(f"CREATE VIEW ducklake_snapshot AS FROM '{tmp_path}/names.csv'")
    with pytest.raises(ss.CatalogError, match="disabled by configuration"):
        ss.Lake(f"ducklake:{path}").tables()


def test_a_reader_in_this_process_keeps_its_lock_and_keeps_our_writes_out(path):
    program = """
        import fcntl, sys
        try:
            fcntl.lockf(open(sys.argv[1], "r+"), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            print("locked")
    """
    with duckdb.connect(path, read_only=True):
        table = ss.Lake(f"ducklake:{path}").table("t")
        with pytest.raises(ss.CatalogError, match="it is locked"):
            table.append({"id": [22]})
        assert run_python(program, path) == "locked"
    table.append({"id": [22]})
    assert table.scan().count() == 22
