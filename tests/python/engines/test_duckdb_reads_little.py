"""Through DuckDB, a count and a field of a struct read no more than they need."""

import pyarrow as pa
import pytest

from support import cold, connect, write

ROWS = {"s": [{"x": n, "text": "-" * n} if n else None for n in range(8)], "id": range(8)}


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "a.parquet", ROWS, row_group_size=2)


def answer_and_pages(path, query, **options):
    table = cold(path)
    with connect() as connection:
        table.to_duckdb(connection, **options).create_view("t")
        return connection.sql(query).fetchall(), table.context.stats.pages_read


def test_a_count_reads_no_page(path):
    assert answer_and_pages(path, "SELECT count(*) FROM t") == ([(8,)], 0)


def test_a_filtered_count_reads_only_the_filters_column(path):
    answer, pages = answer_and_pages(path, "SELECT count(*) FROM t WHERE id > 4")
    assert answer == [(3,)]
    assert pages <= 2


def test_a_count_of_more_rows_than_a_batch_holds(tmp_path):
    rows = 2**21 + 5
    path = write(tmp_path / "a.parquet", {"id": pa.nulls(rows, pa.int8())}, row_group_size=rows)
    assert answer_and_pages(path, "SELECT count(*) FROM t") == ([(rows,)], 0)


def test_a_field_that_is_named_is_read_alone_and_skips(path):
    columns = ["id", "s.x"]
    assert answer_and_pages(path, 'SELECT sum("s.x") FROM t', columns=columns) == ([(28,)], 4)
    query = 'SELECT id FROM t WHERE "s.x" = 5'
    assert answer_and_pages(path, query, columns=columns) == ([(5,)], 2)


def test_any_name_is_taken_whole(tmp_path):
    names = ["row#0", "*", 'a."b', "ROW#1", "select"]
    path = write(tmp_path / "a.parquet", {name: [n] for n, name in enumerate(names)})
    with connect() as connection:
        relation = cold(path).to_duckdb(connection)
        assert (relation.columns, relation.fetchall()) == (names, [(0, 1, 2, 3, 4)])
