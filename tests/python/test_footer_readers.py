"""Planning with footer readers, which needs neither Ray nor a cluster."""

import datetime
import json
import random

import pyarrow as pa
import pytest

import skipstone as ss
from skipstone.ray import FooterPool, FooterReader
from skipstone.ray.footers import plan_scan
from support import TRAPS, cold, run_python, write

EAGER = FooterPool(files_per_reader=1, max_readers=3, result_batch_size=2)


class Shuffling:
    """Readers in this process, whose results arrive in any order, and some of them twice."""

    def __init__(self, pool=EAGER):
        self.pool = pool
        self.readers = []
        self.results = []
        self.chance = random.Random(0)

    def open(self, instructions, wanted):
        self.close()
        self.readers = [FooterReader(instructions, self.pool) for _ in range(wanted)]
        return wanted

    def has_room(self):
        return self.chance.random() < 0.7

    def send(self, request):
        self.results += self.chance.choice(self.readers).read(request)

    def receive(self):
        if not self.results:
            return None
        which = self.chance.randrange(len(self.results))
        return self.results[which] if self.chance.random() < 0.2 else self.results.pop(which)

    def close(self):
        self.results.clear()

    @property
    def footers_read(self):
        return sum(reader.context.stats.footers_read for reader in self.readers)


class NewestFirst(Shuffling):
    """The oldest request is the slowest, and holds back all the others."""

    def __init__(self, pool):
        super().__init__(pool)
        self.sent, self.waiting, self.most_waiting = [], [], 0

    def has_room(self):
        return True

    def send(self, request):
        self.sent.append(request)
        self.waiting.append(request)
        self.most_waiting = max(self.most_waiting, len(self.waiting))

    def receive(self):
        if self.waiting and not self.results:
            self.results += self.readers[0].read(self.waiting.pop())
        return self.results.pop() if self.results else None


def planned(scan, readers=None, **options):
    return plan_scan(scan, readers or Shuffling(), lambda task: task, **options)


def exactly(tasks):
    return [task.__reduce__() for task in tasks]


