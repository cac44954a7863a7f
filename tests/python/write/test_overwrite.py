"""Replacing the rows that match a filter, in one snapshot."""

from contextlib import closing

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from our_lake import NOW, rows, stored

import skipstone as ss
from skipstone import _core, _filter, _writing

DAYS = {"day": [1, 1, 2, 3], "n": [0, 1, 2, 3]}


@pytest.mark.parametrize("shape", [{}, {"partition_by": "day"}])
def test_a_repeat_gives_the_same_rows(lake, ours, shape):
    table = ours.create_table("t", DAYS, **shape)
    lake.sql("INSERT INTO t VALUES (1, 4), (2, 5)")
    table.refresh()
    for snapshot, deleted in (3, 3), (4, 1):
        result = table.overwrite({"day": [1], "n": [9]}, "day = $d", params={"d": 1})
        assert (result.snapshot_id, result.rows_deleted) == (snapshot, deleted)
        assert rows(lake.assert_reads(), "day", "n") == [(1, 9), (2, 2), (2, 5), (3, 3)]
    assert table.take(result.row_ids)["n"].to_pylist() == [9]


def test_without_a_filter_no_old_file_is_opened(lake, ours):
    table = ours.create_table("t", DAYS)
    table.overwrite({"day": [7]})
    assert table.context.stats.data_files_opened == 0
    assert rows(lake.assert_reads(), "day", "n") == [(7, None)]
    assert table.overwrite(table.schema.empty_table()).rows_deleted == 1


def test_the_data_may_come_from_the_table(ours):
    table = ours.create_table("t", DAYS)
    table.overwrite(table.scan("day = 1", columns={"day": "day", "n": "n + 10"}), "day = 1")
    assert rows(table, "n") == [(2,), (3,), (10,), (11,)]


@pytest.mark.parametrize(
    ("data", "where"),
    [
        ({"day": [1, 2]}, "day = 1"),
        ({"day": [1, None]}, "day = 1"),
        ({"day": [1, 2]}, pc.field("day") == 1),
        ({"day": [1, 2]}, "day = 1 OR n = 1"),
        ({"day": [1, 1], "s": [{"x": 1}, {"x": 2}]}, "s.x = 1"),
    ],
)
def test_a_row_outside_the_filter_refuses_all(lake, ours, data, where):
    table = ours.create_table("t", DAYS | {"s": [{"x": 1}] * 4})
    files = stored(lake)
    with pytest.raises(ss.ArgumentError, match="row 1 of the data does not match"):
        table.overwrite(data, where)
    assert (ours.table("t").snapshot_id, stored(lake)) == (1, files)


def test_filters_that_cannot_describe_new_rows(ours):
    table = ours.create_table("t", DAYS)
    with pytest.raises(ss.ArgumentError, match="None for every row"):
        table.overwrite(DAYS, " ")
    with pytest.raises(ss.Error, match="rowid"):
        table.overwrite(DAYS, "rowid < 9")


def begin(table, where=None, commit_id="job"):
    how = _writing.options(commit_id, None)
    if where is None:
        return closing(_core.PendingAppend.begin(table._core, None, how))
    return closing(
        _core.PendingAppend.begin_overwrite(table._core, _filter.encode(where, None), None, how)
    )


def write_files(pending, day, numbers):
    data = pa.table({"day": [day] * len(numbers), "n": numbers}).to_reader()
    return _core.PendingAppend.write_files(pending.instructions(), data, ss.Context()._core)


def test_other_processes_write_the_files(lake, ours):
    table = ours.create_table("t", DAYS)
    with begin(table, "day = 1") as pending:
        with pytest.raises(ss.ArgumentError, match="does not match"):
            write_files(pending, 2, [7])
        receipt = write_files(pending, 1, [8])
        ours.table("t").append({"day": [4], "n": [4]})
        pending.commit([receipt])
    assert rows(lake.assert_reads(), "n") == [(2,), (3,), (4,), (8,)]
    with begin(table, "day = 1", "empty") as pending:
        assert pending.commit([])["rows_deleted"] == 1


def kept_keys(pending):
    return sorted(pending.resume(b"n")["n"].to_pylist())


def test_a_resumed_write_takes_over_what_is_whole_and_its_own(lake, ours):
    table = ours.create_table("t", DAYS)
    with begin(table, "day >= 5") as pending:
        assert kept_keys(pending) == []
        write_files(pending, 5, [10, 11])
        write_files(pending, 5, [11, 12])  # As a repeated task's, cut in another place.
        write_files(pending, 6, [13])  # Outside the second run's filter.
        before = set(stored(lake))
        write_files(pending, 5, [14])
        [cut_short] = set(stored(lake)) - before
        cut_short.write_bytes(cut_short.read_bytes()[:-1])
    with begin(table, commit_id="another") as pending:
        assert kept_keys(pending) == []
    with begin(table, "day = 5") as pending:
        kept = kept_keys(pending)
        assert kept in ([10, 11], [11, 12])
        rest = [n for n in (10, 11, 12, 14) if n not in kept]
        assert pending.commit([write_files(pending, 5, rest)])["rows_inserted"] == 4
    assert [n for (n,) in rows(lake.assert_reads(), "n")] == [0, 1, 2, 3, 10, 11, 12, 14]
    assert list(map(str, stored(lake))) == sorted(table.files)
    assert not list(lake.folder.rglob("*.receipt"))


def test_the_loser_of_two_resumed_twins_leaves_the_winners_files(lake, ours):
    table = ours.create_table("t", DAYS)
    with begin(table) as one, begin(table) as other:
        kept_keys(one)
        receipt = write_files(one, 5, [10])
        assert kept_keys(other) == [10]
        other.commit([])
        assert one.commit([receipt])["already_committed"]
    assert rows(lake.assert_reads(), "n")[-2:] == [(3,), (10,)]


def test_kept_files_are_orphans_and_do_not_outlast_a_change_of_columns(lake, ours):
    table = ours.create_table("t", DAYS)
    with begin(table) as pending:
        kept_keys(pending)
        write_files(pending, 5, [10])
    table.add_column("w", pa.int8())
    with begin(table) as pending:
        assert kept_keys(pending) == []
    assert len(ours.expire(**NOW, delete_orphans=True).files_deleted) == 2
    with begin(table, commit_id=None) as pending, pytest.raises(ss.Error, match="commit_id"):
        kept_keys(pending)
