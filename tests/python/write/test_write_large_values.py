"""Writes of values that are large, or that grow when they are decoded."""

import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from our_lake import rows, stored

MIB = 2**20

# In a process of its own, since Arrow's pool only tells its highest use ever.
PEAK = """
import sys, pyarrow as pa, skipstone as ss
lake = ss.Lake(sys.argv[1], create=True, context=ss.Context(memory="64MiB", threads=4))
text = "x" * 2**20
column = eval(sys.argv[2])
table = lake.create_table("t", {"a": column})
assert table.scan(columns=[]).count() == len(column)
print(pa.default_memory_pool().max_memory() + ss._core._allocated()[1])
"""


@pytest.mark.parametrize(
    "column",
    [
        "pa.DictionaryArray.from_arrays([0] * 200, [text])",
        "pa.RunEndEncodedArray.from_arrays([200], [text])",
        "pa.concat_arrays([pa.array([text], pa.string_view())] * 200)",
        "pa.ListViewArray.from_arrays([0] * 200, [1] * 200, [text])",
        "pa.StructArray.from_arrays([pa.DictionaryArray.from_arrays([0] * 200, [text])], 'b')",
    ],
)
def test_repeats_are_decoded_a_few_at_a_time(tmp_path, column):
    command = [sys.executable, "-c", PEAK, f"ducklake:sqlite:{tmp_path}/lake.db", column]
    env = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system"}
    peak = int(subprocess.run(command, env=env, check=True, capture_output=True).stdout)
    assert peak < 128 * MIB


@pytest.mark.parametrize("sort_by", [None, "size"])
def test_a_few_large_values_do_not_share_a_row_group(ours, lake, sort_by):
    sizes = [8 * MIB if sort_by and i % 10_000 == 0 else 1 for i in range(100_000)]
    if not sort_by:
        sizes[:10] = [8 * MIB] * 10
    table = ours.create_table("t", {"size": sizes, "b": [b"x" * n for n in sizes]}, sort_by=sort_by)
    (path,) = stored(lake)
    file = pq.ParquetFile(path)
    groups = [file.read_row_group(i)["size"].to_pylist() for i in range(file.num_row_groups)]
    assert max(map(sum, groups)) <= 33 * MIB
    assert [n for group in groups for n in group] == (sorted(sizes) if sort_by else sizes)
    assert table.scan("b = 'x'::BLOB").count() == 99_990


def test_seconds_keep_their_infinities(ours, lake):
    seconds = pa.array([2**63 - 1, 5, None, 1 - 2**63], pa.timestamp("s"))
    data = pa.table({"t": seconds, "l": pa.ListArray.from_arrays(range(5), seconds)})
    table = ours.create_table("t", data)
    table.compact(rewrite=True, layout="compact")
    found = table.scan(ordered=True).to_arrow()
    assert found["t"].combine_chunks().equals(seconds)
    assert found["l"].combine_chunks().flatten().equals(seconds)
    assert rows(table, "rowid") == [(0,), (1,), (2,), (3,)]
    assert table.scan("t = 'infinity'").count() == 1


def test_a_sorted_table_puts_nan_above_all_numbers(ours):
    numbers = [1.0, float("nan"), None, float("-inf"), 2.0]
    table = ours.create_table("t", {"x": numbers, "at": range(5)}, sort_by="x DESC")
    assert table.scan(ordered=True).to_arrow()["at"].to_pylist() == [1, 4, 0, 3, 2]
