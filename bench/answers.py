"""Compares answers that come in different engines' forms."""

from typing import Any


def size(result: Any) -> int:
    """A count is its own size."""
    return result if isinstance(result, int) else len(result)


def digest(result: Any, *, ordered: bool = False) -> object:
    """Equal for equal rows, in any order unless `ordered`."""
    import polars as pl  # Not before the clock has stopped, in a process that times another engine.

    if callable(result):
        result = result()
    if isinstance(result, int):
        return result
    frame = result if isinstance(result, pl.DataFrame) else pl.DataFrame(result)
    if ordered:
        frame = frame.with_row_index("row number")
    return frame.shape, frame.hash_rows().sum()
