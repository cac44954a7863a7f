"""Vectors and computed columns on the workers."""

import numpy as np
import pyarrow as pa
import pytest

import skipstone as ss
import skipstone.ray as sr

MATRIX = np.arange(300, dtype="float32").reshape(100, 3)


@pytest.fixture
def table(lake):
    table = lake.create_table("t", {"k": range(50), "v": MATRIX[:50]})
    table.append({"k": range(50, 100), "v": MATRIX[50:]})
    return table


def test_vectors_are_a_matrix_and_can_be_written_back(lake, table):
    batch = sr.read(table).take_batch(100)
    assert np.array_equal(batch["v"][np.argsort(batch["k"])], MATRIX)
    copy = lake.create_table("copy", pa.schema({"k": pa.int64()}))
    sr.write(sr.read(table), copy, new_columns="add")
    assert copy.scan(order_by="k").to_arrow() == table.scan(order_by="k").to_arrow()
    table.update({"v": [1, None, 3]}, "k = 0")
    with pytest.raises(Exception, match="tensors=False"):
        sr.read(table).take_all()
    assert sr.read(table, "k = 0", tensors=False).take_all() == [{"k": 0, "v": [1, None, 3]}]


def test_a_column_is_computed_on_the_workers(table):
    def total(batch):
        return ss.to_numpy(batch)["v"].sum(axis=1)

    table.delete("k = 70")
    before = table.snapshot_id
    for was_there in False, True:
        result = sr.add_column(table, "sum", pa.float32(), value=total, tasks=3, commit_id="job")
        assert (result.snapshot_id, result.already_committed) == (before + 1, was_there)
    assert table.scan("sum = 9 * k + 3 AND k = rowid").count() == table.scan().count() == 99
    with pytest.raises(ss.SchemaError, match="gave 0 values"):
        sr.add_column(table, "bad", pa.int8(), value=lambda batch: [])
    table.refresh()
    assert table.snapshot_id == before + 1
