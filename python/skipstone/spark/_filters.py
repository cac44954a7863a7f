"""Spark's filters as one that keeps at least their rows. Spark tests those again."""

import datetime
import decimal
from typing import Any

import pyarrow as pa
from pyspark.sql import datasource as spark

from .._filter import from_values
from .._hosts.conditions import ANYTHING, Column, Conditions, any_of, maybe_not

_OPERATORS: dict[type, str] = {
    spark.EqualTo: "=",
    spark.LessThan: "<",
    spark.LessThanOrEqual: "<=",
    spark.GreaterThan: ">",
    spark.GreaterThanOrEqual: ">=",
}
_TESTS: dict[type, str] = {spark.IsNull: "IS NULL", spark.IsNotNull: "IS NOT NULL"}
_PATTERNS: dict[type, str] = {
    spark.StringStartsWith: "{}%",
    spark.StringEndsWith: "%{}",
    spark.StringContains: "%{}%",
}


def translate(test: Any, conditions: Conditions, *, negated: bool = False) -> str:
    kind = type(test)
    if kind is spark.Not:
        return translate(test.child, conditions, negated=not negated)
    column = conditions.column(getattr(test, "attribute", ()))
    if column is None:
        return ANYTHING
    if kind in _TESTS:
        return maybe_not(f"{column.sql} {_TESTS[kind]}", negated)
    values = list(test.value) if kind is spark.In else [getattr(test, "value", None)]
    if not all(_is_intact(value, column) for value in values):
        return ANYTHING
    if kind is spark.In:
        return conditions.may_be_in(column, from_values(values), negated=negated)
    if kind in _PATTERNS:
        return maybe_not(conditions.like(column, _PATTERNS[kind], test.value), negated)
    if kind in _OPERATORS:
        exact = conditions.compare(column, _OPERATORS[kind], from_values(values)[0])
        return maybe_not(exact, negated)
    if kind is spark.EqualNullSafe:
        exact = maybe_not(conditions.compare(column, "=", from_values(values)[0]), negated)
        return any_of([exact, f"{column.sql} IS NULL"]) if negated else exact
    return ANYTHING


def _is_intact(value: object, column: Column) -> bool:
    """Whether this is surely the filter's value, and compares with the column as in Spark."""
    if isinstance(column.type, pa.BaseExtensionType) or pa.types.is_nested(column.type):
        return False
    if isinstance(value, decimal.Decimal):
        # PySpark has rounded it to this many digits.
        return len(value.as_tuple().digits) < decimal.getcontext().prec
    if isinstance(value, datetime.date):
        # It has been through Java's old calendar, which lacks some days and local times.
        return value.year > 1900
    # Other times and intervals arrive as text, if at all.
    return isinstance(value, int | float | str | bytes) and not pa.types.is_temporal(column.type)
