"""Which files make a table, and which columns."""

import datetime as dt
import os
import re

import pyarrow as pa
import pytest

import skipstone as ss
from support import ids, write


@pytest.fixture
def folder(tmp_path):
    for name, first in [("a.parquet", 0), ("b.parquet", 2), ("sub/c.parquet", 4)]:
        write(tmp_path / name, {"id": [first, first + 1]})
    return tmp_path


def test_a_source_is_a_file_a_directory_a_glob_or_a_list(folder):
    assert ids(ss.open(folder / "b.parquet").scan()) == [2, 3]
    assert ids(ss.open(folder).scan()) == [0, 1, 2, 3, 4, 5]
    assert ids(ss.open(f"{folder}/*.parquet").scan()) == [0, 1, 2, 3]
    assert ids(ss.open(f"{folder}/**/c.parquet").scan()) == [4, 5]
    assert ids(ss.open([folder / "sub", str(folder / "a.parquet")]).scan()) == [0, 1, 4, 5]


def test_marker_files_are_ignored(folder):
    for name in ["_SUCCESS", ".a.parquet.crc", "_metadata", "_temporary/0/x.parquet"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("not Parquet")
    assert ss.open(folder).scan().count() == 6


@pytest.mark.parametrize("name", ["absent", "absent/*.parquet", "empty"])
def test_a_source_without_files_is_an_error(tmp_path, name):
    (tmp_path / "empty").mkdir()
    with pytest.raises(ss.FileError, match=name.split("/")[0]):
        ss.open(tmp_path / name)


def test_a_file_may_have_glob_characters_in_its_name(tmp_path):
    assert ids(ss.open(write(tmp_path / "a[1].parquet", {"id": [1]})).scan()) == [1]


def test_a_handle_survives_a_change_of_directory(folder, monkeypatch):
    monkeypatch.chdir(folder)
    table = ss.open("sub")
    monkeypatch.chdir("/")
    assert ids(table.scan()) == [4, 5]


def test_a_path_that_is_not_utf8(tmp_path):
    path = write(tmp_path / os.fsdecode(b"caf\xe9.parquet"), {"id": [1]})
    table = ss.open(tmp_path)
    assert table.files == [str(path)]
    assert table.scan().plan()[0].pieces[0].path == str(path)
    assert ids(ss.open(table.files).scan()) == [1]
    path.write_bytes(b"junk")
    with pytest.raises(ss.FileError, match=re.escape(r"caf\xe9.parquet")):
        ss.open(os.fsencode(path))


def test_partition_values_are_typed_columns(tmp_path):
    write(tmp_path / "day=2026-01-31/n=7/city=a%2Fb/0.parquet", {"id": [0]})
    write(tmp_path / "day=2026-02-01/n=-1/city=__HIVE_DEFAULT_PARTITION__/0.parquet", {"id": [1]})
    table = ss.open(tmp_path)
    assert table.scan(ordered=True).to_arrow().to_pylist() == [
        {"id": 0, "day": dt.date(2026, 1, 31), "n": 7, "city": "a/b"},
        {"id": 1, "day": dt.date(2026, 2, 1), "n": -1, "city": None},
    ]
    assert ids(table.scan("day = '2026-01-31'")) == [0]
    assert table.info().partition_columns == ["day", "n", "city"]


def test_meta_columns_appear_only_when_named(folder):
    table = ss.open(folder)
    assert table.schema.names == table.scan().schema.names == ["id"]
    rows = table.scan(columns=["rowid", "filename"], ordered=True).to_arrow()
    assert rows["rowid"].to_pylist() == [0, 1, 2, 3, 4, 5]
    assert rows["filename"].to_pylist() == [name for name in table.files for _ in range(2)]


def test_a_real_column_wins_over_a_meta_column(tmp_path):
    path = write(tmp_path / "t.parquet", {"rowid": [70, 80], "filename": ["x", "y"]})
    scan = ss.open(path).scan("rowid = 80", columns=["rowid", "_rowid", "filename", "_filename"])
    assert scan.to_arrow().to_pylist() == [
        {"rowid": 80, "_rowid": 1, "filename": "y", "_filename": str(path)}
    ]


@pytest.fixture
def evolved(tmp_path):
    write(tmp_path / "0.parquet", {"id": [0], "old": ["a"], "n": pa.array([1], pa.int64())})
    write(tmp_path / "1.parquet", {"n": pa.array([2], pa.int32()), "new": [1.5], "id": [1]})
    return tmp_path


def test_the_first_file_gives_the_schema(evolved):
    table = ss.open(evolved)
    rows = table.scan(columns=table.schema.names, ordered=True).to_arrow()
    assert rows.to_pylist() == [{"id": 0, "old": "a", "n": 1}, {"id": 1, "old": None, "n": 2}]


def test_a_stream_of_all_columns_fails_on_an_extra_one(evolved):
    with pytest.raises(pa.ArrowException, match="union_by_name"):
        pa.table(ss.open(evolved).scan())


def test_union_by_name_joins_the_columns(evolved):
    table = ss.open(evolved, union_by_name=True)
    assert table.schema.names == ["id", "old", "n", "new"]
    assert ids(table.scan("new IS NULL")) == [0]
    assert table.take([1]).to_pylist() == [{"id": 1, "old": None, "n": 2, "new": 1.5}]


def test_union_by_name_widens_types(tmp_path):
    write(tmp_path / "0.parquet", {"id": pa.array([1], pa.int32())})
    write(tmp_path / "1.parquet", {"id": [2**40]})
    assert ids(ss.open(tmp_path, union_by_name=True).scan("id > 0")) == [1, 2**40]


def test_a_given_schema_sets_names_order_and_types(tmp_path):
    write(tmp_path / "0.parquet", {"a": pa.array([1], pa.int8()), "b": ["x"]})
    schema = pa.schema({"b": pa.string(), "later": pa.date32(), "a": pa.int64()})
    rows = ss.open(tmp_path, schema=schema).scan().to_arrow()
    assert rows.schema == schema
    assert rows.to_pylist() == [{"b": "x", "later": None, "a": 1}]


@pytest.mark.parametrize("later", [[2**40], ["7"], [1.5], [[1]]])
@pytest.mark.parametrize("where", [None, "id > 0"])
def test_a_type_that_cannot_be_widened_is_an_error_that_names_the_file(tmp_path, later, where):
    write(tmp_path / "0.parquet", {"id": pa.array([1], pa.int32())})
    write(tmp_path / "later.parquet", {"id": later})
    with pytest.raises(ss.SchemaError, match=r"later\.parquet"):
        ss.open(tmp_path).scan(where).to_arrow()


def test_a_handle_keeps_its_listing_until_refresh(folder):
    table = ss.open(folder)
    earlier = table.scan()
    write(folder / "z.parquet", {"id": [6]})
    assert table.scan().count() == 6
    table.refresh()
    assert (table.scan().count(), earlier.count(), len(table.files)) == (7, 6, 4)


def test_info(events):
    table = ss.open(events)
    info = table.info()
    assert (info.files, info.rows, info.row_groups) == (10, 40_000, 40)
    assert info.row_groups_with_page_index == info.row_groups_with_bloom_filter == 40
    assert info.bytes == sum(map(os.path.getsize, table.files))
    assert [codec.lower() for codec in info.codecs] == ["snappy"]


def test_reading_writes_nothing(folder):
    def listing():
        return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}

    before = listing()
    table = ss.open(folder)
    assert table.scan("id > 2").verify().ok
    assert table.take([5]).num_rows == 1
    assert listing() == before
