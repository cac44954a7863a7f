"""The quicker ways to a graph's answers are taken, and give what the plain ones do."""

import collections
import datetime
import random

import pyarrow as pa
import pytest

import skipstone as ss
from support import write

PEOPLE = 3000
KINDS = ["", "a", "a longer word", "a longer work", None]


@pytest.fixture(scope="module")
def tables():
    chance = random.Random(0)
    people = {"id": range(PEOPLE), "kind": chance.choices(KINDS, k=PEOPLE)}
    people["name"] = [f"the person {i}" if i % 7 else None for i in range(PEOPLE)]
    ends = {end: chance.choices(range(PEOPLE), k=20 * PEOPLE) for end in ("src", "dst")}
    return pa.table(people), pa.table(ends)


@pytest.fixture(scope="module", params=["lazy", "memory"])
def graph(request, tables, tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    people, paid = (ss.open(write(folder / f"{i}.parquet", t)) for i, t in enumerate(tables))
    return ss.Graph(
        [ss.Nodes("P", people)], [ss.Relationships("paid", paid, "P", "P")], mode=request.param
    )


def rows(table):
    return list(zip(*table.to_pydict().values(), strict=True))


def test_a_match_starts_at_its_rare_end_and_joins_the_rows_before(graph, tables):
    profile = graph.profile(
        "UNWIND range(0, 3999) AS i OPTIONAL MATCH (a {id: i % 3100}) WITH DISTINCT a, i "
        "MATCH (a)-->(b)-->(c {name: 'the person 5'}) WHERE a.id <> 3 AND i <> b.id "
        "RETURN i, b.id ORDER BY i, b.id"
    )
    assert "join on a" in [step.description for step in profile.steps]
    paid = rows(tables[1])
    payers = collections.Counter(b for b, c in paid if c == 5)
    assert (5, 5) not in paid
    wanted = [
        (i, b) for a, b in paid for i in [a, a + 3100] * payers[b] if i < 4000 and a != 3 and i != b
    ]
    assert wanted
    assert rows(profile.result) == sorted(wanted)


def test_one_search_serves_many_starts(graph):
    profile = graph.profile("MATCH (a {kind: 'a'})-[*1..9]->(b) RETURN count(DISTINCT b)")
    assert rows(profile.result) == [(PEOPLE,)]
    assert [s.rows for s in profile.steps if s.description.startswith("reach")] == [PEOPLE]


def test_collected_keys_are_counted_before_they_are_chosen_as_the_start(graph, tables):
    profile = graph.profile(
        "MATCH (a) WHERE a.id % 2 = 0 WITH collect(a.id) AS even "
        "MATCH (:P {id: 1})-->(b)-->(c) WHERE c.id IN even RETURN count(*)"
    )
    paid = rows(tables[1])
    firsts = collections.Counter(b for a, b in paid if a == 1)
    assert rows(profile.result) == [(sum(firsts[b] for b, c in paid if c % 2 == 0),)]
    assert not any(step.description.startswith("start (c") for step in profile.steps)


@pytest.mark.parametrize("column", ["kind", "name"])
def test_text_is_tested_and_grouped_whether_or_not_it_repeats(graph, tables, column):
    values = tables[0][column].to_pylist()
    counts = collections.Counter(values)
    assert dict(rows(graph.query(f"MATCH (a) RETURN a.{column}, count(*)"))) == counts
    for sought in [[""], ["a", "a longer work"], ["the person 2999", "the person 1", "the"]]:
        hits = sum(counts[text] for text in sought)
        for negation, wanted in [("", hits), ("NOT", PEOPLE - counts[None] - hits)]:
            query = f"MATCH (a) WHERE {negation} a.{column} IN $sought RETURN count(a.{column})"
            assert rows(graph.query(query, params={"sought": sought})) == [(wanted,)]
    found = graph.query(f"MATCH (a) WHERE a.{column} CONTAINS 'r wor' RETURN count(*)")
    assert rows(found) == [(sum("r wor" in text for text in values if text),)]


def test_a_naive_parameter_means_utc_wherever_it_goes():
    day = datetime.datetime(2026, 1, 2)
    times = pa.array([day], pa.timestamp("us", "UTC"))
    graph = ss.Graph([ss.Nodes("N", pa.table({"id": [1], "at": times}))], [])
    params = {"day": day, "windows": [{"start": day}]}
    for test in ["n.at > $day - duration('PT1S')", "any(w IN $windows WHERE n.at = w.start)"]:
        assert len(graph.query(f"MATCH (n) WHERE {test} RETURN n.id", params=params)) == 1
    with pytest.warns(ss.SkipstoneWarning, match="durations have no order"):
        assert rows(graph.query("RETURN duration('P1D') < duration('P2D')")) == [(None,)]


def test_case_does_not_copy_a_list_for_each_row_that_shares_it(graph):
    """The copies would be more items than one array can hold."""
    found = graph.query(
        "UNWIND [2, 3] AS n WITH range(1, 1000000 * n) AS l UNWIND range(1, 1000) AS i "
        "RETURN sum(size(CASE WHEN i > 1 THEN l ELSE [1] END))"
    )
    assert rows(found) == [(999 * 5_000_000 + 2,)]
