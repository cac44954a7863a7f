"""The command line's -p takes the type of what it meets."""

import datetime as dt
import json
from decimal import Decimal

import pytest

import skipstone as ss
from support import write

NOON = dt.datetime(2026, 3, 1, 12, tzinfo=dt.UTC)


@pytest.fixture
def declared(tmp_path):
    columns = {
        "id": [7, 8],
        "code": ["007", "7"],
        "open": [True, False],
        "price": [Decimal("0.10"), Decimal("0.20")],
        "day": [dt.date(2026, 3, 1), dt.date(2026, 3, 2)],
        "at": [NOON, NOON + dt.timedelta(hours=1)],
    }
    write(tmp_path / "n.parquet", columns)
    nodes = [{"label": "N", "path": "n.parquet", "key": "id"}]
    (tmp_path / "graph.json").write_text(json.dumps({"nodes": nodes}))
    return tmp_path / "graph.json"


@pytest.mark.parametrize(
    ("match", "text"),
    [
        ("(n {id: $p})", "7"),
        ("(n) WHERE n.id IN [$p, 9]", "7"),
        ("(n) WHERE $p > n.id", "7.5"),
        ("(n) WHERE n.id + $p = 9", "2"),
        ("(n {code: $p})", "007"),
        ("(n) WHERE n.code <> $p AND n.id = $p", "7"),
        ("(n {open: $p})", "true"),
        ("(n {price: $p})", "0.1"),
        ("(n) WHERE n.day < $p", "2026-03-02"),
        ("(n {at: $p})", "2026-03-01T12:00:00"),
        ("(n {at: $p})", "2026-03-01 13:00:00+01:00"),
        ("(n) WHERE n.day = date($p)", "2026-03-01"),
        ("(n) WITH n ORDER BY n.id LIMIT $p", "1"),
    ],
)
def test_it_finds_the_first_node(cli, declared, match, text):
    query = f"MATCH {match} RETURN n.id"
    found = cli("graph", declared, query, "-p", f"p={text}", "--format", "csv")
    assert (found.out, found.err) == ("n.id\n7\n", "")


def test_text_of_another_type_is_an_error_and_json_keeps_its_type(cli, declared):
    query = "MATCH (n {id: $p}) RETURN n.id"
    assert "'seven' cannot be read as" in cli("graph", declared, query, "-p", "p=seven").err
    assert "never equal" in cli("graph", declared, query, "-j", 'p="7"').err


@pytest.mark.parametrize("mode", ["lazy", "memory"])
def test_a_naive_datetime_means_utc(declared, mode):
    graph = ss.Graph.load(declared, mode=mode)
    for test in ("n.at = $p", "n.at <= $p", "n.at IN [$p]"):
        query = f"MATCH (n) WHERE {test} RETURN n.id"
        assert graph.query(query, params={"p": NOON.replace(tzinfo=None)})[0].to_pylist() == [7]
