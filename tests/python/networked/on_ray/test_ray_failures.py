"""The pool of footer readers on a cluster, and the loss of a node in each kind of work."""

import datetime
import logging
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import skipstone as ss
import skipstone.ray as sr
from ray_cluster import col, ray
from skipstone.ray import _actors, _sink
from support import PATIENCE_SECONDS, cold, ids, write

POOL = sr.FooterPool(files_per_reader=10, result_batch_size=3)


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    root = tmp_path_factory.mktemp("many")
    for part in range(200):
        write(
            root / f"{part:03}.parquet",
            {"id": range(part * 40, (part + 1) * 40)},
            row_group_size=10,
        )
    return root


@pytest.fixture
def doomed(cluster):
    node = cluster.add_node(num_cpus=1)
    cluster.wait_for_nodes()
    wait_until(lambda: ray.cluster_resources()["CPU"] == 3)
    yield node
    if node in cluster.worker_nodes:
        cluster.remove_node(node)
    wait_until(lambda: ray.cluster_resources()["CPU"] == 2)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def readers():
    actors = ray._private.state.actors()
    return {key: one for key, one in actors.items() if one["ActorClassName"] == "_FooterActor"}


def exactly(tasks):
    return [task.__reduce__() for task in tasks]


def test_actors_on_several_nodes_make_the_local_plan_and_are_stopped(many):
    earlier = readers()
    assert sr.plan(cold(many).scan())
    assert readers().keys() == earlier.keys()

    table = cold(many)
    opened = table.context.stats.footers_read
    dataset = sr.read(table, footers=POOL).filter(expr=col("id") >= 7985)
    assert sorted(row["id"] for row in dataset.take_all()) == list(range(7985, 8000))
    assert table.context.stats.footers_read == opened
    started = [one for key, one in readers().items() if key not in earlier]
    assert len({one["Address"]["NodeID"] for one in started}) == len(started) == 2
    wait_until(lambda: {one["State"] for one in readers().values()} == {"DEAD"})


def test_an_actors_error_is_raised_as_itself(many, tmp_path):
    (tmp_path / "z.parquet").write_bytes(b"PAR1 and no more")
    table = ss.open([many, tmp_path], schema=pa.schema({"id": pa.int64()}))
    with pytest.raises(ss.FileError, match=r"^\S+z\.parquet"):
        sr.plan(table.scan(), footers=POOL)


def stall_on(node, flag):
    """A function that, on that node only, says so and waits for the node's end."""
    node_id = node.node_id

    def stall():
        if ray.get_runtime_context().get_node_id() == node_id:
            flag.touch()
            time.sleep(PATIENCE_SECONDS)
        # The other nodes must not finish all the work before that one has any.
        while not flag.exists():
            time.sleep(0.05)

    return stall


def test_a_node_is_killed_during_planning(cluster, doomed, many, tmp_path, monkeypatch, caplog):
    stall = stall_on(doomed, tmp_path / "stalled")

    class Stalling(_actors._FooterActor):
        def read(self, request):
            for result in super().read(request):
                yield result
                stall()

    monkeypatch.setattr(_actors, "_Actor", ray.remote(num_cpus=0)(Stalling))
    caplog.set_level(logging.INFO, "skipstone")
    scan = cold(many).scan("id NOT BETWEEN 1005 AND 2995")
    with ThreadPoolExecutor() as threads:
        tasks = threads.submit(sr.plan, scan, footers=POOL, task_bytes="10KB")
        wait_until(lambda: (tmp_path / "stalled").exists() or tasks.done())
        cluster.remove_node(doomed, allow_graceful=False)
        assert exactly(tasks.result()) == exactly(scan.plan(task_bytes="10KB"))
    assert "a footer reader was lost" in caplog.text


def test_a_node_is_killed_during_reading(cluster, doomed, many, tmp_path):
    stall = stall_on(doomed, tmp_path / "stalled")

    def passing(batch):
        stall()
        return batch

    dataset = sr.read(ss.open(many), "id >= 100", task_bytes="10KB")
    with ThreadPoolExecutor() as threads:
        rows = threads.submit(dataset.map_batches(passing, batch_size=None).take_all)
        wait_until(lambda: (tmp_path / "stalled").exists() or rows.done())
        cluster.remove_node(doomed, allow_graceful=False)
        assert sorted(row["id"] for row in rows.result()) == list(range(100, 8000))


def test_a_node_is_killed_during_writing(cluster, doomed, many, lake, tmp_path, monkeypatch):
    stall = stall_on(doomed, tmp_path / "stalled")

    class Stalling(_sink.SkipstoneDatasink):
        def write(self, blocks, ctx):
            written = super().write(blocks, ctx)
            stall()
            return written

    monkeypatch.setattr(_sink, "SkipstoneDatasink", Stalling)
    now = {"older_than": datetime.timedelta(0), "grace": datetime.timedelta(0)}
    table = lake.create_table("t", pa.schema({"id": pa.int64()}))
    before = table.snapshot_id
    with ThreadPoolExecutor() as threads:
        writing = threads.submit(sr.write, sr.read(ss.open(many), task_bytes="10KB"), table)
        wait_until(lambda: (tmp_path / "stalled").exists() or writing.done())
        with pytest.warns(ss.SkipstoneWarning, match="a write is under way"):
            assert lake.expire(**now, delete_orphans=True).files_deleted == []
        cluster.remove_node(doomed, allow_graceful=False)
        assert writing.result().snapshot_id == before + 1
    # The dead task had written its file.
    assert len(lake.expire(**now, delete_orphans=True).files_deleted) == 1
    assert ids(lake.table("t").scan()) == list(range(8000))
