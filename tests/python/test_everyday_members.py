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
        (lake, "table_names", "tables"),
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


def test_handles_still_pickle_and_copy(lake):
    table = lake.create_table("t", {"a": [1]})
    assert pickle.loads(pickle.dumps(lake)).tables() == copy.deepcopy(lake).tables() == ["t"]
    assert len(pickle.loads(pickle.dumps(table))) == copy.copy(table.scan()).count() == 1
    assert not hasattr(ss.Table.__new__(ss.Table), "_core")
