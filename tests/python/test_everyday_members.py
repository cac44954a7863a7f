"""The short ways to look at a table, and the answers to other libraries' words."""

import copy
import datetime
import pickle

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import skipstone as ss
from support import cold, connect, write


@pytest.fixture
def lake(tmp_path):
    return ss.Lake(tmp_path / "lake.db", create=True)


def test_a_table_at_a_glance(events):
    table = cold(events)
    assert len(table) == 40_000
    assert table.context.stats.pages_read == 0
    assert table.columns == ["id", "bucket", "key", "text", "part"]
    assert table.head()["id"].to_pylist() == [0, 1, 2, 3, 4]
    assert table.head(2, columns=["text"]).to_pydict() == {"text": ["event 0", "event 1"]}
    assert table.count("id < $n", params={"n": 7}) == table.count("id < 7", progress=True) == 7
    assert table.to_arrow(progress=True)["id"].to_pylist() == list(range(40_000))
    assert table.to_pandas(columns=["id"])["id"].tolist() == list(range(40_000))


def test_a_handle_is_true_without_rows_and_without_reading(events, lake):
    empty = lake.create_table("t", pa.schema({"a": pa.int64()}))
    assert (len(empty), bool(empty)) == (0, True)
    table = cold(events)
    before = table.context.stats
    assert table
    assert table.context.stats == before


def test_a_lake_is_indexed_by_name(lake):
    lake.create_table("t", {"a": [1, 2, 3]}).delete("a = 2")
    assert len(lake["t"]) == 2
    with pytest.raises(ss.CatalogError, match="missing"):
        lake["missing"]
    with pytest.raises(TypeError, match="not iterable"):
        list(lake)


@pytest.mark.parametrize("name", ["t", "T", "main.t", "MAIN.T", "é", "É", "u", "other.t"])
def test_a_lake_contains_the_names_that_it_opens(lake, name):
    lake.create_table("t", {"a": [1]})
    lake.create_table("é", {"a": [1]})
    if name in lake:
        assert len(lake[name]) == 1
    else:
        with pytest.raises(ss.CatalogError, match="no table"):
            lake[name]


def test_row_ids_come_from_a_scan_or_a_frame(tmp_path):
    write(tmp_path / "b.parquet", {"a": [1, 2, 3]})
    table = ss.open(tmp_path)
    found = table.scan("a > 1", columns=["a", "rowid"], ordered=True)
    for ids in (found, found.to_pandas(), found.to_polars(), found.to_pandas()["rowid"]):
        assert table.take(ids)["a"].to_pylist() == [2, 3]
    write(tmp_path / "a.parquet", {"a": [7, 8, 9]})
    with pytest.raises(ss.RowIdError):
        ss.open(tmp_path).take(found)


def test_a_scan_without_row_ids_is_refused_unread(events):
    table = cold(events)
    with pytest.raises(ss.ArgumentError, match="rowid column"):
        table.take(table.scan())
    assert table.context.stats.pages_read == 0


def test_an_order_as_a_list(events):
    table = ss.open(events)
    scan = table.scan("id < 300", order_by=["bucket DESC -- first", "id DESC"], limit=5)
    assert scan.to_arrow() == table.scan("id < 300", order_by="bucket DESC, id DESC").to_arrow()[:5]
    for wrong in ([], [("id", "descending")]):
        with pytest.raises(ss.ArgumentError, match="order_by"):
            table.scan(order_by=wrong)


def test_computed_columns_end_a_list_of_names(lake):
    table = lake.create_table("t", {"a": [1, 2], "b": [5, 5]})
    scan = table.scan(columns=["rowid", "*", {"c": "a + $n"}], params={"n": 10}, order_by="c DESC")
    assert scan.to_arrow().to_pydict() == {"rowid": [1, 0], "a": [2, 1], "b": [5, 5], "c": [12, 11]}
    groups = table.scan().aggregate({"n": "count(*)"}, group_by=["b", {"small": "a < 9"}])
    assert list(groups.to_pydict().items()) == [("b", [5]), ("small", [True]), ("n", [2])]


def test_numpy_gets_no_rounded_integer(lake):
    big = 2**62 + 1
    assert ss.to_numpy(lake.create_table("t", {"a": [big]}))["a"].tolist() == [big]
    np.testing.assert_array_equal(ss.to_numpy(pa.table({"a": [7, None]}))["a"], [7, np.nan])
    for values in ([big, None], [[big, None]], [{"x": big}, {"x": None}]):
        with pytest.raises(ss.SchemaError, match="too large for a float"):
            ss.to_numpy(pa.table({"a": values}))
    with pytest.raises(ss.ArgumentError, match="a record batch"):
        ss.to_numpy(pa.chunked_array([[1]]))


def test_one_row_id(events):
    table = ss.open(events)
    for row_id in (5, np.int32(5), pa.scalar(5)):
        assert table.take(row_id)["id"].to_pylist() == [5]
    for wrong in (True, np.True_, 5.0, "5"):
        with pytest.raises(ss.ArgumentError):
            table.take(wrong)


