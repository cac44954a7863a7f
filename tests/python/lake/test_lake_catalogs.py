"""Reaching catalogs: names, refusals, locks, passwords, threads and other processes."""

import contextlib
import multiprocessing
import pickle
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import skipstone as ss
from duck_lake import opened
from postgres_server import PASSWORD
from support import CHECKOUT, PATIENCE_SECONDS, ids, run_python


def fill(lake):
    lake.sql("CREATE TABLE t AS SELECT range AS id FROM range(100)")
    lake.sql(
        "INSERT INTO t FROM range(100, 200); INSERT INTO t VALUES (200); DELETE FROM t WHERE id = 5"
    )


EVERY_ID = [*range(5), *range(6, 201)]


def test_names_stay_text(any_lake):
    odd = "a\"b'; DROP TABLE x; --$1"
    quoted = '"' + odd.replace('"', '""') + '"'
    any_lake.sql(f"CREATE SCHEMA s; CREATE TABLE s.{quoted}({quoted} INT); CREATE TABLE T(x INT)")
    any_lake.sql(f"INSERT INTO s.{quoted} VALUES (1); INSERT INTO s.{quoted} FROM range(2, 30)")
    lake = any_lake.open()
    assert lake.tables() == ["T", f"s.{odd}"]
    assert lake.tables(snapshot=1) == []
    table = lake.table(f"s.{odd}")
    assert table.create_index("rowid") == 1
    assert table.scan(f"{quoted} < 3").count() == 2
    assert lake.table("main.t").schema.names == ["x"]
    with pytest.raises(ss.CatalogError, match="no table 'u' at snapshot 5; its tables are T, s"):
        lake.table("u")


def test_reading_never_writes(lake, duckdb_lake):
    def contents():
        return {path: path.read_bytes() for path in lake.folder.rglob("*") if path.is_file()}

    for each in (lake, duckdb_lake):
        fill(each)
        each.release()
        before = contents()
        table = each.table()
        assert ids(table.scan("rowid >= 0 AND id >= 0")) == EVERY_ID
        assert len(table.take([1, 200])) + table.changes(1).count() == 204
        assert contents() == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            "UPDATE ducklake_metadata SET value = '1.1-dev1' WHERE key = 'version'",
            "version '1.1-dev1'",
        ),
        ("UPDATE ducklake_metadata SET value = '0.3' WHERE key = 'version'", "AUTOMATIC_MIGRATION"),
        ("DROP TABLE ducklake_metadata", "not a DuckLake catalog"),
        ("DROP TABLE ducklake_inlined_data_1_1", "no such table"),
        ("UPDATE ducklake_data_file SET file_format = 'vortex'", "the format 'vortex'"),
        ("UPDATE ducklake_data_file SET record_count = NULL", "row count"),
        ("UPDATE ducklake_data_file SET record_count = 'many'", "record_count holds"),
        ("UPDATE ducklake_data_file SET record_count = 1e15", "100 rows but"),
        ("UPDATE ducklake_data_file SET file_size_bytes = 99", "records 99"),
        ("UPDATE ducklake_data_file SET mapping_id = 9", "lacks the name mapping"),
        ("UPDATE ducklake_data_file SET row_id_start = 9223372036854775807", "do not fit"),
        ("UPDATE ducklake_inlined_delete_1 SET row_id = 100", "deletes position 100"),
        ("UPDATE ducklake_inlined_data_1_1 SET id = 'x'", "'x' is not a value"),
        ("UPDATE ducklake_column SET parent_column = 1", "no columns"),
        ("UPDATE ducklake_column SET initial_default = 'x'", "its default 'x'"),
    ],
)
def test_a_catalog_that_cannot_be_trusted_is_refused(lake, change, message):
    fill(lake)
    lake.edit(change)
    with pytest.raises(ss.Error, match=message):
        lake.table().scan().to_arrow()


