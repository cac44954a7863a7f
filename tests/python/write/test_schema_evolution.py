"""New columns on writes, wider types, and a table's name, partitioning and order."""

import decimal
import os

import pyarrow as pa
import pytest
from our_lake import NOW, made_by_us, rows, stored

import skipstone as ss
from support import write


def test_a_write_adds_columns_and_fields_in_its_own_snapshot(shared_lake):
    table = made_by_us(shared_lake).create_table("t", [{"k": 1, "s": {"a": 1}, "l": [{"a": 1}]}])
    shared_lake.sql("INSERT INTO t (k, s) VALUES (2, {a: 2})")
    data = [{"K": 3, "s": {"b": "x"}, "l": [{"a": 3, "c": [1.5]}], "new": True}]
    with pytest.raises(ss.SchemaError, match="new"):
        table.append(data)
    snapshot = shared_lake.newest()
    assert table.append(data, new_columns="add").snapshot_id == snapshot + 1
    shared_lake.sql("INSERT INTO t (k, s, new) VALUES (4, {a: 4, b: 'y'}, false)")
    assert rows(shared_lake.assert_reads(), "k", "s", "l", "new") == [
        (1, {"a": 1, "b": None}, [{"a": 1, "c": None}], None),
        (2, {"a": 2, "b": None}, None, None),
        (3, {"a": None, "b": "x"}, [{"a": 3, "c": [1.5]}], True),
        (4, {"a": 4, "b": "y"}, None, False),
    ]
    assert shared_lake.values("SELECT k FROM t WHERE new IS NULL ORDER BY 1") == [1, 2]
    assert shared_lake.table(snapshot=snapshot).schema.names == ["k", "s", "l"]
    shared_lake.table().compact()
    shared_lake.assert_reads()


def test_a_refused_write_adds_no_column(lake, ours):
    table = ours.create_table("t", {"k": [1]})
    for data in {"k": ["text"], "new": [1]}, {"k": [1], "new": [None]}:
        with pytest.raises(ss.SchemaError):
            table.append(data, new_columns="add")
    with pytest.raises(ss.ArgumentError, match="new_columns"):
        table.append({"k": [1]}, new_columns=True)
    assert lake.table().schema.names == ["k"]


@pytest.mark.parametrize(
    ("theirs", "conflicts"),
    [({"new": [7]}, False), ({"new": ["text"]}, True), ({"other": [7]}, True), ({"k": [7]}, False)],
)
def test_writers_that_add_columns_at_once(lake, ours, theirs, conflicts):
    table = ours.create_table("t", {"k": [1]})
    batch = pa.record_batch({"k": [2], "new": [5]})

    def overtaken():
        ours.table("t").append(theirs, new_columns="add")
        yield batch

    data = pa.RecordBatchReader.from_batches(batch.schema, overtaken())
    if conflicts:
        with pytest.raises(ss.ConflictError):
            table.append(data, new_columns="add")
        table.append(batch.drop_columns("new"))
    else:
        table.append(data, new_columns="add")
        assert rows(table, "rowid", "k", "new")[-1] == (2, 2, 5)
    assert lake.assert_reads().scan().count() == 3


@pytest.mark.parametrize(
    ("narrow", "wide", "old", "new"),
    [
        (pa.int8(), pa.int64(), -5, 2**40),
        (pa.uint8(), pa.uint32(), 200, 2**31),
        (pa.uint32(), pa.int64(), 2**32 - 1, 2**40),
        (pa.int32(), pa.float64(), 2**31 - 1, 1e300),
        (pa.int16(), pa.decimal128(20, 2), 300, decimal.Decimal("1000000.25")),
        (pa.float32(), pa.float64(), 0.1, 1e300),
        (pa.decimal128(4, 1), pa.decimal128(30, 3), decimal.Decimal("1.5"), 10**20),
    ],
    ids=str,
)
def test_widening(lake, ours, narrow, wide, old, new):
    table = ours.create_table("t", {"x": pa.array([old], narrow)})
    table.append({"x": pa.array([old], narrow)})
    lake.sql(f"INSERT INTO t VALUES ({old})")
    table.refresh()
    files, old = stored(lake), pa.array([old], narrow)[0].as_py()
    table.widen_column("X", wide)
    assert table.schema.field("x").type == wide
    assert (stored(lake) == files) == pa.types.is_integer(wide)
    assert table.widen_column("x", wide).snapshot_id == lake.newest()
    for _ in range(2):
        assert lake.values(
            f"SELECT count(*) FROM t WHERE x = CAST('{old}' AS {lake.sql('DESCRIBE t')[0][1]})"
        ) == [3]
        assert table.scan("x = $x", params={"x": old}).count() == 3
        table.compact()
    table.append({"x": pa.array([new], wide)})
    lake.sql(f"INSERT INTO t VALUES ({new})")
    assert rows(lake.assert_reads(), "x") == [(old,)] * 3 + [(new,)] * 2


