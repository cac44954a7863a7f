"""A write's data may be a list or a generator of parts, an empty list, or another table."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import skipstone as ss


@pytest.fixture
def table(tmp_path):
    schema = pa.schema({"k": pa.int64(), "x": pa.float32()})
    return ss.Lake(tmp_path / "lake.db", create=True).create_table("t", schema)


@pytest.mark.parametrize("container", [list, iter])
def test_the_parts_make_one_snapshot(table, container):
    required = pa.schema([pa.field("k", pa.int64(), nullable=False), ("x", pa.float64())])
    parts = [
        pa.record_batch({"k": [1], "x": [0.5]}, schema=required),
        pd.DataFrame({"x": [1.5, 2.5], "k": [2, 3]}),
        pl.DataFrame({"k": [4], "x": [3.5]}),
        pa.table({"k": [None], "x": [4.5]}),
    ]
    before = table.snapshot_id
    assert table.append(container(parts)).snapshot_id == before + 1
    assert table.to_arrow().to_pydict() == {"k": [1, 2, 3, 4, None], "x": [0.5, 1.5, 2.5, 3.5, 4.5]}


@pytest.mark.parametrize(
    ("second", "error", "text"),
    [
        (pa.table({"k": [1.5], "x": [0.5]}), ss.SchemaError, "same types"),
        (pa.table({"k": [1]}), ss.SchemaError, "has the columns"),
        (pa.table({"k": [1], "x": [0.5], "y": [1]}), ss.SchemaError, "has the columns"),
        (pa.table({"k": [1], "x": [0.1]}), ss.SchemaError, "would change"),
        ({"k": [1], "x": [0.5]}, ss.ArgumentError, "each part"),
    ],
)
def test_a_part_that_does_not_fit_refuses_all(table, second, error, text):
    first = pd.DataFrame({"k": [1], "x": pd.Series([0.5], dtype=object)})
    with pytest.raises(error, match=text):
        table.append([first, second])
    table.refresh()
    assert len(table) == 0


def test_a_generator_that_fails_writes_nothing(table):
    def parts():
        yield pa.table({"k": [1]})
        raise ConnectionResetError

    with pytest.raises(ConnectionResetError):
        table.append(parts())
    table.refresh()
    assert len(table) == 0


def test_no_parts_are_no_rows(table):
    first = table.append({"k": [1]}).snapshot_id
    assert table.append([]).snapshot_id == table.merge(iter([]), on="k").snapshot_id == first
    with pytest.raises(ss.SchemaError, match="empty"):
        table.overwrite([])
    assert len(table) == 1


def test_a_table_is_data(table):
    table.append({"k": [1, 2]})
    table.append(table)
    assert table.to_arrow()["k"].to_pylist() == [1, 2, 1, 2]
