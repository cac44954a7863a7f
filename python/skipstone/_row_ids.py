"""Packs row ids as int64. Nothing is rounded or wrapped on the way."""

import sys
from array import array
from typing import Any

import pyarrow as pa

from ._arguments import refuse
from ._arrow import as_array, is_column
from .errors import RowIdError


def pack(row_ids: Any) -> bytes:
    if type(row_ids) is list:
        return _pack_list(row_ids)
    numpy = sys.modules.get("numpy")
    if numpy and type(row_ids) is numpy.ndarray:
        if row_ids.ndim != 1:
            raise refuse("the shape of the row ids", "one-dimensional", row_ids.shape)
        if row_ids.dtype.kind in "iu" and numpy.can_cast(row_ids.dtype, "int64"):
            return bytes(row_ids.astype("int64", copy=False).tobytes())
        return _pack_list(row_ids.tolist() if row_ids.dtype.kind in "ufb" else list(row_ids))
    if is_column(row_ids):
        return _pack_arrow(as_array(row_ids))
    if hasattr(row_ids, "__index__") and not hasattr(row_ids, "__iter__"):
        return _pack_list([row_ids])
    if isinstance(row_ids, str | bytes | bytearray) or not hasattr(row_ids, "__iter__"):
        raise refuse("row_ids", "an integer, or a list or an array of integers", row_ids)
    return _pack_list(list(row_ids))


def _pack_list(ids: list[Any]) -> bytes:
    # array() would take the True and False of a mask for rows 1 and 0.
    if bool in map(type, ids):
        raise refuse("each row id", "an integer", next(i for i in ids if type(i) is bool))
    try:
        return array("q", ids).tobytes()
    except (TypeError, OverflowError):
        for row_id in ids:
            _check(row_id)
        raise


def _check(row_id: Any) -> None:
    try:
        array("q", [row_id])
    except TypeError:
        raise refuse("each row id", "an integer", row_id) from None
    except OverflowError:
        raise RowIdError(f"row id {row_id} does not fit in a signed 64-bit integer") from None


def _pack_arrow(ids: "pa.Array[Any]") -> bytes:
    if len(ids) == 0:
        return b""
    if ids.null_count:
        raise refuse("each row id", "an integer", None)
    if not pa.types.is_integer(ids.type):
        raise refuse("the type of the row ids", "an integer type", str(ids.type))
    if ids.type != pa.int64():
        try:
            ids = ids.cast(pa.int64())
        except pa.ArrowInvalid:
            return _pack_list(ids.to_pylist())
    values: Any = ids.buffers()[1]
    return bytes(values.slice(ids.offset * 8, len(ids) * 8))
