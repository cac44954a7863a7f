"""Fixed-size lists in a lake, and the forms in which writes take vectors and rows."""

import contextlib
import json
import shutil
import sqlite3

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from our_lake import NOW, made_by_us, rows

import skipstone as ss
import support

VECTOR = pa.list_(pa.float32(), 3)
MATRIX = np.arange(60, dtype="float32").reshape(20, 3)


def sizes(type):
    """Of the fixed-size lists at and below `type`."""
    own = [type.list_size] if pa.types.is_fixed_size_list(type) else []
    return own + [size for i in range(type.num_fields) for size in sizes(type.field(i).type)]


@pytest.fixture
def table(ours):
    return ours.create_table("t", {"k": range(20), "v": MATRIX})


def test_a_vector_keeps_its_size_beside_duckdb(any_lake):
    any_lake.sql("CREATE TABLE t (k INT)")
    table = any_lake.table()
    table.add_column("v", VECTOR)
    table.append({"k": range(20), "v": MATRIX})
    any_lake.sql("INSERT INTO t SELECT range + 20, [1, 2, range] FROM range(20)")
    any_lake.sql("INSERT INTO t VALUES (40, [7, NULL, 9]), (41, NULL); ALTER TABLE t RENAME v TO w")
    before = rows(any_lake.table())
    assert before[-3:] == [(39, 39, [1, 2, 19]), (40, 40, [7, None, 9]), (41, 41, None)]
    any_lake.table().compact()
    any_lake.open().expire(**NOW)
    table = any_lake.assert_reads()
    assert (table.schema.field("w").type, rows(table)) == (VECTOR, before)
    assert table.changes(table.snapshot_id).schema.field("w").type == VECTOR


@pytest.mark.parametrize(
    ("type", "values"),
    [
        (pa.list_(pa.list_(pa.int8(), 2), 1), [[[1, 2]], None, [None], [[None, 4]]]),
        (pa.list_(pa.list_(pa.string(), 2)), [[["a", "b"], None], [], None, [[None, "c"]]]),
        (
            pa.struct({"a": pa.list_(pa.bool_(), 2)}),
            [{"a": [True, False]}, None, {"a": None}, None],
        ),
        (pa.map_(pa.int8(), pa.list_(pa.float64(), 1)), [[(1, [0.5])], None, [(2, None)], []]),
        (pa.list_(pa.struct({"a": pa.int8()}), 1), [[{"a": 1}], None, [None], [{"a": None}]]),
    ],
    ids=str,
)
def test_nested_sizes_and_nulls(lake, ours, type, values):
    data = pa.table({"k": range(4), "v": pa.array(values, type)})
    table = ours.create_table("t", data, sort_by="k DESC")
    table.merge(data.slice(1).set_column(0, "k", [[5, 6, 7]]), on="k")
    table.update({"k": ss.sql("k + 10")}, "true")
    lake.sql("INSERT INTO t SELECT k + 10, v FROM t WHERE k < 14")
    table = lake.assert_reads()
    assert sizes(table.schema.field("v").type) == sizes(type)
    for decoder in support.DECODERS:
        found = table.scan(order_by="k", decoder=decoder).to_arrow()
        found.validate(full=True)
        assert found["v"].to_pylist() == values + values[1:] + values


def test_a_vector_of_another_length_is_refused(table, tmp_path):
    pq.write_table(
        pa.table({"v": [[1, 2, 3], [1]]}, pa.schema({"v": pa.list_(pa.float32())})), tmp_path / "f"
    )
    for write in (
        lambda: table.append({"v": [[1, 2, 3], [1, 2]]}),
        lambda: table.append({"v": [[]]}),
        lambda: table.append({"v": np.zeros((3, 4), "float32")}),
        lambda: table.merge({"k": [1], "v": [[1.0]]}, on="k"),
        lambda: table.update({"v": [1.0]}, "k = 1"),
        lambda: table.update({"v": ss.sql("[k, k]")}, "k = 1"),
        lambda: table.register_files(tmp_path / "f"),
    ):
        with pytest.raises(ss.SchemaError, match=r'"v".*a vector has the length .*have 3'):
            write()
    pq.write_table(pa.table({"v": pa.array([[1, 2, 3]], VECTOR)}), tmp_path / "g")
    assert table.register_files(tmp_path / "g").rows_inserted == 1


@pytest.mark.parametrize(
    ("statement", "row"),
    [
        ("INSERT INTO t VALUES (20, [1, 2, 3]), (21, [1, 2])", 21),
        ("INSERT INTO t SELECT range, if(range = 77, [], [1, 2, 3]) FROM range(20, 99)", 77),
        ("UPDATE t SET v = if(k = 13, [1, 2, 3, 4], v) WHERE k > 2", 13),
    ],
)
def test_another_length_from_duckdb_is_an_error_that_names_the_row(lake, table, statement, row):
    lake.sql(statement)
    table.refresh()
    for read in table.scan().to_arrow, lambda: table.take([row]), lambda: list(table.loader()):
        with pytest.raises(ss.SchemaError, match=f"the row with rowid {row}\\b"):
            read()
    assert (row,) in rows(table, "k")
    table.update({"v": [0, 0, 0]}, f"rowid = {row}")
    before = rows(table)
    assert table.compact(deleted_share=0).files_added > 0
    assert rows(lake.assert_reads()) == before


