"""A change feed as a Ray Datasource."""

import operator

import ray.data
from ray.data import DataContext, Dataset, ReadTask

from ..context import StorageOptions
from ..scan import Scan
from . import _tasks
from ._tasks import PackedTask
from ._workers import WorkerStorage


class SkipstoneChangesDatasource(_tasks.PlannedDatasource):
    """Ray names the operator after the class."""


def read_changes(feed: Scan, task_bytes: int | None, options: StorageOptions | None) -> Dataset:
    context, storage, schema = DataContext.get_current(), WorkerStorage(options), feed.schema
    block_bytes = _tasks.block_bytes(context)
    size = task_bytes or min(block_bytes, 16 << 20)
    packed = list(map(PackedTask.of, feed.plan(task_bytes=size)))
    if task_bytes is None:
        runs = _tasks.gathered(packed, operator.attrgetter("cost"), context)
    else:
        runs = [[task] for task in packed] or [[]]

    def task(run: list[PackedTask]) -> ReadTask:
        return _tasks.read_task(
            lambda: _tasks.tables(run, storage.reading_context(), block_bytes), schema
        )

    source = SkipstoneChangesDatasource(list(map(task, runs)))
    dataset: Dataset = ray.data.read_datasource(source, override_num_blocks=len(runs))
    dataset.context.execution_options.preserve_order = True
    return dataset
