"""An append whose files are written apart from its commit, as Ray's workers write them."""

import datetime
import shutil
import sqlite3
from contextlib import closing
from decimal import Decimal

import pyarrow as pa
import pytest
from our_lake import NOW, rows, stored

import skipstone as ss
from skipstone import _core


def begin(table):
    return closing(_core.PendingAppend.begin(table._core, None, (b"", b"", False)))


def files(append, data):
    reader = pa.table(data).to_reader()
    return _core.PendingAppend.write_files(append.instructions(), reader, ss.Context()._core)


def test_the_catalog_gets_what_a_plain_append_gives_it(ours, lake):
    data = pa.table(
        {
            "day": [datetime.date(2026, 1, 1), None, datetime.date(2026, 1, 1)],
            "n": [3, -(2**63), 1],
            "wide": pa.array([Decimal(-(10**30)), None, Decimal(10**30)], pa.decimal128(38, 0)),
            "f": [float("nan"), -0.5, 2.0],
            "s": [{"text": "b", "list": [1]}, None, {"text": "a", "list": []}],
        }
    )
    plain, split = (
        ours.create_table(name, data.schema, partition_by="day", sort_by="n")
        for name in ("plain", "split")
    )
    for table in (plain, split):
        table.add_column("added", pa.string(), default="none")
    plain.append(data)
    with begin(split) as append:
        result = append.commit([files(append, data)])
    assert (result["rows_inserted"], result["snapshot_id"]) == (3, split.snapshot_id)
    assert repr(rows(split)) == repr(rows(plain))
    lake.assert_reads("split")
    for query in (
        "SELECT table_id, column_id, value_count, null_count, min_value, max_value, contains_nan "
        "FROM ducklake_file_column_stats ORDER BY data_file_id, column_id",
        "SELECT table_id, partition_value FROM ducklake_file_partition_value ORDER BY data_file_id",
        "SELECT table_id, record_count, file_size_bytes, footer_size, row_id_start "
        "FROM ducklake_data_file ORDER BY data_file_id",
    ):
        found = [row[1:] for row in lake.edit(query)]
        assert found and found[: len(found) // 2] == found[len(found) // 2 :]


def test_only_the_given_receipts_count_and_each_once(ours, lake):
    table = ours.create_table("t", pa.schema({"id": pa.int64()}))
    with begin(table) as append:
        lost, retried, other = (files(append, {"id": ids}) for ids in ([1, 2], [1, 2], [3]))
        assert lost != retried
        assert ours.table("t").scan().count() == 0
        append.commit([other, retried, retried])
        with pytest.raises(ss.ArgumentError, match="has ended"):
            append.commit([lost])
    assert rows(table) == [(0, 3), (1, 1), (2, 2)]
    assert len(ours.expire(**NOW, delete_orphans=True).files_deleted) == 1
    assert len(stored(lake)) == 2


def test_orphans_stay_while_it_is_pending(ours, lake):
    table = ours.create_table("t", pa.schema({"id": pa.int64()}))
    with begin(table) as append:
        files(append, {"id": [1]})
        with pytest.warns(ss.SkipstoneWarning, match="a write is under way"):
            assert ours.expire(**NOW, delete_orphans=True).files_deleted == []
    assert len(ours.expire(**NOW, delete_orphans=True).files_deleted) == 1


def test_a_writer_needs_no_catalog_but_the_data_path(ours, lake):
    table = ours.create_table("t", pa.schema({"id": pa.int64()}))
    with begin(table) as append:
        with closing(sqlite3.connect(lake.folder / "lake.db")) as catalog:
            catalog.execute("BEGIN EXCLUSIVE")
            receipt = files(append, {"id": [1]})
        shutil.rmtree(lake.folder / "data")
        with pytest.raises(ss.FileError, match="not on this machine"):
            files(append, {"id": [2]})
        with pytest.raises(ss.FileError, match="ducklake-"):
            append.commit([receipt])
    assert ours.table("t").scan().count() == 0


def test_a_failure_leaves_no_file_and_no_snapshot(ours, lake):
    table = ours.create_table("t", pa.schema({"id": pa.int32()}))
    with begin(table) as append, begin(table) as other:
        with pytest.raises(ss.SchemaError, match="id"):
            files(append, {"id": [2**40]})
        receipt = files(append, {"id": [1]})
        with pytest.raises(ss.ArgumentError, match="another append"):
            other.commit([receipt])
        ours.drop_table("t")
        with pytest.raises(ss.ConflictError, match="nothing was written"):
            append.commit([receipt])
    assert stored(lake) == []


def test_a_directory_cannot_be_written_to(events):
    with pytest.raises(ss.ArgumentError, match="only a table in a lake"):
        begin(ss.open(events))
