"""Turns the rows that a write is given, in any of the forms that it takes, into Arrow data."""

import contextlib
import itertools
import reprlib
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Set, ValuesView
from datetime import date
from numbers import Number
from typing import Any, cast

import pyarrow as pa

from . import _arguments, _core, _objects
from ._arrow import CONVERSION_ERRORS, as_array, import_schema, is_column, mend_numpy
from ._table.handle import Handle
from .errors import SchemaError

# Tells the engine that a column's doubles were Python's floats, which have no narrower type.
_UNTYPED_FLOATS = {b"skipstone.untyped_floats": b"true"}
_END = object()
# pyarrow would make a column of their characters, bytes or keys.
_ONE_VALUE = (str, bytes, bytearray, Mapping)


def column_schema(name: str, type: pa.DataType | None) -> pa.Schema:
    if not isinstance(type, pa.DataType):
        raise _arguments.refuse("type", "a pyarrow.DataType", type)
    return pa.schema([(_arguments.text("name", name).decode(errors="replace"), type)])


def _prepared(name: str, given: Any) -> Any:
    """An array of two or more dimensions as fixed-size lists, and loose objects as a list."""
    if (polars := sys.modules.get("polars")) and isinstance(given, polars.Series):
        _refuse_polars_objects({name: given.dtype})
    if isinstance(given, Iterator | Set | ValuesView | deque) and not is_column(given):
        return list(given)
    if is_column(given) or getattr(given, "ndim", 0) < 1 or not hasattr(given, "__array__"):
        return given
    matrix = given if hasattr(given, "mask") else given.__array__()
    if matrix.ndim == 1:
        return mend_numpy(matrix)
    if 0 in matrix.shape[1:]:
        raise ValueError(f"an array of the shape {matrix.shape} holds no vectors")
    values: Any = pa.array(mend_numpy(matrix.reshape(-1)))
    for size in reversed(matrix.shape[1:]):
        values = pa.FixedSizeListArray.from_arrays(values, size)
    return values


def _refuse_polars_objects(types: Mapping[str, Any]) -> None:
    """Polars would hand over the objects' addresses."""
    for name, kind in types.items():
        if kind == sys.modules["polars"].Object:
            raise SchemaError(f'column "{name}" holds Python objects; convert them to values')


def _refuse_periods(fields: Iterable["pa.Field[Any]"]) -> None:
    """They would be stored as counts since 1970, without their unit."""
    for field in fields:
        if getattr(field.type, "extension_name", "") == "pandas.period":
            raise SchemaError(f'column "{field.name}" holds periods; use .dt.to_timestamp()')


def _column_of_dict(name: str, given: Any) -> Any:
    values = _prepared(name, given)
    if isinstance(values, (*_ONE_VALUE, Number, date)):
        raise SchemaError(
            f'column "{name}" must be a list of values, not {reprlib.repr(given)}; a dict holds '
            "columns, so put a single row in a list"
        )
    return values


def column(name: str, given: Any) -> "pa.Array[Any]":
    """One array of a column's values."""
    try:
        values = _prepared(name, given)
        if isinstance(values, _ONE_VALUE):
            raise TypeError(f"a {type(values).__name__} is not a column")
        array = as_array(values if is_column(values) else _objects.to_array(values))
    except SchemaError:
        raise
    except CONVERSION_ERRORS as error:
        raise SchemaError(f'column "{name}": cannot use these values: {error}') from None
    _refuse_periods([pa.field(name, array.type)])
    return array


def _is_objects(column: Any) -> bool:
    return isinstance(column, list | tuple) or getattr(column, "dtype", None) == "object"


def _with_objects_mended(table: pa.Table, columns: Iterable[Any]) -> pa.Table:
    for index, given in enumerate(columns):
        if not _is_objects(given):
            continue
        name = table.field(index).name
        try:
            exact = _objects.corrected(table.column(index), given)
        except CONVERSION_ERRORS as error:
            raise SchemaError(f'column "{name}": {error}') from None
        first = next((value for value in given if value is not None), None)
        is_typed = hasattr(first, "dtype") or isinstance(first, pa.Scalar | pa.Array)
        field = pa.field(name, exact.type, metadata=None if is_typed else _UNTYPED_FLOATS)
        table = table.set_column(index, field, exact)
    return table


