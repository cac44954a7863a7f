"""Ways to look at what Spark and the connector did."""

import contextlib
import json

import pytest


def load(spark, source, **options):
    return spark.read.load(str(source), "skipstone", **options)


def rows(frame):
    return sorted(map(tuple, frame.collect()), key=repr)


def ids(frame):
    return sorted(row[0] for row in frame.select("id").collect())


def plan(frame):
    """The final one, if the frame has run."""
    return frame._jdf.queryExecution().executedPlan().toString().split("== Initial Plan")[0]


def stats(spark):
    return json.loads(spark._jvm.skipstone.spark.Engine.stats())


@contextlib.contextmanager
def counted(spark):
    """What the engine reads meanwhile."""
    before, change = stats(spark), {}
    yield change
    change.update({name: value - before[name] for name, value in stats(spark).items()})


@contextlib.contextmanager
def setting(spark, name, value):
    before = spark.conf.get(name)
    spark.conf.set(name, value)
    try:
        yield
    finally:
        spark.conf.set(name, before)


def fails(message):
    """PySpark's class for an error depends on where in the JVM it arose."""
    return pytest.raises(Exception, match=message)
