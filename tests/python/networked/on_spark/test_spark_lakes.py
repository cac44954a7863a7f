"""A lake as a catalog: its snapshots, its changes, and writes."""

import pyarrow as pa
import pytest

from spark_frames import fails, ids, load, plan, rows, setting


def test_a_frame_keeps_its_snapshot_and_a_catalog_follows(spark, lake, shop):
    table = lake.create_table("t", {"id": [1]})
    first = table.snapshot_id
    frame, named = load(spark, lake.address, table="t"), spark.table(f"{shop}.t")
    options = f"path '{lake.address}', table 't'"
    spark.sql(f"CREATE OR REPLACE TEMPORARY VIEW v USING skipstone OPTIONS ({options})")
    assert ids(spark.table("v")) == ids(named) == [1]
    table.append({"id": [2]})
    spark.sql("REFRESH TABLE v")
    assert ids(frame) == [1]
    assert ids(spark.table("v")) == ids(named) == ids(spark.table(f"{shop}.main.t")) == [1, 2]
    lake.create_tag("start", snapshot=first)
    for version in (first, "'start'"):
        assert ids(spark.sql(f"SELECT id FROM {shop}.t VERSION AS OF {version}")) == [1]
    assert ids(spark.sql(f"SELECT id FROM {shop}.t TIMESTAMP AS OF '2999-01-01'")) == [1, 2]
    time = lake.snapshots()["snapshot_time"][first].as_py().isoformat()
    for snapshot in (first, time):
        assert ids(load(spark, lake.address, table="t", snapshot=snapshot)) == [1]


def test_a_cached_table_is_used_until_it_changes(spark, lake, shop):
    table = lake.create_table("t", {"id": [1]})
    spark.sql(f"CACHE TABLE {shop}.t")
    assert "InMemory" in plan(spark.table(f"{shop}.t"))
    spark.sql(f"INSERT INTO {shop}.t VALUES (2)")
    table.append({"id": [3]})
    spark.sql(f"REFRESH TABLE {shop}.t")
    assert ids(spark.table(f"{shop}.t")) == [1, 2, 3]
    spark.catalog.clearCache()


def test_an_option_that_would_do_nothing_is_refused(spark, lake, shop):
    lake.create_table("t", {"id": [1]})
    with fails("the option where has no effect"):
        spark.read.option("where", "id = 2").table(f"{shop}.t").collect()
    with fails("TABLE_OR_VIEW_NOT_FOUND"):
        spark.table(f"{shop}.other")


def test_the_change_feed(spark, lake):
    table = lake.create_table("t", {"id": [1, 2], "tag": ["a", "b"]})
    start = table.delete("id = 1").snapshot_id
    end = table.update({"tag": "c"}, "id = 2").snapshot_id
    feed = load(spark, lake.address, table="t", changes_start=start, changes_end=end)
    expected = table.changes(start, end).to_arrow()
    assert feed.columns == expected.column_names
    assert rows(feed) == sorted((tuple(row.values()) for row in expected.to_pylist()), key=repr)
    assert rows(feed.filter("change_type = 'delete'").select("id")) == [(1,)]
    assert feed.count() == 3
    assert feed.sort("tag", ascending=False).first().tag == "c"


def test_sql_creates_fills_and_drops(spark, lake, shop):
    spark.sql(
        f"CREATE TABLE {shop}.t (id BIGINT, day DATE) PARTITIONED BY (bucket(2, id), years(day))"
        " TBLPROPERTIES (sort_by = 'id DESC')"
    )
    spark.sql(f"INSERT INTO {shop}.t VALUES (1, DATE '2026-01-31'), (2, NULL)")
    spark.sql(f"CREATE TABLE {shop}.u AS SELECT id FROM {shop}.t WHERE id > 1")
    assert lake.table("t").info().partition_columns == ["bucket(2) of id", "year of day"]
    assert lake.table("u").scan().to_arrow().to_pylist() == [{"id": 2}]
    assert [row.tableName for row in spark.sql(f"SHOW TABLES IN {shop}").collect()] == ["t", "u"]
    spark.sql(f"DROP TABLE {shop}.t")
    assert lake.tables() == ["u"]


def test_a_table_is_not_dropped_to_replace_it(spark, lake, shop):
    spark.sql(f"CREATE OR REPLACE TABLE {shop}.t AS SELECT 1 AS id")
    with pytest.raises(Exception, match="INSERT OVERWRITE"):
        spark.sql(f"CREATE OR REPLACE TABLE {shop}.t AS SELECT 2 AS id")
    with pytest.raises(Exception, match="on purpose"):
        spark.sql(f"CREATE TABLE {shop}.u AS SELECT int(raise_error('on purpose')) AS id")
    assert lake.tables() == ["t"]
    assert lake.table("t").scan().to_arrow().to_pylist() == [{"id": 1}]