def _columns_of(rows: Any) -> dict[str, list[Any]]:
    """pyarrow's own way would leave out the keys that the first row lacks."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def _with_its_index(frame: Any) -> Any:
    """Integers without a name only number the rows. Any other index is data."""
    index = frame.index
    if any(name is not None for name in index.names):
        return frame.reset_index()
    levels = (index.get_level_values(level) for level in range(index.nlevels))
    if len(index) and any(level.inferred_type != "integer" for level in levels):
        raise SchemaError(
            "the data frame's index holds values but has no name; store it as a column with "
            'rename_axis("NAME"), or leave it out with reset_index(drop=True)'
        )
    return frame


def _lazy_reader(frame: Any) -> pa.RecordBatchReader:
    schema = pa.table(frame.clear().collect()).schema
    batches = (batch for part in frame.collect_batches() for batch in pa.table(part).to_batches())
    return pa.RecordBatchReader.from_batches(schema, batches)


def _part_reader(part: Any) -> pa.RecordBatchReader:
    # A dict could be a row or columns.
    if not hasattr(part, "__arrow_c_stream__"):
        wanted = "Arrow data or a data frame, unless the data is a list of dicts"
        raise _arguments.refuse("each part of the data", wanted, part)
    return _as_reader(part)


def _like_the_first(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Converts no value, since only the engine knows which conversions keep it."""
    if sorted(batch.schema.names) != sorted(schema.names):
        raise SchemaError(
            f"a part of the data has the columns {batch.schema.names}, and the first {schema.names}"
        )
    if batch.schema.names != schema.names:
        batch = batch.select(schema.names)
    columns = []
    for values, field in zip(batch.columns, schema, strict=True):
        if values.type != field.type and values.null_count < len(values):
            raise SchemaError(
                f'column "{field.name}" is {values.type} in a part of the data, and {field.type} '
                "in the first; give all parts the same types"
            )
        columns.append(values if values.type == field.type else pa.nulls(len(values), field.type))
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def _parts_reader(parts: Iterator[Any], table: _core.Table | None) -> pa.RecordBatchReader:
    """Holds one part at a time. With no part at all, only `table` can tell the columns."""
    first = next(parts, _END)
    if first is _END:
        if table is None:
            raise SchemaError("the data is empty, so it has no columns; give an empty Arrow table")
        return pa.RecordBatchReader.from_batches(import_schema(table.schema()), [])
    head = _part_reader(first)
    # What the first part says of its nulls and its floats need not hold for the others.
    schema = pa.schema([(field.name, field.type) for field in head.schema])
    readers = itertools.chain([head], map(_part_reader, parts))
    batches = (_like_the_first(batch, schema) for reader in readers for batch in reader)
    return pa.RecordBatchReader.from_batches(schema, batches)


def _as_reader(data: Any, table: _core.Table | None = None) -> pa.RecordBatchReader:
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    is_list = isinstance(data, list | tuple)
    if is_list and data and all(isinstance(row, Mapping) for row in data):
        data = _columns_of(data)
    elif is_list or (isinstance(data, Iterator) and not is_column(data)):
        return _parts_reader(iter(data), table)
    elif isinstance(data, Handle):
        data = cast(Any, data).scan(ordered=True)
    elif polars and isinstance(data, polars.DataFrame | polars.LazyFrame):
        _refuse_polars_objects(data.collect_schema())
        if isinstance(data, polars.LazyFrame):
            return _lazy_reader(data)
    try:
        if pandas and isinstance(data, pandas.DataFrame):
            frame = _with_its_index(data)
            inferred = pa.Table.from_pandas(frame, preserve_index=False)
            data = _with_objects_mended(inferred, (column for _, column in frame.items()))
        elif isinstance(data, Mapping):
            columns = {name: _column_of_dict(name, given) for name, given in data.items()}
            data = _with_objects_mended(pa.table(columns), columns.values())
        if isinstance(data, pa.RecordBatchReader):
            return data
        if hasattr(data, "__arrow_c_stream__"):
            return pa.RecordBatchReader.from_stream(data)
    except SchemaError:
        raise
    except CONVERSION_ERRORS as error:
        raise SchemaError(f"cannot make Arrow data of this: {error}") from None
    wanted = "Arrow data, a data frame, an iterator of those, a dict of columns or a list of dicts"
    raise _arguments.refuse("data", wanted, data)


class Raised(list[BaseException]):
    @contextlib.contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except (Exception, KeyboardInterrupt, SystemExit) as error:
            self.append(error)
            raise


@contextlib.contextmanager
def reraising() -> Iterator[Raised]:
    """Raises what a callback noted in place of the engine's error, which has only its text."""
    raised = Raised()
    try:
        yield raised
    except Exception:
        if raised:
            raise raised[0] from None
        raise


@contextlib.contextmanager
def stream(data: Any, table: _core.Table | None = None) -> Iterator[pa.RecordBatchReader]:
    """Raises what the data's source raised. With a `table`, an empty list is no rows of it."""
    reader = _as_reader(data, table)
    _refuse_periods(reader.schema)
    with reraising() as raised:

        def batches() -> Iterator[pa.RecordBatch]:
            with raised.noted():
                yield from reader

        yield pa.RecordBatchReader.from_batches(reader.schema, batches())
