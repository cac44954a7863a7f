"""The threads, memory budget and caches that tables share."""

import atexit
import copy
from collections.abc import Mapping
from typing import TypeAlias

from . import _arguments, _core, _text
from .errors import ArgumentError
from .reports import Stats

# Daemon threads and abandoned runs may still be reading when the interpreter starts to go.
atexit.register(_core.shutdown)

StorageOptions: TypeAlias = Mapping[str, str | int | float | bool | None]

_MOST_THREADS = 2**31 - 1


class Context:
    """Owns threads, a memory budget, and the cache of footers, page indexes and dictionaries.

    Safe to share between threads and to use in a forked child. No thread starts before there is
    work for it.

    Args:
        memory: Bytes, or a size such as "2GiB". Default: a quarter of what the process may use.
        threads: For decoding. Default: one for each core that the process may use.
        io_threads: For footers and listings, and for all work on an object store. Default: four per
            core, and at least 8 on a disk or 64 on an object store.
        storage_options: How to reach an object store, such as {"region": "eu-west-1"}. What they
            leave out comes from the AWS variables and files.
    """

    def __init__(
        self,
        *,
        memory: int | str | None = None,
        threads: int | None = None,
        io_threads: int | None = None,
        storage_options: StorageOptions | None = None,
    ) -> None:
        self._core = _core.Context.make(
            0 if memory is None else _arguments.byte_count("memory", memory),
            _thread_count("threads", threads),
            _thread_count("io_threads", io_threads),
        )
        self._last_storage: tuple[dict[str, str], _core.Context] | None = None
        if storage_options is not None:
            self._core = self._core.with_storage(_option_texts(storage_options))

    def with_storage(self, storage_options: StorageOptions | None) -> "Context":
        """A context with the same threads, budget, caches and counters, but these options.

        None gives this context.
        """
        if storage_options is None:
            return self
        texts = _option_texts(storage_options)
        # The same options again, as for task after task, keep their connections.
        last = self._last_storage
        if last is None or last[0] != texts:
            last = self._last_storage = (texts, self._core.with_storage(texts))
        other = copy.copy(self)
        other._core = last[1]
        return other

    @property
    def memory(self) -> int:
        """The budget, in bytes."""
        return self._core.memory_bytes()

    @property
    def threads(self) -> int:
        """How many threads decode."""
        return self._core.threads()

    @property
    def io_threads(self) -> int:
        """How many threads read footers and listings."""
        return self._core.io_threads()

    @property
    def stats(self) -> Stats:
        """The totals of everything that ran in this context."""
        return Stats(**self._core.stats())

    @property
    def memory_in_use(self) -> int:
        """Bytes of the budget that caches and running scans hold now."""
        return self._core.memory_in_use()

    @property
    def peak_memory(self) -> int:
        """The most that `memory_in_use` has ever been."""
        return self._core.peak_memory()

    def clear_caches(self) -> None:
        """Forgets cached footers, page indexes and dictionaries."""
        self._core.clear_caches()

    def __repr__(self) -> str:
        return (
            f"Context(memory='{_text.size(self.memory)}', threads={self.threads}, "
            f"io_threads={self.io_threads})"
        )


def _option_texts(options: StorageOptions) -> dict[str, str]:
    """The messages show no value, since one may be a secret."""
    if not isinstance(options, Mapping):
        raise ArgumentError(f"storage_options must be a dict, not {type(options).__name__}")
    texts = {}
    for key, value in options.items():
        if not isinstance(key, str) or not isinstance(value, str | int | float | None):
            raise ArgumentError("storage_options must map names to strings, numbers or booleans")
        if value is not None:
            texts[key] = str(value).lower() if isinstance(value, bool) else str(value)
    return texts


def _thread_count(name: str, count: int | None) -> int:
    return 0 if count is None else _arguments.integer(name, count, least=1, most=_MOST_THREADS)


_default: list[Context] = []


def default_context() -> Context:
    """The context that is used wherever none is given, and by unpickled tables and tasks."""
    # Threads that race here agree on the first entry, without a lock that a fork could strand.
    if not _default:
        _default.append(Context())
    return _default[0]


def or_default(context: Context | None, storage_options: StorageOptions | None = None) -> Context:
    if context is None:
        context = default_context()
    if not isinstance(context, Context):
        raise _arguments.refuse("context", "a skipstone.Context", context)
    return context.with_storage(storage_options)
