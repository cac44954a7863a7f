"""What adapters need beside `_expr`. skipstone/hosts.h lists the calls that they may use."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from .._core import Expr
from .._expr import call


def null(kind: Any) -> Expr:
    """This is how a call is given a type."""
    return Expr.literal(pa.nulls(1, kind))


def try_cast(value: Expr, kind: pa.DataType) -> Expr:
    return call("try_cast", value, null(kind))


def type_at(schema: pa.Schema, path: Sequence[Any]) -> Any:
    """Of the values of a column or of a struct's field. None if there is none."""
    kind: Any = schema
    for name in path:
        has_fields = isinstance(kind, pa.Schema | pa.StructType)
        if not has_fields or not isinstance(name, str) or kind.get_field_index(name) < 0:
            return None
        kind = kind.field(name).type
    return kind.value_type if pa.types.is_dictionary(kind) else kind


UNKNOWN = call("unknown")
"""Stands for any value or condition that an adapter does not understand."""
