"""Turns the parts of a Ray filter whose meaning is certain into Arrow expressions.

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

_CONNECTIVES: dict[Operation, Any] = {Operation.AND: pc.and_kleene, Operation.OR: pc.or_kleene}
_NULL_TESTS: dict[Operation, Any] = {
    Operation.IS_NULL: pc.is_null,
    Operation.IS_NOT_NULL: pc.is_valid,
}
# Each comparison, and the one that means the same with its operands swapped.
_COMPARISONS: dict[Operation, tuple[Any, Any]] = {
    Operation.EQ: (pc.equal, pc.equal),
    Operation.NE: (pc.not_equal, pc.not_equal),
    Operation.LT: (pc.less, pc.greater),
    Operation.LE: (pc.less_equal, pc.greater_equal),
    Operation.GT: (pc.greater, pc.less),
    Operation.GE: (pc.greater_equal, pc.less_equal),
}
_COLUMN_TESTS: tuple[Any, ...] = (pc.is_nan, pc.starts_with)

# Within each, a lossless cast changes no comparison.
_FAMILIES: list[Callable[[pa.DataType], bool]] = [
    lambda t: pa.types.is_integer(t) or pa.types.is_decimal(t),
    lambda t: pa.types.is_string(t) or pa.types.is_large_string(t),
    lambda t: pa.types.is_binary(t) or pa.types.is_large_binary(t),
    lambda t: pa.types.is_timestamp(t) and t.tz is None,
    lambda t: pa.types.is_timestamp(t) and t.tz is not None,
    pa.types.is_date32,
    pa.types.is_time,
    pa.types.is_duration,
    pa.types.is_boolean,
]


class _Untranslatable(Exception):
    pass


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


def translate(predicate: Expr, schema: pa.Schema) -> pc.Expression | None:
    """An expression that keeps exactly the rows that Ray would, or None."""
    try:
        expression: pc.Expression = _condition(predicate, schema)
    except (_Untranslatable, pa.ArrowException, TypeError, ValueError, OverflowError):
        return None
    return expression


def _condition(expr: Expr, schema: pa.Schema) -> Any:
    match expr:
        case AliasExpr():
            return _condition(expr.expr, schema)
        case UnaryExpr(op=Operation.NOT):
            return pc.invert(_condition(expr.operand, schema))
        case UnaryExpr() if expr.op in _NULL_TESTS:
            return _NULL_TESTS[expr.op](_column(expr.operand, schema)[0])
        case BinaryExpr() if expr.op in _CONNECTIVES:
            sides = _condition(expr.left, schema), _condition(expr.right, schema)
            return _CONNECTIVES[expr.op](*sides)
        case BinaryExpr(op=Operation.IN | Operation.NOT_IN, right=LiteralExpr(value=values)):
            found = pc.is_in(_column(expr.left, schema)[0], pa.array(values))
            return found if expr.op == Operation.IN else pc.invert(found)
        case BinaryExpr(right=LiteralExpr(value=value)) if expr.op in _COMPARISONS:
            return _COMPARISONS[expr.op][0](*_alike(*_column(expr.left, schema), value))
        case BinaryExpr(left=LiteralExpr(value=value)) if expr.op in _COMPARISONS:
            return _COMPARISONS[expr.op][1](*_alike(*_column(expr.right, schema), value))
        case PyArrowComputeUDFExpr(args=[operand]) if expr.pc_func in _COLUMN_TESTS:
            return expr.pc_func(_column(operand, schema)[0], *expr.pc_positional, **expr.pc_kwargs)
    column, kind = _column(expr, schema)
    if not pa.types.is_boolean(kind):
        raise _Untranslatable
    return column


def _column(expr: Expr, schema: pa.Schema) -> tuple[Any, pa.DataType]:
    """A column or a struct's field, and the type of its values."""
    path: list[str] = []
    while isinstance(expr, PyArrowComputeUDFExpr) and expr.pc_func is pc.struct_field:
        path[:0] = expr.pc_positional
        (expr,) = expr.args
    if not isinstance(expr, ColumnExpr):
        raise _Untranslatable
    kind = schema.field(expr.name).type
    for step in path:
        if not (pa.types.is_struct(kind) and isinstance(step, str)):
            raise _Untranslatable
        if kind.get_field_index(step) < 0:
            raise _Untranslatable
        kind = kind.field(step).type
    return pc.field(expr.name, *path), kind.value_type if pa.types.is_dictionary(kind) else kind


def _alike(column: Any, kind: pa.DataType, value: Any) -> tuple[Any, Any]:
    """The two sides of a comparison in one type, which leaves binding nothing to decide."""
    literal: Any = value if isinstance(value, pa.Scalar) else pa.scalar(value)
    if any(family(kind) and family(literal.type) for family in _FAMILIES):
        if pa.types.is_integer(literal.type) and pa.types.is_decimal(kind):
            literal = literal.cast(pa.decimal128(20, 0))
        return column, pc.scalar(literal.cast(kind))
    is_number = pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64())
    if is_number and literal.type in (pa.int64(), pa.float64()):
        double = pa.float64()
        return column if kind == double else column.cast(double), pc.scalar(literal.cast(double))
    raise _Untranslatable
