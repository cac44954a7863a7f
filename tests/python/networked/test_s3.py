"""Directories and their indexes on S3. The oracle is the same files, read whole from the disk."""

import collections
import datetime
import io
import itertools
import pickle
import random
import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import doc_examples
import skipstone as ss
from s3_server import KEY, SECRET
from support import DECODERS, assert_same, ids, measured, run_python, write

# Objects of this date are known by size and time. New ones are asked for their ETags too.
LONG_AGO = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)


def cold(s3, source, **options):
    s3.proxy.forget()
    return ss.open(source, context=ss.Context(storage_options=s3.options | options))


def parquet(data, **options):
    out = io.BytesIO()
    pq.write_table(pa.table(data), out, **options)
    return out.getvalue()


@pytest.fixture(scope="module")
def uploaded(s3_store, events):
    return s3_store.upload(events, f"{s3_store.new_bucket()}/events")


@pytest.fixture(scope="module")
def large(s3_store, tmp_path_factory):
    """The rows of two 10 MB files, and where the one with a page index and the one without are."""
    folder = tmp_path_factory.mktemp("large")
    chance = np.random.default_rng(0)
    rows = pa.table(
        {"id": np.arange(300_000)}
        | {name: chance.integers(0, 2**62, 300_000) for name in "abc"}
        | {"tag": chance.integers(0, 1000, 300_000)}
    )
    layout = {"row_group_size": 100_000, "max_rows_per_page": 1000, "use_dictionary": False}
    write(folder / "indexed.parquet", rows, write_page_index=True, **layout)
    write(folder / "plain.parquet", rows, write_page_index=False, **layout)
    return rows, s3_store.upload(folder, s3_store.new_bucket())


@pytest.mark.parametrize(
    "where", [None, "id BETWEEN 7990 AND 8010", "key = 7919", "part = 3 AND bucket < 2", "id < 0"]
)
def test_a_scan_gives_what_the_disk_gives(s3, events, uploaded, where):
    columns = ["rowid", "id", "text", "part"]
    expected = ss.open(events).scan(where, columns=columns, ordered=True, skip=False).to_arrow()
    table = cold(s3, uploaded)
    assert_same(table.scan(where, columns=columns, ordered=True).to_arrow(), expected)
    assert table.scan(where).count() == len(expected)
    assert_same(table.scan(where, columns=columns).to_arrow().sort_by("id"), expected)


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("name", ["indexed", "plain"])
def test_large_files(s3, large, name, decoder):
    rows, bucket = large
    table = cold(s3, f"{bucket}/{name}.parquet")
    assert_same(table.scan(ordered=True, decoder=decoder).to_arrow(), rows)
    found = table.scan("tag = 7", ordered=True, decoder=decoder).to_arrow()
    assert_same(found, rows.filter(pc.field("tag") == 7))
    picks = random.Random(0).choices(range(len(rows)), k=50)
    assert_same(table.take(picks, decoder=decoder), rows.take(picks))
    top = table.scan(order_by="a DESC", limit=3, decoder=decoder).to_arrow()
    assert_same(top, rows.sort_by([("a", "descending")])[:3])


@pytest.mark.parametrize("name", ["indexed", "plain"])
def test_ranges_are_merged(s3, large, name):
    table = cold(s3, f"{large[1]}/{name}.parquet")
    s3.proxy.forget()
    _, stats = measured(table.scan())
    assert stats.pages_read == 1500
    assert stats.read_calls == s3.proxy.count("GET") <= 6
    assert stats.bytes_read == sum(r.response_bytes for r in s3.proxy.requests)
    assert stats.bytes_read < 1.1 * table.info().bytes


def test_pages_are_skipped(s3, large):
    table = cold(s3, f"{large[1]}/indexed.parquet")
    rows, stats = measured(table.scan("id = 150500"))
    assert_same(rows, large[0].slice(150_500, 1))
    assert stats.bytes_read < table.info().bytes / 15


def test_one_request_per_footer_and_many_in_flight(s3, tmp_path):
    for number in range(1050):
        write(tmp_path / f"{number:04d}.parquet", {"id": [number]})
    bucket = s3.upload(tmp_path, s3.new_bucket())
    s3.proxy.date = LONG_AGO
    s3.proxy.delay = 0.2
    table = cold(s3, bucket)
    assert len(table.files) == 1050  # More than one page of a listing holds.
    assert table.scan("id >= 50").count() == 1000
    assert s3.proxy.count("GET") == 1050
    assert s3.proxy.count("HEAD", ".parquet") == 0
    assert s3.proxy.most_in_flight > 8

    (task,) = table.scan("id < 100").plan()
    s3.proxy.forget()
    assert sorted(task.read()["id"].to_pylist()) == list(range(100))
    assert s3.proxy.most_in_flight > 8


