"""Variants, geometries and 128-bit integers in a lake, against DuckDB."""

import json
import pickle
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import skipstone as ss
from support import measured

SCALARS = r"""NULL; true; false; -1::TINYINT; 300::SMALLINT; -70000; 9223372036854775807; 0.1::FLOAT
    1e21::DOUBLE; 1e-7::DOUBLE; 2.0::DOUBLE; 'nan'::DOUBLE; '-inf'::DOUBLE; 1.50::DECIMAL(5, 2)
    -1.05::DECIMAL(12, 2); 12345678901234567890.5::DECIMAL(25, 3); DATE '2020-01-02'
    1.2345678901234567e19::DOUBLE; 5e-324::DOUBLE
    TIME '03:04:05.5'; TIMESTAMP '1960-01-02 03:04:05.12'; TIMESTAMPTZ '2020-01-02 03:04:05+00'
    '2020-01-02 03:04:05.123456789'::TIMESTAMP_NS; 'a\x00\xFF'::BLOB; ''; e'é"\n'; repeat('x', 70)
    '09552ed9-408d-4341-a679-06af33edd83f'::UUID; [1, NULL]; []::INT[]; [{'a': 1}]; {'b': {'c': 2}}
    range(300)"""
VALUES = [value.strip() for line in SCALARS.splitlines() for value in line.split(";")]
PARTS = ["v->>'a'", "v->>'$.a.b.c'", "v->'a'->>'b'", "v->>'/z'", "v->>'none'", "v->>'$.a[0]'"]


def insert(lake, values, first=0):
    rows = ", ".join(f"({first + i}, ({value})::VARIANT)" for i, value in enumerate(values))
    lake.sql(f"INSERT INTO t VALUES {rows}")


def assert_as_duckdb(lake, *filters):
    json_of = "CASE WHEN v IS NOT NULL THEN v::JSON END"
    plain = lake.copy("plain", f"SELECT id, {json_of} AS v FROM t")
    table = lake.table()
    assert table.schema.field("v").type == pa.json_()
    lake.assert_same(table.scan().to_arrow(), f"FROM {plain}")
    for part in PARTS:
        rows = table.scan(columns={"id": "id", "part": part}).to_arrow()
        lake.assert_same(rows, f"SELECT id, {part} AS part FROM {plain}")
    for where in ("v IS NULL", "(v->>'a') IS NULL", "(v->>'a') IS NOT NULL", *filters):
        lake.assert_same(table.scan(where).to_arrow(), f"FROM {plain} WHERE {where}")
    return table


def test_each_kind_of_value_whole_and_shredded(lake):
    lake.sql("CALL l.set_option('data_inlining_row_limit', 0); CREATE TABLE t(id INT, v VARIANT)")
    insert(lake, VALUES)
    insert(lake, [f"{{'a': {value}, 'z': 1}}" for value in VALUES] + ["5", "NULL"], 100)
    for i, value in enumerate(VALUES):
        insert(lake, [f"{{'a': {value}}}"], 200 + i)
    assert_as_duckdb(lake, "(v->>'a') = '300'", "(v->>'a') = '1.5'", "(v->>'a') >= 'x'")


@pytest.mark.parametrize("seed", range(2))
def test_filters_on_files_that_shred_in_their_own_ways(lake, seed):
    chance = random.Random(seed)
    kinds = ["{}", "{}::BIGINT", "'{}'", "{}.5::DOUBLE", "NULL", "{{'b': {}}}"]
    lake.sql("CREATE TABLE t(id INT, v VARIANT)")
    for file in range(10):
        mix = [kinds[file % len(kinds)]] * 4 + chance.sample(kinds, chance.randrange(2))
        numbers = [chance.randrange(file * 5, file * 5 + 9) - 10 for _ in mix]
        fields = [f"{{'a': {kind.format(n)}}}" for kind, n in zip(mix, numbers, strict=True)]
        insert(lake, fields + chance.sample(["NULL", "7", "{'z': 1}"], 1), 10 * file)
    tests = [
        f"(v->>'a') = '{n}'; (v->>'a') NOT IN ('{n}', '0{n}'); (v->>'a') < '{n}';"
        f"TRY_CAST(v->>'a' AS BIGINT) >= {n}; NOT TRY_CAST(v->>'a' AS DOUBLE) < {n}.5;"
        f"TRY_CAST(v->>'a' AS UTINYINT) IS NULL AND id > {n}; (v->'a'->>'b')::INT <= {n}"
        for n in (-6, 4, 23)
    ]
    assert_as_duckdb(lake, *";".join(tests).split(";"))


@pytest.fixture
def events(lake):
    lake.sql("""CALL l.set_option('parquet_row_group_size', 2048);
        CREATE TABLE t AS SELECT range AS id, {'n': range, 'kind': 'k' || range // 2048,
            'at': {'x': range / 2}, 'noise': md5(range::TEXT)}::VARIANT AS v FROM range(8192)""")
    return lake


