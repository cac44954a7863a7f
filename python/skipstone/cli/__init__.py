"""The `skipstone` command. This module turns whatever happens into a message and an exit code."""

import contextlib
import os
import re
import signal
import sys
import warnings
from collections.abc import Sequence

from .._text import printable
from ..errors import (
    ArgumentError,
    CatalogError,
    ConflictError,
    Error,
    FilterError,
    QueryError,
    RowIdError,
    SchemaError,
    SkipstoneWarning,
    SnapshotExpired,
)

# The first class that fits gives the code. app.py and docs/reference/cli.md list them for users.
_EXIT_CODES: list[tuple[type[Exception], int]] = [
    (ArgumentError, 2),
    (FilterError, 2),
    (QueryError, 2),
    (SchemaError, 2),
    (OSError, 3),
    (CatalogError, 3),
    (SnapshotExpired, 3),
    (RowIdError, 4),
    (ConflictError, 6),
    (Exception, 5),
]

_OPEN_LAKE_IN_PYTHON = "open it with Lake(address).table(name)"
_OPEN_LAKE_HERE = "give its address and a table's name, as in ducklake:lake.db events"


def main(args: Sequence[str] | None = None) -> int:
    """Runs one command, and returns its exit code."""
    # Unwinding removes a half-written output file, which the default action would leave.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        return _run(list(sys.argv[1:] if args is None else args))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except Exception as error:
        with contextlib.suppress(OSError):
            print(f"error: {_describe(error)}", file=sys.stderr)
        return next(code for kind, code in _EXIT_CODES if isinstance(error, kind))
    finally:
        _settle_stdout()


def _run(args: list[str]) -> int:
    # Imported here, so that Ctrl-C during the slow import of Typer is clean too.
    from .app import dispatch

    # Held back until the end, where they cannot break into a progress bar or a row.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", SkipstoneWarning)
        try:
            code = dispatch(args)
            sys.stdout.flush()
            return code
        finally:
            for warning in caught:
                print(f"warning: {printable(str(warning.message))}", file=sys.stderr)


def _describe(error: Exception) -> str:
    if isinstance(error, FilterError | QueryError):
        # These draw a pointer under the text.
        return "\n".join(map(printable, str(error).split("\n")))
    if isinstance(error, ArgumentError) and re.search(r"\n  .*\n +\^\Z", str(error)):
        return "\n".join(map(printable, str(error).rsplit("\n", 2)))  # So does a bad --order-by.
    if isinstance(error, SchemaError) and "table with union_by_name" in str(error):
        return printable(f"{error} (here: --union-by-name, --columns)")
    if isinstance(error, Error):
        return printable(str(error).replace(_OPEN_LAKE_IN_PYTHON, _OPEN_LAKE_HERE))
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        return printable(place + error.strerror)
    return printable(f"{type(error).__name__}: {error}")


def _settle_stdout() -> None:
    """Drops output that cannot be written, or Python would complain about it at exit."""
    try:
        sys.stdout.flush()
    except (OSError, KeyboardInterrupt):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
