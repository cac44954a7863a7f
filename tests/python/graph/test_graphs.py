"""Declaring graphs, the limits that queries meet, and the command line."""

import itertools
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import skipstone as ss
from support import CHECKOUT, cold, run_python, write

EXAMPLE = CHECKOUT / "examples/graph/graph.json"
COUNT = "MATCH ()-->() RETURN count(*)"


def small(ids=(1, 2), src=(1,), dst=(2,), **options):
    edges = pa.table({"src": src, "dst": dst})
    nodes = ss.Nodes("N", pa.table({"id": ids}))
    return ss.Graph([nodes], [ss.Relationships("r", edges, "N", "N")], **options)


def one(graph, query):
    return graph.query(query)[0][0].as_py()


def test_null_and_dangling_ends_match_nothing_and_are_reported():
    graph = small(src=[1, None, 1, 9, 2], dst=[2, 9, None, 1, 2])
    with pytest.warns(ss.SkipstoneWarning, match="3 of the 5 .* 2 with a null end, and 1 with"):
        assert one(graph, COUNT) == 2
    assert (graph.info()[1].null_ends, graph.info()[1].dangling_ends) == (2, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ids": [1, 2, 1]}, 'two of the nodes "N" have the key 1'),
        ({"ids": [1, None]}, "has a null key"),
        ({"ids": [1.0, 2.0]}, "keys are integers or strings"),
        ({"src": ["1"]}, 'column "src" has type string, but the keys of nodes "N" have type int64'),
    ],
)
def test_bad_keys(options, message):
    with pytest.raises(ss.SchemaError, match=message):
        small(**options).query(COUNT)


def test_empty_tables():
    none = pa.array([], pa.int64())
    assert one(small(none, none, none), COUNT) == 0
    assert len(small(none, none, none).query("MATCH (a {id: 1})-[*0..2]-(b) RETURN a, b.id")) == 0


@pytest.mark.parametrize("mode", ["lazy", "memory"])
@pytest.mark.parametrize("lookup", ["take", "scan"])
def test_a_filtered_scan_is_a_source(events, mode, lookup):
    table = cold(events)
    nodes = table.scan("bucket < $most", params={"most": 50}, columns=["id", "text", "bucket"])
    edges = table.scan("part = 2", columns=["id", "key", "text"])
    graph = ss.Graph(
        [ss.Nodes("E", nodes)],
        [ss.Relationships("r", edges, "E", "E", src="id", dst="key")],
        mode=mode,
    )
    assert table.context.stats.pages_read == 0
    query = "MATCH ()-[r]->(e) WHERE e.bucket > 40 RETURN r.text AS a, e.text AS b ORDER BY a"
    with pytest.warns(ss.SkipstoneWarning, match="match nothing"):
        result = graph.query(query, lookup=lookup)
    pairs = [(i, i * 7919 % 40_009) for i in range(8000, 12_000) if i % 100 < 50]
    expected = [(f"event {i}", f"event {k}") for i, k in pairs if 40 < k % 100 < 50 and k < 40_000]
    assert list(zip(*result.to_pydict().values(), strict=True)) == sorted(expected)
    with pytest.raises(ss.QueryError, match='no column "key"'):
        graph.query("MATCH (e) RETURN e.key")


def test_bad_declarations(events):
    nodes = ss.Nodes("N", pa.table({"id": [1]}))
    for message, declare in {
        "a scan with a limit": lambda: ss.Graph([ss.Nodes("N", cold(events).scan(limit=1))]),
        "computes": lambda: ss.Graph([ss.Nodes("N", cold(events).scan(columns={"id": "key"}))]),
        "declared twice": lambda: ss.Graph([nodes, nodes]),
        'the label "M"': lambda: ss.Graph([nodes], [ss.Relationships("r", nodes.source, "N", "M")]),
        "source must be": lambda: ss.Graph([ss.Nodes("N", "nodes.parquet")]),
        "list of skipstone.Nodes": lambda: ss.Graph(nodes),
        "mode must be": lambda: ss.Graph([nodes], mode="fast"),
    }.items():
        with pytest.raises(ss.ArgumentError, match=message):
            declare()


