"""A star among the columns, and what `explain()` calls the evidence about pages."""

import pytest

import skipstone as ss
from support import connect, write


def test_a_star_stands_for_the_default_columns(events, cli):
    table = ss.open(events)
    assert table.scan(columns=["*"]).schema.names == table.schema.names
    rows = table.scan("id = 7", columns=["rowid", "*"]).to_arrow()
    assert rows.schema.names == ["rowid", *table.schema.names]
    assert rows.drop_columns("rowid").to_pylist() == table.take([7]).to_pylist()
    assert table.take([7], columns=["rowid", "*"]).to_pylist() == rows.to_pylist()
    assert table.gather(["rowid", "*"], lookup="scan").take([7]).to_pylist() == rows.to_pylist()
    assert cli("take", events, 7, "-c", "*,rowid").out.startswith("id,bucket,key,text,part,rowid\n")


def test_a_column_that_is_called_star_wins(tmp_path):
    table = ss.open(write(tmp_path / "t.parquet", {"a": [1], "*": [2]}))
    assert table.scan(columns=["*"]).to_arrow().to_pylist() == [{"*": 2}]


def test_a_star_leaves_out_no_column_of_a_later_file(tmp_path):
    write(tmp_path / "0.parquet", {"a": [1]})
    write(tmp_path / "1.parquet", {"a": [2], "late": [3]})
    with pytest.raises(ss.SchemaError, match="late"):
        ss.open(tmp_path).scan(columns=["rowid", "*"]).to_arrow()


@pytest.mark.parametrize(
    "read",
    [
        lambda table, columns: table.to_duckdb(connect(), columns=columns).fetchall(),
        lambda table, columns: table.to_polars(columns=columns).collect().rows(),
    ],
)
def test_nor_does_it_through_another_engine(tmp_path, read):
    write(tmp_path / "0.parquet", {"a": [1], "b": [2]})
    assert read(ss.open(tmp_path), iter(["*", "rowid"])) == [(1, 2, 0)]
    write(tmp_path / "1.parquet", {"a": [3], "b": [4], "late": [5]})
    with pytest.raises(Exception, match='a column "late"'):
        read(ss.open(tmp_path), ["*", "rowid"])
    assert read(ss.open(tmp_path), ["a", "b"]) == [(1, 2), (3, 4)]


@pytest.mark.parametrize(
    "options", [{"columns": ["id"]}, {"where": "id = 2", "columns": []}, {"columns": ["s.x"]}]
)
def test_a_name_in_another_case_is_not_read_as_null(tmp_path, options):
    write(tmp_path / "0.parquet", {"id": [1], "s": [{"x": 1}], "k": [1]})
    write(tmp_path / "1.parquet", {"ID": [2], "s": [{"X": 2}], "k": [2]})
    with pytest.raises(ss.SchemaError, match=r'it has "(ID|s\.X)" where the first file has'):
        ss.open(tmp_path).scan(**options).to_arrow()
    assert ss.open(tmp_path).to_arrow(columns=["k"])["k"].to_pylist() == [1, 2]
    assert ss.open(tmp_path, union_by_name=True).count('"ID" = 2') == 1


def test_a_star_in_a_change_feed(tmp_path):
    table = ss.Lake(tmp_path / "lake.db", create=True).create_table("t", {"a": [1]})
    assert table.changes(0, columns=["*"]).schema.names == table.changes(0).schema.names


@pytest.mark.parametrize(("indexed", "evidence"), [(True, "page index"), (False, "none")])
def test_explain_names_a_page_index_only_if_there_is_one(tmp_path, indexed, evidence):
    path = write(tmp_path / "t.parquet", {"a": range(100)}, write_page_index=indexed)
    last = ss.open(path).scan("a = 5").explain().levels[-1]
    assert (last.unit, last.evidence) == ("pages", evidence)


@pytest.mark.parametrize("limit", [None, 3])
def test_explain_counts_the_bytes_of_sort_keys(events, limit):
    table = ss.open(events)
    ordered = table.scan(columns=["id"], order_by="lower(text), id", limit=limit).explain()
    assert ordered.bytes_to_read == table.scan(columns=["id", "text"]).explain().bytes_to_read
