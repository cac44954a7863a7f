"""A SQLite catalog that other code in the same process uses too, through POSIX locks."""

import contextlib
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

import duck_lake
import skipstone as ss
from support import PATIENCE_SECONDS, ids, run_python

# Prints whether a writer in another process gets the file to itself at once.
PROBE = """
import sqlite3, sys
try:
    sqlite3.connect(sys.argv[1], timeout=0).execute("BEGIN " + sys.argv[2])
    print("free")
except sqlite3.OperationalError as error:
    print(error)
"""


def is_locked(path, mode="EXCLUSIVE"):
    answer = subprocess.check_output([sys.executable, "-S", "-c", PROBE, path, mode], text=True)
    assert answer in ("free\n", "database is locked\n")
    return answer != "free\n"


def descriptors_below(folder):
    found = []
    for link in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(OSError):
            found.append(os.readlink(link))
    return [target for target in found if target.startswith(str(folder))]


def make(path, journal="delete"):
    ss.Lake(path, create=True).create_table("t", {"id": [0]})
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE side (n BIGINT)")
    return path


@pytest.fixture(params=["delete", "wal"])
def catalog(request, tmp_path):
    return make(tmp_path / "lake.db", request.param)


@pytest.fixture(params=["duckdb", "sqlite3"])
def connect(request):
    """Connects to a file through another SQLite."""

    def to(path):
        if request.param == "sqlite3":
            other = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        else:
            other = duck_lake.connect()
            other.execute(f"ATTACH '{path}' AS s (TYPE sqlite); USE s")
        request.addfinalizer(other.close)
        return other

    return to


def test_a_write_waits_for_a_writer_in_this_process(catalog, connect):
    table = ss.Lake(catalog).table("t")
    other = connect(catalog)
    other.execute("BEGIN")
    other.execute("INSERT INTO side VALUES (1)")
    with ThreadPoolExecutor(1) as pool:
        append = pool.submit(table.append, {"id": [1]})
        overtook = wait([append], timeout=1).done
        other.execute("COMMIT")
    assert not overtook
    append.result()
    assert ids(ss.Lake(catalog).table("t").scan()) == [0, 1]
    assert other.execute("SELECT n FROM side").fetchall() == [(1,)]


def test_our_lock_holds_against_this_process(tmp_path, connect):
    catalog = make(tmp_path / "lake.db")
    table = ss.Lake(catalog).table("t")
    reader = connect(catalog)
    reader.execute("BEGIN")
    reader.execute("SELECT * FROM side").fetchall()
    with ThreadPoolExecutor(1) as pool:
        append = pool.submit(table.append, {"id": [1]})  # It waits for the reader.
        while not is_locked(catalog, "IMMEDIATE"):
            assert not append.done()
        with pytest.raises(Exception, match="database is locked"):
            reader.execute("INSERT INTO side VALUES (1)")
        reader.execute("ROLLBACK")
    append.result()
    assert ids(table.scan()) == [0, 1]


def test_a_write_behind_the_callers_own_reader_fails_cleanly(lake):
    lake.sql("CREATE TABLE t AS SELECT range AS id FROM range(100)")
    table = ss.Lake(lake.address).table("t")
    files = set(lake.folder.rglob("*.parquet"))
    result = lake.duckdb.execute("FROM t")
    result.fetchone()
    with pytest.raises(ss.ConflictError, match=r"in this process.*fetchall"):
        table.append({"id": [100]})
    assert set(lake.folder.rglob("*.parquet")) == files
    result.fetchall()
    table.append({"id": [100]})
    assert lake.values("SELECT count(*) FROM t") == [101]


def test_the_lock_of_another_sqlite_survives_our_calls(catalog, connect, tmp_path):
    other = connect(catalog)
    other.execute("BEGIN")
    other.execute("INSERT INTO side VALUES (1)")
    assert is_locked(catalog)
    for address in (catalog, f"ducklake:sqlite:{catalog}"):
        assert ss.Lake(address, create=True).table("t").scan("id = 0").count() == 1
    with pytest.raises(ss.CatalogError, match="is a SQLite file"):
        ss.Lake(f"ducklake:duckdb:{catalog}")
    for number in range(20):  # More files than descriptors are kept for.
        (tmp_path / f"{number}.db").write_bytes(b"SQLite format 3")
        with pytest.raises(ss.CatalogError, match="not a database"):
            ss.Lake(tmp_path / f"{number}.db")
    assert is_locked(catalog)
    other.execute("COMMIT")
    assert not is_locked(catalog)


