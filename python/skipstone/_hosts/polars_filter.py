"""Spells a Polars predicate as a tree for the engine. Polars tests the rows again."""

import functools
import json
import re
from typing import Any

import polars as pl
import pyarrow as pa

from .._core import Expr
from .._expr import call, column, list_of, literal
from .tree import UNKNOWN, null, try_cast, type_at

_COMPARISONS = {
    "Eq": "equal",
    "NotEq": "not_equal",
    "Lt": "less",
    "LtEq": "less_equal",
    "Gt": "greater",
    "GtEq": "greater_equal",
    "EqValidity": "is_not_distinct_from",
    "NotEqValidity": "is_distinct_from",
}
_BETWEEN = {
    "Both": ("GtEq", "LtEq"),
    "Left": ("GtEq", "Lt"),
    "Right": ("Gt", "LtEq"),
    "None": ("Gt", "Lt"),
}
_NULL_TESTS = {"IsNull": "is_null", "IsNotNull": "is_not_null"}
_NAN_TESTS = {"IsNan": "equal", "IsNotNan": "not_equal"}
_ARITHMETIC = {"Plus": "add", "Minus": "subtract", "Multiply": "multiply"}
_DIVISIONS = {"FloorDivide": "floor_divide", "Modulus": "floor_mod"}
# Functions whose arguments are all text.
_OF_TEXT = {
    "StringExpr.StartsWith": "starts_with",
    "StringExpr.EndsWith": "ends_with",
    "StringExpr.LenChars": "length",
    "StringExpr.LenBytes": "strlen",
    "StringExpr.Lowercase": "unicode_lower",
    "StringExpr.Uppercase": "unicode_upper",
}
_TIME_PARTS = {
    f"TemporalExpr.{name}": part
    for name, part in {
        **{name: name.lower() for name in ("Year", "Quarter", "Month", "Day", "Hour", "Minute")},
        "Second": "second",
        "WeekDay": "isodow",
        "OrdinalDay": "doy",
    }.items()
}
_PERIODS = {"1y": "year", "1mo": "month", "1d": "day", "1h": "hour", "1m": "minute", "1s": "second"}
# Polars's regular expressions differ from RE2's only in classes, flags and counts.
_PLAIN_PATTERN = re.compile(r"(?:[^\\\[\]{}(]|\((?!\?)|\\[.*+?|()^$])*")
# The casts that keep every value.
_WIDER: dict[Any, tuple[Any, ...]] = {
    pl.Int8(): (pl.Int16, pl.Int32, pl.Int64),
    pl.Int16(): (pl.Int32, pl.Int64),
    pl.Int32(): (pl.Int64,),
    pl.UInt8(): (pl.Int16, pl.Int32, pl.Int64),
    pl.UInt16(): (pl.Int32, pl.Int64),
    pl.UInt32(): (pl.Int64,),
    pl.Float32(): (pl.Float64,),
}
# Of calls within each other. Skipstone's filters allow more.
_MOST_DEPTH = 50


def translate(predicate: pl.Expr, schema: pl.Schema, ours: pa.Schema) -> Expr:
    try:
        form = json.loads(predicate.meta.serialize(format="json"))
    except RecursionError:
        return UNKNOWN
    return _Translator(schema, ours).condition(_Node(predicate, form, 0))


