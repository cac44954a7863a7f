"""Writes that change the rows of a lake's table."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Never

import pyarrow as pa

from .. import _arguments, _core, _filter, _other_words, _rows, _writing
from .._arguments import AnyPath
from ..expressions import Sql
from ..reports import WriteResult
from .handle import Handle

if TYPE_CHECKING:
    from pyarrow.compute import Expression


class Writes(Handle):
    def append(
        self,
        data: Any,
        *,
        layout: _writing.Layout | None = None,
        new_columns: _writing.NewColumns = "refuse",
        commit_id: str | None = None,
        message: str | None = None,
        **unknown: Never,
    ) -> WriteResult:
        """Adds rows to the newest snapshot of a lake's table, within the memory budget.

        Args:
            data: An Arrow table, batch or stream, a pandas or Polars frame, or a list or generator
                of those; a table or a scan; a dict of columns; or a list of dicts. Columns match by
                name, and a missing one takes its default. If any value would change as the table's
                type, all the data is refused.
            layout: "lookup" or "compact". Default: the table's.
            new_columns: "add" gives the table the columns and struct fields that it lacks.
        """
        _other_words.refuse_options("append", unknown)
        write = _writing.options(commit_id, message, new_columns)
        with _rows.stream(data, self._core) as rows:
            return WriteResult(**_core.append(self._core, rows, _writing.layout(layout), write))

    def overwrite(
        self,
        data: Any,
        where: "str | Expression | None" = None,
        *,
        params: Mapping[str, Any] | None = None,
        layout: _writing.Layout | None = None,
        new_columns: _writing.NewColumns = "refuse",
        commit_id: str | None = None,
        message: str | None = None,
    ) -> WriteResult:
        """Replaces the rows that match `where`, by default all, by `data`, in one snapshot.

        A row of `data` that does not match `where` is refused, so a repeat gives the same table.
        The new rows get new ids. Conflicts are as in `delete()`, and the rest as in `append()`.
        """
        old = _writing.replaced(where, params)
        write = _writing.options(commit_id, message, new_columns)
        with _rows.stream(data) as rows:
            fields = _core.overwrite(self._core, rows, old, _writing.layout(layout), write)
        return WriteResult(**fields)

    def restore(
        self, snapshot: int, *, commit_id: str | None = None, message: str | None = None
    ) -> WriteResult:
        """Makes a snapshot in which the table has the rows, row ids and columns of an earlier one.

        It undoes all that was committed since, whether this handle has seen it or not. A row whose
        old values come back counts as deleted and as inserted.
        """
        number = _arguments.integer("snapshot", snapshot, least=0)
        write = _writing.options(commit_id, message)
        return WriteResult(**_core.restore(self._core, number, write))

    def register_files(
        self,
        source: AnyPath | Iterable[AnyPath],
        *,
        commit_id: str | None = None,
        message: str | None = None,
    ) -> WriteResult:
        """Adds Parquet files where they are, after reading each once. They must never change.

        A file is refused while any of its rows are in the table, also after `compact()`.
        """
        write = _writing.options(commit_id, message)
        return WriteResult(**_core.register_files(self._core, _arguments.paths(source), write))

    def delete(
        self,
        where: "str | Expression",
        *,
        params: Mapping[str, Any] | None = None,
        commit_id: str | None = None,
        message: str | None = None,
    ) -> WriteResult:
        """Deletes the matching rows that this handle sees. For all of them, say "true".

        Raises ConflictError if another writer has since changed those rows, or written some that
        may match.
        """
        write = _writing.options(commit_id, message)
        return WriteResult(
            **_core.delete(self._core, _writing.required_filter(where, params), write)
        )

    def update(
        self,
        values: Mapping[str, Any],
        where: "str | Expression",
        *,
        params: Mapping[str, Any] | None = None,
        commit_id: str | None = None,
        message: str | None = None,
    ) -> WriteResult:
        """Gives new values to the matching rows, which keep their ids. Otherwise as `delete()`.

        A value is stored as it is, and a string is read as its column's type. `ss.sql("n + 1")`
        is computed from each row's old values, and may use `params`. An update that has only such
        values runs again on the newest snapshot in place of a conflict.
        """
        if not isinstance(values, Mapping):
            raise _arguments.refuse("values", "a dict of columns and values", values)
        assignments = [
            (_arguments.text("a column name", column), _new_value(column, value))
            for column, value in values.items()
        ]
        rows, write = _writing.required_filter(where, params), _writing.options(commit_id, message)
        return WriteResult(**_core.update(self._core, assignments, rows, write))

    def merge(
        self,
        data: Any,
        *,
        on: str | Iterable[str],
        when_matched: Literal["update", "delete", "ignore"] = "update",
        when_not_matched: Literal["insert", "ignore"] | None = None,
        condition: str | None = None,
        params: Mapping[str, Any] | None = None,
        new_columns: _writing.NewColumns = "refuse",
        commit_id: str | None = None,
        message: str | None = None,
    ) -> WriteResult:
        """Updates the rows whose key is in `data`, and inserts its other rows, within the budget.

        Updated rows keep their ids, and their values in the columns that `data` lacks. A row that
        has the new values already is left alone. Conflicts are as in `delete()`.

        Args:
            data: As in `append()`. A repeated or null key is an error.
            on: The key columns, or "rowid" to give values to the rows with those ids.
            when_matched: What happens to a row of the table whose key is in `data`.
            when_not_matched: What happens to the other rows of `data`. Default: "insert", or
                "ignore" if matched rows are deleted.
            condition: A matched row stays as it is unless this is true, as in
                "new.version > old.version".
            params: The value of each `$name` in `condition`.
            new_columns: As in `append()`.
        """
        if when_not_matched is None:
            when_not_matched = "ignore" if when_matched == "delete" else "insert"
        if condition is not None and not (isinstance(condition, str) and condition.strip()):
            raise _arguments.refuse("condition", "a SQL condition, or None", condition)
        with _rows.stream(data, self._core) as rows:
            fields = _core.merge(
                self._core,
                rows,
                _writing.names("on", on),
                _arguments.choice("when_matched", when_matched, _core.WhenMatched),
                _arguments.choice("when_not_matched", when_not_matched, _core.WhenNotMatched),
                _filter.encode(condition, params),
                _writing.options(commit_id, message, new_columns),
            )
        return WriteResult(**fields)

    def find_commit(self, commit_id: str) -> int | None:
        """The snapshot in which a write with this id landed, if one has. It may have expired."""
        return _core.find_commit(self._core, _arguments.text("commit_id", commit_id))


def _new_value(column: str, value: Any) -> "bytes | pa.Array[Any]":
    if isinstance(value, Sql):
        return _arguments.text("the SQL", value.text)
    return _writing.literal(column, value)
