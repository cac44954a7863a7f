"""The settings that make Skipstone a source of Spark. The connector itself is a jar.

import skipstone.spark

spark = SparkSession.builder.config(map=skipstone.spark.config()).getOrCreate()
spark.read.format("skipstone").load("/data/events").filter("level = 'error'")
"""

import re
from collections.abc import Mapping
from pathlib import Path

from ._extras import require
from .c_library import get_library_dir
from .errors import ArgumentError, MissingExtraError

require("pyspark", "spark")

__all__ = ["config"]

_FOLDER = Path(get_library_dir()).absolute()
_CATALOG = "skipstone.spark.SkipstoneCatalog"
_PASSWORD = re.compile(r"password\s*=|://[^/@:]*:.*@", re.IGNORECASE)


def config(*, lakes: Mapping[str, str] | None = None) -> dict[str, str]:
    """The settings of a session that reads and writes the format "skipstone".

    Give them before Spark's JVM starts, which is when it loads its jars.

    Args:
        lakes: Addresses of lakes, by the names under which Spark SQL has them as catalogs.
    """
    jar = _FOLDER / "skipstone-spark.jar"
    if not jar.exists():
        raise MissingExtraError(
            "this Skipstone was built without its Spark connector; with a JDK (17 or later) and "
            "Maven on the PATH, run `make` in the clone, or install Skipstone again"
        )
    settings = {
        "spark.jars": str(jar),
        "spark.skipstone.library": str(_FOLDER / "libskipstone_jni.so"),
        "spark.sql.catalog.skipstone": _CATALOG,
        # Otherwise Spark shuffles 8 buckets against 4, and a join with more keys than the shards.
        "spark.sql.sources.v2.bucketing.allowCompatibleTransforms.enabled": "true",
        "spark.sql.requireAllClusterKeysForCoPartition": "false",
    }
    for name, address in (lakes or {}).items():
        if name == "skipstone" or not name.isidentifier():
            raise ArgumentError(f"{name!r} cannot be the name of a lake's catalog")
        # Spark logs its settings as it starts, long before the connector can refuse one.
        if _PASSWORD.search(address):
            raise ArgumentError(
                f"Spark would log the password in the address of {name}; give it to the driver by "
                "PGPASSWORD or ~/.pgpass"
            )
        settings[f"spark.sql.catalog.{name}"] = _CATALOG
        settings[f"spark.sql.catalog.{name}.path"] = address
    return settings
