"""Rows as a pandas DataFrame."""

from typing import Any

import pyarrow as pa

from .._extras import require


def data_frame(rows: Any) -> Any:
    """pyarrow alone would make floats of integers among which is a null, and so round them."""
    pandas = require("pandas", "pandas")
    nullable = {
        column.type: pandas.api.types.pandas_dtype(str(column.type).title().replace("Ui", "UI"))
        for column in rows.columns
        if pa.types.is_integer(column.type) and column.null_count
    }
    frame = rows.to_pandas(types_mapper=nullable.get, integer_object_nulls=True)
    # The choice above is by type, and also caught the columns of that type without a null.
    for position, (_, column) in enumerate(list(frame.items())):
        if any(column.dtype == each for each in nullable.values()) and not column.hasnans:
            frame.isetitem(position, column.to_numpy(column.dtype.numpy_dtype))
    return frame