class _Node:
    """An expression, with the JSON form that names its parts but loses values such as NaN."""

    def __init__(self, expression: pl.Expr, form: Any, depth: int) -> None:
        self.expression = expression
        self.depth = depth
        self._inputs: list[Any] = []
        name, detail = "", None
        match form:
            case {"BinaryExpr": {"left": left, "op": str(name), "right": right}}:
                self._inputs = [left, right]
            case {"Cast": {"expr": inner}}:
                name, self._inputs = "Cast", [inner]
            case {"Column": detail}:
                name = "Column"
            case {"Literal": _}:
                name = "Literal"
            case {"Function": {"input": inputs, "function": function}}:
                self._inputs = inputs
                name, detail = _named(function)
                if name == "Boolean" or name.endswith("Expr"):
                    member, detail = _named(detail)
                    name = member if name == "Boolean" else f"{name}.{member}"
        self.name: str = name if depth <= _MOST_DEPTH else ""
        self.detail: Any = detail

    @functools.cached_property
    def inputs(self) -> list["_Node"]:
        expressions = reversed(self.expression.meta.pop())
        pairs = zip(expressions, self._inputs, strict=True)
        return [_Node(*pair, self.depth + 1) for pair in pairs]

    def operands(self) -> list["_Node"]:
        """Of a chain of this operator, which may be too long for recursion."""
        found, pending = [], [self]
        while pending:
            part = pending.pop()
            if part.name == self.name:
                part.depth = self.depth
                pending += reversed(part.inputs)
            else:
                found.append(part)
        return found

    def path(self) -> list[str] | None:
        if self.name == "Column":
            return [self.detail]
        parent = self.inputs[0].path() if self.name == "StructExpr.FieldByName" else None
        return parent and [*parent, self.detail]

    @functools.cached_property
    def series(self) -> pl.Series | None:
        """The one value of a literal, unless it is null."""
        values = pl.select(self.expression).to_series() if self.name == "Literal" else None
        return values if values is not None and len(values) == 1 == values.count() else None

    def constant(self, kind: type) -> Any:
        """The value of a literal of text or an integer, or None."""
        values = self.series
        fits = values is not None and (
            values.dtype == pl.String if kind is str else values.dtype.is_integer()
        )
        return values[0] if values is not None and fits else None


def _named(variant: Any) -> tuple[str, Any]:
    """The name and the content of a Rust enum's value."""
    return next(iter(variant.items())) if isinstance(variant, dict) else (str(variant), None)


class _Translator:
    def __init__(self, schema: pl.Schema, ours: pa.Schema) -> None:
        self._empty = pl.LazyFrame(schema=schema)
        self._ours = ours

    def condition(self, node: _Node) -> Expr:
        name = node.name
        if name in ("And", "Or"):
            return call(name.lower(), *map(self.condition, node.operands()))
        if name == "Not":
            return call("not", self.condition(node.inputs[0]))
        if name in _COMPARISONS:
            return self._compare(name, *node.inputs)
        if name == "IsBetween":
            subject, *ends = node.inputs
            sides = zip(_BETWEEN[node.detail["closed"]], ends, strict=True)
            return call("and", *(self._compare(side, subject, end) for side, end in sides))
        if name in _NULL_TESTS and node.inputs[0].path():
            return call(_NULL_TESTS[name], self._value(node.inputs[0]))
        if name in _NAN_TESTS and self._type(node.inputs[0]).is_float():
            return call(_NAN_TESTS[name], self._value(node.inputs[0]), literal(float("nan")))
        if name == "IsIn":
            return self._is_in(*node.inputs)
        if name == "ListExpr.Contains":
            return self._is_in(*reversed(node.inputs))
        return self._value(node)

    def _compare(self, operator: str, left: _Node, right: _Node) -> Expr:
        sides = self._value(left), self._value(right)
        if UNKNOWN in sides or not _compare_plainly(self._type(left), operator, self._type(right)):
            return UNKNOWN
        return call(_COMPARISONS[operator], *sides)

    def _is_in(self, subject: _Node, among: _Node) -> Expr:
        value, kind = self._value(subject), self._type(among)
        if value is UNKNOWN or not isinstance(kind, pl.List):
            return UNKNOWN
        inner: Any = kind.inner
        if not _compare_plainly(self._type(subject), "Eq", inner):
            return UNKNOWN
        if among.series is not None:
            return call("loose_in", value, list_of(among.series[0].to_arrow()))
        if subject.series is not None and (inner.is_integer() or inner == pl.String):
            return call("list_contains", self._value(among), value)
        return UNKNOWN

    def _value(self, node: _Node) -> Expr:
        if path := node.path():
            # Polars compares an extension type as what it is stored as.
            is_extension = isinstance(type_at(self._ours, path), pa.BaseExtensionType)
            return UNKNOWN if is_extension else column(*path)
        if node.name == "Literal":
            values = node.series
            if values is None or not _is_plain(values.dtype):
                return UNKNOWN
            return Expr.literal(values.to_arrow())
        if not node.name or not node.inputs or (first := self._value(node.inputs[0])) is UNKNOWN:
            return UNKNOWN
        kind = self._type(node.inputs[0])
        if node.name in ("Cast", "TemporalExpr.Date"):
            return _cast(first, kind, self._type(node))
        if node.name == "FillNull" and _is_plain(kind) and self._type(node.inputs[1]) == kind:
            return call("coalesce", first, self._value(node.inputs[1]))
        if node.name == "ListExpr.Length":
            return call("len", first)
        if kind == pl.String:
            return self._of_text(node, first)
        if kind in (pl.Date, pl.Datetime):
            return _of_time(node, first)
        return self._of_number(node, first, kind) if kind.is_numeric() else UNKNOWN

    def _of_text(self, node: _Node, text: Expr) -> Expr:
        texts = [each.constant(str) for each in node.inputs[1:]]
        if node.name in _OF_TEXT and None not in texts:
            return call(_OF_TEXT[node.name], text, *map(literal, texts))
        if node.name == "StringExpr.Contains" and (pattern := texts[0]) is not None:
            if node.detail["literal"] or re.escape(pattern) == pattern:
                return call("contains", text, literal(pattern))
            if _PLAIN_PATTERN.fullmatch(pattern):
                return call("regexp_matches", text, literal(pattern))
        if node.name in ("StringExpr.Slice", "StringExpr.Head"):
            numbers = [0, *(each.constant(int) for each in node.inputs[1:])][-2:]
            if all(number is not None and 0 <= number < 2**31 for number in numbers):
                return call("substr", text, literal(numbers[0] + 1), literal(numbers[1]))
        return UNKNOWN

    def _of_number(self, node: _Node, first: Expr, kind: pl.DataType) -> Expr:
        if node.name not in _ARITHMETIC | _DIVISIONS or self._type(node) != kind:
            return UNKNOWN
        second = self._value(node.inputs[1])
        if kind == pl.Float64 == self._type(node.inputs[1]) and node.name in _ARITHMETIC:
            return call(_ARITHMETIC[node.name], first, second)
        if not kind.is_integer() or kind in (pl.Int128, pl.UInt128):
            return UNKNOWN
        if node.name in _DIVISIONS:
            return call(_DIVISIONS[node.name], first, second)
        result = null(pl.Series(dtype=kind).to_arrow().type)
        return call(f"wrapping_{_ARITHMETIC[node.name]}", first, second, result)

    def _type(self, node: _Node) -> pl.DataType:
        return self._empty.select(node.expression).collect_schema().dtypes()[0]


