"""Benchmarks beside DuckDB, Polars, pyarrow and others. docs/benchmarks.md gives the method."""

import sys
from pathlib import Path

# The suites for Ray, Spark and S3 start the same servers as the tests.
sys.path.append(str(Path(__file__).parents[1] / "tests/python/networked"))
