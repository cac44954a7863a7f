"""The connector where tasks run in other processes than the driver."""

import contextlib

import local_spark
import s3_server
import skipstone as ss
from spark_frames import ids, load, plan
from support import lacking


def test_executors_read_join_and_retry_a_write(tmp_path, events, s3, monkeypatch, capfd):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", s3_server.KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3_server.SECRET)
    monkeypatch.setenv("SPARK_SCALA_VERSION", "2.13")
    lake = ss.Lake(f"ducklake:sqlite:{tmp_path}/lake.db", create=True)
    table = lake.create_table("t", {"id": [-1]}, partition_by="bucket(2, id)")
    logs = tmp_path / "logs"
    logs.mkdir()
    settings = {
        "spark.eventLog.enabled": "true",
        "spark.eventLog.compress": "false",
        "spark.eventLog.dir": str(logs),
        "spark.executor.memory": "512m",
    }
    with contextlib.ExitStack() as stack:
        try:
            spark = stack.enter_context(
                local_spark.session(2, 1, **settings, **local_spark.FOR_TESTS)
            )
        except ImportError as error:
            lacking(str(error))
        from pyspark import TaskContext

        def fail_once(batches):
            yield from batches
            if TaskContext.get().attemptNumber() == 0:
                raise OSError("the first attempt fails after its last row")

        options = {f"storage.{name}": s3.options[name] for name in ("endpoint_url", "region")}
        source = load(spark, s3.upload(events, s3.new_bucket()), **options).select("id")
        flaky = source.filter("id < 100").mapInArrow(fail_once, source.schema)
        flaky.write.save(lake.address, "skipstone", "append", table="t")
        assert lake.table("t").snapshot_id == table.snapshot_id + 1

        other = spark.newSession()
        joined = load(other, lake.address, table="t").join(
            load(other, lake.address, table="t"), "id"
        )
        assert ids(joined) == list(range(-1, 100))
        assert "Exchange" not in plan(joined)

    logged = "".join(path.read_text("latin-1") for path in logs.rglob("*") if path.is_file())
    assert "the first attempt fails" in logged
    assert s3_server.SECRET not in logged + "".join(capfd.readouterr())
