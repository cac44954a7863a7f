"""Turns the data and values that a write is given into what the extension takes."""

import contextlib
import datetime
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, TypeAlias

import pyarrow as pa

from . import _arguments, _core, _filter, _objects
from ._arrow import as_array, is_column
from .errors import SchemaError

Layout: TypeAlias = Literal["lookup", "compact"]

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def layout(value: Layout | None) -> _core.Layout | None:
    return None if value is None else _arguments.choice("layout", value, _core.Layout)


def options(commit_id: str | None, message: str | None) -> "_core._Write":
    # An empty variable must not turn the protection off.
    if commit_id == "":
        raise _arguments.refuse("commit_id", "a string that is not empty, or None", commit_id)
    return (
        b"" if commit_id is None else _arguments.text("commit_id", commit_id),
        b"" if message is None else _arguments.text("message", message),
        False,
    )


def moment(option: str, value: int | datetime.datetime) -> tuple[int, bool]:
    """A snapshot's id and False, or microseconds since 1970 and True."""
    if not isinstance(value, datetime.datetime):
        return _arguments.integer(option, value, least=0), False
    if value.utcoffset() is None:
        value = value.replace(tzinfo=datetime.UTC)
    return (value - _EPOCH) // datetime.timedelta(microseconds=1), True


def names(option: str, value: str | Iterable[str] | None) -> list[bytes]:
    if value is None:
        return []
    many = [value] if isinstance(value, str) or not isinstance(value, Iterable) else value
    return [_arguments.text(option, each) for each in many]


def micros(option: str, value: object) -> int:
    if not isinstance(value, datetime.timedelta):
        raise _arguments.refuse(option, "a datetime.timedelta", value)
    return max(-1, min(value // datetime.timedelta(microseconds=1), 2**62))


def literal(column: str, value: Any) -> "pa.Array[Any]":
    """An array of one value."""
    try:
        if is_column(value) or getattr(value, "ndim", 0) > 0:
            value = pa.array(value).to_pylist()
        if isinstance(value, list | tuple | Mapping):
            return as_array(_objects.to_array([value]))
        return _filter.from_values([value])
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        raise SchemaError(f'column "{column}": cannot use this value: {error}') from None


def _is_objects(column: Any) -> bool:
    return isinstance(column, list | tuple) or getattr(column, "dtype", None) == "object"


def _with_exact_times(table: pa.Table, columns: Iterable[Any]) -> pa.Table:
    for index, given in enumerate(columns):
        if _is_objects(given):
            name = table.field(index).name
            try:
                inferred = table.column(index)
                if (exact := _objects.corrected(inferred, given)) is not inferred:
                    table = table.set_column(index, name, exact)
            except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
                raise SchemaError(f'column "{name}": {error}') from None
    return table


def _as_reader(data: Any) -> pa.RecordBatchReader:
    pandas = sys.modules.get("pandas")
    try:
        if pandas and isinstance(data, pandas.DataFrame):
            # An index without a name only numbers the rows.
            named = any(name is not None for name in data.index.names)
            frame = data.reset_index() if named else data
            table = pa.Table.from_pandas(frame, preserve_index=False)
            data = _with_exact_times(table, (column for _, column in frame.items()))
        elif isinstance(data, Mapping):
            data = _with_exact_times(pa.table(dict(data)), data.values())
        if isinstance(data, pa.RecordBatchReader):
            return data
        if hasattr(data, "__arrow_c_stream__"):
            return pa.RecordBatchReader.from_stream(data)
    except SchemaError:
        raise
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        raise SchemaError(f"cannot make Arrow data of this: {error}") from None
    raise _arguments.refuse("data", "Arrow data, a data frame or a dict of columns", data)


@contextlib.contextmanager
def stream(data: Any) -> Iterator[pa.RecordBatchReader]:
    """Raises what the data's source raised, which crosses the engine only as text."""
    reader = _as_reader(data)
    raised: list[BaseException] = []

    def batches() -> Iterator[pa.RecordBatch]:
        try:
            yield from reader
        except (Exception, KeyboardInterrupt, SystemExit) as error:
            raised.append(error)
            raise

    try:
        yield pa.RecordBatchReader.from_batches(reader.schema, batches())
    except Exception:
        if raised:
            raise raised[0] from None
        raise
