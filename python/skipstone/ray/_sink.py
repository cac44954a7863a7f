"""A lake's table as a Ray Datasink."""

import contextlib
import itertools
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, cast

import pyarrow as pa
from ray.data import Dataset, Datasink
from ray.data.block import Block, BlockAccessor

from .. import _arguments, _core, _rows, _writing
from ..context import StorageOptions
from ..errors import ArgumentError
from ..reports import WriteResult
from ..table import Table
from ._resume import Transform, without_kept
from ._workers import WorkerStorage, own_errors


class SkipstoneDatasink(Datasink[tuple[int, list[bytes]]]):
    """Each attempt of a task writes new files. Ray returns one attempt's receipts for each task."""

    def __init__(self, instructions: bytes, min_rows: int | None, storage: WorkerStorage) -> None:
        self._instructions = instructions
        self._min_rows = min_rows
        self._storage = storage
        self.receipts: list[bytes] = []

    @property
    def min_rows_per_write(self) -> int | None:
        return self._min_rows

    def write(self, blocks: Iterable[Block], ctx: Any) -> tuple[int, list[bytes]]:
        context = self._storage.context()
        accessors = map(BlockAccessor.for_block, blocks)
        tables = (block.to_arrow() for block in accessors if block.num_rows() > 0)
        receipts = []
        # Ray infers each block's types from its own values.
        for schema, alike in itertools.groupby(tables, operator.attrgetter("schema")):
            batches = (batch for table in alike for batch in table.to_batches())
            with _rows.stream(pa.RecordBatchReader.from_batches(schema, batches)) as rows:
                receipt = _core.PendingAppend.write_files(self._instructions, rows, context._core)
            receipts.append(receipt)
        return ctx.task_idx, receipts

    def on_write_complete(self, write_result: Any) -> None:
        self.receipts = [each for _, some in sorted(write_result.write_returns) for each in some]


@dataclass(frozen=True)
class Job:
    """The arguments that `write()` and `overwrite()` share."""

    layout: _writing.Layout | None
    min_rows_per_task: int | None
    new_columns: _writing.NewColumns
    commit_id: str | None
    message: str | None
    resume_by: str | None
    transform: Transform | None
    storage_options: StorageOptions | None


def write_dataset(
    dataset: Dataset, table: Table, replaced: "_core._Filter | None", job: Job
) -> WriteResult:
    # Ray plans with the Dataset's own copy of the context, whatever the current one says.
    if dataset.context.checkpoint_config is not None:
        raise ArgumentError(
            "this Dataset has Ray's checkpointing turned on, so a resumed job would skip rows that "
            "were never committed; set dataset.context.checkpoint_config = None, and give "
            "commit_id and resume_by"
        )
    min_rows = job.min_rows_per_task
    if min_rows is not None:
        min_rows = _arguments.integer("min_rows_per_task", min_rows, least=1)
    storage = WorkerStorage(job.storage_options)
    how = _writing.layout(job.layout), _writing.options(job.commit_id, job.message, job.new_columns)
    if replaced is None:
        begun = _core.PendingAppend.begin(table._core, *how)
    else:
        begun = _core.PendingAppend.begin_overwrite(table._core, replaced, *how)
    with contextlib.closing(begun) as append, own_errors():
        if job.commit_id is not None and table.find_commit(job.commit_id) is not None:
            return WriteResult(**append.commit([]))
        if job.new_columns == "add":
            whole = dataset if job.transform is None else job.transform(dataset)
            for first in whole.limit(1).iter_batches(batch_format="pyarrow"):
                append.add_new_columns(cast(pa.Table, first).schema)
        if job.resume_by is not None:
            kept = append.resume(_arguments.text("resume_by", job.resume_by))
            dataset = without_kept(dataset, job.resume_by, kept.column(0))
        sink = SkipstoneDatasink(append.instructions(), min_rows, storage)
        (dataset if job.transform is None else job.transform(dataset)).write_datasink(sink)
        return WriteResult(**append.commit(sink.receipts))
