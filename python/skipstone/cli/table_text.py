"""Writes rows as aligned text, which on a terminal fits its width."""

import shutil
from collections.abc import Iterable
from itertools import chain, islice

import pyarrow as pa

from .._text import counted, printable
from . import values
from .sink import Sink

_MEASURED_ROWS = 1000  # These set the widths of the columns.
_WIDEST_CELL = 60  # On a terminal.
_NARROWEST_CUT = 16  # Rather than cut text to less, columns are left out.
_GAP = "  "


def _fitted(widths: list[int], is_number: list[bool], room: int) -> list[int]:
    """The widths of as many of the first columns as fit. Numbers are not cut."""

    def cut(most: int, count: int) -> list[int]:
        pairs = zip(widths[:count], is_number, strict=False)
        return [width if number else min(width, most) for width, number in pairs]

    def fits(chosen: list[int]) -> bool:
        return sum(chosen) + len(_GAP) * (len(chosen) - 1) <= room

    count = min(1, len(widths))
    while count < len(widths) and fits(cut(_NARROWEST_CUT, count + 1)):
        count += 1
    most = next((most for most in range(_WIDEST_CELL, 1, -1) if fits(cut(most, count))), 1)
    return cut(most, count)


def write_table(schema: pa.Schema, batches: Iterable[pa.RecordBatch], sink: Sink) -> None:
    from rich.cells import cell_len, set_cell_size

    def cell(text: str | None) -> str:
        return "NULL" if text is None else printable(text)

    rows = chain.from_iterable(
        zip(*(map(cell, values.texts(column).to_pylist()) for column in batch.columns), strict=True)
        for batch in values.small(batches)
    )
    header = tuple(map(cell, schema.names))
    chunk = list(islice(rows, _MEASURED_ROWS))
    widths = [max(map(cell_len, column)) for column in zip(header, *chunk, strict=True)]
    is_number = [values.is_number(field.type) for field in schema]
    if sink.is_terminal:
        widths = _fitted(widths, is_number, shutil.get_terminal_size().columns)

    def line(row: Iterable[str]) -> str:
        cells = []
        for text, width, number in zip(row, widths, is_number, strict=False):
            if sink.is_terminal and not number and cell_len(text) > width:
                text = set_cell_size(text, width - 1) + "…"
            padding = " " * (width - cell_len(text))
            cells.append(padding + text if number else text + padding)
        return _GAP.join(cells).rstrip(" ") + "\n"

    if sink.wants_header:
        sink.write((line(header) + line("-" * width for width in widths)).encode())
    while chunk:
        sink.write("".join(map(line, chunk)).encode())
        chunk = list(islice(rows, _MEASURED_ROWS))
    if left_out := len(schema) - len(widths):
        note = f"No room for {counted(left_out, 'more column')}: choose with -c, or give -f jsonl."
        sink.write(f"{note}\n".encode())
