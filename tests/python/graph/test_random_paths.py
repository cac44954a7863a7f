"""Seeded random paths, optional matches and subqueries, against trails listed one by one."""

import collections
import random

import pyarrow as pa
import pytest

import skipstone as ss
from support import write

pytestmark = pytest.mark.filterwarnings("ignore:.*match.* nothing:skipstone.SkipstoneWarning")

TYPES = {"aa": "AA", "ab": "AB", "ba": "BA", "bb": "BB"}
LENGTHS = {"": (1, 1), "*0..1": (0, 1), "*2": (2, 2), "*..3": (1, 3), "*": (1, 99), "*0..": (0, 99)}
LENGTHS |= {"*1..4": (1, 4), "*3..": (3, 99)}
Edge = collections.namedtuple("Edge", "k type src dst w")


class Model:
    """Few nodes, so that there are parallel relationships and self loops. Keys are unique."""

    def __init__(self, chance):
        self.labels = {key: "AB"[key % 2] for key in range(8)}
        self.n = {key: chance.choice([0, 1, 2, None]) for key in self.labels}
        self.edges = []
        for k in range(10):
            src, dst = chance.choices(list(self.labels), k=2)
            kind = (self.labels[src] + self.labels[dst]).lower()
            self.edges.append(Edge(k, kind, src, dst, chance.choice([1, 1, 1, 0, None])))

    def graph(self, folder, mode):
        def table(name, fields, rows):
            columns = {f: pa.array([r[i] for r in rows], pa.int64()) for i, f in enumerate(fields)}
            return ss.open(write(folder / f"{mode}{name}.parquet", columns))

        def nodes(label):
            rows = [(key, self.n[key]) for key, its in self.labels.items() if its == label]
            return ss.Nodes(label, table(label, ["id", "n"], rows))

        def relationships(name):
            rows = [(e.src, e.dst, e.k, e.w) for e in self.edges if e.type == name]
            return ss.Relationships(name, table(name, ["src", "dst", "k", "w"], rows), *TYPES[name])

        return ss.Graph(map(nodes, "AB"), map(relationships, TYPES), mode=mode)


class Hop:
    def __init__(self, chance, model):
        self.model = model
        self.types = chance.sample(list(TYPES), chance.randint(1, 4))
        self.arrow = chance.choice(["->", "<-", "--"])
        self.length = chance.choice(list(LENGTHS))
        self.heavy = chance.random() < 0.3
        self.label = chance.choice(["", "", "A", "B"])

    def to(self, node):
        inside = f":{'|'.join(self.types)}{self.length}{' {w: 1}' * self.heavy}"
        ends = "<" * (self.arrow == "<-"), ">" * (self.arrow == "->")
        return f"{ends[0]}-[{inside}]-{ends[1]}({node}{self.label and ':' + self.label})"

    def trails(self, nodes, used=(), path=()):
        """Each as its nodes, and the numbers of its relationships."""
        least, most = LENGTHS[self.length]
        if len(path) >= least and self.label in ("", self.model.labels[nodes[-1]]):
            yield nodes, path
        for edge in self.model.edges if len(path) < most else []:
            if edge.type not in self.types or edge.k in used + path or (self.heavy and edge.w != 1):
                continue
            ends = {edge.dst} if edge.src == nodes[-1] and self.arrow != "<-" else set()
            ends |= {edge.src} if edge.dst == nodes[-1] and self.arrow != "->" else set()
            for end in ends:
                yield from self.trails((*nodes, end), used, (*path, edge.k))


def shortest(trails):
    """The least length between each two ends."""
    return {(n[0], n[-1]): len(path) for n, path in sorted(trails, key=lambda t: -len(t[1]))}


