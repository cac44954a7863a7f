"""Graphs compute on every value that scans do, and within the budget."""

import math
from decimal import Decimal

import pyarrow as pa
import pytest

import skipstone as ss
from support import write

BIG = 2**64 - 1
WIDE = pa.table(
    {
        "id": pa.array([1, BIG, 2**63], pa.uint64()),
        "u": pa.array([BIG, 7, 2**63], pa.uint64()),
        "d": pa.array([Decimal("12.5"), Decimal(10**19), Decimal("-0.5")], pa.decimal128(38, 18)),
        "f": [0.0, -0.0, -1.0],
        "s": [{"x": 1, "y": ["a"]}, None, {"x": 1, "y": ["a"]}],
        "m": pa.array([[("k", 1)], [], None], pa.map_(pa.string(), pa.int64())),
    }
)
LINKS = pa.table({"src": pa.array([1, -1], pa.int8()), "dst": pa.array([BIG, 1], pa.uint64())})


@pytest.fixture(scope="module", params=["lazy", "memory"])
def graph(request, tmp_path_factory):
    nodes = ss.open(write(tmp_path_factory.mktemp("wide") / "nodes.parquet", WIDE))
    links = ss.Relationships("r", LINKS, "N", "N")
    made = ss.Graph([ss.Nodes("N", nodes)], [links], mode=request.param)
    # The key -1 has the bits of the largest, and is not it.
    with pytest.warns(ss.SkipstoneWarning, match="1 with an end that is no node's key"):
        made.info()
    return made


ANSWERS = {
    "WHERE n.d > 12 RETURN n.id ORDER BY n.d DESC": [BIG, 1],
    "WHERE n.d IN [12.5, 50] RETURN n.id": [1],
    "RETURN sum(n.d)": [10**19 + 12],
    "RETURN max(n.d + n.d - 1)": [2 * 10**19 - 1],
    "RETURN n.u ORDER BY n.u": [7, 2**63, BIG],
    "WHERE n.u > 9223372036854775807 RETURN count(DISTINCT n.u)": [2],
    "WHERE n.id = $big RETURN n.u": [7],
    "WHERE n.id = -1 RETURN n.u": [],
    "MATCH (n)-->(m) RETURN m.id": [BIG],
    "RETURN count(DISTINCT n.f)": [2],
    "RETURN count(DISTINCT n.s)": [1],
    "RETURN n.s.y[0] ORDER BY n.id": ["a", "a", None],
    "RETURN n.m.k ORDER BY n.id": [1, None, None],
}


@pytest.mark.parametrize("rest", ANSWERS)
def test_wide_and_nested_values(graph, rest):
    assert graph.query(f"MATCH (n) {rest}", params={"big": BIG})[0].to_pylist() == ANSWERS[rest]


@pytest.mark.parametrize("items", ["n.f AS f", "DISTINCT n.f AS f", "n.f AS f, count(*)"])
def test_a_key_keeps_the_sign_of_zero(graph, items):
    found = graph.query(f"MATCH (n) WHERE n.u = 7 RETURN {items} ORDER BY f")["f"][0].as_py()
    assert math.copysign(1, found) == -1


@pytest.mark.parametrize(
    ("query", "what"),
    [
        ("UNWIND range(1, 2000) AS a UNWIND range(1, 2000) AS b RETURN a, b, count(*)", "groups"),
        ("UNWIND range(1, 2000) AS a UNWIND range(1, 2000) AS b RETURN collect(b)", "groups"),
        ("RETURN size(range(1, 100000000))", "lists"),
        ("WITH range(1, 30000) AS l UNWIND l AS i RETURN i, collect(l)", "groups"),
        ("WITH range(1, 30000) AS l UNWIND l AS i RETURN l, i", "lists"),
        ("WITH range(1, 30000) AS l UNWIND l AS i RETURN sum(size([l, [i]]))", "lists"),
        ("WITH range(1, 30000) AS l RETURN size([i IN l | {all: l, i: i}])", "lists"),
        ("RETURN size([a IN range(1, 2000) | range(1, a)])", "lists"),
        ("RETURN size(reduce(s = 'x', i IN range(1, 60) | s + s))", "lists"),
    ],
)
def test_what_grows_meets_the_budget(query, what):
    context = ss.Context(memory="4MiB", threads=2)
    graph = ss.Graph([ss.Nodes("N", pa.table({"id": [1]}))], context=context)
    with pytest.raises(ss.Error, match=f"too small for the {what}"):
        graph.query(query)
    assert context.peak_memory <= context.memory


def chain(length):
    links = pa.table({"src": range(length), "dst": range(1, length + 1)})
    nodes = ss.Nodes("N", pa.table({"id": range(length + 1)}))
    return ss.Graph([nodes], [ss.Relationships("r", links, "N", "N")])


def test_a_long_path_needs_no_stack():
    graph = chain(50_000)
    assert graph.query("MATCH ({id: 0})-[*]-(b) RETURN count(*)")[0][0].as_py() == 50_000
    query = "MATCH p = shortestPath(({id: 0})-[*]-({id: 50000})) RETURN length(p)"
    assert graph.query(query)[0][0].as_py() == 50_000


def test_when_only_the_ends_matter_each_is_reached_once():
    src, dst = zip(*((a, b) for a in range(30) for b in range(a)), strict=True)
    links = ss.Relationships("r", pa.table({"src": src, "dst": dst}), "N", "N")
    graph = ss.Graph([ss.Nodes("N", pa.table({"id": range(30)}))], [links])
    profile = graph.profile("MATCH ({id: 0})-[*1..9]-(b) RETURN count(DISTINCT b)")
    assert profile.result[0][0].as_py() == profile.steps[1].rows == 30


def test_a_list_parameter_keeps_its_order():
    given = {"rows": [{"id": 2, "tags": ["x"]}, None, {"id": 1, "tags": []}], "map": {"k": 3}}
    query = "UNWIND $rows AS row OPTIONAL MATCH (n {id: row.id}) RETURN n.id + $map.k"
    assert chain(2).query(query, params=given)[0].to_pylist() == [5, None, 4]
