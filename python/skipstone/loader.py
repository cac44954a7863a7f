"""Shuffled batches for training."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from . import _arguments, _arrow, _core, _text, _torch
from .context import default_context
from .errors import ArgumentError
from .run import Run

_FIELDS = "version snapshot_id rows fingerprint batch_size shuffle seed world_size".split()  # noqa: SIM905


class Loader:
    """One rank's record batches of an epoch, from `Table.loader()`. Each loop over it is one pass.

    It keeps the snapshot that the table had. It pickles, and PyTorch's `DataLoader` takes it with
    `batch_size=None` and shares its batches among its workers.
    """

    def __init__(self, core: _core.Loader) -> None:
        self._core = core
        self._epoch = 0
        self._start = 0  # Where the next pass begins.
        self._batch = 0  # How far the last one has come.
        self._notice: _torch.Notice | None = None
        self._process = os.getpid()
        self._meet_torch()

    @property
    def schema(self) -> pa.Schema:
        """The columns of each batch."""
        return _arrow.import_schema(self._core.schema())

    def __len__(self) -> int:
        """The batches in a whole epoch, which are as many on every rank."""
        return self._core.num_batches()

    def set_epoch(self, epoch: int) -> None:
        """Chooses the order of the next pass. A loaded state holds if it is of this epoch."""
        number = _arguments.integer("epoch", epoch, least=0)
        if number != self._epoch:
            self._move_to(number, 0)

    def state_dict(self, *, batches_done: int | None = None) -> dict[str, Any]:
        """How far the epoch has come, as plain JSON. One rank's state serves all of them.

        Args:
            batches_done: How many of the epoch's batches have been used. Default: as many as this
                object has given. It is required once a `DataLoader`'s workers have given some.
        """
        notice = self._own_notice()
        if batches_done is None and notice and notice.workers_read.value:
            raise ArgumentError(
                "a DataLoader's workers are reading this epoch, and the loader cannot tell how far "
                "you are; count the batches, and call state_dict(batches_done=n)"
            )
        state: dict[str, Any] = dict(zip(_FIELDS, self._core.state(), strict=True))
        state["fingerprint"] = f"{state['fingerprint']:016x}"
        done = self._batch if batches_done is None else batches_done
        batch = _arguments.integer("batches_done", done, least=0, most=len(self))
        return {**state, "epoch": self._epoch, "batches_done": batch}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Has the next pass go on where `state` was taken, and in the snapshot that it names.

        Raises ArgumentError if the loader's options or its rows are not those of the state.
        """

        def number(key: str) -> int:
            return _arguments.integer(f"the state's {key}", state[key], least=0)

        try:
            epoch, batch = number("epoch"), number("batches_done")
            core = self._core.resume(
                number("version"),
                None if state["snapshot_id"] is None else number("snapshot_id"),
                number("rows"),
                int(state["fingerprint"], 16),
                number("batch_size"),
                _arguments.flag("the state's shuffle", state["shuffle"]),
                number("seed"),
                number("world_size"),
            )
        except ArgumentError:
            raise
        except (KeyError, TypeError, ValueError):
            raise _arguments.refuse("state", "what state_dict() returned", state) from None
        _arguments.integer("the state's batches_done", batch, least=0, most=core.num_batches())
        self._core = core
        self._move_to(epoch, batch)

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        worker = _torch.worker()
        if worker and self._notice and (state := self._notice.news()):
            self.load_state_dict(state)
        if self._notice:
            self._notice.workers_read.value = worker is not None
        offset, stride = worker or (0, 1)
        self._batch, self._start = self._start, 0
        return self._counted(
            Run(self._core.read(self._epoch, self._batch + offset, stride)), stride
        )

    def _counted(self, run: Run, stride: int) -> Iterator[pa.RecordBatch]:
        total = len(self)
        with run:
            for batch in run:
                self._batch = min(self._batch + stride, total)
                yield batch

    def _move_to(self, epoch: int, batch: int) -> None:
        self._epoch, self._start, self._batch = epoch, batch, batch
        if notice := self._own_notice():
            notice.workers_read.value = False
            notice.post(self.state_dict(batches_done=batch))

    def _own_notice(self) -> _torch.Notice | None:
        return self._notice if self._process == os.getpid() else None

    def _meet_torch(self) -> None:
        if _torch.register(Loader) and not self._own_notice() and _torch.can_have_workers():
            self._notice, self._process = _torch.Notice(), os.getpid()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # DataLoader's isinstance() asks for this, so PyTorch may be imported after this is made.
        self._meet_torch()
        return type(self)

    def __reduce__(self) -> tuple[Any, ...]:
        fields = {"_epoch": self._epoch, "_start": self._start, "_batch": self._batch}
        notice = self._notice and self._notice.if_spawning()
        shared = {"_notice": notice, "_process": self._process} if notice else {}
        return _unpickle, (self._core.serialize(),), {**fields, **shared}

    def __repr__(self) -> str:
        columns = _text.column_list(self.schema)
        return f"<skipstone.Loader of {len(self):,} batches in epoch {self._epoch}: {columns}>"


def _unpickle(data: bytes) -> Loader:
    return Loader(_core.Loader.deserialize(data, default_context()._core))
