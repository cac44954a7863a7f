"""Tables whose files each hold one key, and joins of them without a shuffle."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from . import _arguments, _core, _join_keys
from .errors import SchemaError
from .scan import Scan
from .task import Task


def _keys(fields: dict[str, Any]) -> list[Any]:
    keys: pa.Table = fields["keys"]
    return keys.column(0).to_pylist()


@dataclass(frozen=True)
class Shard:
    """The files of a table that hold one key."""

    key: Any
    """The column's value, or the bucket's number. None for the files that hold only nulls."""
    files: list[str]


@dataclass(frozen=True)
class Shards:
    """From `Table.shards()`. True if the table has them. Iterate it for each `Shard`, by key."""

    reason: str | None
    """Why the table has no shards."""
    buckets: int | None
    """How many buckets the values are hashed to. None if the keys are the values themselves."""
    shards: list[Shard]

    @classmethod
    def _from(cls, fields: dict[str, Any]) -> Self:
        shards = [Shard(*pair) for pair in zip(_keys(fields), fields["files"], strict=True)]
        return cls(fields["reason"] or None, fields["buckets"] or None, shards)

    def __bool__(self) -> bool:
        return self.reason is None

    def __iter__(self) -> Iterator[Shard]:
        return iter(self.shards)

    def __len__(self) -> int:
        return len(self.shards)


@dataclass(frozen=True)
class TaskGroup:
    """The tasks of both scans for one key, as in `Shard`. One side may have none."""

    key: Any
    left: list[Task]
    right: list[Task]


def align(
    left: Scan,
    right: Scan,
    *,
    on: _join_keys.Names,
    right_on: _join_keys.Names | None = None,
    task_bytes: int | None = None,
) -> list[TaskGroup]:
    """Cuts two scans into groups such that rows with equal `on` values are in the same group.

    Each group can then be joined alone. Raises SchemaError, with the reason, unless each file that
    the scans read holds one value or one bucket of a column of the key. The groups are by the first
    such column.

    Args:
        left: A scan without a limit or `order_by`.
        right: Another.
        on: The key: a column or a list of columns. A tuple of two is one column's names on the
            left and on the right, and is refused if both sides have both.
        right_on: The key's names on the right, if they differ.
        task_bytes: As in `Scan.plan()`.
    """
    for name, scan in (("left", left), ("right", right)):
        if not isinstance(scan, Scan):
            raise _arguments.refuse(name, "a Scan", scan)
    size = _arguments.task_bytes(task_bytes)
    reasons = []
    for names in zip(*_join_keys.resolve(left.schema, right.schema, on, right_on), strict=True):
        try:
            return _align(left, right, names, size)
        except SchemaError as error:
            reasons.append(str(error))
    raise SchemaError("; ".join(reasons))


def _align(left: Scan, right: Scan, names: tuple[str, str], size: int | None) -> list[TaskGroup]:
    left_name, right_name = (_arguments.text("on", name) for name in names)
    fields = _core.align(left._core, right._core, left_name, right_name, size)
    return [
        TaskGroup(
            key,
            [Task(task, left._context) for task in left_tasks],
            [Task(task, right._context) for task in right_tasks],
        )
        for key, left_tasks, right_tasks in zip(
            _keys(fields), fields["left"], fields["right"], strict=True
        )
    ]
