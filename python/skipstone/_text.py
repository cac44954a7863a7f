"""Text for people to read."""

import re

import pyarrow as pa

from . import _core

# C0 and C1 controls, line separators, overrides of writing direction, and undecodable bytes.
UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` on one line, with escapes for whatever a terminal would obey rather than show."""
    return text if text.isprintable() else _core.escaped(text)


def size(count: int) -> str:
    """A number of bytes, such as "1.5 MiB"."""
    return _core.size_text(count)


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,024 rows"."""
    return _core.counted(count, noun)


def aligned(rows: list[list[str]], *, text_columns: int) -> list[str]:
    """The lines of a small table. The first columns align left, and the others right."""
    return _core.aligned(rows, text_columns)


def column_types(schema: pa.Schema) -> list[tuple[str, str]]:
    """Each column's name and type, both printable."""
    return [(printable(field.name), printable(str(field.type))) for field in schema]


def column_list(schema: pa.Schema, most: int = 8) -> str:
    """Such as "id int64, url string"."""
    shown = ", ".join(f"{name} {kind}" for name, kind in column_types(schema)[:most])
    if len(schema) > most:
        return f"{shown} and {len(schema) - most:,} more"
    return shown or "no columns"
