"""Nodes that are the distinct values of another table's columns."""

import json

import pyarrow as pa
import pytest

import skipstone as ss
from support import write

PAID = pa.table(
    {"payer": ["a", "b", "a", None], "payee": ["b", "c", "d", "e"], "amount": [1, 2, 3, 4]}
)
pytestmark = pytest.mark.filterwarnings("ignore:.* match nothing")


def accounts(source, distinct=("payer", "payee"), **options):
    nodes = ss.Nodes("Account", source, key="iban", distinct=distinct)
    paid = ss.Relationships("paid", source, "Account", "Account", src="payer", dst="payee")
    return ss.Graph([nodes], [paid], **options)


def column(graph, query):
    return sorted(graph.query(query)[0].to_pylist(), key=repr)


@pytest.mark.parametrize("kind", ["arrow", "coded", "lazy", "memory", "saved"])
def test_each_value_but_null_is_one_node(tmp_path, kind):
    source = ss.open(write(tmp_path / "paid/0.parquet", PAID))
    if kind in ("arrow", "coded"):
        coded = PAID.set_column(0, "payer", PAID["payer"].dictionary_encode())
        source = coded if kind == "coded" else PAID
    if kind == "saved":
        accounts(source).save_index()
    graph = accounts(source, mode="memory" if kind == "memory" else "lazy")
    assert column(graph, "MATCH (n) RETURN n.iban") == list("abcde")
    assert column(graph, "MATCH (n) WHERE n.iban > 'c' RETURN n.iban") == list("de")
    assert column(graph, "MATCH (n) WHERE false RETURN n.iban") == []
    assert column(graph, "MATCH ({iban: 'a'})-[*]->(n) RETURN n.iban") == list("bcd")
    assert column(graph, "MATCH ()-[p]->(n) WHERE n.iban <> 'b' RETURN p.amount") == [2, 3]
    assert column(graph, "MATCH (n {iban: 'e'}) RETURN n") == [{"_label": "Account", "iban": "e"}]
    assert graph.info()[0].rows_saved == (5 if kind == "saved" else 0)


def test_a_saved_index_gains_the_values_of_appended_files(tmp_path):
    write(tmp_path / "paid/0.parquet", PAID.slice(0, 2))
    accounts(ss.open(tmp_path / "paid")).save_index()
    write(tmp_path / "paid/1.parquet", PAID.slice(2))
    graph = accounts(ss.open(tmp_path / "paid"))
    assert column(graph, "MATCH (a)-->(b) RETURN a.iban + b.iban") == ["ab", "ad", "bc"]
    assert [(table.rows, table.rows_saved) for table in graph.info()] == [(5, 3), (4, 2)]


@pytest.mark.parametrize(
    ("distinct", "expected"), [("payer", "ab"), (["payee"], "cde"), ([], None), ([1], None)]
)
def test_in_a_file(tmp_path, distinct, expected):
    write(tmp_path / "paid.parquet", PAID)
    nodes = {"label": "A", "path": "paid.parquet", "where": "amount > 1", "key": "id"}
    file = tmp_path / "graph.json"
    file.write_text(json.dumps({"nodes": [{**nodes, "distinct": distinct}]}))
    if expected is None:
        with pytest.raises(ss.ArgumentError, match="must be a column's name, or a list"):
            ss.Graph.load(file)
    else:
        assert column(ss.Graph.load(file), "MATCH (n) RETURN n.id") == list(expected)


@pytest.mark.parametrize(
    ("distinct", "message"),
    [("payor", 'did you mean "payer"'), (["payer", "amount"], "have different types")],
)
def test_bad_columns(distinct, message):
    with pytest.raises(ss.Error, match=message):
        accounts(PAID, distinct)
