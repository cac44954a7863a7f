"""The Spark type of each column."""

from typing import Any

import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from .._hosts import types

# Spark has no unsigned integers, and one form of everything else.
_STAND_INS: dict[Any, Any] = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
    pa.string_view(): pa.string(),
    pa.binary_view(): pa.binary(),
    pa.date64(): pa.date32(),
    pa.time32("s"): pa.time64("us"),
    pa.time32("ms"): pa.time64("us"),
}


def host_type(kind: Any) -> Any:
    if isinstance(kind, pa.BaseExtensionType):
        return host_type(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return host_type(kind.value_type)
    if pa.types.is_interval(kind):
        raise TypeError(kind)
    return _STAND_INS.get(kind, kind)


def spark_schema(schema: pa.Schema) -> StructType:
    """Every field is nullable, as in Spark's own file formats."""
    return from_arrow_schema(types.host_schema(schema, "Spark", host_type)).toNullable()


def arrow_schema(schema: StructType) -> pa.Schema:
    """Exactly what Spark demands of the batches."""
    return to_arrow_schema(schema, timezone="UTC")
