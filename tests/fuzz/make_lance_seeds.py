"""Writes the seeds of the Lance file fuzzer. Run it from the checkout."""

import sys
from pathlib import Path

from lance.file import LanceFileWriter

sys.path.append("tests/python")
from lance_columns import every_type, with_settings

SEEDS = Path("tests/fuzz/seeds/lance_file_fuzzer")
COMMON = ["bool", "text", "category", "no_text", "lists", "structs", "null_vector", "matrix"]
# Each is a version, its encoding settings, a number of rows, and the columns.
CASES = [
    ("2.0", {}, 12, COMMON),
    ("2.0", {}, 120, ["word"]),
    ("2.0", {"compression": "zstd"}, 12, ["text"]),
    ("2.1", {"compression": "lz4", "bss": "on"}, 40, ["double", "text"]),
    ("2.1", {"structural_encoding": "fullzip"}, 12, ["list", "lists", "null_vector"]),
    ("2.2", {}, 12, [*COMMON, "map", "struct_pairs", "one_text", "constant_lists", "empty_lists"]),
    ("2.2", {}, 1100, ["uint8", "runs", "word", "null_runs"]),
    ("2.2", {"compression": "zstd"}, 6, ["wide_text"]),
    ("2.2", {"compression": "fsst"}, 20, ["text"]),
]

SEEDS.mkdir(parents=True, exist_ok=True)
for version, settings, rows, names in CASES:
    table = every_type(rows, version)
    for name in names:
        column = (
            with_settings(table.select([name]), **settings) if settings else table.select([name])
        )
        path = SEEDS / "-".join([version, *settings.values(), name])
        with LanceFileWriter(str(path), column.schema, version=version) as writer:
            writer.write_batch(column)
