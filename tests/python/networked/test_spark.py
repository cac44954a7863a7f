"""The Spark data source and join, on one local session."""

import contextlib
import datetime as dt
import functools
import math
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest

import doc_examples
import local_spark
import s3_server
import skipstone as ss
from support import lacking, write

try:
    from pyspark.errors import PySparkException
    from pyspark.sql import DataFrame
    from pyspark.sql import functions as F

    import skipstone.spark
except ImportError:
    lacking("pyspark is not installed")


@pytest.fixture(scope="module")
def spark():
    settings = {
        "spark.sql.session.timeZone": "America/New_York",
        # The JVM's optimising compiler would take longer than these tests.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }
    with contextlib.ExitStack() as stack:
        with pytest.MonkeyPatch.context() as only_for_the_jvm:
            only_for_the_jvm.setenv("AWS_ACCESS_KEY_ID", s3_server.KEY)
            only_for_the_jvm.setenv("AWS_SECRET_ACCESS_KEY", s3_server.SECRET)
            session = stack.enter_context(local_spark.session(2, **settings))
        yield session


def load(spark, source, schema=None, **options):
    return spark.read.load(str(source), "skipstone", schema, **options)


def ids(frame):
    return sorted(frame.select("id").toArrow()["id"].to_pylist())


def rows_from_source(frame):
    """How many rows the scan gave to Spark in the frame's last run."""
    scan = frame._jdf.queryExecution().executedPlan().collectLeaves().head()
    return scan.metrics().apply("numOutputRows").value()


def test_small_files_share_partitions(spark, events):
    frame = load(spark, events, task_bytes="700KiB")
    assert 2 <= frame.rdd.getNumPartitions() <= 4
    assert frame.toArrow().sort_by("id").equals(ss.open(events).scan(ordered=True).to_arrow())


def test_where_and_columns(spark, events):
    frame = load(spark, events, where="id IN (7, 39000) -- two", columns='rowid, "text"')
    assert sorted(map(tuple, frame.collect())) == [(7, "event 7"), (39000, "event 39000")]
    assert rows_from_source(frame) == 2
    assert load(spark, events, where="id < 0").collect() == []


def test_a_limit_is_the_first_rows_and_comes_before_the_querys_filter(spark, events):
    options = {"task_bytes": "100KiB", "pushdown": True, "limit": 5000}
    assert ids(load(spark, events, **options).filter("id >= 4990")) == list(range(4990, 5000))
    late = [n for n in range(40_000) if n % 100 >= 50]
    assert ids(load(spark, events, where="bucket >= 50", **options)) == late[:5000]


def test_one_frame_serves_many_queries(spark, events):
    frame = load(spark, events, columns="id")
    few, others = frame.filter("id < 3"), frame.filter("id >= 39998")
    assert ids(few) == [0, 1, 2]
    assert frame.count() == 40_000
    assert ids(few.union(others)) == [0, 1, 2, 39_998, 39_999]
    assert frame.union(few).count() == 40_003


def test_pushdown_skips_and_why_it_is_not_the_default(spark, events):
    frame = load(spark, events, pushdown=True)
    few = frame.filter("id BETWEEN 4010 AND 4014 AND id % 2 = 0").select("id")
    assert [row.id for row in few.collect()] == [4010, 4012, 4014]
    assert rows_from_source(few) == 5
    # Once Spark gives 40,000 here, pushdown can be the default from that release on.
    assert frame.count() == 5


def assert_agree(spark, source, filters, **options):
    """Each filter on a load of its own, against Spark's evaluation of it on every row."""
    tests = [F.expr(text) for text in filters]
    plain = load(spark, source, **options).select("id", F.array(*tests).alias("holds")).collect()
    parts = [
        load(spark, source, pushdown=True, **options).filter(test).select(F.lit(n), "id")
        for n, test in enumerate(tests)
    ]
    found = functools.reduce(DataFrame.union, parts).collect()
    for n, text in enumerate(filters):
        expected = sorted(row.id for row in plain if row.holds[n])
        assert sorted(row.id for row in found if row[0] == n) == expected, text


def test_pushed_filters_keep_sparks_meaning(spark, tmp_path):
    long = Decimal("1" * 33 + ".01")
    columns = {
        "id": range(6),
        "f": pa.array([-0.0, 0.0, 0.1, math.inf, math.nan, None], pa.float32()),
        "ns": pa.array([-1001, -999, 0, 999, 1000, None], pa.timestamp("ns", "UTC")),
        "day": [dt.date(1582, 10, 10), *[dt.date(2026, 1, n) for n in range(1, 5)], None],
        "long": pa.array([long, 1, 2, 3, 4, None], pa.decimal128(38, 2)),
        "u": pa.array([2**64 - 1, 2**63, 0, 1, 2, None], pa.uint64()),
        "span": pa.array([1000, 2000, 3000, 3001, 4000, None], pa.duration("ms")),
        "s": [{"a.b": text} for text in ("a_", "ab", "A_", "é%", "", None)],
    }
    path = write(tmp_path / "a.parquet", columns, row_group_size=1)
    filters = [
        "f > 5",
        "f = 0",
        "f <= float('nan') AND NOT f <=> float(0.1)",
        f"f NOT IN ({', '.join(f'float({n})' for n in range(12))})",
        "ns = TIMESTAMP '1969-12-31 19:00:00'",
        "day = DATE '1582-10-10'",
        f"long = {long}",
        "u IN (18446744073709551615, 2, NULL)",
        "span > INTERVAL 3 SECONDS",
        "NOT startswith(s.`a.b`, 'a_')",
        "s.`a.b` COLLATE UTF8_LCASE = 'a_'",
    ]
    assert_agree(spark, path, filters)


def test_a_users_schema_narrows_and_casts(spark, tmp_path):
    path = write(tmp_path / "a.parquet", {"id": [1, 2], "n": [9, 10], "s": ["a", "B"], "x": [0, 0]})
    schema = "ID int, n string, s string collate utf8_lcase"
    frame = load(spark, path, schema, pushdown=True).filter("ID > 0 AND n < '9' AND s = 'b'")
    assert [tuple(row) for row in frame.collect()] == [(2, "10", "B")]


def test_types(spark, tmp_path):
    key = uuid.UUID(int=7).bytes
    cases = {
        "tinyint": (pa.array([1], pa.int8()), 1),
        "smallint": (pa.array([255], pa.uint8()), 255),
        "decimal(20,0)": (pa.array([2**64 - 1], pa.uint64()), 2**64 - 1),
        "float": (pa.array([0.5], pa.float16()), 0.5),
        "decimal(5,2)": (pa.array([1], pa.decimal32(5, 2)), 1),
        "string": (pa.array(["a"]).dictionary_encode(), "a"),
        "binary": (pa.array([key], pa.uuid()), key),
        "timestamp_ntz": (
            pa.array([1999], pa.timestamp("ns")),
            dt.datetime(1970, 1, 1, 0, 0, 0, 1),
        ),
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


@pytest.fixture
def lake(tmp_path):
    return ss.Lake(f"ducklake:sqlite:{tmp_path}/lake.db", create=True)


def test_a_lake_at_one_snapshot(spark, lake):
    table = lake.create_table("t", pa.table({"id": range(100), "tag": ["old"] * 100}))
    first = table.snapshot_id
    table.delete("id >= 3")
    table.update({"tag": "new"}, "id = 1")
    frame = load(spark, lake.address, table="t", columns="rowid,tag")
    table.delete("true")
    assert sorted(map(tuple, frame.collect())) == [(0, "old"), (1, "new"), (2, "old")]
    assert ids(load(spark, lake.address, table="t", snapshot=first, where="id > 97")) == [98, 99]


def test_a_frame_keeps_its_listing(spark, tmp_path):
    paths = [write(tmp_path / name / "a.parquet", {"id": [n]}) for n, name in enumerate("ab")]
    frame = spark.read.format("skipstone").load([str(path.parent) for path in paths])
    write(tmp_path / "a" / "b.parquet", {"id": [2]})
    assert ids(frame) == [0, 1]
    write(paths[0], {"id": [7, 8]})
    with pytest.raises(PySparkException, match=r"a\.parquet"):
        frame.collect()


def test_s3_with_credentials_only_in_the_workers_variables(spark, s3, events):
    uri = s3.upload(events, s3.new_bucket())
    public = {name: s3.options[name] for name in ("endpoint_url", "region")}
    options = {f"storage.{name}": value for name, value in public.items()}
    assert ids(load(spark, uri, where="id IN (7, 39000)", **options)) == [7, 39_000]
    scan = ss.open(uri, storage_options=s3.options).scan(
        "bucket = 0 AND id < 200", columns=["part"]
    )
    assert skipstone.spark.join(spark, scan, scan, on="part", storage_options=public).count() == 4


def test_a_mistake_fails_the_load(spark, events):
    with pytest.raises(PySparkException, match='did you mean "bucket"'):
        load(spark, events, where="buckt = 1")


@pytest.mark.parametrize("how", ["inner", "full", "anti"])
def test_aligned_join(spark, lake, how):
    keys = [n % 50 if n % 17 else None for n in range(400)]
    orders = pa.table({"key": keys, "id": range(400), "items": [[n] for n in range(400)]})
    people = pa.table({"key": [*range(30, 70), None], "name": list(map(str, range(41)))})
    left = lake.create_table("orders", orders, partition_by="bucket(8, key)").scan("id >= 10")
    right = lake.create_table("people", people, partition_by="bucket(4, key)").scan()
    joined = skipstone.spark.join(spark, left, right, on="key", how=how, task_bytes="4KiB")
    copies = spark.createDataFrame(orders[10:]), spark.createDataFrame(people)
    expected = copies[0].join(F.broadcast(copies[1]), "key", how)
    assert joined.dtypes == expected.dtypes
    assert sorted(joined.collect(), key=repr) == sorted(expected.collect(), key=repr)
    assert "Exchange" not in joined._jdf.queryExecution().executedPlan().toString()


def test_a_join_on_several_columns(spark, lake):
    rows = {"shop": [1, 1, 2], "till": [1, 2, 1], "spare": [2, 2, 9]}
    scan = lake.create_table("tills", rows, partition_by="shop").scan()
    joined = skipstone.spark.join(
        spark, scan, scan, on=["shop", "till"], right_on=["shop", "spare"]
    )
    assert sorted(row.till_right for row in joined.collect()) == [1, 2]


def test_a_join_says_why_it_cannot(spark, events):
    scan = ss.open(events).scan()
    with pytest.raises(ss.SchemaError, match="cannot align"):
        skipstone.spark.join(spark, scan, scan, on="id")
    with pytest.raises(ss.ArgumentError, match="would log"):
        skipstone.spark.join(spark, scan, scan, on="part", storage_options={"secret": "x"})


def test_the_examples_of_the_docs(spark, tmp_path, capsys):
    doc_examples.run_page("docs/spark.md", doc_examples.make_sample(tmp_path))
    assert "order 612344 placed" in capsys.readouterr().out
