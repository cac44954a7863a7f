"""Overwriting, resuming a failed write, and reading the feed."""

import time

import pyarrow as pa
import pytest

import skipstone as ss
import skipstone.ray as sr
from ray_cluster import ray
from support import PATIENCE_SECONDS, ids


def blocks(*parts):
    return ray.data.from_arrow([pa.table({"id": list(part)}) for part in parts])


def test_an_overwrite_lands_once(lake):
    table = lake.create_table("t", {"id": [1, 10]})
    with pytest.raises(ss.ArgumentError, match="does not match"):
        sr.overwrite(blocks([11], [2]), table, "id >= 10")
    result = sr.overwrite(blocks([11], [12]), table, "id >= 10", commit_id="job", message="why")
    assert (result.snapshot_id, result.rows_deleted, sorted(ids(table.scan()))) == (
        2,
        1,
        [1, 11, 12],
    )
    again = sr.write(blocks([1]).map_batches(lambda _: 1 / 0), table, commit_id="job")
    assert (again.snapshot_id, again.already_committed) == (2, True)


def test_a_failed_write_is_resumed_with_other_blocks(lake, tmp_path):
    table = lake.create_table("t", pa.schema({"id": pa.int32(), "run": pa.int8()}))

    def write(dataset, run):
        def costly(block):
            if run == 1 and block["id"][0].as_py() == 20:
                give_up = time.monotonic() + PATIENCE_SECONDS
                while len(list(tmp_path.rglob("*.receipt"))) < 2 and time.monotonic() < give_up:
                    time.sleep(0.05)
                raise ss.FileError("the model broke")
            return block.append_column("run", pa.array([run] * len(block)))

        def transform(rest):
            return rest.map_batches(costly, batch_format="pyarrow", batch_size=None)

        return sr.write(dataset, table, commit_id="job", resume_by="id", transform=transform)

    with pytest.raises(Exception, match="the model broke"):
        write(blocks(range(10), range(10, 20), range(20, 30)), 1)
    assert lake.table("t").scan().count() == 0
    with pytest.raises(ss.ArgumentError, match="cannot resume: 20 rows are written, but 21"):
        write(blocks(range(30), [3]), 2)
    assert write(blocks(range(0, 30, 2), range(1, 30, 2), []), 2).rows_inserted == 30
    found = table.scan(order_by="id").to_arrow().to_pydict()
    assert found == {"id": list(range(30)), "run": [1] * 20 + [2] * 10}
    assert {str(path) for path in (tmp_path / "data").rglob("ducklake-*")} == set(table.files)


def test_the_feed_keeps_its_order(lake):
    table = lake.create_table("t", {"id": range(4)})
    table.update({"id": 9}, "id = 1")
    table.delete("id < 3")
    table.compact()
    assert sr.changes(table, 1, task_bytes=1).take_all() == table.changes(1).to_arrow().to_pylist()
    assert sr.changes(table, table.snapshot_id + 1).take_all() == []
