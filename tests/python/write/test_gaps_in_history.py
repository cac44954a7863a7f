"""Expiry leaves gaps in a table's past, and what goes by that past must allow for them."""

import datetime

import pytest
from our_lake import NOW, rows, stored

import skipstone as ss


def test_a_time_in_the_gap_after_a_tag_is_not_the_tagged_snapshot(ours):
    table = ours.create_table("t", {"k": [1]})
    ours.create_tag("first")
    for k in (2, 3, 4):
        table.append({"k": [k]})
    times = ours.snapshots()["snapshot_time"].to_pylist()
    assert ours.expire(**NOW).snapshots == [0, 2, 3]
    with pytest.raises(ss.SnapshotExpired, match="remains is 1, which has a tag"):
        ours.table("t", snapshot=times[3])
    with pytest.raises(ss.SnapshotExpired, match="remains is 1, which has a tag"):
        table.changes(1, times[3])
    ours.create_tag("last")
    for time, snapshot in [(times[1], 1), (times[4], 4), (datetime.datetime.now(datetime.UTC), 4)]:
        assert ours.table("t", snapshot=time).snapshot_id == snapshot


@pytest.mark.parametrize("tagged", [False, True])
def test_a_purge_finds_an_earlier_version_whose_delete_file_has_expired(lake, ours, tagged):
    table = ours.create_table("t", {"k": [1, 2, 3], "name": ["earlier", "b", "c"]})
    if tagged:
        ours.create_tag("first")
    table.update({"name": "later"}, "k = 1")
    table.delete("k = 2")
    ours.expire(**NOW)
    assert table.purge("name = 'later'").unreached == []
    assert rows(lake.assert_reads(), "k") == [(3,)]
    files = [ss.open(path) for path in stored(lake) if "delete" not in path.name]
    assert [rows(file, "name") for file in files] == [[("b",), ("c",)]]
