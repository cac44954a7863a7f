"""Seeded random graphs and patterns, against the joins that mean the same in DuckDB."""

import itertools
import random

import pyarrow as pa
import pytest

import skipstone as ss
from support import connect, write

pytestmark = pytest.mark.filterwarnings("ignore:.*match nothing:skipstone.SkipstoneWarning")

# A has integer keys and B string keys.
TYPES = {"aa": ("A", "A"), "ab": ("A", "B"), "bb": ("B", "B")}
WORDS = ["", "a", "ab", "a%", "b_", "é", None]
# In Cypher, and in SQL if that differs.
NODE_TESTS = [
    ("{0}.n > 2", None),
    ("{0}.n + 1 <= 4", None),
    ("NOT {0}.n IN [1, 3]", "NOT {0}.n IN (1, 3)"),
    ("({0}.n <> 2 OR {0}.s IS NULL)", None),
    ("NOT {0}.s STARTS WITH 'a'", "NOT starts_with({0}.s, 'a')"),
    ("{0}.s CONTAINS '%'", "contains({0}.s, '%')"),
    ("coalesce({0}.s, 'z') >= 'ab'", None),
]
# In both languages. Aggregates of doubles would depend on the order of the sum.
RETURNS = [
    "{0}.id AS a, {1}.s AS b",
    "DISTINCT {0}.s AS a, {1}.n AS b",
    "DISTINCT {0}.id AS a, {0}.s AS b, {1}.n * 2 AS c",
    "count(*) AS a, count({1}.s) AS b, min({0}.s) AS c",
    "{0}.s AS a, count(DISTINCT {1}.id) AS b, coalesce(sum({1}.n), 0) AS c",
    "{0}.id AS a, {0}.n AS b, count(DISTINCT {1}.s) AS c, max({1}.n) AS d",
    "{1}.n AS a, coalesce(sum(DISTINCT {0}.n), 0) + count(*) AS b",
]


def random_tables(chance, nodes, edges):
    keys = {
        "A": chance.sample(range(-nodes, 10**12), nodes),
        "B": [f"k{i}" for i in chance.sample(range(10 * nodes), nodes)],
    }
    numbers = [*range(6), None]
    tables = {
        label: pa.table(
            {
                "id": ids,
                "n": pa.array(chance.choices(numbers, k=nodes), pa.int32()),
                "s": pa.array(chance.choices(WORDS, k=nodes), pa.string()),
            }
        )
        for label, ids in keys.items()
    }
    # So few nodes give parallel edges and self loops. Some ends are null, and some dangle.
    ends = {"A": [*keys["A"], None, -(10**9)], "B": [*keys["B"], None, "nobody"]}
    for name, (left, right) in TYPES.items():
        tables[name] = pa.table(
            {
                "src": chance.choices(ends[left], k=edges),
                "dst": chance.choices(ends[right], k=edges),
                "w": pa.array(chance.choices([0, 1, None], k=edges), pa.int64()),
                "number": range(edges),
            }
        )
    return tables


def oracle_of(tables):
    """Each type becomes a view of (left, right, w, number) for each direction."""
    oracle = connect()
    for name, table in tables.items():
        oracle.register("given", table)
        oracle.execute(f"CREATE TABLE {name} AS FROM given")
    for name, (left, right) in TYPES.items():
        whole = (
            f"FROM {name} WHERE src IN (SELECT id FROM {left}) AND dst IN (SELECT id FROM {right})"
        )
        forward, backward = (
            f"SELECT {e}, w, number {whole}" for e in ("src l, dst r", "dst l, src r")
        )
        oracle.execute(f"CREATE TABLE {name}_out AS {forward}")
        oracle.execute(f"CREATE TABLE {name}_in AS {backward}")
        if left == right:
            oracle.execute(
                f"CREATE TABLE {name}_both AS {forward} UNION ALL {backward} AND src <> dst"
            )
    return oracle


def paths_sql(view, least, most, label, only):
    """The paths as (l, r, used), where `used` lists their relationships."""
    parts = [f"SELECT id l, id r, []::BIGINT[] used FROM {label}"] if least == 0 else []
    for length in range(max(least, 1), most + 1):
        hops = [f"h{i}" for i in range(length)]
        tests = [f"{a}.r = {b}.l" for a, b in itertools.pairwise(hops)]
        tests += [f"{a}.number <> {b}.number" for a, b in itertools.combinations(hops, 2)]
        tests += [f"{hop}.w = 1" for hop in hops if only]
        parts.append(
            f"SELECT h0.l, {hops[-1]}.r, [{', '.join(f'{hop}.number' for hop in hops)}] used "
            f"FROM {', '.join(f'{view} {hop}' for hop in hops)} "
            f"WHERE {' AND '.join(tests) or 'true'}"
        )
    return f"({' UNION ALL '.join(parts)})"


