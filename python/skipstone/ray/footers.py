"""Planning a scan while a pool of readers reads its footers. Nothing here needs Ray."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import Protocol, TypeVar

from .. import _arguments, _core
from ..context import Context, StorageOptions
from ..scan import Scan
from ..task import Task

_Kept = TypeVar("_Kept")


@dataclass(frozen=True, kw_only=True)
class FooterPool:
    """The settings of the actors that read footers. The driver reads those of a small table.

    Args:
        files_per_reader: One actor is started for this many of the files that pruning leaves, if
            that makes two or more. Default: 50,000 on a disk, and 4,000 in an object store.
        max_readers: There are also never more actors than the cluster has CPUs.
        result_batch_size: How many files' results an actor sends to the driver at a time.
        io_threads: Of each actor. Default: as for a `Context`.
    """

    files_per_reader: int | None = None
    max_readers: int = 32
    result_batch_size: int = 512
    io_threads: int | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                _arguments.integer(field.name, value, least=1, most=2**31 - 1)


class FooterReader:
    """Judges, sizes and coalesces row groups for one plan, on I/O threads of its own.

    It takes and gives only bytes. Each actor of the pool is one of these.
    """

    def __init__(
        self,
        instructions: bytes,
        pool: FooterPool,
        storage_options: StorageOptions | None = None,
    ) -> None:
        # No footer is read twice, so a cache would be of no use.
        self.context = Context(
            memory="16MiB", threads=1, io_threads=pool.io_threads, storage_options=storage_options
        )
        self._core = _core.FooterReader.make(instructions, self.context._core)
        self._batch_size = pool.result_batch_size

    def read(self, request: bytes) -> Iterator[bytes]:
        """The results for the request's files, `result_batch_size` files at a time."""
        self._core.start(request)
        while (result := self._core.next(self._batch_size)) is not None:
            yield result


class Readers(Protocol):
    """Carries requests to FooterReaders, and their results back."""

    pool: FooterPool

    def open(self, instructions: bytes, wanted: int) -> int:
        """Drops what is left of any plan, and returns how many readers there will be at most."""

    def has_room(self) -> bool: ...

    def send(self, request: bytes) -> None: ...

    def receive(self) -> bytes | None:
        """Waits for a result. None if a request has ended or is being retried, or there is none."""

    def close(self) -> None: ...


def plan_scan(
    scan: Scan,
    readers: Readers,
    keep: Callable[[Task], _Kept],
    *,
    task_bytes: int | None = None,
    least_tasks: int = 1,
) -> list[_Kept]:
    """What `keep` makes of each task. It gets them as they fill, so they need not all be held."""
    pool = readers.pool
    driver = _core.PlanDriver.make(
        scan._core, task_bytes, least_tasks, pool.files_per_reader, pool.max_readers
    )
    kept: list[_Kept] = []
    try:
        while step := driver.next(readers):
            restarted, tasks = step
            if restarted:
                kept.clear()
            kept += (keep(Task(task, scan._context)) for task in tasks)
    finally:
        readers.close()
    return kept
