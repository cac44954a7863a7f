"""Turns `where=` and `params=` into what the extension takes. No value is ever rounded."""

import datetime
import struct
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _arguments
from ._arrow import CONVERSION_ERRORS, as_array, is_column, mend_numpy
from ._core import Expr
from .errors import ArgumentError, FilterError

if TYPE_CHECKING:
    from ._core import _Filter


def encode(where: Any, params: Mapping[str, Any] | None, *, maps: bool = False) -> "_Filter":
    """With `maps`, a parameter may be a dict, which becomes a struct."""
    if params is not None and not isinstance(params, Mapping):
        raise _arguments.refuse("params", "a dict of names and values", params)
    bound = {
        _arguments.text("a parameter's name", name): _param(name, value, maps)
        for name, value in (params or {}).items()
    }
    if isinstance(where, str):
        return _arguments.text("where", where), bound, None
    return b"", bound, where if where is None or isinstance(where, Expr) else serialize(where)


def serialize(expression: Any) -> bytes:
    # Whoever has an expression has imported the module, which is slow to import.
    compute = sys.modules.get("pyarrow._compute")
    if compute is None or not isinstance(expression, compute.Expression):
        raise _arguments.refuse("where", "a string or a pyarrow.compute.Expression", expression)
    try:
        return bytes(expression.__reduce__()[1][0])
    except pa.ArrowException as error:
        raise FilterError(f"cannot use this expression; name its fields: {error}") from None


def _param(name: str, value: Any, maps: bool) -> "tuple[pa.Array[Any], bool]":
    try:
        if (common := from_common_value(value)) is not None:
            return common, False
        values = None if maps and isinstance(value, Mapping) else _as_list(value)
        return (from_values([value]), False) if values is None else (values, True)
    except CONVERSION_ERRORS as error:
        raise ArgumentError(f"cannot use the value of parameter ${name}: {error}") from None


def from_common_value(value: Any) -> "pa.Array[Any] | None":
    """Goes round pa.array(), which is slow beside a lookup and imports pandas on its first call."""
    kind: pa.DataType
    if type(value) is int and -(2**63) <= value < 2**63:
        kind, buffers = pa.int64(), [struct.pack("q", value)]
    elif type(value) is float:
        kind, buffers = pa.float64(), [struct.pack("d", value)]
    elif type(value) is str and len(encoded := value.encode()) < 2**31:
        kind, buffers = pa.string(), [struct.pack("ii", 0, len(encoded)), encoded]
    else:
        return None
    validity: Any = None
    return pa.Array.from_buffers(kind, 1, [validity, *map(pa.py_buffer, buffers)])


def _from_numbers(kind: pa.DataType, count: int, numbers: Any) -> "pa.Array[Any]":
    """Goes round pa.array() too, for the sake of a first search among vectors."""
    validity: Any = None
    return pa.Array.from_buffers(kind, count, [validity, pa.py_buffer(numbers)])


def _as_list(value: Any) -> "pa.Array[Any] | None":
    """The values of a collection, or None for a single value."""
    if isinstance(value, str | bytes | bytearray | memoryview):
        return None
    if isinstance(value, Mapping):
        raise TypeError("a dict is neither a value nor a list of values")
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.ndarray):
        return _from_numpy(value) if value.ndim else None
    if is_column(value):
        return as_array(value)
    return from_values(list(value)) if isinstance(value, Iterable) else None


def _from_numpy(values: Any) -> "pa.Array[Any]":
    if values.ndim != 1:
        raise TypeError(f"the array has {values.ndim} dimensions")
    is_plain = type(values) is sys.modules["numpy"].ndarray and values.dtype.isnative
    if is_plain and values.dtype.kind in "iuf" and values.itemsize <= 8:
        return _from_numbers(pa.from_numpy_dtype(values.dtype), len(values), values.tobytes())
    if values.dtype.kind == "O":
        return from_values(values.tolist())
    return as_array(pa.array(mend_numpy(values)))


def from_values(values: list[Any]) -> "pa.Array[Any]":
    """Converts each Python type apart, since pyarrow would force all into the first one's type."""
    kinds = set(map(type, values))
    if len(kinds) == 1 and not isinstance(values[0], pa.Scalar):
        return _from_one_type(values)
    groups = defaultdict(list)
    for place, value in enumerate(values):
        groups[value.type if isinstance(value, pa.Scalar) else type(value)].append(place)
    arrays = [_from_one_type([values[place] for place in group]) for group in groups.values()]
    if len(arrays) <= 1:
        return arrays[0] if arrays else pa.nulls(0)
    common = _common_type([array.type for array in arrays])
    places = [place for group in groups.values() for place in group]
    joined = pa.concat_arrays([array.cast(common) for array in arrays])
    return joined.take(sorted(range(len(places)), key=places.__getitem__))


def _common_type(types: list[pa.DataType]) -> Any:
    mixed = TypeError(f"the list mixes {' and '.join(sorted(set(map(str, types))))} values")
    if any(map(pa.types.is_decimal, types)):
        if any(map(pa.types.is_floating, types)):
            raise mixed
        # Arrow's own promotion leaves too few digits for the largest integers.
        types = [pa.decimal128(20, 0) if pa.types.is_integer(t) else t for t in types]
    schemas = [pa.schema([("value", each)]) for each in types]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        raise mixed from None


def _from_one_type(values: list[Any]) -> "pa.Array[Any]":
    first = values[0]
    if type(first) is float:
        return _from_numbers(pa.float64(), len(values), struct.pack(f"{len(values)}d", *values))
    numpy, pandas = sys.modules.get("numpy"), sys.modules.get("pandas")
    if pandas and (first is pandas.NA or first is pandas.NaT):
        return pa.nulls(len(values))
    if pandas and isinstance(first, pandas.Timestamp | pandas.Timedelta):
        # As datetimes they would lose their nanoseconds. A time zone becomes UTC.
        return from_values([value.to_numpy() for value in values])
    if numpy and isinstance(first, numpy.datetime64 | numpy.ndarray):
        return _from_numpy(numpy.array(values))
    if (uuid := sys.modules.get("uuid")) and isinstance(first, uuid.UUID):
        # Older releases of pyarrow do not convert these.
        return pa.uuid().wrap_array(pa.array([value.bytes for value in values], pa.binary(16)))
    if isinstance(first, datetime.time) and any(value.tzinfo for value in values):
        raise ValueError("a time of day cannot have a time zone")
    if isinstance(first, Decimal) and not all(value.is_finite() for value in values):
        raise ValueError("give NaN and infinity as floats, not as Decimal")
    try:
        return as_array(pa.array(values))
    except OverflowError:
        return as_array(pa.array([Decimal(value) for value in values]))
