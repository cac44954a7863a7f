"""Variants keep their values, however each file shreds them. DuckDB judges the encoding."""

import pyarrow as pa
import pytest

import skipstone as ss
from parquet_bytes import replace_in_footer, text
from support import DECODERS, cold, connect, write

WHOLE = pa.struct([pa.field("metadata", pa.binary(), nullable=False), ("value", pa.binary())])
MANY = ", ".join(f"'f{i}': {i}" for i in range(300))
FILES = [
    ["{'user': 'ann'}", "{'user': 'al'}", "{'user': 5, 'other': [1, 2]}", "NULL", "'plain'"],
    ["{'user': repeat('b', 70), 'amount': 987654321, 'tags': ['x', NULL]}"],
    ["{'a': 1.5::DOUBLE, 'b': 2.5::FLOAT, 'c': -1.25, 'd': 12345678901234567890.5, 'e': true}"],
    ["{'day': DATE '2024-02-29', 'at': TIMESTAMP '2024-01-02 03:04:05.678', 'n': -3::TINYINT}"],
    ["{'id': '00000000-0000-0000-0000-0000000000ff'::UUID, 'raw': 'ab'::BLOB, 'n': 7::BIGINT}"],
    ["[{'x': 1}, {'x': 2}]", "range(300)", "[]::INTEGER[]"],
    [f"{{{MANY}}}"],
    ["17", "18", "'nineteen'"],
]


def write_variants(path, values, column="v"):
    rows = " UNION ALL ".join(f"SELECT {i} AS i, ({v})::VARIANT AS v" for i, v in enumerate(values))
    connect().execute(f"COPY (SELECT {column} AS v FROM ({rows}) ORDER BY i) TO '{path}'")


def as_json(source):
    return connect().sql(f"SELECT v::JSON FROM '{source}'").fetchall()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("variants")
    for number, values in enumerate(FILES):
        write_variants(root / f"{number}.parquet", values)
    return root


@pytest.mark.parametrize("decoder", DECODERS)
def test_union_by_name_gives_whole_variants(folder, tmp_path, decoder):
    found = cold(folder, union_by_name=True).scan(ordered=True, decoder=decoder).to_arrow()
    found.validate(full=True)
    assert found.schema.types == [WHOLE]
    copy = write(tmp_path / "copy.parquet", found, store_schema=False)
    group = b"\x18" + text("v") + b"\x15\x04"
    replace_in_footer(copy, group, group + b"\x5c\x0c\x20\x00\x00")  # The logical type.
    assert as_json(copy) == as_json(folder / "*.parquet")


def test_other_shredding_than_the_first_file_is_refused(folder):
    with pytest.raises(ss.SchemaError, match=r"\d\.parquet.*union_by_name"):
        cold(folder).scan().to_arrow()
    with pytest.raises(ss.SchemaError, match=r'variant "v" is shredded in another way'):
        cold(folder).scan("v.typed_value.user.typed_value = 'bob'").count()


def test_files_that_shred_alike_keep_their_parts(tmp_path):
    write_variants(tmp_path / "a.parquet", ["{'user': 'ann'}"])
    write_variants(tmp_path / "b.parquet", ["{'user': 'bob'}"])
    table = cold(tmp_path, union_by_name=True)
    assert table.scan("v.typed_value.user.typed_value = 'bob'").count() == 1


@pytest.mark.parametrize(
    ("metadata", "value"),
    [
        (b"\x01\x00\x00", None),
        (b"\x01\x09\x00\x01a", None),
        (b"\x01\x01\x00\x01a", b"\x02\x05\x00"),
        (b"\x01\x01\x00\x01a", b"\x02\x01\x07\x00\x01\x00"),
    ],
    ids=["no such name", "cut names", "cut object", "no such id"],
)
def test_a_malformed_variant_in_a_list_is_refused(tmp_path, metadata, value):
    typed = pa.struct({"a": pa.struct({"typed_value": pa.int32()})})
    shredded = pa.struct([*WHOLE, ("typed_value", typed)])
    row = {"metadata": metadata, "value": value, "typed_value": {"a": {"typed_value": 1}}}
    path = write(tmp_path / "f.parquet", {"v": pa.array([[row]], pa.list_(shredded))})
    with pytest.raises(ss.SchemaError, match=r'"v".*a variant'):
        cold(path, schema=pa.schema({"v": pa.list_(WHOLE)})).scan().to_arrow()
