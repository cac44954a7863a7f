"""Turns the options and values that a write is given into what the extension takes."""

import datetime
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

import pyarrow as pa

from . import _arguments, _core, _filter, _objects
from ._arrow import CONVERSION_ERRORS, as_array, is_column, mend_numpy
from .errors import SchemaError

Layout: TypeAlias = Literal["lookup", "compact"]
NewColumns: TypeAlias = Literal["refuse", "add"]

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def layout(value: Layout | None) -> _core.Layout | None:
    return None if value is None else _arguments.choice("layout", value, _core.Layout)


def options(
    commit_id: str | None, message: str | None, new_columns: NewColumns = "refuse"
) -> "_core._Write":
    if new_columns not in ("refuse", "add"):
        raise _arguments.refuse("new_columns", "'refuse' or 'add'", new_columns)
    # An empty variable must not turn the protection off.
    if commit_id == "":
        raise _arguments.refuse("commit_id", "a string that is not empty, or None", commit_id)
    return (
        b"" if commit_id is None else _arguments.text("commit_id", commit_id),
        b"" if message is None else _arguments.text("message", message),
        new_columns == "add",
    )


def replaced(where: Any, params: Mapping[str, Any] | None) -> "_core._Filter":
    """The rows of an overwrite. An empty variable must not come to mean every row."""
    if isinstance(where, str) and not where.strip():
        raise _arguments.refuse("where", "a condition, or None for every row", where)
    return _filter.encode(where, params)


def required_filter(where: Any, params: Mapping[str, Any] | None) -> "_core._Filter":
    """An empty variable must not come to mean every row."""
    if where is None or (isinstance(where, str) and not where.strip()):
        raise _arguments.refuse("where", 'a condition, or "true" for every row', where)
    return _filter.encode(where, params)


def moment(option: str, value: int | datetime.datetime) -> tuple[int, bool]:
    """A snapshot's id and False, or microseconds since 1970 and True."""
    if not isinstance(value, datetime.datetime):
        return _arguments.integer(option, value, least=0), False
    if value.utcoffset() is None:
        value = value.replace(tzinfo=datetime.UTC)
    return (value - _EPOCH) // datetime.timedelta(microseconds=1), True


def names(option: str, value: str | Iterable[str] | None) -> list[bytes]:
    if value is None:
        return []
    many = [value] if isinstance(value, str) or not isinstance(value, Iterable) else value
    return [_arguments.text(option, each) for each in many]


def duration(option: str, value: object) -> datetime.timedelta:
    if isinstance(value, datetime.timedelta):
        return value
    match = re.fullmatch(r"([0-9]{1,8})([smhdw])|0", value) if isinstance(value, str) else None
    if not match:
        raise _arguments.refuse(option, "a length of time such as 30s, 15m, 12h, 7d or 2w", value)
    return datetime.timedelta(seconds=int(match[1] or 0) * _SECONDS[match[2] or "s"])


def micros(option: str, value: object) -> int:
    return max(-1, min(duration(option, value) // datetime.timedelta(microseconds=1), 2**62))


def literal(column: str, value: Any) -> "pa.Array[Any]":
    """An array of one value."""
    try:
        if is_column(value) or getattr(value, "ndim", 0) > 0:
            value = pa.array(mend_numpy(value)).to_pylist()
        if isinstance(value, list | tuple | Mapping):
            return as_array(_objects.to_array([value]))
        return _filter.from_values([value])
    except CONVERSION_ERRORS as error:
        raise SchemaError(f'column "{column}": cannot use this value: {error}') from None
