"""A value that can fail does so only on the rows that its guards let through."""

import pyarrow as pa
import pytest

import skipstone as ss
from support import write

NODES = pa.table({"id": [0, 1, 2, 3], "n": [0, 1, 2, None]})
LINKS = pa.table({"src": [0, 1, 2, 3], "dst": [1, 2, 1, 0], "w": [4, 4, 2, 0]})


@pytest.fixture(scope="module", params=["lazy", "memory"])
def graph(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guards")
    nodes, links = (
        ss.open(write(folder / f"{i}.parquet", t)) for i, t in enumerate([NODES, LINKS])
    )
    return ss.Graph(
        [ss.Nodes("N", nodes)], [ss.Relationships("r", links, "N", "N")], mode=request.param
    )


# Each divides by a.n, and is true where that is 1.
FALLIBLE = [
    "2 / a.n = 2",
    "any(x IN [2] WHERE x / a.n = 2)",
    "[x IN [2] | x / a.n] = [2]",
    "reduce(s = 2, x IN [a.n] | s / x) = 2",
    "2 / a.n IN [2, a.id + 5]",
    "{k: [2 / a.n]} = {k: [2]}",
    "EXISTS { (a)-[r]->() WHERE r.w / a.n = 4 }",
    "COUNT { (a)-[r]->() WHERE r.w / a.n = 4 } = 1",
    "[(a)-[r]->() | r.w / a.n][0] = 4",
    "[a, a, a][2 / a.n].n = 1 AND 2 / a.n = 2",
]
GUARDS = [
    "a.n <> 0 AND {}",
    "NOT (a.n = 0 OR NOT ({}))",
    "CASE WHEN a.n = 0 THEN false ELSE {} END",
    "coalesce(CASE a.n WHEN 0 THEN false END, {})",
    "all(i IN [1] WHERE a.n + i <> 1 AND {})",
]


@pytest.mark.parametrize("fallible", FALLIBLE)
def test_guards_hold(graph, fallible):
    with pytest.raises(ss.QueryError, match="divided by zero"):
        graph.query(f"MATCH (a) WHERE {fallible} RETURN a.id")
    for guard in GUARDS:
        for shape in ["MATCH (a) WHERE {}", "MATCH (a) WITH a, {} AS passes WHERE passes"]:
            query = shape.format(guard.format(fallible)) + " RETURN a.id AS id"
            assert graph.query(query)["id"].to_pylist() == [1], query


@pytest.mark.parametrize(
    ("match", "ids"),
    [
        ("(a {id: 0})-[r]->(b) WHERE b.n > 1 AND 1 / a.n = 1", []),
        ("(a)-->(b) WHERE a.n * b.n <> 0 AND 2 / a.n = 2", [2]),
        ("(a {id: 0})-->(c), (b) WHERE c.n > 1 AND b.id = 1 / a.n", []),
        ("(a {id: 0})<--()<--(b) WHERE 1 / a.n = 1", []),
        ("(a {id: 0})-[rs*1..2]->(b) WHERE all(r IN rs WHERE 4 / r.w = 1)", [1, 2]),
    ],
)
def test_what_is_no_match_cannot_fail(graph, match, ids):
    assert graph.query(f"MATCH {match} RETURN b.id AS id ORDER BY id")["id"].to_pylist() == ids
