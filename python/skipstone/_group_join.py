"""Joins the two sides of one group from `align()`, in whichever process runs it."""

import math
from typing import Any, Literal, TypeAlias

import pyarrow as pa

from . import _arguments, _join_keys, _text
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
_PLAINER = [
    (pa.string_view(), pa.string()),
    (pa.binary_view(), pa.binary()),
    (pa.float16(), pa.float32()),
]


class GroupJoin:
    """An SQL join on equal keys, so a null matches nothing. It pickles.

    The result has the left columns, then the right ones. A key column with one name on both sides
    appears once, as with USING, and any other right column whose name is taken gains "_right".
    """

    def __init__(
        self,
        left: pa.Schema,
        right: pa.Schema,
        *,
        on: _join_keys.Names,
        right_on: _join_keys.Names | None = None,
        how: How,
    ) -> None:
        if how not in _JOIN_TYPES:
            raise _arguments.refuse("how", " or ".join(map(repr, _JOIN_TYPES)), how)
        self._how = how
        self._on = _join_keys.resolve(left, right, on, right_on)
        for side, schema, names in zip(("left", "right"), (left, right), self._on, strict=True):
            for name in names:
                if name not in schema.names:
                    raise SchemaError(f'the {side} scan has no column "{_text.printable(name)}"')
        pairs = list(zip(*self._on, strict=True))
        self._key_types = {
            f"key{index}": _common_type(left.field(ours).type, right.field(theirs).type)
            for index, (ours, theirs) in enumerate(pairs)
        }
        two_sided = how not in ("semi", "anti")
        self._merged_keys = {
            ours: key
            for key, (ours, theirs) in zip(self._key_types, pairs, strict=True)
            if two_sided and ours == theirs
        }
        self._right_names = [
            name for name in right.names if two_sided and name not in self._merged_keys
        ]
        fields = {field.name: field.type for field in left}
        fields |= {name: self._key_types[key] for name, key in self._merged_keys.items()}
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
            arrow.table(self._keys(rows, names) | {side: arrow.arange(0, len(rows))})
            for side, rows, names in zip(("left", "right"), (left, right), self._on, strict=True)
        )
        pairs = left_keys.join(right_keys, list(self._key_types), join_type=_JOIN_TYPES[self._how])
        # Its order varies, and a host that retries may keep a part of the first attempt's rows.
        sides = [name for name in pairs.column_names if name not in self._key_types]
        pairs = pairs.sort_by([(side, "ascending") for side in sides])
        columns = [
            pairs[self._merged_keys[name]]
            if name in self._merged_keys
            else _take(rows, pairs["left"])
            for name, rows in zip(left.column_names, left.columns, strict=True)
        ]
        columns += [_take(right[name], pairs["right"]) for name in self._right_names]
        return pa.Table.from_arrays(columns, schema=self.schema)

    def _keys(self, rows: pa.Table, names: list[str]) -> dict[str, Any]:
        return {
            key: _comparable(rows[name].cast(kind))
            for (key, kind), name in zip(self._key_types.items(), names, strict=True)
        }


def _comparable(column: Any) -> Any:
    """Arrow's join compares the bits of floats, but in SQL all zeros are equal, and all NaNs."""
    if not pa.types.is_floating(column.type):
        return column
    import pyarrow.compute as pc  # Slow to import, and seldom needed.

    kind: Any = column.type
    zero, nan = (pa.scalar(value, kind) for value in (0.0, math.nan))
    return pc.if_else(pc.is_nan(column), nan, pc.add(column, zero))


def _take(column: Any, positions: Any) -> Any:
    """Arrow cannot take from views."""
    if pa.types.is_string_view(column.type) or pa.types.is_binary_view(column.type):
        return column.cast(pa.large_binary()).take(positions).cast(column.type)
    return column.take(positions)


def _common_type(*types: Any) -> Any:
    plain = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in types]
    plain = [next((new for old, new in _PLAINER if old == kind), kind) for kind in plain]
    if any(map(pa.types.is_nested, plain)):
        raise SchemaError(f"cannot join keys of {types[0]} and {types[1]}")
    schemas = [pa.schema([("key", kind)]) for kind in plain]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        raise SchemaError(f"cannot join keys of {types[0]} and {types[1]}") from None
