"""Building an index's segments on the workers."""

from typing import Any

import ray

from .. import _core
from ..context import StorageOptions
from ..table import Table
from ._workers import WorkerStorage, cluster_cpus, gather

# Each share makes at least one segment, and every cold query opens them all.
_SHARES_PER_CPU = 2


@ray.remote(scheduling_strategy="SPREAD")
def _cover(
    state: bytes, column: str, settings: dict[str, Any], part: slice, storage: WorkerStorage
) -> int:
    context = storage.context()
    table = Table(_core.Table.deserialize(state, context._core), context)
    return table.create_index(column, files=table.files[part], **settings)


def build_index(
    table: Table, column: str, settings: dict[str, Any], storage_options: StorageOptions | None
) -> int:
    storage = WorkerStorage(storage_options)
    pinned = table._pinned()
    # With no files, this checks the settings and defines the index.
    pinned.create_index(column, files=[], **settings)
    files = len(pinned.files)
    shares = min(files, _SHARES_PER_CPU * cluster_cpus())
    state = ray.put(pinned._core.serialize())
    parts = [slice(files * i // shares, files * (i + 1) // shares) for i in range(shares)]
    calls = [_cover.remote(state, column, settings, part, storage) for part in parts]
    covered = sum(gather(calls))
    # And this makes the handle look for the new segments.
    table.create_index(column, files=[], **settings)
    return int(covered)
