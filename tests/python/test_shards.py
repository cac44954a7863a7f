import datetime as dt

import pyarrow as pa
import pytest

import skipstone as ss
from support import cold, write


def keys(shards):
    return [(shard.key, len(shard.files)) for shard in shards]


def test_partition_directories_are_shards_without_opening_a_file(events):
    table = cold(events)
    before = table.context.stats.footers_read
    shards = table.shards("part")
    assert shards and shards.buckets is None
    assert [(s.key, s.files) for s in shards] == [(i, [f]) for i, f in enumerate(table.files)]
    assert table.context.stats.footers_read == before


@pytest.mark.parametrize(
    ("low", "high"),
    [(-5, 7), ("", "b"), (False, True), (dt.date(1969, 1, 1), dt.date(2026, 1, 1))],
)
def test_equal_bounds_make_shards(tmp_path, low, high):
    kind = pa.array([low]).type
    for number, values in enumerate([[high] * 4, [low] * 3, [None] * 2, [high], []]):
        write(tmp_path / str(number), {"k": pa.array(values, kind)}, row_group_size=2)
    assert keys(ss.open(tmp_path).shards("k")) == [(None, 1), (low, 1), (high, 2)]


@pytest.mark.parametrize(
    ("values", "options", "reason"),
    [
        ([1, 2], {}, "bad is not proven"),
        ([1, 2], {"row_group_size": 1}, "bad is not proven"),
        ([1, None], {}, "bad is not proven"),
        ([1, 1], {"write_statistics": False}, "bad is not proven"),
        (["x" * 5000 + "a", "x" * 5000 + "b"], {}, "bad is not proven"),
        ([1.0, 1.0], {}, "is double"),
    ],
)
def test_the_reason_for_no_shards_is_given(tmp_path, values, options, reason):
    write(tmp_path / "bad", {"k": values}, **options)
    table = ss.open(tmp_path)
    shards = table.shards("k")
    assert not shards and not list(shards) and reason in shards.reason
    with pytest.raises(ss.SchemaError, match=reason):
        ss.align(table.scan(), table.scan(), on="k")


def test_aligned_groups_hold_every_row_of_their_key(tmp_path):
    for number, key in enumerate([1, 2, 2, 3, None]):
        column = pa.array([key] * 2, pa.int32())
        write(tmp_path / "left" / str(number), {"k": column, "a": [number, number + 10]})
    for key in (2, 3, 4):
        write(tmp_path / "right" / f"key={key}" / "data", {"b": [key * 100]})
    left = ss.open(tmp_path / "left").scan("a <> 11")
    groups = ss.align(left, ss.open(tmp_path / "right").scan("key <> 3"), on=("k", "key"))

    def values(tasks, name):
        return sorted(value for task in tasks for value in task.read()[name].to_pylist())

    assert [(g.key, values(g.left, "a"), values(g.right, "b")) for g in groups] == [
        (None, [4, 14], []),
        (1, [0, 10], []),
        (2, [1, 2, 12], [200]),
        (3, [3, 13], []),
        (4, [], [400]),
    ]


def test_scans_that_cannot_be_aligned_are_refused(events, tmp_path):
    numbers = ss.open(events)
    write(tmp_path / "part=x" / "data", {"b": [1]})
    with pytest.raises(ss.SchemaError, match="int64 and string"):
        ss.align(numbers.scan(), ss.open(tmp_path).scan(), on="part")
    with pytest.raises(ss.ArgumentError, match="limit"):
        ss.align(numbers.scan(limit=5), numbers.scan(), on="part")


def test_a_key_of_several_columns_aligns_by_the_first_that_has_shards(events):
    scan = ss.open(events).scan()
    assert [group.key for group in ss.align(scan, scan, on=["bucket", "part"])] == list(range(10))
    assert len(ss.align(scan, scan, on=("id", "part"), right_on=("key", "part"))) == 10
    with pytest.raises(ss.SchemaError, match=r'"id".*"bucket"'):
        ss.align(scan, scan, on=["id", "bucket"])


def test_a_tuple_that_could_mean_two_columns_is_refused(events):
    scan = ss.open(events).scan()
    with pytest.raises(ss.ArgumentError, match=r'on=\["part", "id"\].*right_on="id"'):
        ss.align(scan, scan, on=("part", "id"))
