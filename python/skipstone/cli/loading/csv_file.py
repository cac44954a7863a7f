"""Splits a CSV into named columns of text."""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from ..._text import counted
from ...errors import SchemaError, warn
from . import csv_dialect
from .columns import pc
from .options import TextOptions
from .source import BLOCK_CHARACTERS, BLOCK_ROWS, Block, Source, folded

_CHUNK_CHARACTERS = 1 << 20
_NUMBER = re.compile(r"[-+]?[0-9]+([.,][0-9]+)*")


class CsvFile:
    """`known` has the folded names of the columns of the table, if there is one."""

    def __init__(self, source: Source, options: TextOptions, known: set[str]) -> None:
        csv.field_size_limit(2**31 - 1)
        self.source, self._options = source, options
        self._characters = self._empty_rows = 0
        self._above = options.skip or 0  # The lines above the header.
        lines = next(self._chunks(), [])
        if not "".join(lines).strip():
            raise SchemaError(f"{source.name}: it is empty")
        if "\0" in lines[0]:
            raise source.refuse(1, f"it is not {options.encoding or 'UTF'} text; give --encoding")
        self.dialect = csv_dialect.find(lines, options.delimiter, known)
        rows = self.dialect.sample(lines)
        if options.skip is None:
            title = csv_dialect.title_rows(rows, known)
            self._above = rows[title][0]
            if any("".join(row).strip() for _, row in rows[:title]):
                warn(
                    f"{source.name}: took line {self._above + 1} for the header; "
                    "--skip chooses another"
                )
            rows = rows[title:]
            self._check_header(rows, known)
        elif not rows[0][1]:
            raise source.refuse(self._above + 1, "it is empty, and --skip makes it the header")
        header = [cell if folded(cell) in known else cell.strip() for cell in rows[0][1]]
        self._names = _distinct(header)
        self._unnamed = {name for name, cell in zip(self._names, header, strict=True) if not cell}
        # As in a data frame, an index without a name only numbers the rows.
        self._drops_index = (
            bool(known)
            and header[:1] == [""]
            and self._names[0] not in known
            and all(row[0].isdigit() for _, row in rows[1:] if any(row))
        )

    def _check_header(self, rows: csv_dialect.Rows, known: set[str]) -> None:
        """Refuses a row of values, or of headings above the names."""
        header = [cell.strip() for cell in rows[0][1]]
        if known.issuperset(map(folded, rows[0][1])):
            return
        numbers = [cell for cell in header if _NUMBER.fullmatch(cell) and cell not in known]
        if numbers and not _are_labels(numbers, len(header)):
            raise self.source.refuse(
                self._above + 1,
                f"the header holds {numbers[0]!r}, which looks like a value; add a line of names, "
                f"or give --skip {self._above} if this is one",
            )
        if all(itertools.dropwhile(lambda cell: not cell, header)):
            return
        for above, row in rows[1:10]:
            if len(row) == len(header) and all(re.match(r"\s*[^\W\d]", cell) for cell in row):
                raise self.source.refuse(
                    self._above + 1,
                    f"the header has empty cells; give --skip {above} if line {above + 1} has the "
                    f"names, or else --skip {self._above}",
                )

    def _chunks(self) -> Iterator[list[str]]:
        """The lines from the header on."""
        with self.source.text(self._options.encoding, newline="") as file:
            start = [file.readline().removeprefix("\ufeff")]
            for _ in range(self._above):
                start = [file.readline()]
                if not start[0]:
                    return
            while lines := start + file.readlines(_CHUNK_CHARACTERS):
                start = []
                self._characters += sum(map(len, lines))
                yield lines

    def _noting_null_rows(self, numbers: set[int]) -> Iterator[list[str]]:
        """The chunks, each with the `numbers` of its rows of nulls as `scan` writes them.

        They end in CR LF where the header ends in LF. A spreadsheet ends its empty rows as it
        ends the others.
        """
        null_row, first, marked = "," * (len(self._names) - 1) + "\r\n", self._above + 1, None
        for lines in self._chunks():
            if marked is None:
                marked = not lines[0].endswith(("\r", "\r\n"))
            numbers.clear()
            if marked and null_row in lines:
                numbers.update(n for n, line in enumerate(lines, first) if line == null_row)
            first += len(lines)
            yield lines

    def blocks(self) -> Iterator[Block]:
        null_rows: set[int] = set()
        reader = self.dialect.reader(self._noting_null_rows(null_rows))
        width = len(self._names)
        rows: list[list[str]] = []
        lines: list[int] = []
        line = first = self._above + 1
        self._empty_rows = 0
        try:
            next(reader)
            line = first + reader.line_num
            for row in reader:
                is_whole = len(row) == width and (any(row) or line in null_rows)
                if is_whole or self._mend(row, line):
                    rows.append(row)
                    lines.append(line)
                line = first + reader.line_num
                if len(rows) == BLOCK_ROWS or self._characters > BLOCK_CHARACTERS:
                    yield self._block(rows, lines)
                    rows, lines, self._characters = [], [], 0
        except csv.Error as error:
            raise self.source.refuse(
                line,
                f"a quote is not closed where its cell ends ({error}); "
                "write a quote within a cell twice",
            ) from None
        yield self._block(rows, lines)

    def _mend(self, row: list[str], line: int) -> bool:
        """Gives an odd row the header's width. False if it is no row at all."""
        width = len(self._names)
        if width > 1 and len(row) < 2 and not "".join(row).strip():
            return False
        if width > 1 and not any(row) and not self._options.keep_empty_rows:
            self._empty_rows += 1
            return False
        is_short = width > 1 and not self._unnamed.issuperset(self._names[len(row) :])
        if is_short or "".join(row[width:]).strip():
            raise self.source.refuse(
                line,
                f"the header has {counted(width, 'cell')}, and line {line} has {len(row)}; "
                "correct it, or give --delimiter or --skip",
            )
        row[:] = (row + [""] * width)[:width]
        return True

    def _block(self, rows: list[list[str]], lines: list[int]) -> Block:
        cells = zip(*rows, strict=True) if rows else [()] * len(self._names)
        columns = dict(zip(self._names, map(self._texts, cells), strict=True))
        if self._drops_index:
            del columns[self._names[0]]
            for row, line in zip(rows, lines, strict=True):
                if row[0] and not row[0].isdigit():
                    problem = f"the column without a name holds {row[0]!r}, which is no row number"
                    raise self.source.refuse(line, f"{problem}; give it a name, or remove it")
        for name in self._unnamed.intersection(columns):
            if not pc.max(pc.binary_length(columns[name])).as_py():
                del columns[name]
        return Block(columns, lines)

    def _texts(self, cells: Sequence[str]) -> Any:
        nulls = self._options.null or []
        try:
            texts, nulls = pa.array(cells, pa.string()), [*nulls, ""]
        except UnicodeEncodeError:
            texts = pa.array(map(self.dialect.restored, cells), pa.string())
        return pc.if_else(pc.is_in(texts, pa.array(nulls, pa.string())), None, texts)

    def finish(self) -> None:
        """Tells what the last reading left out."""
        if self._empty_rows:
            warn(
                f"{self.source.name}: left out {counted(self._empty_rows, 'row')} of only "
                "delimiters; --keep-empty-rows loads them as nulls"
            )


def _are_labels(cells: list[str], width: int) -> bool:
    """Years, or a series such as the 0, 1, 2 by which pandas names columns."""
    if not all(cell.isdigit() and len(cell) < 9 for cell in cells):
        return False
    numbers = list(map(int, cells))
    if all(re.fullmatch("(18|19|20|21)[0-9]{2}([01][0-9]([0-3][0-9])?)?", each) for each in cells):
        return True
    if numbers == list(range(len(numbers))):
        return len(numbers) > 1 or width <= 2
    steps = {later - earlier for earlier, later in itertools.pairwise(numbers)}
    return 1 < len(numbers) < width and len(steps) == 1 and (len(numbers) > 2 or steps == {1})


def _distinct(header: list[str]) -> list[str]:
    """A name for each cell: column0 for an empty one, and a_1 for a second a."""
    taken, seen = set(map(folded, header)), {""}
    names = []
    for index, cell in enumerate(header):
        name = cell
        if folded(cell) in seen:
            stem = cell or f"column{index}"
            choices = itertools.chain([stem], (f"{stem}_{n}" for n in itertools.count(1)))
            name = next(each for each in choices if folded(each) not in taken)
        taken.add(folded(name))
        seen.add(folded(name))
        names.append(name)
    return names
