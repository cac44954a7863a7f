"""Whole manifest lists whose snapshots have too high totals, as real writers leave them."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog

import skipstone as ss
from iceberg_files import IcebergFiles
from support import cold, ids


def set_totals(files, **totals):
    summary = {name.replace("_", "-"): str(number) for name, number in totals.items()}
    files.metadata["snapshots"][-1]["summary"] = summary
    files.save()


def assert_a_cut_is_named(files):
    path = Path(files.metadata["snapshots"][-1]["manifest-list"])
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.rindex(whole[-16:], 0, -16) + 16])
    with pytest.raises(ss.FileError, match=path.name + ".*cut short"):
        ss.open(files.root)


def test_a_file_that_was_added_twice_and_is_subtracted_once(tmp_path):
    pq.write_table(pa.table({"id": [0]}), path := tmp_path / "twice.parquet")
    with SqlCatalog("c", uri=f"sqlite:///{tmp_path}/c.db", warehouse=tmp_path.as_uri()) as catalog:
        catalog.create_namespace("n")
        table = catalog.create_table("n.t", pa.schema({"id": pa.int64()}))
        for _ in range(2):
            table.add_files([path.as_uri()], check_duplicate_files=False)
        table.append(pa.table({"id": [1]}))
        table.delete("id = 0")
        assert table.current_snapshot().summary["total-data-files"] == "2"
        assert ids(cold(table).scan()) == [1]
        table.append(pa.table({"id": [2]}))
        old = [snapshot.snapshot_id for snapshot in table.snapshots()[:-1]]
        table.maintenance.expire_snapshots().by_ids(old).commit()
        assert ids(cold(table).scan()) == [1, 2]


def test_a_vector_that_is_replaced_and_not_subtracted(tmp_path):
    files = IcebergFiles(tmp_path / "t", {"id": "long"}, version=3, per_block=1)
    files.commit([data := files.ids(0, 3)])
    files.commit(files.vectors([(data, [0])]))
    files.manifests[-1] |= {"added_snapshot_id": 3, "added_files_count": 0, "added_rows_count": 0}
    files.manifests[-1] |= {"deleted_files_count": 1, "deleted_rows_count": 1}
    Path(files.manifests[-1]["manifest_path"]).unlink()  # Nothing in it is live.
    files.commit(files.vectors([(data, [0, 1])]))
    set_totals(files, total_data_files=1, total_records=3, total_delete_files=2)
    assert ids(cold(files.root).scan()) == [2]
    assert_a_cut_is_named(files)


@pytest.mark.parametrize(
    "later", [{"removed_delete_files": 1}, {"total_delete_files": 0}], ids=["dropped", "apart"]
)
def test_deletes_that_were_counted_as_data_stay_in_the_totals(tmp_path, later):
    files = IcebergFiles(tmp_path / "t", {"id": "long"}, per_block=1)
    files.commit([data := files.ids(0, 2)])
    files.commit([files.position_deletes([(data, [0])])])
    set_totals(files, total_data_files=2, total_records=3)
    files.commit([files.ids(1, 1)], [files.ids(2, 1)], replace=True)
    set_totals(files, total_data_files=3, total_records=3, **later)
    assert ids(cold(files.root).scan()) == [1, 2]
    assert_a_cut_is_named(files)


def test_a_long_list_is_checked_after_its_parent_has_expired(tmp_path):
    files = IcebergFiles(tmp_path / "t", {"id": "long"}, per_block=1)
    files.commit([files.ids(0, 1)])
    files.manifests *= 100
    files.commit([files.ids(1, 1)])
    del files.metadata["snapshots"][0]
    files.save()
    ss.open(files.root)
    assert_a_cut_is_named(files)
