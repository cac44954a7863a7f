"""The 30 queries of ../shared/ldbc, whose answers DuckDB computed."""

import datetime
import json

import pytest

import skipstone as ss
from support import shared

LDBC = shared("ldbc")
QUERIES = {query["name"]: query for query in json.loads((LDBC / "queries.json").read_text())}


@pytest.fixture(scope="module", params=["lazy", "memory", "lazy-wide", "memory-wide"])
def graph(request):
    mode, _, wide = request.param.partition("-")
    context = ss.Context(threads=3)
    return ss.Graph.load(LDBC / "graph.json", mode=mode, wide_ids=bool(wide), context=context)


def as_json(value):
    if isinstance(value, datetime.datetime):
        return value.isoformat(timespec="milliseconds")
    if isinstance(value, datetime.date):
        return value.isoformat()
    return pytest.approx(value, rel=1e-9) if isinstance(value, float) else value


@pytest.mark.parametrize("lookup", ["auto", "take", "scan"])
@pytest.mark.parametrize("name", QUERIES)
def test_answer(graph, name, lookup):
    result = graph.query(QUERIES[name]["cypher"], lookup=lookup)
    result.validate(full=True)
    assert result.column_names == QUERIES[name]["columns"]
    rows = [[as_json(value) for value in row.values()] for row in result.to_pylist()]
    assert rows == QUERIES[name]["rows"]


def test_explain_and_profile_show_the_same_steps(graph):
    for query in QUERIES.values():
        plan, profile = graph.explain(query["cypher"]), graph.profile(query["cypher"])
        assert [s.description for s in plan.steps] == [s.description for s in profile.steps]
        assert {step.rows for step in plan.steps} == {None}
        assert profile.steps[-1].rows == len(profile.result) == len(query["rows"])


def test_every_table_loads_whole(graph):
    declared = json.loads((LDBC / "graph.json").read_text())
    rows = [table["rows"] for table in declared["nodes"] + declared["relationships"]]
    assert [(t.rows, t.null_ends, t.dangling_ends) for t in graph.info()] == [
        (count, 0, 0) for count in rows
    ]


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("q03_in_hop", "start (t:Tag)"),
        ("q12_three_hops_backward", "start (x:TagClass)"),
        ("q13_four_hops", "start (#1:Place)"),
        ("q25_hub", "start (#1:TagClass)"),
        ("q26_like_ic2", "start (#1:Person) by key"),
    ],
)
def test_the_match_starts_at_the_selective_end(graph, name, start):
    assert graph.explain(QUERIES[name]["cypher"]).steps[0].description == start
