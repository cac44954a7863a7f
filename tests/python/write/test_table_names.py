"""What the dots and quotes in a table's name mean, and what is said of a lake that is not there."""

import pyarrow as pa
import pytest
from our_lake import made_by_us, rows

import skipstone as ss


def test_a_new_schema_comes_with_its_table(any_lake):
    duck = any_lake
    duck.sql("CREATE TABLE t AS SELECT 0 AS k")
    before = duck.newest()
    duck.release()
    lake = duck.open()
    table = lake.create_table("raw.t", {"k": [1]})
    assert table.snapshot_id == before + 1
    assert "/raw/t/" in table.files[0]
    lake.create_table("RAW.u", {"k": [2]})
    assert lake.tables() == ["raw.t", "raw.u", "t"]
    duck.sql("INSERT INTO raw.t FROM raw.u; CREATE TABLE raw.v AS FROM raw.t")
    duck.release()
    assert rows(lake.table("raw.v"), "k") == [(1,), (2,)]


@pytest.mark.parametrize(
    ("name", "listed", "in_sql"),
    [
        ('"a.b"', "a.b", 'main."a.b"'),
        ("main.a.b", "a.b", 'main."a.b"'),
        ('raw."a.b"', "raw.a.b", 'raw."a.b"'),
        ('"a.b".t', "a.b.t", '"a.b".t'),
        ('"../x"."y"".z"', '../x.y".z', '"../x"."y"".z"'),
        (".t", ".t", 'main.".t"'),
    ],
)
def test_quotes_keep_a_dot(lake, ours, name, listed, in_sql):
    [file] = ours.create_table(name, {"k": [1]}).files
    assert file.startswith(ours.data_path) and ".." not in file
    assert ours.tables() == [listed]
    for spelling in (name, listed):
        assert spelling in ours
        assert rows(ours.table(spelling), "k") == [(1,)]
        with pytest.raises(ss.ArgumentError, match="taken"):
            ours.create_table(spelling, {"k": [2]})
    assert lake.values(f"FROM {in_sql}") == [1]


def test_a_dotted_name_cannot_hide_a_table(ours):
    ours.create_table("raw.t", {"k": [1]})
    with pytest.raises(ss.ArgumentError, match="taken"):
        ours.create_table('"raw.t"', {"k": [2]})


def test_two_writers_make_one_schema(shared_lake):
    first, second = made_by_us(shared_lake), made_by_us(shared_lake)
    batch = pa.record_batch({"k": [1]})

    def batches():
        second.create_table("raw.b", batch)
        yield batch

    first.create_table("raw.a", pa.RecordBatchReader.from_batches(batch.schema, batches()))
    changes = str(first.snapshots().to_pylist())
    assert changes.count("created_schema") == 2  # main and raw
    assert shared_lake.values("FROM raw.a UNION ALL FROM raw.b") == [1, 1]


def test_a_failed_table_leaves_no_schema(lake, ours):
    with pytest.raises(ss.ArgumentError):
        ours.create_table("raw.t", {"k": [1]}, where="k = 2")
    assert lake.values("SELECT count(*) FROM duckdb_schemas() WHERE schema_name = 'raw'") == [0]


def test_a_missing_lake_says_how_to_make_one(tmp_path):
    (tmp_path / "empty.db").touch()
    for name in ("absent.db", "empty.db"):
        with pytest.raises(ss.CatalogError, match=r"create=True.*skipstone create-table"):
            ss.Lake(tmp_path / name)
        assert ss.Lake(tmp_path / name, create=True).tables() == []
    with pytest.raises(ss.CatalogError, match=r"No such file or directory$"):
        ss.Lake(f"ducklake:duckdb:{tmp_path}/only-duckdb-can.db")