@pytest.mark.parametrize(
    ("narrow", "wide", "value", "below"),
    [
        (pa.int32(), pa.float64(), 2, "1.6"),
        (pa.int32(), pa.decimal128(20, 2), 2, "1.6"),
        (pa.decimal128(4, 1), pa.decimal128(6, 3), decimal.Decimal("1.6"), "1.56"),
        (pa.float32(), pa.float64(), 0.5, "0.49999999999::DOUBLE"),
    ],
    ids=str,
)
def test_duckdb_filters_exactly_where_a_type_has_gained_digits(
    lake, ours, tmp_path, narrow, wide, value, below
):
    """It rounds a filter's constant to the type that a file stores."""
    values = pa.array([0, value], narrow)
    data = pa.table({"x": values, "s": pa.StructArray.from_arrays([values], ["a"])})
    table = ours.create_table("t", data)
    lake.sql(f"INSERT INTO t VALUES ({value}, {{a: {value}}})")
    assert table.widen_column("x", wide).rows_updated == 3
    table.widen_column("s", pa.struct({"a": wide, "new": pa.bool_()}))
    table.register_files(given := write(tmp_path / "given.parquet", data))
    for column in "x", "s.a":
        assert lake.values(f"SELECT rowid FROM t WHERE {column} > {below} ORDER BY 1") == [1, 2, 4]
    with pytest.raises(ss.ArgumentError, match="already"):
        table.register_files(given)
    lake.assert_reads()


def test_a_widening_that_no_filter_can_misread_writes_no_file(lake, ours):
    vectors = pa.array([[0.5]], pa.list_(pa.float32(), 1))
    table = ours.create_table("t", {"d": pa.array([1], pa.decimal128(4, 1)), "v": vectors})
    table.widen_column("d", pa.decimal128(30, 1))
    table.widen_column("v", pa.list_(pa.float64(), 1))
    assert len(stored(lake)) == 1
    assert lake.values("SELECT d FROM t WHERE v[1] > 0.49999999999::DOUBLE") == [1]


def test_widening_keeps_the_value_of_a_default(any_lake):
    any_lake.sql("CREATE TABLE t AS FROM range(20)")
    table = any_lake.table()
    table.add_column("x", pa.float32(), default=0.1)
    table.append({"range": [20]})
    before = rows(table)
    table.widen_column("x", pa.float64())
    assert rows(any_lake.assert_reads()) == before


def test_widening_inside_nested_columns(any_lake):
    any_lake.sql("CREATE TABLE t (s STRUCT(a INT, b FLOAT[]), m MAP(VARCHAR, STRUCT(a TINYINT)))")
    any_lake.sql("INSERT INTO t SELECT {a: 1, b: [0.5]}, MAP {'k': {a: 1}} FROM range(20)")
    any_lake.sql("INSERT INTO t VALUES ({a: 2, b: [1.5]}, NULL)")
    table = any_lake.table()
    table.widen_column("s", pa.struct({"c": pa.list_(pa.string()), "B": pa.list_(pa.float64())}))
    table.widen_column("m", pa.map_(pa.string(), pa.struct({"a": pa.int32(), "z": pa.bool_()})))
    any_lake.sql(
        "INSERT INTO t VALUES ({a: 3, b: [1e300], c: ['x']}, MAP {'k': {a: 999, z: true}})"
    )
    assert any_lake.assert_reads().scan("s.a != 2", order_by="s.a").to_arrow().to_pylist()[-2:] == [
        {"s": {"a": 1, "b": [0.5], "c": None}, "m": [("k", {"a": 1, "z": None})]},
        {"s": {"a": 3, "b": [1e300], "c": ["x"]}, "m": [("k", {"a": 999, "z": True})]},
    ]


