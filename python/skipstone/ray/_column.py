"""Computing a new column on the workers."""

import contextlib
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import ray

from .. import _core
from .._formula import Formula
from ..context import StorageOptions
from ..reports import WriteResult
from ..table import Table
from ._workers import WorkerStorage, cluster_cpus, gather

_PARTS_PER_CPU = 2


@ray.remote(scheduling_strategy="SPREAD")
def _write_part(
    instructions: bytes, formula: Formula, index: int, count: int, storage: WorkerStorage
) -> bytes:
    context = storage.context()
    with formula.encoded() as encoded:
        return _core.PendingColumn.write_files(instructions, encoded, index, count, context._core)


def compute_column(
    table: Table,
    type: pa.DataType | None,
    formula: Formula,
    tasks: int | None,
    remote_args: Mapping[str, Any],
    write: "_core._Write",
    storage_options: StorageOptions | None,
) -> WriteResult:
    storage = WorkerStorage(storage_options)
    with formula.encoded() as encoded:
        begun = _core.PendingColumn.begin(table._core, formula.field(type), encoded, write)
    with contextlib.closing(begun) as pending:
        count = tasks or _PARTS_PER_CPU * cluster_cpus()
        shared = ray.put(pending.instructions()), ray.put(formula)
        part = _write_part.options(**remote_args)
        receipts = gather([part.remote(*shared, index, count, storage) for index in range(count)])
        return WriteResult(**pending.commit(receipts))
