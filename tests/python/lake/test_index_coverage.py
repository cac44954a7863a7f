"""The rules of index coverage, on directories and on lakes.

Unless a test asks for them, files have no statistics, and so neither has the catalog. Then only an
index can save a footer.
"""

import datetime
import logging
import pickle
import shutil
import signal
import struct
import subprocess
import sys
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import skipstone as ss
from support import ENVIRONMENT, PATIENCE_SECONDS, cold, ids, measured, run_python, write

ROWS = 100


def day(number):
    return datetime.date(2026, 1, 1) + datetime.timedelta(days=number)


class Store:
    """A growing table. File n holds ids from n * ROWS, the nth day, a = n and b = -n."""

    def __init__(self, folder, lake):
        self.folder, self.lake, self.files = folder, lake, []
        if lake:
            lake.sql("CREATE TABLE t (id BIGINT, day DATE, a INT, b INT, key BIGINT)")

    def add(self, count, **options):
        numbers = range(len(self.files), len(self.files) + count)
        for number in numbers:
            rows = range(number * ROWS, (number + 1) * ROWS)
            columns = {
                "id": rows,
                "day": [day(number)] * ROWS,
                "a": pa.array([number] * ROWS, pa.int32()),
                "b": pa.array([-number] * ROWS, pa.int32()),
                "key": [row * 7919 % 100_003 for row in rows],
            }
            path = self.folder / f"files/{number:03}.parquet"
            self.files.append(str(write(path, columns, **{"write_statistics": False} | options)))
        if self.lake:
            self.lake.sql(f"CALL ducklake_add_data_files('l', 't', {self.files[-count:]})")
        return self

    def open(self):
        return self.lake.table() if self.lake else cold(self.folder / "files")

    def segments(self):
        return sorted(self.folder.rglob("*.seg"))

    def read(self, where, damaged=False):
        """The files whose rows a cold scan gives, and how many footers it reads for them."""
        table = self.open()
        before = table.context.stats
        found = ids(table.scan(where))
        # A directory may have read its first footer for the schema, before the scan began.
        footers = table.context.stats.footers_read
        assert before.footers_read <= 1
        assert found == ids(table.scan(where, skip=False))
        if damaged:
            with pytest.raises(ss.FileError, match=r"\.seg.*refresh the indexes"):
                table.scan(where).verify()
        else:
            assert table.scan(where).verify().ok
        return sorted({row // ROWS for row in found}), footers


@pytest.fixture(params=["directory", "lake"])
def store(request, tmp_path):
    return Store(tmp_path, request.getfixturevalue("lake") if request.param == "lake" else None)


def coverage(table):
    return {each.name: (each.files_covered, each.files_total) for each in table.indexes()}


def test_a_full_index_skips_exactly(store):
    store.add(5)
    assert store.read("a = 3") == ([3], 5)
    assert store.open().create_index("a") == 5
    assert store.read("a = 3") == ([3], 1)
    assert store.read("a IN (1, 4)") == ([1, 4], 2)
    assert store.read("a = 9") == ([], 0)
    assert store.read("a IS NULL") == ([], 0)
    table = store.open()
    assert (table.scan("a >= 2").count(), table.context.stats.footers_read) == (3 * ROWS, 0)
    assert measured(table.scan("a = 3", skip=False))[1].footers_read == 5
    assert table.scan("a = 3", skip=False).explain().coverage == []


def test_uncovered_dates_survive(store):
    store.add(3).open().create_index("day")
    store.add(2)
    for number in range(5):
        assert store.read(f"day = '{day(number)}'") == ([number], 3 if number < 3 else 2)
        assert store.open().scan(f"day = '{day(number)}'").count() == ROWS
    assert store.read(f"day BETWEEN '{day(2)}' AND '{day(3)}'") == ([2, 3], 3)
    assert store.read(f"day = '{day(9)}'") == ([], 2)
    assert store.open().refresh_indexes() == 2
    assert store.read(f"day = '{day(4)}'") == ([4], 1)


@pytest.mark.parametrize("kind", ["zonemap", "bloom"])
def test_coverage_is_per_column(store, kind):
    store.add(1).open().create_index("a")
    store.add(1).open().create_index("b", kind=kind)
    assert store.read("a = 1") == ([1], 1)
    assert store.read("a = 1 AND b = -1") == ([1], 1)
    assert store.read("a = 1 AND b = 5")[0] == []
    assert store.read("a = 1 OR b = 5") == ([1], 1)
    assert store.read("NOT (a = 0)") == ([1], 1)
    assert store.read("NOT (a <> 1 OR b <> -1)") == ([1], 1)
    assert store.read("a = 7") == ([], 1)
    store.open().refresh_indexes()
    assert store.read("a = 7") == ([], 0)


def test_each_index_speaks_for_its_own_files(store):
    table = store.add(6).open()
    table.create_index("a", name="early", files=store.files[:3])
    table.create_index("a", name="overlapping", files=store.files[2:4], zone_rows=7)
    table.create_index("a", name="last", files=store.files[5:])
    assert coverage(table) == {"early": (3, 6), "last": (1, 6), "overlapping": (2, 6)}
    assert table.info().coverage == [ss.IndexCoverage("a", "zonemap", 5, 6)]
    for number in range(6):
        assert store.read(f"a = {number}") == ([number], 1 if number == 4 else 2)
    table.drop_index("overlapping")
    assert store.read("a = 2") == ([2], 3)
    with pytest.raises(ss.ArgumentError, match="the table has early, last"):
        table.drop_index("overlapping")


def flip(position):
    def damage(path):
        data = bytearray(path.read_bytes())
        data[position] ^= 1
        path.write_bytes(data)

    return damage


def next_version(path):
    data = path.read_bytes()
    prefix = data[:8] + struct.pack("<I", 2) + data[12:24]
    path.write_bytes(prefix + struct.pack("<I", zlib.crc32(prefix)) + data[28:])


def unreadable(path):
    path.unlink()
    path.mkdir()


FAULTS = {
    "definition": (flip(32), "checksum"),
    "body": (flip(100), "checksum"),
    "empty": (lambda path: path.write_bytes(b""), "ends early"),
    "cut": (lambda path: path.write_bytes(path.read_bytes()[:-9]), "damaged"),
    "version": (next_version, "format version 2"),
    "unreadable": (unreadable, "not a regular file"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_segment_is_a_warning_and_covers_nothing(store, fault):
    store.add(2).open().create_index("a")
    [good] = store.segments()
    store.add(2).open().create_index("a")
    [bad] = set(store.segments()) - {good}
    damage, message = FAULTS[fault]
    damage(bad)
    damaged = fault not in ("version", "unreadable")
    with pytest.warns(ss.SkipstoneWarning, match=message):
        assert store.read("a = 3", damaged) == ([3], 2)
        assert store.read("a = 1", damaged) == ([1], 3)
        assert store.open().scan("a = 1").explain().coverage[0].files_covered == 2
        assert store.open().refresh_indexes() == 2
        assert store.read("a = 3") == ([3], 1)
    # What another release may be able to read is not removed.
    assert bad.exists() == (fault in ("version", "unreadable"))


def test_a_damaged_bloom_filter_proves_nothing(store):
    store.add(4).open().create_index("a", kind="bloom")
    assert store.read("a = 2")[0] == [2]
    [segment] = store.segments()
    segment.write_bytes(segment.read_bytes()[:-132] + bytes(132))
    with pytest.warns(ss.SkipstoneWarning, match="checksum"):
        assert store.read("a = 2", damaged=True) == ([2], 4)
        assert store.open().refresh_indexes() == 4
    assert store.read("a = 2") == ([2], 1 if store.lake else 2)


def test_a_build_killed_while_it_writes(store):
    store.add(2).open().create_index("a")
    store.add(30)
    # The kernel kills the process as soon as its segment outgrows the limit.
    program = """if True:
        import pickle, resource, signal, sys
        table = pickle.load(sys.stdin.buffer)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))
        table.refresh_indexes()
    """
    killed = subprocess.run(
        [sys.executable, "-B", "-c", program],
        input=pickle.dumps(store.open()),
        env=ENVIRONMENT,
        timeout=PATIENCE_SECONDS,
    )
    assert killed.returncode == -signal.SIGXFSZ
    with pytest.warns(ss.SkipstoneWarning, match="did not finish"):
        assert store.read("a = 20") == ([20], 30)
        assert store.open().refresh_indexes() == 30
    assert store.read("a = 20") == ([20], 1)


def test_racing_builds_lose_no_row(store):
    tables = [store.add(12).open()]
    tables += [store.open() for _ in range(3)]

    def work(number):
        table = tables[number]
        for turn in range(6):
            files = store.files[turn * 2 : turn * 2 + number + 1]
            table.create_index("a", files=files)
            table.create_index("key", kind="bloom", files=files)
            table.refresh_indexes()
            assert tables[number - 1].scan(
                f"a = {turn} OR key = {1100 * 7919 % 100_003}"
            ).count() == (ROWS + 1)

    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    tables[0].refresh_indexes()
    assert coverage(tables[0]) == {"a_zonemap": (12, 12), "key_bloom": (12, 12)}
    assert len(store.segments()) == 2
    assert store.read("a = 7") == ([7], 1)


def test_a_held_handle_follows_a_merge(store):
    store.add(3).open().create_index("a", kind="bloom")
    store.add(3).open().create_index("a", kind="bloom")
    held = store.open()
    assert held.scan("a = 4").count() == ROWS
    store.open().refresh_indexes()
    assert len(store.segments()) == 1
    assert held.scan("a = 4").count() == ROWS
    held.context.clear_caches()
    assert measured(held.scan("a = 4"))[1].footers_read == 1


def test_refresh_reads_only_what_is_uncovered(store):
    store.add(4).open().create_index("a")
    table = store.add(2).open()
    calls = []
    assert table.refresh_indexes(progress=lambda *at: calls.append(at)) == 2
    assert table.context.stats.data_files_opened == 2
    assert (calls[0], calls[-1]) == ((0, 2), (2, 2))
    [info] = table.indexes()
    [segment] = store.segments()
    assert info == ss.IndexInfo(
        "a_zonemap", "a", "zonemap", 6, 6, segment.stat().st_size, 1, 8192, None
    )
    assert (table.refresh_indexes(), table.create_index("a"), store.segments()) == (0, 0, [segment])


def test_zones_skip_inside_files_and_tasks_need_no_index(store):
    store.add(3, row_group_size=50, max_rows_per_page=10, use_dictionary=False)
    where = "id BETWEEN 112 AND 135"
    _, unindexed = measured(store.open().scan(where, columns=["id"]))
    store.open().create_index("id", zone_rows=10)
    scan = store.open().scan(where, columns=["id"])
    rows, stats = measured(scan)
    assert (len(rows), stats.pages_read, unindexed.pages_read) == (24, 3, 30)
    explained = scan.explain()
    assert (explained.rows_to_read, explained.rows_fully_matched) == (30, 10)
    assert ss.ExplainLevel("row groups", "index zones", 2, 1, 0) in explained.levels
    assert [run.kind for run in explained.strip] == [
        "skipped",
        "read",
        "matched",
        "read",
        "skipped",
    ]
    assert scan.verify().ok

    tasks = pickle.dumps(scan.plan())
    shutil.rmtree(store.segments()[0].parent)
    program = """
        import pickle, sys, skipstone
        rows = [i for task in pickle.load(sys.stdin.buffer) for i in task.read()["id"].to_pylist()]
        print(rows, skipstone.default_context().stats.pages_read)
    """
    assert run_python(program, stdin=tasks) == f"{list(range(112, 136))} 3"


def test_shares_of_an_index_are_built_in_other_processes(store):
    table = store.add(4).open()
    program = (
        "import pickle, sys; pickle.load(sys.stdin.buffer).create_index('a', files=sys.argv[1:])"
    )
    for share in (store.files[:2], store.files[2:]):
        run_python(program, *share, stdin=pickle.dumps(table))
    assert coverage(table) == {"a_zonemap": (4, 4)}
    assert store.read("a = 2") == ([2], 1)


def test_stale_is_cheap_and_visible(store, caplog):
    store.add(70, write_statistics=True).open().create_index("a", files=store.files[::2])
    table = store.open()
    with caplog.at_level(logging.INFO, "skipstone"):
        rows, stats = measured(table.scan("a = 31"))
    assert (len(rows), stats.pages_read) == (ROWS, 5)
    assert ["covers 35 of 70 files" in record.message for record in caplog.records] == [True]
    assert "zonemap on a covers 35 of 70 files" in str(table.scan("a = 31").explain())
    assert "zonemap on a covers 35 of 70 files" in str(table.info())
    assert len(table.scan("a > 3").plan()) == 1

    table.refresh_indexes()
    caplog.clear()
    with caplog.at_level(logging.INFO, "skipstone"):
        assert table.scan("a = 31").count() == ROWS
    assert caplog.records == []
