"""A part of a scan that can run in another process."""

import builtins
from typing import Any

import pyarrow as pa

from . import _arrow, _core, _text
from .context import Context, StorageOptions, default_context, or_default
from .reports import TaskPiece
from .run import Run


class Task:
    """A part of a scan, from `Scan.plan()`. It pickles, for any process of the same version."""

    def __init__(self, core: _core.Task, context: Context) -> None:
        self._core = core
        self._context = context

    @property
    def schema(self) -> pa.Schema:
        """The columns of the result."""
        return _arrow.import_schema(self._core.schema())

    @property
    def num_rows(self) -> int | None:
        """How many rows `read()` returns, or None if only reading can tell."""
        return self._core.num_rows()

    @property
    def bytes(self) -> int:
        """The uncompressed size of the columns that are read, before filtering."""
        return self._core.bytes()

    @property
    def pieces(self) -> list[TaskPiece]:
        """The row groups that are read."""
        return [TaskPiece(**fields) for fields in self._core.pieces()]

    def read(
        self, *, context: Context | None = None, storage_options: StorageOptions | None = None
    ) -> pa.Table:
        """The matching rows. By default it runs in the context that it was planned in.

        A pickled task holds no storage options: give them here, or set the AWS variables.
        """
        context = or_default(context or self._context, storage_options)
        return self._core.read(context._core)

    def to_batches(
        self, *, context: Context | None = None, storage_options: StorageOptions | None = None
    ) -> Run:
        """Like `read()`, but streamed within the memory budget."""
        context = or_default(context or self._context, storage_options)
        return Run(self._core.to_batches(context._core))

    def __reduce__(self) -> tuple[Any, tuple[builtins.bytes]]:
        return _unpickle, (self._core.serialize(),)

    def __repr__(self) -> str:
        rows = "" if self.num_rows is None else f", {_text.counted(self.num_rows, 'row')}"
        pieces = _text.counted(len(self.pieces), "piece")
        return f"<skipstone.Task: {pieces}, {_text.size(self.bytes)}{rows}>"


def _unpickle(data: bytes) -> Task:
    context = default_context()
    return Task(_core.Task.deserialize(data, context._core), context)
