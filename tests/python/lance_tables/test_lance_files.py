"""Lance's data files: every type and encoding against pylance, what a take reads, and damage."""

import functools
import random

import lance
import lance.file
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import skipstone as ss
from lance_columns import VERSIONS, every_type, with_settings
from support import cold, ids, measured

ROWS = 2500
# Each is some encoding settings, and the columns that pylance cannot write or read with them.
SETTINGS = {
    "default": ({}, []),
    "zstd": ({"compression": "zstd", "rle_threshold": "1.0"}, []),
    "lz4": ({"compression": "lz4", "bss": "on"}, []),
    "full-zip": ({"structural_encoding": "fullzip"}, ["bits"]),
    "mini-block": ({"structural_encoding": "miniblock", "compression": "none"}, ["null_items"]),
}
FILTERS = {
    "int8 < 9 AND uint64 > 3": lambda c: (c("int8") < 9) & (c("uint64") > 3),
    "word = 'beta' OR runs = 4": lambda c: (c("word") == "beta") | (c("runs") == 4),
    "few IS NULL AND bool": lambda c: c("few").is_null() & c("bool"),
    "one_text = 'same' AND double > 0.9": lambda c: (c("one_text") == "same") & (c("double") > 0.9),
    "text LIKE '%gamma/1%'": lambda c: pc.match_substring(c("text"), "gamma/1"),
    "struct.x < 3": lambda c: c("struct", "x") < 3,
    "category = 'alpha'": lambda c: c("category") == "alpha",
    "no_number = 1": lambda c: c("no_number") == 1,
}

columns_of = functools.cache(every_type)


def assert_equal(actual, expected):
    actual.validate(full=True)
    assert actual.schema.types == expected.schema.types
    for name in expected.column_names:
        got, wanted = actual[name], expected[name]
        if pa.types.is_dictionary(wanted.type):
            got, wanted = got.cast(got.type.value_type), wanted.cast(got.type.value_type)
        assert got.equals(wanted), name


def write_in_pages(root, table, version, page_rows):
    """One fragment, whose columns break into a page every `page_rows` rows."""
    dataset = lance.write_dataset(table[:0], root, data_storage_version=version)
    (root / "data").mkdir(exist_ok=True)
    path = str(root / "data" / "pages.lance")
    with lance.file.LanceFileWriter(
        path, table.schema, version=version, data_cache_bytes=1
    ) as file:
        for first in range(0, len(table), page_rows):
            file.write_batch(table.take(pa.arange(first, min(first + page_rows, len(table)))))
    files = [lance.fragment.DataFile.create(dataset, "pages.lance")]
    append = lance.LanceOperation.Append([lance.FragmentMetadata(0, files, len(table))])
    return lance.LanceDataset.commit(root, append, read_version=1)


def assert_reads_as_pylance(root, dataset):
    expected, table = dataset.to_table().combine_chunks(), cold(root)
    assert_equal(table.scan(ordered=True).to_arrow(), expected)
    for where, expression in FILTERS.items():
        found = table.scan(where, ordered=True).to_arrow()
        assert_equal(found, expected.filter(expression(pc.field)))
    for name in ("struct.x", "deep.p.tag"):
        (found,) = table.scan(columns=[name], ordered=True).to_arrow().columns
        top, *path = name.split(".")
        assert found.equals(pc.struct_field(expected[top], path))
    for rows in ([0], [ROWS - 1, 1024, 1023, 705], random.Random(1).sample(range(ROWS), 300)):
        assert_equal(table.take(rows), expected.take(rows))


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("version", VERSIONS)
def test_every_type_and_encoding(tmp_path, version, settings):
    metadata, left_out = SETTINGS[settings]
    table = with_settings(columns_of(ROWS, version).drop_columns(left_out), **metadata)
    dataset = lance.write_dataset(table, tmp_path / "t", data_storage_version=version)
    assert_reads_as_pylance(tmp_path / "t", dataset)


@pytest.mark.parametrize("version", VERSIONS)
def test_columns_of_several_pages(tmp_path, version):
    dataset = write_in_pages(tmp_path / "t", columns_of(ROWS, version), version, 700)
    assert_reads_as_pylance(tmp_path / "t", dataset)
    assert measured(cold(tmp_path / "t").scan(columns=["id"]))[1].pages_read == 4


def test_more_levels_in_a_chunk_than_its_header_can_count(tmp_path):
    lists = pa.array([[1, 2], *[[]] * 70_000, None, [3]], pa.list_(pa.int32()))
    lance.write_dataset(pa.table({"x": lists}), tmp_path / "t", data_storage_version="2.2")
    assert cold(tmp_path / "t").scan(ordered=True).to_arrow()["x"].combine_chunks() == lists


@pytest.mark.parametrize("item", [7, None])
def test_a_long_list_that_takes_little_room(tmp_path, item):
    items = pa.repeat(pa.scalar(item, pa.int8()), 1_200_000)
    table = pa.table({"list": pa.ListArray.from_arrays([0, len(items)], items)})
    lance.write_dataset(table, tmp_path / "t", data_storage_version="2.2")
    assert_equal(cold(tmp_path / "t").scan().to_arrow(), table)


