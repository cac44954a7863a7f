"""A Spark session on this machine's loopback interface, for the tests and the benchmarks."""

import contextlib
import os
import sys
import tempfile

import loopback

# The JVM's optimising compiler would take longer than a test's queries.
FOR_TESTS = {
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
}


@contextlib.contextmanager
def session(cores, executors=0, **settings):
    """With `executors`, tasks run in so many other processes."""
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
            **skipstone.spark.config(),
            **settings,
        }
        master = f"local-cluster[{executors},{cores},1024]" if executors else f"local[{cores}]"
        spark = SparkSession.builder.master(master).config(map=settings).getOrCreate()
        gateway = SparkContext._gateway
        try:
            yield spark
        finally:
            spark.stop()
            # The JVM ends with its input, and would otherwise outlive the session.
            gateway.shutdown()
            gateway.proc.stdin.close()
            gateway.proc.wait()
            SparkContext._gateway = SparkContext._jvm = None
