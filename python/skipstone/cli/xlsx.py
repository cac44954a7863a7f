"""Writes rows as an Excel workbook. Text stays text, and what a cell would round becomes text."""

import datetime
import math
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import pyarrow as pa

from .._extras import require
from ..errors import ArgumentError
from . import values
from .sink import Sink

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1 << 20, 1 << 14, 32_767
_DIGITS = 15  # Of a number in a spreadsheet.
_FIRST_DAY = datetime.datetime(1900, 3, 1)  # Spreadsheets disagree about the days before it.

_WriteCell = Callable[[int, int, str], object]


def _too_much(what: str) -> ArgumentError:
    return ArgumentError(f"xlsx holds at most {what}; write less, or choose csv or parquet")


class _ExactFloat(float):
    """XlsxWriter formats a number with 16 digits, and some floats need 17."""

    def __format__(self, _: str) -> str:
        return repr(float(self)).upper().removesuffix(".0")


class _Sheet:
    """Each of its writers takes a value as `values.texts()` gives it."""

    def __init__(self, book: Any) -> None:
        self._sheet = book.add_worksheet()
        self._day = book.add_format({"num_format": "yyyy-mm-dd"})
        self._instant = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})

    def writer(self, column: int, kind: Any) -> _WriteCell:
        if pa.types.is_dictionary(kind):
            kind = kind.value_type
        if pa.types.is_boolean(kind):
            return lambda row, column, text: self._sheet.write_boolean(row, column, text == "true")
        if values.is_number(kind):
            return self._float if pa.types.is_floating(kind) else self._exact_number
        if pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and not kind.tz):
            self._sheet.set_column(column, column, 20)  # In a narrow column a date shows as ###.
            return self._time
        return self.text

    def text(self, row: int, column: int, text: str) -> None:
        if len(text) > _LONGEST_TEXT:
            raise _too_much(f"{_LONGEST_TEXT:,} characters in a cell")
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take it for its own markup, and copy it into the file unescaped.
            self._sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(row, column, text)

    def _float(self, row: int, column: int, text: str) -> None:
        # Rounding to a cell's digits must not make it infinite either.
        if math.isfinite(float(f"{float(text):.{_DIGITS}g}")):
            self._sheet.write_number(row, column, _ExactFloat(text))
        else:
            self.text(row, column, text)

    def _exact_number(self, row: int, column: int, text: str) -> None:
        digits = text.rstrip("0").replace(".", "") if "." in text else text
        write = self._float if len(digits.lstrip("-0")) <= _DIGITS else self.text
        write(row, column, text)

    def _time(self, row: int, column: int, text: str) -> None:
        with suppress(ValueError):
            time = datetime.datetime.fromisoformat(text)
            if time >= _FIRST_DAY and len(text.partition(".")[2].rstrip("0")) <= 3:
                style = self._instant if " " in text else self._day
                self._sheet.write_datetime(row, column, time, style)
                return
        self.text(row, column, text)


def write_xlsx(schema: pa.Schema, batches: Iterable[pa.RecordBatch], sink: Sink) -> None:
    xlsxwriter = require("xlsxwriter", "xlsx")
    if len(schema) > _MOST_COLUMNS:
        raise _too_much(f"{_MOST_COLUMNS:,} columns")
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "rows.xlsx")
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        with xlsxwriter.Workbook(path, options) as book:
            _fill(_Sheet(book), schema, batches, header=sink.wants_header)
        with open(path, "rb") as file:
            shutil.copyfileobj(file, sink)


def _fill(
    sheet: _Sheet, schema: pa.Schema, batches: Iterable[pa.RecordBatch], *, header: bool
) -> None:
    writers = [sheet.writer(column, field.type) for column, field in enumerate(schema)]
    for column, name in enumerate(schema.names if header else []):
        sheet.text(0, column, name)
    row = int(header)
    for batch in values.small(batches):
        if row + batch.num_rows > _MOST_ROWS:
            raise _too_much(f"{_MOST_ROWS:,} rows")
        for cells in zip(*(values.texts(each).to_pylist() for each in batch.columns), strict=True):
            for column, text in enumerate(cells):
                if text is not None:
                    writers[column](row, column, text)
            row += 1
