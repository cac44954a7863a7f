"""Lakes whose data is on S3, which Skipstone and DuckDB both write."""

import datetime
import itertools
import pickle
import tempfile

import numpy as np
import pyarrow as pa
import pytest

import duck_lake
import skipstone as ss
from s3_server import SECRET
from support import assert_same, measured, write

NOW = {"older_than": datetime.timedelta(0), "grace": datetime.timedelta(0)}


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Where files wait to be uploaded."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


@pytest.fixture
def lake(s3, tmp_path, scratch):
    return reopened(s3, f"ducklake:sqlite:{tmp_path}/lake.db", f"{s3.new_bucket()}/data")


def reopened(s3, address, data_path=None, **options):
    context = ss.Context(storage_options=s3.options | options)
    return ss.Lake(address, data_path=data_path, create=True, context=context)


def in_duckdb(s3, lake, statements):
    with s3.admit(duck_lake.connect()) as connection:
        connection.execute(f"ATTACH '{lake.address}' AS l (DATA_INLINING_ROW_LIMIT 0); USE l")
        return connection.execute(statements).fetchall()


def rows(table):
    found = table.scan(columns=["rowid", "id", "text"]).to_arrow()
    return sorted(zip(*found.to_pydict().values(), strict=True))


def batch(first, count):
    numbers = range(first, first + count)
    return pa.table({"id": numbers, "text": [f"a/b {n % 2}" for n in numbers]})


def test_the_verbs_of_a_pipeline(s3, lake, scratch):
    table = lake.create_table("t", batch(0, 20), partition_by="text")
    table.create_index("id")
    lake.create_tag("loaded")
    loaded, stale = rows(table), lake.table("t")
    for again in False, True:
        result = table.overwrite(batch(15, 10), "id >= 15", commit_id="backfill")
        assert result.already_committed == again
    table.merge({"id": [1, 2], "v": pa.array([1, 2], pa.int32())}, on="id", new_columns="add")
    table.add_column("twice", value=ss.sql("2 * id"))
    table.merge(
        {"rowid": table.scan("id = 3", columns=["rowid"]).to_arrow()[0], "v": [3]}, on="rowid"
    )
    table.widen_column("v", pa.float64())
    table.set_partitioning("bucket(2, id)")
    table.set_sorting("id DESC")
    with pytest.raises(ss.ConflictError):
        stale.delete("id = 1")
    found = in_duckdb(s3, lake, "SELECT id, twice FROM t WHERE v > 1.6 ORDER BY 1")
    assert found == [(2, 4), (3, 6)]
    assert sum(len(each) for each in table.loader(batch_size=8)) == 25

    lake.expire(**NOW)
    table.restore(lake.tags()["loaded"])
    table.rename("u")
    assert rows(table) == loaded
    secret = 0x5EC2E75EC2E7
    in_duckdb(s3, lake, f"INSERT INTO u VALUES ({secret}, 'secret'), (99, 'kept')")
    table.refresh()
    assert {each.kind for each in table.health().findings} >= {"small_files", "index_coverage"}
    table.refresh_indexes()

    def holders():
        objects = [uri.removeprefix("s3://") for uri in s3.objects(lake.data_path.rstrip("/"))]
        value = secret.to_bytes(8, "little")
        return [each for each in objects if value in s3.files.open_input_file(each).read()]

    assert holders() != []
    purged = table.purge(f"id = {secret}")
    assert (purged.rows_purged, len(purged.unreached), holders()) == (1, 1, [])
    stale = lake.table("u")
    table.compact()
    lake.expire(**NOW)
    assert stale.delete("id = 99").rows_deleted == 1
    assert in_duckdb(s3, lake, "SELECT rowid, * FROM u ORDER BY 1") == loaded
    s3.files.delete_file(stale.files[0].removeprefix("s3://"))
    assert stale.health().missing_files == stale.files[:1]
    assert list(scratch.iterdir()) == []


def test_both_engines_write_and_read_one_lake(s3, lake, scratch):
    table = lake.create_table("t", batch(0, 100), partition_by="text")
    table.create_index("id")
    table.append(batch(100, 100))
    table.delete("id < 10")
    table.update({"text": "new"}, "id = 50")
    in_duckdb(s3, lake, "INSERT INTO t VALUES (500, 'duck'); DELETE FROM t WHERE id = 60")
    table.refresh()
    table.merge(pa.table({"id": [70, 600], "text": ["merged", "merged"]}), on="id")

    before = rows(table)
    texts = {n: f"a/b {n % 2}" for n in range(10, 200) if n != 60}
    texts |= {50: "new", 500: "duck", 70: "merged", 600: "merged"}
    assert {row[1]: row[2] for row in before} == texts
    assert table.compact().files_removed > 0
    assert lake.expire(**NOW).files_deleted
    table = reopened(s3, lake.address).table("t")
    assert rows(table) == before == in_duckdb(s3, lake, "SELECT rowid, * FROM t ORDER BY 1")
    assert table.take([row[0] for row in before[::-9]])["id"].to_pylist() == [
        row[1] for row in before[::-9]
    ]
    _, stats = measured(reopened(s3, lake.address).table("t").scan("id = 600"))
    assert stats.data_files_opened == 1
    assert [uri for uri in s3.objects(lake.data_path) if ".seg" not in uri] == sorted(table.files)
    assert list(scratch.iterdir()) == []
    assert SECRET.encode() not in pickle.dumps((lake, table))


