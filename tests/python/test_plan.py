"""Cutting a scan into tasks."""

import pickle
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import skipstone as ss
from support import cold, run_python, write


def pieces(scan, **options):
    return [piece for task in scan.plan(**options) for piece in task.pieces]


@pytest.mark.parametrize(
    ("columns", "where", "leaves"),
    [
        (["id"], None, {"id"}),
        (["s"], None, {"s.a", "s.b"}),
        (["s.b"], "id <> 7", {"id", "s.b"}),
        (["list"], None, {"list.list.element"}),
    ],
)
def test_size_is_the_uncompressed_size_of_the_leaves_read(tmp_path, columns, where, leaves):
    data = {
        "id": range(500),
        "s": [{"a": 1, "b": "x" * i} for i in range(500)],
        "list": [[1]] * 500,
    }
    path = write(tmp_path / "t.parquet", data, compression="zstd")
    chunks = pq.read_metadata(path).row_group(0).to_dict()["columns"]
    size = sum(c["total_uncompressed_size"] for c in chunks if c["path_in_schema"] in leaves)
    [task] = ss.open(path).scan(where, columns=columns).plan()
    assert task.bytes == task.pieces[0].bytes == size > 0


def test_row_groups_coalesce_but_not_across_a_gap_or_a_change_of_verdict(tmp_path):
    path = write(tmp_path / "t.parquet", {"id": range(1000)}, row_group_size=100)
    scan = ss.open(path).scan("id < 350 OR id >= 700")
    assert [
        (p.first_row_group, p.num_row_groups, p.rows, p.fully_matched) for p in pieces(scan)
    ] == [
        (0, 3, 300, True),
        (3, 1, 100, False),
        (7, 3, 300, True),
    ]


def test_small_files_share_a_task_and_large_ones_are_cut(events):
    scan = ss.open(events).scan(columns=["id"])
    [whole] = scan.plan()
    assert (whole.num_rows, len(whole.pieces)) == (40_000, 10)

    target = whole.bytes // 16
    tasks = scan.plan(task_bytes=target)
    assert 16 <= len(tasks) <= 21
    assert max(task.bytes for task in tasks) <= target
    assert sum(task.num_rows for task in tasks) == 40_000
    assert len(scan.plan(task_bytes=1)) == 40


def test_the_order_is_repeatable(tmp_path):
    rng = random.Random(1)
    for number in range(200):
        write(tmp_path / f"{number}.parquet", {"id": range(rng.randint(1, 2000))})
    plans = [[task.pieces for task in cold(tmp_path).scan().plan(task_bytes=40_000)] for _ in "abc"]
    assert len(plans[0]) > 10
    assert plans[0] == plans[1] == plans[2]


def test_num_rows_is_given_only_when_exact(events):
    table = ss.open(events)
    assert [task.num_rows for task in table.scan("id >= 39000").plan()] == [1000]
    assert [task.num_rows for task in table.scan("bucket = 7").plan()] == [None]
    assert table.scan("id < 0").plan() == []


def test_exact_tasks_add_up_to_the_limit(events):
    tasks = ss.open(events).scan(limit=2500).plan(task_bytes=1)
    assert sum(task.num_rows for task in tasks) == 2500
    assert [task.read().num_rows for task in tasks] == [task.num_rows for task in tasks]


def test_planning_reads_no_page_and_a_task_runs_in_any_context(events):
    table, other = cold(events), ss.Context()
    [task] = table.scan("part = 2", columns=["id"]).plan()
    assert task.read(context=other).schema == task.schema
    assert (table.context.stats.pages_read, other.stats.pages_read) == (0, 40)
    assert pa.table(task.to_batches()).num_rows == 4000
    assert table.context.stats.pages_read == 40


def test_tasks_and_tables_run_in_another_process(events):
    table = ss.open(events)
    scan = table.scan("bucket IN $b AND part > 7", params={"b": [3]}, columns=["rowid", "part"])
    program = """
        import pickle, sys
        table, tasks = pickle.load(sys.stdin.buffer)
        print(sorted(row for task in tasks for row in task.read()["rowid"].to_pylist()))
        print(table.take([4001])["text"][0])
    """
    printed = run_python(program, stdin=pickle.dumps((table, scan.plan(task_bytes=20_000))))
    assert printed == f"{list(range(32_003, 40_000, 100))}\nevent 4001"


def test_a_pickled_table_keeps_its_listing(tmp_path):
    write(tmp_path / "0.parquet", {"id": [0]})
    pickled = pickle.dumps(ss.open(tmp_path))
    write(tmp_path / "1.parquet", {"id": [1]})
    table = pickle.loads(pickled)
    assert table.scan().count() == 1
    table.refresh()
    assert table.scan().count() == 2


def test_a_truncated_pickle_is_an_error(events):
    table = ss.open(events)
    for thing in (table, table.scan("id > 5").plan()[0]):
        unpickle, (data,) = thing.__reduce__()
        for length in range(0, len(data), len(data) // 50):
            with pytest.raises(ss.ArgumentError, match="damaged"):
                unpickle(data[:length])