def test_a_task_gives_its_rows_in_one_order_whichever_request_is_slow(s3):
    """Ray keeps the blocks of a failed attempt, and takes only the rest from the next."""
    folder = f"{s3.new_bucket()}/t"
    for number in range(8):
        s3.put(f"{folder}/{number}.parquet", parquet({"id": [number]}))
    (task,) = cold(s3, folder).scan().plan()
    for slow in ("0.parquet", "3.parquet"):
        faults = iter(["busy"] * 3)
        s3.proxy.fault = lambda r, s=slow, f=faults: next(f, None) if r.target.endswith(s) else None
        assert task.read()["id"].to_pylist() == list(range(8))


@pytest.mark.parametrize(
    "source",
    [
        "t",
        "t/",
        "t/a.parquet",
        "t/*.parquet",
        "t/**/*.parquet",
        "t/**",
        "t/day=?/*",
        "t/*/b.parquet",
        "t/day=1/[b-c].parquet",
        "t/odd [1] +%20é",
        "t/spark.parquet",
        "t/_hidden/*.parquet",
        "*/a.parquet",
    ],
)
def test_a_source_names_the_same_files_as_on_a_disk(s3, tmp_path, source):
    names = ["a", "day=1/b", "day=1/c", "day=2/b", "day=2/deep/d", "_hidden/e", "odd [1] +%20é/f"]
    for number, name in enumerate([*names, "spark.parquet/part-0", "../t2/a"]):
        write(tmp_path / "t" / f"{name}.parquet", {"id": [number]})
    (tmp_path / "t/_SUCCESS").touch()
    bucket = s3.upload(tmp_path, s3.new_bucket())
    local, remote = ss.open(f"{tmp_path}/{source}"), cold(s3, f"{bucket}/{source}")
    assert remote.files == [path.replace(str(tmp_path), bucket) for path in local.files]
    assert_same(remote.scan(ordered=True).to_arrow(), local.scan(ordered=True).to_arrow())


def test_indexes_live_beside_the_data_and_notice_a_replaced_object(s3):
    folder = f"{s3.new_bucket()}/t"
    plain = {"compression": "none", "use_dictionary": False}
    for number in range(20):
        s3.put(f"{folder}/{number:02d}.parquet", parquet({"id": [number], "k": [number]}, **plain))
    table = cold(s3, folder)
    assert table.create_index("id") == table.create_index("k", kind="bloom") == 20
    for where in ["id = 7", "k = 7"]:
        rows, stats = measured(cold(s3, folder).scan(where))
        assert (rows["id"].to_pylist(), stats.data_files_opened) == ([7], 1)
        assert s3.proxy.count("LIST") == 2

    # Of the same size, so only its time tells.
    s3.put(f"{folder}/03.parquet", parquet({"id": [7], "k": [7]}, **plain))
    table = cold(s3, folder)
    assert ids(table.scan("id = 7")) == ids(table.scan("k = 7")) == [7, 7]
    assert [index.files_covered for index in table.indexes()] == [19, 19]
    table.refresh_indexes()
    assert [index.files_covered for index in cold(s3, folder).indexes()] == [20, 20]
    for index in table.indexes():
        table.drop_index(index.name)
    assert s3.objects(folder) == table.files


def test_a_local_folder_can_hold_the_indexes(s3, uploaded, tmp_path):
    def handle():
        context = ss.Context()
        return ss.open(uploaded, index_dir=tmp_path, storage_options=s3.options, context=context)

    handle().create_index("id")
    assert s3.proxy.count("PUT") == 0
    rows, stats = measured(handle().scan("id = 20000"))
    assert (len(rows), stats.data_files_opened, stats.footers_read) == (1, 1, 1)


