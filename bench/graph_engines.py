"""The engines that answer graph queries, behind one interface, and the rounds that time them."""

import contextlib
import datetime
import itertools
import os
import pickle
import re
import shutil
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import duckdb
import ladybug
import pyarrow as pa

import skipstone as ss

from . import graph_data
from .data import kept
from .harness import OURS, THREADS, Bench, connect_duckdb, touch

LAZY, MEMORY, LANCE = "lazy", "memory", "lazy on Lance"
LADYBUG, CSR_LAZY, CSR_MEMORY = "Ladybug", "lance-csr, lazy", "lance-csr, memory"
_OURS = (LAZY, MEMORY, LANCE)
# They may use a relationship twice, which gives some queries other answers.
_WALKERS = (LADYBUG, CSR_LAZY, CSR_MEMORY)
_PEER_SECONDS = 3  # A peer is stopped after this long, and counts as having taken it.
_CSR_PACKAGE = "lance-csr==0.3.1"
_CSR_WORKER = Path(__file__).with_name("lance_csr_worker.py")
# What lance-csr cannot parse, in words that it can.
_CSR_REPHRASED = {
    "MATCH route = allShortestPaths((:Person {id: $person1Id})-[:knows*]-"
    "(:Person {id: $person2Id}))": "MATCH (s:Person {id: $person1Id}), (t:Person {id: $person2Id}) "
    "MATCH route = allShortestPaths((s)-[:knows*]-(t))",
    "MATCH (msg {id: $messageId}) WHERE msg:Post OR msg:Comment\nMATCH (msg)": (
        "MATCH (msg {id: $messageId})"
    ),
    "MATCH (msg {id: $messageId}) WHERE msg:Post OR msg:Comment": (
        "MATCH (msg:Comment {id: $messageId}) RETURN msg.creationDate AS written, "
        "msg.content AS body UNION ALL MATCH (msg:Post {id: $messageId})"
    ),
    "k IS NOT NULL": "k.creationDate IS NOT NULL",
}

Query = dict[str, Any]  # An entry of queries.json or interactive.json.
# Gives the seconds that it took, and the answer unless it was stopped.
Engine = Callable[[Query], tuple[float, pa.Table | None]]


