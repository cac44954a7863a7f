"""Other table formats, spellings and saved row ids, in an object store."""

import time

import pytest

import skipstone as ss
from support import ids, write

NAME = "part-0a1b2c3d-0000-4000-8000-000000000000.parquet"


def opened(s3, source):
    s3.proxy.forget()
    return ss.open(source, context=ss.Context(storage_options=s3.options))


@pytest.mark.parametrize(
    ("name", "marker", "inner"),
    [
        ("Delta", "_delta_log/0.json", "day=1"),
        ("Iceberg", "metadata/v1.metadata.json", "data/day=1"),
    ],
)
def test_a_table_is_refused_however_it_is_reached(s3, tmp_path, name, marker, inner):
    root = f"{s3.new_bucket()}/house/t"
    s3.put(f"{root}/{marker}", b"{}")
    s3.put(f"{root}/{inner}/{NAME}", write(tmp_path / "a", {"id": [1]}).read_bytes())
    for source in (root[:-2], f"{root}/{inner}", f"{root}/{inner}/*.parquet", f"{root}/**"):
        with pytest.raises(ss.ArgumentError, match=name):
            opened(s3, source)


def test_an_ordinary_partition_costs_no_look_above(s3, tmp_path):
    write(tmp_path / "data/day=1/0.parquet", {"id": [1]})
    write(tmp_path / "plain/0.parquet", {"id": [1]})
    root = s3.upload(tmp_path, s3.new_bucket())
    lists = []
    for source in ("plain", "data/day=1"):
        assert ids(opened(s3, f"{root}/{source}").scan()) == [1]
        lists.append(s3.proxy.count("LIST"))
    assert lists[0] == lists[1]
    spellings = [f"{root}/plain//", f"{root}/plain/0.parquet".replace("s3:", "s3a:")]
    assert ids(opened(s3, spellings).scan()) == [1]


def test_ids_saved_from_a_new_object_hold_until_it_is_replaced(s3, tmp_path):
    folder = f"{s3.new_bucket()}/t"
    s3.put(f"{folder}/0.parquet", write(tmp_path / "a", {"id": [1, 2]}).read_bytes())
    saved = opened(s3, folder).scan("id = 2", columns=["rowid"]).to_arrow()
    time.sleep(2)  # From now on a listing does not ask for its ETag.
    assert opened(s3, folder).take(saved)["id"].to_pylist() == [2]
    s3.put(f"{folder}/0.parquet", write(tmp_path / "a", {"id": [2, 1]}).read_bytes())
    with pytest.raises(ss.RowIdError, match="no longer hold"):
        opened(s3, folder).take(saved)
