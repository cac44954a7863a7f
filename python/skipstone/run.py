"""One execution of a scan."""

from collections import deque
from contextlib import suppress
from typing import Any, Self

import pyarrow as pa

from . import _arrow, _core
from .errors import SchemaError
from .reports import Progress, Stats


class Run:
    """An iterator of record batches that reads ahead within the memory budget.

    It stops reading when it is closed or dropped. One thread at a time may read it, and any thread
    may ask for `stats` and `progress`.
    """

    def __init__(self, core: _core.Run) -> None:
        self._core = core

    @property
    def schema(self) -> pa.Schema:
        """The columns of each batch."""
        return _arrow.import_schema(self._core.schema())

    @property
    def stats(self) -> Stats:
        """What this run has read so far."""
        return Stats(**self._core.stats())

    @property
    def progress(self) -> Progress:
        """How many files are done, and how many rows they gave."""
        return Progress(**self._core.progress())

    def read_all(self) -> pa.Table:
        """The remaining rows. The memory budget does not limit them."""
        return self._core.read_all()

    def close(self) -> None:
        """Stops reading and gives the memory back. `stats` and `progress` remain."""
        self._core.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> pa.RecordBatch:
        capsules = self._core.next()
        if capsules is None:
            raise StopIteration
        return _arrow.import_batch(*capsules)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        """The remaining rows, for another library. Unlike a scan, a run can be read only once."""
        reader = pa.RecordBatchReader.from_batches(self.schema, self)
        return reader.__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        at = self.progress
        return f"<skipstone.Run: {at.rows:,} rows from {at.files_done:,}/{at.files_total:,} files>"


class SizedRun(Run):
    """A run in which every batch but the last has the same number of rows."""

    def __init__(self, core: _core.Run, batch_size: int) -> None:
        super().__init__(core)
        self._batch_size = batch_size
        self._held: deque[pa.RecordBatch] = deque()
        self._held_rows = 0

    def read_all(self) -> pa.Table:
        rest = super().read_all()
        held = self._take(self._held_rows)
        return pa.Table.from_batches([*held, *rest.to_batches()], rest.schema)

    def close(self) -> None:
        self._take(self._held_rows)
        super().close()

    def __next__(self) -> pa.RecordBatch:
        with suppress(StopIteration):
            while self._held_rows < self._batch_size:
                self._held.append(super().__next__())
                self._held_rows += self._held[-1].num_rows
        if not self._held_rows:
            raise StopIteration
        batch, *more = _arrow.as_one_batch(self._take(min(self._batch_size, self._held_rows)))
        if more:
            self.close()
            raise SchemaError(
                f"{self._batch_size:,} of these rows hold more text or dictionary entries than "
                "one batch can; give a smaller batch_size, or none"
            )
        return batch

    def _take(self, rows: int) -> list[pa.RecordBatch]:
        self._held_rows -= rows
        parts = []
        while rows:
            batch = self._held.popleft()
            if batch.num_rows > rows:
                self._held.appendleft(batch.slice(rows))
            parts.append(batch.slice(0, min(rows, batch.num_rows)))
            rows -= parts[-1].num_rows
        return parts