def test_a_file_that_changes_under_a_graph_is_an_error(tmp_path):
    file = write(tmp_path / "n.parquet", {"id": [1, 2], "name": ["a", "b"]})
    graph = ss.Graph([ss.Nodes("N", cold(file))])
    graph.info()
    write(file, {"id": [2, 1, 0], "name": ["b", "a", "z"]})
    with pytest.raises(ss.FileError, match="changed"):
        graph.query("MATCH (n {id: 1}) RETURN n.name")


def clique(**options):
    src, dst = zip(*itertools.permutations(range(30), 2), strict=True)
    return small(range(30), src, dst, **options)


def test_a_path_explosion_streams_or_meets_the_budget():
    context = ss.Context(memory="4MiB", threads=2)
    graph = clique(context=context)
    # Of the walks of three hops, only those that go there, back and there again repeat an edge.
    assert one(graph, "MATCH ()-[*3]->() RETURN count(*)") == 30 * 29**3 - 30 * 29
    assert len(graph.query("MATCH (a)-[*9]->(b) RETURN a.id, b.id LIMIT 5")) == 5
    with pytest.raises(ss.Error, match=r"memory budget .* too small for the rows of this query"):
        graph.query("MATCH (a)-[*9]->(b) RETURN a.id, b.id")
    assert context.peak_memory <= 2 * context.memory
    del graph
    assert context.memory_in_use == 0


def test_adjacency_counts_against_the_budget():
    with pytest.raises(ss.Error, match='too small for relationships "r"'):
        small(src=[1] * 100_000, dst=[2] * 100_000, context=ss.Context(memory="1MiB")).info()


def test_ids_take_32_bits_where_they_fit():
    def adjacency_bytes(**options):
        return small(range(100), [1] * 1000, [2] * 1000, **options).info()[1].bytes_held

    narrow = 2 * (1000 * 8 + 101 * 4)
    assert (adjacency_bytes(), adjacency_bytes(wide_ids=True)) == (narrow, 2 * narrow)


def test_a_table_in_more_batches_than_32_bit_slots_can_name(tmp_path):
    rows = pa.table({"id": range(66_000), "n": range(0, 132_000, 2)})
    table = cold(write(tmp_path / "a.parquet", rows, row_group_size=1, write_statistics=False))
    edges = pa.table({"src": [0, 0], "dst": [3, 65_999]})
    graph = ss.Graph([ss.Nodes("N", table)], [ss.Relationships("r", edges, "N", "N")])
    profile = graph.profile("MATCH ({id: 0})-->(b) RETURN sum(b.n)", lookup="scan")
    assert profile.result[0][0].as_py() == 2 * (3 + 65_999)
    assert [step.lookups for step in profile.steps if step.lookups] == [{"b": "scan"}]


@pytest.mark.parametrize("start", ["(a)", "(a {id: 0})", "(a {id: 0})-->()"])
def test_ctrl_c_ends_a_path_explosion(start):
    program = """
        import itertools, os, signal, sys, threading
        import pyarrow as pa, skipstone as ss
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        src, dst = zip(*itertools.permutations(range(30), 2))
        edges = ss.Relationships("r", pa.table({"src": src, "dst": dst}), "N", "N")
        graph = ss.Graph([ss.Nodes("N", pa.table({"id": range(30)}))], [edges])
        try:
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            graph.query(f"MATCH {sys.argv[1]}-[*20]-(a) RETURN count(*)")
        except KeyboardInterrupt:
            print(graph.query("MATCH ()-->() RETURN count(*)")[0][0])
    """
    assert run_python(program, start) == "870"


def test_threads_may_share_a_graph_from_its_first_use():
    graph = ss.Graph.load(EXAMPLE, context=ss.Context())
    query = "MATCH (a:Stop)-[l:link]->() RETURN sum(l.minutes)"
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: one(graph, query), range(16))) == {50}


