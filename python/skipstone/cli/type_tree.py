"""Changes the types within a nested column."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa


def with_leaves(field: Any, change: Callable[[Any], Any]) -> Any:
    """`field` with `change` applied to each type in it that is not a struct, a map or a list."""
    kind = field.type
    if pa.types.is_struct(kind):
        kind = pa.struct([with_leaves(each, change) for each in kind])
    elif pa.types.is_map(kind):
        key, item = (with_leaves(each, change) for each in (kind.key_field, kind.item_field))
        kind = pa.map_(key, item, kind.keys_sorted)
    elif pa.types.is_large_list(kind):
        kind = pa.large_list(with_leaves(kind.value_field, change))
    elif pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        kind = pa.list_(with_leaves(kind.value_field, change), getattr(kind, "list_size", -1))
    else:
        kind = change(kind)
    return field if kind == field.type else field.with_type(kind)


def decoded(kind: Any) -> Any:
    """The type of a dictionary's values, and any other type as it is."""
    return kind.value_type if pa.types.is_dictionary(kind) else kind
