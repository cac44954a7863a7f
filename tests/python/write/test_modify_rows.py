"""Deletes, updates and merges that match nothing, and those that are larger than the budget."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from our_lake import made_by_us, rows, stored

import skipstone as ss
from skipstone import _core

NO_MATCH = {
    "delete": lambda table: table.delete("k = 2"),
    "update": lambda table: table.update({"v": "x"}, "k = 2"),
    "merge": lambda table: table.merge({"k": [2]}, on="k", when_matched="delete"),
}


@pytest.mark.parametrize("verb", NO_MATCH)
@pytest.mark.parametrize(
    "meanwhile",
    [
        "INSERT INTO t VALUES (2, 'b')",
        "INSERT INTO t SELECT 2, 'b' FROM range(20)",
        "UPDATE t SET k = 2",
        "ALTER TABLE t DROP v",
        "DROP TABLE t",
    ],
)
def test_finding_no_row_conflicts_like_finding_some(lake, ours, verb, meanwhile):
    table = ours.create_table("t", {"k": [1], "v": ["a"]})
    lake.sql(meanwhile)
    with pytest.raises(ss.ConflictError, match="nothing was written"):
        NO_MATCH[verb](table)


@pytest.mark.parametrize("verb", NO_MATCH)
def test_finding_no_row_outlasts_what_could_not_add_one(ours, verb):
    table = ours.create_table("t", {"k": [0, 1], "v": ["a", "b"]})
    ours.create_table("other", {"k": [2]})
    newest = ours.table("t").delete("k = 1").snapshot_id
    assert NO_MATCH[verb](table).snapshot_id == 1
    assert ours.table("t").snapshot_id == newest


def small(duck, memory):
    context = ss.Context(memory=memory, threads=2)
    return context, ss.Lake(duck.address, context=context).table("t")


def lengths(table):
    return sorted(
        len(text) for batch in table.scan().to_batches() for text in batch["v"].to_pylist()
    )


@pytest.mark.parametrize("verb", ["update", "merge"])
def test_many_rows_take_one_large_value(lake, ours, verb):
    ours.create_table("t", {"k": [1] * 200, "v": [""] * 200})
    context, table = small(lake, "16MiB")
    text = "x" * (256 << 10)
    if verb == "update":
        assert table.update({"v": text}, "true").rows_updated == 200
    else:
        assert table.merge({"k": [1], "v": [text]}, on="k").rows_updated == 200
    assert context.peak_memory <= context.memory
    assert lengths(table) == [len(text)] * 200


def test_an_update_does_not_read_what_it_overwrites(lake, ours):
    ours.create_table("t", {"k": range(500), "v": [f"{k:03}" * 300 for k in range(500)]})
    context, table = small(lake, "64MiB")
    table.update({"v": "short"}, "true")
    assert context.stats.pages_read < 10
    assert rows(table) == [(k, k, "short") for k in range(500)]


def wide(keys, word):
    schema = pa.schema({"k": pa.int64(), "v": pa.string()})
    batches = (pa.record_batch([[k], [f"{word}{k:04}" * 4000]], schema=schema) for k in keys)
    return pa.RecordBatchReader.from_batches(schema, batches)


def test_a_merge_need_not_fit_the_budget(lake, ours):
    ours.create_table("t", {"k": range(0, 600, 2), "v": ["old"] * 300})
    lake.sql("INSERT INTO t VALUES (1, 'inlined'), (599, 'inlined')")
    before = dict(rows(lake.table(), "k", "rowid"))
    context, table = small(lake, "4MiB")
    keys = [key * 7 % 600 for key in range(600) if key * 7 % 600 != 10]
    result = table.merge(wide(keys, "new"), on="k")
    assert context.peak_memory <= context.memory
    assert (result.rows_updated, result.rows_inserted, result.rows_deleted) == (301, 298, 0)
    new_ids = dict(zip((key for key in keys if key not in before), result.row_ids, strict=True))
    assert dict(rows(lake.assert_reads(), "k", "rowid")) == before | new_ids
    assert all(v == ("old" if k == 10 else f"new{k:04}" * 4000) for k, v in rows(table, "k", "v"))


def test_a_key_that_comes_again_much_later_is_refused(lake, ours):
    ours.create_table("t", {"k": [0], "v": ["old"]})
    files = stored(lake)
    with pytest.raises(ss.ArgumentError, match="k = '3' more than once"):
        small(lake, "1MiB")[1].merge(wide([*range(60), 3], "new"), on="k")
    with pytest.raises(ss.ArgumentError, match="k = '3' more than once"):
        made_by_us(lake, memory="1MiB").create_table("u", wide([*range(60), 3], ""), unique_by="k")
    assert stored(lake) == files


def test_the_last_few_large_values_are_not_read_at_once(tmp_path):
    for count in (12, 40):
        values = [bytes([k]) * (256 << 10) for k in range(count)]
        pq.write_table(pa.table({"b": values}), tmp_path / "b.parquet", write_batch_size=1)
        table = ss.open(tmp_path / "b.parquet", context=ss.Context(memory="8MiB", threads=1))
        assert max(len(batch) for batch in table.scan().to_batches()) <= 2


WRITES = {
    "append": lambda table: table.append({"k": [9]}),
    "delete": lambda table: table.delete("k = 1"),
    "update": lambda table: table.update({"k": 5}, "k = 1"),
    "merge": lambda table: table.merge({"k": [9]}, on="k"),
    "compact": lambda table: table.compact(rewrite=True, layout="compact"),
    "pending": lambda table: _core.PendingAppend.begin(table._core, None, (b"", b"", False)),
}


@pytest.mark.parametrize("verb", WRITES)
def test_no_file_is_written_under_a_copy_of_the_data_path(lake, ours, tmp_path, verb):
    ours.create_table("t", {"k": [1, 2]})
    shutil.copytree(lake.folder / "data", tmp_path / "copy")
    files = sorted((tmp_path / "copy").rglob("*"))
    table = ss.Lake(lake.address, data_path=tmp_path / "copy").table("t")
    with pytest.raises(ss.Error, match="moved"):
        WRITES[verb](table)
    assert sorted((tmp_path / "copy").rglob("*")) == files
    assert rows(ours.table("t"), "k") == [(1,), (2,)]


def test_the_writers_of_a_pending_append_learn_that_the_lake_has_moved(lake, ours, tmp_path):
    ours.create_table("t", {"k": [1]})
    (lake.folder / "data").rename(tmp_path / "new")
    table = ss.Lake(lake.address, data_path=tmp_path / "new", moved=True).table("t")
    append = _core.PendingAppend.begin(table._core, None, (b"", b"", False))
    data = pa.table({"k": [2]}).to_reader()
    append.commit(
        [_core.PendingAppend.write_files(append.instructions(), data, ss.Context()._core)]
    )
    assert rows(lake.table(), "k") == [(1,), (2,)]
