"""How a CSV is written: its delimiter and quotes, and where its header is."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from .source import folded

# Rows, each with the number of lines above it.
Rows: TypeAlias = list[tuple[int, list[str]]]

# Decoded text has no lone surrogates, so these can stand for what Python's reader cannot tell: a
# cell of two quotes from an empty one, and a delimiter of several characters.
_TWO_QUOTES = "\udc00"
_DELIMITER = "\udc01"
_BACKSLASHED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_SAMPLE_ROWS = 100
_TITLE_ROWS = 20


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    spaced: bool = False  # A space follows each delimiter.
    quoted: bool = True
    backslashes: bool = False  # They escape quotes, as Spark writes them.

    @property
    def _mark(self) -> str:
        return self.delimiter if len(self.delimiter) == 1 else _DELIMITER

    def reader(self, chunks: Iterable[list[str]], *, strict: bool = True) -> Any:
        """A csv.reader of lists of lines. Its cells must go through `restored()`."""
        return csv.reader(
            itertools.chain.from_iterable(map(self._prepared, chunks)),
            delimiter=self._mark,
            skipinitialspace=self.spaced,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            strict=strict,
        )

    def _prepared(self, lines: list[str]) -> list[str]:
        if self._mark != self.delimiter:
            lines = [line.replace(self.delimiter, self._mark) for line in lines]
        if self.backslashes:
            lines = [_BACKSLASHED.sub(_with_doubled_quotes, line) for line in lines]
        if not self.quoted:
            return lines
        mark, space = re.escape(self._mark), " *" if self.spaced else ""
        empty = re.compile(f'(?<![^{mark}])({space})""(?![^{mark}\r\n])')
        return [empty.sub(rf"\1{_TWO_QUOTES}", line) if '""' in line else line for line in lines]

    def restored(self, cell: str) -> str | None:
        """None for a cell with nothing in it."""
        if cell == _TWO_QUOTES:
            return ""
        return cell.replace(_TWO_QUOTES, '"').replace(_DELIMITER, self.delimiter) or None

    def sample(self, lines: list[str]) -> Rows:
        def rows() -> Iterator[tuple[int, list[str]]]:
            reader, above = self.reader([lines], strict=False), 0
            for row in reader:
                yield above, [self.restored(cell) or "" for cell in row]
                above = reader.line_num

        return list(itertools.islice(rows(), _SAMPLE_ROWS))


def _with_doubled_quotes(cell: re.Match[str]) -> str:
    text = re.sub(r'\\(["\\])', r"\1", cell[1])
    return '"' + text.replace('"', '""') + '"'


def find(lines: list[str], delimiter: str | None, known: set[str]) -> Dialect:
    """From a file's first lines. `known` has the folded names of the table's columns."""
    candidates = [Dialect(each) for each in ([delimiter] if delimiter else ",;\t|")]

    def fit(dialect: Dialect) -> tuple[bool, int, int]:
        rows = dialect.sample(lines)
        header = rows[title_rows(rows, known)][1]
        alike = sum(len(row) == len(header) for _, row in rows) if len(header) > 1 else 0
        return _names_only(header, known), alike, len(header)

    dialect = max(candidates, key=fit)
    rows = dialect.sample(lines)
    header = rows[title_rows(rows, known)][1]
    if len(header) > 1 and not _names_only(header, known):
        dialect = replace(dialect, spaced=all(cell.startswith(" ") for cell in header[1:]))
    if _has_stray_quotes(dialect, lines):
        if any('\\"' in line for line in lines):
            return replace(dialect, backslashes=True)
        return replace(dialect, quoted=dialect.delimiter != "\t")
    return dialect


def _has_stray_quotes(dialect: Dialect, lines: list[str]) -> bool:
    reader = dialect.reader([lines])
    try:
        for _ in reader:
            pass
    except csv.Error as error:
        return "end of data" not in str(error)  # The lines may end within a cell.
    return False


def _names_only(row: list[str], known: set[str]) -> bool:
    return bool(row) and known.issuperset(map(folded, row))


def title_rows(rows: Rows, known: set[str]) -> int:
    """How many rows at the top have at most one value, above a row that has more."""
    cells = [row for _, row in rows[:_TITLE_ROWS]]
    filled = [sum(bool(cell.strip()) for cell in row) for row in cells]
    first = next((index for index, count in enumerate(filled) if count), 0)
    top = cells[first]
    # pandas writes a single column beside an index without a name.
    if _names_only(top, known) or (len(top) == 2 and not top[0]):
        return first
    for index, row in enumerate(cells):
        is_comment = len(row) < len(cells[-1]) and "".join(row).startswith("#")
        if filled[index] > 1 and not is_comment:
            return index
    return first
