"""Tables as Spark DataFrames.

import skipstone.spark

skipstone.spark.register(spark)
spark.read.format("skipstone").option("where", "level = 'error'").load("/data/events")
"""

from .._extras import require

require("pyspark", "spark")

from ._join import join  # noqa: E402
from ._source import SkipstoneDataSource, register  # noqa: E402

__all__ = ["SkipstoneDataSource", "join", "register"]
