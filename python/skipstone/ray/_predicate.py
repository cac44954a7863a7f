"""Spells a Ray filter as a tree for the engine, with Ray's meaning.

Ray evaluates a filter kernel by kernel. Its own `to_pyarrow()` is not the same: binding an Arrow
expression narrows each literal to the smallest type that holds it, so `int8 + 100` overflows.
"""

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from ray.data.expressions import (
    AliasExpr,
    BinaryExpr,
    ColumnExpr,
    Expr,
    LiteralExpr,
    Operation,
    PyArrowComputeUDFExpr,
    UDFExpr,
    UnaryExpr,
)

from .. import _core
from .._arrow import CONVERSION_ERRORS
from .._expr import call, column, list_of, literal
from .._hosts.tree import UNKNOWN, null, try_cast, type_at

_CONNECTIVES = {Operation.AND: "and", Operation.OR: "or"}
_NULL_TESTS = {Operation.IS_NULL: "is_null", Operation.IS_NOT_NULL: "is_not_null"}
_COMPARISONS = {
    Operation.EQ: "ieee_equal",
    Operation.NE: "ieee_not_equal",
    Operation.LT: "ieee_less",
    Operation.LE: "ieee_less_equal",
    Operation.GT: "ieee_greater",
    Operation.GE: "ieee_greater_equal",
}
_ARITHMETIC = {Operation.ADD: "add", Operation.SUB: "subtract", Operation.MUL: "multiply"}
# Arrow's functions of text: our name for each, the type of its result, and how many texts follow.
_OF_TEXT: dict[Any, tuple[str, pa.DataType, int]] = {
    pc.starts_with: ("starts_with", pa.bool_(), 1),
    pc.ends_with: ("ends_with", pa.bool_(), 1),
    pc.match_substring: ("contains", pa.bool_(), 1),
    pc.match_substring_regex: ("regexp_matches", pa.bool_(), 1),
    pc.match_like: ("like", pa.bool_(), 1),
    pc.utf8_length: ("length", pa.int32(), 0),
    pc.binary_length: ("strlen", pa.int32(), 0),
    pc.utf8_lower: ("unicode_lower", pa.string(), 0),
    pc.utf8_upper: ("unicode_upper", pa.string(), 0),
}
_FLOATS = (pa.float32(), pa.float64())
_TIME_PARTS = ("year", "month", "day", "hour", "minute", "second")


def _is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


# Arrow compares any two types of one family by their values.
_FAMILIES: list[Callable[[Any], bool]] = [
    lambda t: pa.types.is_integer(t) or pa.types.is_decimal(t),
    _is_text,
    lambda t: pa.types.is_binary(t) or pa.types.is_large_binary(t),
    lambda t: pa.types.is_timestamp(t) and t.tz is None,
    lambda t: pa.types.is_timestamp(t) and t.tz is not None,
    lambda t: t == pa.float64(),
    pa.types.is_date32,
    pa.types.is_time,
    pa.types.is_duration,
    pa.types.is_boolean,
]

# A value, and the type that it has in Ray.
_Typed = tuple[_core.Expr, Any]
_UNTYPED: _Typed = UNKNOWN, pa.null()


def conjuncts(predicate: Expr) -> Iterator[Expr]:
    if isinstance(predicate, BinaryExpr) and predicate.op == Operation.AND:
        yield from conjuncts(predicate.left)
        yield from conjuncts(predicate.right)
    else:
        yield predicate


def columns_of(expr: Expr) -> set[str] | None:
    """None if it has a kind of node that is unknown here."""
    match expr:
        case ColumnExpr():
            return {expr.name}
        case LiteralExpr():
            return set()
        case AliasExpr():
            children = [expr.expr]
        case UnaryExpr():
            children = [expr.operand]
        case BinaryExpr():
            children = [expr.left, expr.right]
        case UDFExpr():
            children = [*expr.args, *expr.kwargs.values()]
        case _:
            return None
    names: set[str] = set()
    for child in children:
        if (more := columns_of(child)) is None:
            return None
        names |= more
    return names


def translate(expr: Expr, schema: pa.Schema) -> _core.Expr:
    match expr:
        case AliasExpr():
            return translate(expr.expr, schema)
        case UnaryExpr(op=Operation.NOT):
            return call("not", translate(expr.operand, schema))
        case UnaryExpr() if expr.op in _NULL_TESTS:
            return call(_NULL_TESTS[expr.op], _column(expr.operand, schema)[0])
        case BinaryExpr() if expr.op in _CONNECTIVES:
            sides = translate(expr.left, schema), translate(expr.right, schema)
            return call(_CONNECTIVES[expr.op], *sides)
        case BinaryExpr(op=Operation.IN | Operation.NOT_IN, right=LiteralExpr(value=values)):
            found = _is_in(_value(expr.left, schema), values)
            return found if expr.op == Operation.IN else call("not", found)
        case BinaryExpr() if expr.op in _COMPARISONS:
            sides = _alike(_value(expr.left, schema), _value(expr.right, schema))
            return call(_COMPARISONS[expr.op], *sides)
    value, kind = _value(expr, schema)
    return value if pa.types.is_boolean(kind) else UNKNOWN