@pytest.mark.parametrize(
    ("column", "type", "message"),
    [
        ("k", pa.int32(), "cannot be widened"),
        ("k", pa.float64(), "cannot be widened"),
        ("k", pa.string(), "cannot be widened"),
        ("l", pa.list_(pa.int64(), 1), "cannot be widened"),
        ("l", pa.struct({"a": pa.int8()}), "cannot be widened"),
        ("p", pa.int64(), "partitioned"),
        ("kk", pa.int64(), "kk"),
    ],
)
def test_what_is_not_widening(ours, column, type, message):
    data = {"k": [1], "l": [[1]], "p": pa.array([1], pa.uint8())}
    with pytest.raises(ss.Error, match=message):
        ours.create_table("t", data, partition_by="bucket(4, p)").widen_column(column, type)


def test_renaming_a_table(shared_lake):
    ours = made_by_us(shared_lake)
    ours.create_table("other", {"k": [0]})
    table = ours.create_table("old", {"k": [1]})
    table.create_index("k")
    shared_lake.sql("INSERT INTO old VALUES (2)")
    stale, snapshot = ours.table("old"), shared_lake.newest()
    for name in "OTHER", "":
        with pytest.raises(ss.ArgumentError, match="cannot rename"):
            table.rename(name)
    table.rename('it"s, new')
    table.rename("T")
    table.rename("t")
    stale.append({"k": [3]})
    shared_lake.sql("INSERT INTO t VALUES (4); CREATE TABLE old AS SELECT 'another' AS x")
    assert rows(ours.table("old", snapshot=snapshot), "k") == [(1,), (2,)]
    ours.expire(**NOW)
    assert rows(shared_lake.assert_reads(), "k") == [(1,), (2,), (3,), (4,)]
    assert len(ours.table("t").indexes()) == 1
    assert ours.tables() == ["old", "other", "t"]


def test_changing_the_partitioning(shared_lake):
    data = {"k": list(range(24)), "p": ["a", "b"] * 12}
    table = made_by_us(shared_lake).create_table("t", data)

    def new_folders(write):
        before = set(stored(shared_lake))
        write()
        return sorted(file.parent.name for file in set(stored(shared_lake)) - before)

    assert new_folders(lambda: table.set_partitioning("p")) == []
    assert table.set_partitioning(["P"]).snapshot_id == shared_lake.newest()
    assert new_folders(lambda: table.append(data)) == ["p=a", "p=b"]
    insert = "INSERT INTO t SELECT range, 'c' FROM range(24)"
    assert new_folders(lambda: shared_lake.sql(insert)) == ["p=c"]
    shared_lake.sql("INSERT INTO t VALUES (5, 'inlined')")
    table.refresh()
    before = rows(table)
    # DuckDB would skip the files that are in no bucket.
    assert len(new_folders(lambda: table.set_partitioning("bucket(3, k)"))) == 3
    assert rows(table) == before
    assert shared_lake.values("SELECT count(*) FROM t WHERE k = 5") == [4]
    table.set_partitioning([])
    assert new_folders(lambda: table.append(data)) == ["t"]
    assert new_folders(lambda: shared_lake.sql(insert)) == ["t"]
    table.compact()
    assert shared_lake.assert_reads().scan("k = 5").count() == 6


def test_changing_the_order(shared_lake):
    table = made_by_us(shared_lake).create_table("t", {"k": [2, 1]})

    def newest_file():
        return ss.open(max(shared_lake.table().files, key=os.path.getmtime)).scan().to_arrow()["k"]

    table.set_sorting("k DESC")
    assert table.set_sorting(["k desc"]).snapshot_id == shared_lake.newest()
    table.append({"k": [3, 4]})
    assert newest_file().to_pylist() == [4, 3]
    table.compact()
    assert rows(table) == [(0, 2), (1, 1), (2, 4), (3, 3)]
    shared_lake.sql("INSERT INTO t FROM range(20)")
    assert shared_lake.values("SELECT k FROM t WHERE rowid = 4") == [19]
    table.set_sorting([])
    table.append({"k": [3, 4]})
    assert newest_file().to_pylist() == [3, 4]
    with pytest.raises(ss.Error, match="missing"):
        table.set_sorting("missing")
    shared_lake.assert_reads()


def test_a_renamed_table_stays_in_its_schema(tmp_path):
    lake = ss.Lake(f"ducklake:sqlite:{tmp_path}/lake.db", create=True)
    lake.create_table("raw.t", {"id": [1]}).rename("raw.u")
    with pytest.raises(ss.ArgumentError, match="stays in the schema 'main'"):
        lake.create_table("t", {"id": [2]}).rename("raw.u")
    assert lake.table("raw.u").to_arrow()["id"].to_pylist() == [1]
