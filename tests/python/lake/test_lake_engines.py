"""A lake's tables in DuckDB and Polars: deletes, inlined rows, added columns and meta columns."""

import polars as pl
import pytest

import skipstone as ss
import support
from duck_lake import META

COLUMNS = [*META, "id", "f", "tag"]


@pytest.fixture
def table(lake):
    lake.sql("CREATE TABLE t (id BIGINT, f DOUBLE)")
    for start in range(0, 5000, 1000):
        lake.sql(f"INSERT INTO t SELECT range, range / 10 FROM range({start}, {start + 1000})")
    lake.sql("DELETE FROM t WHERE id % 7 = 0; UPDATE t SET f = 'nan' WHERE id BETWEEN 20 AND 69")
    lake.sql("ALTER TABLE t ADD COLUMN tag VARCHAR DEFAULT 'old'")
    lake.sql("INSERT INTO t VALUES (5000, NULL, 'new')")
    lake.copy("expected", f"SELECT {', '.join(COLUMNS)} FROM t")
    lake.table().create_index("rowid")
    return lake.table()


@pytest.mark.parametrize(
    ("where", "most_files"),
    [
        ("id BETWEEN 1995 AND 1999", 1),
        ("f > 499", 2),
        ("rowid = 2500", 2),
        ("snapshot_id = 4", 2),
        ("tag = 'new'", 6),
        ("f IS NULL OR id % 1000 = 1", 6),
    ],
)
@pytest.mark.parametrize("host", ["duckdb", "polars"])
def test_filters(lake, table, host, where, most_files):
    if host == "duckdb":
        with support.connect() as connection:
            rows = table.to_duckdb(connection, columns=COLUMNS).filter(where).to_arrow_table()
    else:
        rows = table.to_polars(columns=COLUMNS).filter(pl.sql_expr(where)).collect().to_arrow()
    assert len(rows) > 0
    lake.assert_same(rows, f"FROM memory.expected WHERE {where}")
    assert table.context.stats.data_files_opened <= most_files


def test_the_handles_writes_do_not_move_them(table):
    rows = table.scan().count()
    with support.connect() as connection:
        relation, frame = table.to_duckdb(connection), table.to_polars()
        table.delete("id < 3000")
        table.drop_column("f")
        assert relation.to_arrow_table().shape == frame.collect().shape == (rows, 3)


def test_intervals(lake):
    lake.sql("CREATE TABLE t AS SELECT INTERVAL 3 DAY AS span FROM range(100)")
    with support.connect() as connection:
        assert len(lake.table().to_duckdb(connection).filter("span > INTERVAL 2 DAY")) == 100
    with pytest.raises(ss.SchemaError, match=r'Polars has no type for .* column "span"'):
        lake.table().to_polars()
