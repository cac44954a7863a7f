"""A table as a Polars LazyFrame, and rows as a DataFrame."""

import functools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from .. import _core
from .._arrow import as_one_batch, empty_table
from .polars_filter import translate
from .source import Source, conform, host_schema

if TYPE_CHECKING:
    from ..table import Table

_JOINED_BYTES = 256 << 10
_JOINED_BATCHES = 256


def data_frame(rows: pa.Table) -> pl.DataFrame:
    schema = host_schema(rows.schema, _core.Host.polars)
    batches = [conform(batch, schema) for batch in rows.to_batches()]
    return pl.DataFrame(pa.Table.from_batches(batches, schema))


def lazy_frame(table: "Table", columns: Iterable[str] | None) -> pl.LazyFrame:
    source = Source(table, columns, _core.Host.polars)
    schema = pl.DataFrame(empty_table(source.host_schema)).schema
    return register_io_source(
        functools.partial(_frames, source, schema),
        schema=schema,
        is_pure=True,
        explain_name="skipstone",
    )


def _frames(
    source: Source,
    schema: pl.Schema,
    columns: list[str] | None,
    predicate: pl.Expr | None,
    first_rows: int | None,
    _batch_size: int | None,
) -> Iterator[pl.DataFrame]:
    wanted = read = source.schema.names if columns is None else columns
    where: Any = None
    if predicate is not None:
        read = list(dict.fromkeys([*wanted, *predicate.meta.root_names()]))
        # The limit comes before the filter, so rows that do not match count towards it.
        if first_rows is None:
            tree = translate(predicate, schema, source.schema)
            where, _ = _core.translate_host_filter(source.view(), tree)
    scan = source.table.scan(where, columns=source.columns(read), limit=first_rows, ordered=True)
    for batch in _joined(source.batches(scan)):
        frame = pl.DataFrame(batch)
        if predicate is not None:
            frame = frame.filter(predicate)
        # By position, since Polars takes some names for patterns.
        yield frame if len(read) == len(wanted) else frame[:, : len(wanted)]


def _joined(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Polars takes longer over a small batch than reading it does.

    The groups double in length, so that a query that needs few rows still ends early.
    """
    group: list[pa.RecordBatch] = []
    size, length = 0, 1
    for batch in batches:
        group.append(batch)
        size += batch.get_total_buffer_size()
        if size >= _JOINED_BYTES or len(group) == length:
            yield from as_one_batch(group)
            group, size, length = [], 0, min(2 * length, _JOINED_BATCHES)
    yield from as_one_batch(group)
