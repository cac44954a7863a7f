"""Writes that change a lake table's columns, name, partitioning or sorting."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from .. import _arguments, _core, _writing
from .._formula import Formula, Value
from .._rows import column_schema
from ..errors import ArgumentError
from ..reports import WriteResult
from .handle import Handle


class Alterations(Handle):
    def add_column(
        self,
        name: str,
        type: pa.DataType | None = None,
        *,
        default: Any = None,
        value: Value | None = None,
        params: Mapping[str, Any] | None = None,
        columns: Iterable[str] | None = None,
        batch_size: int | None = None,
        commit_id: str | None = None,
        message: str | None = None,
    ) -> WriteResult:
        """Adds a column. With a `value` it writes new files, and copies the other columns' pages.

        Args:
            name: It must be free.
            type: Default: that of the SQL in `value`.
            default: What existing rows, and new ones that lack the column, read as.
            value: For the existing rows, in place of a default: `ss.sql("price * quantity")`, or a
                function that takes a record batch and returns an array with a value for each row.
            params: The value of each `$name` in that SQL.
            columns: Those that the function gets. Default: every real column.
            batch_size: The most rows that the function gets at once.
        """
        write = _writing.options(commit_id, message)
        if value is None:
            if params or columns is not None or batch_size is not None:
                raise ArgumentError("params=, columns= and batch_size= need a value=")
            column, given = column_schema(name, type), _writing.literal(name, default)
            return WriteResult(**_core.add_column(self._core, column, given, write))
        if default is not None:
            raise ArgumentError("give default= or value=, not both")
        formula = Formula(name, value, params, columns, batch_size)
        with formula.encoded() as encoded:
            fields = _core.compute_column(self._core, formula.field(type), encoded, write)
        return WriteResult(**fields)

    def widen_column(
        self,
        name: str,
        type: pa.DataType,
        *,
        commit_id: str | None = None,
        message: str | None = None,
    ) -> WriteResult:
        """Gives a column numbers that hold more, or more struct fields.

        Fields that `type` leaves out stay, and existing rows have nulls in new ones. A type with
        more fractional digits rewrites the rows, and any other touches no data file.
        """
        write = _writing.options(commit_id, message)
        return WriteResult(**_core.widen_column(self._core, column_schema(name, type), write))

    def rename_column(
        self, name: str, new_name: str, *, commit_id: str | None = None, message: str | None = None
    ) -> WriteResult:
        """Renames a column, which keeps its values and its indexes."""
        names = _arguments.text("name", name), _arguments.text("new_name", new_name)
        write = _writing.options(commit_id, message)
        return WriteResult(**_core.rename_column(self._core, *names, write))

    def drop_column(
        self, name: str, *, commit_id: str | None = None, message: str | None = None
    ) -> WriteResult:
        """Drops a column. Earlier snapshots still have it."""
        write = _writing.options(commit_id, message)
        return WriteResult(**_core.drop_column(self._core, _arguments.text("name", name), write))

    def rename(
        self, new_name: str, *, commit_id: str | None = None, message: str | None = None
    ) -> WriteResult:
        """Renames the table within its schema. Earlier snapshots know it by its old name."""
        name, write = _arguments.text("new_name", new_name), _writing.options(commit_id, message)
        return WriteResult(**_core.rename_table(self._core, name, write))

    def set_partitioning(
        self, keys: str | Iterable[str], *, commit_id: str | None = None, message: str | None = None
    ) -> WriteResult:
        """Partitions later writes by `keys`, as `partition_by` does, or by nothing if it is [].

        Existing files stay as they are, unless a key is a bucket: then every row is written anew.
        """
        names, write = _writing.names("keys", keys), _writing.options(commit_id, message)
        return WriteResult(**_core.set_partitioning(self._core, names, write))

    def set_sorting(
        self, keys: str | Iterable[str], *, commit_id: str | None = None, message: str | None = None
    ) -> WriteResult:
        """Sorts later writes and compactions by `keys`, as `sort_by` does, or not if it is []."""
        names, write = _writing.names("keys", keys), _writing.options(commit_id, message)
        return WriteResult(**_core.set_sorting(self._core, names, write))