def test_wrong_addresses(lake, events):
    fill(lake)
    (lake.folder / "text").write_text("not a database, but long enough to look for a header" * 99)
    for address, message in [
        (f"ducklake:sqlite:{lake.folder}/absent.db", "No such file"),
        (f"ducklake:{lake.folder}/absent.ducklake", "No such file"),
        (f"ducklake:sqlite:{lake.folder}/text", "not a database"),
        (f"ducklake:duckdb:{lake.folder}/lake.db", "write ducklake:sqlite:FILE"),
        ("ducklake:mysql:db=lake", "'mysql' are not supported"),
    ]:
        with pytest.raises(ss.Error, match=message):
            ss.Lake(address)
    assert not list(lake.folder.glob("absent*"))
    with pytest.raises(ss.ArgumentError, match="is a lake"):
        ss.open(lake.address)
    files = ss.open(events)
    assert files.snapshot_id is None
    for call in (
        files.protect_row_ids,
        lambda: files.changes(0),
        lambda: files.create_index("rowid"),
    ):
        with pytest.raises(ss.ArgumentError, match="only a table in a lake"):
            call()


def test_a_duckdb_file_is_held_only_during_a_call(duckdb_lake):
    fill(duckdb_lake)
    table = duckdb_lake.table()
    duckdb_lake.sql("INSERT INTO t VALUES (-1)")
    with pytest.raises(ss.CatalogError, match=r"locked.*SQLite or PostgreSQL"):
        table.refresh()
    program = """
        import sys, skipstone as ss
        try:
            ss.Lake(sys.argv[1])
        except ss.CatalogError as error:
            print(error)
    """
    assert "takes a SQLite or PostgreSQL" in run_python(program, duckdb_lake.address)
    duckdb_lake.release()
    table.refresh()
    assert ids(table.scan()) == [-1, *EVERY_ID]


def test_only_a_duckdb_file_needs_the_duckdb_package(lake, duckdb_lake):
    for each in (lake, duckdb_lake):
        fill(each)
        each.release()
    program = """
        import sys
        sys.modules["duckdb"] = None
        import skipstone as ss
        rows = ss.Lake(sys.argv[1]).table("t").scan().count()
        print(rows, "libpq" in open("/proc/self/maps").read())
        try:
            ss.Lake(sys.argv[2])
        except ss.CatalogError as error:
            print(error)
    """
    output = run_python(program, lake.address, duckdb_lake.address)
    assert output.startswith("200 False\n")
    assert output.endswith(" -m pip install duckdb")


def test_a_reader_waits_for_a_sqlite_writer(lake):
    fill(lake)
    lake.release()
    with contextlib.closing(
        sqlite3.connect(lake.folder / "lake.db", check_same_thread=False)
    ) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        threading.Timer(0.2, writer.rollback).start()
        assert lake.table().scan().count() == 200


def test_a_catalog_in_another_postgres_schema(postgres_lake):
    lake = postgres_lake
    options = f"DATA_PATH '{lake.folder}/data/', METADATA_SCHEMA 'My Lake'"
    lake.duckdb.execute(
        f"ATTACH '{lake.address}' AS m ({options}); CREATE TABLE m.t AS FROM range(50)"
    )
    with pytest.raises(ss.CatalogError, match="another schema"):
        ss.Lake(lake.address)
    table = ss.Lake(lake.address, metadata_schema="My Lake").table("t")
    assert (table.create_index("rowid"), table.scan("range < 7").count()) == (1, 7)


def test_passwords_stay_out_of_messages_and_pickles(postgres_lake, cli, monkeypatch):
    fill(postgres_lake)
    address = postgres_lake.address
    lake = postgres_lake.open()
    table = lake.table("t")
    for each in (lake, table, table.scan().plan()):
        assert PASSWORD.encode() not in pickle.dumps(each) + repr(each).encode()
    for args, code in [
        (["info", address], 0),
        (["info", address, "--json"], 0),
        (["scan", address, "absent"], 3),
        (["scan", address + "wrong", "t"], 3),
        (["scan", address + " nonsense", "t"], 2),
        (["scan", *address.split(), "t"], 2),
        (["snapshots", *address.split()], 2),
        ([address], 2),
    ]:
        result = cli(*args)
        assert result.code == code, result
        assert PASSWORD not in result.out + result.err

    # The copy has its files and needs no catalog, and libpq's usual sources give it one.
    copy = pickle.loads(pickle.dumps(table))
    with pytest.warns(ss.SkipstoneWarning, match="password"):
        assert opened(copy.scan("id = 7")) == (2, 0, 1)
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert opened(copy.scan("id = 7")) == (1, 0, 1)
    assert pickle.loads(pickle.dumps(lake)).tables() == ["t"]


