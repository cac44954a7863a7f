"""Living in someone else's process: threads, forks, signals, exit and memory."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import skipstone as ss
from support import cold, ids, run_python

# A filter that no evidence decides and no row passes, so that a scan reads on and on.
FRUITLESS = "text LIKE '%x%y'"


@pytest.mark.parametrize("threads", [1, 4])
def test_threads_share_a_handle(events, threads):
    table = ss.open(events, context=ss.Context(threads=threads, io_threads=threads))

    def work(number):
        first = number * 197
        if number % 10 == 0:
            table.refresh()
            table.context.clear_caches()
        assert table.take([first, 0])["id"].to_pylist() == [first, 0]
        scan = table.scan(f"id BETWEEN {first} AND {first + 300}")
        assert ids(scan) == list(range(first, first + 301))
        return scan.count()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(200))) == [301] * 200


def test_paused_runs_do_not_starve_others(endless, events):
    context = ss.Context(memory="32MiB", threads=1)
    paused = [ss.open(endless, context=context).scan().to_batches() for _ in range(4)]
    assert all(next(run).num_rows for run in paused)
    assert ss.open(events, context=context).scan().to_arrow().num_rows == 40_000


def test_a_run_is_read_by_one_thread_at_a_time(endless):
    # That the main thread gets anywhere also shows that the reader has let go of the GIL.
    program = """
        import sys, threading, time, skipstone as ss
        run = ss.open(sys.argv[1]).scan(sys.argv[2]).to_batches()
        threading.Thread(target=run.read_all, daemon=True).start()
        while run.stats.pages_read == 0:
            time.sleep(0.01)
        try:
            next(run)
        except ss.ArgumentError as error:
            print(error)
    """
    assert run_python(program, endless, FRUITLESS) == "another thread is reading this run"


def test_dropping_a_run_stops_it_and_frees_its_memory(endless):
    table = cold(endless)
    run = table.scan().to_batches()
    next(run)
    del run
    stopped = table.context.stats
    table.context.clear_caches()
    assert table.context.memory_in_use == 0
    assert table.context.stats == stopped
    assert stopped.data_files_opened < 1000


@pytest.mark.parametrize(
    "leaving",
    [
        "run = scan.to_batches(); next(run)",
        "reader = pa.RecordBatchReader.from_stream(scan); reader.read_next_batch()",
        "capsule = scan.__arrow_c_stream__()",
        "start(lambda: [table.take([5]) for _ in iter(int, 1)])",
        "start(lambda: [None for _ in scan.to_batches()])",
        "start(table.scan(sys.argv[2]).count)",
    ],
)
def test_exit_is_clean_with_work_under_way(endless, leaving):
    program = f"""
        import sys, threading, time, pyarrow as pa, skipstone as ss
        table = ss.open(sys.argv[1])
        scan = table.scan()
        def start(work):
            threading.Thread(target=work, daemon=True).start()
            while table.context.stats.pages_read == 0:
                time.sleep(0.01)
        {leaving}
        print("leaving")
    """
    assert run_python(program, endless, FRUITLESS) == "leaving"


@pytest.mark.parametrize(
    "call",
    [
        "scan.count()",
        "scan.to_arrow()",
        "next(scan.to_batches())",
        "scan.verify()",
        "pa.RecordBatchReader.from_stream(scan).read_all()",
    ],
)
def test_ctrl_c_raises_keyboard_interrupt_and_the_handle_lives_on(endless, call):
    program = f"""
        import os, signal, sys, threading, time, pyarrow as pa, skipstone as ss
        signal.signal(signal.SIGINT, signal.default_int_handler)
        table = ss.open(sys.argv[1])
        scan = table.scan(sys.argv[2])
        def interrupt():
            # verify() first walks the files' page headers, which reads no page.
            while (stats := table.context.stats).pages_read == 0 and stats.data_files_opened < 10:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=interrupt).start()
        try:
            try:
                {call}
            finally:
                time.sleep(0)  # Through another library, the interrupt follows that one's error.
        except KeyboardInterrupt:
            print(table.context.stats.data_files_opened < 1000, table.take([3])["id"][0])
    """
    assert run_python(program, endless, FRUITLESS) == "True 3"


def test_a_forked_child_uses_the_handle_while_the_parent_scans(events, endless):
    program = """
        import os, signal, sys, threading, warnings, skipstone as ss
        warnings.simplefilter("ignore", DeprecationWarning)  # Of forking with threads.
        table = ss.open(sys.argv[1])
        assert table.scan("bucket = 7").count() == 400
        busy = ss.open(sys.argv[2]).scan(sys.argv[3])
        threading.Thread(target=busy.count, daemon=True).start()
        inherited = table.scan().to_batches()
        next(inherited)
        codes = []
        for _ in range(10):
            child = os.fork()
            if child == 0:
                signal.alarm(15)
                del inherited
                rows = table.scan("bucket = 7").to_arrow().num_rows
                sys.exit(0 if (rows, table.take([9])["id"][0].as_py()) == (400, 9) else 1)
            codes.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        print(codes)
    """
    assert run_python(program, events, endless, FRUITLESS) == str([0] * 10)


def test_a_slow_consumer_stays_within_the_budget(endless):
    # 40 million rows are about 700 MB as Arrow.
    program = """
        import glob, sys, time, skipstone as ss
        def peak():
            status = open("/proc/self/status").read()
            return int(status.split("VmHWM:")[1].split()[0]) << 10
        context = ss.Context(memory="64MiB", threads=4)
        table = ss.open(glob.glob(sys.argv[1] + "/*")[:40], context=context)
        before, rows = peak(), 0
        for number, batch in enumerate(table.scan().to_batches()):
            rows += batch.num_rows
            time.sleep(1 if number == 0 else 0.001)
        print(rows, context.peak_memory, peak() - before)
    """
    rows, accounted, resident = map(int, run_python(program, endless).split())
    assert rows == 40_000_000
    assert 0 < accounted <= 64 << 20
    assert resident <= (64 + 96) << 20  # The allocator keeps some of what is freed.


def test_a_budget_smaller_than_a_row_group_still_makes_progress(endless):
    table = ss.open(endless / "0.parquet", context=ss.Context(memory="1MiB"))
    assert sum(batch.num_rows for batch in table.scan().to_batches()) == 1_000_000


def test_more_files_than_descriptors(endless):
    program = """
        import resource, sys, skipstone as ss
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
        table = ss.open(sys.argv[1])
        rows = table.take(range(0, 500_000_000, 1_000_000), columns=["id"])
        print(table.scan("id >= 0").count(), rows.num_rows)
    """
    assert run_python(program, endless) == "2000000000 500"
