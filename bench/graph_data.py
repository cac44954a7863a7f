"""The scaled social network, from the recipe in ../shared/ldbc, and the peers' copies of it."""

import json
import shutil
import time
from pathlib import Path
from typing import Any

from .data import kept
from .harness import THREADS, connect_duckdb

LDBC = Path(__file__).parents[2] / "shared/ldbc"

_COPIES = {"Person": 45, "Forum": 360, "Post": 360, "Comment": 360}
_REPEATS = {"knows": 5, "likePost": 5, "likeComment": 5}
_PREFIXED = ("firstName", "lastName", "title", "content", "imageFile")
_KEY_STEP = 2**44


def definition() -> dict[str, Any]:
    return json.loads((LDBC / "graph.json").read_text())


def tables() -> list[dict[str, Any]]:
    graph = definition()
    return graph["nodes"] + graph["relationships"]


def queries(file: str) -> dict[str, list[dict[str, Any]]]:
    """By the start of their names, such as "ic01", which the variants of a query share."""
    found: dict[str, list[dict[str, Any]]] = {}
    for query in json.loads((LDBC / file).read_text()):
        found.setdefault(query["name"].split("_")[0], []).append(query)
    return found


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def _scaled_nodes(table: dict[str, Any]) -> str:
    key = f"seed.id + copy * {_KEY_STEP}"
    changed = [f"{key} AS id"] + [
        f"CASE copy WHEN 0 THEN {name} ELSE copy || ' ' || {name} END AS {name}"
        for name in _PREFIXED
        if name in table["columns"]
    ]
    return (
        f"SELECT seed.* REPLACE ({', '.join(changed)}) FROM {quoted(LDBC / table['path'])} seed, "
        f"range({_COPIES.get(table['label'], 1)}) copies(copy) ORDER BY hash({key})"
    )


def _scaled_relationships(table: dict[str, Any]) -> str:
    sources, targets = (_COPIES.get(table[end], 1) for end in ("from", "to"))
    shifted = "copy + turn * (1 + (src + dst) % 11)"
    return (
        f"SELECT seed.* REPLACE (src + copy % {sources} * {_KEY_STEP} AS src, "
        f"dst + ({shifted}) % {targets} * {_KEY_STEP} AS dst) "
        f"FROM {quoted(LDBC / table['path'])} seed, range({max(sources, targets)}) copies(copy), "
        f"range({_REPEATS.get(table['type'], 1)}) turns(turn) ORDER BY 1, 2"
    )


def scaled(root: Path) -> Path:
    """A folder with the Parquet files and their graph.json."""

    def write(folder: Path) -> None:
        connection = connect_duckdb()
        for table in tables():
            path = folder / table["path"]
            path.parent.mkdir(exist_ok=True)
            rows = _scaled_nodes(table) if "label" in table else _scaled_relationships(table)
            connection.execute(f"COPY ({rows}) TO {quoted(path)} (COMPRESSION zstd)")
        shutil.copyfile(LDBC / "graph.json", folder / "graph.json")

    return kept(root / "social", write)


def ladybug_database(root: Path) -> Path:
    """Ladybug's database file. Beside it, `seconds` says how long it took to fill."""
    import ladybug

    files = scaled(root)

    def write(folder: Path) -> None:
        start = time.perf_counter()
        database = ladybug.Database(str(folder / "graph.db"), max_num_threads=THREADS)
        connection = ladybug.Connection(database)
        types = {"BIGINT": "INT64", "INTEGER": "INT32", "VARCHAR": "STRING"}
        for table in tables():
            columns = [f"`{n}` {types.get(kind, kind)}" for n, kind in table["columns"].items()]
            if "label" in table:
                name, kind, parts = table["label"], "NODE", [*columns, "PRIMARY KEY (id)"]
            else:
                ends = f"FROM {table['from']} TO {table['to']}"
                name, kind, parts = table["type"], "REL", [ends, *columns[2:]]
            connection.execute(f"CREATE {kind} TABLE {name} ({', '.join(parts)})")
            connection.execute(f"COPY {name} FROM {json.dumps(str(files / table['path']))}")
        connection.execute("CHECKPOINT")
        connection.close()
        database.close()
        (folder / "seconds").write_text(f"{time.perf_counter() - start:.1f}")

    return kept(root / "social-ladybug", write) / "graph.db"
