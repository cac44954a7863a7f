"""Addresses and folders as people give them, and lakes that move or are made again."""

import contextlib
import datetime
import pickle
import shutil
import sqlite3
from pathlib import Path

import pytest

import skipstone as ss
from support import connect, ids, write

SWEEP = {"grace": datetime.timedelta(0), "delete_orphans": True}


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home folder with a space in its name, and an empty working directory."""
    for name in ("my home", "cwd"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "my home"))
    monkeypatch.chdir(tmp_path / "cwd")
    yield tmp_path / "my home"
    assert list((tmp_path / "cwd").iterdir()) == []


SPELLINGS = {
    "path": lambda home, name: home / name,
    "tilde": lambda home, name: f"~/{name}",
    "path with a tilde": lambda home, name: Path("~", name),
    "uri": lambda home, name: (home / name).as_uri(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("prefix", ["", "ducklake:", "ducklake:sqlite:"])
def test_every_spelling_names_the_same_place(home, spelling, prefix):
    def spelled(name):
        return SPELLINGS[spelling](home, name)

    address = f"{prefix}{spelled('a.ducklake')}" if prefix else spelled("a.ducklake")
    folders = {"data_path": spelled("data"), "index_dir": spelled("indexes")}
    ss.Lake(address, create=True, **folders).create_table("t", {"id": [1]}).create_index("id")
    ss.Lake(address, **folders).table("t").append({"id": [2]})
    lake = ss.Lake(address)
    assert ids(lake.table("t").scan()) == [1, 2]
    assert (lake.address, lake.data_path) == (f"ducklake:sqlite:{home}/a.ducklake", f"{home}/data/")
    assert list((home / "indexes").rglob("*.seg"))


def test_a_relative_path_is_no_connection_string(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ss.Lake(Path("day=1/lake.db"), create=True).create_table("t", {"id": [1]})
    assert ss.Lake(tmp_path / "day=1/lake.db").tables() == ["t"]
    with pytest.raises(ss.ArgumentError, match=r"must be a path, or a string.*not int"):
        ss.Lake(7)


@pytest.mark.parametrize("start", ["~", "file://{}", "file://localhost{}", "file:{}"])
def test_recorded_paths_mean_what_they_mean_to_duckdb(lake, home, start):
    start = start.format(home)
    write(home / "outside%20.parquet", {"id": [100]})
    lake.duckdb.execute(f"""
        ATTACH '{lake.address}' AS l (DATA_PATH '{start}/da%20ta/', DATA_INLINING_ROW_LIMIT 0);
        CREATE TABLE l.t AS SELECT range AS id FROM range(3);
        CALL ducklake_add_data_files('l', 't', '{start}/outside%20.parquet');
    """)
    table = ss.Lake(lake.address, data_path=home / "da%20ta").table("t")
    table.append({"id": [3]})
    table.delete("id = 0")
    assert ss.Lake(lake.address).expire(**SWEEP).files_deleted == []
    assert ids(ss.Lake(lake.address).table("t").scan()) == [1, 2, 3, 100]
    assert lake.duckdb.execute("SELECT sum(id) FROM l.t").fetchall() == [(106,)]


@pytest.mark.parametrize("prefix", ["ducklake:", "ducklake:sqlite:", "ducklake:duckdb:"])
def test_what_is_no_catalog_is_called_what_it_is(tmp_path, prefix):
    write(tmp_path / "rows.parquet", {"id": [1]})
    (tmp_path / "rows.csv").write_text("id\n1\n")
    (tmp_path / "rows.jsonl").write_text('{"id": 1}\n')
    (tmp_path / "one").write_text("x")
    (tmp_path / "folder").mkdir()
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    for name, what in [
        ("rows.parquet", "a Parquet file"),
        ("rows.csv", "a CSV file"),
        ("rows.jsonl", "a JSON file"),
        ("one", "a text file"),
        ("folder", "a folder"),
    ]:
        for create in (False, True):
            with pytest.raises(ss.CatalogError, match=f"{name} is {what}, not a"):
                ss.Lake(f"{prefix}{tmp_path}/{name}", create=create)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_a_plain_database_and_a_view_are_called_what_they_are(tmp_path, lake):
    with contextlib.closing(sqlite3.connect(tmp_path / "app.db")) as database:
        database.execute("CREATE TABLE users (id)")
    with connect() as duck:
        duck.execute(f"ATTACH '{tmp_path}/app.duckdb' AS a; CREATE TABLE a.users (id INT)")
    for name, kind in [("app.db", "SQLite"), ("app.duckdb", "DuckDB")]:
        with pytest.raises(ss.CatalogError, match=f"not a DuckLake catalog: .* database of {kind}"):
            ss.Lake(tmp_path / name)
    lake.sql("CREATE VIEW v AS SELECT 1; CREATE SCHEMA s; CREATE VIEW s.w AS SELECT 1")
    for name in ("v", "main.V", "s.w"):
        with pytest.raises(ss.CatalogError, match=f"'{name}' is a view"):
            lake.table(name)
        with pytest.raises(ss.CatalogError, match=f"'{name}' is a view"):
            lake.open().drop_table(name)
    with pytest.raises(ss.CatalogError, match="has no table 'w'"):
        lake.table("w")


def test_a_failed_creation_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    for address, options, message in [
        ("new/lake.db", {"data_path": "file/data"}, "Not a directory"),
        ("new/lake.db", {"data_path": "s3://"}, "name of a bucket"),
        ("new/lake.db", {"index_dir": "file://elsewhere/x"}, "on this machine"),
        ("ducklake:sqlite:new/lake.db", {"metadata_schema": "s"}, "no schemas"),
        ("ducklake:duckdb:new/lake.db", {}, "only DuckDB can make"),
        ("ducklake:sqlite:s3://bucket/lake.db", {}, "only its data path"),
        (f"new/deep/{'n' * 300}", {"data_path": "data"}, "too long"),
        (f"new/deep/{'n' * 250}", {"data_path": "data"}, "catalog"),  # Too long for its journal.
    ]:
        with pytest.raises(ss.Error, match=message):
            ss.Lake(address, create=True, **options)
        assert list(tmp_path.iterdir()) == [tmp_path / "file"]


def test_only_an_untouched_lake_of_ones_own_making_is_discarded(tmp_path, postgres_lake):
    for address, options in [
        (tmp_path / "new/lake.db", {}),
        (postgres_lake.address, {"metadata_schema": "new", "data_path": tmp_path / "data"}),
    ]:
        ss.Lake(address, create=True, **options)._discard()
        with pytest.raises(ss.CatalogError, match=r"No such file|not a DuckLake catalog"):
            ss.Lake(address, **options)
        assert not (tmp_path / "new").exists()
        first = ss.Lake(address, create=True, **options)
        second = ss.Lake(address, create=True, **options)
        second._discard()
        second.create_table("t", {"id": [1]})
        first._discard()
        assert ss.Lake(address, **options).tables() == ["t"]
        shutil.rmtree(tmp_path / "new", ignore_errors=True)


def test_two_spellings_of_the_data_path_do_not_differ(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link").symlink_to(tmp_path)
    ss.Lake("lake.db", data_path="data", create=True)
    ss.Lake("lake.db", data_path="link/data").create_table("t", {"id": [0]})
    for number, folder in enumerate(["./data//", "data/main/..", tmp_path / "data"], 1):
        ss.Lake("lake.db", data_path=folder).table("t").append({"id": [number]})
    assert ids(ss.Lake("lake.db").table("t").scan()) == [0, 1, 2, 3]


def test_a_move_is_recorded_by_the_first_write(any_lake):
    lake, new = any_lake, any_lake.folder / "new"
    lake.sql("CREATE TABLE t AS SELECT range AS id FROM range(100)")
    idle = lake.open()
    stale = idle.table("t")
    with pytest.raises(ss.ArgumentError, match=r"has not moved.*is not there"):
        ss.Lake(lake.address, data_path=new, moved=True)
    shutil.copytree(lake.folder / "data", new)

    copy = ss.Lake(lake.address, data_path=new).table("t")
    assert (copy.scan().count(), copy.create_index("id")) == (100, 1)
    with pytest.raises(ss.ArgumentError, match="moved=True"):
        copy.append({"id": [-1]})
    moved = ss.Lake(lake.address, data_path=new, moved=True)
    moved.expire(dry_run=True)
    assert ss.Lake(lake.address).data_path == f"{lake.folder}/data/"

    table = moved.table("t")
    table.append({"id": [100]})
    table.append({"id": [101]})
    with pytest.raises(ss.CatalogError, match="has moved to"):
        stale.append({"id": [-1]})
    shutil.rmtree(lake.folder / "data")
    assert ids(idle.table("t").scan()) == list(range(102))
    lake.duckdb.execute(f"ATTACH '{lake.address}' AS again")
    assert lake.duckdb.execute("SELECT sum(id) FROM again.t").fetchall() == [(sum(range(102)),)]


def test_added_files_with_relative_paths_move_too(any_lake, monkeypatch):
    lake = any_lake
    monkeypatch.chdir(lake.folder)
    write(lake.folder / "data/added.parquet", {"id": [1]})
    lake.duckdb.execute(f"""
        ATTACH '{lake.address}' AS l (DATA_PATH 'data/'); CREATE TABLE l.t (id BIGINT);
        CALL ducklake_add_data_files('l', 't', 'data/added.parquet'); DETACH l
    """)
    shutil.move("data", "new")
    copy = pickle.dumps(ss.Lake(lake.address, data_path="new", moved=True))
    monkeypatch.setenv("PGPASSWORD", lake.address.rpartition("=")[2])
    pickle.loads(copy).table("t").append({"id": [2]})
    monkeypatch.chdir("/")
    assert ids(lake.table().scan()) == [1, 2]


def test_a_lake_made_again_is_not_taken_for_the_old_one(tmp_path):
    path = tmp_path / "lake.db"
    lake = ss.Lake(path, create=True)
    old = lake.create_table("t", {"id": [1]})
    path.unlink()
    ss.Lake(path, create=True).create_table("t", {"id": [2]})
    for call in (old.refresh, lambda: old.append({"id": [3]})):
        with pytest.raises(ss.CatalogError, match="replaced by another lake"):
            call()
    lake.create_table("u", {"id": [4]})
    assert (lake.tables(), ids(lake.table("t").scan())) == (["t", "u"], [2])
