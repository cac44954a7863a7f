"""What Cypher means where SQL means something else, and what is refused."""

import datetime
import math
import re
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest

import skipstone as ss
from support import write

NODES = pa.table(
    {
        "id": pa.array([1, 2, 3, 4], pa.int16()),
        "n": pa.array([1, 2, None, 2**53 + 1]),
        "f": pa.array([0.5, math.nan, None, math.inf], pa.float32()),
        "m": pa.array([Decimal("10.10"), Decimal("-0.25"), None, 3], pa.decimal128(9, 2)),
        "s": pa.array(["50%", "it's", None, "5_!"]).dictionary_encode(),
        "b": [True, False, None, True],
        "d": [datetime.date(2020, 1, day) for day in (1, 2, 3, 4)],
        "t": pa.array([0, 1, None, 1000], pa.timestamp("ms")),
        "z": pa.array([0, 1, None, 3600], pa.timestamp("ms", "Europe/Oslo")),
        "u": pa.array([uuid.UUID(int=i).bytes for i in (1, 1, 2, 2)], pa.uuid()),
        "l": [[1], [], None, [2, None]],
        'odd "name"': [1, 2, 3, 4],
    }
)
EDGES = pa.table({"src": [1, 1, 2, 3], "dst": [2, 2, 3, 3], "w": [7, 8, 7, None]})


@pytest.fixture(scope="module", params=["lazy", "memory"])
def graph(request, tmp_path_factory):
    file = write(tmp_path_factory.mktemp("nodes") / "nodes.parquet", NODES, row_group_size=2)
    return ss.Graph(
        [ss.Nodes("N", ss.open(file)), ss.Nodes("Other", pa.table({"id": ["x"]}))],
        [ss.Relationships("r", EDGES, "N", "N")],
        mode=request.param,
    )


def rows(graph, query, **params):
    result = graph.query(query, params=params)
    result.validate(full=True)
    return [tuple(row.values()) for row in result.to_pylist()]


# For each of the four nodes: true, false or null.
TRUTHS = {
    "a.f > 0": "TF-T",
    "a.f >= 0.5": "TF-T",
    "0 < a.f": "TF-T",
    "a.f < 1": "TF-F",
    "a.f <> 0.5": "FT-T",
    "a.f = a.f": "TF-T",
    "a.f = 0.0 / 0": "FF-F",
    "a.f IN [0.5, 0.0 / 0]": "TF-F",
    "a.n = 9007199254740992.0": "FF-F",
    "a.n > 9007199254740992.0": "FF-T",
    "a.n < 1.5": "TF-F",
    "a.n IN [1.0, 2.5]": "TF-F",
    "a.n IN [1, null]": "T---",
    "a.n IN []": "FFFF",
    "a.n IN [a.id, 9]": "TT-F",
    "a.n IN $list": "-T--",
    "a.n = null": "----",
    "1 < a.n <= 2": "FT-F",
    "a.m = 10.1": "TF-F",
    "a.m >= 3": "TF-T",
    "a.m + 1 < a.n": "FT-T",
    "a.s ENDS WITH '%'": "TF-F",
    "a.s STARTS WITH '5_'": "FF-T",
    "a.s CONTAINS '!'": "FF-T",
    'a.s CONTAINS "\'"': "FT-F",
    "a.s CONTAINS ''": "TT-T",
    "a.b": "TF-T",
    "a.b XOR a.id > 2": "TF-F",
    "a.b OR a.id = 3": "TFTT",
    "a.b AND a.id <> 3": "TFFT",
    "a.d > date('2020-01-02')": "FFTT",
    "a.t < localdatetime('1970-01-01T00:00:00.0005')": "TF-F",
    "a.t = localdatetime('1970-01-01T00:00:01')": "FF-T",
    "a.z = datetime('1970-01-01T01:00:00+01:00')": "TF-F",
    "a.u = $uuid": "FFTT",
    "a.l IS NULL": "FFTF",
    "a.l = [1]": "TF-F",
    "a.l < [2, 1]": "TT--",
    "1 IN a.l": "TF--",
    "any(x IN a.l WHERE x > 1)": "FF-T",
    "all(x IN a.l WHERE x > 1)": "FT--",
    "a.s =~ '5.*'": "TF-T",
    "a.z > $naive": "FF-T",
    "a.d + duration('P1D') = date('2020-01-03')": "FTFF",
    "NOT (a)-[{w: 8}]-()": "FFTT",
    "a.id IN [2, 4, 4, 99999]": "FTFT",
    "a.id = 2.0": "FTFF",
    'a.`odd "name"` = 3': "FFTF",
}
MISMATCHES = {
    "a.n = '1'": "FF-F",
    "a.id <> '1'": "TTTT",
    "a.n < '9'": "----",
    "a.d = '2020-01-01'": "FFFF",
    "a.d < localdatetime('2030-01-01')": "----",
    "a.b = 1": "FF-F",
    "a.n CONTAINS '1'": "----",
    "a.n IN ['1', 2]": "FT-F",
}


