"""Merging on `rowid`, with new columns, and by copying the pages of the columns that stay."""

import os

import pyarrow as pa
import pytest
from our_lake import made_by_us, rows, stored
from test_computed_new_columns import chunks, images, small_groups

import skipstone as ss


def test_labels_join_their_rows_in_any_order(lake, ours):
    table = small_groups(lake, ours, images(0, 200))
    before, [old] = rows(table), table.files
    ids = [(7 * i) % 200 for i in range(200)]
    labels = [None if i % 9 == 0 else i * 2 for i in ids]
    result = table.merge({"ROWID": ids, "label": labels}, on="rowid", new_columns="add")
    assert (result.rows_updated, result.rows_inserted, result.files_removed) == (200, 0, 1)
    assert table.schema.names == ["k", "image", "label"]
    assert chunks(table.files[0], 1) == chunks(old, 1)
    expected = [(*row, None if row[0] % 9 == 0 else row[0] * 2) for row in before]
    assert rows(lake.assert_reads()) == expected


@pytest.mark.parametrize("on", ["rowid", "k"])
def test_only_the_rows_that_change_are_written(lake, ours, on):
    table = small_groups(lake, ours, {**images(0, 200), "label": [0] * 200})
    before, [old] = rows(table, "rowid", "snapshot_id", "image"), table.files
    changed = [*range(100), 150, 199]
    result = table.merge({on: [*changed, 151], "label": [1] * len(changed) + [0]}, on=on)
    assert result.rows_updated == len(changed)
    copied = [chunk for file in table.files if file != old for chunk in chunks(file, 1)]
    assert chunks(old, 1)[0] in copied
    assert rows(lake.assert_reads(), "rowid", "snapshot_id", "image", "label") == [
        (id, result.snapshot_id, image, 1) if id in changed else (id, snapshot, image, 0)
        for id, snapshot, image in before
    ]


def test_more_data_than_the_budget(lake, ours):
    ours.create_table("t", {"k": range(3000)})
    table = made_by_us(lake, memory="1MiB").table("t")
    ids = list(range(3000))[::-1]
    table.merge({"rowid": ids, "text": [f"{i:1000}" for i in ids]}, on="rowid", new_columns="add")
    assert lake.assert_reads().scan("CAST(text AS INT) = k AND k = rowid").count() == 3000


def test_rows_follow_a_new_partition_value_or_order(lake, ours):
    table = ours.create_table("t", {"k": [1, 2], "p": ["a", "a"]}, partition_by="p", sort_by="k")
    table.merge({"rowid": [0, 1], "k": [9, 8]}, on="rowid")
    assert table.scan(ordered=True).to_arrow()["k"].to_pylist() == [8, 9]
    table.merge({"rowid": [0, 1], "p": ["b", "c"]}, on="rowid")
    assert sorted(os.path.basename(os.path.dirname(f)) for f in table.files) == ["p=b", "p=c"]
    assert rows(lake.assert_reads()) == [(0, 9, "b"), (1, 8, "c")]


def test_ids_that_name_no_row(lake, ours):
    table = ours.create_table("t", {"k": [0, 1, 2]})
    table.delete("k = 1")
    before = stored(lake)
    for ids, error, message in (
        ([0, 1], ss.RowIdError, "no row with id 1"),
        ([0, -5], ss.RowIdError, "no row with id -5"),
        ([0, 0], ss.ArgumentError, "more than once"),
        ([0, None], ss.ArgumentError, "null"),
    ):
        with pytest.raises(error, match=message):
            table.merge({"rowid": ids, "n": [7, 8]}, on="rowid", new_columns="add")
    with pytest.raises(ss.SchemaError, match="lacks the key"):
        table.merge({"k": [1]}, on="rowid")
    assert (stored(lake), lake.table().schema.names) == (before, ["k"])
    table.merge({"rowid": [0, 1], "k": [7, 8]}, on="rowid", when_not_matched="ignore")
    table.merge({"rowid": [0, 2], "k": [5, 5]}, on="rowid", condition="new.k > old.k")
    assert rows(table) == [(0, 7), (2, 5)]
    table.merge({"rowid": pa.array([0], pa.int8())}, on="rowid", when_matched="delete")
    assert rows(table) == [(2, 5)]


def test_a_real_column_hides_the_name(ours):
    table = ours.create_table("t", {"rowid": [1, 0], "n": [0, 0]})
    table.merge({"rowid": [0], "n": [1]}, on="rowid")
    table.merge({"_rowid": [0], "n": [2]}, on="_rowid")
    assert rows(table, "rowid", "n") == [(0, 1), (1, 2)]


def test_a_merge_by_key_adds_columns_and_fields(lake, ours):
    table = ours.create_table("t", [{"k": 1, "s": {"a": 1}}, {"k": 2, "s": {"a": 2}}])
    data = [{"k": 2, "s": {"a": 2, "b": "x"}}, {"k": 3, "n": 1.5}]
    table.merge(data, on="k", new_columns="add")
    assert rows(lake.assert_reads()) == [
        (0, 1, {"a": 1, "b": None}, None),
        (1, 2, {"a": 2, "b": "x"}, None),
        (2, 3, None, 1.5),
    ]


def test_only_changes_of_the_same_rows_conflict(ours):
    table = ours.create_table("t", {"k": [0, 1]})
    ours.table("t").append({"k": [2]})
    ours.table("t").compact()
    table.merge({"rowid": [0, 1], "n": [5, 6]}, on="rowid", new_columns="add")
    assert rows(table) == [(0, 0, 5), (1, 1, 6), (2, 2, None)]
    ours.table("t").update({"k": 9}, "k = 1")
    with pytest.raises(ss.ConflictError):
        table.merge({"rowid": [1], "n": [7]}, on="rowid")