def _value(expr: Expr, schema: pa.Schema) -> _Typed:
    match expr:
        case AliasExpr():
            return _value(expr.expr, schema)
        case LiteralExpr(value=value):
            values = _array([value])
            return _UNTYPED if values is None else (_core.Expr.literal(values), values.type)
        case BinaryExpr() if expr.op in _ARITHMETIC:
            sides = _value(expr.left, schema), _value(expr.right, schema)
            return _arithmetic(_ARITHMETIC[expr.op], *sides)
        case PyArrowComputeUDFExpr(args=[operand]) if expr.pc_func is not pc.struct_field:
            return _function(expr, *_value(operand, schema))
    return _column(expr, schema)


def _column(expr: Expr, schema: pa.Schema) -> _Typed:
    """A column or a struct's field."""
    path: list[Any] = []
    while isinstance(expr, PyArrowComputeUDFExpr) and expr.pc_func is pc.struct_field:
        path[:0] = expr.pc_positional
        (expr,) = expr.args
    if not isinstance(expr, ColumnExpr) or (kind := type_at(schema, [expr.name, *path])) is None:
        return _UNTYPED
    return column(expr.name, *path), kind


def _function(expr: PyArrowComputeUDFExpr, value: _core.Expr, kind: Any) -> _Typed:
    function, given, options = expr.pc_func, expr.pc_positional, expr.pc_kwargs
    is_time = pa.types.is_timestamp(kind) or pa.types.is_date32(kind)
    if function is pc.floor_temporal and pa.types.is_timestamp(kind) and not given:
        unit = options.get("unit")
        if unit in _TIME_PARTS and options == {"multiple": 1, "unit": unit}:
            return call("date_trunc", literal(unit), value), kind
    if options:
        return _UNTYPED
    if function in _OF_TEXT and _is_text(kind):
        name, result, texts = _OF_TEXT[function]
        # Arrow's LIKE has an escape character, with rules of its own.
        plain = all(isinstance(t, str) and (name != "like" or "\\" not in t) for t in given)
        if plain and len(given) == texts:
            return call(name, value, *map(literal, given)), result
    if is_time and not given and function in [getattr(pc, part) for part in _TIME_PARTS]:
        return call(function.__name__, value), pa.int64()
    if function is pc.is_nan and pa.types.is_floating(kind):
        return call("equal", value, literal(float("nan"))), pa.bool_()
    if function is pc.list_value_length and hasattr(kind, "value_field"):
        return call("len", value), pa.int32()
    return _UNTYPED


def _arithmetic(function: str, left: _Typed, right: _Typed) -> _Typed:
    kinds = left[1], right[1]
    if pa.float64() in kinds:
        return call(function, *_alike(left, right)), pa.float64()
    if pa.int64() in kinds and all(map(pa.types.is_integer, kinds)):
        return call(f"wrapping_{function}", left[0], right[0], null(pa.int64())), pa.int64()
    return _UNTYPED


def _is_in(subject: _Typed, given: Any) -> _core.Expr:
    values = _array(given)
    if values is None:
        return UNKNOWN
    if subject[1] in _FLOATS and values.type in _FLOATS:
        values = values.cast(subject[1])  # As Arrow does.
    elif not _one_family(subject[1], values.type):
        return UNKNOWN
    return call("arrow_in", subject[0], list_of(values))


def _array(values: Any) -> Any:
    try:
        array = pa.array(values)
    except CONVERSION_ERRORS:
        return None  # Ray has the last word, be it an answer or an error.
    return array if isinstance(array, pa.Array) else None


def _one_family(left: pa.DataType, right: pa.DataType) -> bool:
    return any(family(left) and family(right) for family in _FAMILIES)


def _alike(left: _Typed, right: _Typed) -> tuple[_core.Expr, _core.Expr]:
    """The two sides in the types in which Arrow brings them together."""
    if _one_family(left[1], right[1]):
        return left[0], right[0]
    if all(pa.types.is_integer(kind) or kind in _FLOATS for _, kind in (left, right)):
        return try_cast(left[0], pa.float64()), try_cast(right[0], pa.float64())
    return UNKNOWN, UNKNOWN
