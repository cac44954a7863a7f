"""Runs the engine's catalog SQL on a DuckDB file. The extension looks `Connection` up by name."""

import contextlib
import functools
import os
import threading
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _extras
from .errors import MissingExtraError

if TYPE_CHECKING:
    import duckdb

_SETTINGS: dict[str, Any] = {
    "threads": 1,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "arrow_large_buffer_size": True,
}

# One connection at a time, since a writer excludes even readers of the same process. A fork waits
# too: the child would inherit DuckDB's note that the file is open, and never see it closed.
_turn = threading.Lock()
os.register_at_fork(
    before=_turn.acquire, after_in_parent=_turn.release, after_in_child=_turn.release
)


@functools.lru_cache(maxsize=1)
def _engine(path: str) -> "duckdb.DuckDBPyConnection":
    """A DuckDB with nothing attached and no threads. Starting one takes longer than our queries."""
    import duckdb

    engine = duckdb.connect(config=_SETTINGS)
    engine.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")
    # A catalog is untrusted, and a view in it could read any file.
    files = [path + suffix for suffix in ("", ".wal", ".wal.checkpoint", ".wal.recovery")]
    engine.execute("SET allowed_paths = ?", [files])
    engine.execute("SET enable_external_access = false")
    return engine


class Connection:
    """Holds the file, and its lock, until `close()`."""

    def __init__(self, path: str, writable: bool) -> None:
        try:
            _extras.require("duckdb", "duckdb")
        except MissingExtraError as error:
            raise OSError(f"it is a DuckDB file, and {error}") from None
        import duckdb

        path = os.path.realpath(path)
        # ATTACH takes no parameters.
        literal = "'" + path.replace("'", "''") + "'"
        mode = "READ_WRITE" if writable else "READ_ONLY"
        with contextlib.ExitStack() as undo:
            undo.enter_context(_turn)
            engine = _engine(path)
            undo.callback(engine.execute, "DETACH DATABASE IF EXISTS lake_catalog")
            # Closing the cursor rolls back what was not committed.
            self._duckdb = undo.enter_context(engine.cursor())
            try:
                self._duckdb.execute(f"ATTACH {literal} AS lake_catalog (TYPE duckdb, {mode})")
            except duckdb.Error as error:
                raise OSError(_explain(str(error))) from None
            self._duckdb.execute("USE lake_catalog; SET enable_progress_bar = false")
            self._undo = undo.pop_all()

    def execute(self, statement: str, params: list[Any]) -> None:
        self._duckdb.execute(statement, params)

    def query(self, statement: str, params: list[Any]) -> pa.StructArray:
        import duckdb

        # DuckDB 2 warns of Arrow from a cursor, and 1.5 takes three times as long for a relation.
        if duckdb.__version__.startswith("1."):
            reader = self._duckdb.execute(statement, params).to_arrow_reader()
        else:
            reader = self._duckdb.sql(statement, params=params).to_arrow_reader()
        table = pa.RecordBatchReader.from_stream(reader).read_all()
        columns = [column.combine_chunks() for column in table.columns]
        return pa.StructArray.from_arrays(columns, names=table.column_names)

    def close(self) -> None:
        self._undo.close()


def _explain(message: str) -> str:
    if any(sign in message for sign in ("Could not set lock", "file handle conflict")):
        return (
            "it is locked, because a DuckDB file admits no one beside a writer; detach it there "
            "first. Working beside DuckDB takes a SQLite or PostgreSQL catalog, and the address "
            "of a SQLite file is ducklake:sqlite:FILE"
        )
    if "not a valid DuckDB database" in message:
        return "it is not a DuckDB file; if it is a SQLite file, write ducklake:sqlite:FILE"
    return message.partition("\n")[0]
