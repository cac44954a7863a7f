"""Registration adds each file's rows once, and only files that DuckDB reads alike."""

import datetime as dt
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from our_lake import NOW, rows

import skipstone as ss
from support import write

KEYS = pa.schema({"k": pa.int64()})


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "in/part.parquet", {"k": [1, 2, 3]})


def refused_again(table, path):
    before = rows(table)
    with pytest.raises(ss.ArgumentError, match="already"):
        table.register_files(path)
    table.refresh()
    assert rows(table) == before


def test_a_compacted_file_is_refused_by_any_name_and_after_expiry(shared_lake, path, tmp_path):
    ours = ss.Lake(shared_lake.address)
    table = ours.create_table("t", KEYS, files=path)
    table.delete("k = 1")
    table.compact(rewrite=True)
    refused_again(table, path)
    ours.expire(**NOW)
    (tmp_path / "folder").symlink_to(path.parent)
    (tmp_path / "file.parquet").symlink_to(path)
    path.touch()
    for name in (
        path.as_uri(),
        f"{tmp_path}/in/../in",
        tmp_path / "folder",
        tmp_path / "file.parquet",
    ):
        refused_again(table, name)
    assert len(rows(ours.create_table("other", KEYS, files=path))) == 3
    ours.expire(**NOW)
    refused_again(table, path)


def test_a_file_is_refused_while_its_rows_live_on_as_updates(ours, path):
    table = ours.create_table("t", KEYS, files=path)
    table.update({"k": 0}, "true")
    ours.expire(**NOW)
    refused_again(table, path)


def test_a_file_may_return_once_all_its_rows_are_gone(ours, path):
    table = ours.create_table("t", {"k": [9]})
    table.register_files(path)
    table.compact(rewrite=True)
    table.delete("k < 9")
    assert table.register_files(path).rows_inserted == 3
    ours.drop_table("t")
    ours.expire(**NOW)
    assert ours.create_table("t", {"k": [9]}).register_files(path).rows_inserted == 3


def test_a_file_that_duckdb_registered_is_refused_after_compaction(lake, ours, path):
    table = ours.create_table("t", KEYS)
    lake.sql(f"CALL ducklake_add_data_files('l', 't', '{path}')")
    table.compact(rewrite=True)
    ours.expire(**NOW)
    refused_again(table, path)


def test_version_1_of_the_record_is_understood(lake, ours, tmp_path):
    fixture = Path(__file__).parents[2] / "data/registered_files_v1"
    path = Path(shutil.copy(fixture / "part.parquet", tmp_path)).resolve()
    table = ours.create_table("t", pq.read_table(path))
    for statement in (fixture / "record.sql").read_text().splitlines():
        lake.edit(statement.replace("FOLDER", str(path.parent)))
    refused_again(table, path)


@pytest.mark.parametrize("by_duckdb", [False, True])
def test_rows_that_another_table_deleted_do_not_return(lake, ours, path, by_duckdb):
    table = ours.create_table("t", KEYS, files=path)
    assert len(rows(ours.create_table("twin", KEYS, files=table.files))) == 3
    lake.sql("DELETE FROM t WHERE k = 2") if by_duckdb else table.delete("k = 2")
    with pytest.raises(ss.ArgumentError, match="deleted rows"):
        ours.create_table("copy", KEYS, files=table.files)
    assert sorted(ours.tables()) == ["t", "twin"]


