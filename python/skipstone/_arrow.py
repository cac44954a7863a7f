"""Checks pyarrow's version, and brings Arrow data into the forms that the package uses."""

from collections.abc import Callable
from typing import Any, cast

import pyarrow as pa

# Arrow keeps no ABI between releases. pyproject.toml and CMakeLists.txt name the same one.
_RELEASE = "27.0."

if not pa.__version__.startswith(_RELEASE):
    raise ImportError(
        f"Skipstone is built for pyarrow {_RELEASE}x, but pyarrow {pa.__version__} is installed; "
        f"run: pip install 'pyarrow=={_RELEASE}*'"
    )


def _importer(cls: type) -> Any:
    # The public constructors reach the same function after slower checks of their argument.
    return cast(Any, cls)._import_from_c_capsule


import_schema: Callable[[object], pa.Schema] = _importer(pa.Schema)
import_batch: Callable[[object, object], pa.RecordBatch] = _importer(pa.RecordBatch)
import_stream: Callable[[object], pa.RecordBatchReader] = _importer(pa.RecordBatchReader)


def is_column(value: object) -> bool:
    """Whether `value` offers Arrow data, as pyarrow arrays and pandas and Polars series do."""
    return hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__")


def as_array(column: Any) -> "pa.Array[Any]":
    """One plain array from anything for which is_column() holds."""
    array: Any = column
    if not isinstance(array, pa.Array):
        array = pa.chunked_array(column).combine_chunks()
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    return cast("pa.Array[Any]", array)


def as_one_batch(batches: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    """The batches joined, unless their dictionaries together outgrow the type of the indices."""
    arrow: Any = pa  # Its stubs lack concat_batches.
    try:
        return [arrow.concat_batches(batches)] if len(batches) > 1 else batches
    except pa.ArrowException:
        return batches
