"""A Spark session on this machine's loopback interface, for the tests and the benchmarks."""

import contextlib
import os
import sys
import tempfile

import loopback


@contextlib.contextmanager
def session(cores, **settings):
    if not loopback.is_confined():
        raise SystemExit(loopback.ADVICE)
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    import skipstone.spark

    os.environ["PYSPARK_PYTHON"] = sys.executable
    with tempfile.TemporaryDirectory(prefix="spark-") as scratch:
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.local.dir": scratch,
            "spark.sql.warehouse.dir": scratch,
            "spark.sql.shuffle.partitions": cores,
            "spark.sql.python.filterPushdown.enabled": "true",
            **settings,
        }
        spark = SparkSession.builder.master(f"local[{cores}]").config(map=settings).getOrCreate()
        gateway = SparkContext._gateway
        try:
            skipstone.spark.register(spark)
            yield spark
        finally:
            spark.stop()
            # The JVM ends with its input, and would otherwise outlive the session.
            gateway.shutdown()
            gateway.proc.stdin.close()
            gateway.proc.wait()
            SparkContext._gateway = SparkContext._jvm = None