def _timed(ask: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = ask()
    return time.perf_counter() - start, result


def skipstone_engine(folder: Path, mode: str, spell: Callable[[str], str] = str) -> Engine:
    graph = ss.Graph.load(folder / "graph.json", mode=mode, context=ss.Context())
    graph.info()

    def ask(query: Query) -> tuple[float, pa.Table]:
        text = spell(query["cypher"])
        return _timed(lambda: graph.query(text, params=query.get("params")))

    return ask


def duckdb_engine(folder: Path, kind: str) -> Engine:
    connection = connect_duckdb(parquet_metadata_cache=True)
    for table in graph_data.tables():
        source = graph_data.quoted(folder / table["path"])
        connection.execute(f"CREATE {kind} {table['table']} AS FROM {source}")

    def ask(query: Query) -> tuple[float, pa.Table | None]:
        alarm = threading.Timer(_PEER_SECONDS, connection.interrupt)
        alarm.start()
        try:
            return _timed(lambda: connection.execute(query["sql"]).to_arrow_table())
        except duckdb.InterruptException:
            return _PEER_SECONDS, None
        finally:
            alarm.cancel()

    return ask


def ladybug_text(query: Query) -> str:
    return query.get("ladybug") or query["cypher"].replace("localdatetime(", "timestamp(")


def ladybug_engine(root: Path) -> Engine:
    file = graph_data.ladybug_database(root)
    print(f"  Ladybug {version('ladybug')} loaded in {(file.parent / 'seconds').read_text()} s")
    touch(file.parent)
    database = ladybug.Database(str(file), read_only=True, max_num_threads=THREADS)
    connection = ladybug.Connection(database)
    connection.set_query_timeout(_PEER_SECONDS * 1000)

    def ask(query: Query) -> tuple[float, pa.Table | None]:
        text = ladybug_text(query)
        try:
            return _timed(lambda: connection.execute(text, query.get("params")).get_as_arrow())
        except RuntimeError as error:
            if "Interrupted" not in str(error):
                raise
            return _PEER_SECONDS, None

    return ask


def _csr_python(root: Path) -> Path | None:
    """The interpreter of lance-csr's environment, which is made the first time."""
    folder = root / "lance-csr"
    if not folder.exists():
        pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
        found = [*pyenv.glob("versions/3.12*/bin/python3.12"), shutil.which("python3.12")]
        if not found[0]:
            print("  lance-csr is left out: it needs a python3.12, on PATH or from pyenv")
            return None

        def write(unfinished: Path) -> None:
            subprocess.run([str(found[0]), "-m", "venv", unfinished], check=True)
            pip = [unfinished / "bin/python", "-I", "-m", "pip", "install", "-q", _CSR_PACKAGE]
            subprocess.run(pip, check=True)

        try:
            kept(folder, write)
        except subprocess.CalledProcessError:
            print(f"  lance-csr is left out: {found[0]} could not install {_CSR_PACKAGE}")
            return None
    return folder / "bin/python"


def _in_lower_case(text: str) -> str:
    """With the properties named as they are in the Lance tables."""
    names = {name for table in graph_data.tables() for name in table["columns"]}
    return re.sub(r"(?<=[.{])\w+", lambda m: m[0].lower() if m[0] in names else m[0], text)


def _csr_request(query: Query) -> tuple[str, dict[str, Any], float]:
    text, params = query["cypher"], dict(query.get("params", {}))
    for standard, rephrased in _CSR_REPHRASED.items():
        text = text.replace(standard, rephrased)

    def as_parameter(call: re.Match[str]) -> str:
        kind = datetime.date if call[1] == "date" else datetime.datetime
        given = params[call[2][1:]] if call[2].startswith("$") else call[2].strip("'")
        params[f"time{call.start()}"] = kind.fromisoformat(given)
        return f"$time{call.start()}"

    text = re.sub(r"\b(localdatetime|date)\((.*?)\)", as_parameter, text)
    # It takes nodes without a name, on either side of a WITH, for the same.
    if "WITH " in text and "*0.." in text:
        text = re.sub(r"\(:", lambda node: f"(node{node.start()}:", text)
    return text, params, _PEER_SECONDS


@contextlib.contextmanager
def _csr_engine(python: Path, folder: Path, mode: str) -> Iterator[Engine]:
    command = [python, "-I", _CSR_WORKER, mode, folder / "graph.json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        requests, answers = worker.stdin, worker.stdout
        assert requests and answers
        pickle.load(answers)  # It has loaded.

        def ask(query: Query) -> tuple[float, pa.Table | None]:
            pickle.dump(_csr_request(query), requests)
            requests.flush()
            return pickle.load(answers)

        yield ask


@contextlib.contextmanager
def cypher_engines(root: Path, *, on_lance: bool) -> Iterator[dict[str, Engine]]:
    """Ours first. With `on_lance`, ours also reads the tables that lance-csr does."""
    files = graph_data.scaled(root)
    touch(files)
    engines = {mode: skipstone_engine(files, mode) for mode in (MEMORY, LAZY)}
    with contextlib.ExitStack() as workers:
        if python := _csr_python(root):
            write = [python, "-I", _CSR_WORKER, "write", files / "graph.json"]
            tables = kept(root / "social-lance", lambda to: subprocess.check_call([*write, to]))
            touch(tables)
            if on_lance:
                engines[LANCE] = skipstone_engine(tables, LAZY, _in_lower_case)
            for who, mode in [(CSR_MEMORY, MEMORY), (CSR_LAZY, LAZY)]:
                engines[who] = workers.enter_context(_csr_engine(python, tables, mode))
        yield engines | {LADYBUG: ladybug_engine(root)}


def rows_of(query: Query, result: pa.Table) -> list[list[Any]]:
    """Equal for equal answers, whichever types an engine gives them."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return list(map(plain, value.values()))
        if isinstance(value, list):
            return list(map(plain, value))
        return float(f"{value:.9g}") if isinstance(value, float) else value

    columns = [list(map(plain, column.to_pylist())) for column in result.columns]
    for name in query.get("unordered", []):
        place = query["columns"].index(name)
        columns[place] = [sorted(items or [], key=repr) for items in columns[place]]
    rows = list(map(list, zip(*columns, strict=True)))
    # Ladybug cannot sort by a list, which breaks this query's ties.
    return sorted(rows) if query["name"].startswith("ic14") else rows


def time_query(
    engines: Mapping[str, Engine], variants: Sequence[Query], ours: int, peers: int
) -> dict[str, float]:
    """Each engine's seconds. All warm up on the first variant, and then make so many passes over
    the others, or over the only one. The figure is the geometric mean of the variants' medians."""
    timed = variants[1:] or variants
    seconds: dict[str, dict[str, list[float]]] = {who: {} for who in engines}
    expected: dict[str, Any] = {}
    differing = set()
    for number, query in [(-1, variants[0]), *itertools.product(range(ours), timed)]:
        for who, ask in engines.items():
            if who not in _OURS and number >= peers:
                continue
            took, result = ask(query)
            if number >= 0:
                seconds[who].setdefault(query["name"], []).append(took)
            if result is None or number > 0 or (who in _WALKERS and query["walk_differs"]):
                continue
            rows = rows_of(query, result)
            if rows != expected.setdefault(query["name"], rows):
                differing.add((query["name"], who))
    for name, who in sorted(differing):
        if who in _OURS or who.startswith("DuckDB"):
            raise SystemExit(f"{name}: the answers of {who} and of memory mode differ")
        print(f"  {name}: {who} gives another answer")
    return {
        who: statistics.geometric_mean(map(statistics.median, by_variant.values()))
        for who, by_variant in seconds.items()
    }


class Timings:
    """Seconds by query and engine, printed as a table while they come."""

    def __init__(self, bench: Bench, engines: Mapping[str, Engine]) -> None:
        self._bench = bench
        self._engines = list(engines)
        self.seconds: dict[str, dict[str, float]] = {}
        print("\n| Query, ms | " + " | ".join(engines) + " |")
        print("| --- " * (1 + len(engines)) + "|")

    def add(self, name: str, seconds: dict[str, float]) -> None:
        self.seconds[name] = seconds
        cells = " | ".join(f"{1000 * seconds[who]:.2f}" for who in self._engines)
        print(f"| {name} | {cells} |", flush=True)

    def record(self, work: str, prefix: str, ours: str, peers: list[str], target: float) -> None:
        """The geometric mean of the queries whose names start with `prefix`."""
        rows = [row for name, row in self.seconds.items() if name.startswith(prefix)]
        if not rows or not {ours, *peers} <= set(self._engines):
            return
        means = {w: [statistics.geometric_mean(row[w] for row in rows)] for w in [ours, *peers]}
        name = f"{work}, {ours}, against {' or '.join(peers)}"
        print(f"\n{name}")
        self._bench.record(name, {OURS: means.pop(ours), **means}, target=target)

    def record_worst(self, ours: str, peers: list[str]) -> None:
        peers = [who for who in peers if who in self._engines]
        worst = min(
            self.seconds,
            key=lambda q: min(self.seconds[q][who] for who in peers) / self.seconds[q][ours],
        )
        self.record(f"the worst of {len(self.seconds)} queries ({worst})", worst, ours, peers, 1)
