"""Nested columns and the encodings of version 2, against the rows written and by the counters."""

import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import skipstone as ss
from support import assert_same, connect, write

LEAVES = {
    pa.int32(): lambda rng: rng.randrange(50),
    pa.float64(): lambda rng: rng.random(),
    pa.bool_(): lambda rng: rng.random() < 0.5,
    pa.string(): lambda rng: "ab" * rng.randrange(30) + str(rng.randrange(99)),
    pa.decimal128(20, 2): lambda rng: Decimal(rng.randrange(-999, 999)),
}


def random_field(rng, name, depth):
    kind = rng.choice(["list", "large", "map", "struct", "struct"]) if depth else "leaf"

    def child(name):
        return random_field(rng, name, rng.randrange(depth))

    if kind == "leaf":
        type = rng.choice(list(LEAVES))
    elif kind == "struct":
        type = pa.struct([child(name) for name in "xyz"[: rng.randint(1, 3)]])
    elif kind == "map":
        type = pa.map_(pa.string(), child("value"))
    else:
        type = (pa.list_ if kind == "list" else pa.large_list)(child("element"))
    return pa.field(name, type, nullable=rng.random() < 0.8)


def random_value(rng, field, nulls):
    type = field.type
    if field.nullable and rng.random() < nulls:
        return None
    if type in LEAVES:
        return LEAVES[type](rng)
    if pa.types.is_struct(type):
        return {child.name: random_value(rng, child, nulls) for child in type}
    items = range(rng.randrange(0 if nulls else 1, 4))
    if pa.types.is_map(type):
        return [(f"k{i}", random_value(rng, type.item_field, nulls)) for i in items]
    return [random_value(rng, type.value_field, nulls) for _ in items]


