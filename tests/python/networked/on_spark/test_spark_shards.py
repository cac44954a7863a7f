"""Joins and groups without a shuffle, against the same query on copies in memory."""

import datetime as dt

import lance
import pyarrow as pa
import pytest

import skipstone as ss
from duck_lake import DuckLake
from spark_frames import counted, load, plan, rows, setting
from support import write

KEYS = [n % 50 if n % 17 else None for n in range(400)]
ORDERS = pa.table({"k": KEYS, "id": range(400), "shop": [n % 3 for n in range(400)]})
PEOPLE = pa.table({"k": [*range(30, 70), None], "shop": [n % 3 for n in range(41)]})
JOIN = "SELECT * FROM {a} a FULL JOIN {b} b ON a.k = b.k"
GROUP = "SELECT k, count(*) FROM {a} GROUP BY k"


def shuffles(spark, query, **frames):
    """Whether it does. Its rows must be right either way."""
    result = spark.sql(query, **frames)
    copies = {name: frame.localCheckpoint() for name, frame in frames.items()}
    assert rows(result) == rows(spark.sql(query, **copies)) != []
    return "Exchange" in plan(result)


def create(spark, lake, name, data, *keys, **options):
    lake.create_table(name, data, partition_by=list(keys))
    return load(spark, lake.address, table=name, **options)


@pytest.mark.parametrize(
    ("left", "right", "on", "shuffled"),
    [
        (["bucket(4, k)"], ["bucket(4, k)"], "a.k = b.k", False),
        (["bucket(8, k)"], ["bucket(4, k)"], "a.k = b.k", False),
        (["bucket(6, k)"], ["bucket(4, k)"], "a.k = b.k", False),
        (["bucket(3, k)"], ["bucket(4, k)"], "a.k = b.k", True),
        (["shop"], ["shop"], "a.k = b.k AND a.shop = b.shop", False),
        (
            ["shop", "bucket(2, k)"],
            ["bucket(2, k)", "shop"],
            "a.k = b.k AND b.shop = a.shop",
            False,
        ),
        (["shop", "bucket(2, k)"], ["bucket(2, k)"], "a.k = b.k", False),
        (["bucket(4, k)"], [], "a.k = b.k", True),
    ],
    ids=str,
)
def test_partitions(spark, lake, left, right, on, shuffled):
    a = create(spark, lake, "a", ORDERS, *left, task_bytes=1)
    b = create(spark, lake, "b", PEOPLE, *right)
    assert shuffles(spark, f"SELECT * FROM {{a}} a FULL JOIN {{b}} b ON {on}", a=a, b=b) == shuffled


def test_groups_filters_and_other_names(spark, lake):
    a = create(spark, lake, "a", ORDERS, "bucket(4, k)")
    assert not shuffles(spark, GROUP, a=a)
    few = a.filter("k = 31").withColumnsRenamed({"k": "key"})
    assert not shuffles(spark, "SELECT * FROM {a} a JOIN {b} b ON a.k = b.key", a=a, b=few)
    assert a.rdd.getNumPartitions() == 1
    with setting(spark, "spark.sql.sources.v2.bucketing.shuffle.enabled", "true"):
        assert shuffles(spark, JOIN, a=a, b=spark.createDataFrame(PEOPLE))


def test_buckets_that_hash_differently_are_not_matched(spark, lake):
    small = pa.array(range(50), pa.uint8())
    a = create(spark, lake, "a", {"k": small}, "bucket(4, k)")
    b = create(spark, lake, "b", {"k": small.cast(pa.int16())}, "bucket(4, k)")
    assert shuffles(spark, JOIN, a=a, b=b)


def test_files_from_before_the_partitioning_and_inlined_rows(spark, tmp_path):
    lake = DuckLake(f"sqlite:{tmp_path}/lake.db", tmp_path)
    address = lake.address
    with lake.duckdb:
        for name in ("old", "inlined", "fine"):
            lake.sql(f"CREATE TABLE {name} (k BIGINT)")
        lake.sql("INSERT INTO old FROM range(40); INSERT INTO fine SELECT 7 FROM range(40)")
        for name in ("old", "inlined", "fine"):
            lake.sql(f"ALTER TABLE {name} SET PARTITIONED BY (bucket(4, k))")
            lake.sql(f"INSERT INTO {name} FROM range(40)")
        lake.sql("INSERT INTO inlined VALUES (1), (2), (3), (NULL); INSERT INTO fine VALUES (5)")
    fine = load(spark, address, table="fine")
    assert not shuffles(spark, JOIN, a=fine, b=load(spark, address, table="fine"))
    for name in ("old", "inlined"):
        assert shuffles(spark, JOIN, a=load(spark, address, table=name), b=fine)


def test_zones_that_an_index_proves_until_it_is_stale(spark, tmp_path):
    days = [dt.date(2026, 1, n) for n in (1, 2, 1, 3)] + [None]
    data = {"k": [day for day in days for _ in range(64)], "id": range(320)}
    write(tmp_path / "a.parquet", data, write_statistics=False, row_group_size=100)

    def both():
        return {"a": load(spark, tmp_path).filter("id > 70"), "b": load(spark, tmp_path)}

    assert shuffles(spark, GROUP, a=load(spark, tmp_path))
    ss.open(tmp_path).create_index("k", zone_rows=64)
    assert not shuffles(spark, GROUP, a=load(spark, tmp_path))
    assert not shuffles(spark, JOIN + " AND a.id = b.id", **both())
    write(tmp_path / "b.parquet", {"k": days, "id": range(100, 105)})
    assert shuffles(spark, JOIN + " AND a.id = b.id", **both())


def test_row_groups_and_folders_of_one_value(spark, tmp_path):
    write(tmp_path / "a" / "a.parquet", {"k": list("aabbaa"), "id": range(6)}, row_group_size=2)
    for key in "bc":
        write(tmp_path / "b" / f"k={key}" / "a.parquet", {"x": [1, 2]})
    assert not shuffles(spark, JOIN, a=load(spark, tmp_path / "a"), b=load(spark, tmp_path / "b"))


def test_lance_fragments_that_its_zone_map_proves(spark, tmp_path):
    data = pa.table({"k": [n // 50 for n in range(300)]})
    dataset = lance.write_dataset(data, tmp_path, max_rows_per_file=100)
    dataset.create_scalar_index("k", lance.indices.IndexConfig("zonemap", {"rows_per_zone": 50}))
    dataset.delete("_rowid = 60")
    assert not shuffles(spark, GROUP, a=load(spark, tmp_path))
    lance.write_dataset(data, tmp_path, mode="append")
    assert shuffles(spark, GROUP, a=load(spark, tmp_path))


def test_a_broadcast_joins_keys_skip_shards(spark, lake):
    a = create(spark, lake, "a", ORDERS, "bucket(8, k)")
    b = create(spark, lake, "b", PEOPLE).filter("k = 31 OR k = 69").hint("broadcast")
    with counted(spark) as read:
        assert a.join(b, "k").count() == KEYS.count(31)
    assert read["pages_read"] <= 4


def test_many_small_shards_are_kept_only_on_request(spark, tmp_path):
    for key in range(260):
        write(tmp_path / f"k={key}" / "a.parquet", {"x": [1]})
    assert "Exchange" in plan(spark.sql(GROUP, a=load(spark, tmp_path)))
    assert "Exchange" not in plan(spark.sql(GROUP, a=load(spark, tmp_path, shard_by="K")))