@pytest.mark.parametrize("kind", ["int8", "uint16", "int32", "date32", "int64", "uint64"])
def test_ranges_are_tested_on_packed_values(tmp_path, kind):
    rows, chance = 9000, np.random.default_rng(0)
    numbers = chance.integers(0, 100 if kind == "int8" else 60_000, rows)
    if kind.startswith("int"):
        numbers[2000:2003] = -2
    nulls = np.isin(np.arange(rows), [4100, 7000])
    values = pa.array(numbers, pa.int32(), mask=nulls).cast(kind)
    table = pa.table({"id": pa.arange(0, rows), "k": values})
    write_in_pages(tmp_path / "t", table, "2.1", 4000)
    handle, k = cold(tmp_path / "t"), pc.field("k")
    for _ in range(2):  # These learn the bounds, for which they unpack every value.
        handle.scan(k != values[0]).count()
    for value in (values[1], values[2000], values[4101], values[rows - 1], pc.min(values)):
        for where in (k == value, k <= value, k > value, (k == value) | k.is_null()):
            assert_equal(handle.scan(where, ordered=True).to_arrow(), table.filter(where))


def test_fields_added_to_and_dropped_from_a_struct(tmp_path):
    points = pa.array([{"x": i, "y": -i} for i in range(50)])
    dataset = lance.write_dataset(
        pa.table({"p": points}), tmp_path / "t", data_storage_version="2.2"
    )
    dataset.drop_columns(["p.x"])
    dataset.add_columns(pa.table({"p": pa.array([{"z": str(i)} for i in range(50)])}))
    assert_equal(cold(tmp_path / "t").scan(ordered=True).to_arrow(), dataset.to_table())


@pytest.fixture(scope="module", params=VERSIONS)
def large(request, tmp_path_factory):
    """One fragment of several row groups, in which no column has less than 1 MB in a page."""
    rows, chance = 300_000, np.random.default_rng(0)
    numbers = pa.array(chance.integers(0, 2**40, rows))
    columns = {
        "id": pa.arange(0, rows),
        "number": numbers,
        "text": pc.binary_join_element_wise("item", numbers.cast(pa.string()), "/"),
        "list": pa.ListArray.from_arrays(pa.arange(0, rows + 1).cast(pa.int32()), numbers),
        "word": pa.array(["alpha" * 3, "beta" * 3, "delta" * 3]).take(chance.integers(0, 3, rows)),
        "pair": pa.StructArray.from_arrays([pa.arange(0, rows), numbers], ["small", "large"]),
    }
    root = tmp_path_factory.mktemp("large") / "t"
    lance.write_dataset(pa.table(columns), root, data_storage_version=request.param)
    return root, pa.table(columns)


def counted(context, call):
    before = context.stats
    return call(), context.stats - before


@pytest.mark.parametrize("column", ["number", "text", "list"])
def test_a_take_reads_a_chunk_and_no_whole_page(large, column):
    root, expected = large
    context = ss.Context()
    table = ss.open(root, context=context)
    row, first = counted(context, lambda: table.take([280_000], columns=[column]))
    assert row == expected.select([column]).take([280_000])
    assert (first.data_files_opened, first.footers_read) == (1, 1)
    assert first.bytes_read < 64_000
    row, warm = counted(context, lambda: table.take([7], columns=[column]))
    assert row == expected.select([column]).take([7])
    assert warm.footers_read == 0
    assert warm.read_calls <= 2
    assert warm.bytes_read < 10_000


@pytest.mark.parametrize("version", VERSIONS)
def test_a_take_of_an_embedding_reads_only_its_bytes(tmp_path, version):
    floats = pa.array(np.random.default_rng(0).random(768 * 200, np.float32))
    expected = pa.table({"v": pa.FixedSizeListArray.from_arrays(floats, 768)})
    lance.write_dataset(expected, tmp_path / "t", data_storage_version=version)
    context = ss.Context()
    table = ss.open(tmp_path / "t", context=context)
    table.take([0])
    rows, stats = counted(context, lambda: table.take([150, 20]))
    assert rows == expected.take([150, 20])
    assert (stats.read_calls, stats.bytes_read) == (2, 2 * 768 * 4)


