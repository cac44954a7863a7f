"""Builds the engine's expression trees, which `where=` takes. skipstone/expr.h names the calls."""

from typing import Any

import pyarrow as pa

from . import _filter
from ._core import Expr


def column(*path: str) -> Expr:
    """A column, and then any fields of structs."""
    return Expr.column([name.encode() for name in path])


def literal(value: Any) -> Expr:
    """From a Python value, or a pyarrow scalar that gives the type too."""
    common = _filter.from_common_value(value)
    return Expr.literal(_filter.from_values([value]) if common is None else common)


def list_of(values: "pa.Array[Any]") -> Expr:
    return Expr.list(values)


def call(function: str, *args: Expr) -> Expr:
    return Expr.call(function.encode(), list(args))