def test_tasks_write_and_the_driver_commits_once(spark, lake):
    frame = spark.range(0, 140_000, numPartitions=2).selectExpr(
        "id", "named_struct('a', array(string(id), NULL)) AS s", "timestamp_micros(id) AS at"
    )
    frame.limit(0).write.save(lake.address, "skipstone", table="t")
    before = len(lake.snapshots())
    for _ in range(2):
        options = {"table": "t", "commit_id": "job-17", "message": "hourly"}
        frame.write.save(lake.address, "skipstone", "append", **options)
    table = lake.table("t")
    assert lake.snapshots()["commit_message"].to_pylist()[before:] == ["hourly"]
    assert len(table.files) == 2
    written = table.scan(order_by="id").to_arrow()
    assert written.equals(frame.toArrow().cast(written.schema))


def test_a_write_adds_columns_when_asked(spark, lake, shop):
    from pyspark.sql.functions import col

    lake.create_table("t", {"id": [0]})
    wider = spark.sql("SELECT 'x' AS a, 1 AS id")
    with fails("TOO_MANY_DATA_COLUMNS"):
        wider.writeTo(f"{shop}.t").append()
    wider.write.save(lake.address, "skipstone", "append", table="t", new_columns="add")
    widest = spark.sql("SELECT 0 AS id, true AS b").writeTo(f"{shop}.t")
    widest.option("new_columns", "add").overwrite(col("id") == 0)
    assert len(lake.snapshots()) == 4
    assert spark.table(f"{shop}.t").sort("id").collect() == [(0, None, True), (1, "x", None)]


def test_an_append_makes_a_missing_lake_and_table(spark, tmp_path):
    address = f"ducklake:sqlite:{tmp_path}/new.db"
    for _ in range(2):
        options = {"table": "t", "create": True, "partition_by": "bucket(2, id)"}
        spark.range(3).write.save(address, "skipstone", "append", **options)
    assert ids(load(spark, address, table="t")) == [0, 0, 1, 1, 2, 2]


def test_a_failed_write_changes_nothing(spark, lake, shop):
    table = lake.create_table("t", {"id": pa.array([1], pa.uint8())})
    failing = spark.range(0, 9, numPartitions=2).selectExpr("smallint(8 DIV (8 - id)) AS id")
    with fails("DIVIDE_BY_ZERO"):
        failing.writeTo(f"{shop}.t").append()
    with fails('"id"'):
        spark.sql(f"INSERT INTO {shop}.t VALUES (-1)")
    assert lake.table("t").snapshot_id == table.snapshot_id


@pytest.mark.parametrize("options", [{"snapshot": 1}, {"where": "id = 1"}])
def test_only_a_whole_table_of_a_lake_is_written(spark, lake, events, options):
    lake.create_table("t", {"id": [1]})
    with fails("not for writes"):
        spark.range(1).write.save(lake.address, "skipstone", "append", table="t", **options)
    with fails("only lakes"):
        load(spark, events).write.save(str(events), "skipstone", "append")


@pytest.mark.parametrize("mode", ["error", "ignore", "append", "overwrite"])
def test_a_new_path_is_no_lake(spark, tmp_path, mode):
    with fails("only lakes"):
        spark.range(1).write.save(str(tmp_path / "new"), "skipstone", mode)


def test_overwrites(spark, lake, shop):
    from pyspark.sql.functions import expr

    table = lake.create_table("t", {"id": [1, 2, 3], "day": [1, 2, None]}, partition_by="day")
    name = f"{shop}.t"

    def new(*values):
        return spark.sql(f"SELECT * FROM VALUES {', '.join(map(str, values))} AS t(id, day)")

    new((4, 1)).writeTo(name).overwrite(expr("day = 1"))
    assert ids(spark.table(name)) == [2, 3, 4]
    assert lake.table("t").snapshot_id == table.snapshot_id + 1
    spark.sql(f"INSERT OVERWRITE {name} PARTITION (day = 2) VALUES (5)")
    assert ids(spark.table(name)) == [3, 4, 5]
    with fails("does not match"):
        new((6, 2)).writeTo(name).overwrite(expr("day = 1"))
    with fails("cannot overwrite"):
        new((6, 2)).writeTo(name).overwrite(expr("day % 2 = 0"))
    with setting(spark, "spark.sql.sources.partitionOverwriteMode", "dynamic"):
        with fails("(?i)dynamic"):
            spark.sql(f"INSERT OVERWRITE {name} VALUES (6, 2)")
        with fails("dynamic"):
            new((6, 2)).write.save(lake.address, "skipstone", "overwrite", table="t")
    spark.sql(f"INSERT OVERWRITE {name} SELECT id + 10, day FROM {name}")
    assert ids(spark.table(name)) == [13, 14, 15]
    new((7, 7)).write.save(lake.address, "skipstone", "overwrite", "day", table="t")
    assert ids(spark.table(name)) == [7]
    spark.sql(f"INSERT OVERWRITE {name} SELECT * FROM {name} WHERE false")
    assert ids(spark.table(name)) == []
