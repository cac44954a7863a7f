"""A Lance dataset in an object store."""

import lance
import pyarrow as pa
import pytest

import skipstone as ss
from support import ids


@pytest.mark.parametrize("name", ["t", "t.lance"])
def test_a_dataset_is_read_whatever_it_is_called(s3, tmp_path, name):
    dataset = lance.write_dataset(
        pa.table({"id": range(30)}), tmp_path / name, max_rows_per_file=10
    )
    dataset.delete("id = 11")
    dataset.tags.create("whole", 1)
    root = f"{s3.upload(tmp_path, s3.new_bucket())}/{name}"
    table = ss.open(root, storage_options=s3.options)
    assert ids(table.scan("id BETWEEN 10 AND 12")) == [10, 12]
    assert table.take([2 << 32])["id"].to_pylist() == [20]
    assert ss.open(root, tag="whole", storage_options=s3.options).scan().count() == 30
    assert table.create_index("id") == 3
    assert ss.open(root, storage_options=s3.options).indexes()[0].files_covered == 3
