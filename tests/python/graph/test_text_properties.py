"""Text is read where it lies in a table that is held, and only its nulls where those suffice."""

import pyarrow as pa
import pytest

import skipstone as ss
from support import cold, write

ROWS = 150_000  # More than two chunks of a store.
NAMES = [None if i % 7 == 0 else f"name {i % 1000}" for i in range(ROWS)]
TARGETS = range(ROWS - 1, 0, -37)


@pytest.mark.parametrize("mode", ["memory", "lazy"])
def test_text_in_many_chunks(tmp_path, mode):
    path = write(tmp_path / "n.parquet", {"id": range(ROWS), "name": NAMES}, row_group_size=40_000)
    edges = pa.table({"src": [0] * len(TARGETS), "dst": TARGETS})
    graph = ss.Graph(
        [ss.Nodes("N", cold(path))], [ss.Relationships("r", edges, "N", "N")], mode=mode
    )
    names = [NAMES[i] for i in TARGETS]
    present = [name for name in names if name is not None]

    def row(tail):
        (found,) = graph.query(f"MATCH (a:N {{id: 0}})-[:r]->(b) {tail}").to_pylist()
        return list(found.values())

    assert row("RETURN count(b.name), count(DISTINCT b.name), max(b.name)") == [
        len(present),
        len(set(present)),
        max(present),
    ]
    assert row("WHERE b.name IS NULL OR b.id = a.id RETURN count(*)") == [names.count(None)]
    assert row("WITH b ORDER BY b.id DESC RETURN collect(b.name)") == [present]
