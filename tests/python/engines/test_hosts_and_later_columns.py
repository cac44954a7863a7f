"""A query for all columns does not silently leave out one that only later files have."""

import duckdb
import polars as pl
import pytest

import skipstone as ss
from support import connect, write


@pytest.fixture
def table(tmp_path):
    write(tmp_path / "a.parquet", {"id": [1], "n": [5]})
    write(tmp_path / "b.parquet", {"id": [2], "n": [6], "late": [7]})
    return ss.open(tmp_path)


def test_duckdb(table):
    with connect() as connection:
        table.to_duckdb(connection).create_view("t")
        table.to_duckdb(connection, columns=["id", "n"]).create_view("chosen")
        for query in ("FROM t", "FROM t WHERE n > 0"):
            with pytest.raises(duckdb.Error, match="union_by_name"):
                connection.sql(query).fetchall()
        assert connection.sql("SELECT n FROM t").fetchall() == [(5,), (6,)]
        assert connection.sql("FROM chosen WHERE n > 5").fetchall() == [(2, 6)]


def test_polars(table):
    with pytest.raises((ss.SchemaError, pl.exceptions.ComputeError), match="union_by_name"):
        table.to_polars().collect()
    assert table.to_polars().select("n").collect().rows() == [(5,), (6,)]
    assert table.to_polars(columns=["id", "n"]).collect().rows() == [(1, 5), (2, 6)]
