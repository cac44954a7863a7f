"""Arrow data as NumPy arrays, with each column of vectors as one matrix."""

from typing import Any

import pyarrow as pa

from . import _arguments
from ._arrow import as_array
from .errors import SchemaError


def to_numpy(data: Any) -> dict[str, Any]:
    """An array for each column of a record batch, an Arrow table or a scan.

    A column of fixed-size lists gets one more dimension for each of them. The arrays may share the
    data's memory, and are then read-only. Raises SchemaError for a vector that is or holds a null.
    """
    if not isinstance(data, pa.RecordBatch | pa.Table):
        if not hasattr(data, "__arrow_c_stream__"):
            raise _arguments.refuse("data", "a record batch, an Arrow table or a scan", data)
        data = data.to_arrow() if hasattr(data, "to_batches") else pa.table(data)
    return {
        name: _matrix(name, as_array(column))
        for name, column in zip(data.schema.names, data.columns, strict=True)
    }


def _matrix(name: str, values: Any) -> Any:
    shape = [len(values)]
    while pa.types.is_fixed_size_list(values.type) and not values.null_count:
        shape.append(values.type.list_size)
        values = values.flatten()
    if values.null_count and (len(shape) > 1 or pa.types.is_fixed_size_list(values.type)):
        raise SchemaError(f'column "{name}" has nulls, which a matrix cannot hold; filter them out')
    return values.to_numpy(zero_copy_only=False).reshape(shape)
