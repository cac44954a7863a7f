"""The 30 queries on the scaled social network, and one hop of every breadth."""

import json
import math
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ladybug
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import skipstone as ss

from . import data, graph_data
from .harness import OURS, THREADS, Bench, Contender, connect_duckdb, touch

LAZY, MEMORY = "lazy", "memory"
LOADED, FILES, LADYBUG = "DuckDB, loaded", "DuckDB, files", "Ladybug"
_PEER_SECONDS = 3  # Ladybug gives up on a query after this long, and it counts as having taken it.
_ENOUGH_SECONDS = 0.5  # A contender that has used this much on a query gets no more rounds.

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


def _duckdb(folder: Path, kind: str) -> Callable[[dict[str, Any]], pa.Table]:
    connection = connect_duckdb(parquet_metadata_cache=True)
    for table in graph_data.tables():
        source = graph_data.quoted(folder / table["path"])
        connection.execute(f"CREATE {kind} {table['table']} AS FROM {source}")
    return lambda query: connection.execute(query["sql"]).to_arrow_table()


def _ladybug(root: Path) -> Callable[[dict[str, Any]], pa.Table | None]:
    file = graph_data.ladybug_database(root)
    print(f"  Ladybug {version('ladybug')} loaded in {(file.parent / 'seconds').read_text()} s")
    database = ladybug.Database(str(file), read_only=True, max_num_threads=THREADS)
    connection = ladybug.Connection(database)
    connection.set_query_timeout(_PEER_SECONDS * 1000)

    def ask(query: dict[str, Any]) -> pa.Table | None:
        try:
            result = connection.execute(query["cypher"].replace("localdatetime(", "timestamp("))
        except RuntimeError as error:
            if "Interrupted" not in str(error):
                raise
            return None
        return result.get_as_arrow()

    return ask


def _rows(result: pa.Table) -> list[list[Any]]:
    def plain(value: Any) -> Any:
        return float(f"{value:.9g}") if isinstance(value, float) else value

    return [list(map(plain, row)) for row in pl.DataFrame(result).rows()]


def _time_query(query: dict[str, Any], contenders: dict[str, Contender], rounds: int) -> Any:
    """Each contender's timings. The first round checks the answers and warms up; it counts only
    for a contender too slow to have another."""
    seconds: dict[str, list[float]] = {who: [] for who in contenders}
    expected = None
    for number in range(1 + rounds):
        for who, ask in contenders.items():
            if sum(seconds[who]) > _ENOUGH_SECONDS:
                continue
            start = time.perf_counter()
            result = ask(query)
            seconds[who].append(time.perf_counter() - start)
            # Ladybug may use a relationship twice, which gives some queries other answers.
            if number > 0 or result is None or (who == LADYBUG and query["walk_differs"]):
                continue
            expected = _rows(result) if expected is None else expected
            if _rows(result) == expected:
                continue
            if who != LADYBUG:
                raise SystemExit(f"{query['name']}: {who} gives another answer")
            print(f"  {query['name']}: Ladybug's answer differs from DuckDB's")
    return {who: times[1:] or times for who, times in seconds.items()}


def _queries(bench: Bench, folder: Path, queries: list[dict[str, Any]]) -> None:
    print("\nthe social network's queries", flush=True)
    start = time.perf_counter()
    contenders: dict[str, Contender] = {LOADED: _duckdb(folder, "TABLE")}
    print(f"  DuckDB loaded in {time.perf_counter() - start:.1f} s")
    contenders |= {FILES: _duckdb(folder, "VIEW"), LADYBUG: _ladybug(bench.data)}
    for mode in (LAZY, MEMORY):
        graph = ss.Graph.load(folder / "graph.json", mode=mode, context=ss.Context())
        graph.info()
        contenders[mode] = lambda query, graph=graph: graph.query(query["cypher"])

    print("\n| Query, median ms | " + " | ".join(contenders) + " |")
    print("| --- " * (1 + len(contenders)) + "|")
    medians: dict[str, list[float]] = {who: [] for who in contenders}
    spreads = []
    for query in queries:
        for who, times in _time_query(query, contenders, bench.rounds or 5).items():
            medians[who].append(statistics.median(times))
            spreads.append((max(times) - min(times)) / medians[who][-1])
        cells = " | ".join(f"{1000 * times[-1]:.2f}" for times in medians.values())
        print(f"| {query['name']} | {cells} |", flush=True)
    means = {who: statistics.geometric_mean(times) for who, times in medians.items()}
    print("| geometric mean | " + " | ".join(f"{1000 * m:.2f}" for m in means.values()) + " |")

    peer = min(LOADED, LADYBUG, key=means.__getitem__)
    files, ours = min(zip(medians[FILES], medians[LAZY], strict=True), key=lambda p: p[0] / p[1])
    print(f"\n  a typical timing's range is {statistics.median(spreads):.0%} of its median")
    for mode, other, target in [(MEMORY, peer, 3), (LAZY, peer, 1.5), (LAZY, FILES, 3)]:
        name = f"geometric mean of {len(queries)} queries, {mode} mode against {other}"
        print(f"\n{name}")
        bench.record(name, {OURS: [means[mode]], other: [means[other]]}, target=target)
    name = f"the worst of {len(queries)} queries, lazy mode against {FILES}"
    print(f"\n{name}")
    bench.record(name, {OURS: [ours], FILES: [files]}, target=1)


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
    queries = json.loads((graph_data.LDBC / "queries.json").read_text())
    if bench.wants("loading the social network"):
        print("\nloading the social network", flush=True)
        texts = [query["cypher"] for query in queries]
        for mode in (LAZY, MEMORY):
            command = [sys.executable, "-c", _LOAD, str(folder / "graph.json"), mode, *texts]
            subprocess.run(command, check=True)
    if chosen := [query for query in queries if bench.wants("query " + query["name"])]:
        _queries(bench, folder, chosen)
    _hops(bench, "one hop to the posts' image names", folder / "nodes/Post.parquet", "imageFile")
    _hops(bench, "one hop to the posts' lengths", folder / "nodes/Post.parquet", "length")
    _hops(bench, "one hop to a file of `big`", min(data.big(bench.data).iterdir()), "url")
