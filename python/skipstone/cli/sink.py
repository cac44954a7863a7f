"""Where output goes: standard output, or a file that appears only once it is complete."""

import os
import secrets
import stat
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from .._local_path import local_path
from ..errors import ArgumentError


class Sink:
    """The little of a file that our writers and pyarrow's need."""

    closed = False

    def __init__(
        self, file: BinaryIO, before_showing: Callable[[], None], *, header: bool, gzip: bool
    ) -> None:
        self.wants_header = header
        self._gzip = zlib.compressobj(wbits=16 + zlib.MAX_WBITS) if gzip else None
        self._file = file
        self._before_showing = before_showing
        self._abandoned = False
        self.is_terminal = file.isatty()
        # What goes into a pipe may well reach the screen through the program that reads it.
        self._may_show = not _is_regular(file)

    def write(self, data: bytes) -> int:
        self._send(self._gzip.compress(data) if self._gzip else data)
        return len(data)

    def finish(self) -> None:
        """Only after success: gzip's trailer says that the output is whole."""
        if self._gzip:
            self._send(self._gzip.flush())

    def _send(self, data: bytes) -> None:
        if data and not self._abandoned:
            if self._may_show:
                self._before_showing()
            self._file.write(data)
            self._file.flush()

    @contextmanager
    def abandoned_on_error(self) -> Iterator[None]:
        """Drops what a writer adds after an error: a footer would make part look like the whole."""
        try:
            yield
        except BaseException:
            self._abandoned = True
            raise


def _is_regular(file: BinaryIO) -> bool:
    try:
        return stat.S_ISREG(os.fstat(file.fileno()).st_mode)
    except OSError:
        return False


def _stat(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


@contextmanager
def destination(path: str | None, inputs: Iterable[str]) -> Iterator[BinaryIO]:
    """Opens `path`, or standard output for None. Refuses to replace any of `inputs`."""
    if path is None:
        yield sys.stdout.buffer
        return
    path = local_path(path)
    existing = _stat(path)
    if existing and not stat.S_ISREG(existing.st_mode):
        with open(path, "wb") as device:
            yield device
        return
    if existing and any(
        os.path.samestat(existing, found) for found in filter(None, map(_stat, inputs))
    ):
        raise ArgumentError(f"{path} is an input of this command; choose another --output")
    with _replacing(path, existing) as file:
        yield file


@contextmanager
def _replacing(path: str, existing: os.stat_result | None) -> Iterator[BinaryIO]:
    target = os.path.realpath(path)
    # Hidden, so that a table in the same directory does not list it.
    temporary = os.path.join(os.path.dirname(target), f".skipstone-{secrets.token_hex(8)}.tmp")
    try:
        with open(temporary, "xb") as file:
            if existing:
                os.fchmod(file.fileno(), stat.S_IMODE(existing.st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError) and error.errno and error.filename in (None, temporary):
            error.filename = path
        raise