def test_a_lake_that_duckdb_made(s3, tmp_path):
    address = f"ducklake:sqlite:{tmp_path}/lake.db"
    data = f"{s3.new_bucket()}/data/"
    with s3.admit(duck_lake.connect()) as connection:
        connection.execute(f"ATTACH '{address}' AS l (DATA_PATH '{data}')")
    lake = ss.Lake(address, storage_options=s3.options)
    expected = in_duckdb(
        s3,
        lake,
        """CREATE TABLE t AS SELECT range AS id, range::VARCHAR AS text FROM range(5000);
        UPDATE t SET text = 'x' WHERE id % 100 = 0; DELETE FROM t WHERE id % 7 = 0;
        SELECT rowid, * FROM t ORDER BY 1""",
    )
    assert rows(lake.table("t")) == expected
    assert lake.table("t").take([100])["text"].to_pylist() == ["x"]


def test_a_file_of_several_parts_survives_faults(s3, lake):
    data = pa.table({"id": np.random.default_rng(0).integers(0, 2**62, 3_000_000)})
    turns = itertools.cycle(["busy", None, "drop", None])
    s3.proxy.fault = lambda request: next(turns)
    table = lake.create_table("t", data)
    assert sum("partNumber" in r.target and not r.fault for r in s3.proxy.requests) > 1
    s3.proxy.reset()
    assert_same(table.scan(ordered=True).to_arrow(), data)


def test_objects_are_registered_where_they_are(s3, lake, tmp_path):
    write(tmp_path / "outside/a.parquet", batch(0, 3))
    outside = s3.upload(tmp_path / "outside", s3.new_bucket())
    table = lake.create_table("t", batch(0, 0).cast(batch(0, 1).schema))
    table.register_files(outside.replace("s3:", "s3a:"))
    with pytest.raises(ss.ArgumentError, match="already"):
        table.register_files(outside)
    assert rows(table) == in_duckdb(s3, lake, "SELECT rowid, * FROM t ORDER BY 1")
    assert len(rows(table)) == 3
    table.delete("id >= 0")
    assert lake.expire(**NOW).files_external == s3.objects(outside) == [f"{outside}/a.parquet"]


@pytest.mark.filterwarnings("ignore::skipstone.SkipstoneWarning")
@pytest.mark.parametrize("fault", ["busy", "cut"])
def test_when_the_store_fails_at_any_request_a_write_is_whole_or_absent(s3, lake, scratch, fault):
    lake.create_table("t", batch(0, 10))
    outcomes = set()
    for good_requests in itertools.count():
        old = rows(lake.table("t"))
        table = reopened(s3, lake.address, retries=0).table("t")
        s3.proxy.forget()
        s3.proxy.fault = lambda _, n=good_requests: fault if len(s3.proxy.requests) >= n else None
        text = f"round {good_requests}"
        try:
            table.update({"text": text}, "id IN (3, 4)")
            expected = [(r, i, text if i in (3, 4) else t) for r, i, t in old]
        except ss.FileError:
            expected = old
        outcomes.add(expected == old)
        met_a_fault = any(request.fault for request in s3.proxy.requests)
        s3.proxy.reset()
        assert rows(reopened(s3, lake.address).table("t")) == expected
        assert list(scratch.iterdir()) == []
        if not met_a_fault:
            break
    assert outcomes == {True, False}


def test_orphans_stay_while_a_write_is_under_way(s3, lake):
    table = lake.create_table("t", batch(0, 10))
    orphan = f"{lake.data_path}main/t/ducklake-orphan.parquet"
    s3.put(orphan, b"left by a crash")
    seen = []

    def look_before_the_upload(request):
        if request.method == "PUT" and request.target.endswith(".parquet"):
            seen.append(s3.objects(lake.data_path))

    s3.proxy.fault = look_before_the_upload
    table.append(batch(10, 10))
    s3.proxy.reset()
    (marker,) = (uri for uri in seen[0] if "_skipstone-write-" in uri)
    assert marker not in s3.objects(lake.data_path)

    s3.put(marker, b"")
    with pytest.warns(ss.SkipstoneWarning, match="a write is under way"):
        assert lake.expire(**NOW, delete_orphans=True).files_deleted == []
    s3.files.delete_file(marker.removeprefix("s3://"))
    assert lake.expire(**NOW, delete_orphans=True).files_deleted == [orphan]
    assert len(rows(lake.table("t"))) == 20


def test_credentials_never_reach_the_catalog(tmp_path):
    with pytest.raises(ss.ArgumentError, match="must not hold credentials") as caught:
        ss.Lake(f"ducklake:{tmp_path}/lake.db", data_path=f"s3://k:{SECRET}@b/d", create=True)
    assert SECRET not in str(caught.value)
    assert list(tmp_path.iterdir()) == []


def test_another_arrow_file_system(tmp_path):
    """Arrow's own file system in memory, which goes the way of every scheme but S3's."""
    address = f"ducklake:{tmp_path}/lake.db"
    lake = ss.Lake(address, data_path="mock:///data", create=True, context=ss.Context())
    table = lake.create_table("t", batch(0, 10), partition_by="text")
    table.create_index("id")
    table.delete("id > 2")
    assert sorted(row[1] for row in rows(table)) == [0, 1, 2]
    with pytest.raises(ss.ArgumentError, match="DuckLake"):
        ss.open("mock:///data", context=lake.context)
    local = ss.Lake(f"{address}2", data_path=f"file://{tmp_path}", create=True)
    assert local.data_path == f"{tmp_path}/"
