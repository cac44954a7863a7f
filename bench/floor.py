"""The least that a scan can cost: reading and decompressing the pages that it needs, on all cores.

It uses Arrow's codecs, decodes nothing and keeps nothing.
"""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from .harness import THREADS

_ROUNDS = 3
_HEADER_BYTES = 16 << 10


@dataclass
class _Page:
    offset: int
    stored: int
    size: int


def _varint(data: Iterator[int]) -> int:
    value = shift = 0
    while (byte := next(data)) & 0x80:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
    return value | byte << shift


def _struct(data: Iterator[int]) -> dict[int, Any]:
    """As much of Thrift's compact protocol as a page header uses. Its numbers are not negative."""
    fields: dict[int, Any] = {}
    number = 0
    while head := next(data):
        number, kind = number + (head >> 4), head & 15
        if kind == 12:
            fields[number] = _struct(data)
        elif kind == 8:
            fields[number] = bytes(next(data) for _ in range(_varint(data)))
        else:
            fields[number] = kind == 1 if kind < 3 else _varint(data) >> 1
    return fields


def _needed_pages(file: int, chunk: Any, rows: np.ndarray | None) -> Iterator[_Page]:
    """The pages that hold any of `rows`, with the dictionary. None stands for all rows."""
    offset = chunk.dictionary_page_offset or chunk.data_page_offset
    end, first = offset + chunk.total_compressed_size, 0
    while offset < end:
        head = os.pread(file, _HEADER_BYTES, offset)
        data = iter(head)
        header = _struct(data)
        offset += len(head) - data.__length_hint__()
        count = header.get(5, header.get(8, {})).get(1, 0)
        levels = sum(header.get(8, {}).get(field, 0) for field in (5, 6))  # Not compressed.
        wanted = rows is None or not count or np.ptp(rows.searchsorted([first, first + count]))
        if wanted and header.get(8, {}).get(7, True):
            yield _Page(offset + levels, header[3] - levels, header[2] - levels)
        offset, first = offset + header[3], first + count


def _needed_chunks(
    path: Path, file: int, where: pl.Expr | None, columns: tuple[str, ...]
) -> Iterator[tuple[int, pa.Codec, list[_Page]]]:
    footer = pq.read_metadata(path)
    tested = [] if where is None else where.meta.root_names()
    if where is not None:
        matches = pl.read_parquet(path, columns=list(set(tested))).select(where.arg_true())
    first = 0
    for group in map(footer.row_group, range(footer.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            name, rows = chunk.path_in_schema.split(".")[0], None
            if name not in tested:
                if columns and name not in columns:
                    continue
                # A header does not say which rows a list's page holds.
                if where is not None and chunk.num_values == group.num_rows:
                    rows = matches.to_series().to_numpy().astype(np.int64) - first
            yield file, pa.Codec(chunk.compression), list(_needed_pages(file, chunk, rows))
        first += group.num_rows


def _decompress(chunk: tuple[int, pa.Codec, list[_Page]]) -> None:
    file, codec, pages = chunk
    for page in pages:
        stored = pa.allocate_buffer(page.stored)
        os.preadv(file, [memoryview(stored)], page.offset)
        codec.decompress(stored, page.size)


def seconds(folder: Path, where: pl.Expr | None, columns: tuple[str, ...]) -> float:
    """The best of a few rounds, for a filter that statistics cannot decide."""
    files = {path: os.open(path, os.O_RDONLY) for path in folder.glob("*.parquet")}
    chunks = [c for path, file in files.items() for c in _needed_chunks(path, file, where, columns)]
    times = []
    with ThreadPoolExecutor(THREADS) as pool:
        for _ in range(_ROUNDS):
            start = time.perf_counter()
            list(pool.map(_decompress, chunks))
            times.append(time.perf_counter() - start)
    for file in files.values():
        os.close(file)
    return min(times)
