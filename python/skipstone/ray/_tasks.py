"""Skipstone's tasks inside Ray's read tasks."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import pyarrow as pa
from ray.data import DataContext, Datasource, ReadTask
from ray.data.block import BlockMetadata

from .. import _core
from .._arrow import as_one_batch, empty_table
from ..context import Context
from ..task import Task
from ._workers import cluster_cpus

_Item = TypeVar("_Item")

_USUAL_BLOCK_BYTES = 128 << 20
# Ray pays for each chunk of a block whenever it moves or slices it.
_SMALL_CHUNK_BYTES = 4 << 20
# Opening a file takes about as long as reading this many bytes.
_PIECE_COST = 16 << 10


@dataclass(frozen=True, slots=True)
class PackedTask:
    """A task in a small fraction of its memory, since the driver holds all of them."""

    data: bytes
    size: int
    cost: int  # In bytes that take as long to read.
    num_rows: int | None

    @classmethod
    def of(cls, task: Task) -> Self:
        cost = task.bytes + _PIECE_COST * task._core.num_pieces()
        return cls(zlib.compress(task._core.serialize(), 1), task.bytes, cost, task.num_rows)

    def unpack(self, context: Context) -> Task:
        return Task(_core.Task.deserialize(zlib.decompress(self.data), context._core), context)


class PlannedDatasource(Datasource):
    """Of tasks that are known beforehand, so that nothing is pushed down."""

    def __init__(self, tasks: list[ReadTask]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._tasks = tasks

    def estimate_inmemory_data_size(self) -> int | None:
        return None

    def get_read_tasks(
        self,
        parallelism: int,
        per_task_row_limit: int | None = None,
        data_context: DataContext | None = None,
    ) -> list[ReadTask]:
        return self._tasks


def block_bytes(data_context: DataContext) -> int:
    return data_context.target_max_block_size or _USUAL_BLOCK_BYTES


def gathered(
    items: Sequence[_Item], size: Callable[[_Item], int], data_context: DataContext
) -> list[list[_Item]]:
    """Runs of neighbours: two for each CPU, unless that makes them too large or too small.

    There is always one run, which may be empty.
    """
    share = sum(map(size, items)) / (2 * cluster_cpus())
    target = min(max(share, data_context.target_min_block_size), block_bytes(data_context))
    runs: list[list[_Item]] = [[]]
    filled = 0
    for item in items:
        if runs[-1] and filled + size(item) / 2 > target:
            runs.append([])
            filled = 0
        runs[-1].append(item)
        filled += size(item)
    return runs


def tables(tasks: Iterable[PackedTask], context: Context, most_bytes: int) -> Iterator[pa.Table]:
    """The tasks' rows, in tables of about `most_bytes`."""
    groups = _groups(_batches(tasks, context), _SMALL_CHUNK_BYTES)
    chunks = (chunk for group in groups for chunk in as_one_batch(group))
    return map(pa.Table.from_batches, _groups(chunks, most_bytes))


def _batches(tasks: Iterable[PackedTask], context: Context) -> Iterator[pa.RecordBatch]:
    for task in tasks:
        with task.unpack(context).to_batches() as run:
            yield from run


def _groups(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[list[pa.RecordBatch]]:
    """Neighbours of at most `size` bytes together, or a larger batch alone."""
    group: list[pa.RecordBatch] = []
    held = 0
    for batch in batches:
        more = batch.get_total_buffer_size()
        if group and held + more > size:
            yield group
            group, held = [], 0
        group.append(batch)
        held += more
    if group:
        yield group


def read_task(
    read: Callable[[], Iterable[pa.Table]],
    schema: pa.Schema,
    *,
    num_rows: int | None = None,
    size_bytes: int | None = None,
    row_limit: int | None = None,
) -> ReadTask:
    """Ray trusts `num_rows`, so it must be exact."""

    def blocks() -> Iterator[pa.Table]:
        empty = True
        for block in read():
            empty = False
            yield block
        if empty:  # Without a block, a result has no columns.
            yield empty_table(schema)

    metadata = BlockMetadata(
        num_rows=num_rows, size_bytes=size_bytes, input_files=None, exec_stats=None
    )
    return ReadTask(blocks, metadata, schema=schema, per_task_row_limit=row_limit)
