"""A table as a DuckDB relation.

DuckDB hands filters only to a pyarrow Dataset, as Arrow expressions that lack its rules for NaN.
It does not test the rows again, so the translation must be exact. DuckDB 2 hands over only what it
can express intact. DuckDB 1.5 hands over more than that, and tests an IN or an OR again.
"""

import datetime
import functools
import operator
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from .. import _arguments, _arrow, _core, _filter, _text
from ..errors import FilterError
from ..scan import Scan
from . import types
from .conditions import ANYTHING, Column, Conditions, all_of, any_of, maybe_not, quoted
from .source import Source

if TYPE_CHECKING:
    from ..table import Table

_OPERATORS = {
    "equal": "=",
    "not_equal": "<>",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_TESTS = {"is_nan": "= 'nan'::DOUBLE", "is_valid": "IS NOT NULL", "is_null": "IS NULL"}
_DUCKDB_1 = duckdb.__version__.startswith("1.")


def relation(
    table: "Table", connection: duckdb.DuckDBPyConnection | None, columns: Iterable[str] | None
) -> duckdb.DuckDBPyRelation:
    if connection is None:
        connection = duckdb.default_connection()
    if not isinstance(connection, duckdb.DuckDBPyConnection):
        raise _arguments.refuse("connection", "a DuckDB connection", connection)
    source = Source(table, columns, "DuckDB", _host_type)
    restores = ["{}"] * len(source.schema)
    for index, field in enumerate(source.host_schema):
        if _DUCKDB_1 and (disguise := _disguise(source, field)):
            kind, restores[index] = disguise
            source.host_schema = source.host_schema.set(index, field.with_type(kind))
    scan = connection.from_arrow(_Dataset(source))
    if set(restores) == {"{}"}:
        return scan
    names = map(quoted, scan.columns)
    return scan.project(
        ", ".join(
            f"{sql.format(name)} AS {name}" for sql, name in zip(restores, names, strict=True)
        )
    )


def _disguise(source: Source, field: Any) -> tuple[Any, str] | None:
    """For a column whose filters DuckDB must keep: the type it travels as, and SQL to restore it.

    DuckDB 1.5 fails to hand over filters on nanosecond times, and IN lists of the top uint64s.
    """
    if not _takes_filters(field.type):
        # If one still reaches the scan, DuckDB miscounts the columns and invalidates its database.
        return field.type, "[{}][1]"
    if field.type == pa.time64("ns"):
        return pa.int64(), "make_timestamp_ns({})::TIME_NS"
    if field.type == pa.uint64():
        top_half = source.table.scan(f"{quoted(field.name)} >= {2**63}", columns=[], limit=1)
        return (pa.decimal128(20, 0), "{}::UBIGINT") if top_half.count() else None
    return None


def _takes_filters(kind: Any) -> bool:
    """Whether DuckDB's Arrow scan does."""
    if pa.types.is_struct(kind):
        return all(_takes_filters(field.type) for field in kind)
    if pa.types.is_decimal(kind):
        return bool(kind.precision > 18)
    others = (pa.types.is_nested, pa.types.is_duration, pa.types.is_interval, pa.types.is_null)
    return kind != pa.uuid() and not any(test(kind) for test in others)


def _host_type(kind: Any) -> Any:
    # One view anywhere in the schema would keep DuckDB from handing over any filter.
    if pa.types.is_string_view(kind):
        return pa.large_string()
    if pa.types.is_binary_view(kind):
        return pa.large_binary()
    if pa.types.is_float16(kind):
        return pa.float32()
    # DuckDB would round a filter's instant to the column's unit, and 1.5 has none in nanoseconds.
    if pa.types.is_timestamp(kind) and kind.tz and (kind.unit != "ns" or _DUCKDB_1):
        return pa.timestamp("us", kind.tz)
    return kind


class _Dataset(ds.Dataset):
    """Has no native dataset behind it, so it must never reach a user."""

    def __init__(self, source: Source) -> None:
        self._source = source

    @property
    def schema(self) -> pa.Schema:
        return self._source.host_schema

    def scanner(self, columns: Any = None, filter: Any = None) -> Any:  # type: ignore[override]
        source = self._source
        names = columns or source.schema.names
        # For `SELECT *`, DuckDB asks for the filter's columns first.
        everything = sorted(names) == sorted(source.schema.names)
        scan = _scan(source, source.schema.names if everything else names, filter)
        schema = source.host_schema_of(names)
        reader = pa.RecordBatchReader.from_stream(scan)
        if not schema.equals(scan.schema):
            batches = (types.conform(batch.select(names), schema) for batch in reader)
            reader = pa.RecordBatchReader.from_batches(schema, batches)
        return SimpleNamespace(to_reader=lambda: reader)


def _absent(self: _Dataset) -> NoReturn:
    raise AttributeError("this dataset serves only DuckDB's scans")


# What it inherits would crash the interpreter.
for _name in dir(ds.Dataset):
    if not _name.startswith("__") and _name not in vars(_Dataset):
        setattr(_Dataset, _name, property(_absent))


class _Unknown(Exception):
    """A part of a filter that no tested release of DuckDB sends. Arrow evaluates it."""


def _scan(source: Source, columns: list[str], where: Any) -> Scan:
    conditions = source.conditions()
    parts, unknown, lost_column = [], [], False
    if where is not None:
        root = _core.Expression.deserialize(_filter.serialize(where))
        for node in _operands(root, "and_kleene"):
            try:
                parts.append(_translate(node, conditions))
                lost_column |= parts[-1] == ANYTHING and not node.function()
            except _Unknown:
                unknown.append(ds.Expression._deserialize(pa.py_buffer(node.serialize())))  # type: ignore[attr-defined]
    if lost_column and _DUCKDB_1:
        parts.append(_at_most_nan(source, columns, all_of(parts), conditions))
    sql, params, _ = _filter.encode(all_of(parts), conditions.params)
    rest = _filter.serialize(functools.reduce(operator.and_, unknown)) if unknown else None
    return source.table._scan_encoded((sql, params, rest), source.columns(columns))


def _operands(root: _core.Expression, function: str) -> Iterator[_core.Expression]:
    """Of a chain of calls, which may be too long for recursion."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.function() == function:
            pending += reversed(node.arguments())
        else:
            yield node


def _translate(node: _core.Expression, conditions: Conditions) -> str:
    function, arguments = node.function(), node.arguments()
    if function in ("and_kleene", "or_kleene"):
        parts = (_translate(operand, conditions) for operand in _operands(node, function))
        return all_of(parts) if function == "and_kleene" else any_of(parts)
    if not function:
        return ANYTHING if _values(node)[0].as_py() else "FALSE"
    if function == "invert" and arguments[0].function() in _TESTS:
        return f"NOT ({_translate(arguments[0], conditions)})"
    if function == "invert" and arguments[0].function() == "if_else":
        return _membership(arguments[0], conditions, negated=True)
    if function == "if_else":
        return _membership(node, conditions, negated=False)
    column = _column(node, conditions)
    if function in _TESTS:
        return f"{column.sql} {_TESTS[function]}"
    if function in _OPERATORS and not arguments[1].function():
        return conditions.compare(column, _OPERATORS[function], _values(arguments[1])[0])
    if function == "is_in" and pa.types.is_nested(column.type):
        return ANYTHING
    if function == "is_in":
        values = _values(node)
        return conditions.may_be_in(column, values) if _is_intact(values, column) else ANYTHING
    raise _Unknown


def _membership(node: _core.Expression, conditions: Conditions, *, negated: bool) -> str:
    """DuckDB 2's IN is `if_else(is_valid(x), is_in(x), null)`, with `x == 0` apart for a float."""
    guard, test, otherwise = node.arguments()
    if guard.function() != "is_valid" or otherwise.function() or not _values(otherwise).null_count:
        raise _Unknown
    column, parts = _column(guard, conditions), []
    for part in _operands(test, "or_kleene"):
        if part.function() not in ("is_in", "equal") or _column(part, conditions) != column:
            raise _Unknown
        if part.function() == "equal":
            parts.append(_translate(part, conditions))
        else:
            parts.append(conditions.is_in(column, _values(part).drop_null()))
    return all_of([f"{column.sql} IS NOT NULL", maybe_not(any_of(parts), negated)])


def _column(call: _core.Expression, conditions: Conditions) -> Column:
    """The first argument."""
    arguments = call.arguments()
    path = arguments[0].field_names() if arguments else None
    column = conditions.column(path) if path else None
    if column is None:
        raise _Unknown
    return column


def _values(node: _core.Expression) -> Any:
    capsules = node.values()
    if capsules is None:
        raise _Unknown
    return _arrow.import_batch(*capsules).column(0)


def _is_intact(values: Any, column: Column) -> bool:
    """DuckDB 1.5's IN list was in Python, whose times lack nanoseconds, infinity and far years."""
    if not pa.types.is_temporal(column.type):
        return True
    if getattr(column.type, "unit", None) == "ns" or not pa.types.is_temporal(values.type):
        return False
    extremes = (datetime.MINYEAR, datetime.MAXYEAR)
    return all(getattr(value, "year", None) not in extremes for value in values.to_pylist())


def _at_most_nan(source: Source, columns: list[str], where: str, conditions: Conditions) -> str:
    """`f <= 'nan'` arrives as a bare true, though it is not true for a null. Which is `f`?"""
    fields = [source.schema.field(name) for name in columns]
    floats = [column.sql for column in map(conditions.column, _float_paths(fields)) if column]
    if not floats:
        return ANYTHING
    present = [f"{name} IS NOT NULL" for name in floats]
    it_matters = all_of([where, any_of(present), f"NOT ({all_of(present)})"])
    if len(floats) > 1 and source.table.scan(it_matters, params=conditions.params, limit=1).count():
        raise FilterError(
            f"DuckDB does not say which of {_text.printable(', '.join(floats))} is to be <= NaN; "
            "write IS NOT NULL, which means the same"
        )
    return present[0]


def _float_paths(fields: Iterable[Any]) -> Iterator[list[str]]:
    for field in fields:
        if pa.types.is_floating(field.type):
            yield [field.name]
        elif pa.types.is_struct(field.type):
            yield from ([field.name, *path] for path in _float_paths(field.type))
