"""DuckDB's inlined rows beside our changes of columns, and the texts that nested ones have."""

import pyarrow as pa
import pytest
from our_lake import NOW, made_by_us, rows

import skipstone as ss
from lake.version_1_1 import inlined_tables

CHANGES = {
    "add": (
        lambda table: table.add_column("c", pa.int64()),
        "(3, 4, 5)",
        [(1, 2, None), (3, 4, 5)],
    ),
    "rename": (lambda table: table.rename_column("a", "c"), "(3, 4)", [(1, 2), (3, 4)]),
    "drop": (lambda table: table.drop_column("a"), "(4)", [(2,), (4,)]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_duckdb_inlines_first_after_our_change(shared_lake, change):
    lake = shared_lake
    alter, inserted, expected = CHANGES[change]
    ours = made_by_us(lake)
    alter(ours.create_table("t", {"a": [1], "b": [2]}))
    lake.sql(f"INSERT INTO t VALUES {inserted}")
    ours.create_table("other", {"x": [1]})
    lake.release()
    assert lake.sql("FROM t ORDER BY rowid") == expected
    lake.assert_reads()


@pytest.mark.parametrize("change", CHANGES)
def test_duckdb_inlines_first_before_our_change(lake, ours, change):
    alter, inserted, expected = CHANGES[change]
    ours.create_table("t", pa.schema({"a": pa.int64(), "b": pa.int64()}))
    lake.sql("INSERT INTO t VALUES (1, 2)")
    alter(ours.table("t"))
    lake.sql(f"INSERT INTO t VALUES {inserted}; ALTER TABLE t RENAME TO u")
    ours.expire(**NOW)
    lake.release()
    assert lake.sql("FROM u ORDER BY rowid") == expected
    lake.assert_reads("u")


@pytest.mark.parametrize("column", ["GEOMETRY", "VARIANT", "TIME_NS[]", "HUGEINT"])
def test_we_alter_beside_any_type(any_lake, column):
    lake = any_lake
    lake.sql(f"CREATE TABLE t (k INT); INSERT INTO t VALUES (1); ALTER TABLE t ADD odd {column}")
    lake.table().add_column("n", pa.int64())
    lake.table().drop_column("odd")
    lake.sql("INSERT INTO t VALUES (2, 3)")
    assert lake.sql("FROM t ORDER BY k") == rows(lake.table(), "k", "n") == [(1, None), (2, 3)]


def test_a_column_may_be_named_like_those_of_inlined_tables(lake):
    lake.sql("CREATE TABLE t (k INT); INSERT INTO t VALUES (1)")
    lake.table().add_column("row_id", pa.int64())
    lake.sql("INSERT INTO t VALUES (2, 3)")
    assert lake.sql("FROM t ORDER BY k") == rows(lake.table(), "k", "row_id") == [(1, None), (2, 3)]


TEXTS = {
    "STRUCT(x INT, y VARCHAR)": [
        "{x: 1, y: a}",
        r"{'x': 1, 'y': 'it\'s'}",
        r"{'x': 1, 'y': 'C:\\dir'}",
        r"{'x': 1, 'y': a\b}",
        r'{"y": "a\"b", "x": 2}',
        "{'x': null, 'y': Null}",
        "{'x': 1, 'y': 'NULL'}",
        " { x : +1.5 , y :  a b  } ",
        "(1, a)",
        "(1)",
        "{}",
        "{y:}",
        "{y: a:b]}",
        r"{y: [a, 'b,\'c']}",
        "{y: a'b,c'd}",
    ],
    "VARCHAR[]": ["[ ]", "[a,]", '["a", "b"]', r"[a\,b\]", r"[\'a, (b, c), d=e]", "['', ' ']"],
    "MAP(VARCHAR, BOOLEAN[])": ["{ }", "{a=[t, F], 'b=' = '[yes]', c=null}"],
    "STRUCT(d DATE, b BLOB)[]": [r"[(2020-1-2, \x00), '{d: epoch}', NULL]"],
}


def with_texts(lake, kind, texts):
    lake.sql(f"CREATE TABLE t (k INT, v {kind})")
    for i, text in enumerate(texts):
        lake.sql(f"INSERT INTO t VALUES ({i}, NULL)")
        lake.edit(f"UPDATE {inlined_tables(lake)[0]} SET v = ? WHERE k = ?", text, i)
    lake.edit("DELETE FROM ducklake_table_column_stats")


@pytest.mark.parametrize("kind", TEXTS)
def test_any_text_that_duckdb_casts(lake, kind):
    with_texts(lake, kind, TEXTS[kind])
    lake.assert_reads()


@pytest.mark.parametrize(
    "text", ["{z: 1}", "{x: 1,}", "(1, a, b)", "{y: 'a}", "{y: (}", "{x: a}", ""]
)
def test_other_text_costs_only_its_column(lake, text):
    with_texts(lake, "STRUCT(x INT, y VARCHAR)", [text])
    table = lake.table()
    assert table.scan("k = 0").count() == 1
    with pytest.raises(ss.SchemaError, match="column v cannot be read"):
        table.scan().to_arrow()
