"""LDBC's Interactive queries on the scaled social network, warm and in a new process."""

import shutil
from functools import partial
from pathlib import Path

import ladybug

import skipstone as ss

from . import graph_data
from .data import kept
from .fresh import Fresh
from .graph_engines import (
    CSR_LAZY,
    CSR_MEMORY,
    LADYBUG,
    LAZY,
    MEMORY,
    Query,
    Timings,
    cypher_engines,
    ladybug_text,
    time_query,
)
from .harness import OURS, THREADS, Bench, Contender, touch


def _warm(bench: Bench, queries: dict[str, list[Query]]) -> None:
    print("\nthe Interactive queries", flush=True)
    with cypher_engines(bench.data, on_lance=False) as engines:
        timings = Timings(bench, engines)
        for name, variants in queries.items():
            peers = 3 if name.startswith("is") else 1
            timings.add(name, time_query(engines, variants, bench.rounds or 3, peers))
    for ours, csr in [(MEMORY, CSR_MEMORY), (LAZY, CSR_LAZY)]:
        for peer in (csr, LADYBUG):
            timings.record("geometric mean of IC1 to IC14", "ic", ours, [peer], 4)
    timings.record_worst(MEMORY, [CSR_MEMORY, LADYBUG])


def _indexed(root: Path) -> Path:
    """A copy of the graph with a saved index, which the other cases must not find."""
    files = graph_data.scaled(root)
    folder = kept(
        root / "social-indexed", lambda to: shutil.copytree(files, to, dirs_exist_ok=True)
    )
    ss.Graph.load(folder / "graph.json", context=ss.Context()).save_index()
    touch(folder)
    return folder / "graph.json"


def _ours_first(graph: Path) -> Contender:
    return lambda query: ss.Graph.load(graph).query(query["cypher"], params=query.get("params"))


def _ladybug_first(file: Path) -> Contender:
    def ask(query: Query) -> object:
        database = ladybug.Database(str(file), read_only=True, max_num_threads=THREADS)
        connection = ladybug.Connection(database)
        answer = connection.execute(ladybug_text(query), query.get("params")).get_as_arrow()
        # Closing the database is no part of the time.
        return lambda _open=(database, connection): answer

    return ask


def _first_answers(bench: Bench, queries: dict[str, list[Query]]) -> None:
    graph, database = _indexed(bench.data), graph_data.ladybug_database(bench.data)
    contenders = {
        OURS: Fresh(partial(_ours_first, graph)),
        LADYBUG: Fresh(partial(_ladybug_first, database)),
    }
    for name, variants in queries.items():
        bench.first(
            name,
            contenders,
            target=3,
            files=database.parent,
            draw=lambda chance, variants=variants: chance.choice(variants),
            ordered=True,
        )


def run(bench: Bench) -> None:
    if not graph_data.LDBC.is_dir():
        print("\nthe interactive suite needs ../shared/ldbc beside the checkout")
        return
    queries = graph_data.queries("interactive.json")
    if chosen := {name: each for name, each in queries.items() if bench.wants("query " + name)}:
        _warm(bench, chosen)
    queries |= graph_data.queries("queries.json")
    first = {f"a new process's first answer to {name}": queries[name] for name in ("q26", "ic09")}
    if chosen := {name: each for name, each in first.items() if bench.wants(name)}:
        _first_answers(bench, chosen)
