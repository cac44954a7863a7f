"""A write that was prepared before a restore keeps what the restore brought back."""

import pytest
from our_lake import rows

import skipstone as ss


def test_a_column_that_came_back_is_not_taken_for_a_new_one(ours):
    table = ours.create_table("t", {"k": [1, 2], "v": [0, 0], "note": ["a", "b"]})
    table.drop_column("note")
    stale = ours.table("t")
    table.restore(1)
    with pytest.raises(ss.ConflictError, match="has been altered"):
        stale.update({"v": 7}, "k = 1")
    with pytest.raises(ss.ConflictError, match="has been altered"):
        stale.merge({"k": [1], "v": [7]}, on="k")
    stale.update({"v": ss.sql("v + 1")}, "k = 1")
    assert rows(ours.table("t"), "k", "v", "note") == [(1, 1, "a"), (2, 0, "b")]
