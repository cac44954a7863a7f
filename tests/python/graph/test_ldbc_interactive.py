"""The 21 read queries of LDBC SNB Interactive, with four sets of parameters each."""

import datetime
import json

import pytest

import skipstone as ss
from support import shared

LDBC = shared("ldbc")
CASES = {case["name"]: case for case in json.loads((LDBC / "interactive.json").read_text())}


@pytest.fixture(scope="module", params=["lazy", "memory"])
def graph(request):
    return ss.Graph.load(LDBC / "graph.json", mode=request.param, context=ss.Context(threads=3))


def comparable(row, unordered):
    for name, value in row.items():
        if isinstance(value, datetime.datetime):
            yield value.isoformat(timespec="milliseconds")
        elif isinstance(value, datetime.date):
            yield value.isoformat()
        else:
            yield sorted(value, key=repr) if name in unordered else value


@pytest.mark.parametrize("name", CASES)
def test_interactive_answer(graph, name):
    case = CASES[name]
    unordered = case.get("unordered", [])
    wanted = [dict(zip(case["columns"], row, strict=True)) for row in case["rows"]]
    for lookup in ["auto", "take", "scan"]:
        result = graph.query(case["cypher"], params=case["params"], lookup=lookup)
        result.validate(full=True)
        assert result.column_names == case["columns"]
        assert [list(comparable(row, unordered)) for row in result.to_pylist()] == [
            list(comparable(row, unordered)) for row in wanted
        ]
    assert graph.explain(case["cypher"], params=case["params"]).steps[-1].description == "return"