def test_a_shredded_field_is_read_alone(events):
    _, whole = measured(events.table().scan(columns=["v"]))
    rows, part = measured(events.table().scan(columns={"kind": "v->>'kind'"}))
    assert rows["kind"].value_counts().field("counts").to_pylist() == [2048] * 4
    assert part.bytes_read < whole.bytes_read / 10

    table = events.table()
    totals = table.scan().aggregate({"top": "max(v->>'kind')", "n": "count(v->>'kind')"})
    assert totals.to_pylist() == [{"top": "k3", "n": 8192}]
    assert table.context.stats.bytes_read < whole.bytes_read / 10


def test_row_groups_are_skipped_by_a_shredded_field(events):
    table = events.table()
    table.create_index("v")
    for where, rows, read in [
        ("v->>'kind' = 'k1'", 2048, 2048),
        ("v->>'n' = '5000'", 1, 2048),
        ("(v->>'n')::INT BETWEEN 10 AND 19", 10, 2048),
        ("(v->'at'->>'x')::DOUBLE < 10", 20, 2048),
        ("v->>'none' = 'x'", 0, 0),
    ] * 2:
        scan = table.scan(where, columns=["id", "v"])
        assert (scan.to_arrow().num_rows, scan.explain().rows_to_read) == (rows, read), where
        tasks = pickle.loads(pickle.dumps(list(scan.plan())))
        assert sum(task.read().num_rows for task in tasks) == rows
    (found,) = table.take([7])["v"].to_pylist()
    assert json.loads(found)["at"] == {"x": 3.5}
    (top,) = table.scan(order_by="(v->>'n')::INT DESC", limit=1).to_arrow()["id"].to_pylist()
    assert top == 8191


def test_files_are_skipped_by_the_catalogs_statistics_on_a_shredded_field(any_lake):
    lake = any_lake
    lake.sql("CALL l.set_option('data_inlining_row_limit', 0); CREATE TABLE t(id INT, v VARIANT)")
    for n in range(3):
        fields = f"""{{'a': {n}, 'it''s "k"': 'k{n}', 'at': {{'x': {n}.5::DOUBLE}}}}"""
        insert(lake, [fields, "NULL"], 10 * n)
    for where in """v->>'it''s "k"' = 'k1'""", "v->>'a' = '1'", "(v->'at'->>'x')::DOUBLE = 1.5":
        rows, stats = measured(lake.table().scan(where, columns=["id"]))
        assert (rows["id"].to_pylist(), stats.data_files_opened) == ([10], 1), where
    insert(lake, ["{'a': 7}", "{'a': 8}", "{'a': '1'}"], 30)  # The number's bounds hide the text.
    rows, stats = measured(lake.table().scan("(v->>'a')::INT = 1", columns=["id"]))
    assert (sorted(rows["id"].to_pylist()), stats.data_files_opened) == ([10, 32], 2)


def test_a_variant_that_earlier_files_lack(lake):
    lake.sql("""CREATE TABLE t AS SELECT range AS id FROM range(20); ALTER TABLE t ADD v VARIANT;
        INSERT INTO t SELECT range, {'a': range}::VARIANT FROM range(20, 40)""")
    assert_as_duckdb(lake, "(v->>'a') = '21'")


def test_variants_that_a_duckdb_catalog_inlines(duckdb_lake):
    duckdb_lake.sql("CREATE TABLE t(id INT, v VARIANT)")
    insert(duckdb_lake, ["NULL", "'text'", "{'a': {'b': 1.50}}", "{'a': 'x'}", "[1]"])
    assert not list(duckdb_lake.folder.rglob("*.parquet"))
    assert_as_duckdb(duckdb_lake, "(v->>'a') = 'x'")


def test_nested_variants_that_a_duckdb_catalog_inlines(duckdb_lake):
    duckdb_lake.sql(
        """CREATE TABLE t(s STRUCT(n INT, "it's" VARIANT), l VARIANT[], m MAP(TEXT, VARIANT))"""
    )
    for value in "{'a': 'x, ''y'' ]', 'b': [1, NULL]}", "'NULL'", "1.5", "NULL":
        v = f"({value})::VARIANT"
        duckdb_lake.sql(f"INSERT INTO t VALUES ((1, {v}), [{v}], MAP {{'k': {v}}})")
    duckdb_lake.sql("INSERT INTO t VALUES (NULL, NULL, NULL)")
    texts = ["""{"a":"x, 'y' ]","b":[1,null]}""", '"NULL"', "1.5", None]
    wanted = [{"s": {"n": 1, "it's": text}, "l": [text], "m": [("k", text)]} for text in texts]
    found = duckdb_lake.table().scan(ordered=True).to_arrow()
    assert found.to_pylist() == [*wanted, dict.fromkeys("slm")]


