"""Drawing an explanation as an SVG picture."""

import html
import math
import re
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

from . import _core
from ._text import counted, printable, size

if TYPE_CHECKING:
    from .reports import Explanation, StripRun

_LABELS = {"skipped": "skipped", "matched": "fully matched", "read": "partly read"}
_COLOURS = {"skipped": "#dde1e6", "matched": "#0f62a8", "read": "#e8871a"}
_KEPT, _INK, _FAINT = "#4d5966", "#1c232b", "#59636e"

_WIDTH, _MARGIN = 840, 24
_INNER = _WIDTH - 2 * _MARGIN
_CELL = 3
_NOT_XML = re.compile("[\ufffe\uffff]")


def _text(x: float, y: float, text: str, style: str = "") -> str:
    safe = html.escape(_NOT_XML.sub("\ufffd", printable(text)))
    return f'<text x="{x:g}" y="{y:g}" {style}>{safe}</text>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" fill="{colour}"/>'


def _cells(strip: "list[StripRun]", count: int) -> list[str]:
    """A lone row still gets a cell, but scattered rows colour only as many cells as they fill."""
    filled, start = [0.0] * count, 0.0
    for run in strip:
        end = start + run.share * count
        if run.kind != "skipped":
            for cell in range(int(start), min(math.ceil(end), count)):
                filled[cell] += min(end, cell + 1) - max(start, cell)
        start = end
    kinds, ahead = list(_core.strip_cells(strip, count)), 0.0
    for cell, kind in enumerate(kinds):
        if kind == "skipped":
            ahead = 0
        elif ahead > filled[cell]:
            kinds[cell], ahead = "skipped", ahead - filled[cell]
        else:
            ahead += 1 - filled[cell]
    return kinds


def _strip(strip: "list[StripRun]", top: int) -> Iterator[str]:
    yield _text(_MARGIN, top, "The table, in file order", f'fill="{_FAINT}"')
    yield _box(_MARGIN, top + 8, _INNER, 36, _COLOURS["skipped"])
    kinds = _cells(strip, _INNER // _CELL)
    first = 0
    for cell, kind in enumerate([*kinds[1:], None], start=1):
        if kind != kinds[first]:
            if kinds[first] != "skipped":
                left, width = _MARGIN + first * _CELL, (cell - first) * _CELL
                yield _box(left, top + 8, width, 36, _COLOURS[kinds[first]])
            first = cell
    for index, (kind, label) in enumerate(_LABELS.items()):
        share = sum(run.share for run in strip if run.kind == kind)
        yield _box(_MARGIN + 200 * index, top + 54, 12, 12, _COLOURS[kind])
        yield _text(_MARGIN + 200 * index + 18, top + 65, f"{label} {_percent(share)}")


def _percent(share: float) -> str:
    """Never rounds a part to nothing or to the whole."""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 - 1e-9 else f"{share:.1%}"


def _stages(explanation: "Explanation") -> Iterator[tuple[str, int, int, str]]:
    """The unit, the number kept, the total, and a caption, for each stage of the funnel."""
    for unit in ("files", "row groups", "pages"):
        levels = [level for level in explanation.levels if level.unit == unit]
        total = levels[0].total if levels else 0
        kept = total - sum(level.skipped for level in levels)
        causes = ", ".join(level.evidence for level in levels if level.skipped)
        yield unit, kept, total, f"{kept:,} of {total:,}" + (f", by {causes}" if causes else "")
    kept, total = explanation.bytes_to_read, explanation.bytes_in_files
    yield "bytes", kept, total, f"at most {size(kept)} of {size(total)}"


def _funnel(explanation: "Explanation", top: int) -> Iterator[str]:
    left, width = _MARGIN + 90, 300
    heading = "What is kept. Row groups and pages count only within what the line above kept."
    yield _text(_MARGIN, top, heading, f'fill="{_FAINT}"')
    for index, (unit, kept, total, caption) in enumerate(_stages(explanation)):
        y = top + 12 + 26 * index
        yield _text(_MARGIN, y + 14, unit)
        yield _box(left, y, width, 18, _COLOURS["skipped"])
        if kept and total:
            yield _box(left, y, max(width * min(kept / total, 1), 2), 18, _KEPT)
        yield _text(left + width + 12, y + 14, caption)


def svg(explanation: "Explanation", title: str) -> str:
    heading = textwrap.wrap(printable(title), 76, max_lines=3)
    body = [
        _text(_MARGIN, 34 + 22 * index, line, 'font-size="16" font-weight="bold"')
        for index, line in enumerate(heading)
    ]
    top = 42 + 22 * len(heading)
    body += _strip(explanation.strip, top)
    body += _funnel(explanation, top + 100)
    remarks = [
        f"Left to read: {counted(explanation.rows_to_read, 'row')}, "
        f"of which {explanation.rows_fully_matched:,} need no filtering.",
        *(f"Index coverage: {item}." for item in explanation.coverage),
        *explanation.notes,
    ]
    y = top + 236
    for line in (line for remark in remarks for line in textwrap.wrap(printable(remark), 110)):
        body.append(_text(_MARGIN, y, line))
        y += 20
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{y}" '
            f'viewBox="0 0 {_WIDTH} {y}" font-family="sans-serif" font-size="13" fill="{_INK}">',
            _box(0, 0, _WIDTH, y, "#ffffff"),
            *body,
            "</svg>\n",
        ]
    )
