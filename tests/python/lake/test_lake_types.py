"""Every type, inlined and in files; promotions, defaults and added files."""

import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import skipstone as ss
from support import DECODERS, assert_tuned

TEXTS = r"""['a b', ' a', NULL, 'NULL', '', 'it''s', 'a,b', 'x\y', '"q"', '[z]', 'k=v', 'é\''']"""
US = pa.timestamp("us")

# Each type, with its type in Arrow and some awkward values.
TYPES = {
    "BOOLEAN": (pa.bool_(), "true, false"),
    "TINYINT": (pa.int8(), "-128, 127"),
    "USMALLINT": (pa.uint16(), "0, 65535"),
    "UINTEGER": (pa.uint32(), "0, 4294967295"),
    "BIGINT": (pa.int64(), "-9223372036854775807, 9223372036854775807"),
    "UBIGINT": (pa.uint64(), "0, 18446744073709551615"),
    "FLOAT": (pa.float32(), "'0.1', 'nan', '-inf', '3.4028235e38'"),
    "DOUBLE": (pa.float64(), "'0.30000000000000004', 'nan', 'inf', '5e-324'"),
    "DECIMAL(3,3)": (pa.decimal128(3, 3), "-0.001, 0.999"),
    "DECIMAL(38,2)": (pa.decimal128(38, 2), f"'-{'9' * 36}.99', '1.5'"),
    "DATE": (pa.date32(), "'0044-03-15 (BC)', '12345-01-01', 'infinity', '-infinity'"),
    "TIME": (pa.time64("us"), "'00:00:00', '23:59:59.999999'"),
    "TIMESTAMP": (US, "'0044-03-15 (BC) 01:02:03.5', 'infinity', '-infinity'"),
    "TIMESTAMP_S": (pa.timestamp("s"), "'1969-12-31 23:59:59', '2024-02-29 01:02:03'"),
    "TIMESTAMP_MS": (pa.timestamp("ms"), "'1969-12-31 23:59:59.999', 'infinity'"),
    "TIMESTAMP_NS": (pa.timestamp("ns"), "'2024-01-01 00:00:00.123456789', '-infinity'"),
    "TIMESTAMPTZ": (
        pa.timestamp("us", "UTC"),
        "'1800-01-01 00:00:00+00', '2024-01-01 00:00:00+05:30'",
    ),
    "INTERVAL": (pa.month_day_nano_interval(), "'14 months 3 days 26:00:00.5', '0 days'"),
    "VARCHAR": (pa.string(), "'', 'NULL', 'it''s \\ ' || chr(0), repeat('é', 200)"),
    "JSON": (pa.json_(), """'{"a": [1, "x,]"]}', 'null'"""),
    "BLOB": (pa.binary(), r"'\x00a\xFF''\x5C', ''"),
    "UUID": (
        pa.uuid(),
        "'00112233-4455-6677-8899-aabbccddeeff', 'ffffffff-0000-0000-0000-000000000000'",
    ),
    "VARCHAR[]": (pa.list_(pa.string()), f"{TEXTS}, []"),
    "BLOB[][]": (pa.list_(pa.list_(pa.binary())), r"[['\x00a'::BLOB, 'a,\x01'::BLOB], [], NULL]"),
    "INTERVAL[]": (pa.list_(pa.month_day_nano_interval()), "[INTERVAL '1 year 00:00:01', NULL]"),
    "MAP(VARCHAR, STRUCT(t TIMESTAMP, u UUID))": (
        pa.map_(pa.string(), pa.struct([("t", US), ("u", pa.uuid())])),
        "MAP {'k=': {t: TIMESTAMP '2024-01-01', u: md5('')::UUID}, 'z': NULL}, MAP {}",
    ),
    "STRUCT(a INT, l VARCHAR[], n STRUCT(s VARCHAR))": (
        pa.struct(
            [
                ("a", pa.int32()),
                ("l", pa.list_(pa.string())),
                ("n", pa.struct([("s", pa.string())])),
            ]
        ),
        f"{{a: NULL, l: {TEXTS}, n: {{s: 'x, y'}}}}, {{a: 1, l: NULL, n: NULL}}",
    ),
}


def check_bounds(lake, table):
    """No file is skipped for a value that it holds."""
    for field in table.schema:
        if field.type.num_fields or field.type == pa.month_day_nano_interval():
            continue
        query = f"SELECT {field.name}::VARCHAR, count(*) FROM memory.expected GROUP BY 1"
        for text, count in lake.duckdb.execute(query).fetchall():
            scan = table.scan(f"{field.name} IS NOT DISTINCT FROM $x", params={"x": text})
            assert scan.count() == count, (field, text)


