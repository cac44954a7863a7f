"""Partition values, buckets and folder names are those that DuckDB gives the same rows."""

import pytest
from our_lake import stored

import skipstone as ss

TIMES = "'1969-12-31 23:59:59', '2020-02-29 01:02:03', 'infinity'"
VALUES = {
    "BOOLEAN": "true, false",
    "TINYINT": "-128, 5",
    "UINTEGER": "0, 4000000000",
    "UBIGINT": "18446744073709551615",
    "FLOAT": "'3', '0.1', '1e15', '1e16', '16777216', '1e-4', '1e-5', 'nan'",
    "DOUBLE": "'0', '-30', '1e15', '1.5e16', '0.000123', '1e-5', '12.5', '-inf', 'nan', '5e-324'",
    "DECIMAL(4,4)": "0.5, -0.5, 0",
    "DECIMAL(18,2)": "0.5, -100",
    "DECIMAL(30,2)": "0.5, -100",
    "DECIMAL(20,20)": "0.5",
    "DATE": "'0044-03-15 (BC)', '2020-02-29', '-infinity'",
    "TIME": "'00:00:00', '13:02:03.5'",
    "TIMESTAMP": TIMES,
    "TIMESTAMP_MS": "'2020-02-29 01:02:03.25'",
    "TIMESTAMP_NS": "'2020-02-29 01:02:03.000000001'",
    "TIMESTAMPTZ": TIMES,
    "VARCHAR": "'', 'NULL', 'a b/c%=é~*._-+', '..', repeat('x', 200)",
    "BLOB": "'\\x00a''\"'",
    "UUID": "'ffeeddcc-bbaa-9988-7766-554433221100'",
    "JSON": """'{"a": 1}'""",
    "INT[]": "[], [1, NULL]",
    "VARCHAR[]": "['', ' a', 'b ', 'null', 'c\\d', 'e\"', 'f\\,', 'g:', 'h''', 'i j']",
    "JSON[]": """['{"a":1}', '1']""",
    "MAP(VARCHAR, TIMESTAMP)": "MAP {}, MAP {'a=': '2020-01-01', 'b': NULL}",
    """STRUCT(a DOUBLE, "b'" BLOB, c STRUCT(d DATE)[])""": (
        "('-0.0', '\\x00', [ROW('2020-01-01'), NULL]), ('1', NULL, NULL)"
    ),
}


def places(lake, name):
    """For each row of a table, the partition values and the folder of its file."""
    return lake.sql(f"""
        SELECT k, list(partition_value ORDER BY partition_key_index),
               regexp_replace(path, 'ducklake-[^/]*$', '')
        FROM {name} JOIN __ducklake_metadata_l.ducklake_data_file ON ends_with(filename, path)
        JOIN __ducklake_metadata_l.ducklake_file_partition_value USING (data_file_id)
        GROUP BY ALL ORDER BY k""")


def assert_same_places(lake, columns, keys, rows):
    lake.sql("CALL l.set_option('data_inlining_row_limit', 0)")
    for name in ("theirs", "t"):
        lake.sql(f"CREATE TABLE {name} (k INT, {columns})")
        lake.sql(f"ALTER TABLE {name} SET PARTITIONED BY ({keys})")
    lake.sql(
        "INSERT INTO theirs "
        + " UNION ALL ".join(f"SELECT {k}, {row}" for k, row in enumerate(rows))
    )
    lake.table().append(lake.table("theirs").scan().to_arrow())
    expected = places(lake, "theirs")
    assert len(expected) == len(rows)
    assert places(lake, "t") == expected


@pytest.mark.parametrize("kind", VALUES)
def test_values_and_buckets_of_every_type(lake, kind):
    count = len(lake.sql(f"SELECT unnest([{VALUES[kind]}]::{kind}[])"))
    rows = [f"([{VALUES[kind]}]::{kind}[])[{i + 1}]" for i in range(count + 1)]
    assert_same_places(lake, f"c {kind}", "c, bucket(1000003, c)", rows)


@pytest.mark.parametrize(
    "keys",
    [
        "year(a), month(a), day(a), hour(a)",
        "year(a), year(b), hour(c)",
        "year, year(b)",
        "year(b), year",
        'bucket(3, a), bucket(4, b), "x y/"',
    ],
)
def test_folder_names(lake, keys):
    columns = 'a TIMESTAMPTZ, b DATE, c TIME, year INT, "x y/" INT'
    rows = ["'1969-12-31 23:30:00'::TIMESTAMPTZ, '2020-02-29'::DATE, '13:00:00'::TIME, 5, 6"]
    assert_same_places(lake, columns, keys, rows)


def test_no_folders_if_the_lake_wants_none(lake):
    lake.sql("CALL l.set_option('hive_file_pattern', false)")
    assert_same_places(lake, "c INT", "c", ["1", "2"])


def test_either_side_joins_the_files_of_both(lake):
    lake.sql("""CALL l.set_option('data_inlining_row_limit', 0); CREATE TABLE t (d DATE, x DOUBLE);
        ALTER TABLE t SET PARTITIONED BY (month(d), x)""")
    for join in (lambda: lake.sql("CHECKPOINT"), lambda: lake.table().compact()):
        lake.sql("INSERT INTO t VALUES ('2026-01-01', 3)")
        table = lake.table()
        table.append(table.scan(limit=1).to_arrow())
        join()
        assert len(lake.assert_reads().files) == 1


def test_compaction_joins_two_spellings_of_a_value(lake, ours):
    table = ours.create_table("t", {"x": [3.0]}, partition_by="x")
    lake.edit("UPDATE ducklake_file_partition_value SET partition_value = '3'")
    table.append({"x": [3.0]})
    table.compact()
    assert len(table.files) == 1


def test_a_name_that_is_too_long_for_a_folder_is_left_out(lake, ours):
    table = ours.create_table("t", {"s": ["x" * 254], "k": [1]}, partition_by=["s", "k"])
    assert [path.parent.parts[-2:] for path in stored(lake)] == [("t", "k=1")]
    assert table.scan("s LIKE 'x%'").count() == 1


def test_a_key_cannot_be_given_twice(ours):
    with pytest.raises((ValueError, ss.Error), match="twice"):
        ours.create_table("t", {"k": [1]}, partition_by=["k", "K"])
