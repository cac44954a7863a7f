"""Gives a table's columns the Arrow types that a host can take."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from .. import _text
from ..errors import SchemaError

# Gives the type in which a host takes one that is not nested, or raises TypeError(type).
Rule = Callable[[Any], Any]


def host_schema(schema: pa.Schema, host: str, rule: Rule) -> pa.Schema:
    fields = []
    for field in schema:
        try:
            fields.append(_host_field(field, rule))
        except TypeError as error:
            raise SchemaError(
                f'{host} has no type for the {error} in column "{_text.printable(field.name)}"; '
                "leave it out of `columns`"
            ) from None
    return pa.schema(fields)


def _host_field(field: Any, rule: Rule) -> Any:
    kind = field.type
    if pa.types.is_struct(kind):
        kind = pa.struct([_host_field(child, rule) for child in kind])
    elif pa.types.is_map(kind):
        kind = pa.map_(_host_field(kind.key_field, rule), _host_field(kind.item_field, rule))
    elif pa.types.is_fixed_size_list(kind):
        kind = pa.list_(_host_field(kind.value_field, rule), kind.list_size)
    elif hasattr(kind, "value_field"):
        item = _host_field(kind.value_field, rule)
        kind = kind if item == kind.value_field else pa.large_list(item)
    elif pa.types.is_decimal(kind):
        # No host has more than 38 digits, and each knows that width best.
        if kind.precision > 38:
            raise TypeError(kind)
        kind = pa.decimal128(kind.precision, kind.scale)
    else:
        kind = rule(kind)
    return field.with_type(kind)


def conform(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Casts by position. Only nanoseconds may be lost, by rounding towards zero."""
    columns = [
        _cast(column, field) for column, field in zip(batch.columns, list(schema), strict=True)
    ]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def _cast(column: Any, field: Any) -> Any:
    if column.type == field.type:
        return column
    import pyarrow.compute as pc  # Slow to import, and seldom needed.

    try:
        return column.cast(options=pc.CastOptions(field.type, allow_time_truncate=True))
    except pa.ArrowException as error:
        name = _text.printable(field.name)
        raise SchemaError(f'column "{name}" cannot be given as {field.type}: {error}') from None
