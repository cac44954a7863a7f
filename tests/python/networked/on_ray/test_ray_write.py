"""Writing, indexing and joining on the workers."""

import datetime
import re

import pandas as pd
import pyarrow as pa
import pytest

import doc_examples
import skipstone as ss
import skipstone.ray as sr
from ray_cluster import ray
from support import assert_same, cold, ids, measured, write

NOW = {"older_than": datetime.timedelta(0), "grace": datetime.timedelta(0)}


def test_a_write_is_one_snapshot(events, lake):
    source = ss.open(events)
    table = lake.create_table("t", source.schema, partition_by="part")
    before = table.snapshot_id
    result = sr.write(sr.read(source, task_bytes="500KB"), table, layout="compact")
    assert (result.snapshot_id, table.snapshot_id) == (before + 1, before + 1)
    assert (result.rows_inserted, result.files_added) == (40_000, len(table.files))
    assert_same(table.scan(order_by="id").to_arrow(), source.scan(ordered=True).to_arrow())
    assert measured(table.scan("id = 12345"))[1].data_files_opened == 1


def test_blocks_may_differ_in_type_and_be_gathered(lake):
    table = lake.create_table("t", pa.schema({"id": pa.int32(), "text": pa.string()}))
    frames = [
        pd.DataFrame({"id": [1], "text": [None]}),
        pd.DataFrame({"id": [], "text": []}),
        pd.DataFrame({"text": ["b"], "id": [2]}),
    ]
    sr.write(ray.data.from_pandas(frames), table)
    assert table.scan(order_by="id").to_arrow().to_pydict() == {"id": [1, 2], "text": [None, "b"]}
    small = ray.data.from_arrow([pa.table({"id": [i]}) for i in range(6)])
    assert sr.write(small, table, min_rows_per_task=3).files_added == 2


def test_no_rows_make_no_snapshot(events, lake):
    table = lake.create_table("t", pa.schema({"id": pa.int64()}))
    before = table.snapshot_id
    result = sr.write(sr.read(ss.open(events), "id < 0", columns=["id"]), table)
    assert (result.snapshot_id, result.files_added) == (before, 0)


def test_one_bad_block_refuses_the_whole_write(lake, tmp_path):
    table = lake.create_table("t", pa.schema({"id": pa.int8()}))
    blocks = [pa.table({"id": [value]}) for value in (1, 2, 1000)]
    with pytest.raises(ss.SchemaError, match='column "id"') as raised:
        sr.write(ray.data.from_arrow(blocks), table)
    assert lake.table("t").scan().count() == 0
    # The traceback is still held, but the write has ended: this would warn otherwise.
    lake.expire(**NOW, delete_orphans=True)
    assert raised.value


def test_a_checkpointed_write_is_refused_before_it_starts(events, lake, tmp_path, monkeypatch):
    table = lake.create_table("t", pa.schema({"id": pa.int64()}))
    config = {"id_column": "id", "checkpoint_path": str(tmp_path / "checkpoints")}

    def rows():
        return sr.read(ss.open(events), "id < 5", columns=["id"])

    own = rows()
    own.context.checkpoint_config = config
    with monkeypatch.context() as patch:
        patch.setattr(ray.data.DataContext.get_current(), "checkpoint_config", config)
        inherited = rows().map_batches(lambda batch: batch)
    for dataset in (own, inherited):
        with pytest.raises(ss.ArgumentError, match="checkpointing"):
            sr.write(dataset, table)
    assert not list(tmp_path.rglob("*.parquet"))
    inherited.context.checkpoint_config = None
    assert sr.write(inherited, table).rows_inserted == 5


