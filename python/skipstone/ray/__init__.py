"""Reading, writing, indexing and joining tables on a Ray cluster. See docs/reference/ray.md.

Every function takes `storage_options`, which tell the workers how to reach an object store. By
default they use their own AWS variables. The driver uses the table's options.
"""

import datetime
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from .. import _arguments, _writing
from .._extras import require
from .._formula import Formula, Value
from .._group_join import How
from .._join_keys import Names
from ..context import StorageOptions
from ..reports import WriteResult
from ..scan import Scan
from ..table import Table
from ..task import Task
from .footers import FooterPool, FooterReader

if TYPE_CHECKING:
    from pyarrow import DataType
    from pyarrow.compute import Expression
    from ray.data import Dataset

__all__ = [
    "FooterPool",
    "FooterReader",
    "add_column",
    "changes",
    "create_index",
    "join",
    "overwrite",
    "plan",
    "read",
    "write",
]


def read(
    table: Table,
    where: "str | Expression | None" = None,
    *,
    params: Mapping[str, Any] | None = None,
    columns: Iterable[str] | None = None,
    limit: int | None = None,
    task_bytes: int | str | None = None,
    footers: FooterPool | None = None,
    tensors: bool = True,
    storage_options: StorageOptions | None = None,
) -> "Dataset":
    """A Ray Dataset of the rows that `table` sees now. It opens no file until it is executed.

    The Dataset's own `filter(expr=...)` and `select_columns()` are pushed down.

    Args:
        table: Its later writes and refreshes do not change the Dataset.
        where: As in `Table.scan()`, and so are `params`, `columns` and `limit`.
        task_bytes: One read task for each task of `Scan.plan()` with this size. Default: enough
            for every CPU, and none much above Ray's block size.
        footers: How the footers are read.
        tensors: Fixed-size lists of numbers come as tensors, so NumPy batches have a matrix.
    """
    require("ray.data", "ray")
    from ._source import read_table

    _check("table", table, Table)
    return read_table(
        table,
        where,
        params,
        columns,
        None if limit is None else _arguments.integer("limit", limit, least=0),
        _arguments.task_bytes(task_bytes),
        _pool(footers),
        _arguments.flag("tensors", tensors),
        storage_options,
    )


def plan(
    scan: Scan,
    *,
    task_bytes: int | str | None = None,
    footers: FooterPool | None = None,
    storage_options: StorageOptions | None = None,
) -> list[Task]:
    """The tasks of `scan.plan()`, with the footers of a large table read all over the cluster."""
    require("ray", "ray")
    from ._actors import ActorReaders
    from ._workers import WorkerStorage
    from .footers import plan_scan

    _check("scan", scan, Scan)
    readers = ActorReaders(_pool(footers), WorkerStorage(storage_options))
    return plan_scan(scan, readers, lambda task: task, task_bytes=_arguments.task_bytes(task_bytes))


def changes(
    table: Table,
    start: int | datetime.datetime,
    end: int | datetime.datetime | None = None,
    where: "str | Expression | None" = None,
    *,
    params: Mapping[str, Any] | None = None,
    columns: Iterable[str] | None = None,
    include_moved: bool = True,
    task_bytes: int | str | None = None,
    storage_options: StorageOptions | None = None,
) -> "Dataset":
    """A Ray Dataset of `Table.changes()`, in their order. `task_bytes` is as in `read()`."""
    require("ray.data", "ray")
    from ._changes import read_changes

    _check("table", table, Table)
    feed = table.changes(
        start, end, where, params=params, columns=columns, include_moved=include_moved
    )
    return read_changes(feed, _arguments.task_bytes(task_bytes), storage_options)


def write(
    dataset: "Dataset",
    table: Table,
    *,
    layout: _writing.Layout | None = None,
    min_rows_per_task: int | None = None,
    new_columns: _writing.NewColumns = "refuse",
    commit_id: str | None = None,
    message: str | None = None,
    resume_by: str | None = None,
    transform: "Callable[[Dataset], Dataset] | None" = None,
    storage_options: StorageOptions | None = None,
) -> WriteResult:
    """Appends a Dataset to a lake's table, as one snapshot or not at all.

    The workers write the files and need no catalog. A retried task adds no row twice. A Dataset
    with Ray's checkpointing turned on is refused.

    Args:
        dataset: Its columns match by name, as in `Table.append()`.
        table: It moves on to the new snapshot.
        layout: As in `Table.append()`.
        min_rows_per_task: Gathers small blocks, since each task writes files of its own.
        new_columns: "add" gives the table those of the first row, which is computed in advance.
        commit_id: If a write with this id has landed, the Dataset is not executed.
        message: The snapshot's commit message.
        resume_by: A column with another value in every row. After a failure the finished files
            stay, and a call with the same `commit_id` writes only the other rows.
        transform: Costly steps, such as a model's, which a resumed write runs only on those other
            rows. They must keep `resume_by`, and make at most one row of each.
    """
    _check("dataset", dataset, require("ray.data", "ray").Dataset)
    from ._sink import Job, write_dataset

    _check("table", table, Table)
    job = Job(
        layout,
        min_rows_per_task,
        new_columns,
        commit_id,
        message,
        resume_by,
        transform,
        storage_options,
    )
    return write_dataset(dataset, table, None, job)


