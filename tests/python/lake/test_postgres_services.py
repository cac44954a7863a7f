"""PostgreSQL as it is run: behind PgBouncer, with a search path, and under restricted roles."""

import datetime
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest

import postgres_server
import skipstone as ss
from postgres_server import PASSWORD, USER
from support import ids, lacking, write

NOW = {"older_than": datetime.timedelta(0), "grace": datetime.timedelta(0)}


def psql(address, statements):
    program = postgres_server.find_programs() / "psql"
    connection = address.removeprefix("ducklake:postgres:")
    return subprocess.check_output([program, "-XAtq", connection, "-c", statements], text=True)


@pytest.fixture
def address(postgres):
    return "ducklake:postgres:" + postgres.new_database()


@pytest.fixture
def pooled(address):
    """The same database through PgBouncer, all of whose clients take turns at one session."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if program is None:
        lacking("pgbouncer is not installed")
    host = re.search(r"host=(\S+)", address)[1]
    with tempfile.TemporaryDirectory(prefix="skipstone-pool-") as folder:
        if USER:
            shutil.chown(folder, USER)
        Path(folder, "users").write_text(f'"lake" "{PASSWORD}"\n')
        Path(folder, "settings").write_text(
            f"[databases]\n* = host={host}\n[pgbouncer]\npool_mode = transaction\n"
            f"default_pool_size = 1\nunix_socket_dir = {folder}\nlisten_port = 5432\n"
            f"auth_type = md5\nauth_file = {folder}/users\n"
        )
        with subprocess.Popen([program, "-q", "settings"], user=USER, cwd=folder) as pooler:
            try:
                while not Path(folder, ".s.PGSQL.5432").exists():
                    assert pooler.poll() is None
                    time.sleep(0.01)
                yield address.replace(host, folder)
            finally:
                pooler.kill()


def test_a_pooled_session_keeps_nothing_of_ours(pooled, tmp_path):
    state = "SELECT pg_backend_pid(); SHOW ALL; TABLE pg_prepared_statements; " + (
        "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
    )
    before = psql(pooled, state)
    lake = ss.Lake(pooled, metadata_schema="mine", data_path=tmp_path, create=True)
    table = lake.create_table("t", {"id": [1, 2]})
    table.delete("id = 1")
    lake.expire(**NOW)
    with pytest.raises(ss.CatalogError, match=r"another schema.*'mine'"):
        ss.Lake(pooled)
    assert ids(lake.table("t").scan("id > 0")) == [2]
    assert psql(pooled, state) == before  # Nor was the session thrown away.


def test_lakes_behind_one_pooler_stay_apart(pooled, tmp_path):
    def work(schema):
        lake = ss.Lake(
            pooled, metadata_schema=schema, data_path=tmp_path / f"{schema}", create=True
        )
        table = lake.create_table(f"in_{schema}", {"id": [0]})
        for number in range(1, 5):
            table.append({"id": [number]})
            assert lake.tables() == [f"in_{schema}"]
        assert lake.snapshots()["snapshot_time"].null_count == 0
        return ids(lake.table(f"in_{schema}").scan())

    # What a careless client leaves behind.
    psql(
        pooled, "SET search_path TO a; CREATE TEMP TABLE ducklake_table (); SET DateStyle = German"
    )
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(work, [None, "a", "b"])) == [[0, 1, 2, 3, 4]] * 3


def test_the_default_schema_is_public_as_in_duckdb(postgres_lake):
    lake = postgres_lake
    psql(lake.address, "CREATE SCHEMA lake")  # The role's name, so first on its search path.
    ss.Lake(lake.address, metadata_schema="lake", data_path=lake.folder / "other", create=True)
    ss.Lake(lake.address, data_path=lake.folder / "data", create=True).create_table(
        "t", {"id": [7]}
    )
    assert lake.values("FROM t") == [7]
    assert ss.Lake(lake.address, metadata_schema="lake").tables() == []


def test_a_lake_that_the_release_made_on_the_search_path_opens(address, tmp_path):
    made = ss.Lake(address, metadata_schema="lake", data_path=tmp_path, create=True)
    made.create_table("t", {"id": [7]})
    psql(address, "UPDATE ducklake_metadata SET value = 'Skipstone' WHERE key = 'created_by'")
    for create in (False, True):
        assert ids(ss.Lake(address, create=create).table("t").scan()) == [7]


def test_a_refresh_never_takes_back_a_write(address, tmp_path):
    """The write is made by a signal's handler, while the refresh waits for its older rows."""
    table = ss.Lake(address, data_path=tmp_path, create=True).create_table("t", {"k": [0]})
    until = psql(address, "SELECT now() + interval '1 second'").strip()
    psql(
        address,
        f"""ALTER TABLE ducklake_column RENAME TO kept;
            CREATE VIEW ducklake_column AS SELECT * FROM kept
                WHERE (SELECT true FROM pg_sleep_until('{until}'))""",
    )
    before = signal.signal(signal.SIGUSR1, lambda *_: table.append({"k": [1]}))
    timer = threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGUSR1])
    timer.start()
    table.refresh()
    timer.join()
    signal.signal(signal.SIGUSR1, before)
    assert table.take([0, 1])["k"].to_pylist() == [0, 1]


