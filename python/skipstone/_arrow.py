"""Brings Arrow data into the forms that the package uses."""

import sys
from collections.abc import Callable
from typing import Any, cast

import pyarrow as pa

# What pyarrow raises for Python objects that it cannot convert.
CONVERSION_ERRORS = (pa.ArrowException, ValueError, TypeError, OverflowError)
# The NumPy time units that Arrow lacks, and a finer one that it has.
_DATE_UNITS = {"Y": "D", "M": "D", "W": "D", "h": "s", "m": "s", "generic": "s"}


def _importer(cls: type) -> Any:
    # The public constructors reach the same function after slower checks of their argument.
    return cast(Any, cls)._import_from_c_capsule


import_schema: Callable[[object], pa.Schema] = _importer(pa.Schema)
import_batch: Callable[[object, object], pa.RecordBatch] = _importer(pa.RecordBatch)
import_stream: Callable[[object], pa.RecordBatchReader] = _importer(pa.RecordBatchReader)

# pa.json_(), which pyarrow 18 knows but has no function for.
_JSON_FIELD = pa.field("", pa.string(), metadata={"ARROW:extension:name": "arrow.json"})
JSON: pa.DataType = import_schema(cast(Any, pa.schema([_JSON_FIELD])).__arrow_c_schema__()).types[0]


def is_json_type(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.BaseExtensionType) and kind.extension_name == "arrow.json"


def is_column(value: object) -> bool:
    """Whether `value` offers Arrow data, as pyarrow arrays and pandas and Polars series do."""
    return hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__")


def as_array(column: Any) -> "pa.Array[Any]":
    """One plain array from anything for which is_column() holds."""
    array: Any = column
    if not isinstance(array, pa.Array):
        chunks = pa.chunked_array(column)
        array = chunks.combine_chunks() if chunks.num_chunks else pa.nulls(0, chunks.type)
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    return cast("pa.Array[Any]", array)


def mend_numpy(values: Any) -> Any:
    """pyarrow cuts NumPy's fixed-width texts at a NUL, and takes a unit such as 10s for 1s."""
    code = getattr(getattr(values, "dtype", None), "char", "")
    if code in ("M", "m"):
        unit = sys.modules["numpy"].datetime_data(values.dtype)[0]
        wanted = f"{code}8[{_DATE_UNITS.get(unit, unit) if code == 'M' else unit}]"
        return values if values.dtype == wanted else values.astype(wanted)
    kind = {"S": pa.binary(), "U": pa.string()}.get(code)
    return values if kind is None else pa.array(values.tolist(), kind)


def empty_table(schema: pa.Schema) -> pa.Table:
    """pyarrow's own ways to make an empty array fail on a nested extension type, such as JSON."""
    return pa.Table.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)


def as_table(data: Any) -> pa.Table | pa.RecordBatch | None:
    """The rows of Arrow data, a data frame, a table or a scan. None for anything else."""
    if isinstance(data, pa.Table | pa.RecordBatch):
        return data
    # Asks the class, since the labels of a pandas series are attributes too.
    kind = type(data)
    if not (hasattr(kind, "schema") or hasattr(kind, "columns")):
        return None
    if hasattr(kind, "to_arrow"):
        return cast(pa.Table, data.to_arrow())
    return pa.table(data) if is_column(data) else None


def as_one_batch(batches: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    """The batches joined, unless their dictionaries together outgrow the type of the indices."""
    if len(batches) <= 1:
        return batches
    try:
        return pa.Table.from_batches(batches).combine_chunks().to_batches()
    except pa.ArrowException:
        return batches
