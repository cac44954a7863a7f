"""Writes a stream of batches in each output format."""

import enum
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from .. import _core
from .._filter import from_common_value
from .._text import printable
from ..errors import ArgumentError
from . import values
from .sink import Sink
from .type_tree import decoded, with_leaves

Batches = Iterable[pa.RecordBatch]

_TEXT_CELLS = 100_000  # Converted to text at a time.
_MEASURED_ROWS = 1000  # These set the widths of a table's columns.
_WIDEST_CELL = 60  # On a terminal.
_ROW_GROUP_ROWS = 1 << 20
_ROW_GROUP_BYTES = 64 << 20


class Format(enum.StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSONL = "jsonl"
    PARQUET = "parquet"
    ARROW = "arrow"
    ARROWS = "arrows"

    @property
    def is_binary(self) -> bool:
        return self in (Format.PARQUET, Format.ARROW, Format.ARROWS)

    def write(self, schema: pa.Schema, batches: Batches, sink: Sink) -> None:
        if len(set(schema.names)) < len(schema) and self not in (Format.TABLE, Format.CSV):
            repeated = max(schema.names, key=schema.names.count)
            raise ArgumentError(f'{self} cannot hold the column "{repeated}" twice')
        _WRITERS[self](schema, batches, sink)


def _small(batches: Batches) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        step = max(1, _TEXT_CELLS // max(1, batch.num_columns))
        for start in range(0, batch.num_rows, step):
            yield batch.slice(start, step)


def _write_lines(lines: Iterable[str], sink: Sink) -> None:
    sink.write("".join(f"{line}\n" for line in lines).encode())


def _write_table(schema: pa.Schema, batches: Batches, sink: Sink) -> None:
    from rich.cells import cell_len, set_cell_size

    def cell(text: str | None) -> str:
        shown = "NULL" if text is None else printable(text)
        if sink.is_terminal and cell_len(shown) > _WIDEST_CELL:
            return set_cell_size(shown, _WIDEST_CELL - 1) + "…"
        return shown

    rows = chain.from_iterable(
        zip(*(map(cell, values.texts(column).to_pylist()) for column in batch.columns), strict=True)
        for batch in _small(batches)
    )
    header = tuple(map(cell, schema.names))
    chunk = list(islice(rows, _MEASURED_ROWS))
    widths = [max(map(cell_len, column)) for column in zip(header, *chunk, strict=True)]
    to_right = [values.is_number(field.type) for field in schema]

    def line(row: Iterable[str]) -> str:
        cells = []
        for text, width, right in zip(row, widths, to_right, strict=True):
            padding = " " * (width - cell_len(text))
            cells.append(padding + text if right else text + padding)
        return "  ".join(cells).rstrip(" ")

    _write_lines([line(header), line("-" * width for width in widths)], sink)
    while chunk:
        _write_lines(map(line, chunk), sink)
        chunk = list(islice(rows, _MEASURED_ROWS))


def _write_csv(schema: pa.Schema, batches: Batches, sink: Sink) -> None:
    def lines(columns: Iterable[Any]) -> bytes:
        if sink.is_terminal:
            columns = (values.each(cells, printable) for cells in columns)
        return values.lines(values.csv_rows(list(columns)))

    if not schema.names:
        deque(batches, maxlen=0)  # There is nothing to write, but the files may still be at fault.
        return
    # The header goes out with the first rows, so that the progress bar lives until then.
    header = lines(values.texts(from_common_value(name)) for name in schema.names)
    for batch in _small(batches):
        sink.write(header + lines(map(values.texts, batch.columns)))
        header = b""
    sink.write(header)


def _write_jsonl(schema: pa.Schema, batches: Batches, sink: Sink) -> None:
    for batch in _small(batches):
        sink.write(values.lines(values.json_objects(schema.names, batch.columns, batch.num_rows)))


class _TailHolder:
    """Passes bytes on until `tail` is set, and from then on keeps them there."""

    closed = False

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self.passed = 0
        self.tail: list[bytes] | None = None

    def write(self, data: bytes) -> None:
        if self.tail is None:
            self.passed += self._sink.write(data)
        else:
            self.tail.append(bytes(data))


def _write_parquet(schema: pa.Schema, batches: Batches, sink: Sink) -> None:
    import pyarrow.parquet as pq

    schema, batches = _retyped(schema, batches, _for_parquet)
    file: Any = _TailHolder(sink)
    writer = pq.ParquetWriter(file, schema, write_page_index=True, write_page_checksum=True)
    with writer, sink.abandoned_on_error():
        group: list[pa.RecordBatch] = []
        rows = size = 0
        for batch in batches:
            group.append(batch)
            rows, size = rows + batch.num_rows, size + batch.nbytes
            if rows >= _ROW_GROUP_ROWS or size >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group), row_group_size=rows)
                group, rows, size = [], 0, 0
        if group:
            writer.write_table(pa.Table.from_batches(group))
        file.tail = []
    sink.write(_core.seal_parquet_tail(b"".join(file.tail), file.passed))


def _write_arrow_stream(schema: pa.Schema, batches: Batches, sink: Any) -> None:
    with pa.ipc.new_stream(sink, schema) as writer, sink.abandoned_on_error():
        for batch in batches:
            writer.write_batch(batch)


def _write_arrow_file(schema: pa.Schema, batches: Batches, sink: Any) -> None:
    # The file format allows one dictionary per column, and each batch may bring its own.
    schema, batches = _retyped(schema, batches, lambda field: with_leaves(field, decoded))
    with pa.ipc.new_file(sink, schema) as writer, sink.abandoned_on_error():
        for batch in batches:
            writer.write_batch(batch)


def _retyped(
    schema: Any, batches: Batches, change: Callable[[Any], Any]
) -> tuple[pa.Schema, Batches]:
    wanted = pa.schema(map(change, schema), metadata=schema.metadata)
    return wanted, batches if wanted == schema else (batch.cast(wanted) for batch in batches)


def _for_parquet(field: Any) -> Any:
    """A reader joins the batches' dictionaries, and cannot do so within a nested column."""
    kind = field.type
    if pa.types.is_dictionary(kind):
        return field.with_type(pa.dictionary(pa.int32(), kind.value_type, kind.ordered))
    return with_leaves(field, decoded)


_WRITERS: dict[Format, Callable[[pa.Schema, Batches, Sink], None]] = {
    Format.TABLE: _write_table,
    Format.CSV: _write_csv,
    Format.JSONL: _write_jsonl,
    Format.PARQUET: _write_parquet,
    Format.ARROW: _write_arrow_file,
    Format.ARROWS: _write_arrow_stream,
}
