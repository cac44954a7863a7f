"""Vectors as Arrow's tensor type, the only one of which Ray makes a NumPy matrix."""

from typing import Any

import pyarrow as pa

from ..errors import SchemaError


def _is_vector(kind: Any) -> bool:
    return pa.types.is_fixed_size_list(kind) and (
        pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type)
    )


def as_tensors(block: pa.Table) -> pa.Table:
    for index, field in enumerate(block.schema):
        if not _is_vector(field.type):
            continue
        arrow: Any = pa
        kind = arrow.fixed_shape_tensor(field.type.value_type, [field.type.list_size])
        vectors: Any = block.column(index).cast(kind.storage_type)
        if any(chunk.flatten().null_count for chunk in vectors.chunks):
            raise SchemaError(
                f'a vector of the column "{field.name}" holds a null, which Ray would read as a '
                "number; give tensors=False"
            )
        block = block.set_column(index, field.with_type(kind), kind.wrap_array(vectors))
    return block
