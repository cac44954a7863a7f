"""Runs in lance-csr's own environment, and so imports nothing of ours.

`write GRAPH FOLDER` copies a graph's tables to Lance datasets. `lazy GRAPH` and `memory GRAPH` read
pickled queries, and answer each with its seconds and its result.
"""

import contextlib
import json
import pickle
import sys
import time
from pathlib import Path

import lance
import pyarrow.parquet as pq
from lance_csr import CypherEngine, GraphConfig


def write(file: Path, folder: Path) -> None:
    graph = json.loads(file.read_text())
    for table in graph["nodes"] + graph["relationships"]:
        rows = pq.read_table(file.parent / table["path"])
        table["path"] = table["table"] + ".lance"
        # lance-csr finds no column that has a capital in its name.
        rows = rows.rename_columns([name.lower() for name in rows.column_names])
        lance.write_dataset(rows, folder / table["path"])
    (folder / "graph.json").write_text(json.dumps(graph))


def serve(file: Path, mode: str) -> None:
    graph = json.loads(file.read_text())
    config = GraphConfig.builder()
    for table in graph["nodes"]:
        config = config.node_table(table["label"], "id")
    for table in graph["relationships"]:
        config = config.rel_table(table["type"], table["from"], table["to"], "src", "dst")
    datasets = {
        table.get("label") or table["type"]: lance.dataset(file.parent / table["path"])
        for table in graph["nodes"] + graph["relationships"]
    }
    if mode == "memory":
        datasets = {name: dataset.to_table() for name, dataset in datasets.items()}
    engine = CypherEngine(config.build(), datasets, use_csr=True)
    request = None
    while True:
        answer = None
        start = time.perf_counter()
        if request:
            text, params, timeout = request
            with contextlib.suppress(TimeoutError):
                answer = engine.execute(text, params, timeout=timeout)
        pickle.dump((time.perf_counter() - start, answer), sys.stdout.buffer)
        sys.stdout.flush()
        if not sys.stdin.buffer.peek():
            return
        request = pickle.load(sys.stdin.buffer)


if sys.argv[1] == "write":
    write(Path(sys.argv[2]), Path(sys.argv[3]))
else:
    serve(Path(sys.argv[2]), sys.argv[1])
