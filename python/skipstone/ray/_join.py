"""A join of aligned shards as a Ray Datasource."""

from collections.abc import Iterator
from typing import TypeAlias

import pyarrow as pa
import ray.data
from ray.data import DataContext, Dataset, ReadTask

from .._arrow import empty_table
from .._group_join import GroupJoin, How
from .._join_keys import Names
from ..context import Context, StorageOptions
from ..scan import Scan
from ..shards import align
from . import _tasks
from ._tasks import PackedTask
from ._workers import WorkerStorage

_Shard: TypeAlias = tuple[list[PackedTask], list[PackedTask]]


class SkipstoneJoinDatasource(_tasks.PlannedDatasource):
    """Ray names the operator after the class."""


def _cost(shard: _Shard) -> int:
    return sum(task.cost for side in shard for task in side)


def _rows(tasks: list[PackedTask], schema: pa.Schema, context: Context) -> pa.Table:
    parts = [task.unpack(context).read() for task in tasks]
    return pa.concat_tables(parts) if parts else empty_table(schema)


def join_scans(
    left: Scan,
    right: Scan,
    on: Names,
    right_on: Names | None,
    how: How,
    storage_options: StorageOptions | None,
) -> Dataset:
    groups = align(left, right, on=on, right_on=right_on)
    left_schema, right_schema = left.schema, right.schema
    joiner = GroupJoin(left_schema, right_schema, on=on, right_on=right_on, how=how)
    storage = WorkerStorage(storage_options)
    shards = [
        (list(map(PackedTask.of, group.left)), list(map(PackedTask.of, group.right)))
        for group in groups
        if joiner.needs(bool(group.left), bool(group.right))
    ]

    def task(run: list[_Shard]) -> ReadTask:
        def read() -> Iterator[pa.Table]:
            context = storage.context()
            for ours, theirs in run:
                yield joiner.join(
                    _rows(ours, left_schema, context), _rows(theirs, right_schema, context)
                )

        return _tasks.read_task(read, joiner.schema)

    tasks = [task(run) for run in _tasks.gathered(shards, _cost, DataContext.get_current())]
    source = SkipstoneJoinDatasource(tasks)
    # Otherwise Ray cuts the blocks until there are hundreds.
    dataset: Dataset = ray.data.read_datasource(source, override_num_blocks=len(tasks))
    return dataset