def test_a_take_puts_embeddings_of_several_fragments_in_order(tmp_path):
    vectors = pa.FixedSizeListArray.from_arrays(pa.arange(0, 90).cast(pa.float32()), 3)
    holed = pa.array([None, [1, None, 3], *vectors.to_pylist()[2:]], vectors.type)
    rows = pa.table({"whole": vectors, "holed": holed})
    lance.write_dataset(rows, tmp_path / "t", max_rows_per_file=10)
    table, wanted = cold(tmp_path / "t"), [25, 1, 12, 0, 25, 11]
    row_ids = [(row // 10 << 32) + row % 10 for row in wanted]
    assert_equal(table.take(row_ids), rows.take(wanted))
    assert_equal(table.take([99, *row_ids], missing="null"), rows.take([None, *wanted]))


def test_a_scan_of_several_row_groups(large):
    root, expected = large
    assert cold(root).scan(ordered=True).to_arrow() == expected


def test_a_dictionary_without_the_value_spares_the_column(large):
    rows, stats = measured(cold(large[0]).scan("word = 'c'"))
    assert (len(rows), stats.pages_read) == (0, 0)


def test_a_field_of_a_struct_is_read_without_its_siblings(large):
    rows, stats = measured(cold(large[0]).scan("pair.small < 3", columns=["id"]))
    _, both = measured(cold(large[0]).scan(columns=["pair"]))
    assert len(rows) == 3
    assert stats.bytes_read < 0.6 * both.bytes_read


@pytest.mark.parametrize("large", ["2.2"], indirect=True)
def test_the_width_of_packed_values_rules_out_chunks(large):
    root = large[0]
    rows, stats = measured(cold(root).scan("id >= 299990", columns=["id"]))
    _, everything = measured(cold(root).scan(columns=["id"]))
    assert sorted(rows["id"].to_pylist()) == list(range(299_990, 300_000))
    assert stats.bytes_read < everything.bytes_read / 4
    for edge in (2**16 - 1, 2**16, 2**18):
        assert ids(cold(root).scan(f"id = {edge}", columns=["id"])) == [edge]
        assert cold(root).scan(f"id < {edge}").count() == edge


@pytest.mark.parametrize("version", VERSIONS)
def test_json_is_read_as_the_text_that_lance_gives(tmp_path, version):
    scalars = "null true 0 1 -1 300 -70000 18446744073709551615 1.0 -0.0 1e-5 1e-7 1e15 1e16 1e999"
    nested = r'{"b": [1.5, false, null, {}, []], "a": "é\n\"\\\u001f"}'
    documents = pa.array([*scalars.split(), nested, None] * 20, pa.json_())
    rows = pa.table({"id": range(len(documents)), "j": documents})
    expected = lance.write_dataset(rows, tmp_path / "t", data_storage_version=version).to_table()
    table = cold(tmp_path / "t")
    assert table.scan(ordered=True).to_arrow() == expected
    assert table.take([15, 16]) == expected.slice(15, 2)
    assert ids(table.scan("j IS NULL")) == list(range(16, len(documents), 17))


def test_a_blob_and_a_packed_struct_are_refused_only_when_asked_for(tmp_path):
    point = pa.struct({"x": pa.int32(), "y": pa.int32()})
    schema = pa.schema(
        [
            pa.field("id", pa.int64()),
            pa.field("photo", pa.large_binary(), metadata={"lance-encoding:blob": "true"}),
            pa.field("point", point, metadata={"packed": "true"}),
            pa.field("last", pa.int64()),
        ]
    )
    rows = pa.table([[1], [b"abc"], [{"x": 1, "y": 2}], [9]], schema=schema)
    lance.write_dataset(rows, tmp_path / "t", data_storage_version="2.1")
    table = cold(tmp_path / "t")
    assert table.scan(columns=["id", "last"]).to_arrow() == rows.select(["id", "last"])
    for column, word in (("photo", "blob"), ("point", "packed struct")):
        with pytest.raises(ss.Error, match=word):
            table.scan(columns=[column]).to_arrow()


@pytest.mark.parametrize(
    ("version", "words"), [(b"\0\0\2\0", "legacy Lance file"), (b"\2\0\3\0", "version 2.3")]
)
def test_other_file_versions_are_refused_by_name(tmp_path, version, words):
    lance.write_dataset(pa.table({"id": [1, 2]}), tmp_path / "t")
    (path,) = (tmp_path / "t" / "data").iterdir()
    path.write_bytes(path.read_bytes()[:-8] + version + b"LANC")
    with pytest.raises(ss.FileError, match=f"{path.name}.*{words}"):
        cold(tmp_path / "t").scan().to_arrow()


@pytest.mark.parametrize("version", VERSIONS)
def test_a_damaged_file_is_an_error_that_names_it_or_has_every_row(tmp_path, version):
    names = ["uint8", "runs", "word", "text", "lists", "structs", "null_vector", "one_text"]
    lance.write_dataset(
        columns_of(120, version).select(names), tmp_path / "t", data_storage_version=version
    )
    (path,) = (tmp_path / "t" / "data").iterdir()
    sound, chance, errors = path.read_bytes(), random.Random(version), 0
    for _ in range(150):
        damaged = bytearray(sound)
        # Half of the blows hit the metadata at the end.
        at = chance.randrange(chance.choice([0, len(sound) - 1500]), len(sound))
        damaged[at] = chance.choice([0, 0xFF, damaged[at] ^ (1 << chance.randrange(8))])
        path.write_bytes(damaged)
        try:
            rows = cold(tmp_path / "t").scan().to_arrow()
        except ss.FileError as error:
            assert path.name in str(error)
            errors += 1
        else:
            rows.validate()
            assert len(rows) == 120
    assert errors > 20
