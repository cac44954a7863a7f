"""Delta and Iceberg tables through the connector."""

import datetime as dt

import deltalake
import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.transforms import BucketTransform

from spark_frames import ids, load, plan
from tables_with_deletes import ROWS, WRITERS


def test_a_delta_table_at_each_version(spark, tmp_path):
    for number in range(2):
        rows = pa.table({"id": [number], "day": [number]})
        deltalake.write_deltalake(tmp_path, rows, mode="append", partition_by=["day"])
    assert ids(load(spark, tmp_path).filter("day = 1")) == [1]
    assert ids(spark.sql(f"SELECT id FROM skipstone.`{tmp_path}` VERSION AS OF 0")) == [0]


@pytest.mark.parametrize("write", WRITERS)
def test_each_kind_of_delete(spark, tmp_path, write):
    frame = load(spark, write(tmp_path / "t"))
    assert frame.toArrow().sort_by("id").to_pylist() == ROWS
    assert frame.filter("part > 0").count() == sum(row["part"] > 0 for row in ROWS)


def test_icebergs_buckets_join_with_a_lakes(spark, tmp_path, lake):
    times = [dt.datetime(1969, 12, 1) + dt.timedelta(days=3 * n, microseconds=n) for n in range(20)]
    keys = {
        "n": pa.array(range(-10, 10), pa.int32()),
        "s": [f"é{n}" for n in range(20)],
        "d": [time.date() for time in times],
        "t": times,
    }
    with SqlCatalog("c", uri=f"sqlite:///{tmp_path}/c.db", warehouse=tmp_path.as_uri()) as catalog:
        catalog.create_namespace("all")
        for name, values in keys.items():
            rows = pa.table({"id": range(20), "k": values})
            iceberg = catalog.create_table(f"all.{name}", rows.schema)
            with iceberg.update_spec() as spec:
                spec.add_field("k", BucketTransform(4))
            iceberg.append(rows)
            lake.create_table(name, rows.select(["k"]), partition_by="bucket(4, k)")
            ours = load(spark, lake.address, table=name)
            joined = load(spark, iceberg.metadata_location).join(ours, "k")
            assert sorted(row.id for row in joined.collect()) == list(range(20)), name
            assert "Exchange" not in plan(joined), name
