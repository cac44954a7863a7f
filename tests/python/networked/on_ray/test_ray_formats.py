"""Lance, Delta and Iceberg tables as Ray Datasets."""

import lance
import pyarrow as pa
import pytest

import skipstone as ss
import skipstone.ray as sr
from ray_cluster import col, ray
from tables_with_deletes import ROWS, WRITERS


def test_workers_read_fragments_with_deletes_and_a_partial_index(tmp_path):
    root, rows = tmp_path / "t", pa.table({"id": range(400)})
    dataset = lance.write_dataset(
        rows[:200], root, max_rows_per_file=100, enable_stable_row_ids=True
    )
    dataset.create_scalar_index("id", "ZONEMAP")
    dataset = lance.write_dataset(rows[200:], root, mode="append", max_rows_per_file=100)
    dataset.delete("id % 7 = 0")
    dataset.add_columns({"twice": "id * 2"})
    expected = dataset.to_table(filter="id >= 150", with_row_id=True).sort_by("id")

    read = sr.read(ss.open(root), columns=["id", "twice", "rowid"]).filter(expr=col("id") >= 150)
    found = pa.concat_tables(ray.get(read.to_arrow_refs())).sort_by("id")
    assert [c.to_pylist() for c in found.columns] == [c.to_pylist() for c in expected.columns]


@pytest.mark.parametrize("write", WRITERS)
def test_workers_apply_each_kind_of_delete(tmp_path, write):
    table = ss.open(write(tmp_path / "t"))
    read = sr.read(table).filter(expr=col("id") > 0)
    assert pa.concat_tables(ray.get(read.to_arrow_refs())).sort_by("id").to_pylist() == ROWS[1:]
    assert sr.read(table).count() == len(ROWS)
