"""SQL expressions where a call takes values or columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

from . import _arguments


@dataclass(frozen=True)
class Sql:
    """What `sql()` returns."""

    text: str


def sql(text: str) -> Sql:
    """A value for `update()` that is computed from each row, such as `ss.sql("visits + 1")`."""
    if not _arguments.text("the SQL", text).strip():
        raise _arguments.refuse("the SQL", "an expression", text)
    return Sql(text)


@dataclass(frozen=True)
class Selection:
    """Named columns, or all for None, and then computed ones. The command line asks for both."""

    names: Iterable[str] | None
    computed: Mapping[str, str | Sql]


_Computed: TypeAlias = Mapping[str, str | Sql]
Columns: TypeAlias = Iterable[str | _Computed] | _Computed | Selection | None


def encode_columns(columns: Columns) -> tuple[list[bytes] | None, list[list[bytes]]]:
    """The names of plain columns, and the name and the SQL of each computed one."""
    if isinstance(columns, Mapping):
        columns = Selection([], columns)
    elif isinstance(columns, list | tuple) and columns and isinstance(columns[-1], Mapping):
        columns = Selection(columns[:-1], columns[-1])
    if not isinstance(columns, Selection):
        return _arguments.column_names(cast(Any, columns)), []
    computed = [
        [
            _arguments.text("a column name", name),
            _arguments.text(f"the SQL for {name!r}", each.text if isinstance(each, Sql) else each),
        ]
        for name, each in columns.computed.items()
    ]
    return _arguments.column_names(columns.names), computed
