"""What is not plain Parquet is called what it is."""

import sqlite3
from contextlib import closing

import pyarrow as pa
import pytest

import skipstone as ss
from support import ids, write

UUID = "0a1b2c3d-0000-4000-8000-00000000000"
# A marker, and the folder of the data, from each format's specification.
LAYOUTS = {
    "Delta": ("_delta_log/00000000000000000000.json", "day=1/hour=2"),
    "Iceberg": ("metadata/00001-a.metadata.json", "data/0101/day=1"),
}


def lay_out(root, marker, inner):
    (root / marker).parent.mkdir(parents=True)
    (root / marker).write_text("{}")
    return [write(root / inner / f"part-{UUID}{n}.parquet", {"id": [n]}) for n in range(2)]


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_table_is_refused_however_it_is_reached(tmp_path, monkeypatch, name):
    marker, inner = LAYOUTS[name]
    root = tmp_path / "house/table"
    files = lay_out(root, marker, inner)
    (tmp_path / "plain").mkdir()
    (tmp_path / "plain/link").symlink_to(files[0].parent)
    table = ss.Lake(str(tmp_path / "lake.db"), create=True).create_table("t", {"id": [9]})
    monkeypatch.chdir(files[0].parent)
    with pytest.raises(ss.ArgumentError, match=f"table/? is an? {name}"):
        table.register_files(root)
    for source in [
        [root, root],
        root.parent,
        root / inner.split("/")[0],
        root / inner,
        ".",
        "*.parquet",
        f"{root}/**/*.parquet",
        f"{root.parent}/*/{inner}/*.parquet",
        f"{root.parent}/*/{inner}/{files[0].name}",
        tmp_path / "plain",
        tmp_path / "plain/link",
        files,
    ]:
        for use in (ss.open, table.register_files):
            with pytest.raises(ss.ArgumentError, match=f"table/? is an? {name}"):
                use(source)
    with pytest.raises(ss.ArgumentError, match=name):
        table.register_files(files[0])
    assert ids(ss.open(files[1]).scan()) == [1]


@pytest.mark.parametrize(
    ("name", "marker"), [("Hudi", ".hoodie/hoodie.properties"), ("Lance", "_versions/1.manifest")]
)
def test_other_roots_are_refused(tmp_path, name, marker):
    lay_out(tmp_path / "table", marker, "data")
    with pytest.raises(ss.ArgumentError, match=name):
        ss.open(tmp_path)


def test_a_partition_of_hudi_is_refused(tmp_path):
    write(tmp_path / f"plain/{UUID}0-0_20260131120000123.parquet", {"id": [1]})
    assert ids(ss.open(tmp_path / "plain").scan()) == [1]
    folder = tmp_path / "table/americas/brazil"
    for instant in ("20260131120000", "20260201120000123"):
        file = write(folder / f"{UUID}0-0_1-23-456_{instant}.parquet", {"id": [1]})
        for source in (folder, f"{folder}/*{instant}.parquet"):
            with pytest.raises(ss.ArgumentError, match="Hudi"):
                ss.open(source)
    assert ids(ss.open(file).scan()) == [1]


def test_the_data_folder_of_lance_is_refused(tmp_path):
    (tmp_path / "0.lance").write_bytes(bytes(40) + b"LANC")
    with pytest.raises(ss.ArgumentError, match="Lance"):
        ss.open(tmp_path)


def test_the_files_of_a_lake_are_refused(tmp_path):
    lake = ss.Lake(str(tmp_path / "lake.db"), data_path=tmp_path / "data", create=True)
    table = lake.create_table("t", {"id": [1, 2]})
    table.delete("id = 1")
    for source in (tmp_path, tmp_path / "data/main/t", f"{tmp_path}/**/*.parquet"):
        with pytest.raises(ss.ArgumentError, match="DuckLake"):
            ss.open(source)
    with pytest.raises(ss.ArgumentError, match="DuckLake"):
        lake.create_table("copy", table.schema, files=table.files)


def test_plain_parquet_near_such_a_table_is_read(tmp_path):
    lay_out(tmp_path / "delta", *LAYOUTS["Delta"])
    write(tmp_path / "exports/data/ducklake-export.parquet", {"id": [5]})
    write(tmp_path / "exports/metadata/0.parquet", {"id": [6]})
    assert ids(ss.open(tmp_path / "exports").scan()) == [5, 6]
    assert ids(ss.open(tmp_path / "exports/data").scan()) == [5]
    assert ids(ss.open(f"{tmp_path}/**/0.parquet").scan()) == [6]


def test_a_file_of_another_kind_is_named(tmp_path):
    with closing(sqlite3.connect(tmp_path / "catalog")) as database:
        database.execute("CREATE TABLE t (id)")
    (tmp_path / "a.CSV").write_text("id")
    (tmp_path / "dump").write_text("id,name\n1,ann\n2,bo\n")
    with pa.ipc.new_file(tmp_path / "batches", pa.schema({"id": pa.int8()})):
        pass
    for name, kind in [
        ("catalog", r"SQLite database.*Lake\("),
        ("a.CSV", "a CSV file.*load"),
        ("dump", "CSV or JSON"),
        ("batches", "an Arrow file"),
    ]:
        with pytest.raises(ss.FileError, match=f"{name}: it is .*{kind}"):
            ss.open(tmp_path / name)