def test_every_type_inlined_and_flushed(any_lake):
    lake = any_lake
    lake.sql(f"CREATE TABLE t({', '.join(f'c{i} {name}' for i, name in enumerate(TYPES))})")
    columns = [f"unnest([{values}]::{name}[])" for name, (_, values) in TYPES.items()]
    lake.sql(f"INSERT INTO t SELECT {', '.join(columns)}, FROM range(1)")
    lake.sql("INSERT INTO t DEFAULT VALUES")
    table = lake.assert_reads()
    assert table.schema.types == [arrow for arrow, _ in TYPES.values()]
    assert table.info().bytes == 0

    lake.sql("CALL ducklake_flush_inlined_data('l')")
    table = lake.assert_reads()
    assert table.info().bytes > 0
    check_bounds(lake, table)
    tuned, reference = (table.scan(decoder=each).to_arrow() for each in DECODERS)
    assert lake.as_text(tuned) == lake.as_text(reference)
    assert_tuned(table)
    assert tuned.schema == table.schema == table.take([1]).schema


def test_inlined_structs_that_duckdb_cannot_read_back(any_lake):
    lake = any_lake
    value = (
        "{'b''c': 'it''s \\' || chr(0), d: DATE '2020-01-01', b: '\\x00'''::BLOB, "
        "f: 'inf'::DOUBLE, i: INTERVAL '-1 day', j: ['{\"a\": \"],\"}'::JSON]}"
    )
    lake.sql(f"CREATE TABLE t AS SELECT {value} AS s LIMIT 0; INSERT INTO t VALUES ({value})")
    lake.assert_same(lake.table().scan().to_arrow(), f"SELECT {value} AS s")


def test_a_time_with_a_zone_is_in_utc_before_and_after_a_flush(any_lake):
    any_lake.sql("CREATE TABLE t(x TIMETZ); INSERT INTO t VALUES ('01:02:03+02:30')")
    for _ in range(2):
        assert any_lake.table().scan().to_arrow()["x"].to_pylist() == [datetime.time(22, 32, 3)]
        any_lake.sql("CALL ducklake_flush_inlined_data('l')")


def test_a_time_in_nanoseconds(lake):
    lake.sql("CREATE TABLE t(x TIME_NS); INSERT INTO t VALUES ('00:00:01.123456789')")
    assert lake.table().scan().to_arrow()["x"].chunk(0) == pa.array([1123456789], pa.time64("ns"))
    # DuckDB 1.5.5 cannot write one to a file, and 1.5.1 wrote text.
    lake.sql("CREATE TABLE u AS SELECT '00:00:01.123456789' AS x FROM range(20)")
    lake.edit("UPDATE ducklake_column SET column_type = 'time_ns'")
    rows = lake.table("u").scan("x > '00:00:01'", limit=1).to_arrow()
    assert rows["x"].chunk(0) == pa.array([1123456789], pa.time64("ns"))


PROMOTIONS = [
    ("BOOLEAN", "INTEGER", "true, false"),
    ("UINTEGER", "BIGINT", "4294967295, 1"),
    ("INTEGER", "FLOAT", "16777217, -16777219"),
    ("BIGINT", "DOUBLE", "9007199254740993, 1"),
    ("INTEGER", "DECIMAL(12,2)", "-2147483648, 5"),
    ("FLOAT", "DOUBLE", "'0.1', '0.7'"),
    ("DECIMAL(4,1)", "DECIMAL(30,5)", "-999.9, 0.1"),
    ("DECIMAL(9,2)", "DOUBLE", "1234567.89, 0.07"),
    ("DECIMAL(38,10)", "DOUBLE", "'-123456789012345678901.0123456789', '0.1'"),
    ("DECIMAL(9,2)", "FLOAT", "1234567.89, 0.07"),
    ("DATE", "TIMESTAMP", "'1969-12-31', 'infinity', '-infinity'"),
    ("DATE", "TIMESTAMPTZ", "'2024-02-29', 'infinity'"),
    ("TIMESTAMP", "TIMESTAMP_NS", "'2024-01-01 00:00:00.000001', 'infinity'"),
    ("TIMESTAMP", "TIMESTAMPTZ", "'2024-01-01 12:00:00', '-infinity'"),
    ("TIMESTAMP_S", "TIMESTAMP_MS", "'2024-01-01 12:00:01', '1960-01-01 00:00:00'"),
    ("VARCHAR", "JSON", "'[1]', '2'"),
]


@pytest.mark.parametrize("rows", [1, 20], ids=["inlined", "in files"])
def test_promotions(lake, rows):
    # DuckDB 1.5.5 cannot read an inlined boolean once it is promoted.
    cases = [case for case in PROMOTIONS if rows > 1 or case[0] != "BOOLEAN"]
    lake.sql(f"CREATE TABLE t({', '.join(f'c{i} {case[0]}' for i, case in enumerate(cases))})")
    for index in (1, 2, 3):
        values = ", ".join(f"([{values}]::{old}[])[{index}]" for old, _, values in cases)
        lake.sql(f"INSERT INTO t SELECT {values} FROM range({rows})")
    for i, (_, new, _) in enumerate(cases):
        lake.sql(f"ALTER TABLE t ALTER c{i} TYPE {new}")
    check_bounds(lake, lake.assert_reads())


