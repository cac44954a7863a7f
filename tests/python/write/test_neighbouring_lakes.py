"""A sweep deletes only its own lake's files, wherever other lakes keep theirs."""

import contextlib
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest
from our_lake import NOW, rows

import postgres_server
import skipstone as ss
import support
from duck_lake import connect

EVERYTHING = NOW | {"delete_orphans": True, "delete_external": True}
KEYS = [(k,) for k in range(50)]


def lake_at(folder, name, data):
    return ss.Lake(f"ducklake:sqlite:{folder}/{name}.db", data_path=folder / data, create=True)


def orphan_of(table):
    """A file as a writer of the table leaves it when it dies before its commit."""
    path = Path(table.files[0])
    return str(shutil.copy(path, path.with_name("ducklake-00000000" + path.name[17:])))


@pytest.mark.parametrize("data", ["data", "data/inner", "data/main/t/inner"])
def test_lakes_that_share_a_folder_sweep_only_their_own_orphans(tmp_path, data):
    lakes = [lake_at(tmp_path, "a", "data"), lake_at(tmp_path, "b", data)]
    tables = [lake.create_table("t", {"k": range(50)}) for lake in lakes]
    orphans = [orphan_of(table) for table in tables]
    for table in tables:
        table.delete("k = 0")
    for lake, orphan in zip(lakes, orphans, strict=True):
        assert lake.expire(**EVERYTHING).files_deleted == [orphan]
    assert [rows(lake.table("t"), "k") for lake in lakes] == [KEYS[1:]] * 2


@pytest.mark.parametrize(("data", "name"), [("data", "t"), ("data", "other"), (".", "t")])
def test_a_lake_of_duckdbs_in_the_same_folder_keeps_its_files(lake, tmp_path, data, name):
    lake.sql("CREATE TABLE t AS SELECT range AS k FROM range(100); DELETE FROM t WHERE k >= 50")
    neighbour = lake_at(tmp_path, "neighbour", data)
    orphan = orphan_of(neighbour.create_table(name, {"k": [1]}))
    assert neighbour.expire(**EVERYTHING).files_deleted == [orphan]
    assert lake.open().expire(**EVERYTHING).files_deleted == []
    assert rows(lake.table(), "k") == KEYS
    assert rows(neighbour.table(name), "k") == [(1,)]


def test_two_lakes_of_duckdbs_with_one_table_folder_keep_their_files(tmp_path):
    addresses = [f"ducklake:sqlite:{tmp_path}/{name}.db" for name in "ab"]
    for address in addresses:
        with connect() as duck:
            duck.execute(f"ATTACH '{address}' AS l (DATA_PATH '{tmp_path}/data')")
            duck.execute("CREATE TABLE l.t AS SELECT range AS k FROM range(50)")
    for address in addresses:
        assert ss.Lake(address).expire(**EVERYTHING).files_deleted == []
    assert [rows(ss.Lake(address).table("t"), "k") for address in addresses] == [KEYS] * 2


def test_duckdbs_unfinished_and_merged_files_are_swept(lake, tmp_path):
    lake.sql("CREATE TABLE t (k BIGINT, p BIGINT); ALTER TABLE t SET PARTITIONED BY (p)")
    lake.sql("INSERT INTO t SELECT range, 0 FROM range(50);" * 2)
    files = lake.table().files
    orphan = orphan_of(lake.table())
    Path(orphan).write_bytes(Path(orphan).read_bytes()[:-20])
    vector = shutil.copy(orphan, orphan.replace(".parquet", "-delete.puffin"))
    lake.sql("CALL ducklake_merge_adjacent_files('l')")
    assert set(lake.open().expire(**EVERYTHING).files_deleted) == {*files, orphan, vector}


@pytest.mark.parametrize("writer", ["Skipstone", "DuckDB"])
@pytest.mark.parametrize("data", ["data", "elsewhere"])
def test_registering_another_lakes_file_does_not_make_it_ours(lake, ours, tmp_path, writer, data):
    if writer == "DuckDB":
        lake.sql("CREATE TABLE t AS SELECT range AS k FROM range(50)")
    else:
        ours.create_table("t", {"k": range(50)})
    files = lake.table().files
    borrower = lake_at(tmp_path, "borrower", data)
    borrower.create_table("t", pa.schema({"k": pa.int64()}))
    with connect() as duck:  # Skipstone refuses to register them.
        duck.execute(f"ATTACH '{borrower.address}' AS b")
        duck.execute(f"CALL ducklake_add_data_files('b', 't', {files})")
    borrower.drop_table("t")
    for dry_run in (True, False, False):
        result = borrower.expire(**EVERYTHING, dry_run=dry_run)
        assert (result.files_deleted, result.files_external) == ([], files)
    assert rows(lake.table(), "k") == KEYS


def test_a_copy_of_the_catalog_leaves_the_originals_later_files(ours, tmp_path):
    table = ours.create_table("t", {"k": [0]})
    shutil.copy(tmp_path / "lake.db", tmp_path / "copy.db")
    table.append({"k": [1]})
    assert ss.Lake(f"ducklake:sqlite:{tmp_path}/copy.db").expire(**EVERYTHING).files_deleted == []
    assert rows(ours.table("t"), "k") == KEYS[:2]


