"""Spells Spark's filters as trees for the engine. Spark tests the rows again."""

import datetime
import decimal
from typing import Any

import pyarrow as pa
from pyspark.sql import datasource as spark

from .._core import Expr
from .._expr import call, column, list_of, literal
from .._filter import from_values
from .._hosts.tree import UNKNOWN, type_at

_NULL_TESTS: dict[type, str] = {spark.IsNull: "is_null", spark.IsNotNull: "is_not_null"}
_WITH_A_VALUE: dict[type, str] = {
    spark.EqualTo: "equal",
    spark.LessThan: "less",
    spark.LessThanOrEqual: "less_equal",
    spark.GreaterThan: "greater",
    spark.GreaterThanOrEqual: "greater_equal",
    spark.StringStartsWith: "starts_with",
    spark.StringEndsWith: "ends_with",
    spark.StringContains: "contains",
}


def translate(test: Any, schema: pa.Schema) -> Expr:
    kind = type(test)
    if kind is spark.Not:
        return call("not", translate(test.child, schema))
    path = getattr(test, "attribute", ())
    if not path or (stored := type_at(schema, path)) is None:
        return UNKNOWN
    subject = column(*path)
    if kind in _NULL_TESTS:
        return call(_NULL_TESTS[kind], subject)
    values = list(test.value) if kind is spark.In else [getattr(test, "value", None)]
    if not all(_is_intact(value, stored) for value in values):
        return UNKNOWN
    if kind is spark.In:
        return call("loose_in", subject, list_of(from_values(values)))
    if kind is spark.EqualNullSafe:
        equal = call("equal", subject, literal(test.value))
        return call("and", equal, call("is_not_null", subject))
    if kind in _WITH_A_VALUE:
        return call(_WITH_A_VALUE[kind], subject, literal(test.value))
    return UNKNOWN


def _is_intact(value: object, stored: pa.DataType) -> bool:
    """Whether this is surely the filter's value, and compares with the column as in Spark."""
    if isinstance(stored, pa.BaseExtensionType) or pa.types.is_nested(stored):
        return False
    if isinstance(value, decimal.Decimal):
        # PySpark has rounded it to this many digits.
        return len(value.as_tuple().digits) < decimal.getcontext().prec
    if isinstance(value, datetime.date):
        # It has been through Java's old calendar, which lacks some days and local times.
        return value.year > 1900
    # Other times and intervals arrive as text, if at all.
    return isinstance(value, int | float | str | bytes) and not pa.types.is_temporal(stored)