def queries(model, one, two):
    """Each with its rows, in any order."""
    keys = list(model.labels)
    trails = [trail for a in keys for trail in one.trails((a,))]
    ends = {a: [nodes[-1] for nodes, _ in trails if nodes[0] == a] for a in keys}
    first = f"(a){one.to('b')}"
    listed = "[x IN nodes(p) | x.id], [r IN relationships(p) | r.k]"
    yield f"MATCH p = {first} RETURN {listed}", trails
    yield f"MATCH p = {first} WHERE b.id = 3 RETURN {listed}", [t for t in trails if t[0][-1] == 3]
    yield f"MATCH {first} RETURN DISTINCT a.id, b.id", {(n[0], n[-1]) for n, _ in trails}
    yield f"MATCH (a){one.to('a')} RETURN DISTINCT a.id", [(a,) for a in keys if a in ends[a]]
    yield (
        f"MATCH {first} WHERE a.id IN [0, 1, 2, 5] RETURN DISTINCT b.id",
        {(b,) for a in [0, 1, 2, 5] for b in ends[a]},
    )
    yield (
        f"MATCH (a) RETURN a.id, COUNT {{ MATCH {first} RETURN DISTINCT b }}, "
        f"size(COLLECT {{ MATCH {first} RETURN DISTINCT b.n }})",
        [(a, len(set(b)), len({model.n[key] for key in b})) for a, b in ends.items()],
    )
    yield (
        f"MATCH {first} WHERE a < b OR b < a RETURN count(*)",
        [(sum(n[0] != n[-1] for n, _ in trails),)],
    )
    both = [(n[0], m[-1]) for n, used in trails for m, _ in two.trails(n[-1:], used)]
    yield f"MATCH {first}{two.to('c')} RETURN a.id, c.id", both
    yield f"MATCH {first}{two.to('c')} RETURN DISTINCT a.id, c.id", set(both)
    yield (
        f"MATCH {first} WITH DISTINCT b MATCH (b){two.to('c')} RETURN b.id, c.id",
        [(b, m[-1]) for b in {n[-1] for n, _ in trails} for m, _ in two.trails((b,))],
    )
    yield (
        f"MATCH (a) OPTIONAL MATCH {first} WHERE b.n > 0 RETURN a.id, b.id",
        [(a, b) for a in keys for b in [b for b in ends[a] if model.n[b]] or [None]],
    )
    yield (
        f"UNWIND [5, 0, 3, 7, 2, 6] AS i MATCH (a {{id: i}}) OPTIONAL MATCH {first} "
        "RETURN collect(a.id), count(b)",
        [
            (
                tuple(a for a in [5, 0, 3, 7, 2, 6] for _ in ends[a] or [None]),
                sum(len(ends[a]) for a in [5, 0, 3, 7, 2, 6]),
            )
        ],
    )
    yield (
        f"MATCH (a) RETURN a.id, EXISTS {{ {first} WHERE b.n = a.n }}, COUNT {{ {first} }}, "
        f"reduce(s = 0, x IN [{first} | b.id] | s + x)",
        [
            (a, model.n[a] is not None and model.n[a] in map(model.n.get, b), len(b), sum(b))
            for a, b in ends.items()
        ],
    )
    if LENGTHS[one.length][0] > 1:
        return
    # A path that comes back to its start is never a shortest one.
    paths = [(n, path) for n, path in trails if n[0] != n[-1] or not path]
    least = shortest(paths)
    clean = shortest([(n, path) for n, path in paths if all(model.n[key] for key in n)])
    yield (
        f"MATCH p = shortestPath({first}) WHERE all(x IN nodes(p) WHERE x.n > 0) "
        "RETURN a.id, b.id, length(p)",
        [(*pair, length) for pair, length in clean.items()],
    )
    yield (
        f"MATCH (a), (b) RETURN a.id, b.id, length(shortestPath({first}))",
        [(a, b, least.get((a, b))) for a in keys for b in keys],
    )
    yield (
        f"MATCH p = shortestPath({first}) RETURN a.id, b.id, length(p)",
        [(*pair, length) for pair, length in least.items()],
    )
    yield (
        f"MATCH p = allShortestPaths({first}) RETURN {listed}",
        [(n, path) for n, path in paths if len(path) == least[n[0], n[-1]]],
    )


@pytest.mark.parametrize("seed", range(8))
def test_random_paths(tmp_path, seed):
    chance = random.Random(seed)
    model = Model(chance)
    graphs = [model.graph(tmp_path, mode) for mode in ("lazy", "memory")]
    for turn in range(12):
        for query, wanted in queries(model, Hop(chance, model), Hop(chance, model)):
            rows = graphs[turn % 2].query(query).to_pylist()
            found = [
                tuple(tuple(v) if isinstance(v, list) else v for v in r.values()) for r in rows
            ]
            assert collections.Counter(found) == collections.Counter(wanted), query