def test_the_lock_on_a_duckdb_file_survives_a_look_at_its_header(duckdb_lake):
    duckdb_lake.sql("CREATE TABLE t (id INT)")
    with pytest.raises(ss.CatalogError, match="is a DuckDB file"):
        ss.Lake(duckdb_lake.address.replace(":", ":sqlite:", 1))
    program = """
        import fcntl, sys
        try:
            fcntl.lockf(open(sys.argv[1]), fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:
            print("locked")
    """
    assert run_python(program, duckdb_lake.folder / "lake.ducklake") == "locked"


def test_writers_of_both_kinds_lose_nothing(catalog):
    duck = duck_lake.connect()
    duck.execute(f"ATTACH 'ducklake:sqlite:{catalog}' AS l")
    table = ss.Lake(catalog).table("t")
    theirs = []
    with ThreadPoolExecutor(1) as pool:
        ours = pool.submit(lambda: [table.append({"id": [-n]}) for n in range(1, 21)])
        while not ours.done() or not theirs:
            try:
                duck.execute(f"INSERT INTO l.t VALUES ({len(theirs) + 1})")
                theirs.append(len(theirs) + 1)
            except Exception as error:
                assert "locked" in str(error)
            time.sleep(0.02)
        ours.result()
    duck.close()
    assert ids(ss.Lake(catalog).table("t").scan()) == list(range(-20, len(theirs) + 1))
    with contextlib.closing(sqlite3.connect(catalog)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_log_that_a_crash_left_is_read(tmp_path):
    catalog = make(tmp_path / "lake.db", "wal")
    program = """
        import os, sqlite3, sys
        database = sqlite3.connect(sys.argv[1])
        database.executescript('''
            PRAGMA wal_autocheckpoint = 0;
            INSERT INTO side VALUES (zeroblob(20000000));  -- More pages than one region indexes.
            UPDATE ducklake_table SET table_name = 'renamed'
        ''')
        os._exit(0)
    """
    run_python(program, catalog)
    before = catalog.read_bytes()
    assert ss.Lake(catalog).tables() == ["renamed"]
    assert catalog.read_bytes() == before
    ss.Lake(catalog).table("renamed").append({"id": [1]})
    assert ids(ss.Lake(catalog).table("renamed").scan()) == [0, 1]


def test_descriptors_stay_few(tmp_path):
    data = make(tmp_path / "lake.db").read_bytes()
    for number in range(40):
        (tmp_path / f"{number}.db").write_bytes(data)
        assert ss.Lake(tmp_path / f"{number}.db").tables() == ["t"]
    assert len(descriptors_below(tmp_path)) <= 16
    for number in range(40):
        (tmp_path / f"{number}.db").unlink()
    assert ss.Lake(tmp_path / "lake.db").tables() == ["t"]
    assert descriptors_below(tmp_path) == [str(tmp_path / "lake.db")]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_shares_no_lock_with_its_parent(tmp_path):
    catalog = make(tmp_path / "lake.db")
    table = ss.Lake(catalog).table("t")
    children = []
    for child in range(3):
        if (pid := os.fork()) == 0:
            code = 1
            try:
                assert descriptors_below(tmp_path) == []
                for number in range(5):
                    table.append({"id": [1 + child * 5 + number]})
                code = 0
            finally:
                os._exit(code)
        children.append(pid)
    assert [os.waitpid(pid, 0)[1] for pid in children] == [0, 0, 0]
    table.refresh()
    assert ids(table.scan()) == list(range(16))


def test_ctrl_c_ends_a_wait_for_the_lock(tmp_path):
    catalog = make(tmp_path / "lake.db")
    lake = ss.Lake(catalog)
    with contextlib.closing(sqlite3.connect(catalog, check_same_thread=False)) as other:
        other.execute("BEGIN EXCLUSIVE")
        released = threading.Event()

        def interrupt(*_):
            released.set()
            raise KeyboardInterrupt

        previous = signal.signal(signal.SIGUSR1, interrupt)
        threading.Timer(0.2, signal.raise_signal, [signal.SIGUSR1]).start()
        try:
            with pytest.raises(KeyboardInterrupt) as caught:
                lake.tables()
        finally:
            released.wait(PATIENCE_SECONDS)
            signal.signal(signal.SIGUSR1, previous)
    assert caught.value.__context__ is None  # It did not come after the wait had run out.
    assert lake.tables() == ["t"]
