"""The errors and the warning. The extension looks them up here by name."""

import logging
import warnings

from ._text import printable


class Error(Exception):
    """The base of all of Skipstone's errors."""


class ArgumentError(Error, ValueError):
    """An argument has a type or a value that it cannot have."""


class FilterError(Error, ValueError):
    """A filter does not parse, or does not fit the table."""


class QueryError(Error, ValueError):
    """A graph query does not parse, does not fit the graph, or fails on a value."""


class SchemaError(Error, ValueError):
    """A column is unknown, or a file's column does not fit the table's."""


class MissingExtraError(Error, ImportError):
    """An optional package, such as Ray, is not installed."""


class FileError(Error, OSError):
    """A file is missing, unreadable, corrupt or encrypted, or has changed under a handle."""


class RowIdError(Error, LookupError):
    """A row id names no row."""


class CatalogError(Error):
    """A lake's catalog cannot be reached or used, or lacks the table."""


class SnapshotExpired(Error, LookupError):
    """A snapshot that the call needs has been removed from the lake."""


class ConflictError(Error):
    """Another writer changed the table first. Nothing was written: refresh, and try again."""


class CancelledError(Error):
    """The call was stopped because the process is exiting. Ctrl-C raises KeyboardInterrupt."""


class SkipstoneWarning(UserWarning):
    """The answer is right, but may not be the one that was meant."""


def log(message: str) -> None:
    """Tells the logger "skipstone" of something that is in order, but costs time."""
    logging.getLogger("skipstone").info("%s", printable(message))


def warn(message: str) -> None:
    """Issues a warning from the line that called into the package."""
    warnings.warn(message, SkipstoneWarning, stacklevel=3)