def random_query(chance, most_hops):
    labels = {"v0": chance.choice("AB")}
    patterns, sources, joins, tests, used = [f"(v0:{labels['v0']})"], [], [], [], []
    for number in range(chance.randint(1, most_hops)):
        left, edge = chance.choice(list(labels)), f"e{number}"
        name = chance.choice([t for t, ends in TYPES.items() if labels[left] in ends])
        loops = name != "ab"
        way = (
            chance.choice(["out", "in", "both"])
            if loops
            else "out"
            if labels[left] == "A"
            else "in"
        )
        label = TYPES[name][way == "out"]
        known = [v for v in labels if labels[v] == label]
        right = chance.choice(known) if known and chance.random() < 0.25 else f"v{number + 1}"
        labels[right] = label
        only = chance.random() < 0.25
        least, most, length = 1, 1, ""
        if loops and chance.random() < 0.3:
            least, most = chance.choice([(0, 1), (1, 2), (2, 2), (0, 2)])
            length = f"*{least}..{most}"
        # Between two labels there is only one way to go, so the arrow may be left out.
        shown = way if loops else chance.choice([way, "both"])
        patterns.append(
            f"({left}){'<' * (shown == 'in')}-[:{name}{length}{' {w: 1}' * only}]-"
            f"{'>' * (shown == 'out')}({right}:{label})"
        )
        sources.append(f"{paths_sql(f'{name}_{way}', least, most, label, only)} {edge}")
        joins += [f"{edge}.l = {left}.id", f"{edge}.r = {right}.id"]
        joins += [f"NOT list_has_any({edge}.used, {e}.used)" for e, t in used if t == name]
        used.append((edge, name))
    for variable in labels:
        if chance.random() < 0.35:
            cypher, sql = chance.choice(NODE_TESTS)
            tests.append((cypher.format(variable), (sql or cypher).format(variable)))
    if chance.random() < 0.3:
        tests.append(("{}.n <= {}.n".format(*chance.choices(list(labels), k=2)),) * 2)

    items = chance.choice(RETURNS).format(*chance.choices(list(labels), k=2))
    order = [
        (n, chance.random() < 0.5)
        for n in chance.sample("abcd"[: items.count(" AS ")], items.count(" AS "))
    ]
    skip, limit = chance.choice([(0, None), (0, 3), (2, 70)])
    where = f"WHERE {' AND '.join(t[0] for t in tests)}" if tests else ""
    cypher = (
        f"MATCH {', '.join(patterns)} {where} RETURN {items} "
        f"ORDER BY {', '.join(n + ' DESC' * down for n, down in order)} SKIP {skip}"
    )
    sql = (
        f"SELECT {items} FROM {', '.join([f'{t} {v}' for v, t in labels.items()] + sources)} "
        f"WHERE {' AND '.join(joins + [t[1] for t in tests])} {'GROUP BY ALL' * ('(' in items)} "
        f"ORDER BY {', '.join(n + ' DESC NULLS FIRST' * down for n, down in order)}"
    )
    tail = f" LIMIT {limit}" if limit else ""
    return cypher + tail, f"{sql}{tail} OFFSET {skip}"


def graph_of(sources, **options):
    return ss.Graph(
        [ss.Nodes(label, sources[label]) for label in "AB"],
        [ss.Relationships(name, sources[name], *ends) for name, ends in TYPES.items()],
        **options,
    )


# The last graph is large enough for its hops to be streamed by several threads.
@pytest.mark.parametrize(
    ("seed", "nodes", "edges", "hops", "queries"),
    [*((seed, 12, 40, 3, 40) for seed in range(4)), (4, 40_000, 90_000, 1, 14)],
)
def test_random_queries(tmp_path, seed, nodes, edges, hops, queries):
    chance = random.Random(seed)
    tables = random_tables(chance, nodes, edges)
    oracle = oracle_of(tables)
    context = ss.Context(threads=3)
    files = {}
    for name, table in tables.items():
        for part, rows in enumerate([table[: len(table) // 3], table[len(table) // 3 :]]):
            write(tmp_path / name / f"{part}.parquet", rows, row_group_size=len(table) // 4)
        files[name] = ss.open(tmp_path / name, context=context)
    lazy = graph_of(files)
    ways = [(lazy, lookup) for lookup in ("auto", "take", "scan")]
    ways += [(graph_of(files, mode="memory"), "auto"), (graph_of(tables, context=context), "auto")]
    ways += [(graph_of(files, mode=mode, wide_ids=True), "auto") for mode in ("lazy", "memory")]
    with_rows = 0
    for _ in range(queries):
        cypher, sql = random_query(chance, hops)
        expected = oracle.execute(sql).to_arrow_table()
        with_rows += len(expected) > 0
        for graph, lookup in ways:
            result = graph.query(cypher, lookup=lookup)
            assert result.equals(expected.cast(result.schema)), f"{lookup}: {cypher}"
    assert with_rows >= queries / 2
