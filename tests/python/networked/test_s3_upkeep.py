"""Index places, identities and sweeps in an object store."""

import datetime
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import s3_server
import skipstone as ss
from support import PATIENCE_SECONDS, ids

NOW = {"older_than": datetime.timedelta(0), "grace": datetime.timedelta(0)}
LONG_AGO = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)


def put(s3, uri, *keys):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"id": keys}), sink, compression="none")
    s3.put(uri, sink.getvalue())


def cold(s3, uri, **options):
    return ss.open(uri, context=ss.Context(storage_options=s3.options), **options)


@pytest.fixture
def bucket(s3):
    """Its objects all have one time."""
    s3.proxy.date = LONG_AGO
    return s3.new_bucket()


@pytest.mark.parametrize("prefix", ["/logs", ""])
def test_indexing_adds_nothing_under_the_prefix(s3, bucket, prefix, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    put(s3, f"{bucket}{prefix}/a.parquet", 1)
    cold(s3, bucket + prefix).create_index("id")
    assert s3.objects(bucket + prefix) == [f"{bucket}{prefix}/a.parquet"]
    assert cold(s3, bucket + prefix).indexes()[0].files_covered == 1
    assert len(list(tmp_path.rglob("*.seg"))) == (prefix == "")


def test_a_spread_build_needs_a_place_that_all_see(s3, bucket):
    put(s3, f"{bucket}/a.parquet", 1)
    with pytest.raises(ss.FileError, match="index_dir"):
        cold(s3, bucket).create_index("id", files=[])


def test_an_index_under_the_prefix_is_used_and_then_moved_out(s3, bucket, tmp_path):
    put(s3, f"{bucket}/logs/a.parquet", 1)
    cold(s3, f"{bucket}/logs").create_index("id")
    (segment,) = s3.objects(f"{bucket}/_skipstone")
    inside = segment.replace("_skipstone/logs", "logs/_skipstone")
    s3.files.move(segment.removeprefix("s3://"), inside.removeprefix("s3://"))
    assert cold(s3, f"{bucket}/logs").indexes()[0].files_covered == 1
    assert cold(s3, f"{bucket}/logs").refresh_indexes() == 0
    assert s3.objects(f"{bucket}/logs") == [f"{bucket}/logs/a.parquet"]


def test_folders_that_share_an_index_dir_are_told_apart(s3, bucket, tmp_path):
    put(s3, f"{bucket}/a/part.parquet", 1)
    put(s3, f"{bucket}/b/part.parquet", 2)
    cold(s3, f"{bucket}/a", index_dir=tmp_path).create_index("id")
    assert ids(cold(s3, f"{bucket}/b", index_dir=tmp_path).scan("id = 2")) == [2]


def test_two_servers_objects_of_one_name_are_told_apart(s3, bucket):
    with s3_server.running(s3_server.find_program()) as other:
        other.proxy.date = LONG_AGO
        other.files.create_dir(bucket.removeprefix("s3://"))
        for key, store in enumerate((s3, other)):
            put(store, f"{bucket}/a.parquet", key)
            assert ids(ss.open(bucket, storage_options=store.options).scan(f"id = {key}")) == [key]


def test_writers_go_on_while_a_sweep_deletes(s3, tmp_path):
    data = f"{s3.new_bucket()}/data"
    lake = ss.Lake(tmp_path / "lake.db", data_path=data, create=True, storage_options=s3.options)
    lake.create_table("old", {"id": [1]}).delete("true")
    lake.create_table("other", {"id": [1]})
    deleting, go_on = threading.Event(), threading.Event()

    def hold(request):
        if request.method == "DELETE" and request.target.endswith(".parquet"):
            deleting.set()
            go_on.wait(PATIENCE_SECONDS)

    s3.proxy.fault = hold
    with ThreadPoolExecutor(1) as thread:
        sweep = thread.submit(lake.expire, **NOW)
        try:
            assert deleting.wait(PATIENCE_SECONDS)
            lake.drop_table("other")  # A commit that needs nothing of the held proxy.
        finally:
            go_on.set()
        assert len(sweep.result().files_deleted) == 1
