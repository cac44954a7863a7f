"""What is pushed down, what it saves, and the options."""

import datetime as dt
import random
import threading
import uuid
from decimal import Decimal

import lance
import pyarrow as pa
import pytest

import doc_examples
import random_tables
import skipstone as ss
from spark_frames import counted, fails, ids, load, plan, rows, stats
from support import write


def test_small_files_share_partitions(spark, events):
    assert load(spark, events).rdd.getNumPartitions() == 1
    frame = load(spark, events, task_bytes="700KiB")
    assert 2 <= frame.rdd.getNumPartitions() <= 4
    assert frame.toArrow().sort_by("id").equals(ss.open(events).scan(ordered=True).to_arrow())


def test_filters_and_columns_skip(spark, events):
    few = load(spark, events).filter("id BETWEEN 4010 AND 4012 OR id = 39000").select("text")
    with counted(spark) as read:
        assert rows(few) == [(f"event {n}",) for n in (39_000, 4010, 4011, 4012)]
    assert read["pages_read"] == 4
    assert "Filter " not in plan(few)


def test_one_frame_serves_many_queries(spark, events):
    frame = load(spark, events)
    few, others = frame.filter("id < 3"), frame.filter("id >= 39998")
    assert ids(few) == [0, 1, 2]
    assert frame.count() == 40_000
    assert ids(few.union(others)) == [0, 1, 2, 39_998, 39_999]
    assert frame.union(few).count() == 40_003


@pytest.mark.parametrize(
    ("where", "count", "pages"),
    [("true", 40_000, 0), ("id >= 150", 39_850, 1), ("id < 0", 0, 0), ("id % 2 = 0", 20_000, 400)],
)
def test_a_count_reads_only_undecided_pages(spark, events, where, count, pages):
    with counted(spark) as read:
        assert load(spark, events, task_bytes="50KiB").filter(where).count() == count
    assert read["pages_read"] == pages


def test_rows_without_columns(spark, events):
    frame = load(spark, events).filter("id >= 150").selectExpr("1 AS one")
    assert rows(frame.groupBy().sum("one")) == [(39_850,)]


def test_a_limit_and_the_top_rows_skip(spark, events):
    frame = load(spark, events, task_bytes="200KiB").filter("bucket < 50").select("id", "text")
    with counted(spark) as read:
        assert len(frame.limit(3).collect()) == 3
    assert read["pages_read"] < 200
    with counted(spark) as read:
        top = frame.sort("id", ascending=False).limit(2).collect()
    assert [row.id for row in top] == [39_949, 39_948]
    # Each file is a task, which searches one row group and fetches two columns of its winners.
    assert read["pages_read"] <= 10 * (2 * 10 + 2)


@pytest.mark.parametrize("order", ["x, id", "x DESC, id", "x NULLS LAST, id", "ns, id DESC", "s.f"])
def test_top_rows_keep_sparks_order(spark, tmp_path, order):
    for part in range(3):
        columns = {
            "id": range(4 * part, 4 * part + 4),
            "x": [float("nan"), None, -0.0 if part else 0.0, part - 1.5],
            "ns": pa.array(range(4 * part, 4 * part + 4), pa.timestamp("ns")),
            "s": [{"f": -n} for n in range(4 * part, 4 * part + 4)],
        }
        write(tmp_path / f"{part}.parquet", columns, row_group_size=2)
    frame = load(spark, tmp_path, task_bytes=1)
    query = f"SELECT id FROM {{t}} ORDER BY {order} LIMIT 5"
    top = spark.sql(query, t=frame)
    assert top.collect() == spark.sql(query, t=frame.localCheckpoint()).collect()
    assert ("PushedOrder" in plan(top)) != order.startswith("ns")


def test_a_joins_keys_skip_the_other_side(spark, events, tmp_path):
    write(tmp_path / "a.parquet", {"id": [7, 20_000, 39_000], "wanted": ["y", "n", "y"]})
    small = load(spark, tmp_path).filter("wanted = 'y'").hint("broadcast")
    with counted(spark) as read:
        joined = load(spark, events).join(small, "id").select("text")
        assert rows(joined) == [("event 39000",), ("event 7",)]
    assert read["pages_read"] <= 8


def test_statistics_are_those_after_pruning(spark, events):
    def size(frame):
        return frame._jdf.queryExecution().optimizedPlan().stats().sizeInBytes()

    frame = load(spark, events)
    assert 0 < size(frame.filter("id < 1000")) < size(frame) / 30


def test_meta_columns(spark, events, lake):
    frame = load(spark, events)
    assert "rowid" not in frame.columns
    ((path, text),) = rows(frame.filter("rowid = 4001").select("filename", "text"))
    assert (path, text) == (f"{events}/part=1/data.parquet", "event 4001")
    table = lake.create_table("t", {"rowid": ["a"]})
    table.append({"rowid": ["b"]})
    newest = load(spark, lake.address, table="t").filter(f"snapshot_id = {table.snapshot_id}")
    assert rows(newest.select("rowid", "_rowid")) == [("b", 1)]


