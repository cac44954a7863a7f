"""What a notebook shows. Every text passes through `_escaped`, and no data file is read."""

import base64
import html
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from ._text import counted, printable, size

if TYPE_CHECKING:
    from .graph_reports import GraphPlan
    from .reports import Explanation, TableInfo

_MOST_ROWS = 40
_LONGEST_CELL = 200
_LONGEST_WORD = 40  # A longer cell may break anywhere, so that it pushes no column out of sight.

_Row = Sequence[str | int]


def _escaped(text: str) -> str:
    # Jupyter would typeset $x$, \(x\) and the like, if the whole of one is in one element.
    return re.sub(r"[$\\]", r"<span>\g<0></span>", html.escape(printable(text)))


def _cell(tag: str, value: str | int, *, is_number: bool) -> str:
    text = value if isinstance(value, str) else f"{value:,}"
    if len(text) > _LONGEST_CELL:
        text = text[: _LONGEST_CELL - 1] + "…"
    style = "text-align:right" if is_number else "text-align:left;white-space:pre-wrap"
    if len(text) > _LONGEST_WORD:
        style += ";overflow-wrap:anywhere;min-width:12em;max-width:40em"
    return f'<{tag} style="{style};vertical-align:top;padding:2px 10px">{_escaped(text)}</{tag}>'


def _grid(header: Sequence[str], rows: Sequence[_Row]) -> str:
    if not rows:
        return ""
    numbers = [isinstance(value, int) for value in rows[0]]

    def line(tag: str, row: _Row) -> str:
        cells = (_cell(tag, v, is_number=n) for v, n in zip(row, numbers, strict=True))
        return f"<tr>{''.join(cells)}</tr>"

    head = f"<thead>{line('th', header)}</thead>" if header else ""
    body = "".join(line("td", row) for row in rows[:_MOST_ROWS])
    more = [f"and {len(rows) - _MOST_ROWS:,} more"] if len(rows) > _MOST_ROWS else []
    table = f'<table style="margin:4px 0">{head}<tbody>{body}</tbody></table>'
    return f'<div style="max-height:26em;overflow:auto">{table}</div>{_notes(more)}'


def _notes(notes: Iterable[str]) -> str:
    return "".join(f'<div style="opacity:0.7">{_escaped(note)}</div>' for note in notes)


def _card(title: str, subtitle: str, *parts: str) -> str:
    heading = f"<div><b>{_escaped(title)}</b> {_escaped(subtitle)}</div>"
    return f"<div>{heading}{''.join(parts)}</div>"


def columns(title: str, subtitle: str, schema: pa.Schema, hint: str) -> str:
    rows = [(field.name or '""', str(field.type)) for field in schema]
    return _card(title, subtitle, _grid(["column", "type"], rows), _notes([hint]))


def lake(address: str, tables: list[str], problem: str = "") -> str:
    hint = 'lake["name"] opens a table.' if tables else "No tables. create_table() makes one."
    note = problem or hint
    return _card("Lake", address, _grid(["table"], [[name] for name in tables]), _notes([note]))


def info(found: "TableInfo") -> str:
    facts = {
        "row groups": f"{found.row_groups:,}",
        "with a page index": f"{found.row_groups_with_page_index:,}",
        "with a Bloom filter": f"{found.row_groups_with_bloom_filter:,}",
        "partitioned by": ", ".join(found.partition_columns),
        "codecs": ", ".join(found.codecs),
        "writers": ", ".join(found.writers),
    }
    rows = [row for row in facts.items() if row[1]]
    rows += [("index", str(each)) for each in found.coverage]
    extent = f"in {counted(found.files, 'file')}, {size(found.bytes)} in all"
    return _card(counted(found.rows, "row"), extent, _grid([], rows), _notes(found.notes))


def explanation(found: "Explanation") -> str:
    header = ["level", "evidence", "total", "skipped", "kept", "fully matched"]
    rows: list[_Row] = [
        (at.unit, at.evidence, at.total, at.skipped, at.kept, at.fully_matched)
        for at in found.levels
    ]
    # As an image, since a notebook that is not trusted drops inline SVG.
    source = "data:image/svg+xml;base64," + base64.b64encode(found.to_svg().encode()).decode()
    style = "max-width:100%;border-radius:6px"
    picture = f'<img alt="What the scan reads" style="{style}" src="{source}">'
    return f"<div>{picture}{_grid(header, rows)}</div>"


def graph_plan(plan: "GraphPlan", title: str, subtitle: str, notes: Iterable[str]) -> str:
    has_run = any(step.rows is not None for step in plan.steps)
    header = ["step", "estimated rows", *(["reached", "rows"] if has_run else []), "properties"]
    rows: list[_Row] = []
    for step in plan.steps:
        counts = [step.rows_reached or 0, step.rows or 0] if has_run else []
        lookups = "; ".join(f"{name}: {how}" for name, how in step.lookups.items())
        rows.append([step.description, step.estimated_rows, *counts, lookups])
    return _card(title, subtitle, _grid(header, rows), _notes(notes))


def progress(label: str, done: int, total: int | None, text: str) -> str:
    extent = f' value="{done}" max="{total}"' if total else ""
    return f"<div>{_escaped(label)} <progress{extent}></progress> {_escaped(text)}</div>"