def overwrite(
    dataset: "Dataset",
    table: Table,
    where: "str | Expression | None" = None,
    *,
    params: Mapping[str, Any] | None = None,
    layout: _writing.Layout | None = None,
    min_rows_per_task: int | None = None,
    new_columns: _writing.NewColumns = "refuse",
    commit_id: str | None = None,
    message: str | None = None,
    resume_by: str | None = None,
    transform: "Callable[[Dataset], Dataset] | None" = None,
    storage_options: StorageOptions | None = None,
) -> WriteResult:
    """Replaces the rows that match `where`, as `Table.overwrite()` does. Otherwise as `write()`."""
    _check("dataset", dataset, require("ray.data", "ray").Dataset)
    from ._sink import Job, write_dataset

    _check("table", table, Table)
    job = Job(
        layout,
        min_rows_per_task,
        new_columns,
        commit_id,
        message,
        resume_by,
        transform,
        storage_options,
    )
    return write_dataset(dataset, table, _writing.replaced(where, params), job)


def add_column(
    table: Table,
    name: str,
    type: "DataType | None" = None,
    *,
    value: Value,
    params: Mapping[str, Any] | None = None,
    columns: Iterable[str] | None = None,
    batch_size: int | None = None,
    tasks: int | None = None,
    remote_args: Mapping[str, Any] | None = None,
    commit_id: str | None = None,
    message: str | None = None,
    storage_options: StorageOptions | None = None,
) -> WriteResult:
    """As `Table.add_column()` with a `value`, which the workers compute. It is one snapshot.

    Args:
        tasks: How many share the table's row groups. Default: two for each CPU.
        remote_args: Ray's options for each of them, such as {"num_gpus": 1}.
    """
    require("ray", "ray")
    from ._column import compute_column

    _check("table", table, Table)
    if commit_id and table.find_commit(commit_id) is not None:
        return table.add_column(name, type, value=value, commit_id=commit_id)  # Does nothing.
    return compute_column(
        table,
        type,
        Formula(name, value, params, columns, batch_size),
        None if tasks is None else _arguments.integer("tasks", tasks, least=1),
        remote_args or {},
        _writing.options(commit_id, message),
        storage_options,
    )


def create_index(
    table: Table,
    column: str,
    *,
    kind: Literal["zonemap", "bloom"] = "zonemap",
    name: str | None = None,
    zone_rows: int | None = None,
    false_positive_rate: float | None = None,
    storage_options: StorageOptions | None = None,
) -> int:
    """As `Table.create_index()`, with the segments built on the workers."""
    require("ray", "ray")
    from ._index import build_index

    _check("table", table, Table)
    if kind not in ("zonemap", "bloom"):
        raise _arguments.refuse("kind", "'zonemap' or 'bloom'", kind)
    settings = {
        "kind": kind,
        "name": name,
        "zone_rows": zone_rows,
        "false_positive_rate": false_positive_rate,
    }
    return build_index(table, column, settings, storage_options)


def join(
    left: Table | Scan,
    right: Table | Scan,
    *,
    on: Names,
    right_on: Names | None = None,
    how: How = "inner",
    storage_options: StorageOptions | None = None,
) -> "Dataset":
    """Joins two tables shard by shard, with no shuffle. A worker holds one shard of each.

    Raises SchemaError, with the reason, unless `align()` can align them.

    Args:
        left: A table, or a scan of one whose columns include the key.
        right: Another.
        on: The key, as in `align()`: a column or a list of columns.
        right_on: The key's names on the right, if they differ.
        how: "inner", "left", "right", "full", "semi" or "anti".
    """
    require("ray.data", "ray")
    from ._join import join_scans

    scans = _scan("left", left), _scan("right", right)
    return join_scans(*scans, on, right_on, how, storage_options)


def _check(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise _arguments.refuse(name, f"a {kind.__name__}", value)


def _scan(name: str, side: Table | Scan) -> Scan:
    if not isinstance(side, Table | Scan):
        raise _arguments.refuse(name, "a Table or a Scan", side)
    return side.scan() if isinstance(side, Table) else side


def _pool(footers: FooterPool | None) -> FooterPool:
    if footers is None:
        return FooterPool()
    _check("footers", footers, FooterPool)
    return footers
