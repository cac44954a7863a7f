"""Reads the arguments `on` and `right_on` of a join."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import pyarrow as pa

from . import _arguments, _text
from .errors import ArgumentError

Names: TypeAlias = str | Sequence[str]


def resolve(
    left: pa.Schema, right: pa.Schema, on: Names, right_on: Names | None
) -> tuple[list[str], list[str]]:
    """The key's columns on the left, and on the right."""
    names = _names("on", on)
    if right_on is not None:
        right_names = _names("right_on", right_on)
        if len(right_names) != len(names):
            raise _arguments.refuse("right_on", "as many columns as `on`", right_on)
        return names, right_names
    if not isinstance(on, tuple) or len(on) != 2:
        return names, names
    # In Ray's and Spark's own joins, two names are two columns of both sides.
    if on[0] != on[1] and all(name in side.names for name in on for side in (left, right)):
        first, second = (f'"{_text.printable(name)}"' for name in on)
        raise ArgumentError(
            f"both sides have {first} and {second}, so on=({first}, {second}) has two meanings; "
            f"write on=[{first}, {second}] for a key of both columns, "
            f"or on={first}, right_on={second}"
        )
    return names[:1], names[1:]


def _names(option: str, value: Names) -> list[str]:
    names: list[Any] = list(value) if isinstance(value, list | tuple) else [value]
    if not names or not all(isinstance(name, str) for name in names):
        raise _arguments.refuse(option, "a column or a list of columns", value)
    return names