@pytest.mark.parametrize("change", ["same size", "shorter", "longer", "gone"])
@pytest.mark.parametrize("written", [None, LONG_AGO], ids=["new", "old"])
def test_an_object_that_changes_under_a_handle_is_an_error(s3, change, written):
    uri = f"{s3.new_bucket()}/a.parquet"
    plain = {"compression": "none", "use_dictionary": False}
    s3.put(uri, parquet({"id": range(1000)}, **plain))
    s3.proxy.date = written
    table = cold(s3, uri)
    s3.proxy.date = None
    if change == "gone":
        s3.files.delete_file(uri.removeprefix("s3://"))
    else:
        time.sleep(1.1)  # The store's times are whole seconds.
        rows = {"same size": 1000, "shorter": 10, "longer": 2000}[change]
        s3.put(uri, parquet({"id": range(5, 5 + rows)}, **plain))
    with pytest.raises(ss.FileError, match=r"a\.parquet.*(changed|vanished).*refresh"):
        table.scan().to_arrow()
    with pytest.raises(ss.FileError, match=r"a\.parquet.*(changed|vanished).*refresh"):
        table.take([3])


@pytest.mark.parametrize("source", ["t", "t/a.parquet"])
def test_two_versions_of_one_size_and_one_second_are_told_apart(s3, source):
    bucket = s3.new_bucket()
    uri = f"{bucket}/t/a.parquet"
    old, new = (parquet({"id": [value]}, compression="none") for value in (1, 2))
    assert len(old) == len(new)
    s3.proxy.date = datetime.datetime.now(datetime.UTC) + datetime.timedelta(minutes=5)

    s3.put(uri, old)
    first = cold(s3, f"{bucket}/{source}")
    assert ids(first.scan("id = 1")) == [1]
    s3.put(uri, new)
    with pytest.raises(ss.FileError, match=r"a\.parquet.*changed.*refresh"):
        first.scan().to_arrow()
    # The old footer, which is in the cache, would rule the row out.
    assert ids(ss.open(f"{bucket}/{source}", context=first.context).scan("id = 2")) == [2]
    first.refresh()
    assert ids(first.scan()) == [2]
    s3.files.delete_file(uri.removeprefix("s3://"))
    with pytest.raises(ss.FileError, match=r"a\.parquet.*vanished"):
        first.scan().to_arrow()


@pytest.mark.parametrize("fault", ["busy", "drop", "cut"])
def test_passing_faults_are_retried(s3, events, uploaded, large, fault):
    turns = collections.defaultdict(lambda: itertools.cycle([fault, None, None]))
    s3.proxy.fault = lambda request: next(turns[request.kind])
    found = cold(s3, uploaded, retries=20).scan(ordered=True).to_arrow()
    assert_same(found, ss.open(events).scan(ordered=True).to_arrow())
    assert {r.kind for r in s3.proxy.requests if r.fault} == {"LIST", "GET", "HEAD"}
    table = cold(s3, f"{large[1]}/indexed.parquet", retries=20)
    assert_same(table.scan(ordered=True).to_arrow(), large[0])


@pytest.mark.parametrize("fault", ["busy", "drop", "cut"])
def test_whichever_request_keeps_failing_the_result_is_whole_or_an_error(s3, fault):
    folder = f"{s3.new_bucket()}/t"
    for number in range(3):
        s3.put(f"{folder}/{number}.parquet", parquet({"id": [number, number + 10]}))

    def query():
        return ids(cold(s3, folder, retries=0).scan("id < 10"))

    assert query() == [0, 1, 2]
    errors = 0
    for victim in {(r.method, r.target) for r in s3.proxy.requests}:
        s3.proxy.fault = lambda r, victim=victim: fault if (r.method, r.target) == victim else None
        if "_skipstone" in victim[1]:
            with pytest.warns(ss.SkipstoneWarning, match="indexes there are ignored"):
                assert query() == [0, 1, 2]
            continue
        with pytest.raises(ss.FileError, match=f"{folder}.*cannot (list|read|examine) it"):
            query()
        errors += 1
    assert errors == 7  # A listing, and a GET and a HEAD for each file.


def test_retries_are_counted(s3, uploaded):
    s3.proxy.fault = lambda request: "busy"
    with pytest.raises(ss.FileError, match=r"cannot list it.*(SLOW_DOWN|SlowDown)"):
        cold(s3, uploaded, retries=3)
    assert sum("_skipstone" not in r.target for r in s3.proxy.requests) == 4


