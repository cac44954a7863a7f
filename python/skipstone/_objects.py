"""Makes Arrow arrays of Python objects without the losses that pyarrow's inference allows.

It gives every date and time of a list the type of the first, and at most microseconds.
"""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa


def to_array(values: Any) -> Any:
    """Raises ValueError or TypeError where no one type holds all the values as they are."""
    return corrected(pa.array(values), values)


def corrected(inferred: Any, values: Iterable[Any]) -> Any:
    """`inferred`, which pyarrow made of `values`, or the array that it should have made."""
    exact = _exact_type(inferred.type, values)
    if exact == inferred.type:
        return inferred
    nulls = inferred.is_null().to_pylist()
    return pa.array([None if null else v for v, null in zip(values, nulls, strict=True)], exact)


def _holds_times(kind: Any) -> bool:
    children = (kind.field(i).type for i in range(kind.num_fields))
    return pa.types.is_temporal(kind) or any(map(_holds_times, children))


def _exact_type(kind: Any, values: Iterable[Any]) -> Any:
    if not _holds_times(kind):
        return kind
    present = [v for v in values if v is not None and not _is_missing(v)]
    if any(isinstance(value, pa.Scalar) for value in present):
        return kind  # pyarrow converts these only to their own type.
    if pa.types.is_struct(kind):
        rows = [row for row in present if isinstance(row, Mapping)]
        return pa.struct(
            [f.with_type(_exact_type(f.type, [row.get(f.name) for row in rows])) for f in kind]
        )
    if pa.types.is_list(kind):
        return pa.list_(_exact_type(kind.value_type, [v for row in present for v in row]))
    if len(names := sorted(set(map(_name, present)))) > 1:
        raise TypeError(f"the values mix {' and '.join(names)}")
    if names == ["times with a zone"]:
        raise ValueError("a time of day cannot have a time zone")
    if pa.types.is_timestamp(kind) and any(getattr(v, "nanosecond", 0) for v in present):
        return pa.timestamp("ns", kind.tz)
    return kind


def _is_missing(value: Any) -> bool:
    """Whether it is one of the things that pandas and numpy put for null among times."""
    name = type(value).__name__
    return name in ("NAType", "NaTType") or (name in ("float", "datetime64") and value != value)


def _name(value: Any) -> str:
    if isinstance(value, datetime.datetime | datetime.time):
        plural = "times" if isinstance(value, datetime.time) else "datetimes"
        return f"{plural} with a zone" if value.tzinfo else plural
    return "dates" if isinstance(value, datetime.date) else type(value).__name__