def check_truths(graph, condition, truths):
    """As a filter it is lowered if it can be, and as a column it is not."""
    params = {"list": [2, None], "uuid": uuid.UUID(int=2)}
    params["naive"] = datetime.datetime(1970, 1, 1, 0, 0, 1)
    column = rows(graph, f"MATCH (a:N) RETURN {condition} ORDER BY a.id", **params)
    assert "".join({True: "T", False: "F", None: "-"}[value] for (value,) in column) == truths
    for test, letter in [(condition, "T"), (f"NOT ({condition})", "F")]:
        kept = rows(graph, f"MATCH (a:N) WHERE {test} RETURN a.id ORDER BY a.id", **params)
        assert kept == [(i + 1,) for i, truth in enumerate(truths) if truth == letter]


@pytest.mark.parametrize("condition", TRUTHS)
def test_condition(graph, condition):
    check_truths(graph, condition, TRUTHS[condition])


@pytest.mark.parametrize("condition", MISMATCHES)
def test_values_of_different_kinds_are_unequal_with_a_warning(graph, condition):
    with pytest.warns(ss.SkipstoneWarning, match="never equal"):
        check_truths(graph, condition, MISMATCHES[condition])


ANSWERS = {
    "RETURN 7 / 2, -7 % 2, 7 / 2.0, 'a' + 'b', coalesce(null, 1), -9223372036854775808": [
        (3, -1, 3.5, "ab", 1, -(2**63))
    ],
    "MATCH (a:N {id: 9}) RETURN count(*), sum(a.n), avg(a.n), min(a.s)": [(0, 0, None, None)],
    "MATCH (a:N {id: 9}) RETURN a.s, count(*)": [],
    "MATCH (a:N) RETURN sum(a.m), avg(a.id), max(a.d), min(a.b)": [
        (Decimal("12.85"), 2.5, datetime.date(2020, 1, 4), False)
    ],
    "MATCH (a:N) RETURN a.id ORDER BY a.f": [(1,), (4,), (2,), (3,)],
    "MATCH (a:N) RETURN a.id ORDER BY a.f DESC SKIP 1 LIMIT 2": [(2,), (4,)],
    "MATCH (a:N) RETURN a.id ORDER BY a.id LIMIT 0": [],
    "MATCH (a:N) RETURN -a.id AS a ORDER BY a LIMIT 1": [(-4,)],
    "MATCH (a:N) RETURN a.u, count(*) ORDER BY a.u": [(uuid.UUID(int=1), 2), (uuid.UUID(int=2), 2)],
    "MATCH (a:N) RETURN 1, count(*)": [(1, 4)],
    "MATCH (a:N) RETURN DISTINCT 1": [(1,)],
    "MATCH (a:N) WHERE false RETURN a.id": [],
    "MATCH (a:N {id: 4}) RETURN a.l, coalesce(a.f, 1) > 9": [([2, None], True)],
    "MATCH (a)-[e {w: 8}]->(b) RETURN e, b.id": [({"_type": "r", "src": 1, "dst": 2, "w": 8}, 2)],
    "MATCH (o:Other) RETURN o, count(*)": [({"_label": "Other", "id": "x"}, 1)],
    "MATCH (a:N), (b:N), (:Other) WHERE a <> b RETURN count(*)": [(12,)],
    # Parallel edges are two, and a loop is one even without a direction.
    "MATCH ({id: 1})-->(b) RETURN b.id": [(2,), (2,)],
    "MATCH (a)--(a) RETURN a.id": [(3,)],
    "MATCH ({id: 1})-[*2]-(b) RETURN b.id ORDER BY b.id": [(1,), (1,), (3,), (3,)],
    "MATCH (:N {id: 1})-[*0..9 {w: 7}]->(b) RETURN b.id ORDER BY b.id": [(1,), (2,), (3,)],
    # No relationship is used twice within one MATCH, but one may be in the next.
    "MATCH ()-[e]->(), ()-[f]->() RETURN count(*)": [(12,)],
    "MATCH ()-[e]->() MATCH ()-[f]->() RETURN count(*)": [(16,)],
    "MATCH ()-[e {w: 8}]->() WITH e MATCH (a)-[e]-() RETURN a.id ORDER BY a.id": [(1,), (2,)],
    "MATCH ()-[e {w: 8}]-() RETURN DISTINCT startNode(e).id, endNode(e).n, type(e)": [(1, 2, "r")],
    "MATCH (a) RETURN labels(a) AS l, count(a.s) ORDER BY l": [(["N"], 3), (["Other"], 0)],
    "MATCH (a:N) WITH a ORDER BY a.id DESC LIMIT 3 RETURN collect(a.n)": [([2**53 + 1, 2],)],
    "MATCH (a:N) WITH a.b AS b, count(*) AS c WHERE c > 1 RETURN *": [(True, 2)],
    "MATCH (a:N) OPTIONAL MATCH (a)-[e {w: 8}]->() RETURN count(a), count(e)": [(4, 1)],
    "MATCH (a:N {id: 4}) OPTIONAL MATCH p = (a)-->(b) RETURN b, p, b.id": [(None, None, None)],
    "MATCH (a:N {id: 1}) RETURN a {.id, l: a.l + 2}": [({"id": 1, "l": [1, 2]},)],
    "MATCH (a:N) WHERE a.id < 3 RETURN CASE a.id WHEN 1 THEN a.n ELSE 0.5 END": [(1.0,), (0.5,)],
    "MATCH (a:N) RETURN stDev(a.id) ^ 2 > 1.66, percentileDisc(a.id, 0.5)": [(True, 2)],
    "UNWIND [0, 1, 2] AS x RETURN CASE WHEN x = 2 THEN [7] WHEN x <> 0 THEN [i IN [4] | i / x] "
    "ELSE [reduce(t = 0, i IN [6] | i / (x - 1))] END": [([-6],), ([4],), ([7],)],
    "MATCH (a:N) RETURN a.id AS x UNION RETURN 4 AS x": [(1,), (2,), (3,), (4,)],
    "RETURN 4 AS x UNION ALL MATCH (a:N {id: 4}) RETURN a.id AS x": [(4,), (4,)],
    "UNWIND [3, 9, 1] AS k MATCH (a:N {id: k}) RETURN a.d.day": [(3,), (1,)],
    "WITH [2, 2, 9] AS ks UNWIND [0, 1] AS i MATCH (a:N) WHERE a.id IN ks + i RETURN count(*)": [
        (3,)
    ],
    "MATCH p = shortestPath((:N {id: 1})-[*]-(:N {id: 3})) "
    "WHERE all(r IN relationships(p) WHERE r.w = 7) RETURN [r IN relationships(p) | r.w]": [
        ([7, 7],)
    ],
}


