"""A table as a Ray Datasource."""

import copy
import functools
import operator
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc
import ray.data
from ray.data import DataContext, Dataset, Datasource, ReadTask
from ray.data.block import BlockAccessor
from ray.data.expressions import Expr

from .. import _core, _expr, _filter
from .._arrow import empty_table
from .._hosts.source import scan_with, spelled
from ..context import StorageOptions, default_context
from ..errors import ArgumentError, SchemaError
from ..scan import Scan
from ..table import Table
from . import _predicate, _tasks
from ._actors import ActorReaders
from ._tasks import PackedTask
from ._tensors import as_tensors
from ._workers import WorkerStorage, cluster_cpus
from .footers import FooterPool, plan_scan

# A plan's tasks are cut this fine and then gathered, since only footers tell how much is read.
_TASKS_PER_CPU = 32


def _accessor(block: pa.Table) -> Any:
    return BlockAccessor.for_block(block)


class _Pinned:
    """One state of a table. Ray copies its plans, and may send one to another process."""

    def __init__(self, table: Table, storage: WorkerStorage) -> None:
        self.storage = storage
        self._table: Table | None = table
        self._bytes = b""

    @property
    def table(self) -> Table:
        if self._table is None:
            context = default_context().with_storage(self.storage.options())
            self._table = Table(_core.Table.deserialize(self._bytes, context._core), context)
            self._bytes = b""
        return self._table

    def __getstate__(self) -> dict[str, Any]:
        data = self._bytes if self._table is None else self._table._core.serialize()
        return {"storage": self.storage, "_table": None, "_bytes": data}

    def __deepcopy__(self, memo: object) -> Self:
        return self


@dataclass(frozen=True)
class _Query:
    """The caller's scan, and what Ray has pushed into it."""

    sql: bytes
    params: "dict[bytes, tuple[pa.Array[Any], bool]]"
    condition: _core.Expr | None
    spellings: dict[str, str]  # How each of the caller's columns was asked for.
    limit: int | None
    names: list[str] | None  # Those that Ray wants. None: all of the table's.
    tensors: bool
    starred: list[str] | None  # The caller's columns, if "*" is among them.
    residual: Expr | None = None  # Ray evaluates this on the rows that are read.

    def scan(self, table: Table, *, ordered: bool = False) -> Scan:
        names = self.names
        if names is not None and self.residual is not None:
            needed = _predicate.columns_of(self.residual) or set()
            names = names + sorted(needed - set(names))
        columns = None if names is None else [self.spellings[name] for name in names]
        if self.starred and names == list(self.spellings):
            columns = self.starred  # So that a file with further columns is refused.
        where = self.sql, self.params, self.condition
        return scan_with(table, where, columns, self.limit, ordered)

    def shown(self, schema: pa.Schema) -> pa.Schema:
        """The columns as Ray sees them."""
        return as_tensors(empty_table(schema)).schema if self.tensors else schema

    def narrowed(self, condition: _core.Expr) -> Self:
        both = condition if self.condition is None else _expr.call("and", self.condition, condition)
        return replace(self, condition=both)


