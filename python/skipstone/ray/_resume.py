"""Leaving out of a Dataset the rows that a failed write has in its finished files."""

import bisect
from collections.abc import Callable
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
import ray
from ray.data import Dataset

from ..errors import ArgumentError

Transform: TypeAlias = Callable[[Dataset], Dataset]


def _plain(keys: Any) -> Any:
    """As one array, of a type that Arrow can sort and that has room for all."""
    if isinstance(keys.type, pa.BaseExtensionType):
        keys = keys.cast(keys.type.storage_type)
    larger = {pa.string(): pa.large_string(), pa.binary(): pa.large_binary()}
    return keys.cast(larger.get(keys.type, keys.type)).combine_chunks()


def _are_among(keys: Any, kept: Any) -> Any:
    """`kept` is sorted, so that a block is held only against the part that it spans."""
    keys = _plain(keys).cast(kept.type)
    ends = pc.min_max(keys)
    if ends["min"].is_valid:
        first = bisect.bisect_left(
            kept, True, key=lambda k: pc.greater_equal(k, ends["min"]).as_py()
        )
        end = bisect.bisect_left(kept, True, key=lambda k: pc.greater(k, ends["max"]).as_py())
        kept = kept[first:end]
    return pc.is_in(keys, value_set=kept.filter(pc.is_in(kept, value_set=keys)))


def without_kept(dataset: Dataset, key: str, kept: "pa.ChunkedArray[Any]") -> Dataset:
    if len(kept) == 0:
        return dataset
    shared = ray.put(_plain(kept).sort())

    def count(block: Any) -> pa.Table:
        return pa.table({"rows": [_are_among(block[key], ray.get(shared)).true_count]})

    def rest(block: Any) -> Any:
        return block.filter(pc.invert(_are_among(block[key], ray.get(shared))))

    by_block: dict[str, Any] = {"batch_format": "pyarrow", "batch_size": None}
    counts = dataset.select_columns([key]).map_batches(count, **by_block)
    found = sum(row["rows"] for row in counts.take_all())
    # Otherwise a row would be left out for another's sake, or a stale one would land.
    if found != len(kept):
        raise ArgumentError(
            f"cannot resume: {len(kept):,} rows are written, but {found:,} of the Dataset have "
            f'their keys, so it has changed or repeats a value of "{key}"; start over with '
            "another commit_id"
        )
    return dataset.map_batches(rest, **by_block)