@pytest.mark.parametrize("query", ANSWERS)
def test_answer(graph, query):
    assert rows(graph, query) == ANSWERS[query]


def test_a_hop_that_no_table_can_make_warns_and_matches_nothing(graph):
    with pytest.warns(ss.SkipstoneWarning, match='matches nothing: .* lead from "N" to "N"'):
        assert rows(graph, "MATCH (a:N)-[:r]->(:Other) RETURN count(*)") == [(0,)]


def test_properties_keep_their_types_whatever_the_plan(graph):
    names = ["id", "n", "f", "m", "s", "b", "d", "t", "z", "u"]
    types = [pa.string() if name == "s" else NODES[name].type for name in names]
    for shape in ["a.{}", "DISTINCT a.{}", "max(a.{})"]:
        results = [graph.query(f"MATCH (a:N) RETURN {shape.format(name)}") for name in names]
        assert [result.schema.types[0] for result in results] == types


# The caret marks the position that the error must give.
REFUSALS = {
    "^CALL db.labels()": "CALL is not supported",
    "MATCH (a:N) WITH ^a.n RETURN 1": "in WITH, this needs a name",
    "MATCH (a:N), (b:N) WITH a RETURN ^b": 'no variable "b"',
    "RETURN 1 AS a UNION ^RETURN 2 AS b": "must return the same names",
    "RETURN ^[1, 'a']": "mixing an integer with a string in one column or list is not supported",
    "MATCH p = ^shortestPath((a)-[*2..]-(b)) RETURN p": "whose least length is 0 or 1",
    "MATCH p = shortestPath((a)-[*]-(b)) WHERE length(p) ^> 1 RETURN p": "on a shortest path",
    "MATCH (a:N) WHERE EXISTS { MATCH (a)-->(b) ^RETURN count(*) } RETURN a": "inside a subquery",
    "MATCH (a)-->^{1,2}(b) RETURN a": "a quantified pattern is not supported",
    "MATCH (a:N) ^DETACH DELETE a": "read-only, so DETACH DELETE is not supported",
    "^create (a:N)": "read-only, so CREATE is not supported",
    "MATCH ^(a:n) RETURN a": 'there is no label "n"; the labels are "N", "Other"',
    "MATCH (a)-[e]-(b)^-[e]-(c) RETURN a": "cannot use a relationship twice",
    "MATCH (a:N) WHERE (a)-->^(b) RETURN a": 'cannot name the new variable "b"',
    "MATCH (a:N) WHERE ^a.n RETURN a": "expected a boolean",
    "MATCH (a:N) WHERE ^b.n = 1 MATCH (b:N) RETURN a": 'no variable "b"',
    "MATCH (a:N) WHERE ^count(*) > 1 RETURN a": "an aggregate belongs in RETURN",
    "MATCH (a:N) RETURN a.b, count(*) ORDER BY ^max(a.n)": "make it an item too",
    "^RETURN *": "RETURN * needs a variable",
    "MATCH (a:N) RETURN ^colect(a)": 'there is no function "colect"; did you mean "collect"',
    "MATCH (a:N) RETURN 'é', a.^N": 'did you mean "n"',
    "MATCH (a:N) RETURN ^a.n + count(*)": "must also be returned on its own",
    "MATCH (a:N) RETURN DISTINCT a.s ORDER BY ^a.n": "must also be returned on its own",
    "MATCH (a:N) RETURN DISTINCT ^properties(a)": "comparing maps that may differ in their keys",
    "MATCH (a:N) RETURN ^sum(a.s)": "sum() cannot take",
    "MATCH (a:N) RETURN 1 AS x, ^2 AS x": 'two columns are called "x"',
    "RETURN 1 LIMIT ^-1": "LIMIT takes a constant whole number",
    "RETURN ^$nothing": "parameter $nothing has no value",
    "RETURN ^date('2020-02-30')": "2020-02-30",
    "RETURN ^9223372036854775808": "out of range",
    "RETURN 1 ^/ 0": "divided by zero",
    "RETURN ^'open": "not closed",
    "MATCH (a:N^": 'expected ")", but the query ends',
}


@pytest.mark.parametrize("marked", REFUSALS)
def test_refusal(graph, marked):
    where = rf"\(at position {marked.index('^') + 1} of the query\)"
    with pytest.raises(ss.QueryError, match=f"{re.escape(REFUSALS[marked])}.*{where}"):
        graph.query(marked.replace("^", ""))


@pytest.mark.parametrize("item", ["a.n * a.n", "sum(a.n * 1000 + 9000000000000000000 / a.n)"])
def test_overflow_is_an_error(graph, item):
    with pytest.raises(ss.QueryError, match=r"does not fit (in )?64 bits"):
        graph.query(f"MATCH (a:N) RETURN {item}")