def roles(address):
    """The addresses of the writer and the reader of DuckLake's guide to access control."""
    name = re.search(r"dbname=(\S+)", address)[1]
    psql(address, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    for role, rights in [("writer", "SELECT, INSERT, UPDATE, DELETE"), ("reader", "SELECT")]:
        psql(
            address,
            f"CREATE USER {name}_{role} PASSWORD '{PASSWORD}';"
            f"GRANT USAGE ON SCHEMA public TO {name}_{role};"
            f"GRANT {rights} ON ALL TABLES IN SCHEMA public TO {name}_{role}",
        )
    return [address.replace("user=lake", f"user={name}_{role}") for role in ("writer", "reader")]


@pytest.mark.parametrize("our_table", ["absent", "made before", "made after", "not granted"])
def test_the_documented_roles_can_use_every_verb(postgres_lake, our_table):
    lake = postgres_lake
    lake.sql("CREATE TABLE t AS SELECT range AS id FROM range(100); INSERT INTO t VALUES (100)")
    lake.sql("DELETE FROM t WHERE id = 0; CREATE TABLE gone AS SELECT 1 AS id")
    if our_table in ("made before", "not granted"):
        lake.table().create_index("rowid")
    writer, reader = roles(lake.address)
    if our_table == "made after":
        lake.table().create_index("rowid")
    if our_table == "not granted":
        names = ", ".join(re.search(r"user=(\S+)", each)[1] for each in (writer, reader))
        psql(lake.address, f"REVOKE ALL ON skipstone_row_ids_v1 FROM {names}")

    ours = ss.Lake(writer, create=True)
    table = ours.table("t")
    table.append({"id": [101]})
    table.register_files(write(lake.folder / "more.parquet", {"id": [102]}))
    table.update({"id": 103}, "id = 1")
    table.merge({"id": [2, 104]}, on="id")
    table.delete("id = 3")
    table.protect_row_ids()
    table.compact(rewrite=True)
    table.create_index("id")
    if our_table.startswith("made"):
        table.create_index("rowid")
    other = ours.create_table("u", {"id": [1], "old": [2]})
    other.add_column("new", pa.int32())
    other.rename_column("new", "newer")
    other.drop_column("old")
    ours.drop_table("gone")
    expected = [2, *range(4, 105)]

    theirs = ss.Lake(reader, create=True)
    table = theirs.table("t")
    assert ids(table.scan("id >= 0 AND rowid >= 0")) == expected
    assert table.take([50])["id"].to_pylist() == [50]
    assert table.changes(1, where="id = 101 AND change_type = 'insert'").count() == 1
    assert table.scan("id > 5").verify().ok
    assert theirs.expire(**NOW, dry_run=True).snapshots
    with pytest.raises(ss.CatalogError, match="permission denied"):
        table.append({"id": [-1]})

    assert ours.expire(**NOW, delete_orphans=True).files_deleted
    assert ids(theirs.table("t").scan()) == sorted(lake.values("FROM t")) == expected


def test_a_role_that_owns_only_its_schema_makes_a_lake(address, tmp_path):
    writer, reader = roles(address)
    role = re.search(r"user=(\S+)", writer)[1]
    psql(address, f"CREATE SCHEMA own AUTHORIZATION {role}")
    lake = ss.Lake(writer, metadata_schema="own", data_path=tmp_path, create=True)
    assert ids(lake.create_table("t", {"id": [1]}).scan()) == [1]
    with pytest.raises(ss.CatalogError, match="lacks the right USAGE"):
        ss.Lake(reader, metadata_schema="own")