def linked(root, count, rows=100):
    """`count` names for a few files, which is quick to make."""
    first = write(root / "000000.parquet", {"id": range(rows)}, row_group_size=rows // 2)
    for number in range(1, count):
        (root / f"{number:06}.parquet").hardlink_to(first)
    return root


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    root = tmp_path_factory.mktemp("many")
    for part in range(60):
        ids = range(part * 100, (part + 1) * 100)
        data = {"id": ids, "third": [i // 25 % 3 for i in ids], "odd": [i % 2 for i in ids]}
        write(root / f"group={part // 20}" / f"{part:02}.parquet", data, row_group_size=25)
    return root


@pytest.mark.parametrize(
    "where",
    [None, "id BETWEEN 1210 AND 4560", "third = 1", "odd = 1 OR id > 3000", '"group" = 1', "false",
     "rowid BETWEEN 500 AND 4000"],
)  # fmt: skip
def test_the_plan_is_the_local_one(many, where):
    for columns in (None, [], ["rowid", "odd"]):
        for limit in (None, 0, 30, 1700, 10**6):
            for ordered in (False, True):
                options = {"columns": columns, "limit": limit, "ordered": ordered}
                scan = cold(many).scan(where, **options)  # One, since its tasks hold its now().
                ours = planned(scan, task_bytes=2000)
                assert exactly(ours) == exactly(scan.plan(task_bytes=2000)), options


def test_the_plans_of_the_traps_are_the_local_ones():
    footers = 0
    for case in json.loads((TRAPS / "cases.json").read_text()):
        scan = cold(TRAPS / case["table"], union_by_name=True).scan(case["where"])
        tasks = planned(scan, readers := Shuffling())
        assert exactly(tasks) == exactly(scan.plan()), case["name"]
        assert sorted(i for task in tasks for i in task.read()["id"].to_pylist()) == case["ids"]
        footers += readers.footers_read
    assert footers > 100


def new_lake(folder):
    return ss.Lake(f"ducklake:sqlite:{folder}/lake.db", data_path=folder / "data", create=True)


def test_a_lake_with_deletes_and_an_index_has_the_local_plan(tmp_path):
    table = new_lake(tmp_path).create_table("t", pa.schema({"id": pa.int64(), "key": pa.int64()}))
    for start in range(0, 1200, 100):
        ids = range(start, start + 100)
        table.append({"id": ids, "key": [i * 7919 % 1201 for i in ids]})
    table.delete("id BETWEEN 150 AND 420")
    table.update({"key": -1}, "id = 1000")
    table.create_index("key", kind="bloom", zone_rows=10)
    for where in (None, "id > 130", "key IN (5, 77, 300, 900, -1)", "rowid < 700"):
        for options in ({}, {"columns": []}, {"limit": 500}):
            scan = table.scan(where, **options)
            assert exactly(planned(scan)) == exactly(scan.plan()), (where, options)


def test_the_readers_read_the_footers_and_the_driver_none(many):
    table = cold(many)
    before = table.context.stats.footers_read
    cpu_threads = pa.cpu_count(), table.context.threads
    readers = Shuffling(FooterPool(files_per_reader=10, io_threads=50))
    planned(table.scan('"group" < 2 AND third = 1'), readers)
    assert (len(readers.readers), readers.footers_read) == (4, 40)
    assert table.context.stats.footers_read == before
    assert {reader.context.io_threads for reader in readers.readers} == {50}
    assert (pa.cpu_count(), table.context.threads) == cpu_threads


@pytest.mark.parametrize(
    ("pool", "expected"),
    [
        (FooterPool(), 0),
        (FooterPool(files_per_reader=31), 0),
        (FooterPool(files_per_reader=30), 2),
        (FooterPool(files_per_reader=10), 6),
        (FooterPool(files_per_reader=1, max_readers=7), 7),
    ],
)
def test_the_pool_grows_with_the_number_of_files(many, pool, expected):
    tasks = planned(cold(many).scan(), got := Shuffling(pool))
    assert sum(task.num_rows for task in tasks) == 6000
    assert len(got.readers) == expected


@pytest.mark.parametrize(("batch", "results"), [(1, 7), (4, 2), (1000, 1)])
def test_results_come_in_batches(many, batch, results):
    readers = NewestFirst(FooterPool(files_per_reader=1, max_readers=2, result_batch_size=batch))
    planned(cold(many).scan(), readers)
    assert len(list(readers.readers[0].read(readers.sent[0]))) == results  # It has 7 files.


def test_a_limit_stops_the_pool_only_when_exact_counts_meet_it(many):
    pool = FooterPool(files_per_reader=3)
    planned(cold(many).scan(limit=250), unused := Shuffling(pool))
    assert unused.readers == []

    tasks = planned(cold(many).scan(limit=2000), stopped := Shuffling(pool))
    assert sum(task.num_rows for task in tasks) == 2000
    assert stopped.footers_read == 20 - 3

    tasks = planned(cold(many).scan("odd = 1", limit=1), needed := Shuffling(pool))
    assert {task.num_rows for task in tasks} == {None}
    assert needed.footers_read == 60 - 3


def test_what_the_driver_holds_does_not_grow_with_the_table(tmp_path):
    table = cold(linked(tmp_path, 30_000))
    readers = NewestFirst(FooterPool(files_per_reader=1, max_readers=2))
    scan, cached = table.scan("id >= 50"), table.context.memory_in_use
    kept = plan_scan(
        scan, readers, lambda task: (task.num_rows, len(readers.sent)), task_bytes=100_000
    )
    assert sum(rows for rows, _ in kept) == 30_000 * 50
    # A request has 1,024 files, and the first tasks come before more are handed out.
    assert 0 < readers.most_waiting <= 2 * 4 + 2
    assert kept[0][1] <= 2 * 4 + 2 < len(readers.sent)
    assert table.context.memory_in_use == cached
    context = readers.readers[0].context
    assert context.peak_memory <= context.memory


def test_a_bad_footer_is_an_error_that_names_the_file(tmp_path):
    linked(tmp_path, 8)
    (tmp_path / "9.parquet").write_bytes(b"PAR1 and no more")
    with pytest.raises(ss.FileError, match=r"9\.parquet"):
        planned(cold(tmp_path).scan())


def test_the_plan_follows_rows_that_maintenance_has_moved(tmp_path):
    lake = new_lake(tmp_path)
    table = lake.create_table("t", {"id": range(10)})
    for start in range(10, 60, 10):
        table.append({"id": range(start, start + 10)})
    scan = lake.table("t").scan()
    table.compact()
    assert lake.expire(grace=datetime.timedelta(0)).files_deleted
    [task] = planned(scan)
    assert sorted(task.read()["id"].to_pylist()) == list(range(60))


def test_a_column_that_the_first_file_lacks_is_an_error_on_the_driver(tmp_path):
    linked(tmp_path, 8)
    write(tmp_path / "9.parquet", {"id": [1], "more": [2]})
    with pytest.raises(ss.SchemaError, match="union_by_name"):
        planned(cold(tmp_path).scan())


def test_damaged_bytes_and_those_of_another_plan_are_refused(many):
    planned(cold(many).scan(), other := NewestFirst(EAGER))
    foreign = next(other.readers[0].read(other.sent[0]))
    for change, message in [(lambda _: foreign, "another plan"), (lambda own: own[:-1], "damaged")]:
        ours = NewestFirst(EAGER)
        ours.receive = lambda ours=ours, change=change: change(NewestFirst.receive(ours))
        with pytest.raises(ss.ArgumentError, match=message):
            planned(cold(many).scan(), ours)
    with pytest.raises(ss.ArgumentError, match="another plan"):
        list(other.readers[0].read(ours.sent[0]))


def test_an_error_of_the_readers_reaches_the_caller_as_it_is(many):
    readers = Shuffling()
    readers.receive = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        planned(cold(many).scan(), readers)


@pytest.mark.parametrize(
    "settings", [{"files_per_reader": 0}, {"max_readers": None}, {"result_batch_size": "8"}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ss.ArgumentError, match=next(iter(settings))):
        FooterPool(**settings)


def test_a_missing_ray_gives_the_install_command(events):
    program = """
        import sys
        sys.modules["ray"] = None
        import skipstone as ss, skipstone.ray as sr
        table = ss.open(sys.argv[1])
        for call in (
            lambda: sr.read(table), lambda: sr.plan(table.scan()), lambda: sr.write(None, table),
            lambda: sr.create_index(table, "id"), lambda: sr.join(table, table, on="part"),
        ):
            try:
                call()
            except ss.MissingExtraError as error:
                print(error)
    """
    assert run_python(program, events).count("pip install 'ray[data]'") == 5