def test_geometries_that_a_duckdb_catalog_inlines(duckdb_lake):
    """DuckDB 1.5.5 no longer inlines them, so this gives inlined blobs their type."""
    lake = duckdb_lake
    lake.sql("CREATE TABLE t(g BLOB, l BLOB[]); INSERT INTO t VALUES (NULL, NULL), (NULL, NULL)")
    catalog = "__ducklake_metadata_l"
    (name,) = lake.values(f"SELECT table_name FROM {catalog}.ducklake_inlined_data_tables")
    (point,) = lake.values("SELECT ST_AsWKB('POINT(1 2)'::GEOMETRY)")
    lake.sql(f"""CREATE OR REPLACE TABLE {catalog}.{name} AS SELECT * EXCLUDE (g, l),
            CASE WHEN row_id = 0 THEN 'POINT(1 2)'::GEOMETRY END AS g,
            ['POINT(1 2)'::GEOMETRY] AS l FROM {catalog}.{name};
        UPDATE {catalog}.ducklake_column SET column_type = 'geometry' WHERE column_type = 'blob'""")
    found = lake.table().scan(ordered=True).to_arrow()
    assert found.to_pydict() == {"g": [point, None], "l": [[point]] * 2}


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (b"\x40\xff\0\0\0", "malformed"),
        (b"\x7c", "type number 31"),
        (b"\3\3\0\0\0\4\x0dabc", "malformed"),  # Three elements share their bytes.
    ],
)
def test_a_damaged_variant_is_an_error_that_names_its_file(lake, value, words):
    lake.sql("CREATE TABLE t AS SELECT 1::VARIANT AS v")
    (path,) = lake.folder.rglob("*.parquet")
    variants = pa.array([{"metadata": b"\1\0\0", "value": value}])
    field = pa.field("v", variants.type, metadata={"PARQUET:field_id": "1"})
    pq.write_table(pa.table([variants], pa.schema([field])), path)
    lake.edit("UPDATE ducklake_data_file SET file_size_bytes = ?", path.stat().st_size)
    with pytest.raises(ss.FileError, match=f"{path.name}.*{words}"):
        lake.table().scan().to_arrow()


def test_a_geometry_is_wkb_under_geoarrows_name(lake):
    lake.sql("""CREATE TABLE t(id INT, g GEOMETRY);
        INSERT INTO t VALUES (1, 'POINT(1 2)'), (2, NULL), (3, 'LINESTRING(0 0, 1 1)')""")
    expected = lake.values("SELECT ST_AsWKB(g) FROM t ORDER BY id")
    plain = lake.copy("plain", "FROM t")
    table = lake.table()
    (task,) = pickle.loads(pickle.dumps(list(table.scan(columns=["g"]).plan())))
    for rows in (table.scan().to_arrow(), task.read(), table.take([0, 1, 2])):
        assert rows["g"].to_pylist() == expected
        assert rows.schema.field("g").metadata[b"ARROW:extension:name"] == b"geoarrow.wkb"
    lake.assert_same(table.scan().to_arrow(), f"FROM {plain}")
    assert table.scan("g = $g", params={"g": expected[2]}).count() == 1


def test_integers_of_128_bits_are_decimals(any_lake):
    lake = any_lake
    lake.sql("""CREATE TABLE t AS SELECT range AS h, range::UHUGEINT AS u, [range::HUGEINT] AS l
            FROM range(20);
        ALTER TABLE t ALTER h TYPE HUGEINT;
        INSERT INTO t SELECT -12345678901234567890123456789 * range, 1e37::UHUGEINT + range, NULL
            FROM range(20);
        INSERT INTO t
            VALUES (12345678901234567890123, 99999999999999999999999999999999999999, [1])""")
    table = lake.assert_reads()
    assert table.schema.types[:2] == [pa.decimal128(38, 0)] * 2
    found = table.scan("h = 12345678901234567890123").to_arrow()
    assert found["l"].to_pylist() == [[Decimal(1)]]
    assert [table.scan("h < -1e29").count()] == lake.values("SELECT count() FROM t WHERE h < -1e29")


@pytest.mark.parametrize("rows", [1, 20])
def test_an_integer_of_39_digits_is_an_error(lake, rows):
    lake.sql(f"CREATE TABLE t AS SELECT range AS id, 1.5e38::HUGEINT AS big FROM range({rows})")
    with pytest.raises(ss.SchemaError, match="big"):
        lake.table().scan().to_arrow()
    assert lake.table().scan(columns=["id"]).to_arrow().num_rows == rows


@pytest.mark.parametrize("value", ["1::VARIANT", "'POINT(1 2)'::GEOMETRY", "1::HUGEINT"])
@pytest.mark.filterwarnings("ignore:.*stay in the catalog")
def test_no_write_stores_them_as_what_they_are_read_as(duckdb_lake, value):
    lake = duckdb_lake
    rows = f"SELECT range AS id, {value} AS odd FROM range"
    lake.sql(f"CREATE TABLE t AS {rows}(20); INSERT INTO t {rows}(20); INSERT INTO t {rows}(1)")
    table, files = lake.table(), set(lake.folder.rglob("*.parquet"))
    for write in (
        lambda: table.append(table.scan().to_arrow()),
        lambda: table.update({"id": 5}, "id = 0"),
        table.compact,
    ):
        with pytest.raises(ss.SchemaError, match="odd"):
            write()
    assert set(lake.folder.rglob("*.parquet")) == files