def test_a_pickle_keeps_its_snapshot_in_another_process(lake):
    fill(lake)
    table = lake.table()
    data = pickle.dumps((table, table.scan().plan(), table.changes(3).plan()))
    lake.sql("DELETE FROM t WHERE id > 50")
    program = """
        import pickle, sys
        table, tasks, changes = pickle.loads(sys.stdin.buffer.read())
        print(table.scan("id > 100").count(), table.take([200])["id"][0],
              sum(len(task.read()) for task in tasks), sum(len(task.read()) for task in changes))
    """
    assert run_python(program, stdin=data) == "100 200 200 2"


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_forks_share_a_handle(any_lake):
    fill(any_lake)
    table = any_lake.table()

    def work(number):
        table.refresh()
        assert table.take([number + 6, 200])["id"].to_pylist() == [number + 6, 200]
        assert table.scan(f"id = {number + 6} OR rowid = 0").count() == 2

    with ThreadPoolExecutor(4) as pool:
        busy = pool.map(work, range(24))
        fork = multiprocessing.get_context("fork")
        children = [fork.Process(target=work, args=[number], daemon=True) for number in range(4)]
        for child in children:
            child.start()
        assert len(list(busy)) == 24
    for child in children:
        child.join(PATIENCE_SECONDS)
        assert child.exitcode == 0


def test_exit_while_threads_wait_for_their_turn_at_a_duckdb_file(duckdb_lake):
    fill(duckdb_lake)
    duckdb_lake.sql("UPDATE t SET id = id + 1000 WHERE id % 2 = 0")
    duckdb_lake.release()
    program = """
        import sys, threading, time, skipstone as ss
        table = ss.Lake(sys.argv[1], context=ss.Context(threads=4)).table("t")
        def forever():
            while True:
                table.changes(0, table.snapshot_id).to_arrow()
        for _ in range(4):
            threading.Thread(target=forever, daemon=True).start()
        time.sleep(float(sys.argv[2]))
        print("done")
    """
    for seconds in (0.2, 0.25, 0.3, 0.35, 0.4):
        assert run_python(program, duckdb_lake.address, seconds) == "done"


def test_a_plan_sees_one_state_of_a_catalog_under_maintenance(postgres_lake):
    lake = postgres_lake
    fill(lake)
    ours = ss.Lake(lake.address)

    def maintain():
        for first in range(1000, 1150, 10):
            lake.sql(f"INSERT INTO t FROM range({first}, {first + 10})")
            lake.sql(
                "CALL ducklake_flush_inlined_data('l'); CALL ducklake_merge_adjacent_files('l')"
            )

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(maintain)
        while not writer.done():
            seen = ids(ours.table("t").scan("id >= 0"))
            assert seen == [*EVERY_ID, *range(1000, 1000 + (len(seen) - 200) // 10 * 10)]
        writer.result()


def test_stored_row_id_records_keep_their_meaning(tmp_path, monkeypatch):
    """tests/data/row_ids_v1/README.md says how this lake was made."""
    shutil.copytree(CHECKOUT / "tests/data/row_ids_v1/data", tmp_path / "data")
    with contextlib.closing(sqlite3.connect(tmp_path / "lake.db")) as catalog:
        catalog.executescript((CHECKOUT / "tests/data/row_ids_v1/catalog.sql").read_text())
    monkeypatch.chdir(tmp_path)
    lake = ss.Lake("ducklake:sqlite:lake.db")
    monkeypatch.chdir("/")  # The relative paths are still those of the folder where it was opened.
    assert opened(lake.table("t").scan("rowid = 25")) == (1, 1, 1)
    assert lake.table("t").take([39, 2, 3])["s"].to_pylist() == ["new", "new", "old"]
    assert lake.table("t").create_index("rowid") == 0
