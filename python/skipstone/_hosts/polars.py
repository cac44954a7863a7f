"""A table as a Polars LazyFrame.

The translated filter only has to keep every row that matches, since Polars tests each batch again.
"""

import functools
import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from .._arrow import as_one_batch
from .conditions import ANYTHING, Column, Conditions, all_of, any_of, maybe_not
from .source import Source

if TYPE_CHECKING:
    from ..table import Table

_OPERATORS = {"Eq": "=", "NotEq": "<>", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_BETWEEN = {"Both": (">=", "<="), "Left": (">=", "<"), "Right": (">", "<="), "None": (">", "<")}
_TESTS = {
    "IsNull": "IS NULL",
    "IsNotNull": "IS NOT NULL",
    "IsNan": "= 'nan'::DOUBLE",
    "IsNotNan": "<> 'nan'::DOUBLE",
}
_PATTERNS = {"StartsWith": "{}%", "EndsWith": "%{}"}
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
# Of ANDs and ORs within each other. Skipstone's filters allow more.
_MOST_DEPTH = 50
_JOINED_BYTES = 256 << 10
_JOINED_BATCHES = 256


def lazy_frame(table: "Table", columns: Iterable[str] | None) -> pl.LazyFrame:
    source = Source(table, columns, "Polars", _host_type)
    schema = pl.DataFrame(source.host_schema.empty_table()).schema
    return register_io_source(
        functools.partial(_frames, source, schema),
        schema=schema,
        is_pure=True,
        explain_name="skipstone",
    )


def _host_type(kind: Any) -> Any:
    if pa.types.is_interval(kind):
        raise TypeError(kind)
    return kind


def _frames(
    source: Source,
    schema: pl.Schema,
    columns: list[str] | None,
    predicate: pl.Expr | None,
    first_rows: int | None,
    _batch_size: int | None,
) -> Iterator[pl.DataFrame]:
    wanted = read = source.schema.names if columns is None else columns
    conditions, where = source.conditions(), ANYTHING
    if predicate is not None:
        read = list(dict.fromkeys([*wanted, *predicate.meta.root_names()]))
        # The limit comes before the filter, so rows that do not match count towards it.
        if first_rows is None:
            where = _Translator(conditions, schema).translate(predicate)
    scan = source.table.scan(
        where,
        params=conditions.params,
        columns=source.columns(read),
        limit=first_rows,
        ordered=True,
    )
    for batch in _joined(source.batches(scan)):
        frame = pl.DataFrame(batch)
        if predicate is not None:
            frame = frame.filter(predicate)
        # By position, since Polars takes some names for patterns.
        yield frame if len(read) == len(wanted) else frame[:, : len(wanted)]


def _joined(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Polars takes longer over a small batch than reading it does.

    The groups double in length, so that a query that needs few rows still ends early.
    """
    group: list[pa.RecordBatch] = []
    size, length = 0, 1
    for batch in batches:
        group.append(batch)
        size += batch.get_total_buffer_size()
        if size >= _JOINED_BYTES or len(group) == length:
            yield from as_one_batch(group)
            group, size, length = [], 0, min(2 * length, _JOINED_BATCHES)
    yield from as_one_batch(group)


class _Node:
    """An expression, with the JSON form that names its parts but loses values such as NaN."""

    def __init__(self, expression: pl.Expr, form: Any) -> None:
        self.expression = expression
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
            case {"Function": {"input": inputs, "function": dict(function)}}:
                self._inputs = inputs
                match function.get("Boolean", function.get("StringExpr")), function:
                    case str(name), _:
                        pass
                    case dict(named), _:
                        name, detail = next(iter(named.items()))
                    case _, {"StructExpr": {"FieldByName": detail}}:
                        name = "Field"
        self.name: str = name
        self.detail: Any = detail

    @functools.cached_property
    def inputs(self) -> list["_Node"]:
        expressions = reversed(self.expression.meta.pop())
        return [_Node(*pair) for pair in zip(expressions, self._inputs, strict=True)]

    def path(self) -> list[str] | None:
        if self.name == "Column":
            return [self.detail]
        parent = self.inputs[0].path() if self.name == "Field" else None
        return parent and [*parent, self.detail]

    def value(self) -> pl.Series | None:
        values = pl.select(self.expression).to_series() if self.name == "Literal" else None
        return values if values is not None and len(values) == 1 else None


class _Translator:
    def __init__(self, conditions: Conditions, schema: pl.Schema) -> None:
        self._conditions = conditions
        self._empty = pl.LazyFrame(schema=schema)

    def translate(self, predicate: pl.Expr) -> str:
        try:
            form = json.loads(predicate.meta.serialize(format="json"))
        except RecursionError:
            return ANYTHING
        return self._may_be(_Node(predicate, form), False, 0)

    def _may_be(self, node: _Node, negated: bool, depth: int) -> str:
        """True at least wherever the node is true, or if `negated`, wherever it is false."""
        if depth > _MOST_DEPTH:
            return ANYTHING
        if node.name == "Not":
            return self._may_be(node.inputs[0], not negated, depth + 1)
        if node.name in ("And", "Or"):
            parts, pending = [], [node]
            while pending:
                part = pending.pop()
                if part.name == node.name:
                    pending += reversed(part.inputs)
                else:
                    parts.append(self._may_be(part, negated, depth + 1))
            return all_of(parts) if (node.name == "And") != negated else any_of(parts)
        if node.name == "IsIn":
            return self._may_be_in(*node.inputs, negated=negated)
        exact = self._test(node)
        return ANYTHING if exact is None else maybe_not(exact, negated)

    def _may_be_in(self, subject: _Node, values: _Node, *, negated: bool) -> str:
        column, listed = self._column(subject), values.value()
        if column is None or listed is None or listed.dtype != pl.List or listed[0] is None:
            return ANYTHING
        if not _compare_plainly(self._type(subject), "=", listed[0].dtype):
            return ANYTHING
        return self._conditions.may_be_in(column, listed[0].to_arrow(), negated=negated)

    def _test(self, node: _Node) -> str | None:
        if operator := _OPERATORS.get(node.name):
            left, right = node.inputs
            if left.name == "Literal":
                return self._compare(right, _MIRRORED.get(operator, operator), left)
            return self._compare(left, operator, right)
        if node.name == "IsBetween":
            subject, *ends = node.inputs
            operators = _BETWEEN[node.detail["closed"]]
            low, high = (self._compare(subject, *end) for end in zip(operators, ends, strict=True))
            return low and high and all_of([low, high])
        if node.name in _TESTS and (column := self._column(node.inputs[0])):
            fits = "Null" in node.name or pa.types.is_floating(column.type)
            return f"{column.sql} {_TESTS[node.name]}" if fits else None
        if node.name in _PATTERNS and (column := self._column(node.inputs[0])):
            text = node.inputs[1].value()
            if text is not None and isinstance(text[0], str):
                return self._conditions.like(column, _PATTERNS[node.name], text[0])
        column = self._column(node)
        return column.sql if column and pa.types.is_boolean(column.type) else None

    def _compare(self, subject: _Node, operator: str, literal: _Node) -> str | None:
        column, value = self._column(subject), literal.value()
        if column is None or value is None:
            return None
        if not _compare_plainly(self._type(subject), operator, value.dtype):
            return None
        return self._conditions.compare(column, operator, value.to_arrow()[0])

    def _column(self, node: _Node) -> Column | None:
        if node.name == "Cast":
            column = self._column(node.inputs[0])
            widens = column and self._type(node) in _WIDER.get(self._type(node.inputs[0]), ())
            return column if widens else None
        path = node.path()
        column = self._conditions.column(path) if path else None
        return None if column and isinstance(column.type, pa.BaseExtensionType) else column

    def _type(self, node: _Node) -> pl.DataType:
        return self._empty.select(node.expression).collect_schema().dtypes()[0]


def _compare_plainly(column: pl.DataType, operator: str, value: pl.DataType) -> bool:
    """Whether Polars compares the two as Skipstone does. An Enum, say, has an order of its own."""
    if column in (pl.Categorical, pl.Enum):
        return value == pl.String and operator in ("=", "<>")
    if column.is_decimal():
        return value.is_decimal()
    plain = column.is_numeric() or column.is_temporal()
    return column == value and (plain or column in (pl.String, pl.Binary, pl.Boolean))