def test_the_options_where_columns_and_limit(spark, events):
    frame = load(spark, events, where="id IN (7, 39000) -- two", columns='rowid, "text"')
    assert rows(frame) == [(39000, "event 39000"), (7, "event 7")]
    options = {"task_bytes": "100KiB", "limit": 5000}
    assert ids(load(spark, events, **options).filter("id >= 4990")) == list(range(4990, 5000))
    late = load(spark, events, where="bucket >= 50", **options)
    assert ids(late) == [n for n in range(40_000) if n % 100 >= 50][:5000]
    assert late.count() == 5000
    assert late.sort("id", ascending=False).first().id == 9999


def test_types(spark, tmp_path):
    key = uuid.UUID(int=7).bytes
    cases = {
        "tinyint": (pa.array([1], pa.int8()), 1),
        "smallint": (pa.array([255], pa.uint8()), 255),
        "decimal(20,0)": (pa.array([2**64 - 1], pa.uint64()), 2**64 - 1),
        "float": (pa.array([0.5], pa.float16()), 0.5),
        "decimal(5,2)": (pa.array([Decimal("-1.25")], pa.decimal32(5, 2)), -1.25),
        "string": (pa.array(["a"]).dictionary_encode(), "a"),
        "binary": (pa.array([key], pa.uuid()), key),
        "timestamp_ntz": (pa.array([1999], "timestamp[ns]"), dt.datetime(1970, 1, 1, 0, 0, 0, 1)),
        "time(6)": (pa.array([1000], pa.time32("ms")), dt.time(0, 0, 1)),
        "interval day to second": (pa.array([3], pa.duration("s")), dt.timedelta(seconds=3)),
        "array<string>": (pa.array([["a"]], pa.large_list(pa.string_view())), ["a"]),
        "array<int>": (pa.array([[1, 2]], pa.list_(pa.uint16(), 2)), [1, 2]),
        "map<string,bigint>": (pa.array([{"k": 1}], pa.map_(pa.string(), pa.uint32())), {"k": 1}),
        "struct<x:void>": (pa.array([{"x": None}]), (None,)),
    }
    columns = {f"c{n}": array for n, (array, _) in enumerate(cases.values())}
    frame = load(spark, write(tmp_path / "a.parquet", columns))
    assert [kind for _, kind in frame.dtypes] == list(cases)
    assert list(frame.first()) == [value for _, value in cases.values()]


def plain(value):
    if isinstance(value, list | tuple | dict):
        return [plain(part) for part in (value.values() if isinstance(value, dict) else value)]
    return "NaN" if value != value else getattr(value, "bytes", value)


@pytest.mark.parametrize("seed", range(6))
def test_slices_of_random_tables_keep_their_values(spark, tmp_path, seed):
    data = random_tables.make(random.Random(f"spark {seed}"), tmp_path).data
    names = [field.name for field in data.schema if not pa.types.is_decimal256(field.type)]
    frame = load(spark, tmp_path, columns=",".join(names)).filter("id > 10")
    expected = [row for row in data.select(names).to_pylist() if row["id"] > 10]
    assert plain(frame.toArrow().sort_by("id").to_pylist()) == plain(expected)


def test_sliced_and_nested_arrays(spark, tmp_path):
    def row(n):
        nested = {"names": [f"n{n}", None] * (n % 3), "inner": {"n": n} if n % 4 else None}
        return {"id": n, "x": n if n % 3 else None, "s": nested, "m": [(str(n), [n])]}

    kind = pa.map_(pa.string(), pa.list_(pa.int64()))
    data = [row(n) for n in range(300)]
    columns = {name: [each[name] for each in data] for name in data[0]}
    write(tmp_path / "a.parquet", columns | {"m": pa.array(columns["m"], kind)}, row_group_size=100)
    found = load(spark, tmp_path).filter("id > 150 AND id < 290").toArrow()
    assert found.sort_by("id").to_pylist() == data[151:290]


def test_lance(spark, tmp_path):
    data = pa.table({"id": range(1000), "v": pa.array([[1, 2]] * 1000, pa.list_(pa.float32(), 2))})
    dataset = lance.write_dataset(data, tmp_path, max_rows_per_file=100)
    dataset.create_scalar_index("id", "ZONEMAP")
    dataset.delete("id = 501")
    with counted(spark) as read:
        found = rows(load(spark, tmp_path).filter("id IN (500, 501)"))
    assert found == [(500, [1, 2])]
    assert read["data_files_opened"] <= 2  # To plan it, and to read it.
    assert load(spark, tmp_path).sort("id", ascending=False).first().id == 999
    assert load(spark, tmp_path, version=1).count() == 1000
    assert rows(spark.sql(f"SELECT count(*) FROM skipstone.`{tmp_path}` VERSION AS OF 3")) == [
        (999,)
    ]


def test_the_driver_skips_lance_fragments_by_what_it_has_read(spark, tmp_path):
    lance.write_dataset(pa.table({"id": range(1000)}), tmp_path, max_rows_per_file=100)
    for wanted in (5, 305, 905):
        with counted(spark) as read:
            assert ids(load(spark, tmp_path).filter(f"id = {wanted}")) == [wanted]
    assert read["data_files_opened"] <= 2