def test_nested_fields_come_go_and_take_defaults(any_lake):
    lake = any_lake
    lake.sql("CREATE TABLE t(s STRUCT(a INT, b INT), l STRUCT(x INT, y INT)[], m MAP(INT, INT))")
    for rows in (3, 30):
        row = "CASE WHEN i > 0 THEN {a: i, b: -i} END, [{x: i, y: 1}, NULL], MAP {i: i}"
        lake.sql(f"INSERT INTO t SELECT {row} FROM range({rows}) r(i)")
    for change in [
        "DROP COLUMN s.a",
        "ADD COLUMN s.a VARCHAR DEFAULT 'new'",
        "RENAME COLUMN s.b TO c",
        "ADD COLUMN l.element.z INT DEFAULT 7",
        "ALTER l TYPE STRUCT(x BIGINT, y INT, z INT)[]",
        "ADD COLUMN n VARCHAR DEFAULT 'NULL'",
        "ADD COLUMN b BLOB DEFAULT '\\x00a'",
        "ADD COLUMN i INTERVAL DEFAULT '2 hours'",
        "ADD COLUMN u UUID DEFAULT '00112233-4455-6677-8899-aabbccddeeff'",
    ]:
        lake.sql(f"ALTER TABLE t {change}")
    table = lake.assert_reads()
    assert table.scan("s.a = 'new'").count() == 31
    assert table.scan("s.a IS NULL").count() == 2


def test_added_files_match_by_name_and_take_values_from_folders(lake):
    lake.sql(
        "CREATE TABLE t(id BIGINT, x DOUBLE, ts TIMESTAMP, s STRUCT(a BIGINT, b BIGINT[]), "
        "k VARCHAR, n INT)"
    )
    for number, folder in enumerate(["a%2Fb", "__HIVE_DEFAULT_PARTITION__"]):
        path = lake.folder / f"k={folder}" / f"n={number}" / "data.parquet"
        path.parent.mkdir(parents=True)
        columns = {
            "s": [{"b": [1, None], "a": number}],
            "extra": ["ignored"],
            "ts": pa.array([-1999 + number * 9000], pa.timestamp("ns")),
            "x": pa.array([0.1 + number], pa.float32()),
            "id": pa.array([number], pa.int16()),
        }
        pq.write_table(pa.table(columns), path)
        options = "hive_partitioning => true, ignore_extra_columns => true"
        lake.sql(f"CALL ducklake_add_data_files('l', 't', '{path}', {options})")
    lake.sql("ALTER TABLE t RENAME id TO renamed; ALTER TABLE t RENAME k TO region")
    table = lake.assert_reads()
    assert table.scan(columns=["region"], ordered=True).to_arrow()[0].to_pylist() == ["a/b", None]
    check_bounds(lake, table)
    for where in ["region = 'a/b'", "n = 1", "ts < '1970-01-01'", "snapshot_id = 2"]:
        assert table.scan(where).explain().rows_to_read == 1, where


def test_a_file_without_field_ids_matches_by_position(lake):
    lake.sql("CREATE TABLE t(a INT, b VARCHAR)")
    pq.write_table(
        pa.table({"a": pa.array([1], pa.int32()), "b": ["x"]}), lake.folder / "f.parquet"
    )
    lake.sql(f"CALL ducklake_add_data_files('l', 't', '{lake.folder}/f.parquet')")
    lake.sql("ALTER TABLE t RENAME a TO c")
    lake.edit("UPDATE ducklake_data_file SET mapping_id = NULL")
    table = lake.assert_reads()
    assert table.changes(1, columns=["c", "b"]).to_arrow().to_pylist() == [{"c": 1, "b": "x"}]


@pytest.mark.parametrize("column", ["HUGEINT", "STRUCT(h HUGEINT)[]"])
def test_an_unsupported_type_is_refused_by_name(lake, column):
    name = "int512"
    lake.sql(f"CREATE TABLE t(id INT, odd {column}); INSERT INTO t(id) VALUES (1)")
    lake.sql("INSERT INTO t(id) FROM range(2, 30)")
    lake.edit("UPDATE ducklake_column SET column_type = ? WHERE column_type = 'int128'", name)
    table = lake.table()
    for read in (
        lambda: table.scan().to_arrow(),
        lambda: table.take([0]),
        lambda: table.scan("odd IS NULL", columns=["id"]),
    ):
        with pytest.raises(ss.SchemaError, match=f"odd.* cannot be read: the type {name}"):
            read()
    assert table.scan("id < 5", columns=["id"]).count() == 4
    assert name in str(table.info())


def test_a_promotion_to_json_is_refused(lake):
    lake.sql("CREATE TABLE t AS SELECT range AS x FROM range(20); ALTER TABLE t ALTER x TYPE JSON")
    with pytest.raises(ss.SchemaError, match="from int64 to json"):
        lake.table().scan().to_arrow()
    assert lake.table(snapshot=1).scan().count() == 20