def test_the_workers_write_under_the_drivers_home_once_the_lake_has_moved(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    address = "ducklake:sqlite:~/lake.db"
    ss.Lake(address, data_path="~/old", create=True).create_table("t", {"id": [1]})
    (tmp_path / "old").rename(tmp_path / "new")
    table = ss.Lake(address, data_path="~/new").table("t")
    with pytest.raises(ss.Error, match="moved"):
        sr.write(sr.read(table), table)
    table = ss.Lake(address, data_path="~/new", moved=True).table("t")
    sr.write(sr.read(table), table)
    assert ids(ss.Lake(address).table("t").scan()) == [1, 1]
    assert len(list((tmp_path / "new").rglob("*.parquet"))) == 2


def test_an_index_is_built_on_the_workers(tmp_path):
    for part in range(10):
        numbers = range(part * 100, (part + 1) * 100)
        write(
            tmp_path / f"{part}.parquet", {"id": numbers, "key": [i * 7919 % 1009 for i in numbers]}
        )
    table = cold(tmp_path)
    table.create_index("key", kind="bloom", files=table.files[:3])
    before = table.context.stats.pages_read
    assert sr.create_index(table, "key", kind="bloom") == 7
    assert table.context.stats.pages_read == before
    [index] = table.indexes()
    assert (index.files_covered, index.files_total) == (10, 10)
    rows, stats = measured(cold(tmp_path).scan(f"key = {777 * 7919 % 1009}"))
    assert (rows["id"].to_pylist(), stats.data_files_opened) == ([777], 1)

    with pytest.raises(ss.ArgumentError, match="exists with another"):
        sr.create_index(table, "key", kind="bloom", zone_rows=7)
    (tmp_path / "9.parquet").unlink()
    with pytest.raises(ss.FileError, match=r"9\.parquet"):
        sr.create_index(table, "id")


def test_a_lakes_index_is_built_on_the_workers(lake):
    table = lake.create_table(
        "t", {"id": range(100), "k": [i % 4 for i in range(100)]}, partition_by="k"
    )
    assert sr.create_index(table, "id", zone_rows=5) == 4
    assert [index.files_covered for index in lake.table("t").indexes()] == [4]
    assert ids(table.scan("id = 42")) == [42]


@pytest.mark.parametrize(("how", "arrows"), [("inner", "inner"), ("full", "full outer")])
def test_aligned_shards_join_without_a_shuffle(lake, how, arrows):
    orders = pa.table({"k": [*range(300), *range(100), None], "amount": range(401)})
    people = pa.table({"k": [*range(50, 400), None], "name": [f"p{i}" for i in range(351)]})
    left = lake.create_table("orders", orders, partition_by="bucket(8, k)")
    right = lake.create_table("people", people, partition_by="bucket(4, k)")
    joined = sr.join(left.scan("amount <> 60"), right, on="k", how=how).materialize()
    order = [(name, "ascending") for name in ("k", "amount", "name")]
    expected = orders.filter(pa.compute.field("amount") != 60).join(people, "k", join_type=arrows)
    found = pa.concat_tables(ray.get(joined.to_arrow_refs()))
    assert_same(found.sort_by(order), expected.sort_by(order))
    assert re.findall(r"(?m)^Operator \d+ (\w+)", joined.stats()) == ["ReadSkipstoneJoin"]


def test_a_join_on_several_columns(lake):
    rows = {"shop": [1, 1, 2], "till": [1, 2, 1], "spare": [2, 2, 9]}
    table = lake.create_table("t", rows, partition_by="shop")
    joined = sr.join(table, table, on=("shop", "till"), right_on=("shop", "spare"))
    assert sorted(row["till_right"] for row in joined.take_all()) == [1, 2]


def test_a_join_says_why_it_cannot(events):
    table = ss.open(events)
    with pytest.raises(ss.SchemaError, match=r"cannot align.*data\.parquet"):
        sr.join(table, table, on="id")
    with pytest.raises(ss.SchemaError, match='no column "part"'):
        sr.join(table.scan(columns=["id"]), table, on="part")


def test_a_lake_on_s3_with_the_workers_own_credentials_wrong(events, s3, tmp_path):
    bucket, keys = s3.new_bucket(), {"storage_options": s3.options}
    address = f"ducklake:sqlite:{tmp_path}/lake.db"
    lake = ss.Lake(address, data_path=f"{bucket}/data/", create=True, **keys)
    source = ss.open(events)
    table = lake.create_table("t", source.schema, partition_by="part")
    assert sr.write(sr.read(source), table, **keys).rows_inserted == 40_000
    assert all(path.startswith("s3://") for path in table.files)
    assert sr.create_index(table, "key", kind="bloom", **keys) == len(table.files)
    dataset = sr.read(table, "bucket = 7", footers=sr.FooterPool(files_per_reader=2), **keys)
    assert sorted(row["id"] for row in dataset.take_all()) == list(range(7, 40_000, 100))
    assert sr.join(table, table.scan("id = 5"), on="part", how="semi", **keys).count() == 4000
    assert not [name for name in s3.objects(bucket) if "_skipstone-write-" in name]

    wrong = s3.options | {"access_key_id": "nobody", "secret_access_key": "not-the-secret"}
    with pytest.raises(ss.FileError) as raised:
        sr.write(sr.read(source, "id < 5"), table, storage_options=wrong)
    assert "not-the-secret" not in str(raised.value)


def test_the_examples_of_the_docs(tmp_path):
    assert doc_examples.run_page("docs/reference/ray.md", tmp_path)["orders"].scan().count() == 4


def test_the_examples_of_the_guide(tmp_path):
    left = doc_examples.run_page("docs/guides/clusters.md", tmp_path, without="Spark")
    assert left["orders"].count("large") == 100