class SkipstoneDatasource(Datasource):
    def __init__(
        self, pinned: _Pinned, query: _Query, task_bytes: int | None, footers: FooterPool
    ) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._pinned = pinned
        self._query = query
        self._schema = query.scan(pinned.table).schema
        self._task_bytes = task_bytes
        self._footers = footers

    def estimate_inmemory_data_size(self) -> int | None:
        return None

    def supports_projection_pushdown(self) -> bool:
        return True

    def get_projection_map(self) -> dict[str, str] | None:
        return None if self._query.names is None else {name: name for name in self._query.names}

    def apply_projection(self, projection_map: dict[str, str] | None) -> Self:
        if projection_map is None:
            return self
        # Ray drops its own operator, so the order and the check of the names fall to us.
        for name in projection_map:
            if name not in self._schema.names:
                raise SchemaError(f'the Dataset has no column "{name}"')
        narrower = copy.copy(self)
        narrower._query = replace(self._query, names=list(projection_map))
        narrower._schema = pa.schema([self._schema.field(name) for name in projection_map])
        return narrower

    def supports_predicate_pushdown(self) -> bool:
        return self._query.limit is None

    def apply_predicate(self, predicate_expr: Expr) -> Self:
        """Ray drops its own filter, unless this returns `self`."""
        names = _predicate.columns_of(predicate_expr)
        if names is None or not names <= set(self._schema.names):
            return self
        query = self._query
        for part in _predicate.conjuncts(predicate_expr):
            query = self._with_condition(query, part)
        narrower: Self = super().apply_predicate(predicate_expr)  # type: ignore[assignment]
        narrower._query = query
        return narrower

    def _with_condition(self, query: _Query, condition: Expr) -> _Query:
        view = self._pinned.table._core, self._schema, self._schema
        translated = _predicate.translate(condition, self._schema)
        ours, exact = _core.translate_host_filter(view, translated)
        if ours is not None:
            query = query.narrowed(ours)
        if exact:
            return query
        both = condition if query.residual is None else query.residual & condition
        return replace(query, residual=both)

    def get_read_tasks(
        self,
        parallelism: int,
        per_task_row_limit: int | None = None,
        data_context: DataContext | None = None,
    ) -> list[ReadTask]:
        if data_context is None:
            return self._previews(parallelism)
        query = self._query
        if per_task_row_limit is not None and query.residual is None:
            limits = (limit for limit in (per_task_row_limit, query.limit) if limit is not None)
            query = replace(query, limit=min(limits))
        runs = self._plan(query, data_context)
        return [self._read_task(run, per_task_row_limit, data_context) for run in runs]

    def _previews(self, parallelism: int) -> list[ReadTask]:
        """For the calls that Ray makes before it executes, often with nothing pushed down yet.

        It wants only the schema and the counts. Given fewer tasks than it asked for, it would later
        cut every block into pieces.
        """
        rows = None
        if self._query.residual is None:
            rows = _core.PlanDriver.known_count(self._query.scan(self._pinned.table)._core)

        def everything() -> Iterator[pa.Table]:
            for task in self.get_read_tasks(1, data_context=DataContext.get_current()):
                yield from task()

        schema = self._query.shown(self._schema)
        first = _tasks.read_task(everything, schema, num_rows=rows)
        return [first] + [_tasks.read_task(tuple, schema, num_rows=0)] * (parallelism - 1)

    def _plan(self, query: _Query, data_context: DataContext) -> list[list[PackedTask]]:
        ordered = bool(data_context.execution_options.preserve_order)
        plan = functools.partial(
            plan_scan,
            query.scan(self._pinned.table, ordered=ordered),
            ActorReaders(self._footers, self._pinned.storage),
            PackedTask.of,
        )
        if self._task_bytes is not None:
            return [[task] for task in plan(task_bytes=self._task_bytes)] or [[]]
        tasks = plan(
            task_bytes=_tasks.block_bytes(data_context), least_tasks=_TASKS_PER_CPU * cluster_cpus()
        )
        return _tasks.gathered(tasks, operator.attrgetter("cost"), data_context)

    def _read_task(
        self, tasks: list[PackedTask], row_limit: int | None, data_context: DataContext
    ) -> ReadTask:
        # The function must not hold `self`, and with it the table's list of files.
        storage, residual, names = self._pinned.storage, self._query.residual, self._query.names
        block_bytes, tensors = _tasks.block_bytes(data_context), self._query.tensors

        def read() -> Iterator[pa.Table]:
            for block in _tasks.tables(tasks, storage.reading_context(), block_bytes):
                if residual is not None:
                    block = _accessor(block).filter(residual)
                if tensors:
                    block = as_tensors(block)
                # Ray's own selection keeps the length of a block without columns.
                yield block if names is None else _accessor(block).select(names)

        counts = [task.num_rows for task in tasks if task.num_rows is not None]
        exact = residual is None and len(counts) == len(tasks)
        return _tasks.read_task(
            read,
            self._query.shown(self._schema),
            num_rows=sum(counts) if exact else None,
            size_bytes=sum(task.size for task in tasks),
            row_limit=row_limit,
        )


def read_table(
    table: Table,
    where: str | pc.Expression | None,
    params: Mapping[str, Any] | None,
    columns: Iterable[str] | None,
    limit: int | None,
    task_bytes: int | None,
    footers: FooterPool,
    tensors: bool,
    storage_options: StorageOptions | None,
) -> Dataset:
    sql, values, arrow = _filter.encode(where, params)
    asked = spelled(columns)
    table = table._pinned()
    names = table.scan(columns=asked).schema.names
    if not names or len(set(names)) < len(names):
        raise ArgumentError("a Dataset needs one or more columns, each with a name of its own")
    starred = asked if asked is not None and "*" in asked else None
    if starred:
        star = table.scan(columns=["*"]).schema.names
        asked = [name for each in starred for name in (star if each == "*" else [each])]
    query = _Query(
        sql,
        values,
        _core.Expr.opaque(arrow) if isinstance(arrow, bytes) else arrow,
        dict(zip(names, asked or names, strict=True)),
        limit,
        None if asked is None else names,
        tensors,
        starred,
    )
    pinned = _Pinned(table, WorkerStorage(storage_options))
    source = SkipstoneDatasource(pinned, query, task_bytes, footers)
    dataset: Dataset = ray.data.read_datasource(source)
    # Tasks whose counts are not exact may together give more rows.
    return dataset if limit is None else dataset.limit(limit)
