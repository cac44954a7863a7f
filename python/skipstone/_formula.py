"""What a computed column is asked for, in the form that the extension takes."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import pyarrow as pa

from . import _arguments, _arrow, _core, _filter, _rows
from .errors import ArgumentError
from .expressions import Sql

Value: TypeAlias = Sql | Callable[[pa.RecordBatch], Any]


@dataclass(frozen=True)
class Formula:
    """It pickles if its function does."""

    name: str
    value: Value
    params: Mapping[str, Any] | None
    columns: Iterable[str] | None
    batch_size: int | None

    def __post_init__(self) -> None:
        if isinstance(self.columns, Iterator):  # They are asked for more than once.
            object.__setattr__(self, "columns", list(self.columns))

    def field(self, type: pa.DataType | None) -> pa.Schema:
        """The new column, with the null type where the SQL is to decide."""
        if type is None and not isinstance(self.value, Sql):
            self._check_function()
            raise ArgumentError("a function's column needs a type=, such as pa.float32()")
        return _rows.column_schema(self.name, pa.null() if type is None else type)

    def _check_function(self) -> None:
        if not callable(self.value):
            wanted = "ss.sql(...) or a function of a record batch"
            raise _arguments.refuse("value", wanted, self.value)

    @contextlib.contextmanager
    def encoded(self) -> Iterator["_core._Formula"]:
        """Raises what the function raised."""
        value = self.value
        if isinstance(value, Sql):
            if self.columns is not None or self.batch_size is not None:
                raise ArgumentError("columns= and batch_size= are for a function, and not for SQL")
            yield _filter.encode(value.text, self.params), None, None, None
            return
        self._check_function()
        if self.params:
            raise ArgumentError("params= is for SQL, and not for a function")
        size = self.batch_size
        size = None if size is None else _arguments.integer("batch_size", size, least=1)
        with _rows.reraising() as raised:

            def call(capsules: tuple[object, object]) -> Any:
                with raised.noted():
                    return _rows.column(self.name, value(_arrow.import_batch(*capsules)))

            yield _filter.encode(None, None), call, _arguments.column_names(self.columns), size
