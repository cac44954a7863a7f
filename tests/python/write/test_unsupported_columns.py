"""A column of a type that we lack costs only the calls that need its values."""

import pytest
from our_lake import rows

import skipstone as ss


@pytest.mark.parametrize("kind", ["VARIANT", "HUGEINT"])
def test_reads_and_deletes(lake, kind):
    lake.sql(f"""CREATE TABLE t AS
        SELECT range AS k, range::{kind} AS v, {{'a': range, 'v': range::HUGEINT}} AS s
        FROM range(20); INSERT INTO t VALUES (20, 1, (20, 1))""")
    lake.edit(
        "UPDATE ducklake_column SET column_type = 'new' WHERE column_type IN ('variant', 'int128')"
    )
    table = lake.table()
    assert table.scan().count() == 21
    assert table.scan("s.a >= 19").count() == 2
    table.delete("k < 19")
    assert rows(table, "k", "s.a") == [(19, 19), (20, 20)]
    for scan in (
        {},
        {"columns": ["s"]},
        {"columns": ["s.v"]},
        {"where": "v IS NULL", "columns": []},
    ):
        with pytest.raises(ss.SchemaError, match="is not supported"):
            table.scan(**scan).to_arrow()
    with pytest.raises(ss.SchemaError, match="is not supported"):
        table.take([19])


@pytest.mark.parametrize("kind", ["VARIANT", "HUGEINT", "INTERVAL", "TIMETZ", "STRUCT(a HUGEINT)"])
def test_an_append_may_leave_it_out(lake, kind):
    value = {"INTERVAL": "'1 day'", "TIMETZ": "'01:00:00'", "STRUCT(a HUGEINT)": "ROW(1)"}.get(
        kind, 1
    )
    lake.sql(f"CREATE TABLE t AS SELECT range AS k, ({value})::{kind} AS v FROM range(20)")
    lake.table().append({"k": [20]})
    for _ in range(2):
        assert lake.sql("SELECT k FROM t WHERE v IS NULL") == [(20,)]
        assert lake.sql("SELECT count(*), count(v) FROM t") == [(21, 20)]
        lake.sql("CHECKPOINT")


@pytest.mark.parametrize("rule", ["NOT NULL", "DEFAULT 5"])
def test_an_append_that_needs_it_is_refused(lake, rule):
    lake.sql(f"CREATE TABLE t (k BIGINT, v HUGEINT {rule})")
    with pytest.raises(ss.SchemaError, match="int128"):
        lake.table().append({"k": [1]})
