"""Columns of every type, with values that lead pylance to each of its encodings."""

import random
from decimal import Decimal

import numpy as np
import pyarrow as pa

VERSIONS = ["2.0", "2.1", "2.2"]
WORDS = ["", "alpha", "beta", "gamma", "délta", "a rather longer word than the others"]


def every_type(rows, version):
    chance = random.Random(rows)

    def maybe(value, share=0.2):
        return None if chance.random() < share else value

    def column(make, type, nulls=0.2):
        return pa.array([maybe(make(i), nulls) for i in range(rows)], type)

    def some(make, most=4):
        return [maybe(make()) for _ in range(chance.randrange(most))]

    def number(_=None):
        return chance.randrange(100)

    def word(_=None):
        return chance.choice(WORDS)

    def text(i):
        return f"https://example.com/{word()}/{i}/{chance.getrandbits(40):x}\x7f\xff"

    null_structs = 0 if version == "2.0" else 0.2

    def point(_=None):
        return maybe({"x": maybe(number()), "tag": maybe(word())}, null_structs)

    def points(_=None):
        return [point() for _ in range(number() % 4)]

    def vectors(size, type, nulls=0.0, null_items=0.0):
        return column(
            lambda _: [maybe(number(), null_items) for _ in range(size)],
            pa.list_(type, size),
            nulls,
        )

    point_type = pa.struct({"x": pa.int32(), "tag": pa.string()})
    columns = {
        "id": pa.array(range(rows)),
        "null": pa.nulls(rows),
        "bool": column(lambda _: chance.random() < 0.5, pa.bool_()),
        "signed": column(lambda _: number() - 50, pa.int64()),
        "zeros": column(lambda i: 0 if i < 1024 else i, pa.int32(), 0),
        "runs": column(lambda i: i // 300 - 2, pa.int32(), 0),
        "null_runs": pa.array([None if i // 400 % 2 else i for i in range(rows)]),
        "few": column(lambda _: chance.choice([-(2**60), 7, 2**61]), pa.int64()),
        "half": pa.array(np.arange(rows, dtype=np.float16)),
        "float": column(lambda _: chance.random(), pa.float32()),
        "double": column(lambda _: chance.uniform(-1, 1), pa.float64()),
        "word": column(word, pa.string()),
        "large_word": column(word, pa.large_string()),
        "text": column(text, pa.string()),
        "large_text": column(text, pa.large_string(), 0),
        "wide_text": column(lambda i: text(i) * 9, pa.string()),
        "bytes": column(lambda _: chance.randbytes(number() % 9), pa.binary()),
        "wide_bytes": column(lambda _: chance.randbytes(300 + number()), pa.large_binary(), 0),
        "fixed": column(lambda _: chance.randbytes(5), pa.binary(5)),
        "wide_fixed": column(lambda _: chance.randbytes(300), pa.binary(300)),
        "decimal": column(lambda i: Decimal(i - 500) / 100, pa.decimal128(12, 2)),
        "few_decimals": column(lambda i: Decimal(i % 3), pa.decimal128(30, 4)),
        "wide_decimal": column(lambda i: Decimal(-i), pa.decimal256(50, 3)),
        "date": column(number, pa.date32()),
        "date64": column(lambda i: i * 86_400_000, pa.date64()),
        "time32": column(number, pa.time32("ms")),
        "time64": column(number, pa.time64("ns")),
        "duration": column(number, pa.duration("s")),
        "timestamp": column(lambda i: i * 10**9, pa.timestamp("us")),
        "zoned": column(number, pa.timestamp("ms", "+02:00")),
        "category": column(word, pa.dictionary(pa.int8(), pa.string())),
        "number_category": column(number, pa.int64()).dictionary_encode(),
        "one_number": column(lambda _: 42, pa.int64(), 0),
        "one_bool": column(lambda _: True, pa.bool_()),
        "one_text": column(lambda _: "same", pa.string()),
        "one_large_text": column(lambda _: "same", pa.large_string(), 0),
        "no_number": pa.nulls(rows, pa.int32()),
        "no_text": pa.nulls(rows, pa.string()),
        "no_vector": pa.nulls(rows, pa.list_(pa.float32(), 3)),
        "list": column(lambda _: some(number), pa.list_(pa.int32())),
        "full_lists": column(lambda i: [i, i + 1], pa.large_list(pa.int64()), 0),
        "long_lists": column(lambda i: list(range(3000 * (i % 700 == 5))), pa.list_(pa.int32())),
        "empty_lists": column(lambda _: [], pa.list_(pa.string())),
        "constant_lists": column(lambda _: some(lambda: 7), pa.list_(pa.int8())),
        "lists": column(lambda _: some(lambda: some(word)), pa.list_(pa.list_(pa.string()))),
        "wide_lists": column(lambda i: some(lambda: text(i) * 9), pa.list_(pa.string())),
        "struct": column(point, point_type, 0),
        "structs": column(points, pa.list_(point_type)),
        "deep": column(
            lambda _: {"p": point(), "ps": maybe(points())},
            pa.struct({"p": point_type, "ps": pa.list_(point_type)}),
            null_structs,
        ),
        "vector": vectors(4, pa.float32()),
        "null_vector": vectors(3, pa.int16(), 0.2, 0.2),
        "null_items": vectors(3, pa.int16(), 0, 1),
        "embedding": vectors(96, pa.float32()),
        "null_embedding": vectors(67, pa.float32(), 0.2, 0.01),
        "bits": column(lambda _: [number() < 50 for _ in range(3)], pa.list_(pa.bool_(), 3)),
        "matrix": column(
            lambda _: [[number(), maybe(number())] for _ in range(3)],
            pa.list_(pa.list_(pa.uint8(), 2), 3),
        ),
        "vector_lists": column(
            lambda _: some(lambda: [number()] * 70), pa.list_(pa.list_(pa.float32(), 70))
        ),
        "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(
            np.arange(rows * 4.0).reshape(-1, 2, 2)
        ),
    }
    for bits in (8, 16, 32, 64):
        # The packed width differs from one chunk of 1,024 values to the next.
        columns[f"uint{bits}"] = column(
            lambda i, bits=bits: chance.getrandbits((3 + i // 1024 * 13) % bits), f"uint{bits}", 0
        )
        columns[f"int{bits}"] = column(
            lambda i, bits=bits: chance.getrandbits(bits - 2), f"int{bits}"
        )
    if version != "2.0":
        columns["no_struct"] = pa.nulls(rows, point_type)
    if version == "2.2":
        columns["map"] = column(
            lambda _: [(key, maybe(number())) for key in WORDS[: number() % 4]],
            pa.map_(pa.string(), pa.int32()),
        )
        columns["struct_pairs"] = column(lambda _: [point(), point()], pa.list_(point_type, 2))
    return pa.table(columns)


def with_settings(table, **settings):
    """The table, with Lance's encoding settings on every field at every depth."""
    metadata = {f"lance-encoding:{key.replace('_', '-')}": value for key, value in settings.items()}

    def mark(field):
        type = field.type
        if pa.types.is_struct(type):
            type = pa.struct([mark(child) for child in type])
        elif pa.types.is_list(type):
            type = pa.list_(mark(type.value_field))
        return field.with_type(type).with_metadata(metadata)

    return table.cast(pa.schema([mark(field) for field in table.schema]))