def _of_time(node: _Node, time: Expr) -> Expr:
    if node.name in _TIME_PARTS:
        return call("date_part", literal(_TIME_PARTS[node.name]), time)
    period = node.inputs[1].constant(str) if node.name == "TemporalExpr.Truncate" else None
    return call("date_trunc", literal(_PERIODS[period]), time) if period in _PERIODS else UNKNOWN


def _cast(value: Expr, kind: pl.DataType, to: pl.DataType) -> Expr:
    if to in _WIDER.get(kind, ()):
        return value if to.is_integer() else try_cast(value, pa.float64())
    if kind.is_integer() and to == pl.Float64:
        return try_cast(value, pa.float64())
    if kind == pl.Datetime and to == pl.Date:
        return try_cast(value, pa.date32())
    if kind == pl.Date and isinstance(to, pl.Datetime) and to.time_unit != "ns":
        return UNKNOWN if to.time_zone else try_cast(value, pa.timestamp("us"))
    return UNKNOWN


def _is_plain(kind: pl.DataType) -> bool:
    if kind in (pl.Int128, pl.UInt128):  # Arrow has no such types.
        return False
    return kind.is_numeric() or kind.is_temporal() or kind in (pl.String, pl.Binary, pl.Boolean)


def _compare_plainly(left: pl.DataType, operator: str, right: pl.DataType) -> bool:
    """Whether Polars compares the two as Skipstone does. An Enum, say, has an order of its own."""
    if left == pl.String:
        left, right = right, left
    if left in (pl.Categorical, pl.Enum):
        return right == pl.String and operator in ("Eq", "NotEq")
    return right.is_decimal() if left.is_decimal() else left == right and _is_plain(left)
