"""Threads that share one handle while one of them changes the table."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

import skipstone as ss


@contextlib.contextmanager
def meanwhile(work):
    """Repeats `work` on three threads."""
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            work()

    with ThreadPoolExecutor(3) as pool:
        threads = [pool.submit(repeat) for _ in range(3)]
        try:
            yield
        finally:
            stop.set()
    for thread in threads:
        thread.result()


def test_a_graph_pins_a_handle_once(ours):
    table = ours.create_table("t", {"k": [0]})
    with meanwhile(lambda: ss.Graph([ss.Nodes(f"N{n}", table, key="k") for n in range(50)])):
        for k in range(1, 20):
            table.append({"k": [k]})
    assert table.scan().count() == 20


def test_a_scan_never_hides_a_change_to_the_indexes(ours):
    table = ours.create_table("t", pa.table({"k": range(100)}))
    with meanwhile(lambda: table.scan("k = 7").count()):
        for _ in range(60):
            table.create_index("k")
            (index,) = table.indexes()
            table.drop_index(index.name)
            assert table.indexes() == []
