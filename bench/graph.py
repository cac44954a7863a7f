"""The 30 queries on the scaled social network, and one hop of every breadth."""

import math
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import skipstone as ss

from . import data, graph_data
from .graph_engines import (
    CSR_LAZY,
    CSR_MEMORY,
    LADYBUG,
    LANCE,
    LAZY,
    MEMORY,
    Query,
    Timings,
    cypher_engines,
    duckdb_engine,
    time_query,
)
from .harness import OURS, Bench, Contender, touch

LOADED, FILES = "DuckDB, loaded", "DuckDB, files"
# Some peer takes about a second or more for each of these, so they get fewer rounds.
_HEAVY = {"q06", "q07", "q10", "q15", "q16", "q19", "q21", "q23", "q27", "q28", "q29"}

_LOAD = """
import re, sys, time
import skipstone as ss
context = ss.Context()
start = time.perf_counter()
graph = ss.Graph.load(sys.argv[1], mode=sys.argv[2], context=context)
graph.info()
seconds, held = time.perf_counter() - start, context.memory_in_use >> 20
for query in sys.argv[3:]:
    graph.query(query)
resident = int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) >> 10
print(f"  {sys.argv[2]}: loads in {seconds:.2f} s and holds {held} MiB; with the queries, the "
      f"budget's peak is {context.peak_memory >> 20} MiB and resident memory's {resident} MiB")
"""


def _queries(bench: Bench, folder: Path, queries: dict[str, list[Query]]) -> None:
    print("\nthe social network's queries", flush=True)
    start = time.perf_counter()
    duckdb = {LOADED: duckdb_engine(folder, "TABLE")}
    print(f"  DuckDB loaded in {time.perf_counter() - start:.1f} s")
    duckdb[FILES] = duckdb_engine(folder, "VIEW")
    with cypher_engines(bench.data, on_lance=True) as engines:
        engines |= duckdb
        timings = Timings(bench, engines)
        for name, variants in queries.items():
            rounds = (3, 1) if name in _HEAVY else (5, 3)
            timings.add(name, time_query(engines, variants, bench.rounds or rounds[0], rounds[1]))
    for ours, peers, target in [
        (MEMORY, [LOADED, LADYBUG], 3),
        (LAZY, [LOADED, LADYBUG], 1.5),
        (LAZY, [FILES], 3),
        (MEMORY, [CSR_MEMORY], 6.5),
        (LAZY, [CSR_LAZY], 6.3),
        (LANCE, [CSR_LAZY], 5),
    ]:
        timings.record(f"geometric mean of {len(queries)} queries", "q", ours, peers, target)
    timings.record("q22", "q22", MEMORY, [CSR_MEMORY], 1)
    timings.record_worst(LAZY, [FILES])


def _hop_graph(targets: Path, shares: list[float]) -> ss.Graph:
    """Source number i leads to shares[i] of the targets, picked at random."""
    keys = pq.read_table(targets, columns=["id"])["id"].to_numpy()
    chance = np.random.default_rng(0)
    picked = [chance.permutation(keys)[: math.ceil(share * len(keys))] for share in shares]
    sources = np.arange(len(shares))
    edges = pa.table({"src": sources.repeat(list(map(len, picked))), "dst": np.concat(picked)})
    return ss.Graph(
        [
            ss.Nodes("Source", pa.table({"id": sources})),
            ss.Nodes("Target", ss.open(targets, context=ss.Context())),
        ],
        [ss.Relationships("to", edges, "Source", "Target")],
    )


def _hops(bench: Bench, name: str, targets: Path, column: str) -> None:
    if not bench.wants(name):
        return
    shares = [1e-5, 1e-4, 1e-3, 0.01, 0.03, 0.1, 0.3, 1]
    graph = _hop_graph(targets, shares)
    for source, share in enumerate(shares):
        text = f"MATCH (:Source {{id: {source}}})-[:to]->(t) RETURN max(t.{column})"

        def forced(lookup: Any, text: str = text) -> Contender:
            return lambda _: graph.query(text, lookup=lookup)

        bench.compare(
            f"{name}, {100 * share:g}%",
            {OURS: forced("auto"), "forced take": forced("take"), "forced scan": forced("scan")},
            target=round(1 / 1.5, 2),
            files=targets.parent,
            rounds=5,
        )


def run(bench: Bench) -> None:
    if not graph_data.LDBC.is_dir():
        print("\nthe graph suite needs ../shared/ldbc beside the checkout")
        return
    folder = graph_data.scaled(bench.data)
    touch(folder)
    queries = graph_data.queries("queries.json")
    if bench.wants("loading the social network"):
        print("\nloading the social network", flush=True)
        texts = [query["cypher"] for [query] in queries.values()]
        for mode in (LAZY, MEMORY):
            command = [sys.executable, "-c", _LOAD, str(folder / "graph.json"), mode, *texts]
            subprocess.run(command, check=True)
    if chosen := {name: each for name, each in queries.items() if bench.wants("query " + name)}:
        _queries(bench, folder, chosen)
    _hops(bench, "one hop to the posts' image names", folder / "nodes/Post.parquet", "imageFile")
    _hops(bench, "one hop to the posts' lengths", folder / "nodes/Post.parquet", "length")
    _hops(bench, "one hop to a file of `big`", min(data.big(bench.data).iterdir()), "url")
