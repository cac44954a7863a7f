"""Joins the two sides of one group from `align()`, in whichever process runs it."""

from typing import Any, Literal, TypeAlias

import pyarrow as pa

from . import _arguments, _text
from .errors import SchemaError

How: TypeAlias = Literal["inner", "left", "right", "full", "semi", "anti"]

_JOIN_TYPES: dict[str, Any] = {
    "inner": "inner",
    "left": "left outer",
    "right": "right outer",
    "full": "full outer",
    "semi": "left semi",
    "anti": "left anti",
}


class GroupJoin:
    """An SQL join on equal keys, so a null matches nothing. It pickles.

    The result has the left columns, then the right ones. A key with one name on both sides appears
    once, as with USING, and any other right column whose name is taken gains "_right".
    """

    def __init__(
        self, left: pa.Schema, right: pa.Schema, *, on: str | tuple[str, str], how: How
    ) -> None:
        if how not in _JOIN_TYPES:
            raise _arguments.refuse("how", " or ".join(map(repr, _JOIN_TYPES)), how)
        self._how = how
        self._on = on if isinstance(on, tuple) else (on, on)
        for side, schema, name in zip(("left", "right"), (left, right), self._on, strict=True):
            if name not in schema.names:
                raise SchemaError(f'the {side} scan has no column "{_text.printable(name)}"')
        self._key_type = _common_type(left.field(self._on[0]).type, right.field(self._on[1]).type)
        two_sided = how not in ("semi", "anti")
        self._merges_keys = two_sided and self._on[0] == self._on[1]
        self._right_names = [
            name for name in right.names if two_sided and not (name == self._on[0] == self._on[1])
        ]
        fields = {field.name: field.type for field in left}
        if self._merges_keys:
            fields[self._on[0]] = self._key_type
        for name in self._right_names:
            unused = name
            while unused in fields or (unused != name and unused in right.names):
                unused += "_right"
            fields[unused] = right.field(name).type
        self.schema = pa.schema(fields)

    def needs(self, left: bool, right: bool) -> bool:
        """Whether a group can give any row, from which of its sides have tasks."""
        if left and right:
            return True
        return self._how in (("left", "full", "anti") if left else ("right", "full"))

    def join(self, left: pa.Table, right: pa.Table) -> pa.Table:
        # Arrow's join refuses nested columns, so it gets only keys and row numbers.
        arrow: Any = pa  # Its stubs lack arange.
        left_keys, right_keys = (
            arrow.table({"key": rows[key].cast(self._key_type), side: arrow.arange(0, len(rows))})
            for side, rows, key in zip(("left", "right"), (left, right), self._on, strict=True)
        )
        pairs = left_keys.join(right_keys, "key", join_type=_JOIN_TYPES[self._how])
        # Its order varies, and a host that retries may keep a part of the first attempt's rows.
        pairs = pairs.sort_by([(name, "ascending") for name in pairs.column_names if name != "key"])
        columns = [
            pairs["key"]
            if self._merges_keys and name == self._on[0]
            else _take(rows, pairs["left"])
            for name, rows in zip(left.column_names, left.columns, strict=True)
        ]
        columns += [_take(right[name], pairs["right"]) for name in self._right_names]
        return pa.Table.from_arrays(columns, schema=self.schema)


def _take(column: Any, positions: Any) -> Any:
    """Arrow cannot take from views."""
    if pa.types.is_string_view(column.type) or pa.types.is_binary_view(column.type):
        return column.cast(pa.large_binary()).take(positions).cast(column.type)
    return column.take(positions)


def _common_type(*types: Any) -> Any:
    plain = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in types]
    plain = [pa.string() if pa.types.is_string_view(kind) else kind for kind in plain]
    schemas = [pa.schema([("key", kind)]) for kind in plain]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        raise SchemaError(f"cannot join keys of {types[0]} and {types[1]}") from None
