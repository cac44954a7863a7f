"""Writes a stream of batches in each output format."""

import enum
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import pyarrow as pa

from .. import _core
from .._filter import from_common_value
from .._text import printable
from ..errors import ArgumentError
from . import values
from .sink import Sink
from .table_text import write_table
from .type_tree import decoded, with_leaves
from .xlsx import write_xlsx

Batches = Iterable[pa.RecordBatch]

_ROW_GROUP_ROWS = 1 << 20
_ROW_GROUP_BYTES = 64 << 20


class Format(enum.StrEnum):
    TABLE = "table"
    CSV = "csv"
    TSV = "tsv"
    JSON = "json"
    JSONL = "jsonl"
    XLSX = "xlsx"
    PARQUET = "parquet"
    ARROW = "arrow"
    ARROWS = "arrows"

    @property
    def is_binary(self) -> bool:
        return self in (Format.XLSX, Format.PARQUET, Format.ARROW, Format.ARROWS)

    @property
    def has_header(self) -> bool:
        return self in (Format.TABLE, Format.CSV, Format.TSV, Format.XLSX)

    def write(self, schema: pa.Schema, batches: Batches, sink: Sink) -> None:
        if len(set(schema.names)) < len(schema) and not self.has_header:
            repeated = max(schema.names, key=schema.names.count)
            raise ArgumentError(f'{self} cannot hold the column "{repeated}" twice')
        _WRITERS[self](schema, batches, sink)


def _write_separated(separator: str, schema: pa.Schema, batches: Batches, sink: Sink) -> None:
    def lines(columns: Iterable[Any]) -> bytes:
        if sink.is_terminal:
            columns = (values.each(cells, printable) for cells in columns)
        return values.lines(values.csv_rows(list(columns), separator))

    if not schema.names:
        deque(batches, maxlen=0)  # There is nothing to write, but the files may still be at fault.
        return
    # The header goes out with the first rows, so that the progress bar lives until then.
    names = (values.texts(from_common_value(name)) for name in schema.names)
    header = lines(names) if sink.wants_header else b""
    for batch in values.small(batches):
        sink.write(header + lines(map(values.texts, batch.columns)))
        header = b""
    sink.write(header)


def _write_json(schema: pa.Schema, batches: Batches, sink: Sink) -> None:
    before = b"[\n"
    for batch in values.small(batches):
        lines = values.lines(values.joined(values.json_rows(batch), ","))
        sink.write(before + lines.removesuffix(b",\n"))
        before = b",\n"
    sink.write(b"\n]\n" if before == b",\n" else b"[]\n")


def _write_jsonl(schema: pa.Schema, batches: Batches, sink: Sink) -> None:
    for batch in values.small(batches):
        sink.write(values.lines(values.json_rows(batch)))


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
    Format.TABLE: write_table,
    Format.CSV: partial(_write_separated, ","),
    Format.TSV: partial(_write_separated, "\t"),
    Format.JSON: _write_json,
    Format.JSONL: _write_jsonl,
    Format.XLSX: write_xlsx,
    Format.PARQUET: _write_parquet,
    Format.ARROW: _write_arrow_file,
    Format.ARROWS: _write_arrow_stream,
}
