"""One execution of a scan."""

from typing import Any, Self

import pyarrow as pa

from . import _arrow, _core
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
