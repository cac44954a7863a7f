"""The CSV and JSON files of one `load`, whose columns get their types from all of them."""

import bisect
import functools
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from ...errors import ArgumentError, warn
from ..values import is_number
from .columns import Array, Misfit
from .convert import Converter
from .csv_checks import CsvChecks
from .csv_file import CsvFile
from .json_file import JsonFile, json_text
from .options import TextOptions
from .source import Block, Cells, Source, folded
from .survey import Survey
from .times import Calendar

_JSON = {".json", ".jsonl", ".ndjson"}
_CSV = {".csv", ".tsv"}
SUFFIXES = _JSON | _CSV


def _has_dates(kind: pa.DataType) -> bool:
    return pa.types.is_date(kind) or pa.types.is_timestamp(kind)


class TextFiles:
    """Add every file, ask for the `schema`, and then read. `table` is the one to load into."""

    def __init__(self, options: TextOptions, table: pa.Schema | None, adds_fields: bool) -> None:
        self._options = options
        self._adds_fields = adds_fields
        self._calendar = Calendar.given(options)
        # All keys are folded names.
        self._known = {folded(field.name): field.type for field in table or []}
        self._given = {folded(name): pa.string() for name in options.text or []} | self._known
        self._names: dict[str, str] = {}
        self._surveys: dict[str, Survey] = {}
        self._checks: list[CsvChecks] = []

    def add(self, source: Source) -> tuple[CsvFile | JsonFile, list[str]]:
        """Surveys a file. Returns it with the names of its columns."""
        file = self._open(source)
        checks = CsvChecks(file, self._options) if isinstance(file, CsvFile) else None
        names: dict[str, str] = {}
        rows = 0
        for block in file.blocks():
            rows += len(block.lines)
            for name, cells in block.columns.items():
                names.setdefault(folded(name), name)
                self._survey(name, cells, functools.partial(_place, source, block, cells))
            if checks:
                checks.add(block)
        if checks and isinstance(file, CsvFile):
            self._checks.append(checks)
            file.finish()
        elif not rows:
            warn(f"{source.name}: it is empty")
        return file, list(names.values())

    def _open(self, source: Source) -> CsvFile | JsonFile:
        suffix = next((each for each in reversed(source.suffixes) if each in SUFFIXES), None)
        if suffix is None:
            with source.text(self._options.encoding) as file:
                if re.match(r'\ufeff?\s*(\{\s*["}]|\[\s*[]{])', file.read(4096)):
                    suffix = ".json"
        if suffix in _JSON:
            return JsonFile(source, self._options)
        return CsvFile(source, self._options, set(self._known))

    def _survey(self, name: str, cells: Cells, locate: Any) -> None:
        key = folded(name)
        self._names.setdefault(key, name)
        kind = self._given.get(key)
        if kind is None or _has_dates(kind) or (self._adds_fields and pa.types.is_nested(kind)):
            if key not in self._surveys:
                self._surveys[key] = Survey(name, self._options)
            self._surveys[key].add(cells, locate)

    def schema(self) -> pa.Schema:
        """The columns of all the files. One without any value has the null type."""
        if unknown := [n for n in self._options.text or [] if folded(n) not in self._names]:
            raise ArgumentError(f"--text names {unknown[0]!r}, which is none of the columns")
        types = {
            key: self._given[key] if key in self._given else self._surveys[key].type()
            for key in self._names
        }
        for key in self._surveys.keys() & self._known if self._adds_fields else ():
            types[key] = self._surveys[key].grown(types[key])
        for checks in self._checks:
            checks.check(lambda name: is_number(types[folded(name)]))
        for key, kind in types.items():
            self._converter(key, kind)
        return pa.schema([(self._names[key], kind) for key, kind in types.items()])

    def _converter(self, key: str, kind: pa.DataType) -> Converter:
        calendar = self._calendar
        if _has_dates(kind) and key in self._surveys:
            calendar = self._surveys[key].calendar()
        return Converter(self._options, calendar)

    def batches(self, file: CsvFile | JsonFile, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        for block in file.blocks():
            found = {folded(name): cells for name, cells in block.columns.items()}
            columns = [
                self._column(file.source, block, found[folded(field.name)], field)
                if folded(field.name) in found
                else pa.nulls(len(block.lines), field.type)
                for field in schema
            ]
            yield pa.record_batch(columns, schema=schema)

    def _column(self, source: Source, block: Block, cells: Cells, field: Any) -> Array:
        converter = self._converter(folded(field.name), field.type)

        def problem(part: Cells) -> str | None:
            try:
                converter.column(part, field.type)
            except Misfit as error:
                return str(error)
            return None

        try:
            return converter.column(cells, field.type)
        except Misfit as error:
            rows = range(len(cells) - 1)
            row = bisect.bisect(rows, False, key=lambda last: bool(problem(cells[: last + 1])))
            cause = problem(cells[row : row + 1]) or error
            raise source.refuse(block.lines[row], f'column "{field.name}": {cause}') from None


def _place(source: Source, block: Block, cells: Cells, text: str) -> str:
    """Where the first of `cells` is that is `text`, or that holds it within a nested value."""
    values = cells if isinstance(cells, list) else cells.to_pylist()
    for line, value in zip(block.lines, values, strict=True):
        if value.strip() == text if isinstance(value, str) else text in json_text(value):
            return source.place(line)
    return source.name