@pytest.mark.parametrize("data", ["lake.db.files", "data"])
def test_a_copy_of_the_catalog_deletes_none_of_the_originals_files(tmp_path, data):
    lake_at(tmp_path, "lake", data).create_table("t", {"k": [0]})
    copy = ss.Lake(shutil.copy(tmp_path / "lake.db", tmp_path / "copy.db"))
    copy.table("t").delete("true")
    for erase in lambda: copy.expire(**EVERYTHING), lambda: copy.table("t").purge("true"):
        with pytest.raises(ss.ArgumentError, match="is a copy of"):
            erase()
    assert rows(ss.Lake(tmp_path / "lake.db").table("t"), "k") == KEYS[:1]
    (tmp_path / "lake.db").unlink()
    assert len(copy.expire(**EVERYTHING).files_deleted) == 1


def test_a_renamed_catalog_is_the_original_of_later_copies(tmp_path):
    lake_at(tmp_path, "lake", "data").create_table("t", {"k": [0]})
    renamed = (tmp_path / "lake.db").rename(tmp_path / "renamed.db")
    ss.Lake(renamed).table("t").delete("true")
    with pytest.raises(ss.ArgumentError, match=r"is a copy of the catalog .*renamed\.db"):
        ss.Lake(shutil.copy(renamed, tmp_path / "copy.db")).expire(**NOW)
    (tmp_path / "link.db").symlink_to(renamed)
    assert len(ss.Lake(tmp_path / "link.db").expire(**NOW).files_deleted) == 1


def test_a_copy_with_its_own_files_is_a_lake_of_its_own(tmp_path):
    lake_at(tmp_path, "lake", "data").create_table("t", {"k": [0]})
    address = shutil.copy(tmp_path / "lake.db", tmp_path / "copy.db")
    own = shutil.copytree(tmp_path / "data", tmp_path / "own")
    ss.Lake(address, data_path=own, moved=True).table("t").delete("true")
    assert len(ss.Lake(address).expire(**NOW).files_deleted) == 1
    assert rows(ss.Lake(tmp_path / "lake.db").table("t"), "k") == KEYS[:1]


def assert_deletes_once_moved(address):
    """For a lake with one file to delete, whose original Skipstone cannot look at."""
    for _ in range(2):
        with pytest.raises(ss.ArgumentError, match=r"may be a copy.*moved=True"):
            ss.Lake(address).expire(**NOW)
    assert ss.Lake(address, moved=True).expire(older_than="0s").files_deleted == []
    assert len(ss.Lake(address).expire(**NOW).files_deleted) == 1


def test_a_catalog_from_another_machine_may_be_a_copy(lake, ours, tmp_path):
    ours.create_table("t", {"k": [0]}).delete("true")
    lake.edit(
        "UPDATE ducklake_metadata SET value = '1' || substr(value, instr(value, ' ')) "
        "WHERE key = 'skipstone_home_v1'"
    )
    assert len(ours.expire(**NOW, dry_run=True).files_deleted) == 1  # As after a container restart.
    assert_deletes_once_moved((tmp_path / "lake.db").rename(tmp_path / "here.db"))


def test_a_restored_dump_may_be_a_copy(postgres, tmp_path):
    original, copy = postgres.new_database(), postgres.new_database()
    lake = ss.Lake(f"ducklake:postgres:{original}", data_path=tmp_path, create=True)
    lake.create_table("t", {"k": [0]}).delete("true")
    programs = postgres_server.find_programs()
    dump = subprocess.check_output([programs / "pg_dump", original])
    subprocess.run([programs / "psql", "-Xq", copy], input=dump, capture_output=True, check=True)
    respelled = ss.Lake(f"ducklake:postgres:{original} application_name=other")
    assert len(respelled.expire(**NOW, dry_run=True).files_deleted) == 1
    assert_deletes_once_moved(f"ducklake:postgres:{copy}")


def test_the_stored_home_of_version_1(tmp_path):
    ss.Lake(tmp_path / "lake.db", create=True).create_table("t", {"k": [0]})
    with contextlib.closing(sqlite3.connect(tmp_path / "lake.db")) as catalog:
        catalog.executescript((support.CHECKOUT / "tests/data/home_v1/record.sql").read_text())
    with pytest.raises(ss.ArgumentError, match="another PostgreSQL database"):
        ss.Lake(tmp_path / "lake.db").table("t").purge("true", dry_run=True)


def test_a_copy_deletes_nothing_while_duckdb_holds_the_original(tmp_path):
    original = tmp_path / "lake.ducklake"
    with connect() as duck:
        duck.execute(f"ATTACH 'ducklake:{original}' AS lake (DATA_INLINING_ROW_LIMIT 0)")
        duck.execute("CREATE TABLE lake.t AS SELECT 0 AS k; DETACH lake")
        copy = ss.Lake(shutil.copy(original, tmp_path / "copy.ducklake"))
        duck.execute(f"ATTACH 'ducklake:{original}' AS lake")
        copy.table("t").delete("true")
        with pytest.raises(ss.CatalogError, match="may be a copy of"):
            copy.expire(**EVERYTHING)
        assert duck.execute("SELECT k FROM lake.t").fetchall() == KEYS[:1]


def test_nothing_expires_under_another_data_path(ours, tmp_path):
    ours.create_table("t", {"k": [0]}).delete("true")
    with pytest.raises(ss.Error, match="moved"):
        ss.Lake(ours.address, data_path=tmp_path / "other").expire(**EVERYTHING)
    assert len(ours.snapshots()) == 3


def test_a_lost_file_is_not_blamed_on_the_handle(ours):
    Path(ours.create_table("t", {"k": [0]}).files[0]).unlink()
    with pytest.raises(ss.FileError, match="lost or the data path is wrong"):
        ss.Lake(ours.address, context=ss.Context()).table("t").scan().to_arrow()
