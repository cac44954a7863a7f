"""Reading on an executor."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa
from pyspark import TaskContext

from ..context import Context
from ..task import Task

# An executor runs a Python process for each of its cores, and each has this budget.
_MEMORY = "512MiB"


def context(storage_options: Mapping[str, Any] | None) -> Context:
    """With the cores that Spark has given this task."""
    task = TaskContext.get()
    return _context(max(1, int(task.cpus())) if task else 1).with_storage(storage_options)


@functools.cache
def _context(threads: int) -> Context:
    return Context(memory=_MEMORY, threads=threads)


def batches(tasks: Iterable[Task], within: Context) -> Iterator[pa.RecordBatch]:
    for task in tasks:
        with task.to_batches(context=within) as run:
            yield from run
