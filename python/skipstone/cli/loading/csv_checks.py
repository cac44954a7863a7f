"""What in a spreadsheet's CSV reads well as numbers, and yet may not be what it seems."""

import math
from collections.abc import Callable

from . import numbers
from .columns import matches, pc, shown, trimmed
from .csv_file import CsvFile
from .options import TextOptions
from .source import Block

_GROUPED_BY_POINTS = r"\s*[-+]?[1-9][0-9]{0,2}\.[0-9]{3}\s*"
_TOTAL = r"(?i)\s*((grand |sub)?totals?|sum):?\s*"


class CsvChecks:
    """Sees every block of one file."""

    def __init__(self, file: CsvFile, options: TextOptions) -> None:
        self._file, self._options = file, options
        self._rows = 0
        self._total: tuple[int, dict[str, str | None]] | None = None  # Its line and its cells.
        # Where cells are separated by semicolons, 1.200 is usually more than a thousand.
        self._minds_points = file.dialect.delimiter == ";" and not (
            options.decimal or options.thousands
        )
        self._grouped: dict[str, tuple[int, str]] = {}
        self._has_decimal_points: set[str] = set()

    def add(self, block: Block) -> None:
        self._rows += len(block.lines)
        for labels in list(block.columns.values())[:1]:
            if (row := pc.index(matches(labels, _TOTAL), True).as_py()) >= 0:
                cells = {name: texts[row].as_py() for name, texts in block.columns.items()}
                self._total = block.lines[row], cells
        for name, texts in block.columns.items() if self._minds_points else ():
            is_grouped = matches(texts, _GROUPED_BY_POINTS)
            if pc.match_substring(texts, ".").true_count > is_grouped.true_count:
                self._has_decimal_points.add(name)
            elif (row := pc.index(is_grouped, True).as_py()) >= 0:
                self._grouped.setdefault(name, (block.lines[row], texts[row].as_py()))

    def check(self, is_numeric: Callable[[str], bool]) -> None:
        for name, (line, text) in self._grouped.items():
            if is_numeric(name) and name not in self._has_decimal_points:
                raise self._file.source.refuse(
                    line,
                    f'"{name}" holds {shown(text)}, which could be two numbers; give --decimal . '
                    "or else --decimal , --thousands .",
                )
        if self._total and self._rows > 2:
            line, cells = self._total
            self._check_total(line, cells, [n for n in cells if cells[n] and is_numeric(n)])

    def _check_total(self, line: int, cells: dict[str, str | None], names: list[str]) -> None:
        sums = dict.fromkeys(names, 0.0)
        own = dict(sums)
        for block in self._file.blocks():
            for name in sums.keys() & block.columns:
                texts = numbers.without_marks(trimmed(block.columns[name]), self._options)
                values = pc.if_else(matches(texts, numbers.NUMBER), texts, None).cast("double")
                sums[name] += pc.sum(values).as_py() or 0
                if line in block.lines:
                    own[name] = values[block.lines.index(line)].as_py() or 0
        if any(own[name] and math.isclose(sums[name], 2 * own[name]) for name in sums):
            label = next(iter(cells.values()))
            raise self._file.source.refuse(
                line, f"{label!r} looks like the total of the others; remove its row"
            )
