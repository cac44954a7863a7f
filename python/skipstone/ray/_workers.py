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
        runtime: Any = ray.get_runtime_context()
        cpus = runtime.get_assigned_resources().get("CPU", 1)
        return _sized_context(max(1, math.ceil(cpus))).with_storage(self.options() or None)


@functools.cache
def _sized_context(threads: int) -> Context:
    whole = default_context()
    memory = whole.memory * min(threads, whole.threads) // whole.threads
    return Context(threads=threads, memory=max(memory, _LEAST_MEMORY))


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