def test_pandas_gets_every_integer_as_it_is(tmp_path):
    big = 2**62 + 1
    data = {"a": [big, None], "b": [1, 2], "u": pa.array([None, 7], pa.uint8())}
    data["list"] = [[big, None], []]
    frame = ss.open(write(tmp_path / "t.parquet", data)).scan().to_pandas()
    assert list(map(str, frame.dtypes)) == ["Int64", "int64", "UInt8", "object"]
    assert int(frame["a"][0]) == int(frame["list"][0][0]) == big
    assert frame["a"].isna().tolist() == [False, True]


def test_a_scan_goes_to_polars_and_duckdb(events):
    scan = ss.open(events).scan("id < 3", columns=["id"], ordered=True)
    for frame in (scan.to_polars(), pl.DataFrame(scan)):
        assert frame.to_dict(as_series=False) == {"id": [0, 1, 2]}
    assert ss.open(events).scan("id < 0").to_polars().shape == (0, 5)
    relation = scan.to_duckdb(connect())
    assert relation.fetchall() == [(0,), (1,), (2,)]
    assert relation.filter("id > 0").sum("id").fetchall() == [(3,)]
    assert [row for batch in scan for row in batch["id"].to_pylist()] == [0, 1, 2]


@pytest.mark.parametrize("size", [7, 1000, 1024, 10**6])
@pytest.mark.parametrize("columns", [["id", "part"], []])
def test_every_batch_but_the_last_has_the_size(events, size, columns):
    scan = ss.open(events).scan("bucket < 10", columns=columns, ordered=True)
    batches = list(scan.to_batches(batch_size=size))
    whole, rest = divmod(4000, size)
    assert [batch.num_rows for batch in batches] == [size] * whole + [rest] * bool(rest)
    assert pa.Table.from_batches(batches) == scan.to_arrow()


def test_a_sized_run_loses_no_row_that_it_holds(events):
    scan = ss.open(events).scan(columns=["id"], ordered=True)
    with scan.to_batches(batch_size=7) as run:
        next(run)
        assert run.read_all()["id"].to_pylist() == list(range(7, 40_000))
    with scan.to_batches(batch_size=7) as run:
        next(run)
    with pytest.raises(ss.Error):
        next(run)
    with pytest.raises(ss.ArgumentError, match="batch_size"):
        scan.to_batches(batch_size=0)


def test_periods_as_text(lake):
    lake.create_table("t", {"a": [1]}).append({"a": [2]})
    assert lake.expire(older_than="30d", grace="2w", dry_run=True).snapshots == []
    now = lake.expire(older_than=datetime.timedelta(0), dry_run=True).snapshots
    assert lake.expire(older_than="0s", dry_run=True).snapshots == now != []
    for wrong in ("30", "1M", "-1d", 30):
        with pytest.raises(ss.ArgumentError, match="such as 30s"):
            lake.expire(older_than=wrong)


def test_a_word_of_another_library_gets_ours(events, lake):
    table = ss.open(events)
    for owner, word, ours in [
        (table, "select", "columns="),
        (table, "count_rows", "len"),
        (table, "colums", "did you mean columns"),
        (table.scan(), "filter", "where="),
        (table.scan(), "collect", "to_arrow"),
        (table, "expire", "lake.expire"),
        (lake, "table_names", "tables"),
        (lake, "purge", r"table\(name\)\.purge"),
        (ss, "read_parquet", "ss.open"),
        (ss.Graph([ss.Nodes("A", table)]), "execute", "query"),
    ]:
        assert not hasattr(owner, word)
        with pytest.raises(AttributeError, match=ours):
            getattr(owner, word)
    for call in (table.scan, table.count, table.to_pandas):
        with pytest.raises(ss.ArgumentError, match="where="):
            call(filter="id = 1")
    with pytest.raises(TypeError, match="snapshot="):
        lake.table("t", version=1)
    with pytest.raises(TypeError, match="nonsense"):
        table.take([1], nonsense=1)
    with pytest.raises(TypeError, match="use where="):
        table.loader(filter="id = 1")
    with pytest.raises(TypeError, match=r"use params=\{'n': "):
        ss.Graph([ss.Nodes("A", table)]).query("RETURN $n", n=1)
    with pytest.raises(ss.ArgumentError, match=r"ss\.open\(path\)"):
        ss.Graph([ss.Nodes("A", events)])
    with pytest.raises(TypeError, match="sorted=True"):
        table.scan().aggregate({"n": "count(*)"}, order_by="n")
    with pytest.raises(TypeError, match="kind="):
        table.create_index("id", index_type="BTREE")
    with pytest.raises(TypeError, match="name in lake"):
        lake.create_table("t", {"a": [1]}, exist_ok=True)
    written = lake.create_table("t", {"a": [1]})
    with pytest.raises(TypeError, match="overwrite"):
        written.append({"a": [1]}, mode="overwrite")
    with pytest.raises(ss.ArgumentError, match="needs a type="):
        written.add_column("b", value=len)
    with pytest.raises(ss.ArgumentError, match=r"ss\.sql"):
        written.add_column("b", value="a + 1")


def test_handles_still_pickle_and_copy(lake):
    table = lake.create_table("t", {"a": [1]})
    assert pickle.loads(pickle.dumps(lake)).tables() == copy.deepcopy(lake).tables() == ["t"]
    assert len(pickle.loads(pickle.dumps(table))) == copy.copy(table.scan()).count() == 1
    assert not hasattr(ss.Table.__new__(ss.Table), "_core")