def test_a_frame_keeps_its_listing(spark, tmp_path):
    paths = [write(tmp_path / name / "a.parquet", {"id": [n]}) for n, name in enumerate("ab")]
    frame = spark.read.format("skipstone").load([str(path.parent) for path in paths])
    write(tmp_path / "a" / "b.parquet", {"id": [2]})
    assert ids(frame) == [0, 1]
    write(paths[0], {"id": [7, 8]})
    with fails(r"a\.parquet"):
        frame.collect()


def test_a_later_files_column_is_not_left_out_unasked(spark, tmp_path):
    write(tmp_path / "a.parquet", {"id": [1]})
    write(tmp_path / "b.parquet", {"id": [2], "late": [3]})
    with fails("union_by_name"):
        load(spark, tmp_path).collect()
    with fails("union_by_name"):
        load(spark, tmp_path, columns="rowid,*").collect()
    assert ids(load(spark, tmp_path, columns="id")) == [1, 2]


def test_s3_with_credentials_only_in_the_jvms_variables(spark, s3, events):
    uri = s3.upload(events, s3.new_bucket())
    options = {f"storage.{name}": s3.options[name] for name in ("endpoint_url", "region")}
    frame = load(spark, uri, **options).filter("id IN (7, 39000)")
    assert ids(frame) == [7, 39_000]
    assert s3.options["secret_access_key"] not in frame._jdf.queryExecution().toString()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pushdown": "true"}, 'no option "pushdown"'),
        ({"where": " "}, "where is empty"),
        ({"where": "buckt = 1"}, 'did you mean "bucket"'),
        ({"columns": "id, id"}, "each column once"),
        ({"limit": "-1"}, "cannot be negative"),
        ({"snapshot": "3"}, "only for lakes"),
        ({"path": "ducklake:sqlite:a.db", "table": "t", "version": "1"}, "not for lakes"),
        ({"storage.aws_secret_access_key": "hunter2"}, "would log"),
        ({"storage.token": "hunter2"}, "would log"),
        ({"path": "http://127.0.0.1:1/a.parquet?X-Amz-Signature=hunter2"}, "would log"),
        ({"path": "ducklake:postgres:host=127.0.0.1 password = hunter2"}, "PGPASSWORD"),
        ({"path": "ducklake:postgres:postgresql://me:hunter2@127.0.0.1/db"}, "PGPASSWORD"),
    ],
)
def test_refusals(spark, events, options, message):
    with fails(message) as caught:
        spark.read.format("skipstone").options(**{"path": str(events)} | options).load()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("address", ["password=hunter2", "postgresql://me:hunter2@127.0.0.1/db"])
def test_the_settings_take_no_password(address):
    import skipstone.spark

    with pytest.raises(ss.ArgumentError, match="PGPASSWORD") as caught:
        skipstone.spark.config(lakes={"shop": f"ducklake:postgres:{address}"})
    assert "hunter2" not in str(caught.value)


def settled(spark):
    """The engine's figures, once the collector has freed the tables that nothing holds."""
    last = None
    for _ in range(50):
        spark._jvm.System.gc()
        now = stats(spark)
        if now == last and now["arrow_bytes"] == 0:
            break
        last = now
        threading.Event().wait(0.1)
    return now


def test_a_cancelled_job_stops_inside_the_engine(spark, tmp_path):
    """No row matches, so only the engine can notice, and testing them all would take hours."""
    one = write(tmp_path / "0.parquet", {"s": [f"{n}" for n in range(200_000)]})
    for number in range(1, 500):
        (tmp_path / f"{number}.parquet").hardlink_to(one)
    frame = load(spark, tmp_path, where="repeat(s, 200) LIKE '%x%y'", task_bytes="1TiB")
    frame.explain()
    before = settled(spark)

    def cancel():
        while stats(spark)["pages_read"] == before["pages_read"]:
            threading.Event().wait(0.02)
        spark.sparkContext.cancelAllJobs()

    thread = threading.Thread(target=cancel, daemon=True)
    thread.start()
    with fails("cancelled"):
        frame.collect()
    thread.join()
    after = settled(spark)
    assert after["data_files_opened"] - before["data_files_opened"] < 250
    assert after["handles"] <= before["handles"]
    assert after["arrow_bytes"] == 0


def test_a_thousand_queries_leave_no_native_memory(spark, events):
    frame = load(spark, events, columns="id,text")

    def run(queries):
        for n in range(queries):
            assert frame._jdf.filter("id > 150").limit(1).collectAsList().size() == 1, n

    run(2)
    before = settled(spark)
    run(1000)
    after = settled(spark)
    assert after["arrow_bytes"] == 0
    assert after["handles"] <= before["handles"]
    assert after["memory_in_use"] <= before["memory_in_use"] + (1 << 20)


def test_the_examples_of_the_docs(spark, tmp_path, capsys):
    doc_examples.run_page("docs/reference/spark.md", doc_examples.make_sample(tmp_path))
    assert "order 612344 placed" in capsys.readouterr().out