def test_pickles_and_reports_hold_no_credentials(s3, uploaded, monkeypatch):
    table = ss.open(uploaded, storage_options=s3.options)
    scan = table.scan("id < 5")
    (task,) = scan.plan()
    shown = [table, table.context, task, task.pieces, scan.explain(), table.info()]
    for text in [pickle.dumps(table), pickle.dumps(task), *(f"{x!r}{x}".encode() for x in shown)]:
        assert SECRET.encode() not in text
        assert KEY.encode() not in text

    given = "print(len(pickle.load(sys.stdin.buffer).read(storage_options=eval(sys.argv[1]))))"
    assert run_python(f"import pickle, sys; {given}", s3.options, stdin=pickle.dumps(task)) == "5"
    from_variables = f"""
        import os, pickle, sys
        os.environ.update({s3.variables})
        print(len(pickle.load(sys.stdin.buffer).read()))
    """
    assert run_python(from_variables, stdin=pickle.dumps(task)) == "5"


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        ("{}", {"secret_access_key": "wrong-" + SECRET}, ss.FileError, "(?i)signature"),
        ("{}/missing", {}, ss.FileError, "missing: cannot open it: No such file"),
        ("{}/*.none", {}, ss.FileError, "no Parquet files"),
        ("s3://no-such-bucket/x", {}, ss.FileError, "no-such-bucket"),
        (f"s3://{KEY}:{SECRET}@bucket/x", {}, ss.ArgumentError, "must not hold credentials"),
        (f"s3://{KEY}:a/{SECRET}@bucket/x", {}, ss.ArgumentError, "must not hold credentials"),
        ("s3:///x", {}, ss.ArgumentError, "name of a bucket"),
        ("nothing://bucket/x", {}, ss.ArgumentError, "no file system for nothing://"),
        ("{}", {"sekret": SECRET}, ss.ArgumentError, 'no storage option "sekret".*region'),
        ("{}", {"secret_access_key": None}, ss.ArgumentError, "give both"),
        ("{}", {"anonymous": True}, ss.ArgumentError, "only one of"),
        ("{}", {"retries": "often"}, ss.ArgumentError, "retries must be a number"),
        ("{}", {"endpoint_url": f"http://a:{SECRET}@127.0.0.1"}, ss.ArgumentError, "credentials"),
        ("{}", {"region": [SECRET]}, ss.ArgumentError, "strings, numbers or booleans"),
    ],
)
def test_errors_name_the_cause_and_no_credential(s3, uploaded, source, options, error, message):
    with pytest.raises(error, match=message) as caught:
        cold(s3, source.format(uploaded), **options)
    assert SECRET not in str(caught.value)
    assert KEY not in str(caught.value)


def test_other_libraries_names_for_the_options(s3, uploaded):
    endpoint = s3.options["endpoint_url"]
    for options in [
        s3.variables,
        {"key": KEY, "secret": SECRET, "endpoint_url": endpoint},
        {"access_key": KEY, "secret_key": SECRET, "endpoint_override": endpoint},
    ]:
        assert len(ss.open(uploaded.replace("s3:", "s3a:"), storage_options=options).files) == 10


def test_the_command_line_uses_the_aws_variables(s3, uploaded):
    code = f"""
        import os
        os.environ.update({s3.variables})
        from skipstone.cli import main
        raise SystemExit(main(["count", "{uploaded}", "--where", "id < 12"]))
    """
    assert run_python(code) == "12"


@pytest.mark.parametrize("first", ["", "import pyarrow.fs"])
def test_fork_and_exit_in_the_middle_of_a_scan(s3, uploaded, first):
    s3.proxy.delay = 0.02
    code = f"""
        {first}
        import os, sys, threading
        import skipstone as ss
        table = ss.open("{uploaded}", storage_options={s3.options})
        assert table.scan("bucket = 1").count() == 400
        if os.fork() == 0:
            sys.exit(table.scan("bucket = 2").count() != 400)
        print(os.wait()[1], table.scan("bucket = 3").count())

        abandoned = table.scan().to_batches()
        next(abandoned)
        def forever():
            while True:
                try:
                    table.scan().to_arrow()
                except ss.Error:
                    return
        threading.Thread(target=forever, daemon=True).start()
    """
    assert run_python(code) == "0 400"


def test_the_examples_of_the_docs(s3, tmp_path, monkeypatch):
    s3.files.create_dir("demo")
    doc_examples.make_sample(tmp_path)
    s3.upload(tmp_path / "events", "s3://demo/events")
    for name, value in s3.variables.items():
        monkeypatch.setenv(name, value)
    doc_examples.run_page("docs/reference/s3.md", tmp_path)
    assert ss.Lake(f"ducklake:sqlite:{tmp_path}/in-s3.db").table("events").scan().count() == 1000
