"""Helpers that the tests share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import skipstone as ss

CHECKOUT = Path(__file__).parents[2]
TRAPS = CHECKOUT / "tests/data/traps"
DECODERS = ["tuned", "libparquet"]
# For child processes: the same package as the one under test, and the same DuckDB.
_PATHS = [str(Path(ss.__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(_PATHS)}
# Only a hang takes this long.
PATIENCE_SECONDS = 180


def lacking(reason):
    """Skips a test that this machine cannot run. CI must run them all, so there it fails."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def shared(name):
    """A folder of third-party data that lies beside the checkout, not in it."""
    folder = CHECKOUT.parent / "shared" / name
    if not folder.is_dir():
        lacking(f"../shared/{name} is not beside the checkout")
    return folder


def write(path, data, **options):
    """Writes a table, or a dict of columns, as Parquet."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb") as file:
        pq.write_table(pa.table(data), file, **options)
    return path


def cold(source, **options):
    """A handle with a context of its own, so with no caches and its own counters."""
    return ss.open(source, context=ss.Context(), **options)


def ids(scan):
    return sorted(scan.to_arrow()["id"].to_pylist())


def measured(scan):
    """A scan's rows, and what it read for them."""
    with scan.to_batches() as run:
        return run.read_all(), run.stats


def assert_tuned(table, where=None):
    """Reading every column leaves nothing to libparquet, so comparing the decoders tests both."""
    assert measured(table.scan(where))[1].fallback_decodes == 0


def assert_same(actual, expected):
    """Equal types and values. NaN equals NaN, and the two zeros differ."""
    actual.validate(full=True)
    assert actual.schema.names == expected.schema.names
    assert actual.schema.types == expected.schema.types
    assert actual.num_rows == expected.num_rows
    for name, got, wanted in zip(
        actual.schema.names, actual.columns, expected.columns, strict=True
    ):
        has_floats = "float" in str(got.type) or "double" in str(got.type)
        if has_floats or not got.equals(wanted):
            for row, (a, b) in enumerate(zip(got.to_pylist(), wanted.to_pylist(), strict=True)):
                assert repr(a) == repr(b), f"column {name}, row {row}"


def connect(**settings):
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "threads": 1,
            **settings,
        }
    )


def run_python(code, *args, stdin=b""):
    """Runs a program that must exit cleanly and silently, and returns what it printed."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, args)],
        input=stdin,
        capture_output=True,
        env=ENVIRONMENT,
        timeout=PATIENCE_SECONDS,
    )
    assert (done.returncode, done.stderr.decode(errors="replace")) == (0, "")
    return done.stdout.decode().strip()
