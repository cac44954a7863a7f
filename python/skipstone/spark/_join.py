"""A join without a shuffle. A Python data source cannot tell Spark how its rows are partitioned."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from .. import _arguments
from .._group_join import GroupJoin, How
from .._hosts.source import conform
from .._join_keys import Names
from ..context import StorageOptions
from ..scan import Scan
from ..shards import TaskGroup, align
from . import _tasks, _types
from ._options import without_secrets


def join(
    spark: SparkSession,
    left: Scan,
    right: Scan,
    *,
    on: Names,
    right_on: Names | None = None,
    how: How = "inner",
    task_bytes: int | str = "128MiB",
    storage_options: StorageOptions | None = None,
) -> DataFrame:
    """Joins two scans shard by shard. Raises SchemaError, with the reason, if they do not align.

    Args:
        spark: The session.
        left: A scan whose columns include the key, without a limit or `order_by`.
        right: Another.
        on: The key, as in `align()`: a column or a list of columns.
        right_on: The key's names on the right, if they differ.
        how: "inner", "left", "right", "full", "semi" or "anti".
        task_bytes: Small shards share a Spark task, up to this size. A large one is not cut.
        storage_options: For the executors. Secrets are refused.
    """
    options = without_secrets(storage_options)
    size = _arguments.byte_count("task_bytes", task_bytes)
    groups = align(left, right, on=on, right_on=right_on, task_bytes=size)
    schemas = left.schema, right.schema
    joiner = GroupJoin(*schemas, on=on, right_on=right_on, how=how)
    bins = _pack([each for each in groups if joiner.needs(bool(each.left), bool(each.right))], size)
    result = _types.spark_schema(joiner.schema)

    def run(numbers: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        context, schema = _tasks.context(options), _types.arrow_schema(result)
        for number in (n.as_py() for batch in numbers for n in batch.column(0)):
            for group in bins[number]:
                sides = (
                    pa.Table.from_batches(_tasks.batches(tasks, context), side)
                    for tasks, side in zip((group.left, group.right), schemas, strict=True)
                )
                for batch in joiner.join(*sides).to_batches(max_chunksize=65_536):
                    yield conform(batch, schema)

    return spark.range(len(bins), numPartitions=max(len(bins), 1)).mapInArrow(run, result)


def _pack(groups: list[TaskGroup], size: int) -> list[list[TaskGroup]]:
    bins: list[list[TaskGroup]] = []
    room = 0
    for group in groups:
        needed = sum(task.bytes for task in group.left + group.right)
        if needed > room or not bins:
            bins.append([])
            room = size
        bins[-1].append(group)
        room -= needed
    return bins
