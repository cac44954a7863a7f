"""Writes the seeds of the footer and page fuzzers. Run it from the checkout."""

from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

SEEDS = Path("tests/fuzz/seeds")
ROWS = range(60)


def column(make, type=None):
    return pa.array([None if i % 7 == 3 else make(i) for i in ROWS], type)


COLUMNS = {
    "int": column(lambda i: i % 11 - 5, pa.int16()),
    "float": column(lambda i: i / 4),
    "flag": column(lambda i: i % 3 == 0),
    "text": column(lambda i: "abc" * (i % 5) + str(i % 13)),
    "decimal": column(lambda i: Decimal(i - 30), pa.decimal128(20, 2)),
    "list": column(lambda i: [i, None, 2][: i % 4]),
    "struct": column(lambda i: {"x": i, "ys": ["a"] * (i % 3)}),
}
NESTED = {
    "map": column(lambda i: {"a": i, "b": None}, pa.map_(pa.string(), pa.int8())),
    "lists": column(lambda i: [[i, None][: i % 3], None, []][: i % 4]),
    "structs": column(lambda i: [{"x": i, "ys": [True] * (i % 3)}, None][: i % 3]),
}
LAYOUTS = {
    "plain": {"compression": "none", "use_dictionary": False},
    "snappy": {"compression": "snappy", "write_page_index": True},
    "v2": {"compression": "none", "data_page_version": "2.0", "write_page_index": True},
}
ENCODINGS = {"int": "DELTA_BINARY_PACKED", "text": "DELTA_BYTE_ARRAY", "float": "BYTE_STREAM_SPLIT"}


def write(path, columns, **options):
    pq.write_table(pa.table(columns), SEEDS / path, store_schema=False, **options)


for name, values in (COLUMNS | NESTED).items():
    for layout, options in LAYOUTS.items():
        write(
            f"page_fuzzer/{name}-{layout}",
            {name: values},
            max_rows_per_page=25,
            write_statistics=False,
            **options,
        )
for name, encoding in ENCODINGS.items():
    options = LAYOUTS["plain"] | {"column_encoding": encoding}
    write(f"page_fuzzer/{name}-encoded", {name: COLUMNS[name]}, **options)
lengths = LAYOUTS["plain"] | {"column_encoding": "DELTA_LENGTH_BYTE_ARRAY"}
write("page_fuzzer/text-lengths", {"text": COLUMNS["text"]}, **lengths)
write("page_fuzzer/text-zstd", {"text": COLUMNS["text"]}, compression="zstd", use_dictionary=False)
for name, values in COLUMNS.items():
    blooms = {name: {"ndv": 8}} if name in ("int", "float", "text", "decimal") else None
    write(
        f"footer_fuzzer/{name}",
        {name: values[:8]},
        row_group_size=4,
        max_rows_per_page=2,
        write_page_index=True,
        bloom_filter_options=blooms,
    )
wide = {f"c{i}": [i] for i in range(48)}
write("footer_fuzzer/wide", wide, **LAYOUTS["plain"])
