"""What a worker needs to run a part of the work: storage options and a context."""

import contextlib
import functools
import math
from collections.abc import Iterator
from typing import Any

import ray
from ray.exceptions import RayTaskError

from ..context import Context, StorageOptions, default_context
from ..errors import Error

_LEAST_MEMORY = 64 << 20
_READING_MEMORY_PER_CPU = 256 << 20


class WorkerStorage:
    """Storage options on their way to workers.

    They travel as an object of their own, so no task, lineage or message holds a secret.
    """

    def __init__(self, options: StorageOptions | None) -> None:
        self._ref: Any = None
        if options is not None:
            default_context().with_storage(options)  # Refuses bad ones on the driver.
            self._ref = ray.put(dict(options))

    def options(self) -> StorageOptions | None:
        options: StorageOptions | None = None if self._ref is None else ray.get(self._ref)
        return options

    def context(self) -> Context:
        """For the running task: as many threads as it has CPUs, and their share of the memory."""
        whole, threads = default_context(), _task_cpus()
        memory = max(whole.memory * min(threads, whole.threads) // whole.threads, _LEAST_MEMORY)
        return _sized_context(threads, memory).with_storage(self.options() or None)

    def reading_context(self) -> Context:
        """The same on every node, since the budget decides where batches and blocks end.

        Ray keeps the first blocks of a failed task, and takes only the others from its retry.
        """
        threads = _task_cpus()
        context = _sized_context(threads, threads * _READING_MEMORY_PER_CPU)
        return context.with_storage(self.options() or None)


def _task_cpus() -> int:
    runtime: Any = ray.get_runtime_context()
    cpus: float = runtime.get_assigned_resources().get("CPU", 1)
    return max(1, math.ceil(cpus))


@functools.cache
def _sized_context(threads: int, memory: int) -> Context:
    return Context(threads=threads, memory=memory)


def cluster_cpus() -> int:
    if not ray.is_initialized():
        ray.init()
    return max(1, int(ray.cluster_resources().get("CPU", 1)))


@contextlib.contextmanager
def own_errors() -> Iterator[None]:
    """Raises a worker's skipstone.Error as itself, so that it is caught as a local one is."""
    try:
        yield
    except RayTaskError as error:
        if isinstance(error.cause, Error):
            raise error.cause from None
        raise


def gather(calls: list[Any]) -> list[Any]:
    """The results of remote calls. If one fails, the others are cancelled."""
    try:
        with own_errors():
            return list(ray.get(calls))
    except BaseException:
        for call in calls:
            ray.cancel(call)
        raise
