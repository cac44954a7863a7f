"""Arrow data as NumPy arrays, with each column of vectors as one matrix."""

import contextlib
from typing import Any

import pyarrow as pa

from . import _arguments
from ._arrow import as_array, as_table, is_column
from .errors import SchemaError


def to_numpy(data: Any) -> dict[str, Any]:
    """An array for each column of a record batch, an Arrow table, a table or a scan.

    A column of fixed-size lists gets one more dimension for each of them. The arrays may share the
    data's memory, and are then read-only. Raises SchemaError for a vector that is or holds a null.
    Integers with nulls become floats with NaN, and raise SchemaError if that could round one.
    """
    table = as_table(data)
    if table is None and is_column(data):
        with contextlib.suppress(pa.ArrowInvalid):  # It is one column, and not a stream of rows.
            table = pa.table(data)
    if table is None:
        raise _arguments.refuse("data", "a record batch, an Arrow table or a scan", data)
    return {
        name: _matrix(name, as_array(column))
        for name, column in zip(table.schema.names, table.columns, strict=True)
    }


def _matrix(name: str, values: Any) -> Any:
    shape = [len(values)]
    while pa.types.is_fixed_size_list(values.type) and not values.null_count:
        shape.append(values.type.list_size)
        values = values.flatten()
    if values.null_count and (len(shape) > 1 or pa.types.is_fixed_size_list(values.type)):
        raise SchemaError(f'column "{name}" has nulls, which a matrix cannot hold; filter them out')
    if _would_round(values):
        raise SchemaError(
            f'column "{name}" has nulls among integers too large for a float; filter them out, or '
            "replace them with coalesce()"
        )
    return values.to_numpy(zero_copy_only=False).reshape(shape)


def _would_round(values: Any) -> bool:
    if isinstance(values, pa.ExtensionArray):
        return _would_round(values.storage)
    if isinstance(values, pa.StructArray):
        return any(map(_would_round, values.flatten()))
    if pa.types.is_nested(values.type):
        return hasattr(values, "values") and _would_round(values.values)
    if not (pa.types.is_integer(values.type) and values.null_count):
        return False
    try:
        values.cast(pa.float64())
    except pa.ArrowInvalid:
        return True
    return False