def check_reads(path, rows, rng):
    """Whole, filtered and taken, all without libparquet."""
    context = ss.Context()
    table = ss.open(path, context=context)
    assert_same(table.scan(ordered=True).to_arrow(), rows)
    for count in (1, 9, len(rows) // 2):
        wanted = sorted(rng.sample(range(len(rows)), count))
        assert_same(table.take(wanted), rows.take(wanted))
        scan = table.scan("id IN $ids", params={"ids": wanted}, ordered=True)
        assert_same(scan.to_arrow(), rows.take(wanted))
    assert context.stats.fallback_decodes == 0
    assert_same(table.scan(ordered=True, decoder="libparquet").to_arrow(), rows)
    assert context.stats.fallback_decodes >= rows.num_columns


@pytest.mark.parametrize("seed", range(24))
def test_any_nesting(tmp_path, seed):
    rng = random.Random(seed)
    fields = [random_field(rng, f"c{i}", 5) for i in range(5)]
    nulls = [0, 0.02, 0.3][seed % 3]
    columns = [[random_value(rng, field, nulls) for _ in range(300)] for field in fields]
    rows = pa.table([range(300), *columns], pa.schema([("id", pa.int64()), *fields]))
    path = write(
        tmp_path / "f.parquet",
        rows,
        data_page_size=rng.choice([50, 5000]),
        write_batch_size=7,  # Without an index, a page of version 1 may then end inside a row.
        data_page_version=rng.choice(["1.0", "2.0"]),
        write_page_index=rng.random() < 0.5,
        use_dictionary=rng.random() < 0.5,
        compression=rng.choice(["snappy", "zstd"]),
    )
    check_reads(path, rows, rng)


@pytest.mark.parametrize("version", ["V1", "V2"])
def test_nesting_as_duckdb_writes_it(tmp_path, version):
    path = tmp_path / "f.parquet"
    connect().sql(f"""
        COPY (SELECT i AS id, i / 7 AS ratio, md5(i::TEXT) AS text,
                     CASE WHEN i % 5 > 0 THEN map(['a', 'b'], [i::TEXT, NULL]) END AS labels,
                     [{{'n': j, 'tags': range(j)}} FOR j IN range(i % 4)] AS spans,
                     {{'nothing': NULL, 'n': i}} AS sparse
              FROM range(3000) t(i))
        TO '{path}' (COMPRESSION zstd, PARQUET_VERSION {version}, ROW_GROUP_SIZE 2048)""")
    check_reads(path, pq.read_table(path), random.Random(version))


def test_duckdbs_null_arrays_inside_lists(tmp_path):
    """They have an entry for each element, which libparquet cannot read."""
    path = tmp_path / "f.parquet"
    pairs = "[(CASE WHEN i > 0 THEN [i, 1] END)::INT[2], [2, i]::INT[2]] AS pairs"
    connect().sql(f"COPY (SELECT {pairs} FROM range(2) t(i)) TO '{path}'")
    assert ss.open(path).scan().to_arrow()["pairs"].to_pylist() == [
        [None, [2, 0]],
        [[1, 1], [2, 1]],
    ]


def test_nulls_and_fixed_sizes_inside_lists(tmp_path):
    pair = pa.list_(pa.int8(), 2)
    rows = pa.table(
        {
            "id": range(40),
            "nothing": pa.array([[None] * (i % 3) for i in range(40)], pa.list_(pa.null())),
            "pairs": pa.array([[[i, None]] * (i % 3) for i in range(40)], pa.list_(pair)),
        }
    )
    check_reads(write(tmp_path / "f.parquet", rows), rows, random.Random(0))


@pytest.mark.parametrize(
    ("type", "value", "leaves"),
    [
        (pa.map_(pa.int64(), pa.int64()), lambda i: [(i, 1), (-1, i)], 2),
        (pa.list_(pa.struct({"x": pa.int64(), "y": pa.string()})), lambda i: [(i, "y")] * 2, 2),
        (pa.list_(pa.list_(pa.int64())), lambda i: [[i], [], [i, i]], 1),
    ],
)
def test_one_row_takes_one_page_of_each_leaf(tmp_path, type, value, leaves):
    rows = pa.table({"c": pa.array(map(value, range(20_000)), type)})
    options = {"max_rows_per_page": 200, "write_page_index": True, "use_dictionary": False}
    path = write(tmp_path / "f.parquet", rows, **options)
    context = ss.Context()
    assert_same(ss.open(path, context=context).take([12_345]), rows.take([12_345]))
    assert context.stats.pages_read == leaves
    assert context.stats.bytes_read < path.stat().st_size / 10


@pytest.mark.parametrize("nulls", [0, 0.3])
@pytest.mark.parametrize(
    ("encoding", "types"),
    [
        ("DELTA_LENGTH_BYTE_ARRAY", [pa.string()]),
        ("DELTA_BYTE_ARRAY", [pa.string(), pa.decimal128(20, 2)]),
        ("BYTE_STREAM_SPLIT", [pa.int32(), pa.float64(), pa.decimal128(20, 2)]),
        ("RLE", [pa.bool_()]),
    ],
)
def test_encodings(tmp_path, encoding, types, nulls):
    rng = random.Random(encoding)
    columns = {
        str(type): pa.array(
            [random_value(rng, pa.field("", type), nulls) for _ in range(1401)], type
        )
        for type in types
    }
    rows = pa.table({"id": range(1401), **columns})
    path = write(
        tmp_path / "f.parquet",
        rows,
        use_dictionary=False,
        column_encoding=dict.fromkeys(columns, encoding),
        max_rows_per_page=700,
    )
    assert encoding in pq.read_metadata(path).row_group(0).column(1).encodings
    check_reads(path, rows, rng)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("indexed", [False, True])
def test_pages_of_lists_that_are_alike_or_nearly(tmp_path, version, indexed):
    rng = random.Random(0)
    # The levels of the first two pack into the same bytes, and the next two have as many entries.
    shapes = [[3, 1], [3, 1, 1], [20, 20], [19, 21], [20, 20], [0, 20]]
    pages = [rng.choice(shapes) for _ in range(40)]
    batches = [
        pa.table({"v": [[rng.random() for _ in range(size)] for size in page]})
        for page in pages
        for _ in range(rng.choice([1, 3]))
    ]
    rows = pa.concat_tables(batches)
    rows = rows.add_column(0, "id", pa.array(range(len(rows))))
    options = {"data_page_version": version, "write_page_index": indexed, "use_dictionary": False}
    check_reads(write(tmp_path / "f.parquet", rows, data_page_size=1, **options), rows, rng)


def test_a_walk_through_small_pages_reads_many_at_once(tmp_path):
    rng = random.Random(0)
    rows = pa.table({"v": [rng.randbytes(3000) for _ in range(1000)]})
    options = {"max_rows_per_page": 1, "use_dictionary": False, "write_statistics": False}
    path = write(tmp_path / "f.parquet", rows, **options)
    context = ss.Context()
    assert_same(ss.open(path, context=context).scan(ordered=True).to_arrow(), rows)
    assert context.stats.pages_read == 1000
    assert context.stats.read_calls < 60
    assert context.stats.bytes_read < 1.1 * path.stat().st_size


def test_a_take_stops_a_large_zstandard_page_early(tmp_path):
    rng = random.Random(0)
    rows = pa.table({"id": range(10_000), "text": [rng.randbytes(40).hex() for _ in range(10_000)]})
    path = write(tmp_path / "f.parquet", rows, compression="zstd", use_dictionary=False)
    check_reads(path, rows, rng)

    # Only a decoder that stops never meets this damage.
    chunk = pq.read_metadata(path).row_group(0).column(1)
    end = chunk.data_page_offset + chunk.total_compressed_size
    data = bytearray(path.read_bytes())
    data[end - 100_000 : end] = bytes(100_000)
    (tmp_path / "bad.parquet").write_bytes(data)
    table = ss.open(tmp_path / "bad.parquet")
    assert_same(table.take([3, 2000]), rows.take([3, 2000]))
    with pytest.raises(ss.FileError, match="not valid zstd"):
        table.take([9999])