def test_threads_that_need_a_table_at_once_load_it_once(tmp_path):
    write(tmp_path / "n.parquet", {"id": range(500_000)})

    def pages_read(threads):
        nodes = ss.open(tmp_path, context=ss.Context())
        graph = ss.Graph([ss.Nodes("N", nodes)])
        with ThreadPoolExecutor(threads) as pool:
            counts = pool.map(lambda _: one(graph, "MATCH (n) RETURN count(*)"), range(threads))
            assert set(counts) == {500_000}
        return nodes.context.stats.pages_read

    assert pages_read(6) == pages_read(1) > 0


@pytest.mark.parametrize("mode", ["lazy", "memory"])
def test_a_forked_child_uses_a_graph_that_the_parent_is_querying(mode):
    # The parent has loaded the stops and links. The children load the lines and calls themselves.
    program = """
        import os, signal, sys, threading, warnings, skipstone as ss
        warnings.simplefilter("ignore", DeprecationWarning)  # Of forking with threads.
        def ask(graph):
            minutes = graph.query("MATCH ()-[l:link]->() RETURN sum(l.minutes)")
            calls = graph.query("MATCH (:Line)-[:callsAt]->(s) RETURN count(DISTINCT s.name)")
            return minutes[0][0].as_py(), calls[0][0].as_py()
        expected = ask(ss.Graph.load(sys.argv[1]))
        graph = ss.Graph.load(sys.argv[1], mode=sys.argv[2], context=ss.Context(threads=3))
        busy = threading.Event()
        def query_on():
            while graph.query("MATCH (a:Stop)-[:link*1..6]-(b) RETURN max(b.name)"):
                busy.set()
        threading.Thread(target=query_on, daemon=True).start()
        busy.wait()
        codes = set()
        for _ in range(20):
            child = os.fork()
            if child == 0:
                signal.alarm(15)
                os._exit(ask(graph) != expected)
            codes.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        print(expected[0], codes)
    """
    assert run_python(program, EXAMPLE, mode) == "50 {0}"


def test_the_graph_verb(cli):
    query = "MATCH (:Stop {id: $id})-[:link]-(s) WHERE s.zone = $zone RETURN s.name AS n ORDER BY n"
    args = ["graph", EXAMPLE, query, "-j", "id=3", "-p", "zone=B"]
    done = cli(*args, "--profile", "-f", "jsonl")
    names = [json.loads(line)["n"] for line in done.out.splitlines()]
    assert (done.code, names) == (0, ["Brickworks", "Old Mill", "University"])
    assert done.err.splitlines()[2].split()[-2:] == ["4", "3"]
    assert "start (#1:Stop) by key" in cli(*args, "--explain").out

    refused = cli("graph", EXAMPLE, "MATCH (s:Stop) CALL s RETURN s")
    assert (refused.code, refused.err.splitlines()[-1]) == (2, " " * 17 + "^")
    assert cli("graph", EXAMPLE, "RETURN 1", "-o", EXAMPLE, "-f", "csv").code == 2
    assert cli("graph", EXAMPLE.with_name("none.json"), "RETURN 1").code == 3


@pytest.fixture
def edited(tmp_path):
    def load(old, new):
        file = shutil.copytree(EXAMPLE.parent, tmp_path / "copy") / "graph.json"
        file.write_text(file.read_text().replace(old, new, 1))
        return ss.Graph.load(file)

    return load


def test_a_file_may_filter_a_table(edited):
    graph = edited('"src": "src"', '"src": "src", "where": "minutes > 6"')
    assert one(graph, "MATCH ()-[:link]->() RETURN count(*)") == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"relationships"', '"relationship"', 'did you mean "relationships"'),
        (', "key": "id"', "", r'nodes\[0\] lacks "key"'),
        ('"key": "id"', '"key": 0', "must be a string"),
        ('"key": "id"', '"key": "id", "key": "name"', '"key" twice'),
        ('"path": "stops.parquet"', '"table": "stops"', 'needs a "path"'),
        ("{", '{"snapshot": 1,', 'needs a "lake"'),
        ("}", "", "not JSON"),
    ],
)
def test_a_bad_file_is_refused(edited, old, new, message):
    with pytest.raises(ss.ArgumentError, match=f"graph.json: .*{message}"):
        edited(old, new)
