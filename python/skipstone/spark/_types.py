"""The Spark type of each column."""

import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from .._core import Host
from .._hosts.source import host_schema


def spark_schema(schema: pa.Schema) -> StructType:
    """Every field is nullable, as in Spark's own file formats."""
    return from_arrow_schema(host_schema(schema, Host.spark)).toNullable()


def arrow_schema(schema: StructType) -> pa.Schema:
    """Exactly what Spark demands of the batches."""
    return to_arrow_schema(schema, timezone="UTC")