def test_a_folder_whose_columns_drift(lake, ours, tmp_path):
    gaps = pa.array([None], pa.float64())
    write(tmp_path / "in/0.parquet", {"k": [1], "at": gaps})
    write(tmp_path / "in/1.parquet", {"k": [2.5], "at": [dt.date(2026, 3, 1)], "new": ["x"]})
    write(tmp_path / "in/2.parquet", {"k": pa.array([], pa.string())})
    folder = tmp_path / "in"
    with pytest.raises(ss.SchemaError, match=r'"new".*union_by_name'):
        ours.create_table("t", ss.open(folder).schema, files=folder)
    table = ours.create_table("t", ss.open(folder, union_by_name=True).schema, files=folder)
    assert rows(lake.assert_reads()) == [(0, 1, None, None), (1, 2.5, dt.date(2026, 3, 1), "x")]
    with pytest.raises(ss.SchemaError, match="without loss"):
        table.register_files(write(tmp_path / "large.parquet", {"k": [2**53 + 1]}))


def renamed(path, data, names):
    """Writes a file in which the footer's names are another writer's, of the same lengths."""
    stored = write(path, data, store_schema=False).read_bytes()
    for ours, theirs in names.items():
        stored = stored.replace(ours, theirs)
    path.write_bytes(stored)


GEO = '{"version":"1.0.0","primary_column":"v","columns":{"v":{"encoding":"WKB"}}}'
BEYOND_DUCKDB = {
    "interval": lambda path, lake: lake.sql(f"COPY (SELECT INTERVAL 1 DAY v) TO '{path}'"),
    "geometry": lambda path, lake: lake.sql(f"COPY (SELECT 'POINT(1 2)'::GEOMETRY v) TO '{path}'"),
    "is a geometry": lambda path, _: write(path, pa.table({"v": [b""]}, metadata={"geo": GEO})),
    "old layout": lambda path, _: renamed(path, {"v": [{"l": [1]}]}, {b"list": b"sack"}),
    "map whose": lambda path, _: renamed(
        path, {"v": pa.array([[(1, 2)]], pa.map_(pa.int8(), pa.int8()))}, {b"\x03key": b"\x03who"}
    ),
    "BYTE_STREAM_SPLIT": lambda path, _: write(
        path, {"v": [1]}, use_dictionary=False, column_encoding="BYTE_STREAM_SPLIT"
    ),
}


@pytest.mark.parametrize("reason", BEYOND_DUCKDB)
def test_what_duckdb_could_not_read_is_refused(lake, ours, tmp_path, reason):
    path = tmp_path / "a.parquet"
    BEYOND_DUCKDB[reason](path, lake)
    with pytest.raises(ss.SchemaError, match=f"{reason}.*append"):
        ours.create_table("t", ss.open(path).schema, files=path)


def test_duckdb_finds_a_key_that_is_percent_encoded(lake, ours, tmp_path):
    path = write(tmp_path / "the%20day=7/a.parquet", {"k": [1]})
    table = ours.create_table("t", ss.open(path).schema, files=path)
    assert (rows(table), lake.sql("FROM t")) == ([(0, 1, 7)], [(1, 7)])


def test_a_json_column_takes_only_json(ours, tmp_path):
    table = ours.create_table("t", pa.schema({"v": pa.list_(pa.json_())}))
    with pytest.raises(ss.SchemaError, match=r'"v".*not JSON'):
        table.register_files(write(tmp_path / "a.parquet", {"v": [["{}", "{"]]}))
    good = write(tmp_path / "b.parquet", {"v": [["{}", None], None]})
    assert table.register_files(good).rows_inserted == 2


@pytest.mark.parametrize("folders", ["d=1/d=2", "d=NULL", "d=a=b", "d=what?"])
def test_a_folder_that_duckdb_would_read_otherwise_is_refused(ours, tmp_path, folders):
    path = write(tmp_path / folders / "a.parquet", {"k": [1]})
    with pytest.raises(ss.SchemaError, match="folder d="):
        ours.create_table("t", ss.open(path).schema, files=path)


def test_the_value_of_a_linked_partition_is_not_lost(ours, path, tmp_path):
    (tmp_path / "day=1").symlink_to(path.parent)
    with pytest.raises(ss.SchemaError, match="day=1 is a link"):
        ours.create_table("t", ss.open(tmp_path / "day=1").schema, files=tmp_path / "day=1")