@pytest.mark.parametrize("size", ["0", "-3", "3x", "", "99999999999"])
def test_a_damaged_size_refuses_only_its_column(lake, table, size):
    lake.edit("UPDATE ducklake_metadata SET value = ? WHERE key LIKE 'skipstone_list_size%'", size)
    assert lake.table().scan(columns=["k"]).to_arrow().num_rows == 20
    with pytest.raises(ss.SchemaError, match="gives its lists the size"):
        lake.table().scan().to_arrow()


def test_a_column_of_the_same_name_has_its_own_size(lake, table):
    table.drop_column("v")
    table.add_column("v", pa.list_(pa.float32()))
    table.append({"v": [[1.0]]})
    assert lake.table(snapshot=1).schema.field("v").type == VECTOR


def test_hosts_get_a_matrix(table):
    assert np.array_equal(ss.to_numpy(table.scan(ordered=True))["v"], MATRIX)
    assert np.array_equal(table.to_polars().collect()["v"].to_numpy(), MATRIX)
    with support.connect() as connection:
        assert str(table.to_duckdb(connection).types[1]) == "FLOAT[3]"
    nearest = "array_cosine_distance(v, $q)"
    found = table.scan(order_by=nearest, params={"q": MATRIX[2]}, limit=1).to_arrow()
    assert found["k"].to_pylist() == [2]


def test_numpy_takes_slices_and_images_but_no_nulls(ours, table):
    pixels = np.arange(48, dtype="uint8").reshape(4, 2, 2, 3)
    found = ours.create_table("images", {"pixels": pixels}).scan().to_arrow()
    assert np.array_equal(ss.to_numpy(found.to_batches()[0].slice(1, 2))["pixels"], pixels[1:3])
    assert ss.to_numpy(table.scan("k < 0"))["v"].shape == (0, 3)
    table.append({"k": [20, 21], "v": [None, [1, None, 3]]})
    for where in "k = 20", "k = 21":
        with pytest.raises(ss.SchemaError, match='"v" has nulls'):
            ss.to_numpy(table.scan(where))


def test_pythons_floats_round_and_typed_doubles_do_not(ours):
    table = ours.create_table("t", pa.schema({"x": pa.float32(), "v": VECTOR}))
    table.append({"x": [0.1], "v": [[0.1, 0.2, 1]]})
    table.append([{"x": 0.1, "v": (0.1, 0.2, 1)}])
    single = float(np.float32(0.1))
    assert rows(table, "x", "v") == [(single, [single, 2 * single, 1])] * 2
    for data in (
        {"v": np.full((1, 3), 0.1)},
        {"v": [np.full(3, 0.1)]},
        {"x": pa.array([0.1])},
        {"v": [[1e300, 0, 0]]},
        {"x": [2.0**24 + 1]},
        {"x": ["0.5"]},
    ):
        with pytest.raises(ss.SchemaError):
            table.append(data)


def test_forms_of_data(lake):
    pl = pytest.importorskip("polars")
    table = made_by_us(lake).create_table("t", [{"k": 0}, {"k": 1, "later": "x"}])
    assert rows(table, "k", "later") == [(0, None), (1, "x")]
    table.append({"k": [2, 3], "v": np.asfortranarray(MATRIX)[:4:2]}, new_columns="add")
    table.append(table.to_polars().filter(pl.col("k") > 1).with_columns(pl.col("k") + 2))
    assert table.append(table.to_polars().filter(pl.col("k") < 0)).rows_inserted == 0
    assert [v for _, v in rows(table, "k", "v")[2:]] == [[0, 1, 2], [6, 7, 8]] * 2
    for data in [1], MATRIX:
        with pytest.raises(ss.ArgumentError):
            table.append(data)


def test_sizes_and_loader_states_of_version_1(tmp_path, monkeypatch):
    saved = support.CHECKOUT / "tests/data/vectors_v1"
    shutil.copytree(saved / "data", tmp_path / "data")
    with contextlib.closing(sqlite3.connect(tmp_path / "lake.db")) as catalog:
        catalog.executescript((saved / "catalog.sql").read_text())
    monkeypatch.chdir(tmp_path)
    table = ss.Lake("ducklake:sqlite:lake.db").table("t")
    assert np.array_equal(ss.to_numpy(table.scan(order_by="k"))["v"], MATRIX)
    loader = table.loader(["k"], batch_size=3, seed=7)
    loader.load_state_dict(json.loads((saved / "loader_state.json").read_text()))
    assert [batch["k"].to_pylist() for batch in loader] == [[4, 18, 14], [0, 10, 1], [16, 19]]
